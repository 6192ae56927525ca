"""Warns when a join repeats or drops rows of the table being measured."""

import ast
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.core.reshape.merge import _MergeOperation

from agent.sandbox.checks.watch import Watch, after, called, examples
from agent.sandbox.text import counted

JOINS = {"merge", "join"}
SUMS = {"sum", "cumsum"}


@dataclass(eq=False)
class Side:
    name: str
    frame: pd.DataFrame
    keys: list[Any]
    key_names: list[Any]
    rows: np.ndarray | None  # for each row of the result, the row that it came from or -1; None if unchanged

    @cached_property
    def uses(self) -> np.ndarray:
        """How often each row appears in the result."""
        if self.rows is None:
            return np.ones(len(self.frame), dtype=np.int8)
        return np.bincount(self.rows + 1, minlength=len(self.frame) + 1)[1:]

    @cached_property
    def in_order(self) -> bool:
        """The usual case, which is much cheaper to see than `uses`: no row repeats."""
        rows = self.rows
        return rows is None or not len(rows) or bool(rows[0] >= 0 and (rows[1:] > rows[:-1]).all())

    @property
    def repeats(self) -> bool:
        return not self.in_order and self.uses.max(initial=0) > 1

    @property
    def drops(self) -> bool:
        if self.in_order:
            return self.rows is not None and len(self.rows) < len(self.frame)
        return not self.uses.all()

    @property
    def amounts(self) -> set[str]:
        return {str(name) for name, dtype in self.frame.dtypes.items() if dtype.kind in "iuf"} - {*self.key_names}

    def keys_at(self, rows: np.ndarray) -> pd.Index:
        keys = [pd.Index(key.take(rows)) for key in self.keys]
        return keys[0] if len(keys) == 1 else pd.MultiIndex.from_arrays(keys).to_flat_index()


def install() -> None:
    # pandas has already matched the rows here, for merge and join alike, so looking costs little.
    after(_MergeOperation, "_reindex_and_concat", _check)


def _check(watch: Watch, result: pd.DataFrame, join: Any, _: pd.Index, left_rows: Any, right_rows: Any) -> None:
    if type(join) is not _MergeOperation or join.anti_join:  # cross, as-of and anti joins are meant to
        return
    left = _side(watch, "the left table", join.orig_left, join.left_join_keys, join.left_on, left_rows)
    right = _side(watch, "the right table", join.orig_right, join.right_join_keys, join.right_on, right_rows)
    summed = _summed_columns(watch)
    measured = _measured(watch, left, right, summed)
    for side, other in ((left, right), (right, left)):
        inflates = (
            side in measured and side.repeats and (side.amounts & summed or other.repeats or _is_larger(side, other))
        )
        if inflates and not _pairs_a_table_with_itself(left, right) and not watch.follows(JOINS, {"drop_duplicates"}):
            _warn_of_repeats(watch, side, other, len(result))
        if side in measured and side.drops:
            _warn_of_drops(watch, side, other)
        elif side in measured and not join.indicator and join.how != "outer":
            _warn_of_missing_amounts(watch, side, other)


def _side(watch: Watch, name: str, frame: pd.DataFrame, keys: list[Any], on: Any, rows: Any) -> Side:
    alike = [table for table, source in watch.tables.items() if set(source.columns) <= {*frame, *frame.index.names}]
    key_names = [key for key in (() if on is None else on) if isinstance(key, str)] or list(frame.index.names)
    name = max(alike, key=lambda table: watch.tables[table].shape[1], default=name)
    if not keys or any(key is None for key in keys):
        keys = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    return Side(name, frame, list(keys), key_names, rows)


def _measured(watch: Watch, left: Side, right: Side, summed: set[str]) -> list[Side]:
    """The sides whose amounts are added up; else the one whose amounts are named and not looked up; else the larger."""
    if sides := [side for side in (left, right) if side.amounts & summed]:
        return sides
    named = [side for side in (left, right) if side.amounts & watch.words and not side.repeats]
    return named if len(named) == 1 else [left if _is_larger(left, right) else right]


def _is_larger(side: Side, other: Side) -> bool:
    return len(side.frame) >= len(other.frame)


