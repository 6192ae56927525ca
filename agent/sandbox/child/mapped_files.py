"""A file system through which DuckDB reads the files that Windows hands to a confined process, which has no paths."""

import errno
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
from fsspec import AbstractFileSystem


class MappedFiles(AbstractFileSystem):  # type: ignore[misc]
    protocol = "mapped"
    cachable = False

    def __init__(self, contents: Mapping[str, Any]) -> None:
        """`contents` has each file's bytes, or a mapping of them, by its name."""
        super().__init__()
        self._contents = contents

    def url(self, name: str) -> str:
        return f"{self.protocol}://{name}"

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        return {"name": self._strip_protocol(path), "size": len(self._content(path)), "type": "file"}

    def glob(self, path: str, *_: Any, **__: Any) -> list[str]:
        return [self._strip_protocol(path)] if self.exists(path) else []

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)

    def _open(self, path: str, *_: Any, **__: Any) -> pa.BufferReader:
        return pa.BufferReader(pa.py_buffer(self._content(path)))

    def _content(self, path: str) -> Any:
        if (name := self._strip_protocol(path)) not in self._contents:
            raise FileNotFoundError(errno.ENOENT, "No such file", path)
        return self._contents[name]
