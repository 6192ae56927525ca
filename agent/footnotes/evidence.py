"""What an answer may rest on, and which of it deserves trust."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from agent.footnotes import collecting
from agent.footnotes.amounts import Amount, find_amounts, stated_scales
from agent.footnotes.literals import Literals, literals_of
from agent.footnotes.pages import Page, pages_of
from agent.footnotes.sheets import Sheet
from agent.footnotes.words import is_english
from agent.numbers import SCALES, spell
from agent.records import File, Passage, Step

# Units and counts of the calendar, which arithmetic may use with no source.
_CONSTANTS = {0, 1, 2, 3, 4, 7, 12, 24, 52, 60, 100, 360, 365, 3600, *SCALES.values()}
_RECENT = 12  # sheets


@dataclass(frozen=True)
class Evidence:
    steps: Sequence[Step] = ()  # the whole conversation's, in order
    files: Sequence[File] = ()
    passages: Sequence[Passage] = ()  # pages that went into the prompt whole
    user_words: Sequence[str] = ()  # questions and custom instructions


@dataclass
class Taint:
    """The part of a step's output that came from the model and not from data."""

    typed: dict[float, str] = field(default_factory=dict)  # the reason, by size
    whole: str | None = None  # the reason, if none of the output counts
    settings: list[float] = field(default_factory=list)

    def reason(self, value: float) -> str | None:
        return self.typed.get(_rounded(value)) or self.whole


