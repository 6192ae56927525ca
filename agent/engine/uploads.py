"""The one path by which a file comes in: check it, list it as pending, store its bytes, and read it."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import BinaryIO

from agent.core.callbacks import Progress, ignore
from agent.core.errors import UnreadableError
from agent.core.records import Corrections, File
from agent.reading.library import KINDS, Library
from agent.reading.naming import named_among
from agent.store import Store, digest, new_id


@dataclass(frozen=True)
class Uploads:
    store: Store
    library: Library
    most_mb: int
    inspect_database: Callable[[File], File] = lambda file: file

    @contextmanager
    def pending(
        self,
        owner: str,
        name: str,
        content: BinaryIO,
        corrections: Corrections | None = None,
        progress: Progress = ignore,
    ) -> Iterator[File]:
        """Yields the file as read. Afterwards its bytes stay only if the block has listed it for good.

        Meanwhile it is listed as pending, so that deleting another file with the same bytes does not take them away.
        """
        listing = self.store.conversations
        file = self._checked(plain_name(name), content).but(corrections=corrections or Corrections())
        listing.add_file(file, owner, None, is_pending=True)
        try:
            with self.store.explaining_disk_faults():
                self.store.blobs.keep_original(content, file.sha256)
                file = self.inspect_database(file) if file.kind == "database" else file
                listing.update_file(file := named_among(self.library.read(file, progress), []))
            yield file
        finally:
            if listing.shares_bytes(file):
                listing.delete_file(file.id)
            else:
                self.store.delete(None, [file], [], whole=False)

    def _checked(self, name: str, content: BinaryIO) -> File:
        kind, size = KINDS.get(PurePosixPath(name).suffix.lower()), content.seek(0, 2)
        if kind is None:
            raise UnreadableError(f"{name} is not a kind of file that Footnote reads: {', '.join(sorted(KINDS))}.")
        if size > self.most_mb << 20:
            is_source = kind == "database" or name.lower().endswith(".parquet")
            in_place = ", or add its path as a source, to query it where it lies" * is_source
            raise UnreadableError(f"{name} is over the limit of {self.most_mb:,} MB. Raise FOOTNOTE_FILE_MB{in_place}.")
        return File(id=new_id(), name=name, kind=kind, sha256=digest(content), size=size)


def plain_name(name: str) -> str:
    """A file's name without its folders or any unprintable character."""
    return "".join(filter(str.isprintable, re.split(r"[/\\]", name)[-1])).strip()[-200:]
