"""Keeps conversations and files: a database, and a private folder or an S3 bucket beside it."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import exists, select, update
from sqlalchemy.exc import OperationalError

from agent.errors import SetupError
from agent.records import File, Run
from agent.settings import Settings
from agent.store.blobs import GRACE_SECONDS, Blobs, digest
from agent.store.bucket import Bucket
from agent.store.conversations import Conversations, new_id
from agent.store.database import Database
from agent.store.runs import HEARTBEAT_SECONDS, Claim, Runs
from agent.store.schema import files as listed
from agent.store.schema import store

__all__ = ["HEARTBEAT_SECONDS", "Bucket", "Claim", "Store", "digest", "new_id"]

RESERVE_BYTES = 1 << 20


class Store:
    def __init__(self, settings: Settings) -> None:
        self._home = settings.home
        try:
            self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._home.chmod(0o700)
        except OSError as error:
            raise SetupError(f"{self._home} cannot be used: {error.strerror}. Set FOOTNOTE_HOME.") from error
        self.database = Database(settings, self.explaining_full_disk)
        self.conversations = Conversations(self.database)
        self.runs = Runs(self.database)
        # Whatever a database does not list is swept away, so no two databases may share a place for their files.
        [row] = self.database.read(select(store))
        self.id: str = row.id
        self._deletions: int = row.deletions
        folder = self._home if self.database.is_local else self._home / "team" / self.id
        self.blobs = Blobs(folder, _bucket(settings.files_url, self.id) if settings.files_url else None)

    def follow_deletions(self) -> None:
        """Removes this machine's copies of whatever has been deleted since the last call."""
        if self.blobs.bucket and (deletions := self.database.read(select(store))[0].deletions) != self._deletions:
            self.blobs.sweep(self.conversations.blob_names)
            self._deletions = deletions

    def tidy(self) -> None:
        self.conversations.drop_holds(GRACE_SECONDS)  # Only a crash leaves one so old.
        self.blobs.sweep(self.conversations.blob_names)
        self.blobs.sweep_bucket(self.conversations.blob_names)
        reserve = self._home / "reserve"
        if not reserve.exists():
            with suppress(OSError):
                reserve.write_bytes(os.urandom(RESERVE_BYTES))

    def release(self, files: Iterable[File], runs: Iterable[Run] = ()) -> None:
        """Erases what deleted files and runs left on disk, except bytes that another file still shares."""
        for file in files:
            with self.database.freezing(listed) as connection:  # Nobody may list the same bytes meanwhile.
                if not connection.scalar(select(exists().where(listed.c.sha256 == file.sha256))):
                    self.blobs.delete_file(file.sha256)
        for run in runs:
            self.blobs.delete_results(run.id)
        if self.blobs.bucket:
            self.database.write(update(store).values(deletions=store.c.deletions + 1))
        self.database.forget_deleted()

    @contextmanager
    def explaining_full_disk(self) -> Iterator[None]:
        try:
            yield
        except (OSError, OperationalError) as error:
            if getattr(error, "errno", None) not in (errno.ENOSPC, errno.EDQUOT) and "is full" not in str(error):
                raise
            # Giving up the reserve leaves room to record the failure, and to delete something.
            (self._home / "reserve").unlink(missing_ok=True)
            raise SetupError(f"The disk that holds {self._home} is full. Free some space and try again.") from error


def _bucket(address: str, store_id: str) -> Bucket:
    name, _, prefix = address.removeprefix("s3://").partition("/")
    if not (address.startswith("s3://") and name):
        raise SetupError("FOOTNOTE_FILES_URL is not valid. Write s3://BUCKET or s3://BUCKET/FOLDER.")
    return Bucket(name, f"{prefix.strip('/')}/{store_id}/".lstrip("/"))
