"""Finds where a number or a quotation stands on a page."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby

from agent.reading.documents.reading_order import Phrases, reading_order, row_text
from agent.reading.documents.words import PageWords, Point, Word, joined

_Place = list[tuple[int, Word]]  # words, each with the number of its line

ALIKE = str.maketrans("‘’“”‐‑–—−", "''\"\"-----", "\u00ad")


def outlines(page_words: PageWords, words: str, line: str | None) -> list[list[Point]]:
    """The corners of each stretch to highlight. Without `line`, every repeat of the words has them."""
    rows = reading_order(page_words.words)
    places = list(_places(rows, words, loosely=False)) or list(_places(rows, words, loosely=True))
    if line and places:
        likeness = {n: _likeness(rows[n], line) for n in {place[0][0] for place in places}}
        best = max(sorted(likeness), key=likeness.__getitem__)
        places = [place for place in places if place[0][0] == best]
    stretches = ([word for _, word in run] for place in places for _, run in groupby(place, key=lambda at: at[0]))
    return [page_words.outline(_around(stretch)) for stretch in stretches]


def passage_outlines(page_words: PageWords, passages: Sequence[str]) -> list[list[Point]]:
    """The same for whole sentences and rows. A row whose cells wrap is found cell by cell."""
    found: list[list[Point]] = []
    for text in passages:
        cells = (corners for cell in text.split("  ") for corners in outlines(page_words, cell, text))
        found += outlines(page_words, text, None if " " in text else text) or cells
    return found


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).translate(ALIKE).casefold().split())


def _places(rows: list[Phrases], words: str, loosely: bool) -> Iterator[_Place]:
    """Each place where the words stand. Loosely, a point passes for a comma and a word may be hyphenated."""
    wanted = _plain(words)
    if not wanted:
        return
    placed = [(n, word) for n, row in enumerate(rows) for phrase in row for word in phrase]
    texts = [_plain(word.text) + " " for _, word in placed]
    owners = [index for index, text in enumerate(texts) for _ in text]
    letters = ("[.,]" if loosely and letter in ".," else re.escape(letter) for letter in wanted)
    pattern = ("(?:-? )?" if loosely else " ?").join(letters)
    if wanted.replace(",", "").replace(".", "").isdigit() and " " not in words.strip() and not loosely:
        pattern = re.escape(wanted)  # 12 is not the 1 and the 2 of neighbouring cells
    before = r"(?<!\d)(?<!\d[.,])" if wanted[0].isdigit() else r"(?<![a-z])" if wanted[0].isalpha() else ""
    after = r"(?![.,]?\d)" if wanted[-1].isdigit() else r"(?![a-z])" if wanted[-1].isalpha() else ""
    for match in re.finditer(before + pattern + after, "".join(texts)):
        yield placed[owners[match.start()] : owners[match.end() - 1] + 1]


def _likeness(row: Phrases, line: str) -> float:
    return SequenceMatcher(None, _plain(row_text(row)), _plain(line), autojunk=False).ratio()


def _around(words: list[Word]) -> Word:
    stretch = joined(words)
    return stretch._replace(left=stretch.left - stretch.height / 6, right=stretch.right + stretch.height / 6)