class Sources:
    """The evidence, made ready to search. A step is only looked into when a figure leads there."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.steps = [step for step in evidence.steps if step.ok]
        self.tables = {table.name: table for file in evidence.files for table in file.tables}
        self.tables |= {table.name: table for step in self.steps for table in step.tables_found}
        self.categories = {
            column.name: column.values if column.type == "text" else []
            for table in self.tables.values()
            for column in table.columns
        }
        self._sheets: dict[int, list[Sheet]] = {}
        self._taints: dict[int, Taint] = {}

    def results(self, before: float = math.inf) -> Iterator[Sheet]:
        """The latest first."""
        for step in reversed(self.steps):
            if step.number < before:
                if step.number not in self._sheets:
                    self._sheets[step.number] = collecting.step_sheets(step, self.categories, self._scales(step))
                yield from (sheet for sheet in self._sheets[step.number] if sheet.rows)

    @cached_property
    def profiles(self) -> list[Sheet]:
        tables = [(table, file.name, None) for file in self.evidence.files for table in file.tables]
        found = [(table, s.pages[0].file if s.pages else None, s) for s in self.steps for table in s.tables_found]
        sheets = [collecting.set_aside_rows(*table) for table in [*tables, *found]]
        sheets += [collecting.table_facts(*table) for table in [*tables, *found]]
        sheets += [collecting.file_facts(f.name, f.page_count, len(f.tables), f.notes) for f in self.evidence.files]
        sheets += [collecting.step_facts(step) for step in reversed(self.steps)]
        return [sheet for sheet in sheets if sheet.rows]

    @cached_property
    def pages(self) -> list[Page]:
        return pages_of(self.steps, self.evidence.passages)

    @cached_property
    def user_amounts(self) -> list[Amount]:
        texts = self.evidence.user_words
        return [amount for text in texts for amount in find_amounts(text, english=is_english(text))]

    @cached_property
    def labels(self) -> str:
        """The names that the answer is likely to use, a line each."""
        recent = [sheet.text for sheet, _ in zip(self.results(), range(_RECENT), strict=False) if sheet.kind == "grid"]
        values = [value for name, values in self.categories.items() for value in (name, *values)]
        files = [word for file in self.evidence.files for word in re.split(r"[\W_]", file.name)]
        return "\n" + "\n".join([*recent, *values, *files]).replace("–", "-").casefold() + "\n"

    def is_name(self, words: str) -> bool:
        """Whether a label opens or closes with these words."""
        words = words.replace("–", "-").casefold()
        return any(form in self.labels for form in (f"\n{words}\n", f"\n{words} ", f" {words}\n"))

    def is_numbered(self, digits: str) -> bool:
        """Whether some label is a word and this number, as "Store 122" is. Small numbers label too much to tell."""
        return len(digits) > 2 and f" {digits}\n" in self.labels

    def taint(self, step: Step | None) -> Taint:
        if step is None:
            return Taint()
        if step.number not in self._taints:
            for earlier in self.steps:  # in order, so that a long chain of steps needs no recursion
                if earlier.number <= step.number and earlier.number not in self._taints:
                    self._taints[earlier.number] = self._taint_of(earlier)
        return self._taints[step.number]

    def _taint_of(self, step: Step) -> Taint:
        if step.by_user or step.tool not in ("run_query", "divide"):
            return Taint()
        literals = literals_of(step.code or "") if step.tool == "run_query" else _operands(step)
        inherited = [self._taints.get(_step_number(name), Taint()) for name in step.tables_used]
        taint = Taint({size: why for used in inherited for size, why in used.typed.items()}, settings=literals.settings)
        for value, operands in literals.worked:
            if why := self._unsourced(operands, step):
                taint.typed[_rounded(value)] = why
        if all(used.whole for used in inherited):
            taint.whole = inherited[0].whole if inherited else self._unsourced(literals.typed + literals.settings, step)
        typed = {_rounded(value) for value in literals.typed if step.tool == "run_query"}
        for size in typed - ({0, 1} if inherited else set()):  # counters start at 0 and go up by 1
            taint.typed[size] = f"was typed into step {step.number}'s code, not computed from the data"
        return taint

    def _unsourced(self, operands: list[float], step: Step) -> str | None:
        """Arithmetic on typed numbers counts only if they have sources themselves."""
        needed = [value for value in dict.fromkeys(operands) if value not in _CONSTANTS]
        missing = next((value for value in needed if not self._holds(value, step)), None)
        if operands and not needed and not any(self._holds(value, step) for value in operands):
            missing = operands[0]
        return (
            None
            if missing is None
            else f"was worked out in step {step.number} from {spell(missing)}, which has no source"
        )

    def _holds(self, operand: float, step: Step) -> bool:
        """Whether earlier evidence gives this number, as code would round and scale it."""
        written = next(find_amounts(f"{abs(operand):.15g}"), None)
        if written is None:
            return False
        reading = written.readings[0]
        is_precise = reading.significant_digits > 2
        half = (reading.last_significant if is_precise else reading.last_digit) / 2 * (1 + 1e-9)
        factors = [1, 100, 0.01, *(scale**way for scale in (1e3, 1e6, 1e9) for way in (1, -1))]
        if not is_precise:
            factors = factors[:3] if reading.size < 1 else factors[:1]
        windows = [(max(reading.size - half, 0) * factor, (reading.size + half) * factor) for factor in factors]
        if any(low <= abs(amount.value) <= high for amount in self.user_amounts for low, high in windows):
            return True
        for sheet in [*self.results(before=step.number), *self.profiles]:
            if sheet.step is None or sheet.step.number < step.number:
                taint = self._taints[sheet.step.number] if sheet.step else Taint()
                places = (place for window in windows for place in sheet.between(*window))
                if any(not taint.reason(sheet.value(place) or 0) for place in places):
                    return True
        return any(page.between(*window) for page in self.pages for window in windows)

    def _scales(self, step: Step) -> frozenset[float]:
        """Those of the tables that it read. Arithmetic on typed or earlier numbers may be in any that was stated."""
        tables = [self.tables[name] for name in step.tables_used if name in self.tables]
        scales = {scale for table in tables or self.tables.values() for scale in collecting.table_scales(table)}
        if step.tool == "divide":
            return frozenset()
        if step.pages or not tables:
            scales |= {scale for page in self.pages for scale in page.scales}
        return frozenset(scales | stated_scales("\n".join(self.evidence.user_words)))


def _operands(step: Step) -> Literals:
    amounts = (amount for name in "ab" for amount in find_amounts(str(step.input.get(name))))
    return Literals(typed=[abs(amount.value) for amount in amounts])


def _step_number(table: str) -> int:
    return int(found[1]) if (found := re.fullmatch(r"step_(\d{1,9})", table)) else -1


def _rounded(value: float) -> float:
    return float(f"{abs(value):.12g}")
