"""Statistics of whole columns or rows: sums, counts, means, extremes, quantiles and correlations."""

from dataclasses import replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd

from agent.sandbox.child.workings.nodes import Node, Operation, Origins, Rule, aligned, plain
from agent.sandbox.child.workings.origins import (
    BOTH,
    COMPARISON,
    EITHER,
    SUM,
    CellByCell,
    Column,
    Computed,
    Filter,
    Groups,
    Label,
    Link,
    LostError,
    Origin,
    Statistic,
    Summarised,
    marked,
    same_row,
)
from agent.sandbox.child.workings.rules.choices import ranked
from agent.sandbox.child.workings.words import describe

NAMES = {
    "sum": "sum",
    "mean": "mean",
    "median": "median",
    "min": "lowest",
    "max": "highest",
    "prod": "product",
    "std": "standard deviation",
    "var": "variance",
    "sem": "standard error",
    "skew": "skewness",
    "kurt": "kurtosis",
    "count": "count",
    "nunique": "count of distinct",
    "first": "first",
    "last": "last",
    "mode": "commonest",
}
ALIASES = {"len": "size", "amax": "max", "amin": "min", "kurtosis": "kurt", "fsum": "sum", "fmean": "mean"}
ALIASES |= {"stdev": "std", "pstdev": "std", "variance": "var", "count_nonzero": "sum", "unique": "nunique"}
ALIASES |= {f"nan{name}": name for name in ("sum", "mean", "median", "min", "max", "std", "var")}
QUANTILES = {"quantile": 1, "nanquantile": 1, "percentile": 100, "nanpercentile": 100}
ADJECTIVES = {"min", "max", "first", "last", "mode", "nunique"}
OPTIONS = {"ddof", "interpolation", "dropna"}
SIZE = Statistic("size", "count of {0}", len, keeps_blanks=True)


def statistic_named(name: Any, options: dict[str, Any] | None = None) -> Statistic:
    """The statistic that pandas means by a name, such as "sum" or "25%", or by a function, such as `np.sum`."""
    name = name if isinstance(name, str) else getattr(name, "__name__", "")
    name, chosen = ALIASES.get(name, name), {key: value for key, value in (options or {}).items() if key in OPTIONS}
    if name == "size":
        return SIZE
    if name.endswith("%"):
        return quantile(float(name[:-1]) / 100, chosen)
    if name not in NAMES:
        raise LostError
    picks = {"first": lambda each: each.iloc[0], "last": lambda each: each.iloc[-1], "mode": lambda x: x.mode().iloc[0]}
    wording = NAMES[name] + (" {0}" if name in ADJECTIVES else " of {0}")
    return Statistic(name, wording, picks.get(name) or methodcaller(name, **chosen), chosen.get("dropna") is False)


def quantile(share: float, options: dict[str, Any]) -> Statistic:
    wording = "median of {0}" if share == 0.5 else f"percentile {share * 100:g} of {{0}}"
    how = options.get("interpolation", options.get("method", "linear"))
    return Statistic("quantile", wording, methodcaller("quantile", share, interpolation=how))


def summarised(node: Node, operation: Operation) -> Origins:
    recorder, name = operation.recorder, operation.name
    is_spread_out = operation.library == "builtins" and name in ("min", "max") and len(operation.arguments) > 1
    source = recorder.as_node(operation.arguments) if is_spread_out else operation.subject
    if not node.ndim:
        statistic = _statistic(operation, None)
        columns = [source.rows] if statistic is SIZE and name != "size" else source.columns
        return lambda _: Summarised(statistic, columns)
    if operation.is_across and source.ndim == 2:
        return lambda _: _across(source, operation)

    def cell(position: int, row: int) -> Link:
        label = row if node.index is None else node.index[row]
        if node.ndim == 2:
            column, statistic = source.named(node.value.columns[position]), _statistic(operation, row, label)
        elif source.ndim == 2:
            column = source.column(row) if node.index is None else source.named(label)
            statistic = _statistic(operation, None, label)
        else:
            column, statistic = source.column(), _statistic(operation, row, label)
        return Link(Column.of_one(node.column(position).at(row), Summarised(statistic, [column])))

    return lambda position: CellByCell(partial(cell, position))


