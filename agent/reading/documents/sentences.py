"""Parts a document's text into sentences, headings and rows that are the same however its lines and pages fall."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from agent.core.notation.dates import YEAR
from agent.core.notation.number_cells import is_figure
from agent.core.records import Passage
from agent.reading.documents.highlights import ALIKE

EDGE_LINES = 3  # of a page, in which running heads and feet stand
CELL_LETTERS, CELL_LINES = 45, 4  # at most, in a line of a cell that wraps, and of such lines

_PAGE_NUMBER = re.compile(
    r"\b(?:page|seite|página) (\d{1,4})(?: ?(?:of|/|von|de|sur) ?\d+)?|^[-– ]*(\d{1,4})[-– ]*$", re.I
)
_CENTS = re.compile(r"\d[.,]\d\d(?![.,]?\d)")  # A line with an amount is an entry, however often it recurs.
_CLAUSE_NUMBER = re.compile(
    r"(\d{1,3}(?:\.\d{1,2})*[.)]|\d{1,2}(?:\.\d{1,2})+(?=\s+[A-Z])|\(?[a-z]\)|\([ivx]+\))\s*(?=[^\W\d])"
)
_CLAUSE_END = re.compile(r"(?:[.:;!?]['\")”’]*|; (?:and|or))$")
_SENTENCE_END = re.compile(r"[^\W\d]{2}[.!?;]['\")]*$|[\d%)][.;]$|[。！？]$")
_WORD = re.compile(r"(\s*)([\u3000-\u30ff\u3400-\u9fff]|[^\s\u3000-\u30ff\u3400-\u9fff]+)")
_BULLETS = "•◦▪●\uf0b7\uf0a7"


class Word(NamedTuple):
    key: str  # by which it is compared
    text: str  # with the space before it
    page: int


@dataclass(eq=False)
class Sentence:
    """A sentence, a heading or a table's row."""

    words: list[Word] = field(default_factory=list)
    number: str = ""  # of the clause that it opens
    first_cell: str = ""  # of a row

    @cached_property
    def key(self) -> str:
        return key_of(self.words)


class _Line(NamedTuple):
    page: int
    text: str
    stands_alone: bool = False


def key_of(words: Sequence[Word]) -> str:
    """The words as they are compared: a hyphen that parts one at a line's end is no change."""
    return re.sub(r"-(?<=[^\W\d]-) ?(?=[^\W\d])", "", " ".join(word.key for word in words))


def sentences_of(pages: Sequence[Passage]) -> list[Sentence]:
    longest = {page.page: max(map(len, page.text.split("\n"))) for page in pages}
    sentences: list[Sentence] = []
    above = _Line(1, "", stands_alone=True)
    for line in _with_whole_rows(_lines(pages)):
        is_unwrapped = len(above.text) < 0.7 * longest[above.page] or len(above.text) > 150
        clause = _CLAUSE_NUMBER.match(line.text) if is_unwrapped or _CLAUSE_END.search(above.text) else None
        text = line.text[clause.end() :] if clause else line.text.lstrip(_BULLETS).lstrip()
        cells = cells_in(text)
        line = line._replace(stands_alone=line.stands_alone or bool(cells))
        if text != line.text or line.stands_alone or above.stands_alone or (is_unwrapped and not text[0].islower()):
            sentences.append(Sentence(number=clause[1] if clause else "", first_cell=cells[0] if cells else ""))
        for n, (space, word) in enumerate(_WORD.findall(text)):
            before = sentences[-1].words[-1:]
            if before and not cells and not word[0].islower() and _SENTENCE_END.search(before[0].key):
                sentences.append(Sentence())
            key = word if word.isascii() else unicodedata.normalize("NFKC", word).translate(ALIKE)
            sentences[-1].words.append(Word(key, (space if n else " ") + word, line.page))
        above = line
    return [sentence for sentence in sentences if sentence.words]


def cells_in(text: str) -> list[str]:
    """The cells of a line that is a table's row. Prose can have a wide gap too, after a number or a full stop."""
    if "  " not in text:
        return []
    clause = _CLAUSE_NUMBER.match(text)
    cells = text[clause.end() if clause else 0 :].lstrip(_BULLETS).strip().split("  ")
    return cells if cells[2:] or (cells[1:] and any(map(is_figure, cells))) else []


def _with_whole_rows(lines: list[_Line]) -> Iterator[_Line]:
    """The lines, with those that a row's cell wraps on to put back in its wordiest cell."""
    are_rows, at = [bool(cells_in(line.text)) for line in lines], 0
    while at < len(lines):
        line, end = lines[at], at + 1
        while are_rows[at] and end < len(lines) and not (are_rows[end] or lines[end].stands_alone):
            is_between_rows = any(are_rows[end : at + CELL_LINES + 2])
            if len(lines[end].text) > CELL_LETTERS or not (is_between_rows or lines[end].text[0].islower()):
                break
            end += 1
        if rest := [each.text for each in lines[at + 1 : end]]:
            cells = line.text.split("  ")
            wordiest = max(range(len(cells)), key=lambda n: sum(map(str.isalpha, cells[n])))
            cells[wordiest] = " ".join([cells[wordiest], *rest])
            line = line._replace(text="  ".join(cells))
        yield line
        at = end


def _lines(pages: Sequence[Passage]) -> list[_Line]:
    """The lines, with each running head at the start and foot at the end, each header once, and no page number."""
    texts = [list(filter(None, map(str.strip, page.text.split("\n")))) for page in pages]
    edges = [_edges(page.page, lines) for page, lines in zip(pages, texts, strict=True)]
    counts = Counter(key for each in edges for key in set(each.values()))
    running, body, headers = dict[tuple[bool, str], _Line](), list[_Line](), set[str]()
    for page, lines, keys in zip(pages, texts, edges, strict=True):
        for n, text in enumerate(lines):
            key, heads_table = keys.get(n), is_header(text, "".join(lines[n + 1 : n + 2]))
            if text in headers and (heads_table or (key and key[0])):  # printed again
                continue
            if key and not heads_table and (2 * counts[key] > max(len(pages), 2) or "\0+0" in key[1]):
                running.setdefault(key, _Line(page.page, _PAGE_NUMBER.sub("", text).strip(), stands_alone=True))
            else:
                body.append(_Line(page.page, text))
                headers |= {text} if heads_table else set()
    heads, feet = ([line for (at_top, _), line in running.items() if at_top == side] for side in (True, False))
    return [line for line in (*heads, *body, *feet) if line.text]


def is_header(line: str, below: str) -> bool:
    """Whether a line is cells of words or years, above a row with a figure."""
    return "  " in line and not re.search(r"\d", re.sub(YEAR, "", line)) and any(map(is_figure, cells_in(below)))


def _edges(page: int, lines: list[str]) -> dict[int, tuple[bool, str]]:
    """For each line at a page's edge: whether that is the top, and its text in a form that is the same on each page."""

    def offset(found: re.Match[str]) -> str:
        return f"\0{int(found[1] or found[2]) - page:+}"

    places = (n for n in range(len(lines)) if min(n, len(lines) - 1 - n) < EDGE_LINES and not _CENTS.search(lines[n]))
    return {n: (2 * n < len(lines), _PAGE_NUMBER.sub(offset, lines[n])) for n in places}
