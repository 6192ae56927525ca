"""What is done to a `groupby` or a `resample`."""

from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy, Resampler, SeriesGroupBy

from agent.core.evaluation import FILENAME
from agent.sandbox.child.workings.following import Cells, members, require
from agent.sandbox.child.workings.nodes import Node, Operation, Origins, Rule, counterpart, plain
from agent.sandbox.child.workings.origins import (
    CellByCell,
    Column,
    Copied,
    Filter,
    Groups,
    Label,
    Link,
    Origin,
    Summarised,
    Unknown,
    Words,
    marked,
    same_row,
)
from agent.sandbox.child.workings.rules import pivots, windows
from agent.sandbox.child.workings.rules.choices import chosen, sort_order
from agent.sandbox.child.workings.rules.statistics import SIZE, quantile, sizes, statistic_named
from agent.sandbox.child.workings.words import describe, said

GROUPED = (DataFrameGroupBy, SeriesGroupBy, Resampler)
# A resampled month is labelled by its last day, which would read as that day alone.
PERIODS = {"D": "D", "W-SUN": "W", "ME": "M", "MS": "M", "QE-DEC": "Q", "QS-JAN": "Q", "YE-DEC": "Y", "YS-JAN": "Y"}


@dataclass(frozen=True, eq=False)
class Grouping:
    """A recorded `groupby`: the frame, and which of its rows are in which group."""

    frame: Node
    groups: Groups
    labels: pd.Index  # as pandas has them

    @cached_property
    def sizes(self) -> Column:
        return sizes(self.groups, self.frame.rows)

    def rows_of(self, code: int, node: Node) -> Origins:
        (cells,) = members(Cells(self.sizes, same_row(code)))
        return chosen(node, self.frame, cells.rows, cells.filters)


def aggregated(node: Node, operation: Operation) -> Origins:
    """One row for each group."""
    grouping, grouped = _grouping(operation.subject), operation.subject.value
    require(node.height == len(grouping.labels))
    keys = 0 if getattr(grouped, "as_index", True) else grouping.labels.nlevels

    def origin(position: int) -> Origin:
        if position < keys:
            return Label(rows=Link(grouping.sizes))
        label, function = _asked(node, operation, position, keys)
        if function in ("size", len):
            return Summarised(SIZE, [grouping.frame.rows], grouping.groups)
        if _is_the_codes(function):
            call = partial(_called_on_group, operation, function, label)
            return CellByCell(lambda code: Link(operation.column_returned(call(code))), True, rows=Link(grouping.sizes))
        if function in ("idxmax", "idxmin"):
            return Unknown(rows=Link(grouping.sizes))
        options = plain(operation.options)
        share = plain(operation.given(1, "q", 0.5))
        statistic = quantile(share, options) if function == "quantile" else statistic_named(function, options)
        return Summarised(statistic, [grouping.frame.named(label)], grouping.groups)

    return origin


def applied(node: Node, operation: Operation) -> Origins:
    """The code's function is called again, under the recorder, on the one group in question."""
    grouping, function = _grouping(operation.subject), operation.given(1, "func")
    if not _is_the_codes(function):
        return aggregated(node, operation) if operation.name == "apply" else _spread(node, operation)
    call = lru_cache(partial(_called_on_group, operation, function, _selected(operation.subject)))
    assert node.index is not None
    has_own_rows = operation.name == "transform" or node.index.equals(grouping.frame.index)
    is_summary = not has_own_rows and node.height == len(grouping.labels)
    if has_own_rows or is_summary:
        codes = grouping.groups.codes if has_own_rows else np.arange(node.height)
    else:
        codes = grouping.labels.get_indexer(
            node.index.droplevel(list(range(grouping.labels.nlevels, node.index.nlevels)))
        )

    def cell(position: int, row: int) -> Link:
        result, place = call(int(codes[row])), int((codes[:row] == codes[row]).sum())
        if isinstance(result, pd.DataFrame):
            return Link(counterpart(node, position, operation.recorder.as_node(result)), same_row(place))
        if isinstance(result, pd.Series) and is_summary and node.ndim == 2:
            place = result.index.get_loc(node.value.columns[position])
        return Link(operation.column_returned(result), same_row(place if np.ndim(result) else 0))

    rows = Link(grouping.sizes) if is_summary else Link(grouping.frame.rows) if has_own_rows else None
    return lambda position: CellByCell(partial(cell, position), is_summary, rows=rows)


