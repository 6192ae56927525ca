"""Draws tables: a whole Arrow file to scroll through, or the same excerpts that the report shows."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st

from agent.core.records.reviews import RowDoubts

if TYPE_CHECKING:
    import pyarrow as pa

    from agent.core.display.columns import ColumnFormat, Styles

ROWS_SENT_AT_ONCE = 2000
CLICKED = "clicked-cell"


def show_table(
    path: Path,
    key: str,
    label_columns: int = 0,
    styles: "Styles | None" = None,
    on_click: Callable[[int, int], object] | None = None,  # given a cell's row and column, in a short table
    doubts: RowDoubts | None = None,
) -> int:
    """Draws the table, and gives its number of rows. The browser fetches those of a long one as they come into view."""
    import pyarrow.compute as pc

    from agent.core.doubt_column import with_doubt_column
    from agent.core.frames import open_table

    table, config = open_table(path), dict[str, Any]()
    for position, form in enumerate(_formats(path, path.stat().st_mtime_ns, label_columns)):
        name, form = table.column_names[position], form.styled((styles or {}).get((None, position)))
        if form.kind == "date":  # Left alone, Streamlit draws codes and times as they should be.
            config[name] = st.column_config.DateColumn()
        elif form.kind == "quantity" and table.schema.field(position).type != "large_string":
            table = table.set_column(position, name, _as_shown(table.column(position), form))
            currency, heading = form.currency + " " * form.currency.isalpha(), None
            if currency and pc.any(pc.less(table.column(position), 0)).as_py():  # Streamlit would write $-5,200.
                currency, heading = "", f"{name} ({form.currency})"
            spelling = f"{currency}%,.{form.decimals}f{'%%' * bool(form.to_percent)}"
            config[name] = st.column_config.NumberColumn(heading, format=spelling)

    def take_click() -> None:
        st.session_state[CLICKED] = key, st.session_state[key]["selection"]["cells"]
        st.session_state[key] = {"selection": {"cells": []}}  # so that the same cell can be clicked again

    is_long = table.num_rows > ROWS_SENT_AT_ONCE
    clicks: dict[str, Any] = (
        {"on_select": take_click, "selection_mode": "single-cell"} if on_click and not is_long else {}
    )
    st.dataframe(
        with_doubt_column(table, doubts),
        key=key,
        hide_index=True,
        lazy=is_long,
        placeholder="",
        column_config=config,
        **clicks,
    )
    if on_click and st.session_state.get(CLICKED, [None])[0] == key:
        for row, name in st.session_state.pop(CLICKED)[1]:
            if name in table.column_names:
                on_click(row, table.column_names.index(name))
    return table.num_rows


def part(macro: str) -> Callable[..., str]:
    """One of the report's macros, which escape what they are given."""
    from agent.core.display.templates import templates

    return getattr(templates.get_template("parts.html").module, macro)


@st.cache_data(show_spinner=False, max_entries=256)
def _formats(path: Path, modified: int, label_columns: int) -> list["ColumnFormat"]:
    from agent.core.display.columns import column_format
    from agent.core.frames import open_table

    table = open_table(path)
    return [column_format(name, table[at], is_label=at < label_columns) for at, name in enumerate(table.column_names)]


def _as_shown(values: "pa.ChunkedArray", form: "ColumnFormat") -> "pa.ChunkedArray":
    """Fractions as percentages, and in a short table a float's noise as 0, which would otherwise show as -0.00."""
    import pyarrow.compute as pc

    from agent.core.display.columns import FLOAT_NOISE

    if values.type == "double" and len(values) <= ROWS_SENT_AT_ONCE:
        values = pc.if_else(pc.less(pc.abs(values), FLOAT_NOISE), 0.0, values)
    return pc.multiply(values, 100) if form.to_percent == 100 else values
