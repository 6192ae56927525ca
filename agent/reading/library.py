"""A stored file's tables and pages, read once and named for code."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from agent.core.callbacks import Progress, ignore
from agent.core.errors import UserError
from agent.core.records import Corrections, File, Table, TableFile
from agent.core.records.files import GRID, SET_ASIDE
from agent.core.stopping import Stopped, never
from agent.reading.documents import Document
from agent.reading.documents.typeset import READERS
from agent.reading.documents.typeset.document import TypesetDocument
from agent.reading.naming import PAGE_PART, page_of, page_table_name, table_name
from agent.reading.tables import READER_VERSION, TablesRead, check_applied, read_grid, read_tables

REPEAT_SECONDS = 0.4


class Library:
    """Reads stored files, with the reader for each one's kind."""

    def __init__(self, locate: Callable[[File], tuple[Path, Path]]) -> None:
        """`locate` gives a file's stored original, and the folder for its cache."""
        self._locate = locate

    def read(self, file: File, progress: Progress = ignore) -> File:
        """The file with its tables, or its page count, and the reader's notes."""
        if self._is_prose(file):
            file = file.but(kind="pdf")
        if not file.is_document:
            return self.corrected(file, file.corrections)
        repeating = _Repeating(progress)
        summary = self.document(file, repeating.stopped).index(repeating.report)
        return file.but(page_count=summary.page_count, notes=summary.notes, reader_version=READER_VERSION)

    def corrected(self, file: File, corrections: Corrections) -> File:
        """The file as read with those corrections. Its tables keep the names that steps know them by."""
        if file.kind in ("database", "archive"):  # which have no tables of their own to read
            return file.but(reader_version=READER_VERSION)
        file = file.but(corrections=corrections, reader_version=READER_VERSION)
        if file.kind != "table":
            fixes = {part: fix for part, fix in corrections.tables.items() if re.fullmatch(PAGE_PART, part)}
            found = self.document(file).tables(list(map(page_of, fixes)))
            check_applied(Corrections(tables=fixes), [each.table for each in found], file.name)
            return file
        read, names = self._read_tables(file), {table.part: table.name for table in file.tables}
        parts = [each.table.part for each in read.tables]
        if file.tables and not names.keys() & parts:  # one table has become several, or several one
            names = {parts[0]: file.tables[0].name}
        tables = [each.table.but(name=names.get(each.table.part, "")) for each in read.tables]
        return file.but(tables=tables, notes=[*file.left_out, *read.notes])

    def side_frames(self, file: File, table: Table) -> dict[str, Callable[[], Path]]:
        """How to get the table's saved grid, and its set-aside rows if it has any, by their names in code."""

        def set_aside() -> Path:
            found = self.tables(file) if file.kind == "table" else self.document(file).tables(table.pages)
            if path := next((each.set_aside for each in found if each.table.part == table.part), None):
                return path
            raise UserError(f"No row of {table.name} is set aside now.")

        frames = {table.name + GRID: lambda: self.grid(file, table)}
        return frames | {table.name + SET_ASIDE: set_aside} if table.set_aside else frames

    def grid(self, file: File, table: Table) -> Path:
        if file.kind != "table":
            return self.document(file).grid(table)
        original, cache = self._locate(file)
        return read_grid(original, file.name, file.corrections, cache, table.part)

    def tables(self, file: File) -> list[TableFile]:
        if file.kind != "table":
            return []
        names = {table.part: table.name for table in file.tables}
        return [
            _named(each, names.get(each.table.part) or table_name(file, each.table.part))
            for each in self._read_tables(file).tables
        ]

    def page_tables(
        self,
        file: File,
        pages: Sequence[int],
        among: Sequence[File],
        stopped: Stopped = never,
        progress: Progress = ignore,
    ) -> list[TableFile]:
        found = self.document(file, stopped).tables(pages, progress)
        return [_named(each, page_table_name(file, each.table.part, among)) for each in found]

    def document(self, file: File, stopped: Stopped = never) -> Document:
        original, cache = self._locate(file)
        reader = TypesetDocument if Path(file.name).suffix.lower() in READERS else Document
        return reader(original, file.name, cache, corrections=file.corrections, stopped=stopped)

    def _is_prose(self, file: File) -> bool:
        """Whether a .txt is a document. One who says how its table is laid out has said that it is not."""
        if not file.name.lower().endswith(".txt") or file.corrections.separator or file.corrections.tables:
            return False
        from agent.reading.documents.typeset.plain import is_prose

        return is_prose(self._locate(file)[0], file.name, file.corrections.encoding)

    def _read_tables(self, file: File) -> TablesRead:
        original, cache = self._locate(file)
        return read_tables(original, file.name, file.corrections, cache)


class _Repeating:
    """Reports progress again while a slow page is read, since a caller cancels by raising from its callback."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._thread = progress, threading.current_thread()
        self._last: tuple[int, int] | None = None
        self._due = 0.0

    def report(self, done: int, total: int) -> None:
        self._last, self._due = (done, total), time.monotonic() + REPEAT_SECONDS
        self._progress(done, total)

    def stopped(self) -> bool:
        if self._last and threading.current_thread() is self._thread and time.monotonic() > self._due:
            self.report(*self._last)
        return False


def _named(found: TableFile, name: str) -> TableFile:
    return found.but(table=found.table.but(name=name))
