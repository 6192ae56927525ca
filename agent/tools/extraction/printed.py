"""Finds a value in a document's lines, and reads it as it is printed there."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from agent.core.notation.amounts import find_amounts
from agent.core.notation.currencies import CURRENCY
from agent.core.notation.number_cells import parse_number
from agent.core.notation.numbers import DIGIT_RUN, MINUS_SIGNS
from agent.core.notation.page_text import split_rows
from agent.tools.sections import Line

WRAPPED_LINES = 8  # over which one text may run
TITLE_LINES = 12
TABLE_LINES = 80  # how far above an item its column's heading may be

_MINUS = f"[{re.escape(MINUS_SIGNS)}]"
_GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:[ '’\u00a0\u202f]\d{3})+(?!\d)(?:[.,]\d+)?")
_BEFORE = re.compile(
    rf"(?:(?P<open>\()|(?<![\w)%.,{re.escape(MINUS_SIGNS)}])(?P<minus>{_MINUS}))?"
    rf"(?:(?<![^\W\d])(?P<unit>{CURRENCY}) {{0,2}}(?:(?P<late_open>\()|(?P<late_minus>{_MINUS}))?)?$"
)
_AFTER = re.compile(
    rf"(?P<minus>{_MINUS}(?![\w{re.escape(MINUS_SIGNS)}]))?(?: ?(?P<percent>%)| ?(?P<unit>{CURRENCY})(?! ?\d|\w))?"
    r"(?P<close>\))?(?: ?(?P<side>CR|DR|Cr|Dr)\b)?"
)
_CREDIT_NOTE = re.compile(r"(?i)(?:^|  )(?:credit (?:note|memo)|gutschrift|(?:facture d.)?avoir|nota de crédito)\b")
_TIME = r"\d\d:\d\d"  # OCR often joins one to the date before it
_CENTS = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:[.,]\d{3})+|\d+)([.,])\d\d(?![.,]?\d)")
# Between two words of a text: punctuation, or a line's end with the cells of other columns around it.
_GAP = r"(?:[^\w\n]{0,4}|[^\w\n]{0,4}(?:  [^\n]*)?\n(?:[^\n]*  )?[^\w\n]{0,4})"


class Number(NamedTuple):
    """A number on a line."""

    digits: str  # with their marks
    start: int
    size: float | None  # None where OCR has garbled the marks
    is_negative: bool = False
    unit: str | None = None  # a currency, or "%"
    is_credit: bool = False  # "CR" follows it

    @property
    def value(self) -> float:
        return (self.size or 0.0) * (-1 if self.is_negative else 1)


@dataclass(frozen=True)
class Printed:
    """One document's lines."""

    lines: Sequence[Line]

    @cached_property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @cached_property
    def decimal(self) -> str:
        """The mark that most of its amounts have before their cents."""
        marks = _CENTS.findall(self.text)
        return "," if marks.count(",") > marks.count(".") else "."

    @cached_property
    def is_credit_note(self) -> bool:
        return any(_CREDIT_NOTE.search(line.text) for line in self.lines[:TITLE_LINES])

    def numbers_in(self, text: str) -> Iterator[Number]:
        grouped = list(_GROUPED.finditer(text))
        # Among decimal points, "2 120.00" is as likely to be a quantity and a price.
        parts = [found.span() for found in grouped if self.decimal == "," or " " not in found[0]]
        plain = (found for found in re.finditer(DIGIT_RUN, text) if not any(a <= found.start() < b for a, b in parts))
        for found in sorted([*grouped, *plain], key=re.Match.start):
            before = _BEFORE.search(text, max(found.start() - 8, 0), found.start())
            after = _AFTER.match(text, found.end())
            assert before and after  # both patterns match nothing too
            is_bracketed = (before["open"] or before["late_open"]) and after["close"] and not after["percent"]
            is_negative = is_bracketed or before["minus"] or before["late_minus"] or after["minus"]
            side, unit = (after["side"] or "").upper(), after["percent"] or before["unit"] or after["unit"]
            size = next(self.sizes(found[0]), None)
            yield Number(found[0], found.start(), size, bool(is_negative) or side == "DR", unit, side == "CR")

    def sizes(self, digits: str) -> Iterator[float]:
        """What those digits can be worth, by the document's own decimal mark first."""
        sizes = (parse_number(digits, mark) for mark in dict.fromkeys([self.decimal, ".", ","]))
        return (size for size in sizes if size is not None)

    def number_at(self, at: int, said: Number) -> Number | None:
        """The number on that line which has the same value or, where OCR may have misread a mark, the same digits."""
        line, sizes = self.lines[at], list(self.sizes(said.digits))
        found = [
            number if number.size in sizes else number._replace(size=said.size)
            for number in self.numbers_in(line.text)
            if number.size in sizes or (line.from_pixels and _unmarked(number.digits) == _unmarked(said.digits))
        ]
        return max(found, key=lambda n: (n.digits == said.digits, n.is_negative == said.is_negative), default=None)

    def scale_at(self, at: int, number: Number, said: str) -> float:
        """A million for "1.2 million". A mere "m" may be metres, so it counts only if the model copied it too."""
        amounts = find_amounts(self.lines[at].text)
        own = next((each for each in amounts if each.start <= number.start < each.end and not each.percent), None)
        is_meant = own and (
            re.search(r"[^\W\d]{4}$", own.text) or own.scale in (each.scale for each in find_amounts(said))
        )
        return own.scale if own and is_meant else 1

    def text_at(self, at: int, said: str) -> str | None:
        """That text as it is printed from that line on, whatever its case and spacing."""
        own = _plain(self.lines[at].text)
        window = "\n".join(_plain(line.text) for line in self.lines[at : at + WRAPPED_LINES])
        said = " ".join(_plain(said).split())
        words = [re.escape(word) for word in re.findall(r"[^\W\d]+|\d+", said)]
        if self.lines[at].from_pixels:  # OCR drops spaces, and adds some
            words = [re.escape(letter) for letter in re.findall(r"\w", said)]
        start = r"(?<!\d)" if said[0].isdigit() else r"(?<![^\W\d])" * (said[0].isalpha() and len(words[0]) > 1)
        end = (
            rf"(?:(?!\d)|(?={_TIME}))"
            if said[-1].isdigit()
            else r"(?![^\W\d])" * (said[-1].isalpha() and len(words[-1]) > 1)
        )
        for pattern in filter(None, [re.escape(said), _GAP.join(words)]):
            found = re.search(start + pattern + end, window, re.IGNORECASE)
            if found and found.start() < len(own):
                return said if "\n" in found[0] or self.lines[at].from_pixels else " ".join(found[0].split())
        return None

    def caption(self, at: int, start: int) -> str:
        """The words that label what stands at that place: those before it, or the heading above."""
        cells = next(split_rows(self.lines[at].text), [])
        position = sum(cell.end() <= start for cell in cells)
        if position < len(cells) and _has_words(own := cells[position][0][: max(start - cells[position].start(), 0)]):
            return own
        above = [cell[0] for cell in next(split_rows(self.lines[at - 1].text), [])] if at else []
        if position < len(above) == len(cells) and not re.search(r"\d(?![\d.,]* ?%)", " ".join(above)):
            return above[position]
        return next((cell[0] for cell in reversed(cells[:position]) if _has_words(cell[0])), "")

    def heading(self, at: int, start: int) -> str:
        """The heading of the table's column in which that place is."""
        cells = next(split_rows(self.lines[at].text), [])
        position = sum(cell.end() <= start for cell in cells)
        for line in reversed(self.lines[max(at - TABLE_LINES, 0) : at]):
            headings = [cell[0] for cell in next(split_rows(line.text), [])]
            if len(headings) > 2 and not re.search(r"\d", line.text):
                return headings[position] if position < len(headings) == len(cells) else ""
        return ""


def _has_words(text: str) -> bool:
    return bool(re.search(r"[^\W\d]{2}", re.sub(CURRENCY, "", text)))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def _unmarked(digits: str) -> str:
    """The digits with a point for every mark."""
    return re.sub(r"\D", ".", digits)
