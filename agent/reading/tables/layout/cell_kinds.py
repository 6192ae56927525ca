"""What one cell looks like, for the rules that find a table's layout."""

import re
from functools import lru_cache
from typing import Literal

from agent.core.notation.currencies import ABBREVIATION_DOT
from agent.core.notation.dates import date_format_of
from agent.core.notation.number_cells import number_format_of
from agent.core.notation.numbers import DECIMAL_MARKS
from agent.reading.tables.types.shapes import is_placeholder

Kind = Literal["blank", "text", "number", "date"]

_WIDE = {ord(sign) + 0xFEE0: sign for sign in "0123456789.,-+%/:"} | {ord("￥"): "¥"}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u202a\u202c\ufeff"))
_NINES = str.maketrans(dict.fromkeys("012345678０１２３４５６７８９", "9"))
_FORMULA = re.compile(r'="([^"]*)"')
_CLUTTER = re.compile(rf"^'(?=[0-9]+$)|{ABBREVIATION_DOT}")
_PRECISE = re.compile(r"9[.,]9|999")
_CLOCK = re.compile(r"99?:99(:99(\.9+)?)?( ?[ap]m)?", re.IGNORECASE)


@lru_cache(maxsize=1024)  # each rule looks at the same few rows
def kind_of(cell: str, suffixed: bool = False) -> Kind:
    """With `suffixed`, 3M is a number as 1.2M always is. Without, it may name a column."""
    return _kind_of_shape(cell.translate(_NINES), suffixed) if len(cell) <= 80 else "text"


def any_wrapped(cells: list[str]) -> bool:
    """Whether `unwrapped` changes any. A look at all of them together spares most columns a look at each."""
    text = "\n".join(cells)
    return (not text.isascii() or any(sign in text for sign in ("=", "'", "r.", "s."))) and any(
        unwrapped(cell) != cell for cell in set(cells)
    )


def unwrapped(cell: str) -> str:
    """A value without what exports wrap it in: ="007", '007, direction marks, full-width digits, the dot of kr."""
    if formula := _FORMULA.fullmatch(cell):
        return formula[1]
    plain = _plain(cell)
    return plain if plain != cell and kind_of(cell) in ("number", "date") else cell


def _plain(cell: str) -> str:
    return _CLUTTER.sub("", cell if cell.isascii() else cell.translate(_WIDE | _INVISIBLE))


@lru_cache(maxsize=4096)
def _kind_of_shape(shape: str, suffixed: bool) -> Kind:
    shape = _plain(formula[1] if (formula := _FORMULA.fullmatch(shape)) else shape)
    if is_placeholder(shape.replace("/9!", "/0!")):
        return "blank"
    if "9" not in shape:
        return "text"
    if any(number_format_of(shape, mark, suffixed or bool(_PRECISE.search(shape))) for mark in DECIMAL_MARKS):
        return "number"
    return "date" if date_format_of(shape) or _CLOCK.fullmatch(shape) else "text"
