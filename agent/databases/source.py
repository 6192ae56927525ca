"""One database, open for reading: a server, or files that a confined process queries."""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL

from agent.core.errors import UnreadableError, UserError
from agent.core.records.sources import SourceTable
from agent.core.stopping import Stopped
from agent.databases import catalog
from agent.databases.engines import FILES, Engine
from agent.databases.locations import files_at, format_of
from agent.databases.servers import Server

if TYPE_CHECKING:
    import pyarrow as pa

# Runs statements in a confined process. It is given the format, the source's name, the files and the seconds allowed.
QueryFiles = Callable[[str, str, Mapping[str, Path], Sequence[str], float, Stopped], list["pa.Table"]]
Catalogs = dict[Hashable, tuple[float, list[SourceTable]]]  # each with when it was read

CATALOG_SECONDS = 60  # to read one, however short a step's limit is
SERVER_CATALOG_AGE_SECONDS = 300
MOST_CATALOGS = 32


class Files:
    """A source's files, as they are just now."""

    def __init__(self, name: str, path: Path, query: QueryFiles) -> None:
        if (kind := format_of(path)) is None:
            raise UnreadableError(f"{name} is not a SQLite, DuckDB or Parquet file, or is encrypted or damaged.")
        self._name, self._kind, self._query, self.engine = name, kind, query, FILES[kind]
        self._files = files_at(path, kind)

    @property
    def version(self) -> Hashable:
        return self._name, *(
            (file, (status := file.stat()).st_size, status.st_mtime_ns) for file in self._files.values()
        )

    def run(self, statements: Sequence[str], seconds: float, stopped: Stopped) -> list["pa.Table"]:
        return self._query(self._kind, self._name, self._files, statements, seconds, stopped)


@dataclass
class Source:
    name: str
    location: URL | Path
    seconds: float
    stopped: Stopped
    query_files: QueryFiles
    catalogs: Catalogs  # shared by the whole process

    def __post_init__(self) -> None:
        name, location = self.name, self.location
        self._backend = (
            Files(name, location, self.query_files) if isinstance(location, Path) else Server(name, location)
        )

    @property
    def engine(self) -> Engine:
        return self._backend.engine

    def run(self, sql: str, seconds: float | None = None) -> "pa.Table":
        """The whole result of a query that `parse_select` has passed."""
        with _in_time(seconds := seconds or self.seconds):
            return self._backend.run([sql], seconds, self.stopped)[0]

    def first_row(self, sql: str, seconds: float) -> list[Any]:
        return [value for row in self.run(sql, seconds).slice(0, 1).to_pylist() for value in row.values()]

    def tables(self, *, fresh: bool = False) -> list[SourceTable]:
        """The catalog. A file's is kept until the file changes, and a server's for a few minutes."""
        backend, now = self._backend, time.monotonic()
        key = backend.version if isinstance(backend, Files) else self.location
        read, tables = self.catalogs.get(key, (0, None))
        if tables is None or (isinstance(backend, Server) and (fresh or now - read > SERVER_CATALOG_AGE_SECONDS)):
            with _in_time(CATALOG_SECONDS):
                tables = self._read_catalog()
            if len(self.catalogs) >= MOST_CATALOGS:
                self.catalogs.clear()
            self.catalogs[key] = now, tables
        return tables

    def _read_catalog(self) -> list[SourceTable]:
        backend = self._backend
        if isinstance(backend, Server) and self.engine.name not in catalog.QUERIES:
            return backend.call(catalog.reflect_catalog, CATALOG_SECONDS, self.stopped)
        return catalog.query_catalog(self.engine.name, lambda each: backend.run(each, CATALOG_SECONDS, self.stopped))


@contextmanager
def _in_time(seconds: float) -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise UserError(
            f"The query was cancelled after {seconds:g} seconds. Filter on a key or a partition, or join less. "
            "FOOTNOTE_STEP_SECONDS sets the limit."
        ) from error
