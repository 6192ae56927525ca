"""Follows chosen cells back through copies, formulas and groups, to the rows of the step's tables."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from agent.sandbox.child.cells import cell
from agent.sandbox.child.workings.origins import (
    COMPARISON,
    CellByCell,
    Column,
    Computed,
    Copied,
    Filter,
    Label,
    Link,
    LostError,
    Mask,
    Positions,
    Stored,
    Summarised,
    Typed,
    Words,
    every_row,
    is_every_row,
    marked,
)
from agent.sandbox.child.workings.words import is_one_of, phrase

TEXTS_COMPARED = 20_000
NOWHERE: Positions = np.empty(0, np.intp)  # the places of cells that do not match the first ones one for one


@dataclass(frozen=True, eq=False)
class Cells:
    """Some cells of a column, with the filters that led to them."""

    column: Column
    rows: Positions
    filters: tuple[Filter, ...] = ()
    places: Positions | None = None  # among the cells that the walk began with; None while none has dropped out
    is_beside: bool = False  # they give no value: they were joined to, or computed with, those that do

    @classmethod
    def all_of(cls, column: Column) -> "Cells":
        return cls(column, every_row(len(column)))

    @property
    def values(self) -> pd.Series:
        return self.column.take(self.rows)

    @property
    def value(self) -> Any:
        return self.column.at(self.rows[0])

    def only(self, kept: Mask) -> "Cells":
        if kept.all():
            return self
        places = np.flatnonzero(kept)
        rows = places if is_every_row(self.rows, len(self.column)) else self.rows[places]
        if self.places is NOWHERE:
            return replace(self, rows=rows)
        return replace(self, rows=rows, places=places if self.places is None else self.places[places])

    def where(self, *filters: Filter) -> "Cells":
        cells = replace(self, filters=(*self.filters, *filters))
        for each in filters:
            cells = cells.only(each.kept if is_every_row(cells.rows, len(self.column)) else each.kept[cells.rows])
        return replace(cells, places=None)

    def through(self, link: Link) -> "Cells | None":
        """The cells that the link leads to, or None if it leads from none of these."""
        if link.rows is None:
            return replace(self, column=link.column, filters=(*link.filters, *self.filters))
        rows = link.rows if is_every_row(self.rows, len(self.column)) else link.rows[self.rows]
        if len(rows) and not (rows >= 0).any():
            return None
        filters = () if link.is_elsewhere else self.filters
        later = (replace(each, kept=marked(link.rows[each.kept], len(link.column))) for each in filters)
        return replace(self, column=link.column, rows=rows, filters=(*link.filters, *later)).only(rows >= 0)


@dataclass
class Reached:
    """Where a walk ended: at cells of the step's tables, and at lone values that went into their formulas."""

    stored: list[Cells] = field(default_factory=list)
    scalars: list[Column] = field(default_factory=list)
    keys: Sequence[Words] = ()  # of the first groups on the way


def before_copying(cells: Cells) -> list[Cells]:
    """The cells as they were first stored or worked out. Each must hold the value that its copy does."""
    found, values = list(_uncopied(replace(cells, places=None))), cells.values
    for each in found:
        if not (each.is_beside or each.column is cells.column):
            require(same_values(each.values, values if each.places is None else values.iloc[each.places]))
    return found


def members(cells: Cells) -> list[Cells]:
    """The cells that were summarised into these."""
    origin = cells.column.origin
    assert isinstance(origin, Summarised)
    if (groups := origin.groups) is None:
        return [replace(Cells.all_of(column), is_beside=cells.is_beside) for column in origin.inputs]

    def rows_in(chosen: Mask) -> Mask:
        if (count := chosen.sum()) in (1, len(chosen)):
            return groups.codes >= 0 if count == len(chosen) else groups.codes == chosen.argmax()
        return np.append(chosen, False)[groups.codes]

    left, chosen = np.ones(len(groups.labels), bool), marked(cells.rows, len(groups.labels))
    has_keys = phrase(" and ".join(f"{{{at}}} is not blank" for at in range(len(groups.keys))), groups.keys, COMPARISON)
    filters = [Filter(has_keys, rows_in(left), is_implied=True)]
    for each in cells.filters:
        left = left & each.kept
        filters.append(replace(each, kept=rows_in(left)))
    for level, key in enumerate(groups.keys):
        labels = groups.labels.get_level_values(level)
        kept = labels.isin(wanted := labels[chosen].unique())
        if len(wanted) == 1 or (left & ~kept).any():
            left = left & kept
            filters.append(Filter(is_one_of(key, wanted), rows_in(left)))
    mask = filters[-1].kept if (left == chosen).all() else rows_in(chosen)
    rows = every_row(len(mask)) if mask.all() else np.flatnonzero(mask)
    return [Cells(column, rows, tuple(filters), is_beside=cells.is_beside) for column in origin.inputs]


