"""Adds, corrects, shows and deletes one owner's files."""

import stat
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from agent.core.callbacks import Progress, ignore
from agent.core.errors import FootnoteError, UnreadableError, UserError
from agent.core.records import Corrections, Figure, File, Passage, Plan, Run, Table, TableFile, TableFix
from agent.core.records.files import column_names, unpacked
from agent.engine.dataset import ID_PREFIX as DATASET_PREFIX
from agent.engine.kept_questions import questions_to_keep
from agent.engine.lineage import files_used, names_in, runs_using
from agent.engine.replacing import put_in_place
from agent.engine.rereading import reread, up_to_date
from agent.engine.services import Services
from agent.loop.prompt import SHORT_DOCUMENT_CHARACTERS
from agent.reading.documents.searching import read_ahead
from agent.reading.naming import name_with_folders, named_among, page_table_name
from agent.store import new_id

FILES_IN_A_CONVERSATION = 500

_READING_AHEAD = threading.Lock()  # for one conversation at a time, so that OCR is free for whoever is waiting


class Files:
    """One owner's files. Another owner's ids raise NotFoundError."""

    def __init__(self, services: Services, owner: str) -> None:
        self._store, self._library, self._owner = services.store, services.library, owner
        self._conversations, self._uploads = services.store.conversations, services.uploads
        self._services = services

    def of(self, conversation: str) -> list[File]:
        files = self._conversations.files(self._conversations.get(conversation, self._owner).id)
        return [up_to_date(self._services, file, conversation) for file in files]

    def unattached(self) -> list[File]:
        """The uploads that belong to no conversation, oldest first."""
        found = self._conversations.unattached_files(self._owner)
        return [file for file in found if not file.id.startswith(DATASET_PREFIX) and not file.origin]

    def get(self, file: str) -> File:
        return up_to_date(self._services, *self._conversations.file(file, self._owner))

    def add(
        self,
        conversation: str | None,
        name: str,
        content: BinaryIO,
        corrections: Corrections | None = None,
        progress: Progress = ignore,
    ) -> File:
        """Stores and reads a file, or an archive's members. With no conversation, it waits to be attached to one."""
        with self._uploads.pending(self._owner, name, content, corrections, progress) as file:
            return self._join(conversation, file)

    @contextmanager
    def pending(self, paths: Sequence[Path], corrections: Corrections | None = None) -> Iterator[list[File]]:
        """Reads the files, and afterwards keeps only those that were attached to a conversation."""
        with ExitStack() as stack:
            files = []
            for path in paths:
                with _opened(path) as content:
                    files.append(
                        stack.enter_context(self._uploads.pending(self._owner, path.name, content, corrections))
                    )
            yield files

    def attach(self, conversation: str, file: str, *, like: File | None = None) -> File:
        """Brings a stored file into a conversation. It takes on the corrections to `like` that suit it."""
        found = self.get(file)
        return self._join(conversation, self.read_like(found, like) if like else found)

    def read_like(self, file: File, like: File) -> File:
        """The file as read with the corrections to `like` that suit it. Nothing is stored."""
        if like.corrections == Corrections() or file.corrections != Corrections():
            return file
        readings = []
        for corrections in _carried_over(like, file):
            with suppress(UserError):  # They do not fit, so the file's own doubts stand and its card asks again.
                readings.append(self._library.corrected(file, corrections))
        return max([*readings, file], key=lambda reading: len(column_names([reading]) & column_names([like])))

    def correct(self, file: str, corrections: Corrections) -> File:
        """Reads the file again. Answers that rest on a table which changed are marked, and are sources no longer."""
        return reread(self._services, *self._conversations.file(file, self._owner), corrections)

    def namesakes(self, files: Sequence[File]) -> list[tuple[File, File]]:
        """Each of a conversation's files, with the newer one that came with its name and could still replace it."""
        by_id = {file.id: file for file in files}
        pairs = ((by_id[file.namesake], file) for file in files if file.namesake in by_id)
        return [(old, new) for old, new in pairs if not self._is_used(new)]

    def replace(self, file: str) -> File:
        """Puts the file in its namesake's place. Answers that used the old one are marked as out of date."""
        found, conversation = self._conversations.file(file, self._owner)
        if not (conversation and found.namesake) or self._is_used(found):
            raise UserError(f"{found.name} is a file of its own by now. Delete the one that you do not need.")
        old = self.get(found.namesake)
        using = self.answers_using(old.id)
        return put_in_place(self._store, self._owner, conversation, old, self.read_like(found, old), using)

    def keep_both(self, file: str) -> None:
        self._conversations.update_file(self.get(file).but(namesake=None))

    def answers_using(self, file: str) -> list[Run]:
        found, conversation = self._conversations.file(file, self._owner)
        if conversation is None:
            return []
        names = names_in(found, self._pages_in_prompt(found))
        others = {name for other in self.of(conversation) if other.id != found.id for name in names_in(other)}
        return runs_using(found, self._store.runs.of(conversation), names - others, others - names)

    def delete(self, file: str) -> None:
        """Deletes the file, and the answers that hold any of its contents."""
        found, conversation = self._conversations.file(file, self._owner)
        if conversation and any(run.is_live for run in self._store.runs.outlines(conversation)):
            self._store.runs.stop_all(conversation)  # First, or a step might use the file meanwhile.
        answers = self.answers_using(file)
        questions = questions_to_keep(answers, names_in(found, self._pages_in_prompt(found)))
        self._store.delete(conversation, [found, *found.members], answers, whole=False)
        with suppress(FootnoteError):  # On a full disk, the deletion is what matters.
            for question in questions:
                self._store.runs.add(question, Plan(attended=True), runs_here=False)

    def tables(self, file: str, pages: Sequence[int] = (), progress: Progress = ignore) -> list[TableFile]:
        """A table file's tables, or those on some pages of a document."""
        found, conversation = self._conversations.file(file, self._owner)
        with self._store.explaining_disk_faults():
            if not found.is_document:
                return self._library.tables(found)
            with self._erasing_if_deleted([found]):
                among = self.of(conversation) if conversation else []
                return self._library.page_tables(found, pages, among, progress=progress)

    def own_rows(self, file: str, page: int) -> list[TableFile]:
        """The tables on a page, with only the rows that it holds."""
        with self._store.explaining_disk_faults():
            return self._library.document(self.get(file)).own_rows(page)

    def first_tables(self, file: str) -> tuple[list[str], int]:
        """The names of a document's tables on its first pages, and the number of those pages."""
        found, conversation = self._conversations.file(file, self._owner)
        among = self.of(conversation) if conversation else []
        with self._erasing_if_deleted([found]):
            parts, pages = self._library.document(found).first_parts()
        return [page_table_name(found, part, among) for part in parts], pages

    def read_ahead(self, conversation: str) -> None:
        """Does the OCR that the conversation's first search would wait for."""
        with _READING_AHEAD:
            documents = [file for file in self.of(conversation) if file.is_document]
            with self._erasing_if_deleted(documents):
                read_ahead(list(map(self._library.document, documents)))

    def grid(self, file: str, table: Table) -> Path:
        """The Arrow file of the sheet that one of its tables was read from, with what each row was read as."""
        with self._store.explaining_disk_faults():
            return self._library.grid(self.get(file), table)

    def passage(self, file: str, page: int) -> Passage:
        with self._store.explaining_disk_faults():
            return self._library.document(self.get(file)).passage(page)

    def picture(
        self, file: str, page: int, *, cited: Figure | None = None, marked: Sequence[str] = (), longest_side: int = 1600
    ) -> bytes:
        words, line = (cited.words, cited.line) if cited else (None, None)
        with self._store.explaining_disk_faults():
            document = self._library.document(self.get(file))
            return document.picture(page, words=words, line=line, marked=marked, longest_side=longest_side)

    @contextmanager
    def _erasing_if_deleted(self, files: Sequence[File]) -> Iterator[None]:
        """Erases what the block has cached of files that were deleted meanwhile."""
        try:
            yield
        finally:
            if deleted := [file for file in files if not self._conversations.shares_bytes(file.but(id=""))]:
                self._store.release(deleted)

    def _is_used(self, file: File) -> bool:
        """Whether a step or a figure knows the file by its present names."""
        _, conversation = self._conversations.file(file.id, self._owner)
        return bool(conversation and files_used([file], self._store.runs.outlines(conversation)))

    def _pages_in_prompt(self, file: File) -> list[str]:
        with suppress(FootnoteError, OSError):  # A file that can no longer be read must still be deletable.
            document = self._library.document(file) if file.kind == "pdf" else None
            if document and document.index().characters <= SHORT_DOCUMENT_CHARACTERS:
                return [passage.text for passage in document.passages()]
        return []

    def _join(self, conversation: str | None, file: File) -> File:
        """Lists the file in the conversation. An archive is listed only in none, so that its id can bring the rest."""
        others = self.of(conversation) if conversation else []
        new = [each for each in unpacked([file]) if not any(_is_same(each, other) for other in others)]
        if new and len(others) + len(new) > FILES_IN_A_CONVERSATION:
            raise UserError(f"A conversation holds at most {FILES_IN_A_CONVERSATION} files. Start another.")
        earlier, joined = others.copy(), []
        for each in unpacked([file]):
            if same := next((other for other in earlier if _is_same(each, other)), None):
                # Even with no new corrections it is read again, since its stored copy may have been damaged.
                is_new = each.corrections != Corrections()
                joined.append(self.correct(same.id, each.corrections if is_new else same.corrections))
            else:
                joined.append(_as_newcomer(each, others))
                others.append(joined[-1])
                self._conversations.add_file(joined[-1], self._owner, conversation)
        if not file.members:
            return joined[0]
        archive = file.but(id=new_id(), members=joined)
        if conversation is None:
            self._conversations.add_file(archive, self._owner, None)
        return archive