def correlated(node: Node, operation: Operation) -> Origins:
    """`a.corr(b)`, and each cell of `frame.corr()`."""
    source, name = operation.subject, operation.name
    method = plain(operation.given(1 if source.ndim == 2 else 2, "method", "pearson"))
    title = "covariance" if name == "cov" else "correlation" if method == "pearson" else f"{method} correlation"

    def of_pair(first: Column, second: Link) -> Summarised:
        other = second.column.values if second.rows is None else second.column.values.reindex(second.rows)
        other = other.reset_index(drop=True)
        both = Computed("pair", "{0} and {1}", [Link(first), second], lambda value, _: value)
        how = {"method": method} if name == "corr" else {}
        statistic = Statistic(name, f"{title} of {{0}}", lambda x: getattr(x, name)(other, **how), is_paired=True)
        return Summarised(statistic, [Column(first.values.where(other.notna()).rename(None), lambda: both)])

    def cell(position: int, row: int) -> Link:
        pair = of_pair(source.named(node.value.index[row]), Link(source.named(node.value.columns[position])))
        return Link(Column.of_one(node.column(position).at(row), pair))

    if source.ndim == 2:
        return lambda position: CellByCell(partial(cell, position))
    other = operation.given(1, "other")
    return lambda _: of_pair(source.column(), Link(other.column(), aligned(other.index, source.value.index)))


def distinct(node: Node, operation: Operation) -> Origins:
    """`unique` and `set`: each value is the label of the rows that hold it."""
    column = operation.subject.column()
    labels = pd.Index(node.column().values)
    groups = Groups(labels.get_indexer(column.values), labels, [describe(column)])
    return lambda _: Label(rows=Link(sizes(groups, column)))


def sizes(groups: Groups, rows: Column) -> Column:
    """A column that stands for the groups themselves."""
    counts = np.bincount(groups.codes + 1, minlength=len(groups.labels) + 1)[1:]
    return Column(pd.Series(counts), lambda: Summarised(SIZE, [rows], groups))


def label_of_extreme(node: Node, operation: Operation) -> Origins:
    source, is_highest = operation.subject, operation.name == "idxmax"
    if source.ndim != 1:
        raise LostError
    rows = same_row(source.value.argmax() if is_highest else source.value.argmin())
    words = ranked(source, 1, describe(source.column()), is_highest=is_highest)
    return lambda _: Label(rows=Link(source.column(), rows, [Filter(words, marked(rows, source.height))]))


def any_or_all(node: Node, operation: Operation) -> Origins:
    """A condition on each row's cells."""
    if not operation.is_across:
        raise LostError
    source, is_any = operation.subject, operation.name == "any"
    wording = (" or " if is_any else " and ").join(f"{{{at}}}" for at in range(source.width))
    operands = [Link(column) for column in source.columns]
    binding = (EITHER if is_any else BOTH) if source.width > 1 else COMPARISON
    return lambda _: Computed(operation.name, wording, operands, bool, binding)


def _statistic(operation: Operation, row: int | None, label: Any = None) -> Statistic:
    """The statistic in that row of the result, or the only one."""
    name, options = operation.name, plain(operation.options)
    if name in QUANTILES:
        shares = np.ravel(plain(operation.given(1, "q", 0.5)))
        return quantile(shares[row or 0] / QUANTILES[name], options)
    if name == "describe":
        return statistic_named(label)
    if name in ("agg", "aggregate"):
        asked = operation.given(1, "func") or options
        asked = asked.get(label, label) if isinstance(asked, dict) else label if isinstance(asked, list) else asked
        return statistic_named(asked[-1] if isinstance(asked, tuple) else asked)
    statistic = statistic_named(name, options)
    if operation.library == "pandas" or statistic is SIZE or statistic.name in ("min", "max"):
        return statistic
    options.pop("axis", None)  # NumPy has defaults of its own, so it is asked itself.
    return replace(statistic, compute=lambda values: operation.perform(values.to_numpy(), **options))


def _across(source: Node, operation: Operation) -> Origin:
    statistic = _statistic(operation, None)
    columns = source.columns
    if operation.options.get("numeric_only"):
        columns = [column for column in columns if column.values.dtype.kind in "biuf"]
    fields = [f"{{{at}}}" for at in range(len(columns))]
    wording = " + ".join(fields) if statistic.name == "sum" else statistic.wording.format(", ".join(fields))
    return Computed(statistic.name, wording, list(map(Link, columns)), statistic.compute, SUM, statistic=statistic)


RULES: dict[str, Rule] = {
    **dict.fromkeys([*NAMES, *ALIASES, *QUANTILES, "size", "describe", "agg", "aggregate"], summarised),
    "corr": correlated,
    "cov": correlated,
    "unique": distinct,
    "set": distinct,
    "idxmax": label_of_extreme,
    "idxmin": label_of_extreme,
    "any": any_or_all,
    "all": any_or_all,
}