def one_group(grouped: Node, key: Any, node: Node) -> Origins:
    grouping = _grouping(grouped)
    key = key[0] if isinstance(key, tuple) and grouping.labels.nlevels == 1 else key
    return grouping.rows_of(grouping.labels.get_loc(key), node)


def thinned(node: Node, operation: Operation) -> Origins:
    """Some of each group's rows, or some of the groups. The rows keep their labels."""
    grouping, name = _grouping(operation.subject), operation.name
    frame, keys = grouping.frame, said([key.text for key in grouping.groups.keys])
    assert frame.index is not None and node.index is not None
    rows = frame.index.get_indexer(node.index.droplevel(list(range(node.index.nlevels - frame.index.nlevels))))
    count = plain(operation.given(1, "n", 5))
    text = f"the {'last' if name == 'tail' else 'first'} {count} of each {keys}"
    if name in ("nlargest", "nsmallest"):
        text = f"the {count} {'highest' if name == 'nlargest' else 'lowest'} of each {keys}"
    elif name in ("filter", "nth"):
        text = f"the rows that the code keeps of each {keys}"
    elif order := sort_order(frame):
        text = f"the {count} of each {keys} with the {'highest' if order[1] == (name == 'head') else 'lowest'} "
        text += order[0].text
    return chosen(node, frame, rows, [Filter(Words(text), marked(rows, frame.height))])


def _spread(node: Node, operation: Operation) -> Origins:
    """`transform("sum")`, which gives each row its group's value."""
    grouping, statistic = _grouping(operation.subject), statistic_named(operation.given(1, "func"))
    codes = grouping.groups.codes

    def origin(position: int) -> Origin:
        column = grouping.frame.rows if statistic is SIZE else _column(node, position, operation)
        a_row = np.zeros(len(grouping.labels) + 1, np.intp)
        a_row[codes] = np.arange(len(codes))
        values = node.column(position).values.take(a_row[:-1])
        summary = Column(values, lambda: Summarised(statistic, [column], grouping.groups))
        return Copied([Link(summary, codes, is_elsewhere=True)], [Link(grouping.frame.rows)])

    return origin


def _along_rows(node: Node, operation: Operation) -> Origins:
    grouping = _grouping(operation.subject)
    return lambda at: windows.along(node.column(at), operation, _column(node, at, operation), grouping.groups)


def _counted(node: Node, operation: Operation) -> Origins:
    """`len(grouped)`."""
    return lambda _: Summarised(SIZE, [_grouping(operation.subject).sizes])


def _value_counts(node: Node, operation: Operation) -> Origins:
    root = _root(operation.subject)
    keys, frame = root.given(1, "by"), root.subject
    keys = keys if isinstance(keys, list) else [keys]
    return pivots.counted_within(node, operation, frame, keys, _selected(operation.subject))


def _column(node: Node, position: int, operation: Operation) -> Column:
    label = node.value.columns[position] if node.ndim == 2 else _selected(operation.subject)
    return _grouping(operation.subject).frame.named(label)


def _made(grouped: Node) -> Node:
    """The grouping before any columns were selected from it."""
    return _made(grouped.operation.subject) if grouped.operation and grouped.made_by == "[]" else grouped


def _root(grouped: Node) -> Operation:
    grouped = _made(grouped)
    assert grouped.operation
    require(grouped.made_by in ("groupby", "resample") and grouped.operation.subject.ndim)
    return grouped.operation


def _selected(grouped: Node) -> Any:
    """The label or labels in `groupby(…)[labels]`."""
    return plain(grouped.operation.arguments[1]) if grouped.operation and grouped.made_by == "[]" else None


