"""Gives one cell's workings. Nothing counts as recomputed until its rows or parts have given its value again."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from agent.core.notation.numbers import format_number
from agent.core.records import Working
from agent.sandbox.child.cells import cell
from agent.sandbox.child.workings import summarising
from agent.sandbox.child.workings.following import Cells, Reached, before_copying, members, reach, require, same_value
from agent.sandbox.child.workings.origins import (
    SUM,
    WHOLE,
    CellByCell,
    Column,
    Computed,
    Label,
    Link,
    Modelled,
    Stored,
    Summarised,
    Typed,
    Words,
    same_row,
)
from agent.sandbox.child.workings.rules.statistics import statistic_named
from agent.sandbox.child.workings.sources import TableRows, sources_of
from agent.sandbox.child.workings.words import UNNAMED, describe, phrase, said

MOST_TERMS = 6
TYPED = "a number in the code"
ROUNDING = {"round", "int", "astype", "format"}


def explain(cells: Cells) -> Working:
    """The workings of a single cell, or what is known of it if its trail is lost."""
    with suppress(Exception):  # LostError, or a use of pandas that no rule foresaw
        return _explained(cells)
    label = UNNAMED
    with suppress(Exception):
        label = describe(cells.column).text
    return Working(label=label, value=cell(cells.value), lost=True)


def cell_of(column: Column, row: int = 0) -> Cells:
    return Cells(column, same_row(row))


def _explained(cells: Cells) -> Working:
    value, found = cells.value, before_copying(cells)
    if (own := next((each for each in found if not each.is_beside), None)) is None:
        require(pd.isna(value) or value == 0)  # the gap in a pivot
        return Working(label="no rows", value=cell(value), recomputed=True)
    beside = [each for each in found if each.is_beside]
    match origin := own.column.origin:
        case Stored():
            name = describe(own.column).text
            return _with_rows(Working(label=name, value=cell(value), recomputed=True), found, column=name)
        case Summarised(statistic):
            return _with_rows(summarising.summarise(statistic, members(own), value, explain), beside)
        case Computed(statistic=None):
            return _computed(own, origin)
        case Computed(statistic=statistic) if statistic:
            operands = [each for link in origin.operands if (each := _operand(own, link))]
            return summarising.summarise(statistic, operands, value, explain)
        case CellByCell():
            link = origin.cell(int(own.rows[0]))
            inner = cell_of(link.column, 0 if link.rows is None else link.rows[0])
            require(same_value(inner.value, value))
            return _explained(inner)
        case Label(rows=Link() as rows):
            return _label(own, rows)
        case Modelled(name, inputs):
            went_in = [each for column in inputs for each in before_copying(Cells.all_of(column))]
            return _with_rows(Working(label=name, value=cell(value)), went_in)
    require(isinstance(origin, Typed))
    return Working(label=TYPED, value=cell(value))


def _with_rows(working: Working, found: list[Cells], column: str | None = None) -> Working:
    stored = reach(found, Reached(), only_rows=True).stored
    sources, formulas = sources_of([TableRows.of(each, None if each.is_beside else column) for each in stored])
    notes = dict.fromkeys([*working.notes, *formulas])
    return working.but(sources=[*working.sources, *sources], notes=list(notes))


def _label(cells: Cells, rows: Link) -> Working:
    """A key that is a number, such as the year with the most sales. It is recomputed if it is its group's own."""
    require(labelled := cells.through(rows))
    assert labelled
    (first, *_) = found = before_copying(labelled)
    require(isinstance(origin := first.column.origin, Summarised) and origin.groups)
    assert isinstance(origin, Summarised) and origin.groups
    keys = origin.groups.labels[first.rows[0]]
    keys = keys if isinstance(keys, tuple) else (keys,)
    level = next(level for level, key in enumerate(keys) if same_value(key, cells.value))
    return _with_rows(Working(label=origin.groups.keys[level].text, value=cell(cells.value), recomputed=True), found)


def _computed(cells: Cells, origin: Computed) -> Working:
    value, first = cells.value, _operand(cells, origin.operands[0])
    if origin.restates and first and same_value(first.value, value):
        return explain(first)
    if origin.restates and first and origin.name in ROUNDING:
        is_text = isinstance(value, str)
        require(len(re.findall(r"\d+(?:[.,]\d+)*", value)) == 1 if is_text else _gives(origin, cells))
        inner = explain(first)
        if is_text:
            return inner
        notes = [f"Rounded from {_number(first.value)}."] if abs(first.value - value) > abs(value) / 200 else []
        return inner.but(value=cell(value), notes=[*inner.notes, *notes])
    if len(terms := list(_addends(cells))) > MOST_TERMS:  # a total that a loop built up
        return summarising.summarise(statistic_named("sum"), terms, value, explain)
    parts: list[Working] = []
    label = _formula(cells, origin, parts).text
    if not parts:
        return Working(label=TYPED, value=cell(value))
    return summarising.from_parts(label, value, parts)


def _formula(cells: Cells, origin: Computed, parts: list[Working]) -> Words:
    """The arithmetic, written in numbers. Each number that has workings of its own is added to `parts`."""
    operands = [_operand(cells, link) for link in origin.operands]
    require(_gives(origin, cells))
    terms = [_term(each, parts) if each and pd.isna(each.value) is not True else Words("blank") for each in operands]
    return phrase(origin.wording, terms, origin.binding)


def _term(cells: Cells, parts: list[Working]) -> Words:
    own = _own(cells)
    match origin := own.column.origin if own else None:
        case Typed():
            return describe(Column.of_one(cells.value, origin))
        case Computed(statistic=None) if own and len(parts) < MOST_TERMS:
            first = _operand(own, origin.operands[0])
            if origin.restates and first and same_value(first.value, own.value):
                return _term(first, parts)
            if origin.name not in ROUNDING and len(list(_addends(own))) <= MOST_TERMS:
                return _formula(own, origin, parts)
    if (part := explain(cells)) not in parts and part.label != TYPED:
        parts.append(part)
    text = _number(cells.value)
    return Words(text, binding=SUM if text.startswith("-") else WHOLE)


def _gives(origin: Computed, cells: Cells) -> bool:
    operands = (_operand(cells, link) for link in origin.operands)
    return same_value(origin.compute(*(each.value if each else None for each in operands)), cells.value)


def _own(cells: Cells) -> Cells | None:
    return next((each for each in before_copying(cells) if not each.is_beside), None)


def _operand(cells: Cells, link: Link) -> Cells | None:
    """A sort and cut of the results says nothing of an operand from another row."""
    return (cells if link.rows is None else replace(cells, filters=())).through(link)


def _addends(cells: Cells) -> Iterator[Cells]:
    """The terms of `0 + a + b + c`, last first."""
    while isinstance(origin := cells.column.origin, Computed) and origin.name == "add" and cells.column.is_scalar:
        cells, last = (cell_of(link.column) for link in origin.operands[:2])
        yield last
    if not (isinstance(cells.column.origin, Typed) and cells.value == 0):
        yield cells


def _number(value: Any) -> str:
    return format_number(plain) if isinstance(plain := cell(value), int | float) else said(value)
