"""The parts that one process shares among all its users and runs."""

import threading
from collections.abc import Callable, Sequence

from agent.core.logs import log_fault
from agent.core.records import File, Run
from agent.core.settings import Settings
from agent.databases import Databases
from agent.engine.broker import Broker
from agent.engine.dataset import DefaultDataset
from agent.engine.uploads import Uploads
from agent.reading.library import Library
from agent.sandbox import Sandbox
from agent.sandbox.host.queries import FileQueries
from agent.store import HEARTBEAT_SECONDS, Store
from agent.tools import Workspace

TIDY_SECONDS = 600


class Services:
    """Opens the store, the readers and the sandbox, and does their upkeep in the background."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.broker = Broker(settings, self.store.id) if settings.broker_url else None
        self.library = Library(self.store.blobs.locate)
        self.sandbox = Sandbox(settings.step_seconds, settings.step_memory_mb)
        self._file_queries = FileQueries(settings.step_memory_mb, self.sandbox.protection)
        self.databases = Databases(settings, self.store.blobs.locate, self._file_queries.run)
        self.uploads = Uploads(self.store, self.library, settings.file_mb, self.databases.inspect)
        self.dataset = DefaultDataset(settings, self.store, self.uploads)
        self._closed = threading.Event()
        self._upkeep = [  # Each has a thread, so that a slow sweep cannot make live runs look abandoned.
            self._repeat(self.store.runs.send_heartbeat, HEARTBEAT_SECONDS),
            self._repeat(self.store.follow_deletions, HEARTBEAT_SECONDS),
            self._repeat(self.store.tidy, TIDY_SECONDS),
        ]

    def workspace(self, files: Sequence[File], runs: list[Run], owner: str = "") -> Workspace:
        return Workspace(self.library, self.sandbox, self.store, self.databases, files, runs, owner)

    def close(self) -> None:
        self._closed.set()
        for task in self._upkeep:
            task.join()
        self.sandbox.close()
        self._file_queries.close()
        self.store.database.close()

    def _repeat(self, task: Callable[[], None], seconds: float) -> threading.Thread:
        def repeat() -> None:
            while True:
                try:
                    task()
                except Exception as error:  # A database that is briefly away must not end the heartbeat.
                    log_fault(task.__name__, error)
                if self._closed.wait(seconds):
                    return

        (thread := threading.Thread(target=repeat, name=task.__name__, daemon=True)).start()
        return thread
