"""Operations that choose rows: filters, sorts and cuts, each with the words for what it kept."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from agent.sandbox.child.workings.nodes import LABELLED, Node, Operation, Origins, Rule, aligned, counterpart, plain
from agent.sandbox.child.workings.origins import (
    COMPARISON,
    Column,
    Copied,
    Filter,
    Link,
    LostError,
    Positions,
    Unknown,
    Words,
    marked,
)
from agent.sandbox.child.workings.rules.moves import moved
from agent.sandbox.child.workings.words import describe, filters_of, is_one_of, literal, phrase, said

KEEP_ORDER = {"[]", "[]=", "reset_index", "round", "copy", "head", "rename", "to_frame", "values", "index", "relabel"}
KEEP_ORDER |= {"mul", "truediv", "to_numpy", "astype", "set_index", "rename_axis", "dropna", "drop_duplicates"}
BY_POSITION = {"iloc[]", "iat[]", "head", "tail", "take"}


def chosen(node: Node, source: Node, rows: Positions | None, filters: Sequence[Filter] = ()) -> Origins:
    """The origins of an object that holds those rows of the source, under the same column labels."""
    return lambda position: Copied([Link(counterpart(node, position, source), rows, filters)])


def selected(node: Node, operation: Operation) -> Origins:
    """`frame[key]`, and the same through `loc` and its like."""
    source, key = operation.subject, operation.given(1, "key")
    if type(key) is tuple and operation.name != "[]" and source.ndim == 2:
        key = key[0]
    has_plain_columns = source.ndim == 1 or (isinstance(source.value, pd.DataFrame) and _is_flat(source.value.columns))
    if _is_mask(plain(key), source) and has_plain_columns:
        filters = _filters(operation, key, source)
        return chosen(node, source, np.flatnonzero(np.logical_and.reduce([each.kept for each in filters])), filters)
    if _is_mask(plain(key), source):
        return moved(node, operation, lambda _: _filters(operation, key, source))
    if operation.name == "[]" and source.ndim == 2 and has_plain_columns and not isinstance(key, slice):
        return chosen(node, source, None)
    return picked(node, operation)


def picked(node: Node, operation: Operation) -> Origins:
    """Rows taken by position or by label."""
    return moved(node, operation, partial(_picking, operation))


def sorted_or_thinned(node: Node, operation: Operation) -> Origins:
    """Rows chosen by their values. They keep their labels, which say where they were."""
    source = operation.subject
    if operation.is_across or operation.name == "select_dtypes":
        return chosen(node, source, None)
    rows = rows_kept(node, operation)
    words = _thinning(node, operation)
    return chosen(node, source, rows, [Filter(words, marked(rows, source.height))] if words else [])


def exploded(node: Node, operation: Operation) -> Origins:
    source, rows, label = operation.subject, rows_kept(node, operation), operation.given(1, "column")
    copied, split = chosen(node, source, rows), Unknown(rows=Link(source.rows, rows))
    return lambda position: split if node.ndim == 1 or node.value.columns[position] == label else copied(position)


def rows_kept(node: Node, operation: Operation) -> Positions:
    source = operation.subject
    assert source.index is not None and node.index is not None
    if source.index.is_unique and not operation.options.get("ignore_index"):
        return source.index.get_indexer(node.index)
    if operation.name == "sample":  # It would draw other rows.
        raise LostError
    levels = [source.index.get_level_values(level) for level in range(source.index.nlevels)]
    twin = source.value.set_axis(pd.MultiIndex.from_arrays([*levels, pd.RangeIndex(source.height)]))
    again = operation.again(twin, **({"ignore_index": False} if "ignore_index" in operation.options else {}))
    return again.index.get_level_values(-1).to_numpy()


def ranked(source: Node, count: int, by: Words, *, is_highest: bool) -> Words:
    """Such as "the 5 rows with the lowest sales"."""
    return phrase(f"{_the(source, count)} with the {'highest' if is_highest else 'lowest'} {{0}}", [by])


def sort_order(node: Node) -> tuple[Words, bool] | None:
    """What the rows are sorted by, and whether the highest come first."""
    while (operation := node.operation) and operation.inputs:
        if operation.name in ("sort_values", "nlargest", "nsmallest"):
            source, is_sort = operation.inputs[0], operation.name == "sort_values"
            key = operation.given(*((1, "by") if is_sort else (2, "columns"))) if source.ndim == 2 else None
            is_ascending = np.ravel(operation.options.get("ascending", operation.name != "nlargest"))[0]
            if "key" in operation.options:
                return Words(f"{describe(_key(source, key)).text}, as the code ranks it"), not is_ascending
            return describe(_key(source, key)), not is_ascending
        if operation.name == "value_counts" and operation.options.get("sort", True):
            return Words("count"), not operation.options.get("ascending")
        is_stepped = any(isinstance(each, slice) and each.step for each in operation.arguments)
        if operation.name not in KEEP_ORDER or is_stepped or operation.inputs[0].height < node.height:
            break
        node = operation.inputs[0]
    return None


def _key(source: Node, key: Any) -> Column:
    return source.named(key[0] if isinstance(key, list) else key)


def _is_flat(labels: pd.Index) -> bool:
    return labels.nlevels == 1 and labels.is_unique


def _is_mask(key: Any, source: Node) -> bool:
    if not isinstance(key, pd.Series | np.ndarray | list | pd.api.extensions.ExtensionArray) or np.ndim(key) != 1:
        return False
    is_long_enough = len(key) == source.height or isinstance(key, pd.Series)
    return is_long_enough and pd.api.types.infer_dtype(key) == "boolean"


def _filters(operation: Operation, key: Any, source: Node) -> list[Filter]:
    if not isinstance(key, Node):
        return [Filter(Words("a condition in the code holds"), np.asarray(key, bool))]
    filters = filters_of(key.column())
    rows = aligned(key.index, source.index) if key.index is not None and source.index is not None else None
    return filters if rows is None else [Filter(each.words, each.kept[rows]) for each in filters]


def _the(source: Node, count: int, adjective: str = "") -> str:
    noun = "row" if source.rows.is_itemised else "group"
    return f"the {adjective}{noun}" if count == 1 else f"the {adjective}{count:,} {noun}s"


def _picking(operation: Operation, rows: Positions) -> list[Filter]:
    source, key = operation.subject, operation.given(1, "key")
    kept = marked(rows, source.height)
    if kept.all() or not kept.any():
        return []
    key = key[0] if type(key) is tuple else key
    is_positional = operation.name == "[]" and (source.index is None or isinstance(key, slice))
    if operation.name in BY_POSITION or is_positional:
        if not (source.rows.is_itemised or sort_order(source)):
            return []
        return [Filter(_by_position(source, np.flatnonzero(kept)), kept)]
    if isinstance(key, Node) and key.made_by in ("idxmax", "idxmin") and key.operation:
        by, is_highest = key.operation.subject, key.made_by == "idxmax"
        by_words = describe(by.column()) if isinstance(by.value, LABELLED) else Words("value in its group")
        return [Filter(ranked(source, int(kept.sum()), by_words, is_highest=is_highest), kept)]
    if source.rows.is_itemised and source.index is not None and (name := source.index.names[0]) is not None:
        wanted = source.index.get_level_values(0)[kept].unique()
        if isinstance(key, slice) or isinstance(wanted, pd.DatetimeIndex):
            return [Filter(Words(f"{name} is from {said(wanted.min())} to {said(wanted.max())}"), kept)]
        return [Filter(is_one_of(Words(said(name)), wanted), kept)]
    return []  # A group's own keys say which it is.


def _by_position(source: Node, rows: Positions) -> Words:
    count, first, last = len(rows), int(rows[0]), int(rows[-1])
    if last - first >= count:
        return Words(f"{_the(source, count)} picked by position")
    is_start, is_end = first == 0, last == source.height - 1
    places = f"{first + 1:,}" + (f" to {last + 1:,}" if count > 1 else "")
    if (order := sort_order(source)) is None:
        if is_start or is_end:
            return Words(_the(source, count, "first " if is_start else "last "))
        return Words(f"{_the(source, count)} in place {places}")
    by, is_descending = order
    if is_start or is_end:
        return ranked(source, count, by, is_highest=is_descending == is_start)
    return phrase(f"{_the(source, count)} ranked {places} by {'highest' if is_descending else 'lowest'} {{0}}", [by])


def _thinning(node: Node, operation: Operation) -> Words | None:
    source, name = operation.subject, operation.name
    if name in ("nlargest", "nsmallest") and (order := sort_order(node)):
        return ranked(source, node.height, order[0], is_highest=order[1])
    if name == "sample":
        return Words(f"{_the(source, node.height)} drawn at random")
    subset = plain(operation.options.get("subset") if name == "dropna" else operation.given(1, "subset"))
    subject = describe(source.column()).text if source.ndim == 1 else None if subset is None else said(subset)
    if name == "drop_duplicates":
        keep = operation.options.get("keep", "first") or "only"
        if keep != "only" and source.ndim == 2 and subject and (order := sort_order(source)):
            end = "highest" if order[1] == (keep == "first") else "lowest"
            return phrase(f"the {keep} row of each {literal(subject)}, sorted with the {end} {{0}} {keep}", [order[0]])
        return Words(f"the {keep} row of each {subject or 'set of identical rows'}")
    if name == "dropna":
        every = "not every column is blank" if operation.options.get("how") == "all" else "no column is blank"
        return phrase(literal(f"{subject} is not blank") if subject else every, [], COMPARISON)
    return None


RULES: dict[str, Rule] = {
    **dict.fromkeys(["[]", "loc[]", "iloc[]"], selected),
    **dict.fromkeys(["at[]", "iat[]", "head", "tail", "take", "xs", "drop", "truncate"], picked),
    **dict.fromkeys(["sort_values", "nlargest", "nsmallest", "dropna", "drop_duplicates"], sorted_or_thinned),
    **dict.fromkeys(["sample", "select_dtypes"], sorted_or_thinned),
    "explode": exploded,
}
