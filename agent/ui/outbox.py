"""Works through what the user sent: reads its files, and then starts the question that came with them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import streamlit as st

from agent.core.errors import FootnoteError, UnreadableError
from agent.core.records import File
from agent.ui.session import Message, Session
from agent.ui.text import explain, plain
from agent.ui.uploads import Upload


def work_through(session: Session) -> None:
    while session.outbox:
        message = session.outbox[0]
        if message.uploads:
            _add_files(session, message)
        if message.request and not session.refusals:  # An answer from only some of the files would mislead.
            with _noting_refusal(session, "That was not sent."):
                conversation = _conversation(session, message)
                if isinstance(message.request, str):
                    session.engine.ask(conversation, message.request, attended=True)
                else:
                    session.engine.analyse(conversation, message.request)
        if session.refusals and isinstance(message.request, str):
            session.given_back = f"{session.given_back}\n{message.request}".strip()
        del session.outbox[0]
    if session.refusals:
        st.error("\n\n".join(map(plain, session.refusals)), icon=":material/error:")


def _add_files(session: Session, message: Message) -> None:
    cancel = st.empty()
    cancel.button("Cancel", key=f"cancel-{id(message)}", size="small", on_click=_cancel, args=[session, message])
    while message.uploads:
        with _noting_refusal(session, f"{message.uploads[0].name} was not added."):
            conversation = _conversation(session, message)
            session.engine.set_unsent(conversation, message.unsent)
            file = _read(session, conversation, message.uploads[0])
            if not message.request:  # A question names its files, and a toast would cover it.
                st.toast(f"Read {plain(file.name)}", icon=":material/check:", duration=2)
        del message.uploads[0]
    _forget_unsent(session, message)
    cancel.empty()


def _cancel(session: Session, message: Message) -> None:
    """Drops the message's files. The click has already ended the run of the page that was reading them."""
    session.refusals += [f"{upload.name} was not added: you cancelled it." for upload in message.uploads]
    message.uploads.clear()
    _forget_unsent(session, message)


def _forget_unsent(session: Session, message: Message) -> None:
    if message.conversation:
        with suppress(FootnoteError):  # At worst, the question is offered again.
            session.engine.set_unsent(message.conversation, None)


def _read(session: Session, conversation: str, upload: Upload) -> File:
    label = f"Reading {plain(upload.name)}"
    bar = st.progress(0, label)

    def progress(done: int, total: int) -> None:
        bar.progress(done / total, f"{label}: {done:,} of {total:,}")

    try:
        return session.engine.files.add(conversation, upload.name, upload.open(), progress=progress)
    finally:
        bar.empty()


def _conversation(session: Session, message: Message) -> str:
    if message.conversation is None:
        message.conversation = session.begin()
        st.rerun()  # The links to the other pages were drawn without it.
    return message.conversation


@contextmanager
def _noting_refusal(session: Session, outcome: str) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:  # It names its file.
        session.refusals.append(str(error))
    except Exception as error:
        session.refusals.append(f"{outcome} {explain(error)}")
