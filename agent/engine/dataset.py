"""The default dataset: one S3 object, read once for everyone and again only when it changes."""

import hashlib
import threading
import time
from contextlib import suppress
from functools import cached_property
from tempfile import TemporaryFile

from agent.core.errors import NotFoundError, SetupError, UnreadableError
from agent.core.records import File
from agent.core.records.files import unpacked
from agent.core.settings import Settings
from agent.engine.uploads import Uploads
from agent.store import Bucket, Store

NOBODY = ""  # owns the reading that everyone's copy is made from
ID_PREFIX = "dataset-"
GRACE_SECONDS = 60  # A version that was handed out is kept at least so long, for its conversation to take it up.


class DefaultDataset:
    def __init__(self, settings: Settings, store: Store, uploads: Uploads) -> None:
        self._settings, self._store, self._uploads = settings, store, uploads
        self._key = settings.data_file_key or ""
        self._address = f"s3://{settings.data_bucket_name}/{self._key}"
        self._one_at_a_time = threading.Lock()
        self._kept_until = {ID_PREFIX: 0.0}  # by how ids begin, so this one stands for all from before a restart

    def for_owner(self, owner: str) -> File | None:
        if not self._settings.has_dataset:
            return None
        tag, size = self._bucket.version(self._key)
        if size > self._settings.file_mb << 20:
            raise SetupError(f"{self._address} is over {self._settings.file_mb:,} MB. Raise FOOTNOTE_FILE_MB.")
        with self._one_at_a_time:
            try:
                shared = self._stored(self._version(tag), NOBODY) or self._read()
            except UnreadableError as error:
                raise SetupError(f"The default dataset, {self._address}, cannot be read. {error}") from error
            self._delete_replaced(shared.id)
            self._kept_until[shared.id] = time.monotonic() + GRACE_SECONDS
            own = shared.but(id=shared.id + _digest(owner))
            return self._stored(own.id, owner) or self._store.conversations.add_file_once(own, owner)

    @cached_property
    def _bucket(self) -> Bucket:
        if not (self._settings.data_bucket_name and self._key):
            raise SetupError("A default dataset needs both DATA_BUCKET_NAME and DATA_FILE_KEY.")
        return Bucket(self._settings.data_bucket_name, subject=self._address)

    def _version(self, tag: str) -> str:
        return f"{ID_PREFIX}{_digest(self._address + tag)}-"

    def _delete_replaced(self, current: str) -> None:
        """Deletes older versions that nobody was just handed. A conversation keeps the one that it began with."""
        for version, until in list(self._kept_until.items()):
            if version != current and until <= time.monotonic():
                self._store.delete_files(self._store.conversations.files_like(version, but=current))
                del self._kept_until[version]

    def _read(self) -> File:
        with self._store.explaining_disk_faults(), TemporaryFile(dir=self._settings.home) as content:
            version = self._version(self._bucket.download(self._key, content))  # It may have changed again.
            with self._uploads.pending(NOBODY, self._key, content) as file:
                first, *others = unpacked([file])
                if others:
                    raise UnreadableError(f"{file.name} holds several files, and a dataset is one.")
                return self._store.conversations.add_file_once(first.but(id=version), NOBODY)

    def _stored(self, file: str, owner: str) -> File | None:
        with suppress(NotFoundError):
            return self._store.conversations.file(file, owner)[0]
        return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
