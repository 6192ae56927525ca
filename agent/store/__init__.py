"""Keeps conversations and files: a database, and a private folder or an S3 bucket beside it."""

import threading
from collections.abc import Callable, Iterable, Sequence

from sqlalchemy import delete, exists, insert, select, update

from agent.core.disk import remove
from agent.core.errors import SetupError
from agent.core.records import File, Run
from agent.core.settings import Settings
from agent.store.blobs import Blobs, digest
from agent.store.bucket import Bucket
from agent.store.conversations import Conversations, new_id
from agent.store.database import Database
from agent.store.folder import DataFolder, DiskFullError
from agent.store.replies import Replies
from agent.store.runs import HEARTBEAT_SECONDS, Lease, Runs
from agent.store.schema import discarded, store
from agent.store.schema import files as listed
from agent.store.sign_ins import SignIns
from agent.store.write_ups import WriteUps

__all__ = ["HEARTBEAT_SECONDS", "Bucket", "Lease", "Store", "digest", "new_id"]

LONGEST_UPLOAD_SECONDS = 6 * 3600


class Store:
    """The database and the stored bytes. A file or run is always listed before its bytes are written."""

    def __init__(self, settings: Settings) -> None:
        self._folder = DataFolder(settings.home, is_shared=settings.has_login)
        self.explaining_disk_faults = self._folder.explaining_faults
        try:
            self.database = Database(settings, self._folder.explaining_faults)
        except DiskFullError:  # That gave up a reserve, and the app must open for anything to be deleted.
            self.database = Database(settings, self._folder.explaining_faults)
        self.conversations = Conversations(self.database)
        self.runs = Runs(self.database)
        self.replies = Replies(self.database)
        self.sign_ins = SignIns(self.database)
        self.write_ups = WriteUps(self.database)
        # Whatever a database does not list is swept away, so no two databases may share a place for their files.
        [row] = self.database.read(select(store))
        self.id: str = row.id
        self._deletions: int = row.deletions
        self._bucket_is_behind = threading.Event()
        folder = settings.home if self.database.is_local else settings.home / "team" / self.id
        self.blobs = Blobs(folder, _bucket(settings.files_url, self.id) if settings.files_url else None)

    def delete(self, conversation: str | None, files: Sequence[File], runs: Sequence[Run], *, whole: bool) -> None:
        """Deletes those files and runs of a conversation, or the `whole` of it, even from a full disk."""

        def unlist() -> None:
            if names := _blob_names(files, runs):  # so that `tidy` can finish what a crash cuts short
                self.database.write(insert(discarded).values([{"name": name} for name in names]))
            if conversation:
                self.runs.delete(conversation, [run.id for run in runs])
                self.replies.forget_unplaced(conversation)
            if conversation and whole:
                self.conversations.delete(conversation)
            else:
                for file in files:
                    self.conversations.delete_file(file.id)

        try:
            unlist()
        except DiskFullError:  # The database needs room even to forget.
            self._folder.give_up_reserve()
            for file in files:
                remove(self.blobs.derived(file.sha256))
            if conversation:
                self.runs.delete_row_by_row(conversation, [run.id for run in runs])
            unlist()
        try:
            self.release(files, runs)
        except SetupError as error:
            raise SetupError(f"It is deleted, but its stored copy will be erased only later. {error}") from error

    def delete_files(self, files: Sequence[File]) -> None:
        """Deletes files, and nothing else of any conversation."""
        self.delete(None, files, [], whole=False)

    def release(self, files: Iterable[File], runs: Iterable[Run] = ()) -> None:
        """Erases what deleted files and runs left behind, except bytes that another file still shares."""
        names = _blob_names(files, runs)
        self._erase(names, self.blobs.remove_from_disk)
        self.database.truncate_log()
        if self.blobs.bucket:
            self.database.write(update(store).values(deletions=store.c.deletions + 1))
            try:
                self._erase(names, self.blobs.remove_from_bucket)
            except SetupError:  # The deletion stands, and is finished when the bucket is back.
                self._bucket_is_behind.set()

    def follow_deletions(self) -> None:
        """Erases this machine's copies of what another has deleted, and what an outage kept in the bucket."""
        if self.blobs.bucket and (deletions := self.database.read(select(store))[0].deletions) != self._deletions:
            self._sweep(self.blobs.on_disk(), self.blobs.remove_from_disk)
            self._deletions = deletions
        if self._bucket_is_behind.is_set():
            self._bucket_is_behind.clear()
            try:
                self._sweep(self.blobs.in_bucket(), self.blobs.remove_from_bucket)
            except SetupError:
                self._bucket_is_behind.set()

    def tidy(self) -> None:
        """Clears up after a crash."""
        if abandoned := self.conversations.abandoned_uploads(LONGEST_UPLOAD_SECONDS):
            self.delete_files(abandoned)
        self.blobs.remove_dead_drafts()
        names = {row.name for row in self.database.read(select(discarded))} - self.conversations.blob_names()
        if self.database.is_local:  # One person's folder may hold files of their own, so it is not searched.
            self._erase(names, self.blobs.remove_from_disk)
        else:
            self._sweep(self.blobs.on_disk(), self.blobs.remove_from_disk)
        if names:
            self.database.write(delete(discarded).where(discarded.c.name.in_(names)))
        self._folder.keep_reserve()
        self._sweep(self.blobs.in_bucket(), self.blobs.remove_from_bucket)

    def _sweep(self, found: set[str], erase: Callable[[str], None]) -> None:
        """Erases those that are not listed. The list is read last, so whatever is being added counts."""
        if found:
            self._erase(found - self.conversations.blob_names(), erase)

    def _erase(self, names: Iterable[str], erase: Callable[[str], None]) -> None:
        for name in names:
            with self.database.locking(listed) as connection:  # Nobody may list the same bytes meanwhile.
                if not connection.scalar(select(exists().where(listed.c.sha256 == name))):
                    erase(name)


def _blob_names(files: Iterable[File], runs: Iterable[Run]) -> set[str]:
    return {*(file.sha256 for file in files), *(run.id for run in runs)}


def _bucket(address: str, store_id: str) -> Bucket:
    name, _, prefix = address.removeprefix("s3://").partition("/")
    if not (address.startswith("s3://") and name):
        raise SetupError("FOOTNOTE_FILES_URL is not valid. Write s3://BUCKET or s3://BUCKET/FOLDER.")
    return Bucket(name, f"{prefix.strip('/')}/{store_id}/".lstrip("/"))
