"""Puts a stack's rows together in one Arrow file, and finds the rows that several of its files hold."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agent.core.display.wording import counted
from agent.core.frames import open_table
from agent.core.records import TableFile
from agent.reading.cache import Cache
from agent.reading.stacks import SOURCE_FILE, SOURCE_SHEET, Member, Stack
from agent.reading.tables import READER_VERSION

_MOST_PAIRS = 3


class Stacked(NamedTuple):
    rows: TableFile
    overlap: str | None  # a sentence on the rows that several files hold


def stacked(stack: Stack, read: Callable[[Member], TableFile], folder: Path) -> Stacked:
    """The stack's rows, which are put together once and kept in that folder."""

    def make() -> tuple[Any, list[pa.Table]]:
        parts = list(map(read, stack.members))
        tables = [open_table(part.path) for part in parts]
        columns = {
            name: _joined([table[each.name] if each else len(table) for table, each in zip(tables, own, strict=True)])
            for name, own in stack.columns.items()
        }
        owners = np.repeat(np.arange(len(tables)), list(map(len, tables)))
        sources = {SOURCE_FILE: [member.file.name for member in stack.members]}
        sources |= {SOURCE_SHEET: [member.table.part for member in stack.members]} if stack.has_sheets else {}
        named = {name: pa.array(values, pa.large_string()).take(owners) for name, values in sources.items()}
        origins = pa.table({"row": np.concatenate(list(map(_row_numbers, parts)))})
        return _overlap(stack, pa.table(columns), owners), [pa.table(columns | named), origins]

    readings = [(file.name, file.sha256, file.corrections, table.part) for file, table in stack.members]
    key = hashlib.sha256(repr(readings).encode()).hexdigest()[:16]
    overlap, (path, origins) = Cache(folder, "stack", READER_VERSION).entry(key, make)
    return Stacked(TableFile(table=stack.table, path=path, origins=origins), overlap)


def may_overlap(stack: Stack) -> bool:
    """False where the files' dates show that no row can be in two of them."""
    for own in stack.columns.values():
        spans = [(str(each.minimum), str(each.maximum)) for each in own if each and "date" in each.type]
        is_dated = len(spans) == len(own) and not any(each and each.blanks for each in own)
        if is_dated and all(earlier[1][:10] < later[0][:10] for earlier, later in pairwise(sorted(spans))):
            return False
    return True


def _joined(pieces: Sequence[pa.ChunkedArray | int]) -> pa.ChunkedArray:
    """One column from each file's, in a type that holds them all. A number stands for that many blanks."""
    filled = [piece for piece in pieces if not isinstance(piece, int) and piece.null_count < len(piece)]
    kinds = {piece.type for piece in filled}
    is_numbers = kinds == {pa.int64(), pa.float64()}
    kind = kinds.pop() if len(kinds) == 1 else pa.float64() if is_numbers else pa.large_string()
    if len(kinds) > 1 and all(map(pa.types.is_timestamp, kinds)):
        kind = pa.timestamp("us")

    def typed(piece: pa.ChunkedArray | int) -> pa.Array:
        if isinstance(piece, int) or piece.null_count == len(piece):
            return pa.nulls(piece if isinstance(piece, int) else len(piece), kind)
        has_zone = piece.type != kind and getattr(piece.type, "tz", None)
        return (pc.local_timestamp(piece) if has_zone else piece).cast(kind, safe=False).combine_chunks()

    return pa.chunked_array(list(map(typed, pieces)), kind)


def _row_numbers(part: TableFile) -> np.ndarray:
    if part.origins:
        return open_table(part.origins)["row"].to_numpy()
    return np.arange(part.table.row_count) + part.first_row


def _overlap(stack: Stack, rows: pa.Table, owners: np.ndarray) -> str | None:
    if not (may_overlap(stack) and len(rows)):
        return None
    keys = [str(place) for place in range(rows.num_columns)]
    marked = rows.rename_columns(keys).append_column("owner", pa.array(owners))
    groups = marked.group_by(keys).aggregate([("owner", "min"), ("owner", "max")])
    shared = groups.filter(pc.field("owner_min") != pc.field("owner_max"))
    if not len(shared):
        return None
    pairs = shared.group_by(["owner_min", "owner_max"]).aggregate([]).sort_by("owner_min").to_pylist()
    names = [f"{file.name} ({table.part})" if stack.has_sheets else file.name for file, table in stack.members]
    listed = "; ".join(f"{names[pair['owner_min']]} and {names[pair['owner_max']]}" for pair in pairs[:_MOST_PAIRS])
    more = "; and others" * (len(pairs) > _MOST_PAIRS)
    verb, noun = ("is", "duplicate") if len(shared) == 1 else ("are", "duplicates")
    return f"{counted(len(shared), 'row')} {verb} in both {listed}{more}. The stack keeps the {noun}."
