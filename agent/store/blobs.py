"""Original files, what is derived from them, and step results, in the data folder."""

import hashlib
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from agent.disk import replacing
from agent.errors import NotFoundError

# A file is on disk before the database lists it, for as long as it takes to read.
GRACE_SECONDS = 6 * 3600


class Blobs:
    def __init__(self, home: Path) -> None:
        self._home = home

    def keep_original(self, content: BinaryIO) -> str:
        """Stores the bytes, and returns their SHA-256."""
        content.seek(0)
        sha256 = hashlib.file_digest(content, "sha256").hexdigest()  # type: ignore[call-overload]
        path = self._home / "originals" / sha256
        if not path.exists():
            content.seek(0)
            with replacing(path) as draft, draft.open("wb") as copy:
                shutil.copyfileobj(content, copy, 1 << 20)
        return sha256

    def original(self, sha256: str) -> Path:
        path = self._home / "originals" / sha256
        if not path.exists():
            raise NotFoundError("This file's contents are no longer in the store. Add the file again.")
        return path

    def derived(self, sha256: str) -> Path:
        """A folder for whatever can be rebuilt from the original."""
        return self._home / "derived" / sha256

    def result(self, run: str, step: int) -> Path:
        return self._home / "results" / run / f"{step}.arrow"

    def delete_file(self, sha256: str) -> None:
        _remove(self._home / "originals" / sha256)
        _remove(self.derived(sha256))

    def delete_results(self, run: str) -> None:
        _remove(self._home / "results" / run)

    def sweep(self, listed: Collection[str]) -> None:
        """Removes what a crash left: half-written drafts, and whatever the database does not list."""
        for folder in ("originals", "derived", "results"):
            with suppress(FileNotFoundError):  # Someone else was quicker.
                for draft in self._home.glob(f"{folder}/**/*.draft"):
                    if not psutil.pid_exists(int(draft.suffixes[-2][1:])):
                        _remove(draft)
                for path in self._home.glob(f"{folder}/*"):
                    if path.name not in listed and path.stat().st_mtime < time.time() - GRACE_SECONDS:
                        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
