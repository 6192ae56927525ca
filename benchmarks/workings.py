"""How long a figure's workings take beside its step, and how the cost of opening its rows grows with their number."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from agent.core.records import Source, Table, TableFile
from agent.engine.rows import Rows
from agent.engine.workings import ROWS_LISTED
from agent.sandbox import Replay, Sandbox, Target
from benchmarks.sandbox import STEPS, in_turns, write_tables
from benchmarks.timing import Measurement

MORE_STEPS = {
    "share": "by = sales.groupby('region')['amount'].sum()\nby / by.sum()",
    "pivot": "sales.pivot_table(index='store', columns='region', values='amount', aggfunc='sum')",
    "computed column": "sales.assign(net=sales['amount'] * 0.8).groupby('region')['net'].sum()",
}


def measure() -> Iterator[Measurement]:
    sandbox = Sandbox(seconds=60, memory_mb=4096)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sizes = {rows: write_tables(folder / str(rows), rows) for rows in (10_000, 1_000_000, 3_000_000)}

        def step(code: str, rows: int) -> Replay:
            outcome = sandbox.run(code, sizes[rows], df="sales", keep=folder / "result")
            return Replay(code, "sales", [[grid.row_count, grid.rows] for grid in outcome.grids], [])

        def workings(replay: Replay, rows: int) -> Source:
            """Finds the first value's workings, and numbers its rows as the app does."""
            (working,) = sandbox.explain([replay], [Target(0, 0, 1)], sizes[rows])
            assert working and working.recomputed, replay.code
            sources = [source for part in (working, *working.parts) for source in part.sources]
            sources = [_held(source, sizes[rows][source.table]) for source in sources]
            assert all(Rows.of(source).numbers(ROWS_LISTED) for source in sources)
            return sources[0]

        try:
            for what, code in (STEPS | MORE_STEPS).items():
                run = partial(step, code, 3_000_000)
                ours, steps = in_turns(partial(workings, run(), 3_000_000), run)
                goal = f"3× + 100 ms: {3000 * steps + 100:,.0f} ms"
                yield Measurement(f"Workings: {what}, 3,000,000 rows", ours, steps, "the step", goal)
            sources = [workings(step(STEPS["sum"], rows), rows) for rows in (1_000_000, 10_000)]
            large, small = in_turns(*(partial(_open, source) for source in sources))
            yield Measurement("Opening 1,000,000 rows, with their total", large, small, "10,000 rows")
        finally:
            sandbox.close()


def _held(source: Source, path: Path) -> Source:
    assert source.selection
    return source.but(selection=source.selection.but(held=TableFile(table=Table(row_count=0, columns=[]), path=path)))


def _open(source: Source) -> None:
    rows = Rows.of(source)
    assert rows.total() and rows.page(0, 100).to_pylist()
