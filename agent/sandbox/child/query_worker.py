"""The life of a query's process: load the engines, take one job, confine itself, query the files, reply.

The job's `code` is JSON: the files' format, the source's name and the statements. Its `paths` are the files, each by
its name within the source.
"""

import json
import os
import sys
import threading
from pathlib import Path
from typing import IO, Any

import duckdb
import pyarrow as pa

from agent.core.errors import UserError
from agent.core.processes import take_standard_streams
from agent.core.query_results import fetch_table
from agent.sandbox.child import confinement, file_engines
from agent.sandbox.child.confinement.libraries import readable_paths
from agent.sandbox.protocol import Job, send
from agent.sandbox.transfer import describe, send_table

ERROR_CHARACTERS = 1500


class _WithoutPandas:
    """Keeps Arrow and DuckDB from importing pandas, which they try to. It would double a small query's time."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def main(libraries: list[str], private: list[str]) -> None:
    sys.meta_path.insert(0, _WithoutPandas())
    duck = file_engines.start_duckdb()
    _result(duck.execute("SELECT 1, 1.5, now(), 'text'"))  # loads now what the first result would
    requests, replies = take_standard_streams()
    if sys.platform == "linux":
        from agent.sandbox.child.confinement import linux

        linux.allow_file_locks()
    confine = confinement.prepare([] if sys.platform == "win32" else readable_paths(libraries, private))
    send(replies, b"")
    replies.flush()

    job = Job(**json.loads(requests.readline()))
    if sys.platform == "linux":
        linux.limit_memory(job.memory_mb)
    sys.dont_write_bytecode = True
    reply: dict[str, Any] = {}
    tables: list[pa.Table] = []
    if confine([Path(path) for path in job.paths.values()]) or not job.must_confine:
        if sys.platform != "win32":  # where the job object does this
            threading.Thread(target=_end_with_the_app, args=[requests], daemon=True).start()
        try:
            tables = _run(job, duck)
        except Exception as error:
            reply["error"] = _in_words(error, job)[:ERROR_CHARACTERS]
    else:
        reply["is_unconfined"] = True
    send(replies, json.dumps(reply | {"fields": list(map(describe, tables))}).encode())
    for table in tables:
        send_table(replies, table)
    replies.flush()
    os._exit(0)


def _run(job: Job, duck: Any) -> list[pa.Table]:
    request = json.loads(job.code)
    connection: Any
    if request["format"] == "sqlite":
        connection = file_engines.open_sqlite(job)
    else:
        connection = file_engines.open_duckdb(duck, job, request["format"], request["name"])
    return [_result(connection.execute(statement)) for statement in request["statements"]]


def _result(cursor: Any) -> pa.Table:
    return fetch_table([column[0] for column in cursor.description], cursor.fetchmany)


def _in_words(error: Exception, job: Job) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, MemoryError | duckdb.OutOfMemoryException):
        return (
            f"The query needed more than its {job.memory_mb:,} MB of memory. Filter first, or group by fewer values. "
            "FOOTNOTE_STEP_MEMORY_MB sets the limit."
        )
    if isinstance(error, duckdb.PermissionException):
        return "A query can read only its source's own tables, and no other file, address or extension."
    message = str(error)
    for name, path in job.paths.items():  # Where a file is kept is no business of the model's.
        message = message.replace(path, name)
    return message


def _end_with_the_app(requests: IO[bytes]) -> None:
    requests.read()
    os._exit(0)
