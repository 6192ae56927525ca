"""Operations that look along a column: changes from row to row, running totals and moving windows."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from pandas.api.typing import Expanding, Rolling

from agent.sandbox.child.workings.following import require
from agent.sandbox.child.workings.nodes import Node, Operation, Origins, Rule, counterpart, plain
from agent.sandbox.child.workings.origins import (
    SUM,
    CellByCell,
    Column,
    Computed,
    Copied,
    Filter,
    Groups,
    Link,
    Origin,
    Positions,
    Statistic,
    Summarised,
    Unknown,
    Words,
    marked,
)
from agent.sandbox.child.workings.rules.statistics import statistic_named
from agent.sandbox.child.workings.words import describe, phrase

WINDOWS = (Rolling, Expanding)
CHANGES: dict[str, tuple[str, Callable[[float, float], float]]] = {
    "diff": ("{0} − {1}", lambda now, before: now - before),
    "pct_change": ("{0} ÷ {1} − 1", lambda now, before: now / before - 1),
}


def along(result: Column, operation: Operation, source: Column, groups: Groups | None = None) -> Origin:
    """The origin of one column of a shift, a change or a running total, within its groups if it has any."""
    name, codes = operation.name, np.zeros(len(source), np.intp) if groups is None else groups.codes
    if name in ("rank", "cumcount"):
        return Unknown(rows=Link(source))
    if name.startswith("cum"):

        def so_far(row: int) -> Positions:
            return np.flatnonzero(codes[: row + 1] == codes[row])

        cell = partial(_window, result, statistic_named(name[3:]), source, so_far, "the running total's rows so far")
        return CellByCell(cell, rows=Link(source))
    positions = pd.Series(np.arange(len(source)))
    periods = plain(operation.given(1, "periods", 1))
    rows = (positions if groups is None else positions.groupby(codes)).shift(periods, fill_value=-1).to_numpy()
    if name == "shift":
        return Copied([Link(source, rows, is_elsewhere=True)])
    earlier = Column(source.values, lambda: Copied([Link(source)]))
    earlier.words = phrase("the earlier {0}", [describe(source)])
    wording, compute = CHANGES[name]
    return Computed(name, wording, [Link(source), Link(earlier, rows)], compute, SUM)


def along_each(node: Node, operation: Operation) -> Origins:
    source = operation.subject
    if not operation.is_across:
        return lambda position: along(node.column(position), operation, counterpart(node, position, source))
    wording, compute = CHANGES[operation.name]
    periods = plain(operation.given(1, "periods", 1))
    return lambda at: Computed(
        operation.name, wording, [Link(source.column(n)) for n in (at, at - periods)], compute, SUM
    )


def rolling(node: Node, operation: Operation) -> Origins:
    made = operation.subject.operation
    assert made
    source, statistic = made.subject, statistic_named(operation.name, plain(operation.options))
    require(source.ndim)
    positions = made.again(pd.Series(np.arange(source.height), source.index), min_periods=1)
    firsts, lasts = positions.min().to_numpy(np.intp), positions.max().to_numpy(np.intp)

    def window(row: int) -> Positions:
        return np.arange(firsts[row], lasts[row] + 1)

    def origin(position: int) -> Origin:
        column = counterpart(node, position, source)
        cell = partial(_window, node.column(position), statistic, column, window, "the moving window's rows")
        return CellByCell(cell, rows=Link(column))

    return origin


def _window(
    result: Column, statistic: Statistic, source: Column, rows_of: Callable[[int], Positions], words: str, row: int
) -> Link:
    rows = rows_of(row)
    link = Link(source, rows, [Filter(Words(words), marked(rows, len(source)))])
    window = Column(source.take(rows), lambda: Copied([link]))
    return Link(Column.of_one(result.at(row), Summarised(statistic, [window])))


RULES: dict[str, Rule] = dict.fromkeys(
    [*CHANGES, "cumsum", "cummax", "cummin", "cumprod", "rank", "cumcount"], along_each
)
