"""Reads a page's numbers as matrices, so that a figure can be held to its row and its year."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from agent.core.notation.amounts import Amount, find_amounts
from agent.core.notation.currencies import CURRENCY_SIGNS
from agent.core.notation.months import month_words
from agent.core.notation.number_cells import is_figure
from agent.core.notation.page_text import heading_year, split_rows
from agent.core.records import Cell
from agent.footnotes.axes import Place
from agent.footnotes.claims import Claim
from agent.footnotes.matrices import Matrix
from agent.footnotes.words import GRAMMAR, stems

_MONTH_AND_DAY = re.compile(r"\b([^\W\d]{3,10})\.? \d")
_SENTENCE_START = re.compile(r"(?<=[.!?:])\s+(?=[A-Z])|\n(?=[A-Z\n])")
_SUBJECT = re.compile(r"The ([A-Z][a-z]+(?: [A-Z][a-z]+)*)\s[a-z]+")
_NOUN = re.compile(r" ([a-z]+)")
_NEIGHBOURS = 4  # amounts on either side, for which one may be mistaken
_LONGEST_LABEL = 6  # words


@dataclass(frozen=True, eq=False)
class PageTable:
    matrix: Matrix
    amounts: dict[Place, Amount]  # as printed, with their offsets on the page
    sentences: Sequence[int] = ()  # in running text, where each row's sentence starts

    def better_named(self, place: Place, claim: Claim) -> Place | None:
        """Another amount of the same sentence that follows the figure's own words, where this one has none of them."""
        nearby = range(len(self.sentences))[max(place[0] - _NEIGHBOURS, 0) : place[0] + _NEIGHBOURS + 1]
        rows = [row for row in nearby if self.sentences[row] == self.sentences[place[0]]]
        before = stems(claim.sentence.text[claim.phrase[0] : claim.lead])
        named = [(row, 2) for row in rows if stems(str(self.matrix.rows[row][1])) & before]
        unit = self.amounts[place].currency, self.amounts[place].percent
        alike = (at for at in named if (self.amounts[at].currency, self.amounts[at].percent) == unit)
        own = stems(str(self.matrix.rows[place[0]][1])) if rows else frozenset()
        return next(alike, None) if own and not own & claim.stems_near else None

    def place_of(self, amount: Amount) -> Place | None:
        return next(filter(None, map(self._places.get, range(amount.start, amount.end))), None)

    @cached_property
    def _places(self) -> dict[int, Place]:
        """By each offset on the page that a cell covers."""
        return {at: place for place, cell in self.amounts.items() for at in range(cell.start, cell.end)}


@dataclass(frozen=True)
class _Row:
    label: str
    amounts: list[Amount | None]  # None for a dash
    values: list[Cell]
    headings: tuple[str, ...]


def tables_on(text: str, scales: frozenset[float]) -> Iterator[PageTable]:
    """Rows under the same headings make one table."""
    for headings, group in groupby(_rows(text), lambda row: row.headings):
        rows = list(group)
        cells: list[list[Cell]] = [[row.label, *row.values] for row in rows]
        amounts = {
            (down, across): amount
            for down, row in enumerate(rows)
            for across, amount in enumerate(row.amounts, 1)
            if amount
        }
        yield PageTable(Matrix("grid", ["", *headings], cells, 1, scales=scales), amounts)


def prose_on(text: str, amounts: Sequence[Amount], scales: frozenset[float]) -> PageTable:
    """A row for each number in running text, labelled by its sentence's subject and by the words that lead up to it."""
    starts = [0, *(found.end() for found in _SENTENCE_START.finditer(text))]
    rows, sentences = list[list[Cell]](), list[int]()
    done, label = 0, ""
    for amount in (amounts := sorted(amounts, key=lambda amount: amount.start)):
        start = starts[bisect_right(starts, amount.start) - 1]
        subject = _SUBJECT.match(text, start)
        noun = None if amount.currency or amount.percent else _NOUN.match(text, amount.end)
        end = noun.end() if noun and noun[1] not in GRAMMAR else amount.end
        before = text[max(start, done, amount.start - 200) : amount.start]
        words = re.findall(r"[^\W\d]+", f"{before} {text[amount.end : end]}")
        own = " ".join(
            [word for word in words if word.lower() not in GRAMMAR and not (subject and word in subject[0])][
                -_LONGEST_LABEL:
            ]
        )
        label = own if stems(own) or done <= start else label or own  # "Sales grew 5% to $7"
        rows.append([subject[1] if subject else "", label, f"{amount.value:g}%" if amount.percent else amount.value])
        sentences.append(start)
        done = end
    matrix = Matrix("text", ["subject", "label", "value"], rows, 2, scales=scales)
    for axis in matrix.axes:
        axis.of_measures = axis.heading == "label"
    return PageTable(matrix, {(row, 2): amount for row, amount in enumerate(amounts)}, sentences)


def _rows(text: str) -> Iterator[_Row]:
    """Columns are named only by a line of different years, one over each: any other heading is too easily misread."""
    years: tuple[str, ...] = ()
    for row in split_rows(text):
        cells = [cell for cell in row if cell[0].strip(f"{CURRENCY_SIGNS}()% ")]
        if len(cells) < 2:
            continue
        label, *others = cells
        if len(named := tuple(filter(None, (heading_year(cell[0]) for cell in cells)))) > 1:
            around = text[max(0, label.start() - 120) : cells[-1].end()]
            years = () if len(set(named)) < len(named) or _has_early_year_end(around) else named
        elif not any(map(_is_value, cells)):  # other headings
            years = ()
        elif re.search(r"[^\W\d]{3}", label[0]) and all(map(_is_value, others)):
            amounts = list(map(_amount, others))
            values = [_value(amount, cell[0]) for amount, cell in zip(amounts, others, strict=True)]
            yield _Row(label[0], amounts, values, years if len(years) == len(amounts) else ("",) * len(amounts))


def _has_early_year_end(text: str) -> bool:
    """Whether it has a date in January or February: a year to January 2023 goes by "fiscal 2022"."""
    return any(month_words().get(word.lower()) in (1, 2) for word in _MONTH_AND_DAY.findall(text))


def _is_value(cell: re.Match[str]) -> bool:
    return cell[0].strip(f"{CURRENCY_SIGNS}()% ") in "-−–—" or is_figure(cell[0])


def _amount(cell: re.Match[str]) -> Amount | None:
    found = list(find_amounts(cell[0]))
    if len(found) != 1:
        return None
    return replace(found[0], start=cell.start() + found[0].start, end=cell.start() + found[0].end)


def _value(amount: Amount | None, cell: str) -> Cell:
    if amount is None:
        return None
    value = -abs(amount.value) if "(" in cell else amount.value
    return f"{value:g}%" if amount.percent else value
