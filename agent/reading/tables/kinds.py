"""What one cell looks like, for the rules that find a table's layout."""

import re
from functools import lru_cache
from typing import Literal

from agent.reading.tables.amounts import DECIMAL_MARKS, spelling_of
from agent.reading.tables.dates import layout_of
from agent.reading.tables.shapes import is_placeholder

Kind = Literal["blank", "text", "number", "date"]

_NINES = str.maketrans("012345678", "9" * 9)
_CLOCK = re.compile(r"99?:99(:99(\.9+)?)?( ?[ap]m)?", re.IGNORECASE)


def kind_of(cell: str) -> Kind:
    return _kind_of_shape(cell.translate(_NINES)) if len(cell) <= 80 else "text"


@lru_cache(maxsize=4096)
def _kind_of_shape(shape: str) -> Kind:
    if is_placeholder(shape.replace("/9!", "/0!")):
        return "blank"
    if "9" not in shape:
        return "text"
    if any(spelling_of(shape, mark) for mark in DECIMAL_MARKS):
        return "number"
    return "date" if layout_of(shape) or _CLOCK.fullmatch(shape) else "text"
