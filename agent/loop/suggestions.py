"""Analyses that a table's profile suggests. They run as ordinary steps, with no model."""

import re
from collections.abc import Iterator

from agent.records import Call, Column, Table

MOST_CATEGORIES = 30
MONEY_WORDS = re.compile(r"revenue|amount|sales|total|spend|charges|cost|value", re.IGNORECASE)
NOT_SUMMABLE = re.compile(r"(^|[\W_])(id|no|number|code|zip|year|rate|ratio|pct|percent)$|^unnamed", re.IGNORECASE)

TOTALS = """\
totals = {rows}.groupby({by!r}, dropna=False)[{measure!r}].sum().sort_values(ascending=False).reset_index()
px.bar(totals.fillna({{{by!r}: "(blank)"}}), x={by!r}, y={measure!r}).show()
totals"""
TREND = """\
rows = {rows}
dates = rows[{by!r}]
days = (dates.max() - dates.min()).days
period = "D" if days < 45 else "W" if days < 200 else "M"
trend = rows.groupby(dates.dt.tz_localize(None).dt.to_period(period).dt.start_time)[{measure!r}].sum().reset_index()
per = {{"D": "day", "W": "week", "M": "month"}}[period]
px.line(trend, x={by!r}, y={measure!r}, markers=True, title=f"By {{per}}; the first and last may be partial").show()
trend"""
OUTLIERS = """\
rows = {rows}
values = rows[{measure!r}]
low, high = values.quantile([0.25, 0.75])
fences = low - 1.5 * (high - low), high + 1.5 * (high - low)
outliers = rows[values.notna() & ~values.between(*fences)]
print(f"{{len(outliers):,}} of {{len(rows):,}} rows lie outside {{fences[0]:,.2f}} to {{fences[1]:,.2f}}.")
px.histogram(x=values, nbins=40, labels={{"x": values.name}}).show()
outliers.sort_values({measure!r}, ascending=False, ignore_index=True)"""
BLANKS = """\
blanks = {table}.isna().sum().rename_axis("column").reset_index(name="blanks")
if blanks["blanks"].any():
    px.bar(blanks[blanks["blanks"] > 0], x="column", y="blanks").show()
blanks"""
DUPLICATES = """\
repeats = {table}.duplicated()
print(f"{{repeats.sum():,}} of {{len(repeats):,}} rows repeat an earlier row exactly.")
{table}[repeats].reset_index(drop=True)"""


def suggest(table: Table) -> list[Call]:
    return [
        Call(tool="run_query", input={"code": code, "purpose": title}, author="footnote")
        for title, code in _analyses(table)
    ]


def _analyses(table: Table) -> Iterator[tuple[str, str]]:
    has_subtotals = any(column.name == "is_subtotal" for column in table.columns)
    rows = f'{table.name}[~{table.name}["is_subtotal"]]' if has_subtotals else table.name
    if measures := sorted(filter(_is_summable, table.columns), key=_likeness_to_money, reverse=True):
        measure = measures[0].name
        for by in [column.name for column in table.columns if _is_category(column)][:2]:
            yield f"Total {measure} by {by}", TOTALS.format(rows=rows, by=by, measure=measure)
        for by in [column.name for column in table.columns if column.type in ("date", "datetime")][:1]:
            yield f"Trend of {measure} over time", TREND.format(rows=rows, by=by, measure=measure)
        yield f"Outliers in {measure}", OUTLIERS.format(rows=rows, measure=measure)
    yield "Blanks in each column", BLANKS.format(table=table.name)
    yield "Duplicate rows", DUPLICATES.format(table=table.name)


def _is_summable(column: Column) -> bool:
    return column.type in ("integer", "number") and column.unit != "%" and not NOT_SUMMABLE.search(column.name)


def _likeness_to_money(column: Column) -> tuple[bool, bool, bool]:
    return column.unit is not None, bool(MONEY_WORDS.search(column.name)), column.type == "number"


def _is_category(column: Column) -> bool:
    return column.type == "text" and 1 < (column.distinct or 0) <= MOST_CATEGORIES
