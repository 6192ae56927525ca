"""The Files page: how each file was read, and the means to correct or delete it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from agent.core.display import wording
from agent.core.errors import NotFoundError
from agent.core.records import Corrections, File, TableFile
from agent.engine import Engine
from agent.ui import cards, corrections, namesakes, outbox, page_tables, profile, saved_grid, sidebar, sources
from agent.ui.session import open_page
from agent.ui.tables import show_table
from agent.ui.text import explained, plain


def put_in_address(key: str, widget: str) -> None:
    st.query_params[key] = st.session_state[widget]


def chosen_in_address(key: str, label: str, options: dict[str, str]) -> str:
    """One of the options, from a list of their labels. The page's address holds it, so that a reload keeps it."""
    linked = st.query_params.get(key)
    chosen = linked if linked in options else next(iter(options))
    st.session_state[f"chosen-{key}"] = chosen
    keep = partial(put_in_address, key, f"chosen-{key}")
    return st.selectbox(label, list(options), format_func=options.__getitem__, key=f"chosen-{key}", on_change=keep)


def tabs_in_address(key: str, names: list[str]) -> Sequence[Any]:
    if key not in st.session_state and st.query_params.get(key) in names:
        st.session_state[key] = st.query_params[key]
    return st.tabs(names, key=key, on_change=partial(put_in_address, key, key))


def page_in_address(file: File) -> int:
    key, linked = f"page-{file.id}", st.query_params.get("page", "")
    is_linked = linked.isdecimal() and len(linked) < 6 and st.session_state.get("file-shown", file.id) == file.id
    st.session_state.setdefault(key, min(max(int(linked), 1), file.page_count) if is_linked else 1)
    page = st.number_input(f"Page, of {file.page_count:,}", 1, file.page_count, width=180, key=key)
    if str(page) != (linked or "1"):
        st.query_params["page"] = str(page)
    return page


def show_tables(engine: Engine, file: File, found: list[TableFile]) -> None:
    tables = {each.table.name: each for each in found}
    name = chosen_in_address("table", "Table", {name: name for name in tables}) if found[1:] else found[0].table.name
    chosen = tables[name]
    own = file.but(tables=[chosen.table], notes=[], corrections=Corrections())
    cards.show_tie_outs(own.tables)
    show_notes(wording.reading_notes(own, with_doubts=False))
    cards.ask_about_doubts(engine, file, [each.table for each in found])
    preview, columns, saved, correcting = tabs_in_address("view", ["Preview", "Profile", "As saved", "Corrections"])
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


def show_notes(notes: list[str]) -> None:
    if notes:
        st.container(height=200 if len(notes) > 6 else "content").info("\n".join(f"- {plain(note)}" for note in notes))


def show_pages(engine: Engine, file: File) -> None:
    page = 1
    if file.page_count > 1:
        page = page_in_address(file)
    picture, text, tables = tabs_in_address("page-view", ["Picture", "Text", "Tables"])
    if picture.open:
        picture.image(engine.files.picture(file.id, page), width="stretch", alt=f"{file.name}, page {page}")
    if text.open:
        with text, st.spinner("Reading the page"):
            st.text(engine.files.passage(file.id, page).text or "There is no text on this page.")
    if tables.open:
        with tables:
            if found := page_tables.read_whole(engine, file, page):
                show_tables(engine, file, found)
            elif found is not None:
                st.caption("No table was found on this page.")


@st.dialog("Delete this file?")
def confirm_deletion(engine: Engine, file: File, files: Sequence[File]) -> None:
    archive = file.origin and file.origin.archive
    doomed = [each for each in files if each.origin and each.origin.archive == archive]
    if not (doomed[1:] and st.checkbox(f"All {len(doomed)} files of {plain(archive)}")):
        doomed = [file]
    try:
        answers = list({run.id: run for each in doomed for run in engine.files.answers_using(each.id)}.values())
    except NotFoundError:  # Another tab was first.
        st.rerun()
    also = f", and so will {wording.counted(len(answers), 'answer')} that may draw on it" if answers else ""
    fate = "will leave this conversation" if file.source else "will be deleted"
    st.markdown(f"**{plain(archive if doomed[1:] else file.name)}** {fate}{also}. This cannot be undone.")
    if answers:
        with st.container(height=200 if len(answers) > 6 else "content", border=False):
            st.caption("\n".join(f"- {plain(run.question[:200])}" for run in answers))
    if st.button("Delete for good", type="primary"):
        for each in doomed:
            engine.files.delete(each.id)
        st.rerun()


session = open_page("Files")
sidebar.navigation(session)
sidebar.upload_area(session)
sidebar.files_and_account(session, [])
st.title("Files", anchor=False)
was_dropped = any(message.uploads for message in session.outbox)
earlier = {file.id for file in session.files()} if was_dropped else set()
outbox.work_through(session)

files = {file.id: file for file in session.files()}
if was_dropped and (dropped := next((each for each in files if each not in earlier), None)):
    st.query_params["file"] = dropped
if not files:
    st.info("This conversation has no files yet. Drop some in the sidebar.")
    st.stop()

with st.container():
    namesakes.ask(session, list(files.values()))
with st.container(horizontal=True, vertical_alignment="bottom"):
    file = files[chosen_in_address("file", "File", {each.id: each.name for each in files.values()})]
    if st.button("Delete", icon=":material/delete:", key=f"delete-{file.id}"):
        confirm_deletion(session.engine, file, list(files.values()))
origin = f" · {plain(file.origin.path)} in {plain(file.origin.archive)}" if file.origin else ""
st.caption(cards.summary(file) + origin + ("" if file.source else f" · SHA-256 {file.sha256[:12]}…"))
show_notes(wording.reading_notes(file.but(tables=[]), with_doubts=False))
with explained():
    if file.database:
        sources.browse(session.engine, file)
    elif file.kind == "table":
        show_tables(session.engine, file, session.engine.files.tables(file.id))
    else:
        show_pages(session.engine, file)
st.session_state["file-shown"] = file.id
