"""Analyses that a table's profile suggests, or that the user puts together. They run as steps, with no model."""

import re
from collections.abc import Iterator
from typing import Literal

from agent.core.records import Call, Column, Table

Summary = Literal["Sum", "Average", "Count"]

MOST_CATEGORIES = 30
MONEY = {"revenue", "amount", "sales", "total", "spend", "charges", "cost", "costs", "profit", "income", "value"}
NEVER_ADDED = {"average", "avg", "mean", "median", "per", "price", "unit", "rate", "ratio", "pct", "percent", "margin"}
NEVER_ADDED |= {"age", "tenure", "score", "rating", "grade", "level", "temperature", "balance", "saldo", "solde"}
LABELS = {"id", "no", "number", "num", "code", "zip", "postcode", "phone", "key", "index", "rank", "sku"}
LABELS |= {"year", "quarter", "month", "week", "day", "date", "time", "lat", "latitude", "lon", "lng", "longitude"}

# The charts name their axes by `labels`, since Plotly Express has its own uses for some column names.
BY_CATEGORY = """\
groups = {rows}.groupby({key}, dropna=False)
result = groups{aggregate}.sort_values(ascending=False)
top = result.head({most})
title = f"The largest {{len(top)}} of {{len(result):,}}" if len(top) < len(result) else None
chart = px.bar(x=top.index, y=top.values, labels={{"x": {by!r}, "y": top.name}}, title=title)
chart.update_xaxes(type="category").show()
result.to_frame()"""
BY_MONTH = """\
months = {rows}[{by!r}].dt.strftime("%Y-%m").fillna("(blank)")
result = {rows}.groupby(months){aggregate}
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
    return [_step(title, code) for title, code in (_analyses(table) if table.row_count else ())]


def group(table: Table, by: Column, summary: Summary, measure: Column | None) -> Call:
    """The step that sums, averages or counts for each value of a column, or for each month if it holds dates."""
    return _step(*_grouped(table, by, summary, measure))


def groupings(table: Table) -> list[Column]:
    """The columns that rows can be grouped by, the likeliest first."""
    return sorted(_filled(table), key=lambda column: (not _is_category(column), _is_measure(column)))


def measures(table: Table) -> list[Column]:
    """The columns that can be summed or averaged, the likeliest first."""
    numbers = [column for column in _filled(table) if column.type in ("integer", "number")]
    return sorted(numbers, key=lambda column: (_is_measure(column), _likeness_to_money(column)), reverse=True)


def _step(title: str, code: str) -> Call:
    return Call(tool="run_query", input={"code": code, "purpose": title}, author="footnote")


def _grouped(table: Table, by: Column, summary: Summary, measure: Column | None) -> tuple[str, str]:
    subject, aggregate = _aggregate(summary, measure)
    code, each = (BY_MONTH, f"month of {by.name}") if is_date(by) else (BY_CATEGORY, by.name)
    as_text = "" if by.type == "text" else '.convert_dtypes().astype("str")'  # or blanks would make 7 read "7.0"
    key = f'{table.name}[{by.name!r}]{as_text}.fillna("(blank)")' if by.blanks else repr(by.name)
    code = code.format(rows=table.name, by=by.name, key=key, aggregate=aggregate, most=MOST_CATEGORIES)
    return f"{subject} by {each}", code


def _analyses(table: Table) -> Iterator[tuple[str, str]]:
    rows, columns = table.name, _filled(table)
    measure = next(filter(_is_measure, measures(table)), None)
    summary: Summary = "Sum" if measure and _adds_up(measure) else "Average"
    for by in list(filter(_is_category, columns))[:2]:
        yield _grouped(table, by, summary, measure)
    if dates := next(filter(is_date, columns), None):
        subject, aggregate = _aggregate(summary, measure)
        yield f"{subject} over time", TREND.format(rows=rows, by=dates.name, aggregate=aggregate)
    if measure:
        yield f"Outliers in {measure.name}", OUTLIERS.format(rows=rows, measure=measure.name)
    yield "Blanks in each column", BLANKS.format(table=table.name)
    yield "Duplicate rows", DUPLICATES.format(table=table.name)


def _aggregate(summary: Summary, measure: Column | None) -> tuple[str, str]:
    """A name for the column's summary, and the code that makes it from groups of rows."""
    if measure is None or summary == "Count":
        return "Rows", '.size().rename("number of rows")'
    if summary == "Sum":
        is_called_total = _words(measure)[:1] == ["total"]
        return measure.name if is_called_total else f"Total {measure.name}", f"[{measure.name!r}].sum(min_count=1)"
    return f"Average {measure.name}", f"[{measure.name!r}].mean()"


def _filled(table: Table) -> list[Column]:
    return [column for column in table.columns if column.blanks < table.row_count]


def is_date(column: Column) -> bool:
    return column.type in ("date", "datetime")


def _is_measure(column: Column) -> bool:
    words = _words(column)
    is_label = words[:1] in (["unnamed"], ["column"]) or (bool(LABELS & set(words[-1:])) and "per" not in words)
    return column.type in ("integer", "number") and not is_label


def _adds_up(column: Column) -> bool:
    """Whether a sum of the column means anything. Of an age, a price or a score, only the average does."""
    return column.unit != "%" and not NEVER_ADDED.intersection(_words(column))


def _likeness_to_money(column: Column) -> tuple[bool, ...]:
    return _adds_up(column), bool(MONEY & set(_words(column))), column.unit is not None, column.type == "number"


def _is_category(column: Column) -> bool:
    return column.type == "text" and 1 < (column.distinct or 0) <= MOST_CATEGORIES


def _words(column: Column) -> list[str]:
    """Splits `CustomerID` as it does `customer_id`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower())
