"""Operations that only move cells: selections, reshapes, constructors and assignments.

None is described here. Each is performed again on twins of its inputs, whose cells hold their own addresses.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agent.sandbox.child.workings.nodes import Node, Operation, Origins, Rule, column_of, counterpart, plain, replaced
from agent.sandbox.child.workings.origins import (
    Column,
    Computed,
    Copied,
    Filter,
    Label,
    Link,
    Origin,
    Positions,
    Unknown,
    every_row,
    same_row,
)

TAG = float(2**52)  # Addresses begin here, far from any label or filled-in value.
TAKE_DATA = {"concat", "concatenate", "hstack", "DataFrame", "Series", "from_dict", "from_records", "array", "asarray"}
WOULD_CHANGE_TAGS = {"dtype", "na_value"}


def moved(node: Node, operation: Operation, filters: Callable[[Positions], list[Filter]] | None = None) -> Origins:
    """`filters` words the choice of some of the subject's rows."""
    columns: list[Column] = []

    def number(column: Column) -> Any:
        columns.append(column)
        return np.broadcast_to(TAG + len(columns) - 1, len(column))

    which = _on_twins(operation, number)
    where = _on_twins(operation, lambda column: np.arange(len(column), dtype=float))

    def origin(position: int) -> Origin:
        links = links_from(columns, _tags(which, position), _tags(where, position))
        if filters and links and all(link.rows is not None for link in links):
            chosen = filters(np.concatenate([link.rows for link in links if link.rows is not None]))
            links = [Link(link.column, link.rows, chosen) for link in links]
        if operation.name == "shift":
            links = [replace(link, is_elsewhere=True) for link in links]
        if links or operation.name != "reset_index":
            return Copied(links)
        return Label(rows=Link(operation.subject.rows))

    return origin


def links_from(columns: Sequence[Column], which: Any, where: Any) -> list[Link]:
    """Reads a column of addresses: `which` column each cell came from, and `where` in it."""
    if not len(which):
        return [Link(column, np.empty(0, np.intp)) for column in columns[:1]]
    links, is_one = [], bool((which == which[0]).all())
    for tag in which[:1] if is_one else pd.unique(which):
        if TAG <= tag < TAG + len(columns):
            column, rows = columns[int(tag - TAG)], (where if is_one else np.where(which == tag, where, -1))
            is_same = len(rows) == len(column) and np.array_equal(rows, every_row(len(rows)))
            links.append(Link(column, None if is_same else rows.astype(np.intp)))
    return links


def numbered(node: Node) -> Any:
    """A twin whose cells hold one number for both row and column."""
    tags = TAG + np.arange(node.height * node.width, dtype=float).reshape(node.height, node.width)
    return _twin(node, list(tags.T))


def assigned(node: Node, operation: Operation) -> Origins:
    """After `frame[key] = value`, and the same through `loc` and its like."""
    before, (key, value) = operation.subject, operation.arguments[-2:]
    is_one_column = operation.name in ("[]=", "insert") and before.ndim == 2 and isinstance(key, str | int)

    def by_label(position: int) -> Origin:
        if node.value.columns[position] == key:
            return Copied([value.link(value.column(), node)])
        return Copied([before.link(counterpart(node, position, before), node)])

    origins = by_label if is_one_column and isinstance(value, Node) and value.ndim == 1 else moved(node, operation)

    def origin(position: int) -> Origin:
        found = origins(position)
        if not isinstance(found, Copied) or node.height != before.height or not before.width:
            return found
        if not found.links:
            return Unknown(rows=Link(before.rows))
        return Copied([_in_its_rows(link, node.column(position), before) for link in found.links])

    return origin


def relabelled(node: Node, operation: Operation) -> Origins:
    return lambda position: Copied([Link(operation.subject.column(position))])


def labels(node: Node, operation: Operation) -> Origins:
    return lambda _: Label(rows=Link(operation.subject.rows))


def _in_its_rows(link: Link, column: Column, frame: Node) -> Link:
    """A lone value that was assigned to some of a table's rows stands in those rows."""
    if not (link.column.is_scalar and frame.rows.is_itemised):
        return link
    spread = [Link(link.column, same_row(0, len(column)))]
    origin = Computed("assign", "{0}", spread, lambda same: same, restates=True, rows=Link(frame.rows))
    rows = None if link.rows is None else np.where(link.rows < 0, -1, every_row(len(column)))
    return Link(Column(column.values, lambda: origin), rows)


def _on_twins(operation: Operation, tags: Callable[[Column], Any]) -> Any:
    """Performs the operation with its data swapped for twins. Its keys and options stay as they were."""
    is_assignment = operation.name.endswith("=") or operation.name == "insert"
    keys = _keys_among_columns(operation)

    def twin(part: Any) -> Any:
        if isinstance(part, Node):
            return _twin(part, [each.values.array if each.values.name in keys else tags(each) for each in part.columns])
        return tags(operation.column_for(part))[0] if pd.api.types.is_scalar(part) else part

    data = {0, len(operation.arguments) - 1} if is_assignment else {0}
    arguments = [replaced(each, twin) if at in data else plain(each) for at, each in enumerate(operation.arguments)]
    options = {
        name: replaced(each, twin) if name in ("data", "objs") else plain(each)
        for name, each in operation.options.items()
        if name not in WOULD_CHANGE_TAGS
    }
    return operation.perform(*arguments, **options)


def _keys_among_columns(operation: Operation) -> list[Any]:
    if operation.name != "pivot":
        return []
    keys = [plain(operation.options.get(side, [])) for side in ("index", "columns")]
    return [key for side in keys for key in (side if isinstance(side, list) else [side])]


def _twin(node: Node, columns: Sequence[Any]) -> Any:
    value = node.value
    if isinstance(value, pd.DataFrame):
        frame = pd.DataFrame(dict(enumerate(columns)), index=value.index, copy=False)
        return frame.set_axis(value.columns, axis=1)
    if isinstance(value, pd.Series):
        return pd.Series(columns[0], value.index, name=value.name, copy=False)
    if isinstance(value, pd.Index):
        return pd.Index(columns[0], name=value.name)
    return np.column_stack(columns) if node.ndim == 2 else columns[0] if node.ndim else columns[0][0]


def _tags(twin: Any, position: int) -> Any:
    values = column_of(twin, position)
    if values.dtype == object:
        values = pd.to_numeric(values, errors="coerce")
    return values.to_numpy() if values.dtype == float else np.full(len(values), np.nan)


RULES: dict[str, Rule] = {
    **dict.fromkeys(TAKE_DATA, moved),
    **dict.fromkeys(["T", "transpose", "stack", "unstack", "melt", "pivot", "squeeze", "item", "get", "shift"], moved),
    **dict.fromkeys(["reindex", "reindex_like", "asfreq", "set_index", "reset_index", "sort_index", "filter"], moved),
    **dict.fromkeys(["flatten", "ravel", "reshape", "pop"], moved),
    **dict.fromkeys(["[]=", "loc[]=", "iloc[]=", "at[]=", "iat[]=", "insert"], assigned),
    **dict.fromkeys(["relabel", "copy", "rename", "rename_axis", "set_axis", "add_prefix", "add_suffix"], relabelled),
    **dict.fromkeys(["to_frame", "to_series", "values", "to_numpy", "droplevel", "swaplevel"], relabelled),
    **dict.fromkeys(["reorder_levels", "to_timestamp", "to_period", "tz_localize"], relabelled),
    **dict.fromkeys(["index", "get_level_values"], labels),
}
