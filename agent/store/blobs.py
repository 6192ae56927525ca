"""Original files, what is derived from them, and step results. With a bucket, this disk holds only copies."""

import hashlib
import shutil
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO, cast
from uuid import uuid4

import psutil

from agent.disk import replacing
from agent.errors import NotFoundError
from agent.store.bucket import Bucket, MissingObjectError

# A file is stored before the database lists it, for as long as it takes to read.
GRACE_SECONDS = 6 * 3600


class Blobs:
    def __init__(self, folder: Path, bucket: Bucket | None = None) -> None:
        self._folder, self.bucket = folder, bucket

    def keep_original(self, content: BinaryIO, sha256: str | None = None) -> str:
        """Stores the bytes, and returns their SHA-256."""
        sha256 = sha256 or digest(content)
        if self.bucket:  # First, since a copy of what the bucket lacks is swept away.
            self.bucket.upload(f"originals/{sha256}", content)
        path = self._folder / "originals" / sha256
        if path.exists():
            path.touch()  # Its grace begins again.
        else:
            content.seek(0)
            with replacing(path) as draft, draft.open("wb") as copy:
                shutil.copyfileobj(content, copy, 1 << 20)
        return sha256

    def original(self, sha256: str) -> Path:
        path = self._fetched(f"originals/{sha256}")
        if not path.exists():
            raise NotFoundError("This file's contents are no longer in the store. Add the file again.")
        return path

    def derived(self, sha256: str) -> Path:
        """A folder for whatever can be rebuilt from the original."""
        return self._folder / "derived" / sha256

    def new_result(self, run: str) -> Path:
        """A retried run uses its step numbers again. Names are never reused, so no machine's copy goes stale."""
        return self._folder / "results" / run / f"{uuid4().hex}.arrow"

    def keep_result(self, path: Path) -> str:
        """Stores what was written at a `new_result`, and returns its name."""
        if self.bucket:
            with path.open("rb") as content:
                self.bucket.upload(path.relative_to(self._folder).as_posix(), content)
        return path.name

    def result(self, run: str, name: str | None) -> Path:
        if name is None:
            raise NotFoundError("That step has no result table.")
        return self._fetched(f"results/{run}/{name}")

    def delete_file(self, sha256: str) -> None:
        _remove(self.derived(sha256))
        self._delete(f"originals/{sha256}")

    def delete_results(self, run: str) -> None:
        self._delete(f"results/{run}/")

    def sweep(self, listed: Callable[[], Collection[str]]) -> None:
        """Removes from this disk what a crash left, and copies of what another machine has deleted."""
        paths = [path for kind in ("originals", "derived", "results") for path in self._folder.glob(f"{kind}/*")]
        names = listed()  # Asked second, so that whatever is being added meanwhile counts as listed.
        for path in paths:
            with suppress(FileNotFoundError):  # Someone else was quicker.
                for draft in [path] if path.suffix == ".draft" else list(path.rglob("*.draft")):
                    if not psutil.pid_exists(int(draft.suffixes[-2][1:])):
                        _remove(draft)
                if path.name not in names and (_is_old(path.stat().st_mtime) or self._was_deleted(path)):
                    _remove(path)

    def sweep_bucket(self, listed: Callable[[], Collection[str]]) -> None:
        """Finishes deletions that a crash or an outage cut short."""
        if self.bucket:
            names = listed()
            for key, written in self.bucket.list(""):
                if _is_old(written) and Path(key).parent.name not in names and Path(key).name not in names:
                    self.bucket.delete(key)

    def _was_deleted(self, unlisted: Path) -> bool:
        return bool(self.bucket and unlisted.suffix != ".draft" and not self.bucket.has(f"originals/{unlisted.name}"))

    def _fetched(self, key: str) -> Path:
        path = self._folder / key
        if self.bucket and not path.exists():
            with suppress(MissingObjectError), replacing(path) as draft, draft.open("wb") as copy:
                self.bucket.download(key, copy)
        return path

    def _delete(self, key: str) -> None:
        _remove(self._folder / key)
        if self.bucket:
            self.bucket.delete(key)


def digest(content: BinaryIO) -> str:
    content.seek(0)
    return hashlib.file_digest(cast(BufferedIOBase, content), "sha256").hexdigest()


def _is_old(written: float) -> bool:
    return written < time.time() - GRACE_SECONDS


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
