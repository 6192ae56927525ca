"""Opens a source's files in SQLite or DuckDB, read only, with each engine's own means of reaching further shut off."""

import os
import sqlite3
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from agent.core.errors import UserError
from agent.sandbox.child.parquet_tables import create_views, quoted
from agent.sandbox.protocol import Job

ENGINE_SHARE = 0.7  # of the job's memory; the rest is for the result, and what the engine does not count
THREAD_MB = 128  # that each of DuckDB's threads needs
DUCKDB_LOGS = (".wal", ".wal.checkpoint", ".wal.recovery")  # which it looks for beside a database
ROWS_COUNTED = 10_000
WAL_MARK = slice(18, 20)  # in SQLite's header
SQLITE_ACTIONS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
SQLITE_PRAGMAS = {"table_xinfo", "table_info", "table_list", "foreign_key_list", "index_list", "data_version"}


def start_duckdb() -> duckdb.DuckDBPyConnection:
    """An empty database with no threads yet. It reads /proc as it starts, so this comes before confinement."""
    off = ("autoinstall_known_extensions", "autoload_known_extensions", "allow_persistent_secrets")
    config: dict[str, Any] = {"threads": 1, "async_threads": 0, "temp_directory": "", **dict.fromkeys(off, False)}
    connection = duckdb.connect(config=config)
    for setting in ("python_enable_replacements", "enable_external_file_cache", "enable_progress_bar"):
        connection.execute(f"SET {setting} = false")
    connection.execute("SET TimeZone = 'UTC'")
    return connection


def open_duckdb(connection: duckdb.DuckDBPyConnection, job: Job, kind: str, name: str) -> duckdb.DuckDBPyConnection:
    """Gives the connection a DuckDB file's tables, or views of Parquet files, and then locks it."""
    paths = job.paths
    if job.handles:
        from agent.sandbox.child.mapped_files import MappedFiles

        files = MappedFiles({each: _mapped(job, each) for each in job.handles})
        connection.register_filesystem(files)
        paths = {each: files.url(each) for each in job.handles}
    megabytes = int(job.memory_mb * ENGINE_SHARE)
    connection.execute(f"SET memory_limit = '{megabytes}MiB'")
    connection.execute(f"SET threads = {max(min(os.cpu_count() or 1, megabytes // THREAD_MB), 1)}")
    main = next(iter(paths.values()))
    connection.execute("SET allowed_paths = ?", [[*paths.values(), *(main + log for log in DUCKDB_LOGS)]])
    connection.execute("SET enable_external_access = false")
    if kind == "parquet":
        create_views(connection, name, paths)
    else:
        connection.execute(f"ATTACH {quoted(main)} AS source (READ_ONLY); USE source")
    connection.execute("SET lock_configuration = true")
    connection.execute("BEGIN TRANSACTION READ ONLY")
    return connection


def open_sqlite(job: Job) -> sqlite3.Connection:
    (name, path), *beside = job.paths.items()
    if job.handles:
        connection = _in_memory(job, name)
    else:
        with Path(path).open("rb") as file:
            # With no log beside it, nobody has it open, and SQLite would want to make one.
            is_closed = file.read(WAL_MARK.stop)[WAL_MARK] == b"\2\2" and not beside
        connection = sqlite3.connect(f"{Path(path).as_uri()}?mode=ro&immutable={int(is_closed)}", uri=True)
    connection.text_factory = lambda text: text.decode(errors="replace")
    heap = int(job.memory_mb * ENGINE_SHARE) << 20
    for setting in ("query_only = 1", "trusted_schema = 0", "temp_store = MEMORY", f"hard_heap_limit = {heap}"):
        connection.execute(f"PRAGMA {setting}")
    connection.create_function("is_readable", 1, partial(_is_readable, connection))
    connection.create_function("estimated_rows", 1, partial(_estimated_rows, connection))
    connection.set_authorizer(_authorize)
    return connection


def _is_readable(connection: sqlite3.Connection, table: str) -> bool:
    """A broken view, or a table of an extension's, must not hide the rest of the catalog."""
    with suppress(sqlite3.OperationalError):
        return bool(connection.execute(f"SELECT * FROM {quoted(table)} LIMIT 0"))
    return False


def _estimated_rows(connection: sqlite3.Connection, table: str) -> int | None:
    """SQLite keeps no count. A small table is counted, and a large one judged by its row ids."""
    name = quoted(table)
    [(counted,)] = connection.execute(f"SELECT count(*) FROM (SELECT 1 FROM {name} LIMIT {ROWS_COUNTED})")
    with suppress(sqlite3.OperationalError):  # It may have no row ids.
        span = f"SELECT (SELECT max(rowid) FROM {name}) - (SELECT min(rowid) FROM {name}) + 1"
        return counted if counted < ROWS_COUNTED else connection.execute(span).fetchone()[0]
    return None


def _authorize(action: int, subject: str | None, *_: str | None) -> int:
    is_allowed = (
        action in SQLITE_ACTIONS
        or (action == sqlite3.SQLITE_PRAGMA and subject in SQLITE_PRAGMAS)
        or (action == sqlite3.SQLITE_UPDATE and subject == "sqlite_master")  # asked, but not done, for a virtual table
    )
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def _in_memory(job: Job, name: str) -> sqlite3.Connection:
    """A copy of the database, since SQLite cannot open a handle."""
    if f"{name}-wal" in job.handles:
        raise UserError(f"{name} has changes that are not yet in its file. Close the program that has it open.")
    content = bytearray(_mapped(job, name))
    content[WAL_MARK] = b"\1\1"
    connection = sqlite3.connect(":memory:")
    connection.deserialize(content)
    return connection


def _mapped(job: Job, name: str) -> Any:
    if sys.platform == "win32":
        from agent.sandbox.child.confinement.windows import map_file

        return map_file(job.handles[name])
    raise NotImplementedError("Only Windows hands files over as handles.")
