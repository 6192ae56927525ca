"""Reads the files that were dropped, and then sends the question that came with them."""

from typing import BinaryIO

import streamlit as st

from agent.errors import FootnoteError
from agent.records import File
from agent.ui.session import CHAT_INPUT, Session
from agent.ui.text import plain


def work_through(session: Session) -> None:
    while session.uploads:
        try:
            file = read(session, session.begin(), *session.uploads[0])
            st.toast(f"Read {plain(file.name)}", icon=":material/check:", duration=2)
        except FootnoteError as error:
            session.refusals.append(str(error))
        del session.uploads[0]
    if question := session.question:
        if not session.refusals:  # An answer from only some of the files would mislead.
            _ask(session, question)
        if session.refusals:
            st.session_state[CHAT_INPUT] = question
        session.question = ""
    if session.refusals:
        st.error("\n\n".join(map(plain, session.refusals)), icon=":material/error:")


def read(session: Session, conversation: str, name: str, content: BinaryIO) -> File:
    label = f"Reading {plain(name)}"
    bar = st.progress(0, label)

    def progress(done: int, total: int) -> None:
        bar.progress(done / total, f"{label}: {done:,} of {total:,}")

    try:
        return session.engine.files.add(conversation, name, content, progress=progress)
    finally:
        bar.empty()


def _ask(session: Session, question: str) -> None:
    conversation = session.begin()
    try:
        session.engine.ask(conversation, question, attended=True)
    except FootnoteError as error:
        session.refusals.append(str(error))
