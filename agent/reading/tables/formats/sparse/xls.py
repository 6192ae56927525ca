"""Finds and moves the cells of .xls sheets. The records are those of Microsoft's [MS-XLS]."""

import io
import struct
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from agent.reading.tables.formats.sparse.extent import Extent, Places, extent_of, stated_extent

_SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")
_END, _PASSWORD, _SHEET, _NUMBERS, _DIMENSIONS = 0x0A, 0x2F, 0x85, 0xBD, 0x200
_FORMULA, _NO_RESULT = 0x06, bytes.fromhex("030000000000ffff")
_CELLS = {_FORMULA, _NUMBERS, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E}  # which begin with their row and column


class Stream(NamedTuple):
    name: str
    content: bytes


def stream_of(path: Path) -> Stream | None:
    """The workbook's records, if the file is an .xls."""
    with path.open("rb") as file:
        if file.read(len(_SIGNATURE)) != _SIGNATURE:
            return None
        from olefile import OleFileIO

        with OleFileIO(file) as container:
            name = next(filter(container.exists, ("Workbook", "Book")), None)
            return Stream(name, container.openstream(name).read()) if name else None


def measure(stream: Stream) -> list[Extent]:
    starts = _starts(stream.content)
    ends = (min((other for other in starts if other > start), default=len(stream.content)) for start in starts)
    return [_measure(stream.content, start, end) for start, end in zip(starts, ends, strict=True)]


def rewritten(path: Path, stream: Stream, places: dict[int, Places]) -> io.BytesIO:
    from olefile import OleFileIO

    moved, starts = bytearray(stream.content), _starts(stream.content)
    for sheet, each in places.items():
        for kind, at, size in _records(stream.content, starts[sheet]):
            if kind == _DIMENSIONS:  # by which calamine reserves memory
                moved[at : at + size] = bytes(size)
            elif kind in _CELLS:
                row, column = struct.unpack_from("<HH", moved, at)
                struct.pack_into("<HH", moved, at, each.row(row), each.column(column))
                if kind == _NUMBERS:
                    struct.pack_into("<H", moved, at + size - 2, each.column(column) + _count(kind, size) - 1)
    with OleFileIO(copy := io.BytesIO(path.read_bytes()), write_mode=True) as container:
        container.write_stream(stream.name, bytes(moved))
    copy.seek(0)
    return copy


def lacks_results(stream: Stream) -> bool:
    """Whether it has formulas and every one gives empty text, which is what libraries write in place of a result."""
    content = stream.content
    records = (each for start in _starts(content) for each in _records(content, start)) if _NO_RESULT in content else ()
    return {content[at + 6 : at + 14] for kind, at, _ in records if kind == _FORMULA} == {_NO_RESULT}


def _starts(content: bytes) -> list[int]:
    """Where each sheet begins. After a password nothing can be read."""
    records = takewhile(lambda record: record[0] != _PASSWORD, _records(content, 0))
    return [struct.unpack_from("<I", content, at)[0] for kind, at, _ in records if kind == _SHEET]


def _measure(content: bytes, start: int, end: int) -> Extent:
    found = (at for kind, at, size in _records(content, start) if (kind, size) == (_DIMENSIONS, 14))
    if at := next(found, None):
        _, height, _, width = struct.unpack_from("<IIHH", content, at)
        if extent := stated_extent(height * width, end - start):
            return extent
    return extent_of(_filled(content, start))


def _filled(content: bytes, start: int) -> Iterator[tuple[int, int]]:
    for kind, at, size in _records(content, start):
        if kind in _CELLS:
            row, first = struct.unpack_from("<HH", content, at)
            for column in range(first, first + _count(kind, size)):
                yield row, column


def _count(kind: int, size: int) -> int:
    return (size - 6) // 6 if kind == _NUMBERS else 1


def _records(content: bytes, at: int) -> Iterator[tuple[int, int, int]]:
    """Each record's kind, where its data begins, and its size, to the end of that sheet."""
    kind = None
    while at + 4 <= len(content) and kind != _END:
        kind, size = struct.unpack_from("<HH", content, at)
        yield kind, at + 4, size
        at += 4 + size
