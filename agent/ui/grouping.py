"""The dialog in which the user builds a total, an average or a count by group, with no model."""

from collections.abc import Sequence
from operator import attrgetter
from typing import get_args

import streamlit as st

from agent.core.records import File, Table
from agent.engine.suggestions import Summary, group, groupings, measures
from agent.ui import tab
from agent.ui.session import Session

TITLE = "Sum, average or count by group"
NAME = attrgetter("name")


def open_dialog() -> None:
    tab.current().dialog = TITLE


def show(session: Session, files: Sequence[File]) -> None:
    """Draws the dialog, if it is open."""
    if tab.current().dialog == TITLE:
        stacks = [stack.table for stack in session.engine.stacks.among(files) if stack.name]
        own = [table for file in reversed(files) for table in file.tables]
        _dialog(session, [table for table in (*stacks, *own) if table.row_count])


@st.dialog(TITLE, on_dismiss=tab.close_dialog)
def _dialog(session: Session, tables: Sequence[Table]) -> None:
    if (table := st.selectbox("Table", tables, format_func=NAME)) is None:
        return
    by = st.selectbox("Group by", groupings(table), format_func=NAME, help="Dates are grouped by month.")
    numbers = measures(table)
    ways: Sequence[Summary] = get_args(Summary) if numbers else ["Count"]
    summary = st.radio("Work out", ways, horizontal=True)
    measure = st.selectbox("Of", numbers, format_func=NAME) if summary != "Count" else None
    if st.button("Show it", type="primary") and by:
        session.send(group(table, by, summary, measure))
        tab.close_dialog()
        st.rerun()
