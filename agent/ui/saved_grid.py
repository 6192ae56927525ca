"""Shows a table's sheet as it was saved, with what each row was read as, and lets the user overrule that."""

import pandas as pd
import streamlit as st

from agent.core.frames import open_table
from agent.core.records import File, Table
from agent.core.records.files import GRID, SET_ASIDE
from agent.engine import Engine
from agent.ui.cards import correct_tables
from agent.ui.tables import ROWS_SENT_AT_ONCE, show_table

MOST_STYLED_CELLS = 50_000
SHADE = "background-color: rgba(128, 128, 128, 0.15)"


def show(engine: Engine, file: File, table: Table) -> None:
    with st.spinner("Opening the file"):
        path = engine.files.grid(file.id, table)
    grid = open_table(path)
    if grid.num_rows > ROWS_SENT_AT_ONCE or grid.num_rows * grid.num_columns > MOST_STYLED_CELLS:
        show_table(path, f"grid-{path.stem}")
        st.caption("To set rows aside or put them back, give their numbers under Corrections.")
    else:
        _pick_rows(engine, file, table, grid.to_pandas(), f"grid-{path.stem}")
    also = f", and the rows set aside are `{table.name}{SET_ASIDE}`" if table.set_aside else ""
    st.caption(f"In code, this is `{table.name}{GRID}`{also}.")


def _pick_rows(engine: Engine, file: File, table: Table, grid: pd.DataFrame, key: str) -> None:
    shaded = grid.fillna("").style.apply(lambda row: [SHADE * (row["read_as"] != "item")] * len(row), axis=1)
    columns = {"row": st.column_config.NumberColumn("Row", width=50), "read_as": st.column_config.TextColumn("Read as")}
    shown = st.dataframe(shaded, key=key, hide_index=True, column_config=columns, on_select="rerun")
    picked, fix = grid.iloc[shown.selection.rows], file.corrections.of(table.part)
    items = picked.loc[picked["read_as"] == "item", "row"].tolist()
    others = picked.loc[~picked["read_as"].isin(["item", "header", "outside the table"]), "row"].tolist()
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Set aside", disabled=not items, key=f"{key}-aside"):
            kept = [row for row in fix.keep_rows if row not in items]
            correct_tables(
                engine, file, {table.part: fix.but(keep_rows=kept, set_aside_rows=fix.set_aside_rows + items)}
            )
        if st.button("Put back", disabled=not others, key=f"{key}-back"):
            aside = [row for row in fix.set_aside_rows if row not in others]
            correct_tables(engine, file, {table.part: fix.but(keep_rows=fix.keep_rows + others, set_aside_rows=aside)})
        st.caption("Tick rows to change how they are read. Shaded rows are not in the table.")
