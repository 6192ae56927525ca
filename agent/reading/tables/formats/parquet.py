"""Reads Parquet. Its columns have types already, which are only narrowed to those of pandas' defaults."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from agent.core.errors import UnreadableError
from agent.core.records import Corrections
from agent.reading.tables.build import BuiltTable, assemble
from agent.reading.tables.formats.limits import check_cells, check_unpacked
from agent.reading.tables.formats.parquet_size import check_size
from agent.reading.tables.layout.column_names import distinct_names
from agent.reading.tables.types.column_records import RawColumn, TypedColumn, distinct_of, whole
from agent.reading.tables.types.columns import read_columns
from agent.reading.tables.wording import quoted

_EXACT_IN_FLOAT = 2**53


def read(path: Path, name: str, corrections: Corrections) -> tuple[list[BuiltTable], list[str]]:
    fix = corrections.of("")
    try:
        table = _read_within_limits(path, name)
        names = distinct_names(table.column_names, "Unnamed: {position}")
        typed = [_narrowed(title, column) for title, column in zip(names, table.columns, strict=True)]
    except (pa.ArrowException, OSError, UnicodeError) as error:
        state = "password-protected" if "crypt" in str(error).lower() else "damaged, or is not a Parquet file"
        raise UnreadableError(f"{name} is {state}. Export it again.") from None
    for title in fix.types.keys() & names:
        values, wanted = typed[at := names.index(title)].values, fix.types[title]
        text, numbers = pa.chunked_array([whole(values).cast(pa.large_string())]), np.arange(1, len(values) + 1)
        [typed[at]] = read_columns(
            [RawColumn(title, text, numbers, wanted, stored_numbers=values.type == pa.float64())]
        )
    return [assemble(names, typed)] if names else [], []


def _read_within_limits(path: Path, name: str) -> pa.Table:
    with pa.OSFile(str(path)) as source:
        file = pyarrow.parquet.ParquetFile(source)
        check_cells(name, file.metadata.num_rows, file.metadata.num_columns)
        check_size(source, file.metadata, name)
        batches, size = [], 0
        for batch in file.iter_batches():
            check_unpacked(name, size := size + batch.nbytes, source.size())  # in case the file misstates its counts
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow)
    table.validate(full=True)
    return table


def _narrowed(name: str, column: pa.ChunkedArray) -> TypedColumn:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    kind = column.type
    if pa.types.is_boolean(kind):
        return TypedColumn(whole(column))
    if pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale == 0):
        bound = _EXACT_IN_FLOAT if column.null_count else 2**63 - 1  # pandas holds integers with gaps as floats
        if all(abs(extreme or 0) <= bound for extreme in pc.min_max(column).as_py().values()):
            return TypedColumn(whole(column.cast(pa.int64())))
        return _text(column, f"{quoted(name)} is read as text, so that its long numbers keep every digit.")
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        # Through their digits, so that a 32-bit 0.1 does not become 0.10000000149.
        values = whole((column if kind == pa.float64() else column.cast(pa.string())).cast(pa.float64()))
        return TypedColumn(pc.if_else(pc.is_nan(values), None, values))
    if pa.types.is_timestamp(kind) and kind.tz:
        clock = pc.local_timestamp(column).cast(pa.timestamp("us"), safe=False)
        return TypedColumn(whole(clock), notes=[f"{quoted(name)} holds clock times in {quoted(kind.tz)}."])
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return TypedColumn(whole(column.cast(pa.timestamp("us"), safe=False)))
    if pa.types.is_duration(kind):
        seconds = pc.divide(column.cast(pa.duration("us"), safe=False).cast(pa.int64()).cast(pa.float64()), 1e6)
        return TypedColumn(whole(seconds), notes=[f"{quoted(name)} holds durations, read as seconds."])
    if kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return _text(column)
    chunks = [pa.array(map(_written_out, chunk.to_pylist()), pa.large_string()) for chunk in column.chunks]
    return _text(pa.chunked_array(chunks, pa.large_string()))


def _text(column: pa.ChunkedArray, *notes: str) -> TypedColumn:
    values = whole(column.cast(pa.large_string()))
    return TypedColumn(values, notes=list(notes), distinct=distinct_of(values))


def _written_out(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)
