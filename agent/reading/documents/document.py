"""One PDF or image, and the cache of what has been read from it."""

import base64
import hashlib
import itertools
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from agent.core.callbacks import Progress, ignore
from agent.core.errors import UnreadableError, UserError
from agent.core.records.base import Record
from agent.core.records.files import Corrections, Table, TableFile, TableFix
from agent.core.records.steps import Passage
from agent.core.stopping import Stopped, acquired, check_stop, never
from agent.reading.cache import Cache
from agent.reading.documents.fragments import TableFragment, fragments_on
from agent.reading.documents.fragments_json import fragment_from_json, fragment_to_json
from agent.reading.documents.highlights import outlines, passage_outlines
from agent.reading.documents.multipage_tables import whole_tables
from agent.reading.documents.reading_order import page_text
from agent.reading.documents.words import PageWords
from agent.reading.documents.workers import LAYOUT, OCR, PAGES, Pool
from agent.reading.tables.files import READER_VERSION as TABLES_VERSION
from agent.reading.tables.storing import packed, unpacked

if TYPE_CHECKING:
    from agent.reading.tables.build import BuiltTable

PDF_SUFFIXES = frozenset({".pdf"})
IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".heic", ".heif"})

READER_VERSION = 3  # raise it when a change would read the same file differently
PAGES_A_JOB = 50
PAGES_AT_A_GLANCE = 3
JOBS_AT_ONCE = min(os.cpu_count() or 1, PAGES.size)
MAX_PICTURE_SIDE = 6000

_JOBS_IN_HAND = WeakValueDictionary[tuple[Path, str], threading.Semaphore]()


class Summary(Record, frozen=True):
    page_count: int
    notes: list[str]
    characters: int  # 0 for an image of one page, which is read only when asked


