"""The drawer's tables. They are sent a page at a time, and can be sorted and clicked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import streamlit as st

from agent.core.display.columns import ColumnFormat, cell_text, column_format, grid_format, styles_of
from agent.core.display.excerpts import MAX_CELL
from agent.core.display.templates import templates
from agent.core.notation.numbers import format_number
from agent.core.records import Step
from agent.engine import Engine
from agent.engine.rows import Rows
from agent.ui.opening import Opened

HERE = Path(__file__).parent
PAGE_ROWS = 100


@dataclass
class Turned:
    """Where a table is turned to."""

    rows: Rows
    start: int = 0
    sorted_by: tuple[int, bool] | None = None  # a column, and whether its highest come first
    total: float | None = None
    chosen: int | None = None  # the place of the row whose page is shown


def clickable(key: str, macro: str, *arguments: Any) -> list[str] | None:
    """Draws a macro of drawer.html, which escapes what it is given. Gives the `data-click` that was clicked."""
    component = st.components.v2.component(
        "drawer_part", html='<div class="part"></div>', css=_text("drawer.css"), js=_text("drawer.js")
    )
    html = str(_macro(macro)(*arguments))
    clicked = component(key=f"drawer-{key}", data=html, on_click_change=lambda: None).get("click")
    return clicked.split() if isinstance(clicked, str) else None


def rows(turned: Turned) -> None:
    """A file's rows, with the column that went into the value marked and totalled."""
    page = turned.rows.page(turned.start, PAGE_ROWS)
    names, numbers = page.column_names, len(turned.rows.place_columns)
    forms = [column_format(name, page[at], is_label=at < numbers) for at, name in enumerate(names)]
    marked = names.index(turned.rows.marked) if turned.rows.marked else None
    view = {
        **_view(names, _texts(page, forms), turned.start, len(turned.rows), _numeric(page)),
        "labels": numbers,
        "marked": marked,
        "sorted_by": turned.sorted_by,
        "can_sort": True,
        "total": None if turned.total is None else format_number(round(turned.total, 8)),
        "clicks": "rows" if turned.rows.is_on_pages else None,
        "chosen": turned.chosen,
    }
    match clickable("rows", "table", view):
        case ["turn", start]:
            turned.start = int(start)
        case ["sort", column]:
            is_descending = turned.sorted_by != (int(column), True)
            turned.rows = turned.rows.sorted(int(column), descending=is_descending)
            turned.start, turned.sorted_by = 0, (int(column), is_descending)
            turned.chosen = None
        case ["cell", place, _]:
            turned.chosen = int(place)
        case _:
            return
    st.rerun(scope="fragment")


def result(
    engine: Engine, opened: Opened, step: Step, position: int, cited: Sequence[tuple[int, int]]
) -> tuple[int, int] | None:
    """One of a step's results, turned to the first cited cell. Gives the row and column of a cell that is clicked."""
    grid, key = step.grids[position], ("result", step.number, position)
    start = opened.memory.setdefault(key, cited[0][0] // PAGE_ROWS * PAGE_ROWS if cited else 0)
    styles, columns = styles_of(opened.run.figures, step.number, position), range(len(grid.columns))
    styles = {place: style for place, style in styles.items() if style.to_percent}  # Amounts keep their cents here.
    forms = [grid_format(grid, at).styled(styles.get((None, at))) for at in columns]
    count = grid.row_count if grid.result else len(grid.rows)
    if min(start + PAGE_ROWS, count) <= len(grid.rows):
        texts = [
            [cell_text(cells[at], forms[at].styled(styles.get((row, at))))[:MAX_CELL] for at in columns]
            for row, cells in enumerate(grid.rows[start : start + PAGE_ROWS], start)
        ]
    else:
        whole = Rows.of_result(engine.result(opened.run.conversation, step.number, position))
        texts = _texts(whole.page(start, PAGE_ROWS), forms)
    numeric = {at for at in columns if any(type(row[at]) in (int, float) for row in grid.rows[:PAGE_ROWS])}
    view = _view(grid.columns, texts, start, count, numeric - set(range(grid.label_columns)))
    match clickable(f"result-{step.number}-{position}", "table", view | {"clicks": "cells", "cited": cited}):
        case ["turn", wanted]:
            opened.memory[key] = int(wanted)
            st.rerun(scope="fragment")
        case ["cell", row, column]:
            return int(row), int(column)
    return None


def _view(names: Sequence[str], texts: list[list[str]], start: int, count: int, numeric: set[int]) -> dict[str, Any]:
    """What the macro `table` needs, with its options off."""
    given = {"names": names, "texts": texts, "start": start, "count": count, "numeric": numeric, "size": PAGE_ROWS}
    off = dict.fromkeys(["marked", "sorted_by", "can_sort", "total", "clicks", "chosen"])
    return {**given, **off, "labels": 0, "cited": ()}


def _numeric(page: pa.Table) -> set[int]:
    return {at for at, kind in enumerate(page.schema.types) if pa.types.is_integer(kind) or pa.types.is_floating(kind)}


def _texts(page: pa.Table, forms: Sequence[ColumnFormat]) -> list[list[str]]:
    def text(value: Any, form: ColumnFormat) -> str:
        if isinstance(value, datetime):
            return str(value).removesuffix(" 00:00:00" if form.kind != "time" else "")
        if value is None or value != value:  # or NaN
            return ""
        return (cell_text(value, form) if isinstance(value, int | float) else str(value))[:MAX_CELL]

    return [list(map(text, row, forms)) for row in zip(*(column.to_pylist() for column in page.columns), strict=True)]


@cache
def _text(name: str) -> str:
    return (HERE / name).read_text("utf-8")


@cache
def _macro(name: str) -> Callable[..., object]:
    return getattr(templates.from_string(_text("drawer.html")).module, name)
