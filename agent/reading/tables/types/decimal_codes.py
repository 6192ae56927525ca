"""Keeps codes such as 1.1 and 1.10 apart, which as numbers would be one."""

import re

import pyarrow.compute as pc

from agent.reading.tables.types.column_meanings import meaning_of
from agent.reading.tables.types.column_records import RawColumn, TypedColumn, as_text, as_text_in_doubt
from agent.reading.tables.wording import quoted

_CODE = re.compile(r"[0-9]{1,6}(\.(0|[1-9][0-9]{0,2}))?")  # an outline counts 1.9, 1.10, and has no 1.05
_SEARCHED_ROWS = 100_000  # of a column whose name says nothing
_LONGEST_LIST = 40  # of the items under one number; beyond it, 2.50 is a price


def as_decimal_codes(raw: RawColumn, sample: list[str]) -> TypedColumn | None:
    """The column as text if it holds such codes, or may: then it asks. None if it is not in question."""
    meaning = meaning_of(raw.name)
    if raw.fix or meaning not in ("code", None) or not all(map(_CODE.fullmatch, sample)):
        return None
    if not any(cell[-2:-1] == "." for cell in sample):
        return None
    distinct = pc.utf8_trim_whitespace(pc.unique(raw.cells if meaning else raw.cells[:_SEARCHED_ROWS]).drop_null())
    padded = sorted(distinct.filter(pc.match_substring_regex(distinct, r"\.[1-9][0-9]?0$")).to_pylist())
    if not padded or not all(map(_CODE.fullmatch, cells := set(distinct.to_pylist()))):
        return None
    if meaning == "code":
        return as_text(raw, f"{raw.title} stays text, so that codes such as {quoted(padded[0])} keep every digit.")
    twin = next((cell for cell in padded if cell.rstrip("0") in cells), None)
    if twin is None or max(int(cell.partition(".")[2] or 0) for cell in cells) > _LONGEST_LIST:
        return None
    why = f"it has both {quoted(twin.rstrip('0'))} and {quoted(twin)}. Are they two codes, or the same number?"
    return as_text_in_doubt(raw, why, {"Keep as codes": "text", "Read as numbers": "number"})
