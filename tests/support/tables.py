"""Saves content as a user's file, and reads it back through the package's public door."""

import io
import tempfile
from dataclasses import dataclass
from pathlib import Path

import openpyxl

from agent.core.frames import open_table
from agent.core.records import Corrections, Table, TableFix
from agent.reading.tables import read_tables
from agent.reading.tables.build import build_table
from agent.reading.tables.grid import TextGrid, columns_of

FILES = Path(__file__).with_name("files")


@dataclass
class Read:
    table: Table
    rows: list[list]
    notes: str  # the file's and the table's

    @property
    def names(self):
        return [column.name for column in self.table.columns]

    @property
    def types(self):
        return [column.type for column in self.table.columns]

    @property
    def values(self):
        """Of the last column."""
        return [row[-1] for row in self.rows]


def read_all(content, name="data.csv", separator=None, encoding=None, tables=None, **fix):
    corrections = Corrections(separator=separator, encoding=encoding, tables=tables or {"*": TableFix(**fix)})
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        original = Path(folder, "original")  # stored files have no extension
        original.write_bytes(content.encode() if isinstance(content, str) else content)
        found = read_tables(original, name, corrections, Path(folder))
        return [Read(each.table, _rows(each.path), " ".join(found.notes + each.table.notes)) for each in found.tables]


def _rows(path):
    return [list(row.values()) for row in open_table(path).to_pylist()]


def read(content, name="data.csv", **corrections):
    [only] = read_all(content, name, **corrections)
    return only


def column(*cells, name="Value", separator="\t", fix=None):
    """The cells beside a column of labels. A tab implies nothing about the decimal mark."""
    lines = [f"Item{separator}{name}", *(f'item {n}{separator}"{cell}"' for n, cell in enumerate(cells))]
    return read("\n".join(lines), types={name: fix} if fix else {})


def workbook(rows=None, change=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, cells in (sheets or {"Sheet1": rows}).items():
        sheet = book.create_sheet(title)
        for row in cells:
            sheet.append(row)
    if change:
        change(book.worksheets[0])
    book.save(content := io.BytesIO())
    return content.getvalue()


def table_from_grid(rows, fix=TableFix(), printed=False):  # noqa: B008 (frozen)
    """The record and the rows of the table in those rows of text, or None. `printed` is as on a page."""
    built = build_table(TextGrid.of(columns_of(rows), printed=printed, usual_decimal="." if printed else None), fix)
    return built and (built.table, built.rows)
