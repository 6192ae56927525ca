"""Tells what a step computed from what the model put there itself."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from agent.core.notation.amounts import find_amounts
from agent.core.notation.numbers import format_number
from agent.core.notation.scales import SCALES
from agent.core.records import Step
from agent.core.step_literals import step_literals
from agent.footnotes.axes import Place
from agent.footnotes.evidence import Sources
from agent.footnotes.matrices import Matrix

# Units and counts of the calendar, which arithmetic may use with no source.
CONSTANTS = {0, 1, 2, 3, 4, 7, 12, 24, 52, 60, 100, 360, 365, 3600, *SCALES.values()}


@dataclass
class Taint:
    """The part of a step's output that came from the model and not from data, with the reasons."""

    values: dict[float, str] = field(default_factory=dict)  # by size
    in_text: dict[float, str] = field(default_factory=dict)  # likewise, but only where they stand in text
    whole: str | None = None  # if none of the output counts
    settings: list[float] = field(default_factory=list)

    def reason(self, value: float, *, is_text: bool) -> str | None:
        size = _size(value)
        return self.values.get(size) or (is_text and self.in_text.get(size)) or self.whole


class Trust:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._taints: dict[int, Taint] = {}

    def doubt(self, matrix: Matrix, place: Place) -> str | None:
        """Why a cell is no evidence, if it is none."""
        is_text = matrix.kind == "text" or isinstance(matrix.cell(place), str)
        return self.taint(matrix.step).reason(matrix.value(place) or 0, is_text=is_text)

    def taint(self, step: Step | None) -> Taint:
        if step is None:
            return Taint()
        if step.number not in self._taints:
            for earlier in self.sources.steps:  # in order, so that a long chain of steps needs no recursion
                if earlier.number <= step.number and earlier.number not in self._taints:
                    self._taints[earlier.number] = self._taint_of(earlier)
        return self._taints[step.number]

    def _taint_of(self, step: Step) -> Taint:
        if step.by_user or step.tool not in ("run_query", "run_sql", "divide"):
            return Taint()
        if step.tool == "divide":
            return Taint(whole=self._unsourced(_numbers_in(str(step.input.get(name)) for name in "ab"), step))
        literals = step_literals(step)
        in_texts, settings = _numbers_in(literals.shown_texts), literals.settings + _numbers_in(literals.conditions)
        inherited = [self._taints.get(_step_number(name), Taint()) for name in step.tables_used]
        inherited += [Taint()] if step.query and step.query.tables else []
        values = {size: why for used in inherited for size, why in used.values.items()}
        for value, operands in literals.computed:
            if why := self._unsourced(operands, step):
                values |= dict.fromkeys(_as_formatted(value), why)
        typed = f"was typed into step {step.number}'s code, not computed from the data"
        # "Top 5" in a title says nothing against a 5 in the table, but "81234" may have been made a number.
        numbers = [*literals.shown, *(value for value in in_texts if _digits(value) > 2)]
        values |= dict.fromkeys(_roundings(numbers) - ({0, 1} if inherited else set()), typed)  # counters use 0 and 1
        in_text = dict.fromkeys(map(_size, in_texts), typed)
        whole = self._whole(step, literals.shown + in_texts + settings, literals.operands, inherited)
        return Taint(values, in_text, whole, settings)

    def _whole(self, step: Step, typed: list[float], operands: list[float], inherited: list[Taint]) -> str | None:
        if not inherited:
            return self._unsourced(typed, step)
        if all(used.whole for used in inherited):
            return inherited[0].whole
        # A factor such as 1.15 is an assumption. One such as 812,345 is data, and needs a source.
        return self._unsourced([value for value in operands if value >= 10_000 and _digits(value) > 4], step)

    def _unsourced(self, operands: list[float], step: Step) -> str | None:
        """Arithmetic on typed numbers counts only if they have sources themselves."""
        needed = [value for value in dict.fromkeys(operands) if value not in CONSTANTS]
        missing = next((value for value in needed if not self._has_source(value, step)), None)
        if operands and not needed and not any(self._has_source(value, step) for value in operands):
            missing = operands[0]
        if missing is None:
            return None
        return f"was worked out in step {step.number} from {format_number(missing)}, which has no source"

    def _has_source(self, operand: float, step: Step) -> bool:
        windows, sources = _origins(operand), self.sources
        if any(low <= abs(amount.value) <= high for amount in sources.user_amounts for low, high in windows):
            return True
        for matrix in [*sources.results(before=step.number), *sources.profiles]:
            places = (place for window in windows for place in matrix.between(*window))
            if matrix.step_number < step.number and any(not self.doubt(matrix, place) for place in places):
                return True
        return any(page.between(*window) for page in sources.pages for window in windows)


def _numbers_in(texts: Iterable[str]) -> list[float]:
    return [abs(amount.value) for text in texts for amount in find_amounts(text)]


def _origins(operand: float) -> list[tuple[float, float]]:
    """The sizes from which code might have rounded and scaled this number."""
    written = next(find_amounts(f"{abs(operand):.15g}"), None)
    if written is None:
        return []
    reading = written.readings[0]
    if reading.significant_digits > 2:
        half, factors = reading.last_significant / 2, [1, 100, 0.01, 1e3, 1e-3, 1e6, 1e-6, 1e9, 1e-9]
    else:
        half, factors = reading.last_digit / 2, [1, 100, 0.01] if reading.size < 1 else [1]
    half *= 1 + 1e-9
    return [(max(reading.size - half, 0) * factor, (reading.size + half) * factor) for factor in factors]


def _roundings(values: Iterable[float]) -> set[float]:
    """Each value, and what `round` or a format makes of it, down to two digits."""
    sizes = set(map(_size, values))
    return sizes | {short for size in sizes for places in range(7) if _digits(short := round(size, places)) > 1}


def _as_formatted(value: float) -> set[float]:
    """Also as a percentage, or with a scale after it: 1.712 may be printed as 1.7M."""
    scaled = {_size(size * scale) for size in _roundings([value]) for scale in (1, *SCALES.values())}
    return scaled | _roundings([value * 100])


def _digits(value: float) -> int:
    return len(f"{abs(value):.11e}".partition("e")[0].replace(".", "").strip("0"))


def _size(value: float) -> float:
    return float(f"{abs(value):.12g}")


def _step_number(table: str) -> int:
    return int(found[1]) if (found := re.fullmatch(r"step_(\d{1,9})(?:_.*)?", table)) else -1
