"""Decides how a column's values are shown. The chat, the report and the workbook only draw what is decided here."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agent.core.notation.months import MONTH_NAMES
from agent.core.notation.numbers import format_number
from agent.core.records import Cell, Figure, Grid, NumberStyle

CODE_NAME = re.compile(r"(?i:(^|[\W_])(year|fy|id|code|zip|postcode|no|number|key)\W*$)|[a-z](Id|ID|No|Year)$")
CODE_IF_WHOLE = re.compile(r"(?i)(?:gl[ _]?)?(?:account|acct)|cost[ _]?cent(?:re|er)|sku|store")
# For each number of decimals, the smallest value that may be rounded to it, since it keeps four significant digits.
SMALLEST_ROUNDED = {0: np.inf, 2: 10, 3: 1, 4: 0.1, 5: 0.01, 6: 0.001}
FLOAT_NOISE = 1e-9
ABBREVIATIONS = {"pct": "%", "yoy": "YoY", "mom": "MoM"} | {
    each: each.upper() for each in ("id", "ytd", "usd", "eur", "gbp")
}

Styles = Mapping[tuple[int | None, int], NumberStyle]  # by row and column, where no row means all of them


@dataclass(frozen=True)
class ColumnFormat:
    """A quantity has thousands marks, and a code, such as a year or an id, has none. "general" sets no format."""

    kind: Literal["quantity", "code", "date", "month", "time", "general"] = "general"
    decimals: int | None = None
    currency: str = ""
    to_percent: int | None = None  # the factor that makes a value the percentage shown

    def styled(self, style: NumberStyle | None) -> "ColumnFormat":
        """The format, changed to match how an answer wrote these values."""
        if style is None:
            return self
        own = max((2 if self.decimals is None else self.decimals) - (2 if style.to_percent == 100 else 0), 0)
        decimals = own if style.decimals is None else style.decimals
        return replace(self, kind="quantity", decimals=decimals, currency=style.currency, to_percent=style.to_percent)


def styles_of(figures: Iterable[Figure], step: int, grid: int) -> Styles:
    """How an answer wrote the cells of that grid. Where it wrote a column in several ways, the finest holds."""
    styled = [(each.cell, each.style) for each in figures if each.step == step and each.cell and each.style]
    return {
        (None if style.for_column else cell.row, cell.column): style
        for cell, style in sorted(styled, key=lambda pair: -1 if pair[1].decimals is None else pair[1].decimals)
        if cell.grid == grid
    }


def column_format(name: str, values: pa.ChunkedArray, *, is_label: bool = False) -> ColumnFormat:
    if pa.types.is_timestamp(values.type):
        return ColumnFormat("date" if values.type.tz is None and all_whole(values, "day") else "time")
    if not (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
        return ColumnFormat()
    decimals = _decimals(sizes := np.abs(values.to_numpy()))
    may_be_years = decimals == 0 and not ((sizes < 1900) | (sizes > 2100)).any()
    if is_label or may_be_years or CODE_NAME.search(name) or (decimals == 0 and CODE_IF_WHOLE.fullmatch(name)):
        return ColumnFormat("code", 0 if decimals == 0 else None)
    return ColumnFormat() if decimals is None else ColumnFormat("quantity", decimals)


def grid_format(grid: Grid, column: int) -> ColumnFormat:
    """The format of the numbers in a grid's column. Its dates are text, which already says whether they have a time."""
    if (
        grid.role in ("value", "filled") and len(grid.rows) > 1
    ):  # a dict's values, such as a count and a mean, share no format
        return ColumnFormat()
    numbers = [float(cell) for row in grid.rows if isinstance(cell := row[column], int | float)]
    values = pa.chunked_array([numbers], pa.float64())
    return column_format(grid.columns[column], values, is_label=column < grid.label_columns)


def excel_format(form: ColumnFormat) -> str:
    """The number format that makes Office show a value as `cell_text` does."""
    if form.decimals is None:
        return "General"
    if form.kind == "code":
        return "0"
    currency = form.currency.replace('"', "") + " " * form.currency.isalpha()
    digits = f"#,##0.{'0' * form.decimals}".removesuffix(".")
    return (f'"{currency}"' if currency else "") + digits + {100: "%", 1: '"%"', None: ""}[form.to_percent]


def cell_text(cell: Cell, form: ColumnFormat) -> str:
    if cell is None or isinstance(cell, str | bool):
        return "" if cell is None else str(with_date_parsed(cell))
    if form.kind == "code":
        return str(cell).removesuffix(".0")
    if form.kind != "quantity":
        return format_number(cell)
    digits = f"{cell * (form.to_percent or 1):z,.{form.decimals}f}"
    currency = f"{form.currency} " if form.currency.isalpha() else form.currency
    return f"{'-' * digits.startswith('-')}{currency}{digits.removeprefix('-')}{'%' * bool(form.to_percent)}"


def heading(name: str) -> str:
    """A name from code as a person would head a column: "variance_pct" is "Variance %". Any other is left alone."""
    if not re.fullmatch(r"[^\W_][\w %()]*", name) or not name[0].islower() or not name.split()[0].islower():
        return name
    words = [ABBREVIATIONS.get(word, word) for word in name.replace("_", " ").split()]
    return " ".join([words[0][0].upper() + words[0][1:], *words[1:]])


def as_months(cells: Sequence[Cell]) -> list[Cell] | None:
    """The cells as "Jan 2026", if they are months: periods, or days that each start a month, and perhaps a total."""
    found = [isinstance(cell, str) and re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])(-01)?", cell) for cell in cells]
    months = [each for each in found if each]
    are_seasons = all(not each[3] and int(each[2]) == (int(each[1]) + 1) % 100 for each in months)  # "2010-11"
    if len({each[0] for each in months}) < 2 or are_seasons or len(months) < len(cells) - 1:
        return None
    return [
        f"{MONTH_NAMES[int(each[2]) - 1][:3].title()} {each[1]}" if each else cell
        for cell, each in zip(cells, found, strict=True)
    ]


def with_date_parsed(cell: Cell) -> Cell | date:
    """The cell, or the date or time that it holds as ISO 8601 text."""
    if isinstance(cell, str) and (found := re.fullmatch(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d{6})?)?", cell)):
        with suppress(ValueError):
            return datetime.fromisoformat(cell) if found[1] else date.fromisoformat(cell)
    return cell


def all_whole(times: pa.ChunkedArray, unit: str) -> bool:
    """Whether every time falls on a whole "day" or "second". pandas holds a date as a midnight."""
    clock = times.cast(pa.timestamp(times.type.unit))
    return pc.all(pc.equal(pc.floor_temporal(clock, unit=unit), clock), min_count=0).as_py()


def _decimals(sizes: np.ndarray) -> int | None:
    """The fewest decimals that show each value exactly or to four significant digits, or None if none will do."""
    sizes = sizes[np.isfinite(sizes)]
    if (largest := sizes.max(initial=0)) >= 1e15 or 0 < largest <= FLOAT_NOISE:
        return None
    for decimals, smallest in SMALLEST_ROUNDED.items():
        sizes = sizes[np.abs(sizes - sizes.round(decimals)) > FLOAT_NOISE]
        if (sizes >= smallest).all():
            return decimals
    return None
