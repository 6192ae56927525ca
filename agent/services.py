"""The parts that one process shares among all its users and runs."""

import json
import logging
import threading

from agent.broker import Broker
from agent.dataset import DefaultDataset
from agent.library import Library
from agent.sandbox import Sandbox
from agent.settings import Settings
from agent.store import HEARTBEAT_SECONDS, Store

log = logging.getLogger("footnote")

TIDY_EVERY_BEATS = 300


def start_logging() -> None:
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False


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
        self._housekeeper = threading.Thread(target=self._keep_house, name="housekeeping", daemon=True)
        self._housekeeper.start()

    def close(self) -> None:
        self._closed.set()
        self._housekeeper.join()
        self.sandbox.close()
        self.store.database.close()

    def _keep_house(self) -> None:
        beats = 0
        while not self._closed.is_set():
            try:
                self.store.runs.beat()
                self.store.follow_deletions()
                if beats % TIDY_EVERY_BEATS == 0:
                    self.store.tidy()
            except Exception as error:  # A database that is briefly away must not end the heartbeat.
                log_fault("housekeeping", error)
            beats += 1
            self._closed.wait(HEARTBEAT_SECONDS)
