"""An answer as sentences and table cells, each knowing what stands around it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any

from agent.core.display.markup import MATH_MARKUP, OPERATOR, parser
from agent.core.notation.dates import YEAR
from agent.core.notation.months import is_month_abbreviation, month_number
from agent.core.notation.scales import stated_scales
from agent.footnotes.words import LONGEST_NAME, WORD, key_of, stems

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|$)")
_MARKERS = re.compile(r"(?:\s*(?:>(?=\s|$)|#{1,6}(?=\s)|[-+*•](?=\s)))*\s*")
_LIST_NUMBER = re.compile(r"(?:\*\*)?(\d{1,3})[.)](?=(?:\*\*)?\s+\S)")
_CELL = re.compile(r"(?:\\.|[^|\\])+|(?<=\|)(?=\|)")
_INLINE_MARKUP = re.compile(rf"{MATH_MARKUP}|`+|\*+|\\(?=\W)|(?<![^\W_])_+|(?<!_)_+(?![^\W_])")
_SENTENCE_END = re.compile(r"(?<![.!?])[.!?]+[)\"”’]*\s+(?=[^\sa-z])|[。！？]")
_ABBREVIATION = re.compile(
    r"(?:\b(?:vs|avg|approx|ca|no|nr|mio|mrd|tsd|bzw|dev|std|est|fig|pp?|st|mr|mrs|dr|rs|e\.g|i\.e|u\.s)"
    r"|(?:\b(?:am|vom|bis|zum)|Stand:?) \d\d?)$",
    re.IGNORECASE,
)
_DAY_WORD_YEAR = re.compile(rf"\d \w+\. {YEAR}")
_LONGEST_SENTENCE = 800  # the work on a sentence grows with the square of its length
_LOOK_BACK = 3


@dataclass(eq=False)
class Sentence:
    text: str  # with no markup
    offsets: Sequence[int]  # where each character lies in the answer
    earlier: Sequence["Sentence"] = ()  # in its paragraph, nearest first
    above: Sequence["Sentence"] = ()  # its parent list item, its lead-in and its heading, nearest first
    row: Sequence["Sentence"] = field(default=(), repr=False)  # for a table cell, all the cells of its row
    header: "Sentence | None" = None
    is_fenced: bool = False  # a line in a block of code

    @property
    def context(self) -> list["Sentence"]:
        return [*self.earlier, *self.above]

    @property
    def with_labels(self) -> list["Sentence"]:
        """Itself and, for a table cell, its row's label and its header."""
        return [part for part in (self, *self.row[:1], self.header) if part]

    @property
    def labels_text(self) -> str:
        return " ".join(part.text for part in self.with_labels)

    @cached_property
    def stems(self) -> frozenset[str]:
        return stems(self.labels_text)

    @property
    def is_label_cell(self) -> bool:
        """In a table's header, or first in its row."""
        return bool(self.row) and (self.header is None or (self is self.row[0] and len(self.row) > 1))

    @cached_property
    def scales(self) -> set[float]:
        return stated_scales(self.text)

    @cached_property
    def words(self) -> list[tuple[str, int, int]]:
        """Each word's key, start and end."""
        return [(key_of(word[0]), *word.span()) for word in WORD.finditer(self.text)]

    @cached_property
    def phrases(self) -> dict[str, list[tuple[int, int]]]:
        """Every run of words that could be a label, by its key, with the places where it stands."""
        phrases: dict[str, list[tuple[int, int]]] = {}
        for first, (_, start, _) in enumerate(self.words):
            phrase = ""
            for key, _, end in self.words[first : first + LONGEST_NAME]:
                phrase += key
                phrases.setdefault(phrase, []).append((start, end))
        return phrases

    def keys(self, start: int = 0, end: int | None = None) -> list[str]:
        """Those of the words that lie wholly in that span."""
        first = bisect_left(self.words, start, key=itemgetter(1))
        last = None if end is None else bisect_right(self.words, end, key=itemgetter(2))
        return [key for key, _, _ in self.words[first:last]]


def sentences_of(answer: str) -> list[Sentence]:
    """All of its text. The parser that renders the answer says how the lines nest, and no line is left out."""
    return _Splitter(answer).split()


