"""The Files page: how each file was read, and the means to correct or delete it."""

import streamlit as st

from agent.core.display import wording
from agent.core.errors import NotFoundError
from agent.core.records import Corrections, File, Table, TableFile
from agent.engine import Engine
from agent.ui import cards, corrections, outbox, profile, saved_grid, sidebar, sources
from agent.ui.session import open_page
from agent.ui.tables import show_table
from agent.ui.text import explained, plain


def show_tables(engine: Engine, file: File, found: list[TableFile]) -> None:
    tables = {each.table.name: each for each in found}
    chosen = tables[st.selectbox("Table", list(tables)) if len(tables) > 1 else next(iter(tables))]
    names = ["Preview", "Profile", "As saved", "Corrections"]
    preview, columns, saved, correcting = st.tabs(names, key="view", on_change="rerun")
    if preview.open:
        with preview:
            rows = show_table(chosen.path, f"preview-{chosen.path.stem}")
            st.caption(f"{wording.counted(rows, 'row')}. In code, this table is `{chosen.table.name}`.")
    if columns.open:
        with columns:
            profile.show(chosen)
    if saved.open:
        with saved:
            saved_grid.show(engine, file, chosen.table)
    if correcting.open:
        with correcting:
            corrections.form(engine, file, chosen.table)


def show_reading(engine: Engine, file: File, tables: list[Table], notes: list[str]) -> None:
    cards.show_tie_outs(tables)
    if notes:
        st.container(height=200 if len(notes) > 6 else "content").info("\n".join(f"- {plain(note)}" for note in notes))
    cards.ask_about_doubts(engine, file, tables)


def show_pages(engine: Engine, file: File) -> None:
    page = 1
    if file.page_count > 1:
        page = st.number_input(f"Page, of {file.page_count:,}", 1, file.page_count, width=180, key=f"page-{file.id}")
    picture, text, tables = st.tabs(["Picture", "Text", "Tables"], key="page-view", on_change="rerun")
    if picture.open:
        picture.image(engine.files.picture(file.id, page), width="stretch", alt=f"{file.name}, page {page}")
    if text.open:
        with text, st.spinner("Reading the page"):
            st.text(engine.files.passage(file.id, page).text or "There is no text on this page.")
    if tables.open:
        with tables:
            with st.spinner("Looking for tables"):
                found = engine.files.tables(file.id, [page])
            if not found:
                st.caption("No table was found on this page.")
                return
            on_page = file.but(tables=[each.table for each in found], notes=[], corrections=Corrections())
            show_reading(engine, file, on_page.tables, wording.reading_notes(on_page, with_doubts=False))
            show_tables(engine, file, found)


@st.dialog("Delete this file?")
def confirm_deletion(engine: Engine, file: File) -> None:
    try:
        answers = engine.files.answers_using(file.id)
    except NotFoundError:  # Another tab was first.
        st.rerun()
    also = f", and so will {wording.counted(len(answers), 'answer')} that may draw on it" if answers else ""
    fate = "will leave this conversation" if file.source else "will be deleted"
    st.markdown(f"**{plain(file.name)}** {fate}{also}. This cannot be undone.")
    if answers:
        with st.container(height=200 if len(answers) > 6 else "content", border=False):
            st.caption("\n".join(f"- {plain(run.question[:200])}" for run in answers))
    if st.button("Delete for good", type="primary"):
        engine.files.delete(file.id)
        st.rerun()


session = open_page("Files")
sidebar.navigation(session)
sidebar.upload_area(session)
sidebar.files_and_account(session, [])
st.title("Files", anchor=False)
outbox.work_through(session)

files = {file.name: file for file in session.files()}
if not files:
    st.info("This conversation has no files yet. Drop some in the sidebar.")
    st.stop()

linked = next((place for place, file in enumerate(files.values()) if file.id == st.query_params.get("file")), 0)
with st.container(horizontal=True, vertical_alignment="bottom"):
    file = files[st.selectbox("File", list(files), linked)]
    if st.button("Delete", icon=":material/delete:", key=f"delete-{file.id}"):
        confirm_deletion(session.engine, file)
st.caption(cards.summary(file) + ("" if file.source else f" · SHA-256 {file.sha256[:12]}…"))
show_reading(session.engine, file, file.tables, wording.reading_notes(file, with_doubts=False))
with explained():
    if file.database:
        sources.browse(session.engine, file)
    elif file.kind == "table":
        show_tables(session.engine, file, session.engine.files.tables(file.id))
    else:
        show_pages(session.engine, file)
