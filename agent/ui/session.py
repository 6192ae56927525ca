"""What every page starts with: who is here, and which conversation they have open."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NoReturn

import streamlit as st

from agent.engine import Engine
from agent.errors import NotFoundError, SetupError
from agent.records import File
from agent.settings import load_settings
from agent.ui import login
from agent.ui.text import plain

HERE = Path(__file__).parent
CHAT_PAGE = "app.py"
CHAT_INPUT = "message"


@dataclass
class Session:
    """Lives in `st.session_state`. Work waits here until it is done, so a click in the middle loses none of it."""

    engine: Engine
    conversation: str | None = None
    uploads: list[tuple[str, BinaryIO]] = field(default_factory=list)
    question: str = ""
    refusals: list[str] = field(default_factory=list)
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


@st.cache_resource(show_spinner=False)
def shared_engine() -> Engine:
    engine = Engine.open(load_settings())
    engine.warm_up()
    return engine


def open_page(title: str = "") -> Session:
    """The first call on every page. Whoever may not be here gets no further."""
    st.set_page_config(f"{title} · Footnote" if title else "Footnote", HERE / "icon.svg", "wide")
    st.logo(HERE / "logo.svg", size="large", icon_image=HERE / "icon.svg")
    st.html(HERE / "page.css")
    try:
        engine = shared_engine()
    except SetupError as error:
        st.error(plain(error))
        st.stop()
    return _session(engine.on_behalf_of(login.owner(engine.services.settings)))


def go_to(conversation: str | None) -> NoReturn:
    st.switch_page(CHAT_PAGE, query_params={"c": conversation} if conversation else {})


def _session(engine: Engine) -> Session:
    wanted = st.query_params.get("c")
    try:
        conversation = engine.conversation(wanted).id if wanted else None
    except NotFoundError:
        st.toast("That conversation is not here. It may have been deleted.")
        del st.query_params["c"]
        conversation = None
    session: Session | None = st.session_state.get("session")
    if session is None or (session.engine.owner, session.conversation) != (engine.owner, conversation):
        session = st.session_state.session = Session(engine, conversation)
    return session
