"""The parts that one process shares among all its users and runs."""

import logging
import threading

from agent.library import Library
from agent.sandbox import Sandbox
from agent.settings import Settings
from agent.store import HEARTBEAT_SECONDS, Store

log = logging.getLogger("footnote")

TIDY_EVERY_BEATS = 300


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.library = Library(self.store, settings.file_mb)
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
                if beats % TIDY_EVERY_BEATS == 0:
                    self.store.tidy()
            except Exception as error:  # A database that is briefly away must not end the heartbeat.
                log.warning("Housekeeping failed: %s", type(error).__name__)
            beats += 1
            self._closed.wait(HEARTBEAT_SECONDS)
