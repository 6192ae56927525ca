"""Times rivals in turns, so that a busy machine slows them alike."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    what: str
    ours: float
    theirs: float | None = None
    rival: str = ""
    goal: str = ""
    unit: str = "s"


def side_by_side(*jobs: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each job's median time in seconds."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, taken in zip(jobs, times, strict=True):
            started = time.perf_counter()
            job()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken) for taken in times]
