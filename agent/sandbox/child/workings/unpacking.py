"""Keeps the trail of values that leave pandas for lists, tuples, dicts and loops."""

from collections.abc import Callable, Iterator
from functools import partial
from types import GeneratorType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from agent.sandbox.child.cells import named_parts
from agent.sandbox.child.workings import rules
from agent.sandbox.child.workings.nodes import ARRAYS, Node, Operation, Origins
from agent.sandbox.child.workings.origins import Column, Copied, Link, same_row
from agent.sandbox.child.workings.rules import grouping, models, moves

if TYPE_CHECKING:
    from agent.sandbox.child.workings.recorder import Recorder

ONE_PASS: tuple[type, ...] = (GeneratorType, map, zip, type({}.values()))
EXPORTS = {"to_dict", "tolist", "to_list", "items", "iterrows", "itertuples"}
MOST_CELLS = 20_000
NUMBERS = (int, float, np.number, pd.Timestamp, pd.Timedelta)


def iterate(recorder: "Recorder", value: Any, node: Node) -> Any:
    """What a loop over a recorded object should go through."""
    if isinstance(value, grouping.GROUPED):
        return ((key, recorder.bind(rows, partial(grouping.one_group, node, key))) for key, rows in value)
    if not isinstance(value, ARRAYS) or node.ndim != 1 or node.height > MOST_CELLS:
        return value
    return (_cell(recorder, each, node.column(), row) for row, each in enumerate(value))


def collect(recorder: "Recorder", function: Callable[..., Any], arguments: Any, options: dict[str, Any]) -> Any:
    """Calls a built-in that loops over its arguments, such as `zip`."""
    if function is list and arguments and isinstance(arguments[0], ARRAYS) and arguments[0].ndim == 1:
        return _followed_list(recorder, arguments[0])
    if function is map:
        return map(partial(recorder.call, arguments[0]), *map(recorder.iterate, arguments[1:]))
    return function(*map(recorder.iterate, arguments), **options)


def unpack(result: Any, operation: Operation) -> Any:
    """Records what is inside a list, tuple, dict or iterator that an operation gave."""
    recorder, subject = operation.recorder, next(iter(operation.inputs))
    if models.is_model(operation):
        parts = named_parts(result)
        for part in parts.values() if parts else result if isinstance(result, list | tuple) else ():
            if isinstance(part, (float, np.number, *ARRAYS)):
                recorder.bind(part, rules.derive, operation)
        if parts:  # such as a test's result, which has methods too
            recorder.bind(result, rules.derive, operation)
    elif operation.name == "shape" and result:
        return recorder.call(len, recorder.live(subject)), *result[1:]
    elif operation.name in EXPORTS and isinstance(subject.value, ARRAYS):
        if subject.height * subject.width <= MOST_CELLS:
            result = _with_trails(recorder, result, operation.again(moves.numbered(subject)), subject)
        if isinstance(result, list) and subject.ndim == 1:
            return recorder.bind(result, partial(_whole_column, subject), operation)
    return result


def _followed_list(recorder: "Recorder", array: Any) -> list[Any]:
    node, items = recorder.node(array), list(recorder.iterate(array))
    return recorder.bind(items, partial(_whole_column, node)) if node else items


def _whole_column(source: Node, _: Node) -> Origins:
    return lambda _: Copied([Link(source.column())])


def _cell(recorder: "Recorder", value: Any, column: Column, row: int) -> Any:
    if not isinstance(value, NUMBERS):
        return value
    return recorder.bind(value, lambda _: lambda _: Copied([Link(column, same_row(row))]))


def _with_trails(recorder: "Recorder", value: Any, tags: Any, source: Node) -> Any:
    """`tags` is what the same operation gave on the source's numbered twin, and so says where each value was."""
    inner = partial(_with_trails, recorder, source=source)
    if isinstance(tags, float) and tags >= moves.TAG:
        row, position = divmod(int(tags - moves.TAG), source.width)
        return _cell(recorder, value, source.column(position), row)
    if isinstance(tags, pd.Series):
        rows, positions = np.divmod(tags.to_numpy() - moves.TAG, source.width)
        links = partial(moves.links_from, source.columns, positions + moves.TAG, rows)
        return recorder.bind(value, lambda _: lambda _: Copied(links()))
    if isinstance(tags, dict):
        return {key: inner(part, tag) for (key, part), tag in zip(value.items(), tags.values(), strict=True)}
    if isinstance(tags, list | tuple):
        return getattr(type(value), "_make", type(value))(map(inner, value, tags))
    return map(inner, value, tags) if isinstance(tags, Iterator) else value
