"""The default dataset: one S3 object, read once for everyone and again only when it changes."""

import hashlib
import threading
from contextlib import suppress
from functools import cached_property
from tempfile import TemporaryFile

from agent.errors import NotFoundError, SetupError, UnreadableError
from agent.library import Library, named_among
from agent.records import Corrections, File
from agent.settings import Settings
from agent.store import Bucket, Store

NOBODY = ""  # owns the reading that everyone's copy is made from
ID_PREFIX = "dataset-"


class DefaultDataset:
    def __init__(self, settings: Settings, store: Store, library: Library) -> None:
        self._settings, self._store, self._library = settings, store, library
        self._key = settings.data_file_key or ""
        self._one_at_a_time = threading.Lock()

    def for_owner(self, owner: str) -> File | None:
        if not self._settings.has_dataset:
            return None
        tag, size = self._bucket.version(self._key)
        if size > self._settings.file_mb << 20:
            raise SetupError(f"{self._address} is over {self._settings.file_mb:,} MB. Raise FOOTNOTE_FILE_MB.")
        version = f"{ID_PREFIX}{_digest(self._address + tag)}-"
        with self._one_at_a_time:
            try:
                shared = self._stored(version, NOBODY) or self._read(version)
            except UnreadableError as error:
                raise SetupError(f"The default dataset, {self._address}, cannot be read. {error}") from error
            own = shared.but(id=version + _digest(owner))
            return self._stored(own.id, owner) or self._add(own, owner)

    @cached_property
    def _bucket(self) -> Bucket:
        if not (self._settings.data_bucket_name and self._key):
            raise SetupError("A default dataset needs both DATA_BUCKET_NAME and DATA_FILE_KEY.")
        return Bucket(self._settings.data_bucket_name)

    @property
    def _address(self) -> str:
        return self._bucket.address(self._key)

    def _read(self, version: str) -> File:
        conversations = self._store.conversations
        # Conversations keep the version that they began with.
        self._store.release(conversations.delete_files_like(ID_PREFIX, except_like=version))
        with self._store.explaining_full_disk(), TemporaryFile(dir=self._settings.home) as content:
            self._bucket.download(self._key, content)
            held = conversations.hold_file(self._library.admit(self._key, content, Corrections()), NOBODY)
            try:
                return self._add(named_among(self._library.take_in(held, content).but(id=version), []), NOBODY)
            finally:
                conversations.delete_file(held.id)
                self._store.release([held])

    def _stored(self, file: str, owner: str) -> File | None:
        with suppress(NotFoundError):
            return self._store.conversations.file(file, owner)[0]
        return None

    def _add(self, file: File, owner: str) -> File:
        self._store.conversations.add_file_once(file, owner)
        return file


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
