"""Original files, what is derived from them, and step results. With a bucket, this disk holds only copies."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO, cast

import psutil

from agent.core.disk import remove, replacing
from agent.core.errors import NotFoundError
from agent.core.records import File
from agent.store.bucket import Bucket, MissingObjectError

# Each blob goes by the SHA-256 of its file or the id of its run.
_BLOB = re.compile(r"(?:originals|derived)/([0-9a-f]{64})|results/([0-9a-f]{32})/[0-9a-f]{32}\.arrow")
_DRAFT = re.compile(r"[0-9a-f]{32}\.(\d{1,9})\.draft")
_ARROW_ENDING = b"ARROW1"


class Blobs:
    def __init__(self, folder: Path, bucket: Bucket | None = None) -> None:
        self._folder, self.bucket = folder, bucket
        self._checked: dict[Path, tuple[int, int]] = {}  # originals found whole, with their size and time then

    def keep_original(self, content: BinaryIO, sha256: str) -> None:
        """Stores the bytes, in place of any damaged copy. The database must list them already."""
        if self.bucket:
            self.bucket.upload(f"originals/{sha256}", content)
        path = self._folder / "originals" / sha256
        if not self._is_whole_original(path):
            self._discard_damaged(path)
            content.seek(0)
            with replacing(path) as draft, draft.open("wb") as copy:
                shutil.copyfileobj(content, copy, 1 << 20)
        else:
            path.touch()  # On Windows this calls off a removal that is waiting for a reader.
        self._checked[path] = _size_and_time(path)

    def locate(self, file: File) -> tuple[Path, Path]:
        """The file's original, checked against its hash, and its `derived` folder."""
        if path := self._fetched(f"originals/{file.sha256}", self._is_whole_original):
            return path, self.derived(file.sha256)
        raise NotFoundError(f"The stored copy of {file.name} is missing or damaged. Add the file again to mend it.")

    def derived(self, sha256: str) -> Path:
        """A folder for whatever can be rebuilt from the original."""
        return self._folder / "derived" / sha256

    def joint(self, sha256s: Iterable[str]) -> Path:
        """A folder for what is built from several originals. It is erased with any one of them."""
        names = sorted(set(sha256s))
        folder = self._folder / "joint" / hashlib.sha256("".join(names).encode()).hexdigest()[:32]
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            (folder / name).touch()
        return folder

    def results_folder(self, run: str) -> Path:
        """Where a run's steps write their tables."""
        return self._folder / "results" / run

    def keep_result(self, run: str, name: str) -> None:
        """Stores a table that was written in the run's folder."""
        if self.bucket:
            with (path := self.results_folder(run) / name).open("rb") as content:
                self.bucket.upload(self._key(path), content)

    def result(self, run: str, step: int, name: str | None) -> Path:
        if name is None:
            raise NotFoundError("That step has no result table.")
        if path := self._fetched(f"results/{run}/{name}", _is_whole_table):
            return path
        raise NotFoundError(f"The stored result of step {step} is missing or damaged. Run the step again.")

    def on_disk(self) -> set[str]:
        paths = [path for pattern in ("originals/*", "derived/*", "results/*/*") for path in self._folder.glob(pattern)]
        return _names(map(self._key, paths))

    def in_bucket(self) -> set[str]:
        return _names(self.bucket.list("")) if self.bucket else set()

    def remove_from_disk(self, name: str) -> None:
        for mark in list(self._folder.glob(f"joint/*/{name}")):
            remove(mark.parent)
        for kind in ("originals", "derived", "results"):
            self._checked.pop(path := self._folder / kind / name, None)
            remove(path)

    def remove_from_bucket(self, name: str) -> None:
        if self.bucket:
            self.bucket.delete(f"originals/{name}" if len(name) == 64 else f"results/{name}/")

    def remove_dead_drafts(self) -> None:
        """Removes what processes were writing when they died."""
        for pattern in ("originals/*.draft", "derived/**/*.draft", "joint/**/*.draft", "results/*/*.draft"):
            for path in list(self._folder.glob(pattern)):
                if (draft := _DRAFT.fullmatch(path.name)) and not psutil.pid_exists(int(draft[1])):
                    remove(path)

    def _key(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix()

    def _fetched(self, key: str, is_whole: Callable[[Path], bool]) -> Path | None:
        path = self._folder / key
        if self.bucket and not is_whole(path):
            self._discard_damaged(path)
            with suppress(MissingObjectError), replacing(path) as draft, draft.open("wb") as copy:
                self.bucket.download(key, copy)
        return path if is_whole(path) else None

    def _discard_damaged(self, path: Path) -> None:
        if path.exists():
            remove(self.derived(path.name))  # It may have been read from the damaged copy.

    def _is_whole_original(self, path: Path) -> bool:
        """Whether the file matches the hash in its name. It is hashed again only if it has changed."""
        with suppress(FileNotFoundError):
            if self._checked.get(path) != (now := _size_and_time(path)):
                with path.open("rb") as content:
                    if digest(content) != path.name:
                        return False
                self._checked[path] = now
            return True
        return False


def digest(content: BinaryIO) -> str:
    content.seek(0)
    return hashlib.file_digest(cast(BufferedIOBase, content), "sha256").hexdigest()


def _names(keys: Iterator[str]) -> set[str]:
    return {blob[1] or blob[2] for key in keys if (blob := _BLOB.fullmatch(key))}


def _size_and_time(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _is_whole_table(path: Path) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as content:
        content.seek(max(content.seek(0, os.SEEK_END) - len(_ARROW_ENDING), 0))
        return content.read() == _ARROW_ENDING
    return False
