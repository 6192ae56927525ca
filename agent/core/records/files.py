"""Files, the tables read from them, and the user's corrections to that reading."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from agent.core.records.base import Cell, Record
from agent.core.records.sources import Database

# "pdf" is any document with pages of text: Word files, slides and mails are set as PDFs.
FileKind = Literal["table", "pdf", "image", "database", "archive"]
ColumnType = Literal["text", "integer", "number", "boolean", "date", "datetime", "empty"]
ColumnFix = Literal[
    "text", "number", "decimal-point", "decimal-comma", "date", "day-first", "month-first", "year-first"
]
RowFix = Literal["set-aside", "keep"]
RowKind = Literal["total", "balance", "heading", "wrapped text", "repeated header", "remark", "by the user"]

# After a table's name, these name the frames of the rows that left it and of its sheet as it was saved.
SET_ASIDE, GRID = "_set_aside", "_grid"
SMALL_CATEGORY = 25  # distinct values, up to which a profile lists them all


class TableFix(Record, frozen=True):
    header_row: int | None = None  # as the file numbers it, from 1; 0 says there is none
    types: dict[str, ColumnFix] = {}
    keep_rows: list[int] = []  # set-aside rows to put back, by `SetAsideRow.row`
    set_aside_rows: list[int] = []
    names: dict[str, str] = {}  # what to call a column, by the name that the file gives it


class Corrections(Record, frozen=True):
    """How the user says that a file should be read."""

    separator: str | None = None
    encoding: str | None = None
    tables: dict[str, TableFix] = {}  # by `Table.part`; "*" serves every table with no entry of its own

    def of(self, part: str) -> TableFix:
        return self.tables.get(part) or self.tables.get("*") or TableFix()


class Column(Record, frozen=True):
    name: str
    type: ColumnType
    unit: str | None = None  # a currency, or "%" where 12% is held as 0.12
    blanks: int = 0
    minimum: Cell = None
    maximum: Cell = None
    distinct: int | None = None  # None where there are too many to be worth counting
    values: list[str] = []  # all of a small category's values, else a few examples


class Doubt(Record, frozen=True):
    """Something about a column, or about some rows, that the file cannot settle and the user can."""

    column: str
    question: str
    choices: dict[str, ColumnFix | RowFix]  # by the words on the button
    rows: list[int] = []  # those in question, if the choices are for rows

    def answered(self, fix: TableFix, choice: ColumnFix | RowFix) -> TableFix:
        """The corrections with that answer added."""
        if choice == "keep":
            return fix.but(keep_rows=[*fix.keep_rows, *self.rows])
        if choice == "set-aside":
            return fix.but(set_aside_rows=[*fix.set_aside_rows, *self.rows])
        return fix.but(types={**fix.types, self.column: choice})


class SetAsideRow(Record, frozen=True):
    row: int  # as the file numbers it, from 1
    label: str
    cells: dict[str, Cell]  # by column
    kind: RowKind = "remark"


class TieOut(Record, frozen=True):
    """Whether a table's rows add up to totals or balances that its file prints."""

    subject: str  # in a few words: "Total", "3 subtotals" or "Running balance"
    ties: bool
    detail: str  # a sentence, which is among the table's notes too


class Table(Record, frozen=True):
    """What is known of a table: its columns, its size and the reader's notes, without its rows."""

    name: str = ""  # what code calls it; given when its file joins a conversation
    part: str = ""  # tells a file's tables apart: "" for the only one, else a sheet's name, or "p3"
    sheet: str | None = None
    pages: list[int] = []
    row_count: int
    columns: list[Column]
    notes: list[str] = []
    doubts: list[Doubt] = []
    set_aside: list[SetAsideRow] = []  # of a long report, only some: `TableFile.set_aside` has all
    tie_outs: list[TieOut] = []
    end_rows: dict[int, list[Cell]] = {}  # the first and last, by their numbers in the file
    scale: str | None = None  # "million", where the page says "in millions"
    cells: list[list[str]] | None = None  # the grid as printed on a page, header included


class TableFile(Record, frozen=True):
    """A table and the Arrow files that hold its rows on this machine."""

    table: Table
    path: Path
    set_aside: Path | None = None  # the rows that left it, if any did
    # Each row's number in the file, in the column `row`; from a document, its `page` and printed `line` too.
    origins: Path | None = None
    first_row: int = 1  # with no `origins`, the rows are numbered on from this


class Origin(Record, frozen=True):
    """The archive or mail that a file came in."""

    archive: str
    path: str  # inside it
    left_out: list[str] = []  # notes on what else it held, which only its first member carries


class File(Record, frozen=True):
    id: str
    name: str
    kind: FileKind
    sha256: str
    size: int
    page_count: int = 0
    tables: list[Table] = []  # a document's tables are found on demand, and listed by the step that found them
    notes: list[str] = []  # on the file as a whole; each table has its own
    corrections: Corrections = Corrections()
    reader_version: int = 0  # that `tables` and `notes` come from
    database: Database | None = None
    stacked: dict[str, str] = {}  # by `Table.part`, the stack that a table was put in, or "" to keep it out of all
    members: list["File"] = []  # of an archive. They join a conversation in its place.
    origin: Origin | None = None
    added: datetime | None = None  # to its conversation; None if it came along from an earlier run or version
    prefix: str = ""  # of a document's tables' names, where another document had its stem first
    namesake: str | None = None  # the id of the file that had its name, until the user says whether it replaces that

    @property
    def is_document(self) -> bool:
        return self.kind in ("pdf", "image")

    @property
    def source(self) -> str | None:
        """Its name in the settings, if it is a named source. That has no stored bytes, and its data can change."""
        return self.database.source if self.database else None

    @property
    def left_out(self) -> list[str]:
        return self.origin.left_out if self.origin else []

    def noting_left_out(self, notes: list[str]) -> Self:
        """The member with those notes on its archive."""
        return self.but(origin=self.origin and self.origin.but(left_out=notes), notes=[*notes, *self.notes])


def unpacked(files: Iterable[File]) -> list[File]:
    """The files, with each archive's members in its place."""
    return [member for file in files for member in file.members or [file]]


def column_names(files: Iterable[File]) -> set[str]:
    return {column.name for file in files for table in file.tables for column in table.columns}