def _summed_columns(watch: Watch) -> set[str]:
    """Columns that are added up as they stand: not a price that is first multiplied by a quantity."""
    columns: set[str] = set()
    for call in (node for node in watch.nodes if isinstance(node, ast.Call)):
        if isinstance(call.func, ast.Attribute) and (called(call) in SUMS or any(map(_says_sum, call.args))):
            columns |= _selected(call.func.value)
        options = {option.arg: option.value for option in call.keywords}
        if "values" in options and "aggfunc" in options and _says_sum(options["aggfunc"]):
            columns |= _texts(options["values"])
    for node in watch.nodes:
        match node:
            case ast.Tuple([ast.Constant(str(column)), function]) if _says_sum(function):
                columns.add(column)
            case ast.Dict(keys, functions):
                columns.update(
                    *(_texts(key) for key, how in zip(keys, functions, strict=True) if key and _says_sum(how))
                )
    return columns


def _multiplied_columns(watch: Watch) -> set[str]:
    products = [n for n in watch.nodes if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Mult | ast.Div)]
    return {name for product in products for part in ast.walk(product) for name in _selected(part)}


def _says_sum(node: ast.expr) -> bool:
    return not isinstance(node, ast.Dict) and bool(_texts(node) & SUMS)


def _selected(node: ast.AST) -> set[str]:
    match node:
        case ast.Subscript(slice=ast.Tuple([_, columns])) | ast.Subscript(slice=columns):
            return _texts(columns)
        case ast.Attribute(attr=name):
            return {name}
    return set()


def _texts(node: ast.expr) -> set[str]:
    parts = node.elts if isinstance(node, ast.List) else [node]
    return {part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)}


def _pairs_a_table_with_itself(left: Side, right: Side) -> bool:
    return left.frame.shape == right.frame.shape and left.frame.head(100).equals(right.frame.head(100))


def _warn_of_repeats(watch: Watch, side: Side, other: Side, result_rows: int) -> None:
    rows = np.flatnonzero(side.uses > 1)
    watch.warn(
        ("repeats", watch.line, side.name),
        f"The join repeats {len(rows):,} of the {counted(len(side.frame), 'row')} of {side.name}, giving "
        f"{result_rows:,}, because {other.name} has several rows for a key ({examples(side.keys_at(rows[:1_000]))}). "
        f"Totals and counts from {side.name} will be too high. Reduce {other.name} to one row for each key first.",
    )


def _warn_of_drops(watch: Watch, side: Side, other: Side) -> None:
    rows = np.flatnonzero(side.uses == 0)
    keys = side.keys_at(rows[:: max(len(rows) // 1_000, 1)])
    if not _filtered_out_on_purpose(watch, other, keys):
        watch.warn(
            ("drops", watch.line, side.name),
            f"The join drops {len(rows):,} of the {counted(len(side.frame), 'row')} of {side.name}, whose keys are "
            f"not in {other.name} ({examples(keys)}). Keep them with a left join from {side.name}, or say that they "
            "are left out.",
        )


def _filtered_out_on_purpose(watch: Watch, lookup: Side, dropped: pd.Index) -> bool:
    """Joining to `customers[customers.tier == "Gold"]` is a filter: the whole table does hold the dropped keys."""
    columns = {*lookup.frame.columns, *lookup.key_names}
    sources = [table for table in watch.tables.values() if columns <= set(table.columns)]
    if not sources or not len(lookup.frame):
        return False
    source = min(sources, key=len)
    if len(source) <= len(lookup.frame):
        return False
    keys = source[lookup.key_names]
    held = pd.Index(keys.iloc[:, 0]) if keys.shape[1] == 1 else pd.MultiIndex.from_frame(keys).to_flat_index()
    return bool(dropped.isin(held[held.isin(dropped)]).all())


def _warn_of_missing_amounts(watch: Watch, side: Side, other: Side) -> None:
    """A left join keeps unmatched rows, but a blank rate or price then drops them from any total."""
    needed = sorted(other.amounts & _multiplied_columns(watch))
    if not needed or other.rows is None or re.search(r"\b(fillna|isna|isnull|notna|notnull)\b", watch.code):
        return
    if len(unmatched := np.flatnonzero(other.rows < 0)):
        keys = side.keys_at((unmatched if side.rows is None else side.rows[unmatched])[:1_000])
        watch.warn(
            ("unmatched", watch.line, side.name),
            f"{len(unmatched):,} of the {counted(len(side.frame), 'row')} of {side.name} found no match in "
            f"{other.name} ({examples(keys)}), so {needed[0]!r} is blank for them, and totals leave them out.",
        )
