"""Finds a figure among the numbers printed on the pages that were read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import Any

from agent.core.notation.amounts import Amount, find_amounts
from agent.core.notation.scales import SCALES, scale_name, stated_scales
from agent.core.records import Passage, Step
from agent.footnotes.axes import Place
from agent.footnotes.claims import Claim
from agent.footnotes.matrices import SizeIndex
from agent.footnotes.non_figures import date_spans, looks_like_a_year
from agent.footnotes.page_tables import PageTable, prose_on, tables_on
from agent.footnotes.words import is_english, stems

_LONGEST_LINE = 160
_MOST_MATCHES = 200
_WORD = re.compile(r"[^\W\d]{3}")
_OF_PERCENTS = re.compile(r"(?i)%|per ?cent|\b(?:rate|margin|share)\b")


@dataclass(frozen=True)
class Printed:
    """A number on a page. It is listed once for each way that it can be read."""

    amount: Amount
    size: float


@dataclass(eq=False)
class SourcePage:
    passage: Passage
    step: Step | None
    table_scales: frozenset[float] = frozenset()
    _matches: dict[tuple[int, int, float], "PageMatch"] = field(default_factory=dict)

    @property
    def standing(self) -> int:
        """A page that a step read outranks a search's snippet, which outranks a page in the prompt."""
        return 0 if self.step is None else 1 if self.is_snippet else 2

    @property
    def is_snippet(self) -> bool:
        return self.step is not None and self.step.tool == "search_documents"

    @cached_property
    def scales(self) -> set[float]:
        return stated_scales(self.passage.text) | self.table_scales

    @cached_property
    def tables(self) -> list[PageTable]:
        return list(tables_on(self.passage.text, frozenset(self.scales)))

    @cached_property
    def prose(self) -> PageTable:
        """The numbers that are in no table."""
        amounts = dict.fromkeys(number.amount for number in _numbers(self.passage.text)[0])
        others = [amount for amount in amounts if not any(table.place_of(amount) for table in self.tables)]
        return prose_on(self.passage.text, others, frozenset(self.scales))

    def match(self, amount: Amount, scale: float) -> "PageMatch":
        """One for each number, so that its cell and its words are worked out once."""
        key = amount.start, amount.end, scale
        return self._matches.get(key) or self._matches.setdefault(key, PageMatch(self, amount, scale))

    def find(self, printed: str) -> "PageMatch | None":
        """The first number that is printed with those digits."""
        digits = re.sub(r"\D", "", printed)
        amounts = (number.amount for number in _numbers(self.passage.text)[0])
        return next((PageMatch(self, each, 1) for each in amounts if re.sub(r"\D", "", each.digits) == digits), None)

    def between(self, low: float, high: float) -> list[Printed]:
        numbers, index = _numbers(self.passage.text)
        return [numbers[at] for at in index.between(low, high)]

    def line(self, start: int, end: int) -> str:
        """The line that holds a span, cut short where it is a whole paragraph."""
        text = self.passage.text
        first, last = text.rfind("\n", 0, start) + 1, text.find("\n", end)
        last = len(text) if last < 0 else last
        if start - first > _LONGEST_LINE:
            first = text.find(" ", start - _LONGEST_LINE, start) + 1 or start
        if last - end > _LONGEST_LINE:
            last = max(text.rfind(" ", end, end + _LONGEST_LINE), end)
        return text[first:last].strip()

    def citation(self, words: str, start: int, end: int) -> dict[str, Any]:
        """The fields of a Figure that open this page with those words highlighted."""
        return {
            "step": self.step.number if self.step else None,
            "file": self.passage.file,
            "page": self.passage.page,
            "words": words,
            "line": self.line(start, end),
            "from_pixels": self.passage.read_by != "text",
        }

    def caption(self, amount: Amount) -> str:
        """The nearest words before a number. A table's cells often come a line each, after their row's label."""
        before = self.passage.text[max(0, amount.start - 400) : amount.start].split("\n")
        has_own_words = _WORD.search(self.line(amount.start, amount.end).replace(amount.text, ""))
        line = before[-1] if has_own_words else next(filter(_WORD.search, reversed(before)), "")
        words = line.split()
        while words and not any(map(str.isalpha, words[-1])):  # the row's earlier cells
            words.pop()
        return ("… " if len(words) > 10 else "") + " ".join(words[-10:])


