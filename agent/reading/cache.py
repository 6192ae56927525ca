"""Keeps what was read from a file, and reads it again if what was kept is missing or damaged.

Everyone who has the same bytes shares a cache, so nothing in it may depend on what they call the file.
"""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

from agent.core.disk import remove, replacing

if TYPE_CHECKING:
    import pyarrow as pa

_END_BYTES = 2**14


class Entry(NamedTuple):
    value: Any  # as JSON holds it
    tables: list[Path]  # Arrow files


@dataclass(frozen=True)
class Cache:
    """One reader's part of a file's private folder. Other versions of that part are removed."""

    folder: Path
    reader: str
    version: int

    def value(self, key: str, make: Callable[[], Any]) -> Any:
        return self.entry(key, lambda: (make(), [])).value

    def entry(self, key: str, make: Callable[[], tuple[Any, Sequence[pa.Table]]]) -> Entry:
        """A value and the tables that go with it, from `make` unless all of it is kept and whole."""
        if kept := self.find(key):
            return kept
        value, tables = make()
        return self.find(key) or self._save(key, value, tables)  # someone else may have been quicker

    def file(self, name: str, write: Callable[[Path], object]) -> Path:
        """A file of any format, from `write` unless it is kept and whole."""
        path = self._own / name
        with suppress(OSError):
            if (kept := self.find(name)) and kept.value == _fingerprint(path):
                return path
        with replacing(path) as draft:
            write(draft)
            fingerprint = _fingerprint(draft)
        self._save(name, fingerprint, [])
        return path

    def find(self, key: str) -> Entry | None:
        with suppress(OSError):
            checksum, _, content = (self._own / f"{key}.entry").read_bytes().partition(b"\n")
            if checksum == _checksum(content):
                value, tables = json.loads(content)
                if all(_fingerprint(self._own / name) == expected for name, expected in tables.items()):
                    return Entry(value, [self._own / name for name in tables])
        return None

    @property
    def _own(self) -> Path:
        return self.folder / f"{self.reader}-{self.version}"

    def _save(self, key: str, value: Any, tables: Sequence[pa.Table]) -> Entry:
        self._remove_other_versions()
        paths = [self._write_table(table) for table in tables]
        content = json.dumps([value, {path.name: _fingerprint(path) for path in paths}]).encode("ascii")
        with replacing(self._own / f"{key}.entry") as draft:
            draft.write_bytes(_checksum(content) + b"\n" + content)
        return Entry(value, paths)

    def _write_table(self, table: pa.Table) -> Path:
        """Always under a new name: a step may have the old file mapped, and Windows would not replace it."""
        from agent.core.frames import write_table  # pandas is slow to import, and only tables need it

        write_table(table, path := self._own / f"{uuid4().hex}.arrow")
        return path

    def _remove_other_versions(self) -> None:
        for path in set(self.folder.glob(f"{self.reader}-*")) - {self._own}:
            with suppress(OSError):
                remove(path)


def _checksum(content: bytes) -> bytes:
    return b"%08x" % zlib.crc32(content)


def _fingerprint(path: Path) -> list[int]:
    """A file's size and a checksum of its two ends, so that the cost of a check does not grow with the table."""
    with path.open("rb") as file:
        start, size = file.read(_END_BYTES), file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _END_BYTES))
        return [size, zlib.crc32(start + file.read())]
