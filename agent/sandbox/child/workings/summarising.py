"""The workings of a sum, a count, a mean and their like: over a table's rows, or over other results."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agent.core.display.wording import counted
from agent.core.notation.numbers import format_number
from agent.core.records import Working
from agent.sandbox.child.cells import cell
from agent.sandbox.child.workings.following import (
    NOWHERE,
    Cells,
    Reached,
    before_copying,
    members,
    reach,
    require,
    same_value,
    same_values,
)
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
    Statistic,
    Stored,
    Summarised,
    Typed,
    same_row,
)
from agent.sandbox.child.workings.rules.statistics import SIZE
from agent.sandbox.child.workings.sources import TableRows, sources_of
from agent.sandbox.child.workings.words import describe, describe_all, filters_of, phrase, summary

Explain = Callable[[Cells], Working]
MOST_PARTS = 12  # Beyond this, results are shown as one set of rows if they can be.
MOST_CELLS = 60
EXTREMES = {"max": "highest", "min": "lowest"}
ADDITIVE = {"sum", "size", "count"}


def summarise(statistic: Statistic, inputs: Sequence[Cells], value: Any, explain: Explain) -> Working:
    """The workings of a value that is this statistic of those cells."""
    if not statistic.keeps_blanks:
        inputs = [_without_blanks(each) for each in inputs]
    if statistic.name in ("sum", "mean") and all(conditions := [_condition(each) for each in inputs]):
        met = [each.where(*filters_of(each.column)) for each in conditions if each]
        if statistic.name == "sum":
            return summarise(SIZE, met, value, explain)
        counts = [sum(len(each.rows) for each in side) for side in (met, inputs)]
        require(same_value(counts[0] / counts[1], value))
        parts = [summarise(SIZE, side, count, explain) for side, count in zip((met, inputs), counts, strict=True)]
        return from_parts(" ÷ ".join(map(format_number, counts)), value, parts)

    values = pd.concat([each.values for each in inputs]) if len(inputs) > 1 else inputs[0].values
    require(same_value(statistic.compute(values.infer_objects()), value))
    found = [before_copying(each) for each in inputs]
    for each, before in zip(inputs, found, strict=True):
        require(_are_accounted_for(each, before, statistic))
    own = [each for before in found for each in before if not each.is_beside or statistic.is_count]
    if statistic.name in ("first", "last"):
        return explain(_single_cells(inputs, 0 if statistic.name == "first" else len(values) - 1))
    if statistic.is_count or all(each.column.is_itemised for each in own):
        return _over_rows(statistic, inputs, found, value, explain)
    if statistic.name in EXTREMES:
        return _extreme(statistic, inputs, values, value, explain)
    if statistic.name == "sum":
        with suppress(LostError):
            return _sum_of_sums(own, value, explain)
    if len(values) > MOST_PARTS or statistic.is_paired:
        with suppress(LostError):
            if (flat := _over_rows(statistic, inputs, found, value, explain)).recomputed or len(values) > MOST_CELLS:
                return flat
    require(len(values) <= MOST_CELLS and not statistic.is_paired)
    parts = [explain(_single_cells(inputs, place)) for place in range(len(values))]
    return from_parts(statistic.wording.format(f"these {counted(len(parts), 'value')}"), value, parts)


def from_parts(label: str, value: Any, parts: list[Working]) -> Working:
    recomputed, lost = all(part.recomputed for part in parts), any(part.lost for part in parts)
    return Working(label=label, value=cell(value), recomputed=recomputed, lost=lost, parts=parts)


def _over_rows(
    statistic: Statistic, inputs: Sequence[Cells], found: Sequence[list[Cells]], value: Any, explain: Explain
) -> Working:
    name = describe_all([each.column for each in inputs])
    is_itemised = all(any(each.column.is_itemised for each in before) or not before for before in found)
    rows, scalars, keys = list[TableRows](), list[Column](), list[str]()
    for cells, before in zip(inputs, found, strict=True):
        if statistic.is_count and is_itemised:  # Totals that were joined to the rows are not what was counted.
            before = [each for each in before if each.column.is_itemised]
        reached = reach(before, Reached(), only_rows=statistic.is_count)
        keys = keys or [key.text for key in reached.keys]
        scalars += [each for each in reached.scalars if not isinstance(each.origin, Typed) and each not in scalars]
        is_stored = all(isinstance(each.column.origin, Stored) or each.is_beside for each in before)
        for each in reached.stored:
            if each.is_beside or each.places is NOWHERE:
                rows.append(TableRows.of(each))
            elif statistic.name == "size" or statistic.is_paired:
                rows.append(TableRows.of(each, ""))
            elif is_stored:
                rows.append(TableRows.of(each, describe(each.column).text))
            else:
                values = cells.values if each.places is None else cells.values.iloc[each.places]
                rows.append(TableRows.of(each, name.text, values))
    require(rows or not any(len(each.rows) for each in inputs))
    sources, formulas = sources_of(rows)
    words = summary(statistic, [each.column for each in inputs])
    label = words.text if is_itemised else _of_groups(statistic, name.text, " and ".join(keys) or "group")
    parts = [part for each in scalars if (part := explain(Cells(each, same_row(0)))).sources or part.parts or part.lost]
    working = from_parts(label, value, parts)
    is_sound = statistic.is_count or is_itemised or all(_is_sound(each.column) for each in inputs)
    notes = list(dict.fromkeys([*words.formulas, *formulas]))
    return working.but(recomputed=working.recomputed and is_sound, sources=sources, notes=notes)


def _of_groups(statistic: Statistic, name: str, keys: str) -> str:
    if statistic.name in ("size", "count"):
        return f"count of distinct {keys}"
    return statistic.wording.format(f"the {name} for each {keys},")


def _extreme(statistic: Statistic, inputs: Sequence[Cells], values: pd.Series, value: Any, explain: Explain) -> Working:
    """The highest of several results is that result."""
    places = np.flatnonzero((values == value).to_numpy(bool))
    tie = f", shared by {len(places):,}" if len(places) > 1 else ""
    working = explain(_single_cells(inputs, int(places[0])))
    return working.but(notes=[f"The {EXTREMES[statistic.name]} of {len(values):,}{tie}.", *working.notes])


def _sum_of_sums(found: Sequence[Cells], value: Any, explain: Explain) -> Working:
    """The total of some groups' sums or counts is one sum or count, over all their rows."""
    statistics, inputs, pending = dict[str, Statistic](), list[Cells](), list(found)
    while pending:
        cells = pending.pop(0)
        match origin := cells.column.origin:
            case Summarised(statistic) if statistic.name in ADDITIVE:
                statistics[statistic.name] = statistic
                inputs += members(cells)
            case Computed(restates=True, operands=[first, *_]):
                earlier = cells.through(first)
                pending += [each for each in before_copying(earlier) if not each.is_beside] if earlier else []
            case CellByCell() if len(cells.rows) <= MOST_CELLS:
                for link in map(origin.cell, cells.rows.tolist()):
                    pending += before_copying(Cells(link.column, same_row(0) if link.rows is None else link.rows))
            case _:
                raise LostError
    require(len(statistics) == 1)
    return summarise(statistics.popitem()[1], inputs, value, explain)