@dataclass(frozen=True, eq=False)
class PageMatch:
    page: SourcePage
    amount: Amount
    scale: float  # that the page gives it

    @cached_property
    def cell(self) -> tuple[PageTable, Place]:
        tables = chain(self.page.tables, (page.prose for page in [self.page]))  # the prose is parsed only if need be
        return next((table, place) for table in tables if (place := table.place_of(self.amount)))

    @property
    def is_in_table(self) -> bool:
        return self.cell[0] in self.page.tables

    @cached_property
    def stems(self) -> frozenset[str]:
        """The words that label it: its row, or those on either side of it."""
        table, place = self.cell
        after = re.match(r"(?: [^\W\d]+){0,3}", self.page.passage.text[self.amount.end : self.amount.end + 60])
        return stems(f"{table.matrix.label(place)} {self.page.caption(self.amount)} {after and after[0]}")

    @property
    def words(self) -> str:
        """As printed, less a currency sign or a unit that the page sets apart."""
        return next((word for word in self.amount.text.split() if self.amount.digits in word), self.amount.digits)

    @cached_property
    def label(self) -> str | None:
        """Its row and column, or else the words before it. None in running prose."""
        if self.is_in_table:
            return self.cell[0].matrix.label(self.cell[1])
        number = re.escape(self.amount.text)
        in_prose = re.search(rf"{number},? [a-z]+ [a-z]|\b(?:of|to|by|was|were|is) {number}|{number}\.", self._line)
        return None if in_prose else self.page.caption(self.amount) or None

    @property
    def source(self) -> str:
        """The line, for prose; the label and the number, for a table."""
        unit = f" (in {name}s)" if (name := scale_name(self.scale)) else ""
        return f"{self.label} = {' '.join(self.amount.text.split())}{unit}" if self.label else f"“{self._line}”{unit}"

    @property
    def _line(self) -> str:
        return " ".join(self.page.line(self.amount.start, self.amount.end).split())


def pages_of(steps: Sequence[Step], in_prompt: Sequence[Passage]) -> list[SourcePage]:
    """The latest first."""
    pages = []
    for step in reversed(steps):
        for passage in step.passages:
            tables = [table for table in step.tables_found if passage.page in table.pages]
            scales = frozenset(SCALES[table.scale] for table in tables if table.scale in SCALES)
            pages.append(SourcePage(passage, step, scales))
    return pages + [SourcePage(passage, None) for passage in in_prompt]


def find_on_pages(claim: Claim, pages: Sequence[SourcePage]) -> list[PageMatch]:
    """The best first: exact before rounded, then by the page's standing, then by the words around the number."""
    found = list(islice(((page, *match) for page in pages for match in _matches(claim, page)), _MOST_MATCHES))
    ranks = {}
    for page, printed, scale in found:
        amount = printed.amount
        is_exact = claim.states_exactly(printed.size * scale * (claim.amount.sign or 1))
        same_unit = amount.percent == claim.amount.percent
        match = page.match(amount, scale if scale in page.scales else 1)
        shared = 2 * len(claim.stems_near & match.stems) + len(claim.sentence.stems & match.stems)
        ranks[match] = (is_exact, page.standing, same_unit, shared, amount.digits == claim.amount.digits)
    return sorted(ranks, key=ranks.__getitem__, reverse=True)


def _matches(claim: Claim, page: SourcePage) -> Iterator[tuple[Printed, float]]:
    written = claim.amount
    # A table that runs on from the page before may not repeat "in millions": then the digits must be the same.
    is_unstated = not page.scales and written.scale > 1 and written.readings[0].significant_digits > 2
    for scale in {1, *page.scales, *([written.scale] if is_unstated else [])}:
        for low, high in claim.windows:
            for printed in page.between(low / scale, high / scale):
                amount = printed.amount
                if scale != 1 and (amount.scale != 1 or amount.percent or written.percent or looks_like_a_year(amount)):
                    continue
                if scale != 1 and scale not in page.scales and amount.digits != written.digits:
                    continue
                if _same_kind(claim, amount, page) and _same_sign(claim, amount, page.passage.text):
                    yield printed, scale


def _same_kind(claim: Claim, amount: Amount, page: SourcePage) -> bool:
    """A table of percentages may print the sign only in its heading or its first row."""
    if looks_like_a_year(amount):
        return claim.amount.digits == amount.digits
    if claim.amount.percent and not amount.percent:
        scope = page.caption(amount) if page.scales and amount.is_bare else page.passage.text
        return not amount.currency and amount.scale == 1 and bool(_OF_PERCENTS.search(scope))
    return not (claim.amount.currency and amount.percent)


def _same_sign(claim: Claim, amount: Amount, text: str) -> bool:
    """A page shows a fall by a minus, by brackets, or in words."""
    if claim.amount.sign >= 0:
        return claim.amount.sign * amount.sign >= 0
    before, after = (
        text[max(0, amount.start - 60) : amount.start] + "(" * amount.text.startswith("("),
        text[amount.end : amount.end + 3],
    )
    in_words = re.search(r"(?i)\b(?:decreas|declin|down|fell|lower|loss|less|drop|reduc|negative)", before)
    return amount.sign < 0 or bool(re.search(r"[(−–-]\s?\$?\s*$", before) or re.match(r"-|\s?[CD]R", after) or in_words)


@lru_cache(maxsize=256)
def _numbers(text: str) -> tuple[list[Printed], SizeIndex]:
    amounts = list(find_amounts(text))
    if not is_english(text):
        amounts += find_amounts(text, english=False)
    in_dates = {at for start, end in date_spans(text) for at in range(start, end)}
    numbers = [
        Printed(amount, reading.size * scale)
        for amount in dict.fromkeys(amounts)
        if not (amount.is_bare and amount.start in in_dates)
        for reading in amount.readings
        for scale in ({amount.scale, 1} if amount.text[-1].isalpha() else {amount.scale})  # "1,577" of "1,577 million"
    ]
    return numbers, SizeIndex([number.size for number in numbers])
