"""Things to try: the samples' questions, and analyses that each table suggests."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from agent.core.records import Call, File, Table
from agent.engine.examples import examples_for
from agent.engine.suggestions import suggest
from agent.ui import grouping
from agent.ui.session import Session
from agent.ui.text import plain

Idea = str | Call | None  # a question, an analysis, or one that the user is to put together
OWN: dict[str, Idea] = {f"{grouping.TITLE}…": None}
MOST_TABLES = 6


def buttons(session: Session, files: Sequence[File]) -> None:
    if questions := _questions(files):
        has_model = session.engine.connection() is not None
        st.caption("Try a question" if has_model else "Try a saved example. Its steps really run on these files.")
        _buttons(session, questions)
    if tables := _latest_tables(files):
        only = f" of the latest {MOST_TABLES} tables" if sum(len(file.tables) for file in files) > MOST_TABLES else ""
        st.caption(f"Suggested analyses{only}, which need no model")
    if len(tables) == 1:
        _buttons(session, _analyses(tables[0]) | OWN)
    elif _can_group(files):
        with st.container(horizontal=True, gap="xsmall"):
            for table in tables:
                _menu(session, table.name, _analyses(table), icon=":material/table:")
            _buttons(session, OWN)
    grouping.show(session, files)


def menu(session: Session, files: Sequence[File]) -> None:
    tables, found = _latest_tables(files), _questions(files)
    for table in tables:
        found |= {f"{table.name}: {title}" if tables[1:] else title: idea for title, idea in _analyses(table).items()}
    if found := (OWN if _can_group(files) else {}) | found:
        _menu(session, "Suggestions", found, icon=":material/lightbulb:", type="tertiary")
    grouping.show(session, files)


def _follow(session: Session, idea: Idea) -> None:
    if idea is None:
        grouping.open_dialog()
    else:
        session.send(idea)


def _buttons(session: Session, ideas: dict[str, Idea]) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        for label, idea in ideas.items():
            st.button(plain(label), wrap=True, on_click=_follow, args=(session, idea))


def _menu(session: Session, label: str, ideas: dict[str, Idea], **looks: Any) -> None:
    def follow() -> None:
        _follow(session, ideas[st.session_state[key]])

    key = f"ideas-{label}"
    st.menu_button(plain(label), list(ideas), format_func=plain, key=key, on_click=follow, **looks)


def _questions(files: Sequence[File]) -> dict[str, Idea]:
    return {example.question: example.question for example in examples_for(files)}


def _can_group(files: Sequence[File]) -> bool:
    return any(file.tables or file.is_document for file in files)


def _latest_tables(files: Sequence[File]) -> list[Table]:
    return [table for file in reversed(files) for table in file.tables][:MOST_TABLES]


def _analyses(table: Table) -> dict[str, Idea]:
    return {call.input["purpose"]: call for call in suggest(table)}
