"""Pools of the child processes in which PyMuPDF, the image decoders and OCR run.

PyMuPDF is not thread-safe, any of them may crash on a bad file, and only an exit gives OCR's memory back.
"""

import os
import sys
import threading
import time
from typing import Any

from agent.core.errors import UnreadableError
from agent.core.processes import ChildProcess
from agent.core.stopping import Stopped, acquired, check_stop, in_background, never, wait_for

IDLE_SECONDS = 60.0
_INHERITED = ("PATH", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR", "LD_LIBRARY_PATH")
_ENVIRONMENT = {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}


class Pool:
    """Up to `size` children, started when needed, that each do one job at a time."""

    def __init__(self, size: int, seconds: float) -> None:
        self.size, self.seconds = size, seconds
        self._start_empty()
        if sys.platform != "win32":  # a forked Celery worker must not share its parent's pipes
            os.register_at_fork(after_in_child=self._start_empty)

    def _start_empty(self) -> None:
        self._slots = threading.Semaphore(self.size)
        self._lock = threading.Lock()
        self._idle: dict[ChildProcess, threading.Timer] = {}

    def run(self, name: str, job: str, *arguments: object, stopped: Stopped = never) -> Any:
        """Calls `job`, a "module.function" of this package, for the file that the user calls `name`."""

        def ask() -> dict[str, Any] | None:
            child.send(job=job, arguments=arguments, seconds=self.seconds)
            return child.receive()

        check_stop(stopped)
        with acquired(self._slots, stopped):
            child, started, reply = self._take(), time.monotonic(), None
            try:
                wait_for(asked := in_background(ask), stopped)
                reply = asked.result()
            finally:
                if reply is None:
                    child.stop()
                else:
                    self._keep_idle(child)
        if reply is None:
            late = time.monotonic() - started >= self.seconds
            cause = f"took more than {self.seconds:g} seconds to read" if late else "crashed the reader"
            raise UnreadableError(f"{name} {cause}. It may be damaged: save or print a new copy, and add that.")
        if "refusal" in reply:
            raise UnreadableError(f"{name} {reply['refusal']}")
        return reply["result"]

    def _take(self) -> ChildProcess:
        with self._lock:
            while self._idle:
                child, timer = self._idle.popitem()
                timer.cancel()
                if child.alive:
                    return child
                child.stop()
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        return ChildProcess("-m", f"{__package__}.child", environment=inherited | _ENVIRONMENT)

    def _keep_idle(self, child: ChildProcess) -> None:
        timer = threading.Timer(IDLE_SECONDS, self._stop_if_idle, [child])
        timer.daemon = True
        with self._lock:
            self._idle[child] = timer
        timer.start()

    def _stop_if_idle(self, child: ChildProcess) -> None:
        with self._lock:
            still_idle = self._idle.pop(child, None)
        if still_idle:
            child.stop()


# Separate pools, so that a picture never waits behind somebody's scan.
PAGES = Pool(size=4, seconds=60)
LAYOUT = Pool(size=2, seconds=120)
TYPESETTING = Pool(size=2, seconds=120)
OCR = Pool(size=2, seconds=300)
