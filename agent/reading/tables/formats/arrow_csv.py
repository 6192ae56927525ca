"""Reads delimited text with Arrow's parser, which is many times faster than Python's but takes rows of one width."""

import io
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from agent.reading.tables.formats.separators import Dialect

Columns = list[pa.ChunkedArray]

_LONGEST_FOOT = 60  # lines
_FOOT_BYTES = 2**16


class EvenRows(NamedTuple):
    columns: Columns
    foot: list[str]  # the closing lines, from the first of another width

    def has_line_breaks(self) -> bool:
        buffers = (chunk.buffers()[2] for column in self.columns for chunk in column.chunks)
        return any(data and np.frombuffer(data, np.uint8).min() <= ord("\r") for data in buffers)


def read_even_rows(path: Path, encoding: str, dialect: Dialect, skip: int, width: int, quotes: bool) -> EvenRows | None:
    """The rows after the first `skip` lines; None if one of another width lies anywhere but at the foot."""
    names = [str(at) for at in range(width)]
    uneven: list[str] = []

    def note(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row.text)
        return "skip" if len(uneven) < _LONGEST_FOOT else "error"

    try:
        with pa.OSFile(str(path)) as file:
            table = pyarrow.csv.read_csv(
                file,
                pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, encoding=encoding.removesuffix("-sig")),
                pyarrow.csv.ParseOptions(
                    delimiter=dialect.delimiter,
                    quote_char=dialect.quotechar,
                    escape_char=dialect.escapechar or False,
                    newlines_in_values=quotes,
                    ignore_empty_lines=False,
                    invalid_row_handler=note,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=encoding.startswith("utf-8"),  # any other has just been converted
                ),
            )
    except pa.ArrowInvalid:
        return None
    if not uneven:
        return EvenRows(table.columns, [])
    closing = _closing_lines(path, encoding)[-(len(table) + len(uneven)) :]
    foot = list(dropwhile(lambda line: line.rstrip("\r\n") not in uneven, closing))
    if sum(line.rstrip("\r\n") in uneven for line in foot) != len(uneven):
        return None
    if any(line.count(dialect.quotechar) % 2 for line in foot):  # a value runs over lines, so lines are not rows
        return None
    return EvenRows(table[: len(table) + len(uneven) - len(foot)].columns, foot)


def _closing_lines(path: Path, encoding: str) -> list[str]:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _FOOT_BYTES))
        return list(io.StringIO(file.read().decode(encoding, "replace"), newline=""))[1:][-_LONGEST_FOOT:]
