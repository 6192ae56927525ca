"""Gives each column a type. A sample says what to try; only the whole column says that it fits."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from agent.core.notation.number_cells import EXACT_DIGITS
from agent.core.records import TableFix
from agent.reading.tables.grid import TextGrid
from agent.reading.tables.layout.cell_kinds import any_wrapped, kind_of, unwrapped
from agent.reading.tables.types.column_records import Locale, RawColumn, TypedColumn, as_text, whole
from agent.reading.tables.types.date_columns import DATE_FIXES, as_dates_if_named_so, read_dates
from agent.reading.tables.types.decimal_codes import as_decimal_codes
from agent.reading.tables.types.number_columns import mixed_currencies, read_numbers
from agent.reading.tables.types.shapes import CellShapes

T = TypeVar("T")
R = TypeVar("R")

_THREADS_PAY_FROM = 50_000  # rows
_PLAIN_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,14})")
_PLAIN_DECIMAL = re.compile(r"-?((0|[1-9][0-9]{0,14})(\.[0-9]+)?(e[-+]?[0-9]+|E[-+][0-9]+)?|inf)")
_NO_THOUSANDS = re.compile(r"\.([0-9]{1,2}|[0-9]{4,})\b|\b(0|[0-9]{4,})\.")  # that dot can only start decimals
_ISO_TIMESTAMP = re.compile(r"[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6})?)?)?")
_BOOLEANS = {"true": True, "false": False, "wahr": True, "falsch": False, "vrai": True, "faux": False}


def in_parallel(job: Callable[[T], R], items: Iterable[T], rows: int) -> list[R]:
    if rows < _THREADS_PAY_FROM:
        return [job(item) for item in items]
    with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:
        return list(pool.map(job, items))


def type_columns(grid: TextGrid, names: list[str], fix: TableFix) -> list[TypedColumn]:
    typed = read_columns(
        [
            RawColumn(
                name,
                cells,
                grid.numbers,
                fix.types.get(name),
                printed=grid.printed,
                stored_numbers=at in grid.stored_numbers,
                usual_decimal=grid.usual_decimal,
            )
            for at, (name, cells) in enumerate(zip(names, grid.columns, strict=True))
        ]
    )
    return [_with_unit(one, names[at], grid.units.get(at, frozenset())) for at, one in enumerate(typed)]


def _with_unit(typed: TypedColumn, name: str, units: frozenset[str]) -> TypedColumn:
    """The column with the unit that its cells' formats show: a sheet holds 12% as 0.12 and $5 as 5."""
    if typed.unit or not typed.is_numbers:
        return typed
    if len(currencies := sorted(units - {"", "%"})) > 1:
        return replace(typed, notes=[*typed.notes, mixed_currencies(name, currencies)])
    return replace(typed, unit=min(units) or None) if len(units) == 1 else typed


def read_columns(raw_columns: Sequence[RawColumn]) -> list[TypedColumn]:
    """Reads each column alone, then those left in doubt again, in the light of what the others prove."""
    rows = len(raw_columns[0].cells) if raw_columns else 0
    first = in_parallel(read_column, raw_columns, rows)
    table_locale = Locale(
        _agreed(typed.locale.decimal for typed in first), _agreed(typed.locale.order for typed in first)
    )
    return [
        read_column(replace(raw, table_locale=table_locale)) if typed.doubt else typed
        for raw, typed in zip(raw_columns, first, strict=True)
    ]


def _agreed(votes: Iterable[T | None]) -> T | None:
    cast = {vote for vote in votes if vote}
    return cast.pop() if len(cast) == 1 else None


def read_column(raw: RawColumn) -> TypedColumn:
    sample = sample_of(raw.cells)
    if raw.fix == "text" or not len(raw.cells):
        return as_text(raw)
    if not sample:  # as pandas holds an empty column, so that sums and differences with it work
        return TypedColumn(pa.nulls(len(raw.cells), pa.timestamp("us") if raw.fix in DATE_FIXES else pa.float64()))
    if any_wrapped(sample):
        raw = replace(raw, cells=_unwrapped(raw.cells))
        sample = [unwrapped(cell) for cell in sample]
    return as_decimal_codes(raw, sample) or as_dates_if_named_so(raw, _read_as_sampled(raw, sample))


