"""Analyses that a table's profile suggests. They run as ordinary steps, with no model."""

import re
from collections.abc import Iterator

from agent.core.records import Call, Column, Table

MOST_CATEGORIES = 30
MONEY = {"revenue", "amount", "sales", "total", "spend", "charges", "cost", "costs", "profit", "income", "value"}
QUANTITIES = {"units", "quantity", "qty", "count", "volume", "hours"}
NEVER_ADDED = {"average", "avg", "mean", "median", "per", "price", "unit", "rate", "ratio", "pct", "percent", "margin"}
LABELS = {"id", "no", "number", "num", "code", "zip", "postcode", "phone", "key", "index", "rank", "sku"}
LABELS |= {"year", "quarter", "month", "week", "day", "date", "time", "lat", "latitude", "lon", "lng", "longitude"}

# The charts name their axes by `labels`, since Plotly Express has its own uses for some column names.
BY_CATEGORY = """\
groups = {rows}.fillna({{{by!r}: "(blank)"}}).groupby({by!r})
result = groups{aggregate}.sort_values(ascending=False)
px.bar(x=result.index, y=result.values, labels={{"x": {by!r}, "y": result.name}}).update_xaxes(type="category").show()
result.to_frame()"""
TREND = """\
rows = {rows}
dates = rows[{by!r}].dt.tz_localize(None)
days = (dates.max() - dates.min()).days
per = "day" if days < 45 else "week" if days < 200 else "month" if days < 3000 else "year"
result = rows.groupby(dates.dt.to_period(per[0].upper()).dt.start_time){aggregate}
title = f"By {{per}}; the first and last may be partial"
px.line(x=result.index, y=result.values, labels={{"x": {by!r}, "y": result.name}}, markers=True, title=title).show()
result.to_frame()"""
OUTLIERS = """\
rows = {rows}
values = rows[{measure!r}].astype(float)
low, high = values.quantile([0.25, 0.75])
fences = low - 1.5 * (high - low), high + 1.5 * (high - low)
outliers = rows[values.notna() & ~values.between(*fences)]
print(f"{{len(outliers):,}} of {{len(rows):,}} rows lie outside {{fences[0]:,.2f}} to {{fences[1]:,.2f}}.")
px.histogram(x=values.values, nbins=40, labels={{"x": values.name}}).show()
outliers.sort_values({measure!r}, ascending=False, ignore_index=True)"""
BLANKS = """\
blanks = {table}.isna().sum().rename_axis("column").reset_index(name="blanks")
if blanks["blanks"].any():
    px.bar(blanks[blanks["blanks"] > 0], x="column", y="blanks").update_xaxes(type="category").show()
blanks"""
DUPLICATES = """\
rows = {table}
repeats = rows[rows.duplicated()]
print(f"{{len(repeats):,}} of {{len(rows):,}} rows repeat an earlier row exactly.")
repeats.reset_index(drop=True)"""


def suggest(table: Table) -> list[Call]:
    return [
        Call(tool="run_query", input={"code": code, "purpose": title}, author="footnote")
        for title, code in (_analyses(table) if table.row_count else ())
    ]


def _analyses(table: Table) -> Iterator[tuple[str, str]]:
    rows, columns = table.name, [column for column in table.columns if column.blanks < table.row_count]
    measure = max(filter(_is_measure, columns), key=_likeness_to_money, default=None)
    subject, aggregate = _summary_of(measure)
    for by in [column.name for column in columns if _is_category(column)][:2]:
        yield f"{subject} by {by}", BY_CATEGORY.format(rows=rows, by=by, aggregate=aggregate)
    for by in [column.name for column in columns if column.type in ("date", "datetime")][:1]:
        yield f"{subject} over time", TREND.format(rows=rows, by=by, aggregate=aggregate)
    if measure:
        yield f"Outliers in {measure.name}", OUTLIERS.format(rows=rows, measure=measure.name)
    yield "Blanks in each column", BLANKS.format(table=table.name)
    yield "Duplicate rows", DUPLICATES.format(table=table.name)


def _summary_of(measure: Column | None) -> tuple[str, str]:
    """A name for the column's summary, and the code that makes it from groups of rows."""
    if measure is None:
        return "Rows", '.size().rename("number of rows")'
    if _adds_up(measure):
        is_called_total = _words(measure)[:1] == ["total"]
        return measure.name if is_called_total else f"Total {measure.name}", f"[{measure.name!r}].sum(min_count=1)"
    return f"Average {measure.name}", f"[{measure.name!r}].mean()"


def _is_measure(column: Column) -> bool:
    words = _words(column)
    is_label = words[:1] in (["unnamed"], ["column"]) or (bool(LABELS & set(words[-1:])) and "per" not in words)
    return column.type in ("integer", "number") and not is_label


def _adds_up(column: Column) -> bool:
    """Whether a sum of the column means anything. Of an age, a price or a score, only the average does."""
    words = set(_words(column))
    return column.unit != "%" and not words & NEVER_ADDED and bool(column.unit or words & (MONEY | QUANTITIES))


def _likeness_to_money(column: Column) -> tuple[bool, ...]:
    return _adds_up(column), bool(MONEY & set(_words(column))), column.unit is not None, column.type == "number"


def _is_category(column: Column) -> bool:
    return column.type == "text" and 1 < (column.distinct or 0) <= MOST_CATEGORIES


def _words(column: Column) -> list[str]:
    """Splits `CustomerID` as it does `customer_id`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower())
