"""Hands a saved run to whoever will carry it out."""

import queue
import threading
from typing import Protocol

from agent.loop.runner import execute
from agent.services import Services, log


class Dispatch(Protocol):
    runs_here: bool  # so this process answers for a run even while it is queued

    def __call__(self, run_id: str) -> None: ...


class Threads:
    """A pool of daemon threads. Python waits at exit for a ThreadPoolExecutor's, and so for the model."""

    runs_here = True

    def __init__(self, services: Services) -> None:
        self._services = services
        self._queue: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._unstarted = threading.Semaphore(services.settings.runs_at_once)

    def __call__(self, run_id: str) -> None:
        self._queue.put(run_id)
        if self._unstarted.acquire(blocking=False):
            threading.Thread(target=self._work, name="runner", daemon=True).start()

    def _work(self) -> None:
        while True:
            try:
                execute(self._services, self._queue.get())
            except Exception as error:  # The store itself failed. The thread must live to take the next run.
                log.error("A run could not be recorded: %s", type(error).__name__)
