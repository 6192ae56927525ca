"""What is recorded: each object as it was at one moment, and the operation that made it."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from agent.sandbox.child.workings.origins import (
    Column,
    Copied,
    Link,
    LostError,
    Origin,
    Positions,
    Typed,
    Unknown,
    one_cell,
    same_row,
)

if TYPE_CHECKING:
    from agent.sandbox.child.workings.recorder import Recorder

Origins = Callable[[int], Origin]  # of each column, by its position
LABELLED = (pd.DataFrame, pd.Series)
ARRAYS = (*LABELLED, pd.Index, np.ndarray, pd.api.extensions.ExtensionArray)
MOST_ITEMS = 2_000  # of a list or dict that is searched for recorded objects
COLUMNS_TRIED = 40


class Node:
    """An object as the step had it at one moment, seen as rows and columns."""

    def __init__(self, value: Any, rule: Callable[["Node"], Origins], operation: "Operation | None" = None) -> None:
        self.value = value.copy(deep=False) if isinstance(value, LABELLED) else value  # pandas copies on write
        self.operation, self._rule = operation, rule
        self._columns: dict[int, Column] = {}

    @property
    def ndim(self) -> int:
        return self.value.ndim if isinstance(self.value, ARRAYS) else int(isinstance(self.value, list | set))

    @property
    def height(self) -> int:
        return len(self.value) if self.ndim else 1

    @property
    def width(self) -> int:
        return self.value.shape[1] if self.ndim == 2 else 1

    @property
    def index(self) -> pd.Index | None:
        return self.value.index if isinstance(self.value, LABELLED) else None

    @property
    def made_by(self) -> str:
        return self.operation.name if self.operation else ""

    @property
    def columns(self) -> list[Column]:
        return [self.column(position) for position in range(self.width)]

    def column(self, position: int = 0) -> Column:
        if position not in self._columns:
            values = column_of(self.value, position)
            self._columns[position] = Column(values, lambda: self._origins(position), is_scalar=not self.ndim)
        return self._columns[position]

    def named(self, label: Hashable) -> Column:
        """The one column with that label; of a Series, its only one."""
        position = self.value.columns.get_loc(label) if self.ndim == 2 else 0
        if not isinstance(position, int | np.integer):
            raise LostError
        return self.column(int(position))

    @cached_property
    def rows(self) -> Column:
        """The column that best stands for whole rows."""
        positions = range(min(self.width, COLUMNS_TRIED))
        itemised = (column for column in map(self.column, positions) if column.is_itemised)
        return next(itemised, self.column(0))

    def link(self, column: Column, result: "Node") -> Link:
        """Leads from the result's rows to those of one of this object's columns, as pandas would align them."""
        if self.index is not None and result.index is not None:
            return Link(column, aligned(self.index, result.index))
        if self.height not in (1, result.height):
            raise LostError
        return Link(column, None if self.height == result.height else same_row(0, result.height))

    @cached_property
    def _origins(self) -> Origins:
        return self._rule(self)


@dataclass(frozen=True, eq=False)
class Operation:
    """A call, an operator or an assignment. A method's owner is its first argument; recorded ones are Nodes."""

    name: str
    perform: Callable[..., Any]
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    library: str
    recorder: "Recorder"

    @property
    def subject(self) -> Node:
        """What it worked on. A list of recorded values counts as one column."""
        first = self.arguments[0] if self.arguments else next(iter(self.options.values()))
        return self.recorder.as_node(first)

    @property
    def inputs(self) -> list[Node]:
        return list(nodes_in([self.arguments, self.options]))

    @property
    def is_across(self) -> bool:
        """Whether it works along each row, and not down each column."""
        return self.options.get("axis") in (1, "columns")

    def given(self, position: int, keyword: str, default: Any = None) -> Any:
        return self.arguments[position] if position < len(self.arguments) else self.options.get(keyword, default)

    def again(self, subject: Any, **changed: Any) -> Any:
        """Performs it on another subject."""
        return self.perform(subject, *plain(self.arguments[1:]), **plain(self.options) | changed)

    def column_for(self, value: Any) -> Column:
        """A lone argument as a column. A number that is neither recorded nor in the code has no known origin."""
        if isinstance(value, Node):
            return value.column()
        is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool) and pd.notna(value)
        is_known = not is_number or abs(value) in self.recorder.literals
        return Column.of_one(plain(value), Typed() if is_known else Unknown())

    def column_returned(self, result: Any) -> Column:
        """What one call of the code's own function gave, as a column."""
        return self.column_for(self.recorder.node(result) or result)


Rule = Callable[[Node, Operation], Origins]


def column_of(value: Any, position: int) -> pd.Series:
    if isinstance(value, pd.DataFrame):
        return value.iloc[:, position]
    if isinstance(value, pd.Index):
        return pd.Series(value.to_flat_index())
    if isinstance(value, np.ndarray) and value.ndim != 1:
        return pd.Series(value[:, position]) if value.ndim else one_cell(value.item())
    if isinstance(value, set):
        return pd.Series(list(value))
    return pd.Series(value, copy=False) if isinstance(value, (*ARRAYS, list)) else one_cell(value)


def aligned(source: pd.Index, target: pd.Index) -> Positions | None:
    """Where each of the target's labels is in the source, or None if they are the same."""
    if source.is_(target) or source.equals(target):
        return None
    if source.nlevels < target.nlevels:
        target = target.droplevel([at for at, name in enumerate(target.names) if name not in source.names])
    if source.nlevels > 1 and source.names != target.names and set(source.names) == set(target.names):
        target = target.reorder_levels(source.names)
    return source.get_indexer(target)


def counterpart(node: Node, position: int, source: Node) -> Column:
    """The source's column that has the same label as the node's column at that position."""
    if not isinstance(source.value, pd.DataFrame):
        return source.column(position if source.ndim == 2 else 0)
    if not isinstance(node.value, pd.DataFrame):
        return source.named(node.value.name) if isinstance(node.value, pd.Series) else source.column(position)
    is_same = node.value.columns.equals(source.value.columns)
    return source.column(position) if is_same else source.named(node.value.columns[position])


def same_as(node: Node, other: Node) -> Origins:
    """The origins of an object that holds the other's cells, under the same labels."""
    return lambda position: Copied([other.link(counterpart(node, position, other), node)])


def replaced(value: Any, replace: Callable[[Any], Any]) -> Any:
    """A copy of nested lists, tuples and dicts with everything in them replaced."""
    if (swapped := replace(value)) is not value:
        return swapped
    if type(value) in (list, tuple) and len(value) <= MOST_ITEMS:
        return type(value)(replaced(part, replace) for part in value)
    if isinstance(value, dict) and len(value) <= MOST_ITEMS:
        return {key: replaced(part, replace) for key, part in value.items()}
    return value


def plain(value: Any) -> Any:
    """Recorded arguments as the code gave them."""
    return replaced(value, lambda part: part.value if isinstance(part, Node) else part)


def nodes_in(value: Any) -> Iterator[Node]:
    if isinstance(value, Node):
        yield value
    elif isinstance(value, list | tuple | dict) and len(value) <= MOST_ITEMS:
        for part in value.values() if isinstance(value, dict) else value:
            yield from nodes_in(part)
