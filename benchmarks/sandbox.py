"""What the sandbox and its checks add to a step, and how the cost of a result or chart grows with its rows."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import pyarrow as pa

from agent.core.frames import open_frame, write_table
from agent.sandbox import Sandbox
from benchmarks.timing import Measurement, side_by_side

STEPS = {
    "sum": "sales['amount'].sum()",
    "filter": "sales.loc[sales['region'] == 'North', 'amount'].mean()",
    "group": "sales.groupby('region')['amount'].sum()",
    "months": "sales.groupby(sales['day'].dt.to_period('M'))['discount'].mean()",
    "join": "sales.merge(stores, on='store').groupby('city')['amount'].sum()",
}
WARNED = {
    "misspelt filter": "sales.loc[sales['region'] == 'north', 'amount'].sum()",
    "blank keys": "sales.groupby('discount')['amount'].sum()",
    "lossy join": "sales.merge(stores.assign(store=stores['store'] + 1), on='store')['amount'].sum()",
}
SHOWN = {
    "table": "sales",
    "line chart": "px.line(sales, x='day', y='amount')",
    "scatter chart": "px.scatter(sales, x='discount', y='amount', color='region')",
    "bar chart": "px.bar(sales, x='region', y='amount')",
    "histogram": "px.histogram(sales, x='amount')",
}
ROUNDS = 7
WARMING_SECONDS = 5
PAUSE_SECONDS = 0.1  # a model takes longer than this between steps


def measure() -> Iterator[Measurement]:
    sandbox = Sandbox(seconds=60, memory_mb=4096, check_syntax=False)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sizes = {rows: write_tables(folder / str(rows), rows) for rows in (10_000, 1_000_000, 3_000_000)}

        def step(code: str, rows: int) -> Callable[[], None]:
            def run() -> None:
                outcome = sandbox.run(code, sizes[rows], df="sales", keep=folder / "result")
                assert outcome.error is None, outcome.error

            return run

        try:
            for rows in (10_000, 3_000_000):
                frames = {table: open_frame(path).copy() for table, path in sizes[rows].items()}
                for what, code in STEPS.items():
                    ours, bare = in_turns(step(code, rows), lambda code=code, frames=frames: eval(code, frames))
                    yield Measurement(f"Added to a step: {what}, {rows:,} rows", ours - bare, goal="under 40 ms")
            for what, code in (STEPS | WARNED).items():
                # Code inside `eval` is not watched, so this is the same step without its checks.
                checked, unchecked = in_turns(step(code, 3_000_000), step(f"eval({code!r})", 3_000_000))
                yield Measurement(f"Checks: {what}, 3,000,000 rows", checked, unchecked, "unchecked", "within 15%")
            for what, code in SHOWN.items():
                large, small = in_turns(step(code, 1_000_000), step(code, 10_000))
                yield Measurement(f"A {what} of 1,000,000 rows", large, small, "10,000 rows", "within 2×")
        finally:
            sandbox.close()
        yield from without_fork(sizes[10_000], folder)


def without_fork(tables: dict[str, Path], folder: Path) -> Iterator[Measurement]:
    """As on Windows and macOS, where each step needs a process that starts afresh."""
    frames, code = {"sales": open_frame(tables["sales"])}, STEPS["group"]
    with closing(Sandbox(seconds=60, memory_mb=4096, fork=False)) as sandbox:
        sandbox.protection()
        time.sleep(WARMING_SECONDS)
        step = partial(sandbox.run, code, tables, df="sales", keep=folder / "result")
        _, second, third, bare = side_by_side(step, step, step, lambda: eval(code, frames), rounds=1)
    yield Measurement("Added to a step straight after another, with no fork", second - bare, goal="150 ms")
    yield Measurement("Added to a third straight after those", third - bare)


def in_turns(*jobs: Callable[[], object]) -> list[float]:
    """Median seconds, with a pause before each run, in which the sandbox readies its next process as it does in use."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(ROUNDS):
        for job, taken in zip(jobs, times, strict=True):
            time.sleep(PAUSE_SECONDS)
            started = time.perf_counter()
            job()
            taken.append(time.perf_counter() - started)
    return [median(taken) for taken in times]


def write_tables(folder: Path, rows: int) -> dict[str, Path]:
    random = np.random.default_rng(0)
    sales = {
        "day": pd.date_range("2020-01-01", periods=rows, freq="min"),
        "region": pd.array(["North", "South", "East", "West"], dtype="str").take(random.integers(0, 4, rows)),
        "store": random.integers(0, 500, rows),
        "amount": random.gamma(2, 50, rows).round(2),
        "discount": np.where(random.random(rows) < 0.1, np.nan, random.random(rows).round(2)),
    }
    stores = {"store": np.arange(500), "city": [f"City {number % 40}" for number in range(500)]}
    for name, columns in (("sales", sales), ("stores", stores)):
        write_table(pa.Table.from_pandas(pd.DataFrame(columns)), folder / name)
    return {name: folder / name for name in ("sales", "stores")}