@dataclass(frozen=True)
class Document:
    """Reads a PDF's or an image's text, tables and pictures, each once.

    While it reads or waits, any method asks `stopped`, from any thread, and raises StoppedError if that is true.
    """

    original: Path
    name: str
    folder: Path
    corrections: Corrections = field(default=Corrections(), kw_only=True, compare=False)
    stopped: Stopped = field(default=never, kw_only=True, compare=False)

    def index(self, progress: Progress = ignore) -> Summary:
        """Checks the file and reads a PDF's text, by OCR where a page has none of its own."""
        return Summary(**self._cache.value("summary", lambda: self._summary(progress).model_dump()))

    def passage(self, page: int) -> Passage:
        self._check(page)
        own, is_scan = self._text_layer[page - 1]
        text = self.ocr_text(page) if own is None else own
        return Passage(file=self.name, page=page, text=text, read_by="ocr" if is_scan else "text")

    def passages(self) -> list[Passage]:
        return [self.passage(page) for page in range(1, self._page_count + 1)]

    def outline(self) -> list[tuple[int, str, int]]:
        """Each heading's level from 1, its words and its page. A scan has none."""
        return self._job("outline", PAGES, "outline.headings") if self._is_pdf else []

    def ocr_text(self, page: int) -> str:
        """The page read as a picture, even if it has a text layer."""
        self._check(page)
        return self._cache.value(f"ocr-text-{page}", lambda: page_text(self._ocr_words(page).words))

    @cached_property
    def pictured_pages(self) -> list[int]:
        """The typed pages with a picture that may hold words. A letterhead counts only where it first stands."""
        typed = [page for page, (_, is_scan) in enumerate(self._text_layer, 1) if not is_scan]
        digests = self._of_each_page("pictures", "pdf.pictures") if typed else []
        first_pages = {digest: page for page in reversed(typed) for digest in digests[page - 1]}
        return sorted(set(first_pages.values()))

    @property
    def is_unread_photo(self) -> bool:
        return not self._is_pdf and self._cache.find("ocr-text-1") is None

    def has_read_pictures(self, page: int) -> bool:
        return self._cache.find(f"pictured-{page}") is not None

    def picture_passage(self, page: int) -> Passage:
        """The words in the pictures on a typed page."""
        return Passage(file=self.name, page=page, text=page_text(self._picture_words(page).words), read_by="ocr")

    def tables(self, pages: Sequence[int], progress: Progress = ignore) -> list[TableFile]:
        """The tables on those pages, each one whole even if it starts or ends on another."""
        for page in pages:
            self._check(page)
        return [table for fragments in self._whole_tables(pages, progress) for table in self._tables(fragments)]

    def own_rows(self, page: int) -> list[TableFile]:
        """The page's tables as far as it holds them, to show while the rest of a long one is read."""
        self._check(page)
        return [table for each in self._fragments(page) if not each.is_slight for table in self._tables([each])]

    def first_parts(self) -> tuple[list[str], int]:
        """The `Table.part` of the tables that are quick to find, and through how many pages they were looked for."""
        last = min(self._page_count, PAGES_AT_A_GLANCE)
        return [table[0].part for table in whole_tables(range(1, last + 1), last, self._fragments)], last

    def grid(self, table: Table) -> Path:
        """The Arrow file of the rows that a table was read from, with what each was read as."""
        from agent.reading.tables.frames import grid_frame

        found = self._whole_tables(table.pages[:1])
        fragments = next(each for each in found if each[0].part == table.part.rstrip(ascii_lowercase))
        return self._cache.entry(
            self._key(fragments, f"grid-{table.part}"),
            lambda: (None, [grid_frame(each) for each in self._built(fragments) if each.table.part == table.part]),
        ).tables[0]

    def picture(
        self,
        page: int,
        *,
        words: str | None = None,
        line: str | None = None,
        marked: Sequence[str] = (),
        longest_side: int = 1600,
    ) -> bytes:
        """The page as a JPEG, with `words` highlighted where they stand in `line`, or else wherever they stand.

        The `marked` sentences and rows are highlighted too.
        """
        self._check(page)
        marks = outlines(self._page_words(page), words, line) if words else []
        if words and not marks and self._cache.find(f"ocr-{page}"):  # they may be in a picture on a text page
            marks = outlines(self._ocr_words(page), words, line)
        if words and not marks and self.has_read_pictures(page):
            marks = outlines(self._picture_words(page), words, line)
        marks += passage_outlines(self._page_words(page), marked) if marked else []
        side = min(max(longest_side, 16), MAX_PICTURE_SIDE)
        return base64.b64decode(self._run(PAGES, "pictures.jpeg", self._is_pdf, page, side, marks))

    @cached_property
    def _path(self) -> Path:
        """The PDF or image that pages are drawn from."""
        return self.original

    @property
    def _is_pdf(self) -> bool:
        return PurePath(self.name).suffix.lower() not in IMAGE_SUFFIXES

    @property
    def _cache(self) -> Cache:
        return Cache(self.folder, "pdf" if self._is_pdf else "image", READER_VERSION)

    @cached_property
    def _inspection(self) -> tuple[int, list[str]]:
        def inspect() -> Any:
            self._check_not_empty()
            return self._run(PAGES, "pdf.inspect" if self._is_pdf else "pictures.inspect")

        return self._cache.value("inspection", inspect)

    @property
    def _page_count(self) -> int:
        return self._inspection[0]

    def _check_not_empty(self) -> None:
        if not self.original.stat().st_size:
            raise UnreadableError(f"{self.name} is empty. Download or export it again.")

    def _check(self, page: int) -> None:
        if not 1 <= page <= self._page_count:
            pages = "only page 1" if self._page_count == 1 else f"pages 1 to {self._page_count}"
            raise UserError(f"{self.name} has no page {page}: it has {pages}.")

    @cached_property
    def _text_layer(self) -> list[tuple[str | None, bool]]:
        """Each page's own text, or None where it needs OCR, and whether it is a scan."""
        return self._of_each_page("text", "pdf.texts") if self._is_pdf else [(None, True)] * self._page_count

    def _of_each_page(self, key: str, job: str) -> list[Any]:
        """What a job gives for each page, from several children at once."""
        count, _ = self._page_count, self._path  # Both are made here, or each thread would make them.

        def extract() -> Any:
            spans = ((first, min(first + PAGES_A_JOB - 1, count)) for first in range(1, count + 1, PAGES_A_JOB))
            with ThreadPoolExecutor(JOBS_AT_ONCE) as threads:
                parts = threads.map(lambda span: self._run(PAGES, job, *span), spans)
                return [each for part in parts for each in part]

        return self._cache.value(key, extract)

    def _needs_ocr(self, page: int) -> bool:
        return self._text_layer[page - 1][0] is None

    def _summary(self, progress: Progress) -> Summary:
        count, notes = self._inspection
        if not self._is_pdf and count == 1:
            return Summary(page_count=count, notes=notes, characters=0)
        scans = list(filter(self._needs_ocr, range(1, count + 1)))
        characters = sum(len(text) for text, _ in self._text_layer if text)
        for done, page in enumerate(scans, count - len(scans)):
            progress(done, count)
            characters += len(self.ocr_text(page))
        progress(count, count)
        if not characters and not scans:
            raise UnreadableError(f"{self.name} is empty: its pages are blank or damaged. Download or export it again.")
        return Summary(page_count=count, notes=notes + _scan_notes(scans, count), characters=characters)

    def _page_words(self, page: int) -> PageWords:
        if self._needs_ocr(page):
            return self._ocr_words(page)
        return PageWords.from_json(self._run(PAGES, "pdf.page_words", page))

    def _ocr_words(self, page: int) -> PageWords:
        return PageWords.from_json(self._job(f"ocr-{page}", OCR, "ocr.page_words", self._is_pdf, page))

    def _picture_words(self, page: int) -> PageWords:
        return PageWords.from_json(self._job(f"pictured-{page}", OCR, "ocr.picture_words", page))

    def _whole_tables(self, pages: Sequence[int], progress: Progress = ignore) -> list[list[TableFragment]]:
        done = itertools.count()

        def read(page: int) -> list[TableFragment]:
            progress(next(done), self._page_count)
            return self._fragments(page)

        return whole_tables(pages, self._page_count, read)

    def _fragments(self, page: int) -> list[TableFragment]:
        check_stop(self.stopped)  # a long table takes a while even from the cache
        kept = self._cache.value(
            f"fragments-{TABLES_VERSION}-{page}", lambda: list(map(fragment_to_json, self._find_fragments(page)))
        )
        return list(map(fragment_from_json, kept))

    def _find_fragments(self, page: int) -> list[TableFragment]:
        if not self._needs_ocr(page):
            fragments = self._typed_fragments(page)
            found = any(not fragment.is_slight for fragment in fragments)
            if found or not self._job(f"pasted-{page}", PAGES, "pdf.has_pasted_picture", page):
                return fragments
        page_words = self._ocr_words(page)
        if not page_words.words:
            return []
        areas = self._job(f"ocr-areas-{page}", LAYOUT, "pictures.table_areas", self._is_pdf, page, page_words)
        return fragments_on(page, page_words, areas, by_ocr=True)

    def _typed_fragments(self, page: int) -> list[TableFragment]:
        _, by_ocr = self._text_layer[page - 1]
        if (evident := self._run(PAGES, "pdf.evident_fragments", page, by_ocr)) is not None:
            return list(map(fragment_from_json, evident))
        page_words = self._page_words(page)
        areas = self._job(f"areas-{page}", LAYOUT, "pdf.table_areas", page, page_words.angle)
        return fragments_on(page, page_words, areas, by_ocr=by_ocr)

    def _tables(self, fragments: list[TableFragment]) -> list[TableFile]:
        return list(unpacked(*self._cache.entry(self._key(fragments, "table"), lambda: packed(self._built(fragments)))))

    def _built(self, fragments: list[TableFragment]) -> list["BuiltTable"]:
        from agent.reading.documents.build_table import tables_of  # Arrow is slow to import, and only tables need it

        # Rows are numbered in each table, so a correction for every table of every file cannot mean these.
        return tables_of(fragments, lambda part: self.corrections.tables.get(part, TableFix()))

    def _key(self, fragments: list[TableFragment], what: str) -> str:
        own = fragments[0].part
        fixes = {part: fix.model_dump() for part, fix in self.corrections.tables.items() if part.startswith(own)}
        return f"{what}-{TABLES_VERSION}-{own}-{len(fragments)}-{hashlib.sha256(str(fixes).encode()).hexdigest()[:16]}"

    def _job(self, key: str, pool: Pool, job: str, *arguments: object) -> Any:
        """The job's result, from the cache if it is there. One that another thread is doing is waited for."""
        with acquired(_JOBS_IN_HAND.setdefault((self.folder, key), threading.Semaphore()), self.stopped):
            return self._cache.value(key, lambda: self._run(pool, job, *arguments))

    def _run(self, pool: Pool, job: str, *arguments: object) -> Any:
        return pool.run(self.name, job, self._path, *arguments, stopped=self.stopped)


def _scan_notes(scans: list[int], page_count: int) -> list[str]:
    if not scans:
        return []
    if len(scans) == page_count:
        which = "It has no text layer, so it was"
    elif len(scans) == 1:
        which = f"Page {scans[0]} has no text layer, so it was"
    else:
        listed = ", ".join(map(str, scans[:8])) + (", …" if len(scans) > 8 else "")
        which = f"{len(scans)} pages ({listed}) have no text layer, so they were"
    return [f"{which} read by OCR, which can misread a digit."]
