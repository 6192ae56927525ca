"""The review screen: a table that the model made, beside the page that each cell came from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from agent.core.display.wording import counted
from agent.core.records import Figure, Step
from agent.core.records.reviews import CREDIT, Field, Reading, ReviewRow
from agent.engine import Engine
from agent.engine.reviewing import Reviewer
from agent.ui import paging
from agent.ui.opening import Opened
from agent.ui.text import explained, plain
from agent.ui.viewer import turn_pages

SHEETS = ["Documents", "Items"]
SEARCH_FROM_ROWS = 20
PAGE_IN_VIEW = "<style>.st-key-review img { max-height: calc(100vh - 12rem); object-fit: contain; }</style>"


@dataclass
class Position:
    """Which cell is chosen. The order of the rows is fixed on opening, so that none moves when it is settled."""

    orders: list[list[int]]
    sheet: int
    row: int
    column: str
    start: int = 0

    def choose(self, sheet: int, row: int, column: str) -> None:
        self.sheet, self.row, self.column = sheet, row, column
        self.start = self.orders[sheet].index(row) // paging.PAGE_ROWS * paging.PAGE_ROWS


def show(engine: Engine, opened: Opened, step: Step) -> None:
    with st.container(key="review"), explained():
        st.html(PAGE_IN_VIEW)
        if "reviewer" not in opened.memory:
            reviewer = Reviewer(engine, opened.run.conversation, step.number)
            opened.memory |= {"reviewer": reviewer, "position": _first_position(reviewer, opened)}
        reviewer, at = opened.memory["reviewer"], opened.memory["position"]
        row = reviewer.sheets[at.sheet][at.row]
        left, right = st.columns([6, 5])
        with left:
            _heading(reviewer, at)
            _table(reviewer, at)
            if reviewer.review.kind == "extracted":
                _editor(reviewer, at, row)
        with right:
            if not row.file or reviewer.review.kind == "labelled":
                _editor(reviewer, at, row)
            else:
                cell = row.place(at.column)
                cited = Figure(text="", start=0, end=0, traced=True, words=cell.words, line=cell.line)
                turn_pages(engine, opened, row.file, cell.page or 1, cited=cited if cell.words else None)


def _first_position(reviewer: Reviewer, opened: Opened) -> Position:
    """The cell that was clicked, or else the first doubtful one."""
    sheets, fields = reviewer.sheets, reviewer.review.fields
    orders = [sorted(range(len(rows)), key=lambda at, rows=rows: not _doubtful(rows[at])) for rows in sheets]  # type: ignore[misc]
    at = Position(orders, 0, orders[0][0], _first_column(reviewer, 0))
    if (cell := opened.cell) and reviewer.review.kind == "extracted":
        name = reviewer.step.grids[cell.grid].columns[cell.column]
        at.choose(
            cell.grid,
            cell.row,
            name if name in sheets[cell.grid][cell.row].cells else _first_column(reviewer, cell.grid),
        )
    elif cell and cell.grid == 0 and (row := reviewer.value_in_row(cell.row)) is not None:
        at.choose(0, row, fields[0].name)
    else:
        _to_next_doubt(reviewer, at)
    return at


def _first_column(reviewer: Reviewer, sheet: int) -> str:
    return next(name for name in reviewer.sheets[sheet][0].cells if name == name.strip())


def _doubtful(row: ReviewRow) -> list[str]:
    """Those with a doubt of their own come before those that only share in a sum."""
    names = (name for name, cell in row.cells.items() if cell.doubt)
    return sorted(names, key=lambda name: row.cells[name].doubt == row.cells[name].untied)


def _to_next_doubt(reviewer: Reviewer, at: Position) -> None:
    """Moves to the first doubtful cell from the chosen row on, going round to the start."""
    places = [(sheet, row) for sheet, order in enumerate(at.orders) for row in order]
    here = places.index((at.sheet, at.row))
    for sheet, row in places[here:] + places[:here]:
        if names := _doubtful(reviewer.sheets[sheet][row]):
            at.choose(sheet, row, names[0])
            break


def _heading(reviewer: Reviewer, at: Position) -> None:
    review = reviewer.review
    with st.container(horizontal=True, vertical_alignment="center"):
        if review.doubts:
            st.badge(counted(review.doubt_count, "doubtful cell"), icon=":material/help:", color="orange")
        elif review.kind == "extracted":
            st.badge("No doubtful cells", color="gray")
        if review.corrected:
            st.badge(f"{counted(review.corrected, 'cell')} set by you", icon=":material/edit:", color="blue")
        how = "Model-labelled" if review.kind == "labelled" else "Extracted"
        st.caption(f"{how} by {plain(review.model)}. Click a cell to check it.", width="content")
        for sheet, rows in enumerate(reviewer.sheets if reviewer.sheets[1:] else []):
            if rows:
                place = sheet, at.orders[sheet][0], _first_column(reviewer, sheet)
                kind: Any = "secondary" if sheet == at.sheet else "tertiary"
                st.button(f"{SHEETS[sheet]} ({len(rows):,})", on_click=at.choose, args=place, type=kind, size="small")


def _table(reviewer: Reviewer, at: Position) -> None:
    rows, review = reviewer.sheets[at.sheet], reviewer.review
    names, fields = list(rows[0].cells), {field.name: field for field in review.fields}
    order = at.orders[at.sheet]
    if len(rows) > SEARCH_FROM_ROWS:
        words = st.text_input(
            "Find rows", placeholder="Find rows", icon=":material/search:", label_visibility="collapsed"
        )
        order = [place for place in order if words.casefold() in _searched(rows[place])] if words else order
    start = at.start if at.start < len(order) else 0
    shown = {place: rows[place] for place in order[start : start + paging.PAGE_ROWS]}
    if not shown:
        st.caption("No row holds that.")
        return
    view = {
        "names": [" | ".join(review.labelled), "rows", *names[2:]] if review.labelled else names,
        "has_files": review.kind == "extracted",
        "rows": [
            {
                "at": place,
                "file": f"{row.file}" + f", page {row.page}" * bool(row.page),
                "cells": [(_text(cell, fields.get(name), grouped=True), cell) for name, cell in row.cells.items()],
            }
            for place, row in shown.items()
        ],
        "chosen": (at.row, names.index(at.column)),
        "sheet": at.sheet,
        "start": start,
        "count": len(order),
        "size": paging.PAGE_ROWS,
    }
    match paging.clickable("review", "review", view):
        case ["turn", wanted]:
            at.start = int(wanted)
        case ["cell", place, column]:
            at.row, at.column = int(place), review.fields[0].name if review.labelled else names[int(column)]
        case _:
            return
    st.rerun(scope="fragment")


def _searched(row: ReviewRow) -> str:
    return " ".join(str(each) for each in (row.file, *(cell.value for cell in row.cells.values())) if each).casefold()


def _editor(reviewer: Reviewer, at: Position, row: ReviewRow) -> None:
    review, cell = reviewer.review, row.cells[at.column]
    field = next((field for field in review.fields if field.name == at.column), None)
    place = at.sheet, at.row

    def do(change: Callable[..., None], *arguments: object) -> None:
        with explained():
            change(*place, *arguments)
            if change != reviewer.undo:
                _to_next_doubt(reviewer, at)
            st.rerun(scope="fragment")

    if review.labelled:
        st.text(next(iter(row.cells.values())).value)
    if cell.doubt:
        st.warning(plain(cell.doubt), icon=":material/help:")
    elif cell.original:
        was = _text(cell.original, field, grouped=True) or "nothing"
        is_same = cell.original.value == cell.value
        st.info(plain("You confirmed this." if is_same else f"Set by you. The model gave {was}."))
    elif cell.value is None and not review.labelled:
        st.caption("The model found none in this document.")
    with st.form(f"review-{place}-{at.column}-{review.sheets[0]}", border=False):
        now = _text(cell, field, grouped=False)
        if review.labels:
            choices = list(dict.fromkeys([*review.labels, now, ""]))
            text = st.selectbox(plain(at.column), choices, choices.index(now), lambda label: label or "(no label)")
        else:
            text = st.text_input(plain(at.column), now, disabled=field is None)
        with st.container(horizontal=True, gap="xsmall"):
            is_saved = st.form_submit_button("Save", type="primary")
            is_row_right = bool(_doubtful(row)) and st.form_submit_button("The row is right")
            credits = [name for name, each in row.cells.items() if (each.doubt or "").endswith(CREDIT)]
            is_negated = bool(credits) and st.form_submit_button("Make the amounts negative")
            is_undone = cell.by_user and st.form_submit_button("Undo", type="tertiary")
    if is_undone:
        do(reviewer.undo, at.column)
    elif is_negated:
        do(reviewer.negate, credits)
    elif (is_saved or is_row_right) and text != now:
        do(reviewer.correct, at.column, text or "")
    elif is_saved or is_row_right:
        do(reviewer.confirm, _doubtful(row) if is_row_right else [at.column])


def _text(cell: Reading, field: Field | None, *, grouped: bool) -> str:
    """The value with all its digits. An amount keeps its cents."""
    if not isinstance(value := cell.value, int | float):
        return value or ""
    if field and field.type == "percent":
        return f"{value * 100:.10g}%"
    has_cents = isinstance(value, float) and round(value, 2) == value and not (cell.words or "").isdecimal()
    return f"{value:{',' * grouped}{'.2f' if has_cents else '.15g'}}"
