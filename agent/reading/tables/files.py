"""Reads a file once, and keeps its tables and their profile in the file's own folder."""

import hashlib
import importlib
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from agent.core.errors import UnreadableError, UserError
from agent.core.records import Corrections, Record, Table, TableFile
from agent.reading.cache import Cache
from agent.reading.tables.renaming import by_own_names, renamed
from agent.reading.tables.storing import packed, unpacked
from agent.reading.tables.wording import listed, quoted

if TYPE_CHECKING:
    from agent.reading.tables.build import BuiltTable

READER_VERSION = 7  # raise it whenever a file could be read differently

# The module that reads each kind of file, imported only when one has to be parsed.
READERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt"), "delimited"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbooks"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json_records"),
    ".parquet": "parquet",
}
SUFFIXES = frozenset(READERS)


class TablesRead(Record, frozen=True):
    tables: list[TableFile]
    notes: list[str] = []  # on the file as a whole


def read_tables(original: Path, name: str, corrections: Corrections, folder: Path) -> TablesRead:
    """The tables in `original`, which its user calls `name`. `folder` is that file's private cache."""

    def parse() -> tuple[Any, list[Any]]:
        built, notes = _parse(original, name, corrections)
        records, frames = packed(built)
        return [records, notes], frames

    (records, notes), paths = Cache(folder, "tables", READER_VERSION).entry(_key(name, corrections), parse)
    return TablesRead(tables=list(unpacked(records, paths)), notes=notes)


def read_grid(original: Path, name: str, corrections: Corrections, folder: Path, part: str) -> Path:
    """The Arrow file of the sheet that holds that table, as it was saved. It is made only when it is asked for."""

    def parse() -> tuple[None, list[Any]]:
        from agent.reading.tables.frames import grid_frame

        return None, [grid_frame(each) for each in _parse(original, name, corrections)[0] if each.table.part == part]

    return Cache(folder, "tables", READER_VERSION).entry(_key(name, corrections, f"grid {part}"), parse).tables[0]


def _key(name: str, corrections: Corrections, what: str = "") -> str:
    subject = f"{PurePath(name).suffix.lower()}{corrections.model_dump_json()}{what}"
    return hashlib.sha256(subject.encode()).hexdigest()[:16]


def _parse(original: Path, name: str, corrections: Corrections) -> tuple[list["BuiltTable"], list[str]]:
    """The tables, and notes on the file. Beyond its extension, `name` is for errors alone, which are never cached."""
    if (reader := READERS.get(PurePath(name).suffix.lower())) is None:
        raise UnreadableError(f"{name} is not a kind of table that Footnote reads. Save it as CSV or Excel.")
    if original.stat().st_size == 0:
        raise UnreadableError(f"{name} is empty. Save or export it again.")
    module = importlib.import_module(f"{__package__}.formats.{reader}")
    built, notes = module.read(original, name, by_own_names(corrections))
    if not built:
        raise UnreadableError(f"{name} is empty: it has no filled cells. Save or export it again.")
    built = [renamed(each, corrections.of(each.table.part)) for each in built]
    check_applied(corrections, [each.table for each in built], name)
    return built, notes


def check_applied(corrections: Corrections, tables: list[Table], name: str) -> None:
    """Refuses corrections that name a table, a column or a row which the file does not have."""
    for part, fix in corrections.tables.items():
        served = [table for table in tables if part in ("*", table.part)]
        if not served:
            others = f"It has {listed([table.part for table in tables])}." if len(tables) > 1 else "It has only one."
            raise UserError(f"{name} has no table {quoted(part)}. {others}")
        names = list(dict.fromkeys(column.name for table in served for column in table.columns))
        if unknown := [column for column in fix.types if column not in names]:
            raise UserError(f"{name} has no column {quoted(unknown[0])}. It has {listed(names, 20)}.")
        set_aside = {row.row for table in served for row in table.set_aside}
        if absent := [row for row in fix.set_aside_rows if row not in set_aside]:
            raise UserError(f"{name} has no row {absent[0]} in its table. Rows are numbered as in the file, from 1.")
