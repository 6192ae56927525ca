"""Reads JSON and JSON Lines: each list of records is a table, with nested objects as dotted columns."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from agent.core.errors import UnreadableError
from agent.core.records import Corrections, TableFix
from agent.reading.tables.build import BuiltTable, build_table, build_trimmed
from agent.reading.tables.formats.encoding import encoding_of, scan_file, undecodable
from agent.reading.tables.formats.limits import MAX_SHEET_CELLS, check_cells, check_spread
from agent.reading.tables.formats.stored_values import as_text_columns
from agent.reading.tables.grid import TextGrid
from agent.reading.tables.layout.column_names import distinct_names
from agent.reading.tables.layout.trimming import TrimmedGrid
from agent.reading.tables.wording import listed

_SPACE = re.compile(r"\s*")
_LONGEST_PATH = 1000  # of keys, which each of an object's members repeats in its name


def read(path: Path, name: str, corrections: Corrections) -> tuple[list[BuiltTable], list[str]]:
    encoding = encoding_of(scan_file(path).sample, name, corrections.encoding)
    try:
        values = list(_documents(path.read_text(encoding)))
        lists, beside = _lists_in(values[0] if len(values) == 1 else values)
        tables = []
        for key, items in lists.items():
            part = key if len(lists) > 1 else ""
            if built := _build(items, name, corrections.of(part)):
                tables.append(built.but(part=part))
    except UnicodeDecodeError:
        raise undecodable(name, encoding) from None
    except json.JSONDecodeError as error:
        raise UnreadableError(f"{name} is damaged: line {error.lineno} is not valid JSON. Export it again.") from None
    except (RecursionError, ValueError):
        raise UnreadableError(f"{name} has values too deep, long or broken to hold. Export flat records.") from None
    return tables, [f"Left out what stands beside the records: {listed(beside)}."] if beside else []


def _documents(text: str) -> Iterator[Any]:
    """The text's one JSON value, or one for each line: either turns up under either extension."""
    decoder, at = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = decoder.raw_decode(text, space.end())
        yield value


def _lists_in(value: Any) -> tuple[dict[str, list[Any]], list[str]]:
    """The lists of records by their keys, and the keys that hold something else."""
    if not isinstance(value, dict):
        return {"": value if isinstance(value, list) else [value]}, []
    members = list(value.values())
    if isinstance(value.get("columns"), list) and _all(value.get("data"), list):  # pandas' "split"
        return {"": [value["columns"], *value["data"]]}, []
    if "schema" in value and _all(value.get("data"), dict):  # pandas' "table"
        return {"": value["data"]}, []
    flat = dict(_flattened(value))
    if lists := {key: items for key, items in flat.items() if _all(items, dict)}:
        return lists, [key for key in flat if key not in lists]
    if _all(members, list) and len(set(map(len, members))) == 1:  # a list for each column
        return {"": [dict(zip(value, row, strict=True)) for row in zip(*members, strict=True)]}, []
    if _all(members, dict) and all(key.isdigit() for member in members for key in member):  # pandas' default
        return {"": _by_row(value)}, []
    if len(members) > 1 and _all(members, dict):  # records by their keys
        return {"": [{"key" if "key" not in record else "_key": key, **record} for key, record in value.items()]}, []
    return {"": [value]}, []


def _by_row(columns: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for column, cells in columns.items():
        for row, cell in cells.items():
            # The first row names all the columns, which keeps them in order.
            rows.setdefault(row, {} if rows else dict.fromkeys(columns))[column] = cell
    return list(rows.values())


def _all(items: Any, kind: type) -> bool:
    return isinstance(items, list) and bool(items) and all(isinstance(item, kind) for item in items)


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    if len(prefix) > _LONGEST_PATH:
        raise ValueError
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _build(items: list[Any], name: str, fix: TableFix) -> BuiltTable | None:
    if _all(items, list):
        width = max(map(len, items))
        check_cells(name, len(items), width, MAX_SHEET_CELLS)
        check_spread(name, len(items) * width, sum(map(len, items)))
        return build_table(_grid(zip_longest(*items), name), fix)
    records = [dict(_flattened(item)) if isinstance(item, dict) else {"value": item} for item in items]
    keys = list(dict.fromkeys(key for record in records for key in record))
    check_cells(name, len(records), len(keys), MAX_SHEET_CELLS)
    check_spread(name, len(records) * len(keys), sum(map(len, records)))
    names = distinct_names([key.strip() for key in keys], "Unnamed: {position}")
    grid = _grid(([record.get(key) for record in records] for key in keys), name)
    return build_trimmed(TrimmedGrid(grid, names), fix) if keys else None


def _grid(columns: Iterable[Sequence[Any]], name: str) -> TextGrid:
    cells, stored = as_text_columns(
        [json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value for value in column]
        for column in columns
    )
    return TextGrid.of(cells, name=name, stored_numbers=stored)
