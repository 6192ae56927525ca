"""A card for each file: what is in it, what the reader assumed, and what only the user can settle."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from itertools import islice

import streamlit as st

from agent.core.display import wording
from agent.core.records import Doubt, File, Run, Table, TableFix
from agent.core.stopping import in_background
from agent.engine import Engine
from agent.ui import page_tables
from agent.ui.session import Session
from agent.ui.text import explained, plain

ICONS = {
    "table": ":material/table:",
    "pdf": ":material/description:",
    "image": ":material/image:",
    "database": ":material/database:",
}
NOUNS = {"table": "spreadsheet", "pdf": "document", "image": "picture", "database": "database"}
MOST_CARDS = 8
MOST_MEMBER_CARDS = 3  # An archive with more documents has one card for them all.
MOST_ATTACHED = 5  # that are named under a question
MOST_DOUBTS = 3
MOST_NOTES = 20
MOST_TIE_OUTS = 3
THUMBNAIL_PIXELS = 44


def show(session: Session, files: Sequence[File]) -> None:
    if session.conversation and (documents := tuple(file.sha256 for file in files if file.is_document)):
        _read_ahead(session.engine, session.conversation, documents)
    archives: dict[str, list[File]] = {}
    for file in files:
        if file.origin:
            archives.setdefault(file.origin.archive, []).append(file)
    cards = []
    for file in files:
        members = archives[file.origin.archive] if file.origin else [file]
        is_one_of_many = file.is_document and sum(each.is_document for each in members) > MOST_MEMBER_CARDS
        cards += [] if is_one_of_many else [partial(_card, session, file)]
        if file.origin and file is members[-1] and (members[1:] or file.left_out):
            cards.append(partial(_archive_card, session, file.origin.archive, members))
    if files:
        with st.grid(2, min_column_width=260, gap="xsmall"):
            for draw in reversed(cards[-MOST_CARDS:]):  # The newest may have a question to ask.
                draw()
    if len(files) > min(len(cards), MOST_CARDS):
        st.page_link("pages/files.py", label=f"All {len(files)} files", query_params=session.link)


def attached(files: Sequence[File], run: Run, before: Run | None) -> str:
    """A caption naming the files that were added since the question before. An archive stands for its members."""
    new = (
        file.origin.archive if file.origin else file.name
        for file in files
        if file.added and file.added <= run.created and not (before and file.added <= before.created)
    )
    names = list(dict.fromkeys(new))
    return f":material/attach_file: {plain(wording.first_few(names, MOST_ATTACHED))}" if names else ""


def show_tie_outs(tables: Sequence[Table], most: int | None = None) -> None:
    """A badge for each printed total or balance that the rows add up to, and a sentence for each that they do not."""
    tied = [(table, each) for table in tables for each in table.tie_outs if each.ties]
    badges = [f"{_place(table, tables)}{each.subject}" for table, each in tied]
    if most and len(badges) > most:
        badges[most - 1 :] = [f"{len(badges) - most + 1} more"]
    if badges:
        ticks = " ".join(f":green-badge[:material/check: {plain(badge)}]" for badge in badges)
        st.markdown(f":small[Ties out to] {ticks}", help=" ".join(plain(each.detail) for _, each in tied[:MOST_NOTES]))
    failures = (
        f"{_place(table, tables)}{each.detail}"
        for table in tables
        for each in table.tie_outs
        if not each.ties and all(each.detail != doubt.question for doubt in table.doubts)
    )
    for failure in islice(failures, most):
        st.markdown(f":red-badge[:material/warning: Does not tie] :small[{plain(failure)}]")


def ask_about_doubts(engine: Engine, file: File, tables: Sequence[Table], most: int | None = None) -> None:
    """Asks each question once, however many sheets raise it."""
    alike: dict[object, list[tuple[Table, Doubt]]] = {}
    for table in tables:
        for doubt in table.doubts:
            subject = doubt.column, *doubt.choices.values(), table.part if doubt.rows else None
            alike.setdefault(subject, []).append((table, doubt))
    for place, asked in enumerate(islice(alike.values(), most)):
        (table, doubt), key = asked[0], f"doubt-{file.id}-{tables[0].part}-{place}"
        st.markdown(f":orange[:material/help:] {plain(_place(table, tables) + doubt.question)}")
        if asked[1:] and not st.checkbox(f"The same in all {len(asked)} tables that ask this", True, key=key):
            asked = asked[:1]
        with st.container(horizontal=True, gap="xsmall"):
            for label, choice in doubt.choices.items():
                if st.button(plain(label), key=f"{key}-{choice}", size="small", wrap=True):
                    fixes = {each.part: own.answered(file.corrections.of(each.part), choice) for each, own in asked}
                    correct_tables(engine, file, fixes)


def _place(table: Table, tables: Sequence[Table]) -> str:
    return f"{table.part}: " if len(tables) > 1 else ""


def correct_tables(engine: Engine, file: File, fixes: dict[str, TableFix], **of_file: str | None) -> None:
    with explained(), st.spinner("Reading it again"):
        engine.files.correct(file.id, file.corrections.but(tables=file.corrections.tables | fixes, **of_file))
        st.rerun()


def summary(file: File) -> str:
    if file.kind != "table":
        return wording.contents(file)
    rows = wording.counted(sum(table.row_count for table in file.tables), "row")
    if len(file.tables) == 1:
        return f"{rows}, {wording.counted(len(file.tables[0].columns), 'column')}"
    return f"{wording.counted(len(file.tables), 'table')}, {rows}"


def _card(session: Session, file: File) -> None:
    with st.container(border=True, gap="xsmall", key=f"card-{file.id}"):
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            with st.container(gap=None):
                link = {**session.link, "file": file.id}
                st.page_link("pages/files.py", label=plain(file.name), icon=ICONS[file.kind], query_params=link)
                st.caption(summary(file))
                if file.kind == "pdf":
                    page_tables.name_them(session.engine, file)
            if file.kind == "image":
                with explained():
                    st.image(_thumbnail(session.engine, file.id, file.sha256), width=THUMBNAIL_PIXELS, alt="Thumbnail")
        show_tie_outs(file.tables, MOST_TIE_OUTS)
        if notes := [note for note in wording.reading_notes(file, with_doubts=False) if note not in file.left_out]:
            with st.expander(f"{wording.counted(len(notes), 'note')} on reading", type="compact"):
                st.caption("\n".join(f"- {plain(note)}" for note in notes[:MOST_NOTES]))
        ask_about_doubts(session.engine, file, file.tables, MOST_DOUBTS)


def _archive_card(session: Session, name: str, members: Sequence[File]) -> None:
    is_mail = name.lower().endswith(".eml") and members[0].name.lower().endswith(".eml")
    with st.container(border=True, gap="xsmall", key=f"card-archive-{members[0].id}"):
        with st.container(gap=None):
            link = {**session.link, "file": members[0].id}
            label = f"Attached to {plain(name)}" if is_mail else plain(name)
            st.page_link("pages/files.py", label=label, icon=":material/folder_zip:", query_params=link)
            kinds = Counter(NOUNS[file.kind] for file in members[is_mail:])  # A mail's own text comes first.
            st.caption(", ".join(wording.counted(number, noun) for noun, number in kinds.items()))
        for note in (note for file in members for note in file.left_out):
            st.markdown(f":orange[:material/warning:] :small[{plain(note)}]")


@st.cache_resource(show_spinner=False, max_entries=200)
def _read_ahead(_engine: Engine, conversation: str, documents: tuple[str, ...]) -> Future[None]:
    """Runs once for each set of documents. A fault is left for the search to report."""
    return in_background(lambda: _engine.files.read_ahead(conversation))


@st.cache_data(show_spinner=False, max_entries=200, ttl=600)
def _thumbnail(_engine: Engine, file: str, sha256: str) -> bytes:
    return _engine.files.picture(file, 1, longest_side=3 * THUMBNAIL_PIXELS)