def _without_blanks(cells: Cells) -> Cells:
    if not cells.values.hasnans:
        return cells
    words = phrase("{0} is not blank", [describe(cells.column)], COMPARISON)
    return cells.where(Filter(words, cells.column.values.notna().to_numpy(), is_implied=True))


def _condition(cells: Cells) -> Cells | None:
    """The cells as true or false, if that is what they are or were cast from."""
    kind = cells.column.values.dtype
    if kind.kind == "b" or (pd.api.types.is_object_dtype(kind) and pd.api.types.infer_dtype(cells.values) == "boolean"):
        return cells
    match cells.column.origin:
        case Computed("astype", operands=[Link() as link, *_]) | Copied([Link(rows=None) as link], []):
            earlier = cells.through(link)
            return _condition(earlier) if earlier else None
    return None


def _are_accounted_for(cells: Cells, found: Sequence[Cells], statistic: Statistic) -> bool:
    """Whether each cell has an origin. A gap that was filled with 0 needs none, unless it is counted."""
    places = [each.places for each in found if statistic.is_count or not each.is_beside]
    if any(each is None for each in places):
        return True
    is_gap = np.ones(len(cells.rows), bool)
    for each in places:
        is_gap[each] = False
    return not is_gap.any() or (not statistic.is_count and bool((cells.values[is_gap] == 0).all()))


def _single_cells(inputs: Sequence[Cells], place: int) -> Cells:
    for each in inputs:
        if place < len(each.rows):
            return replace(each, rows=each.rows[place : place + 1])
        place -= len(each.rows)
    raise LostError


def _is_sound(column: Column) -> bool:
    """Whether every summary behind the column comes out the same when it is made again from its rows."""
    match origin := column.origin:
        case Copied(links) | Computed(operands=links):
            return all(_is_sound(link.column) for link in links)
        case Summarised(statistic, [only], groups) if groups:
            again = only.values.groupby(groups.codes).agg(statistic.name).drop(-1, errors="ignore")
            return same_values(again, column.values.iloc[again.index]) and _is_sound(only)
        case Summarised(statistic, [only]):
            return same_value(statistic.compute(only.values.dropna()), column.at(0)) and _is_sound(only)
    return isinstance(origin, Stored | Typed | Label) or (isinstance(origin, CellByCell) and column.is_itemised)
