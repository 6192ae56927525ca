"""Starts the processes that steps run in: forks of one warm worker on Linux, fresh workers elsewhere."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, TypeVar

from agent.core.processes import PROJECT
from agent.core.stopping import Stopped, in_background, wait_for
from agent.sandbox.protocol import OUT_OF_MEMORY, Job, receive

T = TypeVar("T")
LIBRARIES = ("pandas", "numpy", "pyarrow", "plotly", "scipy", "sklearn", "pydantic", "psutil")
# The package is loaded by its own path, since a step on Windows may not list the project's folder.
START = (
    "import importlib, importlib.util as util, json, sys; a = json.loads(sys.argv[1]); "
    "sys.path += a['libraries']; "
    "sys.modules['agent'] = util.module_from_spec(util.spec_from_file_location('agent', a['package']))"
)
ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "TZ": "UTC",
    # Arrow's own allocators reserve far more than they use, which the memory limit would count.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    # A new process pays for each page that it first touches, so ask for large ones and reuse them.
    "GLIBC_TUNABLES": ":".join(
        f"glibc.malloc.{option}"
        for option in ("hugetlb=1", f"mmap_threshold={32 << 20}", f"trim_threshold={256 << 20}")
    ),
    # No thread may start before confinement, and sums in one thread come out the same each time.
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "JOBLIB_MULTIPROCESSING": "0",
}
NEEDED_TO_START = ("SYSTEMROOT", "LOCALAPPDATA", "LD_LIBRARY_PATH")


@dataclass(frozen=True)
class Worker:
    """The app's handle on a process that takes one job."""

    send: Callable[[Job], object]
    replies: IO[bytes]
    kill: Callable[[], None]  # safe to call twice, and while another thread reads
    ran_out_of_memory: Callable[[], bool] = lambda: False

    def accepts(self, job: Job) -> bool:
        try:
            self.send(job)
            receive(self.replies, 0)
        except (OSError, EOFError, ValueError):
            return False
        return True

    def wait_on(self, work: Callable[["Worker"], T], seconds: float, stopped: Stopped) -> T | None:
        """Returns what `work` gives, or kills the process and returns None if time runs out."""
        future = in_background(lambda: work(self))
        try:
            return future.result() if wait_for(future, stopped, seconds) else None
        finally:
            if not future.done():
                self.kill()
                wait([future], 5)

    def close(self) -> None:
        self.kill()
        self.replies.close()


class ForkServer:
    """A warm worker that never sees a job. It forks on request, and kills each fork when we hang up on it."""

    def __init__(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = _start("child.fork_server", stdin=theirs.fileno(), stdout=subprocess.DEVNULL)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def fork(self) -> Worker:
        ours, theirs = socket.socketpair()
        read_end, write_end = os.pipe()
        with theirs, suppress(ConnectionError):  # a dead server shows as a worker that never answers
            socket.send_fds(self._control, [b"f"], [theirs.fileno(), write_end])
        os.close(write_end)

        def hang_up() -> None:
            with ours, suppress(OSError):
                ours.shutdown(socket.SHUT_RDWR)

        return Worker(lambda job: ours.sendall(job.as_line()), os.fdopen(read_end, "rb"), hang_up)

    def close(self) -> None:
        self._control.close()
        self._process.kill()
        self._process.wait()


def spawn() -> Worker:
    """Starts a fresh worker."""
    return _in_container("child.worker") if sys.platform == "win32" else _supervised()


def spawn_query_worker() -> Worker:
    """Starts a worker for one SQL query. It needs no supervisor: its engine bounds memory, and it ends with the app."""
    if sys.platform == "win32":
        return _in_container("child.query_worker")
    process = _start("child.query_worker", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    requests, replies = process.stdin, process.stdout
    assert requests and replies

    def kill() -> None:
        process.kill()
        process.wait()
        with suppress(OSError):
            requests.close()

    return Worker(lambda job: _write(requests, job.as_line()), replies, kill)


def _in_container(module: str) -> Worker:
    if sys.platform == "win32":
        from agent.sandbox.host.windows.launch import WindowsWorker

        readable = [PROJECT / "agent", *map(Path, _libraries())]
        worker = WindowsWorker(_arguments(module), _environment(), readable, _private_paths())
        return Worker(worker.send, worker.replies, worker.kill)
    raise OSError("Only Windows has AppContainers.")


def _supervised() -> Worker:
    """Starts a worker under a supervisor, which watches its memory and kills it when we hang up."""
    supervisor = _start("host.supervisor", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    requests, replies = supervisor.stdin, supervisor.stdout
    assert requests and replies

    def hang_up() -> None:
        with suppress(OSError, ValueError), requests:
            _write(requests, b"\n")  # closing alone would go unnoticed if the app had forked
        supervisor.wait()

    return Worker(
        lambda job: _write(requests, job.as_line()), replies, hang_up, lambda: supervisor.wait() == OUT_OF_MEMORY
    )


def _write(pipe: IO[bytes], line: bytes) -> None:
    pipe.write(line)
    pipe.flush()


def _start(module: str, **streams: Any) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, *_arguments(module)],
        env=_environment(),
        cwd=PROJECT.anchor,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # out of reach of Ctrl-C, which is the app's to handle
        **streams,
    )


def _arguments(module: str) -> list[str]:
    """The arguments that make Python run that module's `main`."""
    places = {
        "package": str(PROJECT / "agent" / "__init__.py"),
        "libraries": _libraries(),
        "private": list(map(str, [PROJECT, *_private_paths()])),
    }
    run = "importlib.import_module('agent.sandbox.' + sys.argv[2]).main(a['libraries'], a['private'])"
    return ["-P", "-c", f"{START}; {run}", json.dumps(places), module]


def _environment() -> dict[str, str]:
    return ENVIRONMENT | {name: os.environ[name] for name in NEEDED_TO_START if name in os.environ}


def _libraries() -> list[str]:
    """The folders that hold the libraries which steps use."""
    specs = filter(None, map(find_spec, LIBRARIES))
    return list(dict.fromkeys(str(Path(spec.origin).parents[1]) for spec in specs if spec.origin))


def _private_paths() -> list[Path]:
    from agent.core.settings import Settings  # which a worker, importing this module, has no use for

    return [Path(".env").resolve(), Settings().home.resolve()]
