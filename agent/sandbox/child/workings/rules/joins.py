"""Joins and look-ups. Each is performed again on its keys alone, with every row's position beside them."""

from typing import Any

import numpy as np
import pandas as pd

from agent.sandbox.child.workings.following import Cells, Reached, before_copying, reach
from agent.sandbox.child.workings.nodes import Node, Operation, Origins, Rule, plain
from agent.sandbox.child.workings.origins import (
    Column,
    Copied,
    Filter,
    Link,
    Origin,
    Positions,
    Stored,
    Unknown,
    Words,
    every_row,
    marked,
)

POSITIONS = ("\0left", "\0right")
KEY_OPTIONS = ("on", "left_on", "right_on", "by", "left_by", "right_by")


def joined(node: Node, operation: Operation) -> Origins:
    is_join = operation.name == "join"
    sides = [operation.given(0, "left"), operation.given(1, "other" if is_join else "right")]
    frames = [pd.DataFrame(side.value) for side in sides]
    others, options = plain(operation.arguments[2:]), plain(operation.options)
    options = {name: value for name, value in options.items() if name not in ("left", "right", "other")}
    keys = [key for given in (*others, *map(options.get, KEY_OPTIONS)) for key in _listed(given)]
    shared = frames[0].columns.intersection(frames[1].columns)
    twins = [
        frame.loc[:, frame.columns.isin(keys) | (frame.columns.isin(shared) & (not is_join and not _has_keys(options)))]
        for frame in frames
    ]
    twins = [twin.assign(**{name: every_row(len(twin))}) for twin, name in zip(twins, POSITIONS, strict=True)]
    if is_join:
        twins[1] = twins[1][[POSITIONS[1]]]
    again = operation.perform(*twins, *others, **options)
    rows = [again[name].fillna(-1).to_numpy(np.intp) for name in POSITIONS]
    filters = [[_matched(rows[at], sides[at], sides[1 - at])] for at in (0, 1)]
    suffixes = options.get("suffixes", (options.get("lsuffix", "_x"), options.get("rsuffix", "_y")))

    def link(side: int, column: Column, chosen: Positions | None = None) -> Link:
        return Link(column, rows[side] if chosen is None else chosen, filters[side])

    def origin(position: int) -> Origin:
        label = node.value.columns[position]
        found = [_find(sides[at], frames[at], label, suffixes[at]) for at in (0, 1)]
        if position >= frames[0].shape[1] and found[1]:
            return Copied([link(1, found[1])], [link(0, sides[0].rows)])
        if not found[0]:
            return Unknown(rows=link(0, sides[0].rows))
        links = [link(0, found[0])]
        if found[1] and label in shared and not is_join and (rows[0] < 0).any():  # a key, from whichever side has it
            links.append(link(1, found[1], np.where(rows[0] < 0, rows[1], -1)))
        return Copied(links, [link(1, sides[1].rows)])

    return origin


def looked_up(node: Node, operation: Operation, table: Node) -> Origins:
    """`keys.map(table)`."""
    keys = operation.subject.column()
    assert table.index is not None
    rows = table.index.get_indexer(keys.values)
    return lambda _: Copied([Link(table.column(), rows, [_matched(rows, table, operation.subject)])], [Link(keys)])


def _has_keys(options: dict[str, Any]) -> bool:
    return any(options.get(name) is not None for name in KEY_OPTIONS)


def _listed(keys: Any) -> list[Any]:
    return [key for key in (keys if isinstance(keys, list | tuple) else [keys]) if isinstance(key, str | int)]


def _find(side: Node, frame: pd.DataFrame, label: Any, suffix: str | None) -> Column | None:
    names = [label, label.removesuffix(suffix)] if suffix and isinstance(label, str) else [label]
    return next((side.named(name) for name in names if name in frame.columns), None)


def _matched(rows: Positions, side: Node, other: Node) -> Filter:
    return Filter(Words(f"{_table_behind(other)} has a match"), marked(rows, side.height), is_implied=True)


def _table_behind(node: Node) -> str:
    if node.rows.is_itemised:
        none = Cells(node.rows, np.empty(0, np.intp))
        for cells in reach(before_copying(none), Reached(), only_rows=True).stored:
            if isinstance(origin := cells.column.origin, Stored):
                return origin.table
    return "the other table"


RULES: dict[str, Rule] = dict.fromkeys(["merge", "join", "merge_asof"], joined)
