"""Finds the pages that best match a query, with SQLite's full-text search."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from itertools import chain, pairwise, repeat
from textwrap import wrap

from agent.core.callbacks import Progress, ignore
from agent.core.errors import UnreadableError
from agent.core.notation.dates import YEAR
from agent.core.notation.numbers import digits_pattern
from agent.core.records.steps import Passage
from agent.reading.documents.document import Document
from agent.reading.documents.synonyms import SYNONYMS

MOST_HITS = 8
SNIPPET_CHARACTERS = 500
LEADING_PAGES = 2  # One of these usually holds the answer, so their snippets are long enough to spare a call.
LEADING_SNIPPET_CHARACTERS = 1500
PICTURED_PAGES_A_SEARCH = (5, 35)  # read by OCR at first, and then if the search falls short

_CREATE = (
    "create virtual table texts using fts5(head, body, content='', tokenize='porter unicode61 remove_diacritics 2')"
)
_HEAD_LINES = 6
_MOST_NEIGHBOURS = 8
_YEAR_COLUMNS = re.compile(rf"\b{YEAR}[\s|]+{YEAR}\b")

MAX_WORDS = 200

_STOP_WORDS = frozenset(
    """a about also an and any are as at be been between but by can could did do does for from had has have how i if in
    into is it its like many me much my no not of on or our s should so something such than that the their them then
    there these they this those to us was we were what when where whether which who why will with would you your
    answer ask assume based calculate compute describe explain find give list mentioned please provide question round
    show shown summarise summarize tell using""".split()  # noqa: SIM905
)
_IDEOGRAPH = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
_FISCAL_YEAR = re.compile(r"\bfy ?['’]?(?:20)?(\d\d)\b")
_WORD = re.compile(r"[^\W_]+")
_GAP = re.compile("[ \u00a0\u202f\u2009'’]")  # between thousands
# Digits with a mark among them. It opens with a digit, so that the search for one is quick.
_NUMBER = re.compile(
    rf"[0-9](?<![0-9]{{2}})(?:[0-9]{{0,2}}(?:{_GAP.pattern}[0-9]{{3}}\b)+(?:[.,][0-9]+)?|[0-9]*+(?:[.,][0-9]+)+)"
)
_WITH_POINT, _WITH_COMMA = re.compile(digits_pattern(".")), re.compile(digits_pattern(","))
_POINT = "p"  # in the word that stands for a number, where a point would part it in two


def search(documents: Sequence[Document], query: str) -> list[Passage]:
    """The best pages of all the documents, best first, each cut down to the lines that match best.

    Of the pictures on typed pages, it searches those that have been read.
    """
    if not (expression := match_expression(query)):
        return []
    pages = [passage for document in documents for passage in document.passages()]
    pages += [document.picture_passage(page) for document, page in _pictured_pages(documents, are_read=True)]
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(_index(tuple(page.text for page in pages)))
        found = database.execute(
            "select rowid from texts where texts match ? order by bm25(texts, 10, 1), rowid limit ?",
            (expression, MOST_HITS),
        )
        rooms = chain([LEADING_SNIPPET_CHARACTERS] * LEADING_PAGES, repeat(SNIPPET_CHARACTERS))
        return [pages[row].but(text=_snippet(pages[row].text, expression, next(rooms))) for (row,) in found]


def search_with_ocr(documents: Sequence[Document], query: str, progress: Progress) -> tuple[list[Passage], int]:
    """Searches, reading the pictures that it needs to. Also gives the number of typed pages with unread ones."""
    _read([(document, 1) for document in documents if document.is_unread_photo], progress)
    unread, hits = _pictured_pages(documents, are_read=False), search(documents, query)
    for most, is_enough in zip(PICTURED_PAGES_A_SEARCH, (_settles, _has_its_numbers), strict=True):
        if not unread or is_enough(hits, query):
            break
        _read(unread[:most], progress)
        unread, hits = unread[most:], search(documents, query)
    return hits, len(unread)


def read_ahead(documents: Sequence[Document]) -> None:
    """Reads the pictures that a first search would wait for."""
    photos = [(document, 1) for document in documents if document.is_unread_photo]
    _read(photos[: sum(PICTURED_PAGES_A_SEARCH)])
    _read(_pictured_pages(documents, are_read=False)[: PICTURED_PAGES_A_SEARCH[0]])


def _read(pages: Sequence[tuple[Document, int]], progress: Progress = ignore) -> None:
    """Reads photos, and the pictures on typed pages."""
    for done, (document, page) in enumerate(pages):
        progress(done, len(pages))
        with suppress(UnreadableError):  # The other pages serve all the same.
            (document.picture_passage if page in document.pictured_pages else document.passage)(page)


def _pictured_pages(documents: Sequence[Document], *, are_read: bool) -> list[tuple[Document, int]]:
    """The typed pages whose pictures have been read, or those whose pictures have not."""
    pages = ((document, page) for document in documents for page in document.pictured_pages)
    return [(document, page) for document, page in pages if document.has_read_pictures(page) == are_read]


def _settles(hits: Sequence[Passage], query: str) -> bool:
    """Whether the hits have each main word. That never settles an amount, which may be on a pasted receipt too."""
    words = [word for word in _words_of(query) if word not in _STOP_WORDS]
    if not hits or any(word[0].isdigit() and not re.fullmatch(YEAR, word) for word in words):
        return False
    with _indexed([hit.text for hit in hits]) as database:
        return all(database.execute("select 1 from texts(?)", [f'"{word}"']).fetchone() for word in words)


def _has_its_numbers(hits: Sequence[Passage], query: str) -> bool:
    """Whether something was found, and with it each number in the query."""
    found = {word for hit in hits for word in _WORD.findall(searchable(hit.text).lower())}
    return bool(hits) and all(word in found for word in _words_of(query) if word[0].isdigit())


@lru_cache(maxsize=4)
def _index(texts: tuple[str, ...]) -> bytes:
    """One serialised index of all the pages: scores from separate ones could not be compared."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(_CREATE)
        rows = ((row, *_head_and_body(text)) for row, text in enumerate(map(searchable, texts)))
        database.executemany("insert into texts(rowid, head, body) values (?, ?, ?)", rows)
        database.commit()
        return database.serialize()


