"""Lists, adds and browses one owner's databases."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from agent.core.errors import FootnoteError, UserError
from agent.core.records import File, Record
from agent.core.records.sources import SourceTable
from agent.databases import summary
from agent.databases.locations import format_of, parse_location, shown
from agent.engine.files import Files
from agent.engine.services import Services
from agent.reading.kinds import KINDS
from agent.store import new_id

if TYPE_CHECKING:
    import pyarrow as pa
    from sqlalchemy import URL

PREVIEW_ROWS = 100


class NamedSource(Record, frozen=True):
    name: str
    location: str  # without its account or password; blank on a team's server
    is_saved: bool  # in Settings, and so can be removed there


class Sources:
    """The named sources that one owner may use, and the databases in their conversations."""

    def __init__(self, services: Services, files: Files, owner: str) -> None:
        self._databases, self._named, self._files, self._owner = (
            services.databases,
            services.databases.named,
            files,
            owner,
        )
        self._listing = services.store.conversations
        self.can_be_added = self._named.can_be_added

    def names(self) -> list[str]:
        return self._named.names(self._owner)

    def listed(self) -> list[NamedSource]:
        return [
            NamedSource(name=name, location=self._shown(name), is_saved=self._named.is_saved(name))
            for name in self.names()
        ]

    def add(self, name: str, location: str) -> str:
        """Saves a source if it can be used, and says what is in it."""
        self._named.check_new(name := name.strip())
        if not location.strip():
            raise UserError("Give the source's URL, or the path of its file or folder.")
        found = self._checked(name, place := parse_location(location))
        self._named.save(name, str(place.absolute()) if isinstance(place, Path) else location)
        return found

    def remove(self, name: str) -> None:
        self._named.remove(name)

    def check(self, name: str) -> str:
        """Connects, and says what is in the source."""
        return self._checked(name, self._named.location(name, self._owner))

    @contextmanager
    def pending(self, names: Sequence[str]) -> Iterator[list[File]]:
        """The sources as files that can join a conversation. One that names a CSV or a workbook is read as usual."""
        with ExitStack() as stack:
            yield [stack.enter_context(self._pending(name)) for name in names]

    def bring(self, conversation: str, name: str) -> File:
        with self.pending([name]) as [file]:
            return self._files.attach(conversation, file.id)

    def tables(self, file: str) -> list[SourceTable]:
        return self._databases.open(self._files.get(file), self._owner).tables()

    def preview(self, file: str, table: SourceTable) -> "pa.Table":
        """Some of the table's rows."""
        from sqlglot import exp

        source = self._databases.open(self._files.get(file), self._owner)
        columns = [exp.column(column.name, quoted=True) for column in table.columns]
        query = exp.select(*(columns or "*")).from_(exp.table_(table.name, table.schema_name or None, quoted=True))
        return source.run(query.limit(PREVIEW_ROWS).sql(source.engine.dialect))

    @contextmanager
    def _pending(self, name: str) -> Iterator[File]:
        place = self._named.location(name, self._owner)
        if isinstance(place, Path) and _is_for_reader(place):
            with self._files.pending([place]) as [file]:
                yield file
            return
        database = summary(self._databases.at(name, place)).but(source=name)
        identity = hashlib.sha256(f"source:{name}".encode()).hexdigest()  # It has no bytes of its own.
        file = File(id=new_id(), name=name, kind="database", sha256=identity, size=0, database=database)
        self._listing.add_file(file, self._owner, None, is_pending=True)
        try:
            yield file
        finally:
            self._listing.delete_file(file.id)

    def _checked(self, name: str, place: "URL | Path") -> str:
        if isinstance(place, Path) and _is_for_reader(place):
            return f"{place.name} is read as a dropped file is, when it joins a conversation."
        return f"{summary(self._databases.at(name, place)).contents}."

    def _shown(self, name: str) -> str:
        try:
            return shown(self._named.location(name, self._owner)) if self.can_be_added else ""
        except FootnoteError as error:
            return str(error)


def _is_for_reader(path: Path) -> bool:
    return format_of(path) is None and KINDS.get(path.suffix.lower()) not in (None, "database")
