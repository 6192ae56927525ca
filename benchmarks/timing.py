"""Times rivals in turns, so that a busy machine slows them alike."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import psutil


@dataclass(frozen=True)
class Measurement:
    what: str
    ours: float
    theirs: float | None = None
    rival: str = ""
    goal: str = ""
    unit: str = "s"


def cpu_seconds() -> float:
    """The processor time of this process and all its children, which other work on the machine hardly changes."""
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (own, *own.children(recursive=True)))


def wall_and_cpu(*jobs: Callable[[], object], rounds: int = 3) -> tuple[list[float], list[float]]:
    """Each job's median time in seconds, by the clock and on the processor."""
    used: list[list[float]] = [[] for _ in jobs]

    def counted(job: Callable[[], object], taken: list[float]) -> None:
        started = cpu_seconds()
        job()
        taken.append(cpu_seconds() - started)

    wall = side_by_side(*(partial(counted, *pair) for pair in zip(jobs, used, strict=True)), rounds=rounds)
    return wall, [statistics.median(taken) for taken in used]


def side_by_side(*jobs: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each job's median time in seconds."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, taken in zip(jobs, times, strict=True):
            started = time.perf_counter()
            job()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken) for taken in times]
