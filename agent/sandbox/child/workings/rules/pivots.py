"""`value_counts`, `pivot_table` and `crosstab`. Each is made again from groups, and its cells matched by label."""

import ast
import inspect
from collections.abc import Callable
from functools import lru_cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from agent.sandbox.child.workings.following import require
from agent.sandbox.child.workings.nodes import Node, Operation, Origins, Rule, plain, same_as
from agent.sandbox.child.workings.origins import Copied, Label, Link, Origin
from agent.sandbox.child.workings.rewriting import RECORDER, rewritten
from agent.sandbox.child.workings.rules import equivalents

if TYPE_CHECKING:
    from agent.sandbox.child.workings.recorder import Recorder

# Compiled now, since a confined process cannot read the file.
_EQUIVALENTS = compile(rewritten(ast.parse(inspect.getsource(equivalents))), "<equivalents>", "exec")


def value_counts(node: Node, operation: Operation) -> Origins:
    source, recorder = operation.subject, operation.recorder
    if source.ndim == 2:
        keys = operation.given(1, "subset") or list(source.value.columns)
    elif bins := operation.options.get("bins"):
        keys = recorder.as_node(recorder.call(pd.cut, recorder.live(source), plain(bins), include_lowest=True))
    else:
        keys = source
    return counted_within(node, operation, source, [], keys)


def counted_within(node: Node, operation: Operation, data: Node, within: list[Any], keys: Any) -> Origins:
    recorder, options = operation.recorder, operation.options
    normalize = operation.given(1, "normalize", False) if data.ndim == 1 else options.get("normalize", False)
    arguments = recorder.live([data, within, _listed(keys)])
    counts = _recorded(recorder).value_counts(*arguments, normalize, options.get("dropna", True))
    return _by_label(node, recorder.as_node(counts))


def averaged(node: Node, operation: Operation) -> Origins:
    recorder, weights = operation.recorder, operation.given(2, "weights")
    arguments = recorder.live([operation.subject, weights and recorder.as_node(weights)])
    return same_as(node, recorder.as_node(_recorded(recorder).average(*arguments)))


def multiplied_and_summed(node: Node, operation: Operation) -> Origins:
    recorder = operation.recorder
    return same_as(node, recorder.as_node(_recorded(recorder).dot(*recorder.live(operation.arguments))))


def pivot_table(node: Node, operation: Operation) -> Origins:
    asked = _arguments(pd.pivot_table, operation)
    data, functions, values = asked["data"], asked["aggfunc"], asked["values"]
    index, columns = _listed(asked["index"]), _listed(asked["columns"])
    if asked["margins"] and asked["dropna"] and values is not None:  # Totals leave out a row with any blank.
        used = [each for each in (*index, *columns, *_listed(values)) if isinstance(each, str)]
        complete = operation.recorder.method(data, "dropna", subset=used) if data[used].isna().any(axis=None) else data
    else:
        complete = data

    def measure(labels: list[Any]) -> tuple[Any, Any]:
        """The column and function, from the labels that come before a column's keys."""
        function = _named(functions, labels.pop(0)) if isinstance(functions, list) else functions
        column = labels.pop(0) if labels else next(iter(_listed(values)), None)
        function = function[column] if isinstance(function, dict) else function
        return column, _named(function, labels.pop(0)) if isinstance(function, list) else function

    return _pivot(node, operation, asked, (data, complete), index, columns, measure)


def crosstab(node: Node, operation: Operation) -> Origins:
    asked = _arguments(pd.crosstab, operation)
    index, columns = _listed(asked["index"]), _listed(asked["columns"])
    data = index[0] if asked["values"] is None else asked["values"]
    return _pivot(node, operation, asked, (data, data), index, columns, lambda _: (None, asked["aggfunc"] or "size"))


def _pivot(
    node: Node,
    operation: Operation,
    asked: dict[str, Any],
    data: tuple[Any, Any],  # for the cells, and for the totals
    index: list[Any],
    columns: list[Any],
    measure: Callable[[list[Any]], tuple[Any, Any]],
) -> Origins:
    recorder, steps = operation.recorder, _recorded(operation.recorder)
    total, normalize = asked["margins_name"], asked.get("normalize", False)
    is_total = np.asarray(node.value.index.get_level_values(0).astype(object) == total) & asked["margins"]

    def origin(position: int) -> Origin:
        label = node.value.columns[position]
        labels = list(label) if isinstance(label, tuple) else [label]
        split = len(labels) - len(columns)
        keys, (column, function) = labels[split:], measure(labels[:split])
        is_total_column = asked["margins"] and keys[:1] == [total]

        def summary(by: list[Any], *, of_column: bool = True) -> Any:
            rows = data[is_total_column or not by]
            rows = steps.rows_where(rows, columns, keys) if of_column and not is_total_column else rows
            return steps.aggregate(rows, by, column, function)

        def cells(by: list[Any]) -> Node:
            if normalize is False:
                return recorder.as_node(summary(by))
            is_by_row, is_by_column = (
                normalize is not True and normalize in each for each in ((0, "index"), (1, "columns"))
            )
            whole = summary(by if is_by_row else [], of_column=is_by_column)
            return recorder.as_node(steps.share(summary(by), whole))

        if not index:  # Its one row is the column's.
            require(node.height == 1)
            return Copied([Link(cells([]).column())])
        body = cells(index)
        links = [Link(body.column(), _rows_by_label(body, node))]
        return Copied([*links, Link(cells([]).column(), np.where(is_total, 0, -1))] if is_total.any() else links)

    return origin


def _by_label(node: Node, source: Node) -> Origins:
    if node.ndim == 2:  # with `as_index=False`, the keys come first
        rows = source.value.index.get_indexer(node.value.set_index(list(node.value.columns[:-1])).index)
        link = Link(source.column(), rows)
        return lambda position: Copied([link]) if position == node.width - 1 else Label(rows=link)
    return lambda _: Copied([Link(source.column(), _rows_by_label(source, node))])


def _rows_by_label(source: Node, node: Node) -> Any:
    labels = [each.value.index for each in (source, node)]
    flat = [each.get_level_values(0) if each.nlevels == 1 else each.to_flat_index() for each in labels]
    return flat[0].astype(object).get_indexer(flat[1].astype(object))


@lru_cache(maxsize=1)
def _recorded(recorder: "Recorder") -> Any:
    exec(_EQUIVALENTS, names := {RECORDER: recorder})
    return SimpleNamespace(**names)


def _arguments(function: Callable[..., Any], operation: Operation) -> dict[str, Any]:
    live = operation.recorder.live
    bound = inspect.signature(function).bind(*live(operation.arguments), **live(operation.options))
    bound.apply_defaults()
    return bound.arguments


def _listed(keys: Any) -> list[Any]:
    return [] if keys is None else list(keys) if isinstance(keys, list | tuple) else [keys]


def _named(functions: list[Any], name: str) -> Any:
    return next(each for each in functions if getattr(each, "__name__", each) == name)


RULES: dict[str, Rule] = {
    "value_counts": value_counts,
    "average": averaged,
    **dict.fromkeys(["dot", "matmul"], multiplied_and_summed),
    "pivot_table": pivot_table,
    "crosstab": crosstab,
}
