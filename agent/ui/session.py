"""What every page starts with: who is here, and which conversation they have open."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import streamlit as st

from agent.core.errors import NotFoundError
from agent.core.records import Call, Conversation, File, Unsent
from agent.core.settings import load_settings
from agent.engine import Engine
from agent.ui import held_files, login, tab
from agent.ui.faults import wait_out_outage
from agent.ui.uploads import Upload

HERE = Path(__file__).parent
CHAT_PAGE = "app.py"
INTERRUPTED = "The page was closed, or Footnote restarted, before this was read: {}. Add it again."


@dataclass
class Message:
    """Files to read, and then a question to ask or a suggested analysis to run. Either may be missing."""

    conversation: str | None
    uploads: list[Upload]
    request: str | Call

    @property
    def unsent(self) -> Unsent:
        question = self.request if isinstance(self.request, str) else ""
        return Unsent(files=[upload.name for upload in self.uploads], question=question)

    @property
    def parts(self) -> list[str]:
        """What the user would call each thing in it."""
        request = self.request if isinstance(self.request, str) else self.request.input["purpose"]
        return [upload.name for upload in self.uploads] + [request] * bool(request)


@dataclass
class Session:
    """One tab's state. Work waits in its outbox until it is done, so no click or outage loses any."""

    engine: Engine
    conversation: str | None = None
    outbox: list[Message] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    given_back: str = ""
    top_run: str | None = None
    earlier_shown: int = 0

    @property
    def link(self) -> dict[str, str]:
        return {"c": self.conversation} if self.conversation else {}

    def files(self) -> list[File]:
        return self.engine.files.of(self.conversation) if self.conversation else []

    def begin(self) -> str:
        """The open conversation, made now if there is none, so that a mere visit leaves nothing behind."""
        if self.conversation is None:
            self.conversation = st.query_params["c"] = self.engine.new_conversation()
        return self.conversation

    def send(self, request: str | Call = "", uploads: Sequence[Upload] = ()) -> None:
        """Puts a message in the outbox, for `outbox.work_through`. It cannot fail, so a callback can call it."""
        self.refusals.clear()
        message = Message(self.conversation, list(uploads), request)
        # While an answer is live, a poll can carry the same press a moment before the press itself arrives.
        if not (request and self.outbox and self.outbox[-1].parts == message.parts):
            self.outbox.append(message)

    def turn_to(self, conversation: Conversation | None) -> None:
        if (wanted := conversation.id if conversation else None) == self.conversation:
            return
        self.conversation, self.top_run, self.earlier_shown = wanted, None, 0
        if not self.outbox:
            self.refusals.clear()
            if conversation and (unsent := conversation.unsent):
                self.refusals.append(INTERRUPTED.format(", ".join(unsent.files)))
                self.given_back = unsent.question
                self.engine.set_unsent(conversation.id, None)


@st.cache_resource(show_spinner=False)
def shared_engine() -> Engine:
    engine = Engine.open(load_settings())
    engine.warm_up()
    return engine


def open_page(title: str = "") -> Session:
    """Sets the page up and gives its session. Whoever may not be here gets no further."""
    st.set_page_config(f"{title} · Footnote" if title else "Footnote", HERE / "icon.svg", "wide")
    st.logo(HERE / "logo.svg", size="large", icon_image=HERE / "icon.svg")
    st.html(HERE / "page.css")
    with st.container(key="overlay"):
        tab.redraw_on_reconnecting()
        banner = st.empty()
    engine = shared_engine()
    before = st.session_state.session.conversation if "session" in st.session_state else st.query_params.get("c")
    session = wait_out_outage(lambda: _session(engine), banner, _unsent())
    tab.restore(title)
    if session.conversation != before:  # as by the browser's Back button, which tells no dialog that it has closed
        tab.close_dialog()
    if not tab.current().dialog:
        held_files.release()
    return session


def go_to(conversation: str | None) -> NoReturn:
    st.switch_page(CHAT_PAGE, query_params={"c": conversation} if conversation else {})


def _session(engine: Engine) -> Session:
    owner = login.owner(engine.settings)
    session: Session | None = st.session_state.get("session")
    if session is None or session.engine.owner != owner:
        session = st.session_state.session = Session(engine.on_behalf_of(owner))
    session.turn_to(_linked_conversation(session.engine))
    return session


def _linked_conversation(engine: Engine) -> Conversation | None:
    """The conversation in the address. It always asks the database, to meet an outage before drawing."""
    wanted = st.query_params.get("c", "")
    try:
        return engine.conversation(wanted)
    except NotFoundError:
        if wanted:
            st.toast("That conversation is not here. It may have been deleted.")
            del st.query_params["c"]
        return None


def _unsent() -> list[str]:
    outbox = st.session_state.session.outbox if "session" in st.session_state else []
    return [part for message in outbox for part in message.parts]
