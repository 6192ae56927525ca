"""Databases, read only: servers through SQLAlchemy, and SQLite, DuckDB and Parquet files through a confined process."""

from collections.abc import Callable
from pathlib import Path

from sqlalchemy import URL

from agent.core.errors import UnreadableError, UserError
from agent.core.records import File
from agent.core.records.sources import Database
from agent.core.settings import Settings
from agent.core.stopping import Stopped, never
from agent.databases.source import Catalogs, QueryFiles, Source
from agent.databases.sources import NamedSources

__all__ = ["Databases", "Source"]


class Databases:
    """Opens a conversation's databases. Who may use a named source is checked each time."""

    def __init__(
        self, settings: Settings, locate: Callable[[File], tuple[Path, Path]], query_files: QueryFiles
    ) -> None:
        """`locate` gives a dropped file's stored original first."""
        self.named = NamedSources(settings)
        self._seconds, self._locate, self._query_files = settings.step_seconds, locate, query_files
        self._catalogs: Catalogs = {}

    def open(self, file: File, owner: str, stopped: Stopped = never) -> Source:
        if name := file.source:
            return self.at(name, self.named.location(name, owner), stopped)
        return self.at(file.name, self._locate(file)[0], stopped)

    def at(self, name: str, location: URL | Path, stopped: Stopped = never) -> Source:
        return Source(name, location, self._seconds, stopped, self._query_files, self._catalogs)

    def inspect(self, file: File) -> File:
        """A dropped database, once it has been opened and its tables counted."""
        source = self.open(file, "")
        try:
            database = summary(source)
        except UserError as error:
            raise UnreadableError(f"{file.name} cannot be opened: {error}") from error
        if not database.table_count:
            raise UnreadableError(
                f"{file.name} has no tables. If a program has it open, close that first: they may still be in its log."
            )
        return file.but(database=database)


def summary(source: Source) -> Database:
    """Connects, which checks the account, and says what is there."""
    count = len(source.tables(fresh=True))
    return Database(engine=source.engine.name, dialect=source.engine.dialect, table_count=count)