def _head_and_body(text: str) -> tuple[str, str]:
    lines = text.split("\n")
    return "\n".join(lines[:_HEAD_LINES]), "\n".join(lines[_HEAD_LINES:])


@contextmanager
def _indexed(texts: Sequence[str]) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(_CREATE)
        database.executemany("insert into texts(rowid, body) values (?, ?)", enumerate(map(searchable, texts)))
        yield database


def _snippet(text: str, expression: str, room: int) -> str:
    """The best lines, the years that head their columns, and as many neighbours as fit, in the page's order."""
    lines = [part for line in text.split("\n") for part in wrap(line, SNIPPET_CHARACTERS)] or [""]
    with _indexed(lines) as database:
        best = [n for (n,) in database.execute("select rowid from texts(?) order by rank limit 3", [expression])] or [0]
    chosen: set[int] = set()
    heading = [n for n in range(best[0]) if _YEAR_COLUMNS.search(lines[n])][-1:]
    neighbours = (n + side * step for step in range(1, _MOST_NEIGHBOURS) for side in (1, -1) for n in best)
    for n in chain(best, heading, neighbours):
        if 0 <= n < len(lines) and n not in chosen and len(lines[n]) <= room:
            chosen.add(n)
            room -= len(lines[n]) + 1
    shown = "\n".join(lines[n] if n in chosen else "…" for n in range(min(chosen), max(chosen) + 1))
    return re.sub(r"(\n…)+(?=\n)", "\n…", shown)


def searchable(text: str) -> str:
    """The text with each number as one word, however it is written, and each Chinese or Japanese character too."""
    text = _NUMBER.sub(_readings, text)
    return text if text.isascii() else _IDEOGRAPH.sub(r" \g<0> ", text.encode(errors="replace").decode())


def _readings(number: re.Match[str]) -> str:
    """The words for a number. One with spaces between its thousands may also be several."""
    parts = _GAP.split(number[0])
    return " ".join(map(_number_words, ["".join(parts), *parts])) if parts[1:] else _number_words(number[0])


def _number_words(digits: str) -> str:
    """2731p2 for 2,731.20, 2731.2 and 2.731,20 alike. 1.234 has two readings, and a date or a list has none."""
    plain = [digits.replace(",", "")] if _WITH_POINT.fullmatch(digits) else []
    if plain and "." not in digits:
        return plain[0]
    if _WITH_COMMA.fullmatch(digits) and not re.search(r",\d{4}", digits):
        plain.append(digits.replace(".", "").replace(",", "."))
    words = (each.rstrip("0").rstrip(".") if "." in each else each for each in plain)
    return " ".join(words).replace(".", _POINT) or digits


def _words_of(query: str) -> list[str]:
    closed_up = _NUMBER.sub(lambda number: _GAP.sub("", number[0]), query)
    return _WORD.findall(searchable(closed_up).lower())[:MAX_WORDS]


def match_expression(query: str) -> str:
    """A query for any of the main words, the phrases that they form, and their synonyms, each one quoted."""
    words = _words_of(query)
    telling = [n for n, word in enumerate(words) if word not in _STOP_WORDS] or list(range(len(words)))
    terms = [words[n] for n in telling]
    terms += [" ".join(words[first : last + 1]) for first, last in pairwise(telling) if last - first <= 2]
    terms += [f"20{year}" for year in _FISCAL_YEAR.findall(" ".join(words))]
    terms += [
        name for said, names in SYNONYMS.items() if re.search(rf"\b({said})\b", " ".join(words)) for name in names
    ]
    with_cents = [f'"{word}{_POINT}"*' for word in words if word.isdecimal() and len(word) > 2]  # 2731 finds 2,731.20
    return " OR ".join(dict.fromkeys([*(f'"{term}"' for term in terms), *with_cents]))
