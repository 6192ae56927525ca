"""The parts that one process shares among all its users and runs."""

import json
import logging
import threading
import traceback
from collections.abc import Callable
from typing import Any

from agent.broker import Broker
from agent.dataset import DefaultDataset
from agent.library import Library
from agent.sandbox import Sandbox
from agent.settings import Settings
from agent.store import HEARTBEAT_SECONDS, Store

log = logging.getLogger("footnote")

TIDY_SECONDS = 600


def start_logging(*, private: bool) -> None:
    """A private log is read by an operator, who must not see the users' data in any library's traceback."""
    if private:
        logging.setLogRecordFactory(_without_error_message)
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False


def _without_error_message(*arguments: Any, **options: Any) -> logging.LogRecord:
    record = logging.LogRecord(*arguments, **options)
    if record.exc_info and (error := record.exc_info[1]):
        record.exc_info = None
        record.exc_text = "".join([*traceback.format_tb(error.__traceback__), type(error).__name__])
    return record


def log_fault(task: str, error: Exception, **facts: str) -> None:
    """An error's message may hold data. Its type cannot."""
    log.error(json.dumps({"event": "fault", "in": task, "type": type(error.__cause__ or error).__name__, **facts}))


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.broker = Broker(settings, self.store.id) if settings.broker_url else None
        self.library = Library(self.store, settings.file_mb)
        self.dataset = DefaultDataset(settings, self.store, self.library)
        self.sandbox = Sandbox(settings.step_seconds, settings.step_memory_mb)
        self._closed = threading.Event()
        self._chores = [  # Each has a thread, so that a slow sweep cannot make live runs look abandoned.
            self._repeat(self.store.runs.beat, HEARTBEAT_SECONDS),
            self._repeat(self.store.follow_deletions, HEARTBEAT_SECONDS),
            self._repeat(self.store.tidy, TIDY_SECONDS),
        ]

    def close(self) -> None:
        self._closed.set()
        for chore in self._chores:
            chore.join()
        self.sandbox.close()
        self.store.database.close()

    def _repeat(self, chore: Callable[[], None], seconds: float) -> threading.Thread:
        def repeat() -> None:
            while True:
                try:
                    chore()
                except Exception as error:  # A database that is briefly away must not end the heartbeat.
                    log_fault(chore.__name__, error)
                if self._closed.wait(seconds):
                    return

        (thread := threading.Thread(target=repeat, name=chore.__name__, daemon=True)).start()
        return thread
