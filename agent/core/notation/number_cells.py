"""A cell that holds one number, in a sheet or on a page: marks, currencies, percents and accountants' negatives."""

import re
from functools import lru_cache
from typing import NamedTuple

from agent.core.notation.currencies import ABBREVIATION_DOT, CELL_CURRENCY, CURRENCY_SIGNS, iso_codes
from agent.core.notation.numbers import DECIMAL_MARKS, MINUS_SIGNS, digits_pattern, shape_of
from agent.core.notation.scales import scale_named

EXACT_DIGITS = 15  # a float holds this many, so a longer whole number is an id

_MINUS = f"[{re.escape(MINUS_SIGNS)}]"
_PARTS = re.compile(r"([^0-9.,]*+)([0-9.,](?:[0-9.,'’\s]*[0-9.,])?)([eE][-+]?[0-9]{1,3})?([^0-9.,]*)")
_DIGITS = {mark: re.compile(digits_pattern(mark, "'", "’", r"\s")) for mark in DECIMAL_MARKS}
# What may stand around the digits, with ¤ for the unit, # for the digits and - for any minus.
_SURROUNDS = re.compile(r"[-+]?¤?#¤?|¤[-+]#|¤?#-¤?|#¤-|\(¤?#¤?\)|¤\(#\)|\(#\)¤")
_COMMON_UNIT = re.compile(f"{CELL_CURRENCY}|%")
_UNIT = re.compile(rf"{_COMMON_UNIT.pattern}|\b[A-Z]{{3}}\b")
_ROUGH_NUMBER = re.compile(
    rf"[{MINUS_SIGNS}+(<>~{CURRENCY_SIGNS} ]*[.,]?\d[\d.,' ]*[{MINUS_SIGNS}%)*{CURRENCY_SIGNS} ]*(CR|DR)?"
)
# Which side of an account an amount is on. A single sign or letter counts only after cents, for 65+ is an age.
_SIDE = re.compile(r"(?i:^[cd]r\s+|(?<![a-z])\s*\(?(?:cr|dr|db)\)?$)|(?<=[.,]\d\d)\s?[CDHS+]$")
_DEBITS = ("dr", "db", "d", "s")
_SCALE = re.compile(r"(?<=\d)\s?(?:[kKmMB]|bn|mn|MM)\b")
_FLAGS = re.compile(r"(?<=\d)(?: (?=[a-z])b?c?d?e?f?p?r?s?u?|\s?[(\[][a-z]{1,2}[)\]]|\s?[*†]{1,3})$")
_UNPADDED_DIGITS = re.compile(r"\D*+(?!0\d)\d")  # "USD 000" is a heading


class NumberFormat(NamedTuple):
    """How cells of one shape write a number."""

    negative: bool
    unit: str | None
    places: int  # after the decimal mark
    whole: bool
    exponent: bool
    code: bool  # would lose something as a number: a leading zero, a phone's plus, a long id's last digits
    side: str = ""  # of an account, as written but in lower case: "cr", "dr"
    scale: str = ""  # "K" or "bn"
    flags: str = ""  # as statistics mark a provisional or estimated figure


@lru_cache(maxsize=4096)
def number_format_of(shape: str, decimal: str, suffixed: bool = False) -> NumberFormat | None:
    """The format of cells of this shape, or None if they are not numbers with that decimal mark.

    `suffixed` allows a scale or flags after the digits. Only a whole column can tell those from seats and units.
    """
    if (found := _SIDE.search(shape)) and (form := _plain_format(_SIDE.sub("", shape, 1), decimal)):
        side = found[0].strip("( )").lower()
        return form._replace(side=side.strip("+"), negative=form.negative or side in _DEBITS, code=False)
    if (form := _plain_format(shape, decimal)) or not suffixed:
        return form
    if (found := _SCALE.search(shape)) and (form := _plain_format(_SCALE.sub("", shape, 1), decimal)):
        return None if form.exponent or form.unit == "%" else form._replace(scale=found[0].strip(), whole=False)
    if (found := _FLAGS.search(shape)) and (form := _plain_format(shape[: found.start()], decimal)):
        return form._replace(flags=found[0].strip())
    return None


def _plain_format(shape: str, decimal: str) -> NumberFormat | None:
    if len(shape) > 80 or not (parts := _PARTS.fullmatch(_UNIT.sub("¤", shape))):
        return None
    before, digits, exponent, after = parts.groups("")
    if digits.endswith(decimal):
        after = re.sub(f"^{_MINUS}+", "", after)  # 12.– is twelve francs and no cents
    units = set(_UNIT.findall(shape))
    around = re.sub(_MINUS, "-", re.sub(r"\s", "", f"{before}#{after}"))
    if len(units) > 1 or not _SURROUNDS.fullmatch(around) or not _DIGITS[decimal].fullmatch(digits):
        return None
    if exponent and (units or after or exponent[0] == "E" and exponent[1].isdigit() and decimal not in digits):  # noqa: RUF021
        return None  # 12E3 is a seat or a part
    if not all(_COMMON_UNIT.fullmatch(unit) or unit in iso_codes() for unit in units):
        return None
    whole, mark, fraction = digits.partition(decimal)
    bare = digits.isdigit() and not exponent and not units
    code = bare and (len(digits) > EXACT_DIGITS or (before == "+" and len(digits) > 9))
    return NumberFormat(
        negative="-" in around or "(" in around,
        unit=min(units, default=None),
        places=len(fraction),
        whole=not mark and not exponent and "%" not in units and sum(map(str.isdigit, whole)) <= 18,
        exponent=bool(exponent),
        code=code or (whole.startswith("09") and not units),
    )


def parse_number(cell: str, decimal: str, suffixed: bool = False) -> float | None:
    """One cell's value."""
    form = number_format_of(shape_of(cell), decimal, suffixed)
    if not form or not (parts := _PARTS.fullmatch(cell)):
        return None
    digits = re.sub(f"[^0-9{decimal}]", "", parts[2]).replace(",", ".")
    value = float(digits + ("e-2" if form.unit == "%" else parts[3] or "")) * scale_named(form.scale)
    return -value if form.negative else value


def number_in_cell(cell: str) -> float | None:
    """The value of a cell that has no column to settle its decimal mark. A point is tried first."""
    cell = re.sub(ABBREVIATION_DOT, "", cell)
    return next((value for mark in DECIMAL_MARKS if (value := parse_number(cell, mark)) is not None), None)


@lru_cache(maxsize=1024)
def is_figure(text: str) -> bool:
    """Whether text on a page is a number as a sheet would read it, or nearly one: "<5", "(1,200" or OCR's "1.2.00"."""
    return bool(_ROUGH_NUMBER.fullmatch(text) or (_UNPADDED_DIGITS.match(text) and number_in_cell(text) is not None))
