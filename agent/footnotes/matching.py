"""Which cells a figure could stand for, going by value alone."""

import re
from collections.abc import Callable, Iterator
from itertools import islice, product

from agent.core.notation.amounts import Amount
from agent.core.notation.scales import stated_scales
from agent.footnotes.axes import Place
from agent.footnotes.claims import Claim
from agent.footnotes.matrices import Matrix, amount_in

_PERCENT_NAME = re.compile(r"(?i)%|pct|percent|(?<![a-z])pp(?![a-z])")
_RATE_NAME = re.compile(r"(?i)rate|share|margin|growth|discount|change")
_TIMES_100 = re.compile(r"(?<![\d.])100(?:\.0)?(?![\d_])")
_FEW = 12
_COUNTS = ("rows", "columns", "blanks", "distinct", "pages", "tables")


def places_for(claim: Claim, matrix: Matrix, favoured: Callable[[], set[int]]) -> list[Place]:
    """Where a crowd of cells match, only some: those at its ends, and in the `favoured` rows."""
    places = []
    for factor, (low, high), (column, index) in product(_factors(claim, matrix), claim.windows, matrix.by_size.items()):
        rows = index.between(low / factor, high / factor)
        if len(rows) > 2 * _FEW:
            named = islice(filter(favoured().__contains__, rows), _FEW)
            rows = [*rows[:_FEW], *named, *rows[-_FEW:]]
        places += [(row, column) for row in rows if _suits(claim, matrix, (row, column), factor)]
    return list(dict.fromkeys(places))


def stands_for(claim: Claim, matrix: Matrix, place: Place) -> bool:
    return any(claim.covers(value) for value in values_as_written(claim, matrix, place))


def values_as_written(claim: Claim, matrix: Matrix, place: Place) -> Iterator[float]:
    """A cell's value in each unit that the figure could be in."""
    value = matrix.value(place)
    if value is not None:
        yield from (
            value * factor for factor in _factors(claim, matrix) if _suits(claim, matrix, place, factor, signed=False)
        )


def could_be_written(claim: Claim, matrix: Matrix, place: Place, like: Place | None = None) -> bool:
    """Whether the cell is of the figure's kind. Beside a cell `like` that holds fractions, whole numbers are counts."""
    values = list(values_as_written(claim, matrix, place))
    is_count = isinstance(matrix.cell(place), int) and like and not isinstance(matrix.cell(like), int)
    is_measured = claim.amount.currency or claim.amount.readings[0].last_digit * claim.amount.scale < 1
    is_rate = not claim.amount.percent and claim.amount.currency and _is_named_percent(matrix, place)
    is_beyond_percent = claim.amount.percent and min(map(abs, values), default=0) > 1000
    return bool(values) and not ((is_count and is_measured) or is_rate or is_beyond_percent)


def distance(claim: Claim, matrix: Matrix, place: Place) -> float:
    values = values_as_written(claim, matrix, place)
    return min((abs(abs(value) - abs(claim.amount.value)) for value in values), default=0)


def precision(claim: Claim, matrix: Matrix, place: Place) -> float:
    """The figure's size over that of its last digit. Zeros at its end count only if the cell has them too."""
    written = claim.amount
    return claim.precision(
        is_exact=distance(claim, matrix, place) <= written.readings[0].last_digit * written.scale / 2
    )


def percent_factor(amount: Amount, value: float | None) -> int | None:
    """The factor from a value to the percentage written: 21.8% may be 0.218 or 21.8. A zero cannot tell."""
    if not (amount.percent and value):
        return None
    return min((1, 100), key=lambda factor: abs(abs(value) * factor - abs(amount.value)))


def _factors(claim: Claim, matrix: Matrix) -> list[float]:
    if claim.amount.percent:
        return [1, 100]
    if claim.amount.text.endswith(("x", "×")):
        return [1, 0.01]
    return [1, *([100] if claim.may_be_percent else []), *matrix.scales, *matrix.heading_scales]


def _suits(claim: Claim, matrix: Matrix, place: Place, factor: float, *, signed: bool = True) -> bool:
    cell, written = matrix.cell(place), claim.amount
    if signed and not claim.agrees_in_sign(matrix.value(place) or 0):
        return False
    if matrix.kind == "facts" and matrix.cell((place[0], 1)) in _COUNTS:
        is_whole = any(reading.last_digit * written.scale >= 1 for reading in written.readings)
        return factor == 1 and is_whole and not (written.percent or written.currency)
    formatted = amount_in(cell)
    if formatted and formatted.percent:
        return factor == 1 and not written.currency
    if formatted and (formatted.currency or formatted.scale != 1) and (written.percent or factor == 100):
        return False
    if factor == 100:
        is_fraction = not (_is_named_percent(matrix, place) and _may_hold_percents(matrix, place))
        return (not isinstance(cell, int) or cell in (0, 1)) and is_fraction
    if factor == 0.01:
        return _is_named_percent(matrix, place)
    if factor != 1:
        return factor in matrix.scales or factor in stated_scales(matrix.label(place))
    if written.percent:
        return _may_hold_percents(matrix, place)
    is_count = written.is_bare and not matrix.is_filled and claim.words_after and not claim.may_be_percent
    return not (is_count and _is_named_percent(matrix, place))


def _is_named_percent(matrix: Matrix, place: Place) -> bool:
    return bool(_PERCENT_NAME.search(_name(matrix, place).replace("pct_change", "")))


def _name(matrix: Matrix, place: Place) -> str:
    return f"{matrix.headings[place[1]]} {matrix.cell((place[0], 0)) if matrix.label_columns else ''}"


def _may_hold_percents(matrix: Matrix, place: Place) -> bool:
    """A count is never a percentage, and a column of fractions is not one yet."""
    name, cell, is_scaled = _name(matrix, place), matrix.cell(place), bool(_TIMES_100.search(matrix.code))
    if matrix.is_formula:
        return "%" in name
    if isinstance(cell, int):
        is_rate = _PERCENT_NAME.search(name) or _RATE_NAME.search(name)
        return bool(is_rate) or cell == 0 or (is_scaled and matrix.headings[place[1]] == "value")
    is_alone = matrix.is_a_list and not _is_named_percent(matrix, place)
    largest = abs(matrix.value(place) or 0) if is_alone else matrix.by_size[place[1]].ordered[-1]
    return is_scaled or largest > 1 or (matrix.step is None and _is_named_percent(matrix, place))