@lru_cache(maxsize=16)
def _grouping(grouped: Node) -> Grouping:
    root = _root(grouped)
    frame, grouper = root.subject, (grouped if root.name == "groupby" else _made(grouped)).value._grouper
    by = plain(root.given(1, "by")) if root.name == "groupby" else _made(grouped).value._timegrouper
    given = root.given(1, "by") if isinstance(by, list) else [root.given(1, "by") if root.name == "groupby" else by]
    labels, codes = grouper.result_index, grouper.ids  # private, but pandas has them at hand
    if (order := getattr(by, "_indexer", None)) is not None:  # It sorted the rows by time first.
        codes = np.empty_like(codes)
        codes[order] = grouper.ids
    require(len(codes) == frame.height)
    given = given if isinstance(given, list) and len(given) == labels.nlevels else [None] * labels.nlevels
    keys = [_key(frame, key, labels.get_level_values(level)) for level, key in enumerate(given)]
    shown = pd.MultiIndex.from_arrays([values for _, values in keys])
    return Grouping(frame, Groups(codes, shown if len(keys) > 1 else keys[0][1], [words for words, _ in keys]), labels)


def _key(frame: Node, key: Any, labels: pd.Index) -> tuple[Words, pd.Index]:
    """A key in words, and its values as they should be said."""
    if isinstance(key, Node) and key.ndim == 1:
        return describe(key.column()), labels
    if isinstance(key, str) and frame.ndim == 2 and key in frame.value.columns:
        return describe(frame.named(key)), labels
    name = "the group" if labels.name is None else said(labels.name)
    if frequency := getattr(key, "freq", None):
        if isinstance(labels, pd.DatetimeIndex) and frequency.freqstr in PERIODS:
            return Words(name), labels.tz_localize(None).to_period(PERIODS[frequency.freqstr])
        return Words(f"the period of {name}"), labels
    return Words(name), labels


def _asked(node: Node, operation: Operation, position: int, keys: int) -> tuple[Any, Any]:
    """The column and the function behind one column of an aggregation."""
    selected = _selected(operation.subject)
    label = node.value.columns[position] if node.ndim == 2 else selected
    is_of_one = isinstance(selected, str | int) or _grouping(operation.subject).frame.ndim == 1
    column = selected if is_of_one else label[0] if isinstance(label, tuple) else label
    if operation.name == "describe":
        return column, label if is_of_one else label[-1]
    if operation.name not in ("agg", "aggregate", "apply"):
        return column, operation.name
    asked = operation.given(1, "func") or operation.options[label]
    if isinstance(asked, tuple | pd.NamedAgg) and not is_of_one:
        return asked[0], asked[1]
    if isinstance(asked, dict):
        asked = asked[label if is_of_one else column]
    if isinstance(asked, list | tuple):
        first = keys if is_of_one else list(node.value.columns.get_level_values(0)).index(column)
        asked = asked[position - first]
    return column, asked[1] if isinstance(asked, tuple) else asked


def _is_the_codes(function: Any) -> bool:
    return getattr(getattr(function, "__code__", None), "co_filename", None) == FILENAME


def _called_on_group(operation: Operation, function: Any, label: Any, code: int) -> Any:
    grouping, recorder = _grouping(operation.subject), operation.recorder
    rows = grouping.frame.value.iloc[np.flatnonzero(grouping.groups.codes == code)]
    rows = recorder.bind(rows, partial(grouping.rows_of, code))
    rows = rows if label is None or rows.ndim == 1 else recorder.item(rows, label)
    object.__setattr__(rows, "name", grouping.labels[code])  # as pandas names it
    return recorder.call(function, rows, *recorder.live(operation.arguments[2:]))


RULES: dict[str, Rule] = {
    "apply": applied,
    "transform": applied,
    "len": _counted,
    "ngroups": _counted,
    "value_counts": _value_counts,
    "get_group": lambda node, operation: one_group(operation.subject, plain(operation.given(1, "name")), node),
    **dict.fromkeys(["head", "tail", "nth", "filter", "nlargest", "nsmallest"], thinned),
    **dict.fromkeys([*windows.RULES, "shift"], _along_rows),
}
