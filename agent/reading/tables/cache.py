"""Reads a file once, and keeps its tables and their profile in the file's own folder."""

import hashlib
import importlib
from contextlib import suppress
from pathlib import Path, PurePath

from pydantic import ValidationError

from agent.disk import replacing
from agent.errors import UnreadableError, UserError
from agent.reading.tables.wording import listed, quoted
from agent.records import Corrections, Record, Table, TableFile, TableFix

READER_VERSION = 2  # raise it whenever a file could be read differently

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
    suffix = PurePath(name).suffix.lower()
    if suffix not in READERS:
        raise UnreadableError(f"{name} is not a kind of table that Footnote reads. Save it as CSV or Excel.")
    key = hashlib.sha256(f"{READER_VERSION}{suffix}{corrections.model_dump_json()}".encode()).hexdigest()[:16]
    profile = folder / f"tables-{key}.json"
    with suppress(FileNotFoundError, ValidationError):
        kept = _placed(TablesRead.model_validate_json(profile.read_bytes()), folder)
        if all(table.path.exists() for table in kept.tables):
            return kept
    return _placed(_parse(original, name, READERS[suffix], corrections, profile), folder)


def _placed(read: TablesRead, folder: Path) -> TablesRead:
    """Paths are saved without their folder, so that the data folder can move."""
    return read.but(tables=[table.but(path=folder / table.path) for table in read.tables])


def _parse(original: Path, name: str, reader: str, corrections: Corrections, profile: Path) -> TablesRead:
    from agent.frames import write_table

    if original.stat().st_size == 0:
        raise UnreadableError(f"{name} is empty. Save or export it again.")
    tables, notes = importlib.import_module(f"{__package__}.{reader}").read(original, name, corrections)
    if not tables:
        raise UnreadableError(f"{name} is empty: it has no filled cells. Save or export it again.")
    _check_applied(corrections, [table for table, _ in tables], name)
    files = [
        TableFile(table=table, path=Path(f"{profile.stem}-{number}.arrow")) for number, (table, _) in enumerate(tables)
    ]
    for file, (_, rows) in zip(files, tables, strict=True):
        write_table(rows, profile.parent / file.path)
    read = TablesRead(tables=files, notes=notes)
    with replacing(profile) as draft:  # last, so that a profile never names a missing table
        draft.write_text(read.model_dump_json(), encoding="utf-8")
    return read


def _check_applied(corrections: Corrections, tables: list[Table], name: str) -> None:
    for part, fix in corrections.tables.items():
        served = [table for table in tables if part in ("*", table.part)]
        if not served:
            others = f"It has {listed([table.part for table in tables])}." if len(tables) > 1 else "It has only one."
            raise UserError(f"{name} has no table {quoted(part)}. {others}")
        check_columns(fix, served, name)


def check_columns(fix: TableFix, tables: list[Table], name: str) -> None:
    names = list(dict.fromkeys(column.name for table in tables for column in table.columns))
    if unknown := [column for column in fix.types if column not in names]:
        raise UserError(f"{name} has no column {quoted(unknown[0])}. It has {listed(names, 20)}.")
