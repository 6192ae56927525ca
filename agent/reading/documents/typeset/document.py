"""A Word file, slides, a text or a mail, behind the same interface as a PDF."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from agent.core.callbacks import Progress, ignore
from agent.reading.cache import Cache
from agent.reading.documents.document import READER_VERSION, Document
from agent.reading.documents.fragments import TableFragment
from agent.reading.documents.headings import Heading
from agent.reading.documents.typeset import READERS
from agent.reading.documents.words import Word
from agent.reading.documents.workers import PAGES, TYPESETTING, Pool


class TypesetDocument(Document):
    """Its text and tables are the file's own, with nothing guessed from their place on a page."""

    def outline(self) -> list[tuple[int, str, int]]:
        return self._contents["outline"]

    def first_parts(self) -> tuple[list[str], int]:
        return [table[0].part for table in self._own_tables], self._page_count

    @cached_property
    def pictured_pages(self) -> list[int]:
        return [page for page in self._contents["pictured"] if not self._needs_ocr(page)]

    @property
    def _reader(self) -> str:
        return READERS[PurePath(self.name).suffix.lower()]

    @property
    def _cache(self) -> Cache:
        encoding = re.sub(r"\W", "", self.corrections.encoding or "")
        return Cache(self.folder, f"{self._reader}{encoding}", READER_VERSION)

    @cached_property
    def _contents(self) -> dict[str, Any]:
        self._check_not_empty()
        return self._cache.value("contents", lambda: self._read(PAGES, "typeset.pages.contents"))

    @cached_property
    def _path(self) -> Path:
        return self._cache.file("pages.pdf", lambda draft: self._read(TYPESETTING, "typeset.setting.write_pdf", draft))

    @cached_property
    def _inspection(self) -> tuple[int, list[str]]:
        return len(self._contents["texts"]), self._contents["notes"]

    @cached_property
    def _text_layer(self) -> list[tuple[str | None, bool]]:
        return [(text, False) if text else (None, True) for text in self._contents["texts"]]

    @cached_property
    def _own_tables(self) -> list[list[TableFragment]]:
        begun: Counter[int] = Counter()  # on each page
        tables = []
        for parts in self._contents["tables"]:
            begun[page := parts[0]["page"]] += 1
            tables.append([_fragment(begun[page], **part) for part in parts])
        return tables

    def _whole_tables(self, pages: Sequence[int], progress: Progress = ignore) -> list[list[TableFragment]]:
        own = [table for table in self._own_tables if any(part.page in pages for part in table)]
        return own + super()._whole_tables(pages, progress)

    def _fragments(self, page: int) -> list[TableFragment]:
        """Only a page that is all picture is searched for tables."""
        return super()._fragments(page) if self._needs_ocr(page) else []

    def _read(self, pool: Pool, job: str, *arguments: object) -> Any:
        given = self.original, self._reader, self.corrections.encoding, *arguments
        return pool.run(self.name, job, *given, stopped=self.stopped)


def _fragment(number: int, page: int, above: list[str], header: list[str], body: list[list[str]]) -> TableFragment:
    """A table's rows on one page, as if they had been found on a PDF's. Their places there do not matter."""
    return TableFragment(
        page=page,
        number=number,
        is_slight=False,
        by_ocr=False,
        headings=[Heading(name, range(at, at + 1), 0) for at, name in enumerate(header) if name],
        body=body,
        extents=[(column, column + 1) for column in range(len(body[0]))],
        top=0,
        bottom=0,
        above=[Word(0, 0, 0, 0, line) for line in above],
        below=[],
        page_top=[],
        page_height=0,
    )
