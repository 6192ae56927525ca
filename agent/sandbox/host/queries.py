"""Runs SQL on files, in a confined process for each query."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, Field

from agent.core.errors import SetupError, StoppedError, UserError
from agent.core.stopping import Stopped, acquired
from agent.sandbox.host.processes import Worker, spawn_query_worker
from agent.sandbox.host.replies import Fields, Message
from agent.sandbox.host.runner import MALFORMED, NO_START, START_SECONDS, STEPS_AT_ONCE
from agent.sandbox.host.self_test import Protection
from agent.sandbox.protocol import REPLY_BYTES, TABLES, Job, receive

if TYPE_CHECKING:
    import pyarrow as pa

CRASHED = "The query's process ended without a result. The file may be damaged, or the query may need too much memory."
NOT_CONFINED = "The sandbox could not confine this query, so it was not run. Try again, or run `footnote doctor`."


class _Reply(BaseModel, extra="forbid"):
    error: Message | None = None
    is_unconfined: bool = False
    fields: Annotated[list[Fields], Field(max_length=TABLES)]


class FileQueries:
    """Queries files from any thread. No process starts until the first query; after that, one waits for the next."""

    def __init__(self, memory_mb: int, protection: Callable[[], Protection]) -> None:
        self._memory_mb, self._protection = memory_mb, protection
        self._slots, self._lock = threading.Semaphore(STEPS_AT_ONCE), threading.Lock()
        self._spare: Worker | None = None
        self._busy: set[Worker] = set()
        self._closed = False

    def run(
        self,
        kind: str,
        name: str,
        files: Mapping[str, Path],
        statements: Sequence[str],
        seconds: float,
        stopped: Stopped,
    ) -> list["pa.Table"]:
        """Each statement's result, from files of that kind. Raises TimeoutError when the time is up."""
        request = json.dumps({"format": kind, "name": name, "statements": statements})
        paths = {each: path.resolve().as_posix() for each, path in files.items()}
        job = Job(request, paths, [], None, self._memory_mb, check_syntax=False, must_confine=True)
        with acquired(self._slots, stopped):
            tables = self._run(job, seconds, stopped)
            if tables is None and not self._protection().confined:  # Nothing here is, so the engine's locks must do.
                tables = self._run(replace(job, must_confine=False), seconds, stopped)
        if tables is None:
            raise SetupError(NOT_CONFINED)
        if len(tables) != len(statements):
            raise UserError(MALFORMED)
        return tables

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            if self._spare:
                self._spare.close()

    def _run(self, job: Job, seconds: float, stopped: Stopped) -> list["pa.Table"] | None:
        """The results, or None if the process could not confine itself."""
        for _ in range(2):  # the spare may have died while it waited
            with self._worker() as worker:
                if not worker.wait_on(lambda worker: worker.accepts(job), START_SECONDS, stopped):
                    continue
                if (answered := worker.wait_on(_read_reply, seconds, stopped)) is None:
                    raise TimeoutError
            reply, tables = answered
            if reply.error is not None:
                raise UserError(reply.error)
            return None if reply.is_unconfined else tables
        raise SetupError(NO_START)

    @contextmanager
    def _worker(self) -> Iterator[Worker]:
        with self._lock:
            if self._closed:
                raise StoppedError
            worker, self._spare = self._spare or spawn_query_worker(), None
            self._busy.add(worker)
        try:
            yield worker
        finally:
            with self._lock:
                self._busy.discard(worker)
                worker.close()
                if self._closed:
                    raise StoppedError
                self._spare = self._spare or spawn_query_worker()  # only now, since a query uses every core


def _read_reply(worker: Worker) -> tuple[_Reply, list["pa.Table"]]:
    from agent.sandbox.transfer import read_table

    try:
        reply = _Reply.model_validate_json(receive(worker.replies, REPLY_BYTES))
        return reply, [read_table(worker.replies, fields) for fields in reply.fields]
    except EOFError as error:
        raise UserError(CRASHED) from error
    except (ValueError, LookupError) as error:
        raise UserError(MALFORMED) from error
