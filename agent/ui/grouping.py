"""The dialog in which the user builds a total, an average or a count by group, with no model."""

from collections.abc import Sequence
from operator import attrgetter
from typing import get_args

import streamlit as st

from agent.core.records import Column, File, Table
from agent.engine.suggestions import Summary, group, groupings, is_date, measures
from agent.ui import tab
from agent.ui.session import Session
from agent.ui.text import explained

TITLE = "Sum, average or count by group"
NAME = attrgetter("name")


def open_dialog() -> None:
    tab.current().dialog = TITLE


def show(session: Session, files: Sequence[File]) -> None:
    """Draws the dialog, if it is open."""
    if tab.current().dialog == TITLE:
        stacks = [stack.table for stack in session.engine.stacks.among(files) if stack.name]
        tables = [*stacks, *(table for file in reversed(files) for table in file.tables)]
        documents = [file for file in reversed(files) if file.is_document]
        _dialog(session, [*(table for table in tables if table.row_count), *documents])


def _table_in(session: Session, document: File) -> Table | None:
    page = st.number_input("Page", 1, document.page_count) if document.page_count > 1 else 1
    with explained(), st.spinner("Looking for tables"):
        tables = [each.table for each in session.engine.files.tables(document.id, [page]) if each.table.row_count]
        if tables:
            return st.selectbox("Table on that page", tables, format_func=NAME) if tables[1:] else tables[0]
        st.caption("That page has no table.")
    return None


def _group_label(column: Column) -> str:
    return f"{column.name}, by month" if is_date(column) else column.name


@st.dialog(TITLE, on_dismiss=tab.close_dialog)
def _dialog(session: Session, sources: Sequence[Table | File]) -> None:
    chosen = st.selectbox("Table", sources, format_func=NAME)
    if (table := _table_in(session, chosen) if isinstance(chosen, File) else chosen) is None:
        return
    by = st.selectbox("Group by", groupings(table), format_func=_group_label)
    numbers = measures(table)
    ways: Sequence[Summary] = get_args(Summary) if numbers else ["Count"]
    summary = st.radio("Work out", ways, horizontal=True)
    measure = st.selectbox("Of", numbers, format_func=NAME) if summary != "Count" else None
    if st.button("Show it", type="primary") and by:
        session.send(group(table, by, summary, measure))
        tab.close_dialog()
        st.rerun()
