"""Databases on the pages: adding one in Settings, bringing one into a conversation, and browsing its tables."""

from typing import TYPE_CHECKING

import streamlit as st

from agent.core.display import wording
from agent.core.records import File
from agent.core.records.sources import SourceTable
from agent.engine import Engine
from agent.ui.session import Session
from agent.ui.text import explained, plain

if TYPE_CHECKING:
    from agent.engine.sources import NamedSource

WHERE = "A SQLAlchemy URL, or the path of a SQLite, DuckDB or Parquet file or of a folder of Parquet files"


def panel(engine: Engine) -> None:
    """The list of sources and, except on a team's server, a form for another."""
    st.caption(
        "Databases and large files, queried where they are and only ever read. Bring one into a chat from its sidebar."
    )
    for source in (listed := engine.sources.listed()):
        _row(engine, source)
    if not engine.sources.can_be_added:
        st.caption(
            f"{'' if listed else 'You have none. '}Whoever runs Footnote adds sources, and says who may use each."
        )
        return
    added = st.session_state.setdefault("sources-added", 0)  # in the keys, so that only success clears the form
    with st.form(f"source-{added}", border=False):
        with st.container(horizontal=True):
            name = st.text_input("Name", placeholder="shop", width=200, key=f"source-name-{added}")
            location = st.text_input(
                "URL or path",
                type="password",
                autocomplete="off",
                placeholder="postgresql://reader:password@host/shop",
                help=WHERE,
                key=f"source-location-{added}",
            )
        if st.form_submit_button("Add source", icon=":material/add:"):
            with explained():
                with st.spinner("Connecting"):
                    engine.sources.add(name, location)
                st.session_state["sources-added"] += 1
                st.rerun()


def _row(engine: Engine, source: "NamedSource") -> None:
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f":material/database: **{plain(source.name)}** &nbsp; :gray[{plain(source.location)} ]", width="stretch"
            )
            is_tested = st.button("Test", key=f"test-source-{source.name}", type="tertiary")
            if source.is_saved and st.button("Remove", key=f"remove-source-{source.name}", type="tertiary"):
                engine.sources.remove(source.name)
                st.rerun()
        if is_tested:
            with explained(), st.spinner("Connecting"):
                st.success(plain(engine.sources.check(source.name)), icon=":material/check_circle:")


def menu(session: Session) -> None:
    """Offers the sources that the conversation does not have yet."""
    if not (names := session.engine.sources.names()):
        return
    held = {file.source for file in session.files()}
    if offered := [name for name in names if name not in held]:
        chosen = st.menu_button("Use a source", offered, format_func=plain, icon=":material/database:", width="stretch")
        if chosen:
            with st.spinner("Connecting"):
                session.engine.sources.bring(session.begin(), chosen)
            st.rerun()


def browse(engine: Engine, file: File) -> None:
    with st.spinner("Reading its catalog"):
        tables = {table.full_name: table for table in engine.sources.tables(file.id)}
    if not tables:
        st.info("It has no tables that this account can read.")
        return
    table = tables[st.selectbox("Table", list(tables), key=f"source-table-{file.id}")]
    size = [] if table.estimated_rows is None else [f"about {wording.counted(table.estimated_rows, 'row')}"]
    st.caption(plain(" · ".join(filter(None, [wording.counted(len(table.columns), "column"), *size, table.comment]))))
    columns, preview = st.tabs(["Columns", "Preview"], key="source-view", on_change="rerun")
    if columns.open:
        described = [
            {"Column": each.name, "Type": each.type, "Key": _key(table, each.name), "Comment": each.comment}
            for each in table.columns
        ]
        columns.dataframe(described, hide_index=True, alt=f"The columns of {table.full_name}")
    if preview.open:
        with preview, explained(), st.spinner("Asking the database"):
            rows = engine.sources.preview(file.id, table)
            st.dataframe(rows, hide_index=True, placeholder="", alt=f"Rows of {table.full_name}")
            st.caption(f"{wording.counted(len(rows), 'row')}, fetched just now. Query it with `/sql`.")


def _key(table: SourceTable, column: str) -> str:
    return ", ".join(
        f"→ {key.references}" if key.references else "Primary" for key in table.keys if column in key.columns
    )