def _is_same(file: File, other: File) -> bool:
    return file.sha256 == other.sha256 and (
        file.name == other.name or bool(file.origin and file.origin == other.origin)
    )


def _as_newcomer(file: File, others: Sequence[File]) -> File:
    """The file with an id and names of its own among the others."""
    by_name = {other.name.casefold(): other for other in others}
    holder = by_name.get(file.name.casefold())
    if (
        holder
        and file.name == name_with_folders(file, 0)
        and name_with_folders(holder, 1) != name_with_folders(file, 1)
    ):
        file = file.but(name=name_with_folders(file, 1))  # From the same folder, it would be a new version.
    old = by_name.get(file.name.casefold())
    namesake = old.id if old and not (old.source or file.source) else None
    unnamed = [table.but(name="") for table in file.tables]
    fresh = file.but(id=new_id(), tables=unnamed, prefix="", namesake=namesake, added=datetime.now(UTC))
    return named_among(fresh, others)


def _opened(path: Path) -> BinaryIO:
    try:
        if stat.S_ISREG(path.stat().st_mode):
            return path.open("rb")
    except (OSError, ValueError) as error:
        raise UnreadableError(f"{str(path)!r} cannot be opened: {getattr(error, 'strerror', error)}.") from error
    raise UnreadableError(f"{str(path)!r} is not a file. Name each file, as in folder/*.csv.")


def _carried_over(old: File, new: File) -> list[Corrections]:
    """The corrections worth trying on next month's file: its columns' types, and perhaps its layout too."""
    if old.sha256 == new.sha256:
        return [old.corrections]
    fixes = old.corrections.tables.items()
    meanings = Corrections(tables={part: TableFix(types=fix.types) for part, fix in fixes if fix.types})
    return [
        meanings,
        old.corrections.but(tables={part: fix.but(keep_rows=[], set_aside_rows=[]) for part, fix in fixes}),
    ]
