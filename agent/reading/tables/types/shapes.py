"""Groups a column's cells by their shape, in which `$1,234.50` is `$9,999.99`.

Millions of numbers or dates have a few dozen shapes. So the rules are plain Python, run once for each shape,
and every cell is still checked.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from agent.core.notation.currencies import CURRENCY_SIGNS
from agent.reading.tables.grid import Indexes

_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_PLACEHOLDER = re.compile(
    r"|n/?a|n\.a\.?|n/?m|n\.m\.|nan|nat|null|none|nil|missing|undefined|<na>|\\n|\?|[-–—−]{1,3}|\.{1,3}|…"
    r"|:( [a-z]{1,3})?|\[[a-z]\]|tb[acd]|t\.b\.[acd]\.?|unknown|not (yet )?(available|applicable|known|posted)|k\. ?a\."
    r"|pending|processing|scheduled|authori[sz]ed|not (yet )?booked"
    r"|uncleared|reserved|offen|vorgemerkt|ausstehend|en (attente|cours)|pendi?ente|in attesa"
    r"|in behandeling|reserv(erat|ert|eret)"
    r"|#(n/a|div/0!|value!|ref!|name\?|num!|null!|spill!|calc!|nv|wert!|bezug!)",
    re.IGNORECASE,
)


def is_placeholder(shape: str) -> bool:
    """Whether a shape stands for a missing number or date. Accountants put a currency sign before their dashes."""
    return _PLACEHOLDER.fullmatch(shape.strip(CURRENCY_SIGNS + "% \xa0")) is not None


@dataclass(frozen=True)
class CellShapes:
    """Trimmed cells as bytes, with the shape of each."""

    data: bytes
    offsets: Indexes  # where each cell starts in `data`, and where the last ends
    shapes: list[str]
    shape_ids: NDArray[np.int32]
    picks: NDArray[np.int32] | None  # each row's cell, where repeated cells are held once

    @classmethod
    def of(cls, column: pa.ChunkedArray, repetitive: bool) -> Self:
        if repetitive:
            encoded = pc.dictionary_encode(column, null_encoding="encode").combine_chunks()
            cells = pa.chunked_array([encoded.dictionary])
            return replace(cls.of(cells, repetitive=False), picks=encoded.indices.to_numpy())
        data, offsets = _joined(column)
        shapes = pc.dictionary_encode(strings(offsets, _shape_bytes(data, offsets)))
        if not pc.utf8_trim_whitespace(shapes.dictionary).equals(shapes.dictionary):
            return cls.of(pc.utf8_trim_whitespace(column), repetitive=False)
        return cls(data, offsets, shapes.dictionary.to_pylist(), shapes.indices.to_numpy(), None)

    def placeholders(self) -> list[str]:
        return [shape for shape in self.shapes if shape and is_placeholder(shape)]

    def by_cell(self, by_shape: Sequence[Any], dtype: type) -> NDArray[Any]:
        return np.array(by_shape, dtype=dtype).take(self.shape_ids)

    def by_row(self, by_cell: NDArray[Any]) -> NDArray[Any]:
        return by_cell if self.picks is None else by_cell.take(self.picks)

    def rows_where(self, by_shape: Sequence[bool]) -> Indexes:
        return np.flatnonzero(self.by_row(self.by_cell(by_shape, bool)))


def strings(offsets: Indexes, data: Any) -> pa.Array:
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def _joined(column: pa.ChunkedArray) -> tuple[bytes, Indexes]:
    """The cells' bytes end to end, taken from Arrow's buffers in one copy."""
    pieces, offsets, done = [], np.zeros(len(column) + 1, np.int64), 0
    for chunk in column.cast(pa.string()).fill_null("").chunks:
        if len(chunk):
            own = np.frombuffer(chunk.buffers()[1], np.int32, len(chunk) + 1, chunk.offset * 4)
            pieces.append(memoryview(chunk.buffers()[2] or b"")[own[0] : own[-1]])
            np.add(own[1:], offsets[done] - own[0], out=offsets[done + 1 : done + len(own)])
            done += len(chunk)
    return b"".join(pieces), offsets


def _shape_bytes(data: bytes, offsets: Indexes) -> bytearray:
    shapes = bytearray(data).translate(_NINES)
    view = np.frombuffer(shapes, np.uint8)
    leading_zero = np.ones(len(data) + 1, dtype=bool)
    np.not_equal(view, ord("9"), out=leading_zero[1:])
    leading_zero[offsets] = True
    leading_zero[:-1] &= np.frombuffer(data, np.uint8) == ord("0")
    view[np.flatnonzero(leading_zero[:-1])] = ord("0")
    return shapes
