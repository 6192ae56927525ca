"""Hands each step to a process of its own, and holds it to its limits."""

import os
import sys
import threading
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import IO, TypeVar

from agent.core.answer_template import fields_as_code
from agent.core.errors import StoppedError, UserError
from agent.core.names import holds_any
from agent.core.records.steps import Outcome
from agent.core.records.workings import Working
from agent.core.stopping import Stopped, acquired, in_background, never
from agent.sandbox.host.processes import ForkServer, Worker, spawn
from agent.sandbox.host.replies import read_reply, read_workings
from agent.sandbox.host.self_test import Protection, run_self_test
from agent.sandbox.protocol import Job, Replay, Target, out_of_memory

T = TypeVar("T")
STEPS_AT_ONCE = min(max(os.cpu_count() or 1, 4), 8)
SPARES_WITHOUT_FORK = 2  # Each takes seconds to start, so one more waits for a step that follows at once.
START_SECONDS = 120
SELF_TEST_SECONDS = 30
REPLAY_TIME = 3  # as a multiple of a step's limit
CODE_CHARACTERS = 200_000

NO_START = "The sandbox could not start. Run `footnote doctor`, or install Footnote again."
CRASHED = "The step's process ended without a result, most often for lack of memory. Try a smaller calculation."
MALFORMED = "The step's result was malformed or too large, and was thrown away."


class Sandbox:
    """Runs steps in confined processes, from any thread. Those beyond `STEPS_AT_ONCE` wait, which bounds memory."""

    def __init__(
        self, seconds: float, memory_mb: int, *, check_syntax: bool = True, fork: bool = sys.platform == "linux"
    ) -> None:
        self._seconds, self._memory_mb, self._check_syntax, self._fork = seconds, memory_mb, check_syntax, fork
        self._slots = threading.Semaphore(STEPS_AT_ONCE)
        self._lock = threading.Lock()
        self._server: ForkServer | None = None
        self._spares: deque[Worker] = deque()
        self._busy: set[Worker] = set()
        self._protection: Future[Protection] | None = None
        self._closed = False

    def start(self) -> None:
        """Begins warming up, and the self-test, in the background."""
        with self._lock:
            self._protection = self._protection or in_background(lambda: run_self_test(self._probe))

    def protection(self) -> Protection:
        """Waits for the self-test, and returns what it found."""
        self.start()
        assert self._protection
        return self._protection.result()

    def close(self) -> None:
        """Ends every process. Steps under way raise StoppedError."""
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            self._close_idle()

    def run(
        self,
        code: str,
        tables: Mapping[str, Path],
        *,
        df: str | None,
        keep: Path,
        template: str = "",
        on_pages: Iterable[float] = (),
        stopped: Stopped = never,
    ) -> Outcome:
        """Runs the code on those Arrow files, and writes its result tables into the folder `keep`.

        `template` is an answer to fill in. `on_pages` are numbers that the code may type in without a warning.
        """
        if len(code) + len(template) > CODE_CHARACTERS:
            return Outcome(code=code, error=f"The code is over {CODE_CHARACTERS:,} characters long. Shorten it.")
        normalised = unicodedata.normalize("NFKC", f"{code}\n{fields_as_code(template)}")  # as Python reads names
        named = {name for name in tables if holds_any(normalised, [name, "df"] if name == df else [name])}
        paths = {name: str(tables[name].resolve()) for name in named}
        confined = self._is_known_to_confine()
        job = Job(
            code, paths, list(tables), df, self._memory_mb, self._check_syntax, confined, template, list(on_pages)
        )
        with acquired(self._slots, stopped):
            return self._run(job, keep, self._seconds, stopped)

    def explain(
        self, replays: Sequence[Replay], targets: Sequence[Target], tables: Mapping[str, Path]
    ) -> list[Working | None]:
        """Runs the steps again, and gives the workings of those values of the last. A UserError says why it cannot."""
        paths = {name: str(path.resolve()) for name, path in tables.items()}
        job = Job(
            *("", paths, list(paths), None, self._memory_mb, self._check_syntax, self._is_known_to_confine()),
            replays=list(map(vars, replays)),
            targets=list(map(asdict, targets)),
        )
        with acquired(self._slots, never):
            found = self._attempt(job, read_workings, self._seconds * REPLAY_TIME, never)
        if isinstance(found, str):
            raise UserError(found)
        return found

    def _is_known_to_confine(self) -> bool:
        test = self._protection
        return test is not None and test.done() and not test.exception() and test.result().confined

    def _probe(self, code: str, keep: Path) -> Outcome:
        job = Job(code, {}, [], None, self._memory_mb, check_syntax=False)
        return self._run(job, keep, SELF_TEST_SECONDS, never)

    def _run(self, job: Job, keep: Path, seconds: float, stopped: Stopped) -> Outcome:
        outcome = self._attempt(job, partial(read_reply, keep=keep), seconds, stopped)
        return Outcome(code=job.code, error=outcome) if isinstance(outcome, str) else outcome

    def _attempt(self, job: Job, read: Callable[[IO[bytes], Job], T], seconds: float, stopped: Stopped) -> T | str:
        """What `read` makes of the job's reply, or why there is none."""
        for _ in range(SPARES_WITHOUT_FORK + 1):  # the spares may have died while they waited
            try:
                worker = self._take()
            except OSError:
                break
            try:
                if self._await(worker, lambda worker: worker.accepts(job), START_SECONDS, stopped):
                    reply = self._await(worker, lambda worker: _reply(worker, job, read), seconds, stopped)
                    return _out_of_time(seconds) if reply is None else reply
            finally:
                with self._lock:
                    self._busy.discard(worker)
                worker.close()
        return NO_START

    def _await(self, worker: Worker, work: Callable[[Worker], T], seconds: float, stopped: Stopped) -> T | None:
        result = worker.wait_on(work, seconds, stopped)
        if self._closed:
            raise StoppedError
        return result

    def _take(self) -> Worker:
        with self._lock:
            if self._closed:
                raise StoppedError
            if self._server and not self._server.alive:
                self._close_idle()
            if self._fork:
                self._server = self._server or ForkServer()
            start, spares = (self._server.fork, 1) if self._server else (spawn, SPARES_WITHOUT_FORK)
            while len(self._spares) <= spares:
                self._spares.append(start())
            self._busy.add(worker := self._spares.popleft())
            return worker

    def _close_idle(self) -> None:
        for process in (*self._spares, self._server):
            if process:
                process.close()
        self._spares.clear()
        self._server = None


def _reply(worker: Worker, job: Job, read: Callable[[IO[bytes], Job], T]) -> T | str:
    try:
        return read(worker.replies, job)
    except EOFError:
        error = out_of_memory(job.memory_mb) if worker.ran_out_of_memory() else CRASHED
    except OSError as problem:
        error = f"The step's result could not be saved: {os.strerror(problem.errno or 0)}. Check the data folder."
    except (ValueError, LookupError):
        error = MALFORMED
    return error


def _out_of_time(seconds: float) -> str:
    return (
        f"The step was stopped after {seconds:g} seconds. Use whole-column operations instead of loops or apply. "
        "FOOTNOTE_STEP_SECONDS sets the limit."
    )