class _Splitter:
    def __init__(self, answer: str) -> None:
        self.answer, self.lines = answer, [line.span(1) for line in _LINE.finditer(answer)]
        self.list_numbers = {0, 1, 2}  # those that an item's number may follow

    def split(self) -> list[Sentence]:
        tokens: list[Any] = []
        parser().block.parse(re.sub(r"\r\n?", "\n", self.answer), parser(), {}, tokens)
        kinds = ("tr_open", "paragraph_open", "heading_open", "fence")
        blocks = {token.map[0]: at for at, token in enumerate(tokens) if token.map and token.type in kinds}
        sentences, heading, header = list[Sentence](), list[Sentence](), list[Sentence]()
        latest: dict[int, list[Sentence]] = {}  # the last paragraph at each depth of nesting
        line = 0
        while line < len(self.lines):
            if line not in blocks:
                sentences += self._paragraph(range(line, line + 1), [])
                line += 1
                continue
            token, is_header = tokens[blocks[line]], tokens[blocks[line] - 1].type == "thead_open"
            lines = range(line, line + 1 if token.type == "tr_open" else max(token.map[1], line + 1))
            line = lines.stop
            parents = [part for depth in sorted(latest, reverse=True) if depth < token.level for part in latest[depth]]
            above = [*parents, *heading]
            if token.type == "tr_open":
                sentences += (row := self._row(lines[0], [] if is_header else header, above))
                header = row if is_header else header
            elif token.type == "fence":
                sentences += self._fence(lines, [*latest.get(token.level, ()), *above])
            elif token.type == "heading_open":
                sentences += (paragraph := self._paragraph(lines, []))
                heading, latest = paragraph[-1:], {}
            else:
                sentences += (paragraph := self._paragraph(lines, above))
                latest = {depth: parts for depth, parts in latest.items() if depth < token.level}
                latest[token.level] = paragraph[::-1][:_LOOK_BACK]
        return sentences

    def _paragraph(self, lines: range, above: list[Sentence]) -> list[Sentence]:
        sentences: list[Sentence] = []
        for line in lines:
            text, offsets = self._without_markup(*self._past_markers(line))
            for first, last in _sentence_spans(text):
                earlier = list(dict.fromkeys([*sentences[: -_LOOK_BACK - 1 : -1], *sentences[:1]]))  # it may be a title
                sentences.append(Sentence(text[first:last], offsets[first:last], earlier, above))
        return sentences

    def _fence(self, lines: range, above: list[Sentence]) -> Iterator[Sentence]:
        for start, end in self.lines[lines.start : lines.stop]:
            for first, last in _sentence_spans(text := self.answer[start:end]):
                yield Sentence(text[first:last], range(start + first, start + last), above=above, is_fenced=True)

    def _row(self, line: int, header: list[Sentence], above: list[Sentence]) -> list[Sentence]:
        row: list[Sentence] = []
        for at, cell in enumerate(_CELL.finditer(self.answer, *self._past_markers(line))):
            text, offsets = self._without_markup(*cell.span())
            first, last = len(text) - len(text.lstrip()), len(text.rstrip())
            title = header[at] if at < len(header) else None
            row.append(Sentence(text[first:last], offsets[first:last], (), above, row, title))
        return row

    def _past_markers(self, line: int) -> tuple[int, int]:
        """The line without its bullet. A number is an item's only in its turn: "412. That is all" has a figure."""
        start, end = self.lines[line]
        while (markers := _MARKERS.match(self.answer, start, end)) is not None:
            number = _LIST_NUMBER.match(self.answer, start := markers.end(), end)
            if not number or self.list_numbers.isdisjoint([int(number[1]), int(number[1]) - 1]):
                break
            self.list_numbers.add(int(number[1]))
            start = number.end()
        return start, end

    def _without_markup(self, start: int, end: int) -> tuple[str, list[int]]:
        kept: list[int] = []
        for markup in _INLINE_MARKUP.finditer(self.answer, start, end):
            if not OPERATOR.match(self.answer, markup.start()):
                kept += range(start, markup.start())
                start = markup.end()
        kept += range(start, end)
        return "".join(self.answer[at] for at in kept), kept


def _follows_abbreviation(text: str, at: int) -> bool:
    start = max(0, at - 10)
    word = re.split(r"\W", text[start:at])[-1]
    is_in_date = _DAY_WORD_YEAR.search(text, start, at + 6) and month_number(word)  # "23 out. 2026"
    return bool(is_in_date or is_month_abbreviation(word) or _ABBREVIATION.search(text, start, at))


def _sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    ends = [stop.end() for stop in _SENTENCE_END.finditer(text) if not _follows_abbreviation(text, stop.start())]
    start = 0
    for end in [*ends, len(text)]:
        while end - start > _LONGEST_SENTENCE:
            cut = text.rfind(", ", start, start + _LONGEST_SENTENCE) + 2
            cut = cut if cut > start + 1 else text.rfind(" ", start, start + _LONGEST_SENTENCE) + 1
            cut = cut if cut > start else start + _LONGEST_SENTENCE
            yield start, cut
            start = cut
        if end > start:
            yield start, end
        start = end