def _unwrapped(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    encoded = pc.dictionary_encode(cells).combine_chunks()
    plain = pa.array([unwrapped(cell.strip()) or None for cell in encoded.dictionary.to_pylist()], pa.string())
    return pa.chunked_array([plain.take(encoded.indices)])


def _read_as_sampled(raw: RawColumn, sample: list[str]) -> TypedColumn:
    if not raw.fix and (plain := _read_plain(raw.cells, sample) or _read_booleans(raw.cells, sample)):
        return replace(plain, locale=Locale()) if raw.stored_numbers else plain
    kinds = Counter(kind_of(cell, suffixed=True) for cell in sample)
    if not raw.fix and kinds["text"] >= max(kinds["number"], kinds["date"], 1):
        return as_text(raw)
    days = kinds["date"] > kinds["number"] and ":" not in sample[-1]
    cell_shapes = CellShapes.of(raw.cells, repetitive=days or len(set(sample)) < 0.97 * len(sample))
    if kinds["blank"] == len(sample):
        kinds = Counter(map(kind_of, cell_shapes.shapes))
    if raw.fix:
        return (read_dates if raw.fix in DATE_FIXES else read_numbers)(raw, cell_shapes)
    if kinds["text"] >= max(kinds["number"], kinds["date"]):
        return as_text(raw)
    return (read_dates if kinds["date"] > kinds["number"] else read_numbers)(raw, cell_shapes)


def sample_of(cells: pa.ChunkedArray, runs: int = 4, length: int = 24) -> list[str]:
    """Filled cells from the start, the end and between."""
    if cells.null_count * 2 > len(cells):
        cells = cells.drop_null()
    step = max(length, (len(cells) - length) // (runs - 1))
    picked = [cell for start in range(0, len(cells), step) for cell in cells.slice(start, length).to_pylist() if cell]
    return [cell.strip() for cell in picked or cells.drop_null().slice(0, length).to_pylist()]


def _read_plain(cells: pa.ChunkedArray, sample: list[str]) -> TypedColumn | None:
    """The short cut for cells as programs write them, which Arrow parses by itself."""
    if all(map(_PLAIN_INTEGER.fullmatch, sample)):
        values = _cast(cells, pa.int64())
        return TypedColumn(values) if values is not None and _loses_nothing(cells, values) else None
    if all(map(_PLAIN_DECIMAL.fullmatch, sample)) and any(map(_NO_THOUSANDS.search, sample)):
        values = _cast(cells, pa.float64())
        fits = values is not None and not pc.any(pc.is_nan(values)).as_py()
        return TypedColumn(values, locale=Locale(decimal=".")) if fits else None
    if all(map(_ISO_TIMESTAMP.fullmatch, sample)):
        values = _cast(cells, pa.timestamp("us"))
        return None if values is None else TypedColumn(values)
    return None


def _cast(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.Array | None:
    try:
        cells.slice(0, 20).cast(kind)  # Arrow is slow to refuse many cells, as when all are padded
        return whole(cells.cast(kind))
    except pa.ArrowInvalid:
        return None


def _loses_nothing(cells: pa.ChunkedArray, integers: pa.Array) -> bool:
    """Whether the integers keep all that the cells say. Arrow also takes 007, 0x1F and long ids for integers."""
    lengths = pc.binary_length(cells)
    if pc.max(lengths).as_py() > EXACT_DIGITS:
        return False
    return not pc.any(pc.and_(pc.starts_with(cells, "0"), pc.greater(lengths, 1))).as_py()


def _read_booleans(cells: pa.ChunkedArray, sample: list[str]) -> TypedColumn | None:
    if not any(cell.lower() in _BOOLEANS for cell in sample):
        return None
    encoded = pc.dictionary_encode(cells).combine_chunks()
    words = [word.strip().lower() for word in encoded.dictionary.to_pylist()]
    if all(word in _BOOLEANS or (word != "none" and kind_of(word) == "blank") for word in words):
        return TypedColumn(pa.array([_BOOLEANS.get(word) for word in words], pa.bool_()).take(encoded.indices))
    return None
