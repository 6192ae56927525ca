"""Carries a result table out of the sandbox, a batch at a time.

Bare buffers travel, not Arrow's own format, which could bring compression, extension types and pandas metadata.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import pyarrow as pa

from agent.core.disk import replacing
from agent.sandbox.protocol import BATCH_BYTES, SIZE, TABLE_BYTES, BadReplyError, receive, send

Field = tuple[str, str, str | None]  # name, type and time zone
USUAL_BATCH_BYTES = 2 << 20
BATCH_OVERHEAD_BYTES = 256  # for each column, so that endless tiny batches reach the limit too


def describe(table: pa.Table) -> list[Field]:
    return [
        (field.name, f"timestamp[{field.type.unit}]", field.type.tz)
        if pa.types.is_timestamp(field.type)
        else (field.name, str(field.type), None)
        for field in table.schema
    ]


def send_table(stream: IO[bytes], table: pa.Table) -> None:
    rows_in_batch = max(USUAL_BATCH_BYTES * table.num_rows // max(table.nbytes, 1), 1024)
    for start in range(0, table.num_rows, rows_in_batch):
        batch = table.slice(start, rows_in_batch)
        send(stream, SIZE.pack(batch.num_rows))
        for column in batch.columns:
            for buffer in pa.concat_arrays(column.chunks).buffers():  # a copy, so that it holds this slice alone
                send(stream, b"" if buffer is None else memoryview(buffer))
    send(stream, b"")


def receive_table(stream: IO[bytes], fields: Sequence[Field], path: Path) -> None:
    schema = _schema(fields)
    with replacing(path) as draft, pa.OSFile(str(draft), "wb") as file, pa.ipc.new_file(file, schema) as writer:
        for batch in _receive_batches(stream, schema):
            writer.write_batch(batch)


def read_table(stream: IO[bytes], fields: Sequence[Field]) -> pa.Table:
    """Receives a table into memory."""
    schema = _schema(fields)
    return pa.Table.from_batches(_receive_batches(stream, schema), schema)


def _schema(fields: Sequence[Field]) -> pa.Schema:
    schema = pa.schema([(name, _plain_type(alias, zone)) for name, alias, zone in fields])
    if len(set(schema.names)) < len(schema):
        raise BadReplyError
    return schema


def _receive_batches(stream: IO[bytes], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    room = TABLE_BYTES * 1.1
    while header := receive(stream, SIZE.size):
        batch = _receive_batch(stream, schema, int.from_bytes(header, "little"))
        if (room := room - batch.get_total_buffer_size() - BATCH_OVERHEAD_BYTES * batch.num_columns) < 0:
            raise BadReplyError
        yield batch


def _receive_batch(stream: IO[bytes], schema: pa.Schema, rows: int) -> pa.RecordBatch:
    if not 0 < rows <= BATCH_BYTES:
        raise BadReplyError
    room, columns = BATCH_BYTES, []
    for kind in schema.types:
        buffers = []
        for _ in range(kind.num_buffers):
            buffers.append(pa.py_buffer(receive(stream, room)))
            room -= buffers[-1].size
        blanks, *values = buffers
        column = pa.Array.from_buffers(kind, rows, [blanks if blanks.size else None, *values])
        column.validate(full=True)
        columns.append(column)
    return pa.record_batch(columns, schema=schema)


def _plain_type(alias: str, zone: str | None) -> pa.DataType:
    kind, types = pa.type_for_alias(alias), pa.types
    if types.is_timestamp(kind):
        kind = pa.timestamp(kind.unit, zone)
        pa.scalar(0, kind).as_py()  # refuses an unknown zone
    elif not (types.is_large_string(kind) or (types.is_primitive(kind) and not types.is_null(kind))):
        raise BadReplyError
    return kind
