"""Things to try: the samples' questions, and analyses that each table suggests."""

from collections.abc import Sequence

import streamlit as st

from agent.loop.suggestions import suggest
from agent.records import Call, File
from agent.samples import examples_for
from agent.ui.session import Session
from agent.ui.text import plain

Idea = str | Call
MOST_TABLES = 3


def buttons(session: Session, files: Sequence[File]) -> None:
    has_model = session.engine.connection() is not None
    headings = (
        "Try a question" if has_model else "Try a saved example. Its steps really run on these files.",
        "Suggested analyses, which need no model",
    )
    for heading, group in zip(headings, (_questions(files), _analyses(files)), strict=True):
        if group:
            st.caption(heading)
            with st.container(horizontal=True, gap="xsmall"):
                for label, idea in group.items():
                    st.button(plain(label), wrap=True, on_click=_follow, args=(session, idea))


def menu(session: Session, files: Sequence[File]) -> None:
    if found := {**_questions(files), **_analyses(files)}:
        st.menu_button(
            "Suggestions",
            list(found),
            format_func=plain,
            key="idea",
            icon=":material/lightbulb:",
            type="tertiary",
            on_click=lambda: _follow(session, found[st.session_state.idea]),
        )


def _questions(files: Sequence[File]) -> dict[str, Idea]:
    return {example.question: example.question for example in examples_for(files)}


def _analyses(files: Sequence[File]) -> dict[str, Idea]:
    tables = [table for file in reversed(files) for table in file.tables][:MOST_TABLES]
    return {
        call.input["purpose"] + (f" ({table.name})" if len(tables) > 1 else ""): call
        for table in tables
        for call in suggest(table)
    }


def _follow(session: Session, idea: Idea) -> None:
    session.refusals.clear()
    if isinstance(idea, str):
        session.question = idea
    else:
        session.engine.analyse(session.begin(), idea)
