"""Takes the files out of an archive or a mail, within limits. No path in one is ever used as a path on disk."""

import gzip
import io
import re
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO, NamedTuple, cast

from agent.core.errors import UnreadableError
from agent.reading.naming import plain_name

MOST_MEMBERS = 500
MOST_DEPTH = 4  # a gzipped file in a zip, in a mail that was forwarded as an attachment

_BLOCK = 1 << 20
# What a system adds to a folder or a mail of its own accord.
_CLUTTER = re.compile(r"(^|[/\\])(__MACOSX[/\\].*|(\.|~\$)[^/\\]*|thumbs\.db|desktop\.ini|smime\.p7s)$", re.IGNORECASE)


class Member(NamedTuple):
    folders: tuple[str, ...]  # outermost first; an inner archive counts as one
    name: str
    content: BinaryIO  # open only until the next member is asked for


class _Entry(NamedTuple):
    path: str
    size: int  # as the archive states it, or 0
    open: Callable[[], AbstractContextManager[IO[bytes] | io.BufferedIOBase]]
    is_message: bool = False  # a mail's own text, which has nothing more to unpack

    @property
    def is_archive(self) -> bool:
        return not self.is_message and _suffix(plain_name(self.path)) in _FORMATS


class _OverLimitError(UnreadableError):
    """Refuses the whole archive, where any other fault leaves out only one member."""


@dataclass
class Unpacker:
    """Unpacks one upload. Its limits hold for all that is inside, at any depth."""

    name: str
    most_mb: int
    left_out: list[str] = field(default_factory=list)  # why, for each member that could not be taken out
    _files: int = 0
    _archives: int = 0  # inside this one
    _bytes: int = 0

    def members(self, content: BinaryIO) -> Iterator[Member]:
        return self._members(self.name, content, (), 1)

    def _members(self, name: str, content: BinaryIO, folders: tuple[str, ...], depth: int) -> Iterator[Member]:
        if depth > MOST_DEPTH:
            raise _OverLimitError(f"{self.name} has archives more than {MOST_DEPTH} deep. Add the inner ones instead.")
        content.seek(0)
        with _naming_damage(name):
            listed = (entry for entry in _FORMATS[_suffix(name)](name, content) if not _CLUTTER.search(entry.path))
            entries = list(islice(listed, 2 * MOST_MEMBERS + 1))
        self._archives += sum(entry.is_archive for entry in entries)
        self._files += sum(not entry.is_archive for entry in entries)
        if max(self._files, self._archives) > MOST_MEMBERS:
            raise _OverLimitError(f"{self.name} holds more than the limit of {MOST_MEMBERS} files. Split it.")
        self._check_size(self._bytes + sum(entry.size for entry in entries))
        own = (PurePosixPath(name).stem,) if depth > 1 and _FORMATS[_suffix(name)] is not _gzipped else ()
        for entry in entries:
            *inner, member = map(plain_name, re.split(r"[/\\]", entry.path))
            place = (*folders, *(() if entry.is_message else own), *(each for each in inner if each.strip(".")))
            try:
                with self._copied(entry, member) as copy:
                    if entry.is_archive:
                        yield from self._members(member, copy, place, depth + 1)
                    else:
                        yield Member(place, member, copy)
            except _OverLimitError:
                raise
            except UnreadableError as error:
                self.left_out.append(str(error))

    @contextmanager
    def _copied(self, entry: _Entry, name: str) -> Iterator[BinaryIO]:
        """The entry's bytes, counted as they come, since an archive can misstate their size."""
        with SpooledTemporaryFile(16 * _BLOCK) as copy:
            for block in _blocks(entry, name):
                self._bytes += len(block)
                self._check_size(self._bytes)
                copy.write(block)
            yield cast(BinaryIO, copy)

    def _check_size(self, size: int) -> None:
        if size > self.most_mb << 20:
            limit = f"the limit of {self.most_mb:,} MB"
            raise _OverLimitError(f"{self.name} unpacks to more than {limit}. Split it, or raise FOOTNOTE_FILE_MB.")


def _blocks(entry: _Entry, name: str) -> Iterator[bytes]:
    with _naming_damage(name), entry.open() as source:
        yield from iter(partial(source.read, _BLOCK), b"")


@contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        raise UnreadableError(f"{name} {error}") from None
    except Exception as error:  # decoders raise nearly anything on bad bytes
        raise UnreadableError(f"{name} is damaged, or is not what its extension says. Get a new copy.") from error


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _zipped(_: str, content: BinaryIO) -> Iterator[_Entry]:
    def opened(info: zipfile.ZipInfo) -> IO[bytes]:
        if info.flag_bits & 1:
            raise UnreadableError("is locked with a password. Unpack the archive yourself, and add its files.")
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack with no bound
            raise UnreadableError("is compressed in an unusual way. Unpack the archive yourself, and add its files.")
        return archive.open(info)

    archive = zipfile.ZipFile(content)
    with suppress(UnicodeDecodeError):  # A Mac writes names in UTF-8 without saying so.
        archive = zipfile.ZipFile(content, metadata_encoding="utf-8")
    for info in archive.infolist():
        if not info.filename.endswith(("/", "\\")) and not stat.S_ISLNK(info.external_attr >> 16):
            yield _Entry(info.filename, info.file_size, partial(opened, info))


def _gzipped(name: str, content: BinaryIO) -> Iterator[_Entry]:
    inner = PurePosixPath(name).stem + ".tar" * (_suffix(name) == ".tgz")
    yield _Entry(inner, 0, partial(gzip.GzipFile, fileobj=content, mode="rb"))


def _tarred(_: str, content: BinaryIO) -> Iterator[_Entry]:
    archive = tarfile.TarFile(fileobj=content)
    for info in filter(tarfile.TarInfo.isfile, archive):
        yield _Entry(info.name, info.size, partial(archive.fileobject, archive, info))


def _mailed(name: str, content: BinaryIO) -> Iterator[_Entry]:
    from agent.reading.mail import taken_apart

    text, attachments = taken_apart(content.read())
    stem = PurePosixPath(name).stem
    is_taken = any(PurePosixPath(each).stem.casefold() == stem.casefold() for each, _ in attachments)
    yield _Entry(f"{stem} mail.eml" if is_taken else name, len(text), partial(io.BytesIO, text), is_message=True)
    yield from (_Entry(each, len(data), partial(io.BytesIO, data)) for each, data in attachments)


_FORMATS: dict[str, Callable[[str, BinaryIO], Iterator[_Entry]]] = {
    ".zip": _zipped,
    ".gz": _gzipped,
    ".tgz": _gzipped,
    ".tar": _tarred,
    ".eml": _mailed,
}
ARCHIVE_SUFFIXES = frozenset(_FORMATS)