def reach(found: list[Cells], reached: Reached, *, only_rows: bool = False) -> Reached:
    """Walks on from what `before_copying` found. With `only_rows`, to where the cells stand, not what made them."""
    for cells in found:
        origin, rows_will_do = cells.column.origin, only_rows or cells.is_beside
        is_from_own_rows = isinstance(origin, Label) or (isinstance(origin, CellByCell) and origin.is_from_own_rows)
        if isinstance(origin, Stored):
            reached.stored.append(cells)
            continue
        if isinstance(origin, Summarised):
            reached.keys = reached.keys or (origin.groups.keys if origin.groups else ())
            earlier = [replace(each, places=NOWHERE) for each in members(cells)]
        elif isinstance(origin, Computed):
            earlier = _operands(cells, origin, reached, only_rows=rows_will_do)
        elif origin.rows and (rows_will_do or is_from_own_rows):
            earlier, rows_will_do = list(filter(None, [cells.through(origin.rows)])), True
        else:
            require(cells.is_beside or (isinstance(origin, Typed) and not only_rows))
            continue
        for each in earlier:
            reach([_among(each, other) for other in before_copying(each)], reached, only_rows=rows_will_do)
    return reached


def require(condition: object) -> None:
    if not condition:
        raise LostError


def same_value(a: Any, b: Any) -> bool:
    if isinstance(a, Real | np.bool_) and isinstance(b, Real | np.bool_):
        noise = 1e-5 if any(isinstance(each, np.float32) for each in (a, b)) else 1e-11  # of adding up in another order
        return math.isclose(float(a), float(b), rel_tol=noise, abs_tol=1e-9) or cell(a) is cell(b) is None
    return cell(a) == cell(b)


def same_values(a: pd.Series, b: pd.Series) -> bool:
    if a.dtype.kind not in "biuf":  # Text is slow to compare, and a sample would show a wrong trail as surely.
        a, b = (each.iloc[:: len(each) // TEXTS_COMPARED + 1] for each in (a, b))
    if a.dtype == b.dtype and a.array.equals(b.array):
        return True
    try:
        return np.allclose(a.astype(float), b.astype(float), rtol=1e-11, atol=1e-9, equal_nan=True)
    except (TypeError, ValueError):
        return all(same_value(x, y) or str(x) == str(y) for x, y in zip(a, b, strict=True))


def _among(start: Cells, found: Cells) -> Cells:
    """The cells found, with their places among those that the whole walk began with."""
    if start.places is None:
        return found
    has_places = found.places is not None and start.places is not NOWHERE
    return replace(found, places=start.places[found.places] if has_places else start.places)


def _uncopied(cells: Cells) -> Iterator[Cells]:
    if not isinstance(origin := cells.column.origin, Copied):
        yield cells
        return
    for link in origin.links:
        if earlier := cells.through(link):
            yield from _uncopied(earlier)
    for link in origin.beside:
        if link.is_itemised and (earlier := cells.through(link)):
            yield from (each for each in _uncopied(replace(earlier, is_beside=True)) if each.column.is_itemised)


def _operands(cells: Cells, origin: Computed, reached: Reached, *, only_rows: bool) -> list[Cells]:
    """The operands' cells, led by those of the operand whose rows the result stands in."""
    links = [origin.rows] if origin.rows else []
    links += [link for link in origin.operands if cells.column.is_scalar or not link.column.is_scalar]
    links.sort(key=lambda link: not link.is_itemised)
    if only_rows and links and links[0].is_itemised:
        links = links[:1]
    elif not (only_rows or cells.column.is_scalar):
        reached.scalars += [link.column for link in origin.operands if link.column.is_scalar]
    earlier = [cells.through(link) for link in links if not isinstance(link.column.origin, Typed)]
    # Only the first keeps its places, so only its rows are shown with the computed values.
    return [replace(each, places=NOWHERE) if at else each for at, each in enumerate(earlier) if each]
