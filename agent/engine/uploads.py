"""The one path by which a file comes in: check it, list it as pending, store its bytes, and read it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

from agent.core.callbacks import Progress, ignore
from agent.core.errors import UnreadableError, UserError
from agent.core.records import Corrections, File, FileKind
from agent.core.records.files import Origin
from agent.reading.archives import Unpacker
from agent.reading.kinds import kind_of
from agent.reading.library import Library
from agent.reading.naming import member_names, named_among
from agent.reading.naming import plain_name as plain_name
from agent.store import Store, digest, new_id

MOST_REASONS = 10  # for which an archive's members were left out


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
        """Yields the file as read, with its members if it is an archive.

        Afterwards its bytes stay only if the block has listed it for good. Meanwhile it is listed as pending, so that
        deleting another file with the same bytes does not take them away.
        """

        def keep(name: str, kind: FileKind, content: BinaryIO) -> File:
            file = self._checked(name, kind, content).but(corrections=corrections or Corrections())
            listing.add_file(file, owner, None, is_pending=True)
            listed.append(file)
            if kind != "archive":  # Only its members are stored, so that deleting one leaves no copy of it.
                self.store.blobs.keep_original(content, file.sha256)
            return file

        listing, listed, name = self.store.conversations, list[File](), plain_name(name)
        try:
            with self.store.explaining_disk_faults():
                file = keep(name, kind_of(name), content)
                if file.kind == "archive":
                    file = self._unpacked(file, content, keep, progress)
                else:
                    file = named_among(self._read(file, progress), [])
                for each in (*file.members, file):
                    listing.update_file(each)
            yield file
        finally:
            self._unlist(listed)

    def _checked(self, name: str, kind: FileKind, content: BinaryIO) -> File:
        if (size := content.seek(0, 2)) > self.most_mb << 20:
            is_source = kind == "database" or name.lower().endswith(".parquet")
            in_place = ", or add its path as a source, to query it where it lies" * is_source
            raise UnreadableError(f"{name} is over the limit of {self.most_mb:,} MB. Raise FOOTNOTE_FILE_MB{in_place}.")
        return File(id=new_id(), name=name, kind=kind, sha256=digest(content), size=size)

    def _read(self, file: File, progress: Progress) -> File:
        return self.library.read(self.inspect_database(file) if file.kind == "database" else file, progress)

    def _unpacked(
        self, archive: File, content: BinaryIO, keep: Callable[[str, FileKind, BinaryIO], File], progress: Progress
    ) -> File:
        """The archive with its members. All are taken out before any is read, so that a limit is met early."""
        unpacker, stored = Unpacker(archive.name, self.most_mb), list[File]()
        for folders, name, copy in unpacker.members(content):
            progress(0, len(stored) + 1)
            try:
                origin = Origin(archive=archive.name, path="/".join([*folders, name]))
                stored.append(keep(name, kind_of(name, is_member=True), copy).but(origin=origin))
            except UnreadableError as error:
                unpacker.left_out.append(str(error))
        named = [file.but(name=name) for file, name in zip(stored, member_names(stored), strict=True)]
        members, reasons = self._read_members(named, progress)
        reasons = unpacker.left_out + reasons
        if reasons[MOST_REASONS:]:
            reasons[MOST_REASONS:] = [f"{len(reasons) - MOST_REASONS} more cannot be read."]
        if not members:
            raise UnreadableError(" ".join([f"{archive.name} holds no file that can be read.", *reasons]))
        if [(file.name, file.sha256) for file in members] == [(archive.name, archive.sha256)]:
            return members[0].but(origin=None)  # a mail with nothing attached
        notes = [f"Left out of {archive.name}: {reason}" for reason in reasons]
        return archive.but(members=[members[0].noting_left_out(notes), *members[1:]], notes=notes)

    def _read_members(self, files: Sequence[File], progress: Progress) -> tuple[list[File], list[str]]:
        """Those that can be read, and why each other cannot. A correction need fit only one of them."""
        members, reasons, misfits = list[File](), list[str](), list[UserError]()
        for done, file in enumerate(files):
            report = partial(lambda done, *_: progress(done, len(files)), done)
            report()
            try:
                try:
                    read = self._read(file, report)
                except UnreadableError:
                    raise
                except UserError as misfit:
                    read = self._read(file.but(corrections=Corrections()), report)
                    misfits.append(misfit)
                members.append(named_among(read, members))
            except UnreadableError as error:
                reasons.append(str(error))
        if misfits and len(misfits) == sum(file.kind == "table" for file in members):
            raise misfits[0]
        return members, reasons

    def _unlist(self, pending: Sequence[File]) -> None:
        """Ends those files' time as pending, and erases the bytes that no other file has."""
        listing, last = self.store.conversations, []
        for file in pending:
            if listing.shares_bytes(file):
                listing.delete_file(file.id)
            else:
                last.append(file)
        if last:
            self.store.delete_files(last)
