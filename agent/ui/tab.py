"""Keeps an open tab working when the server has forgotten it, after a restart or minutes without a network."""

from contextlib import suppress
from datetime import timedelta, timezone, tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import streamlit as st
from pydantic import BaseModel, ValidationError

SCRIPT = f"<script>{Path(__file__).with_name('page.js').read_text(encoding='utf-8')}</script>"
COPY = "tab-copy"


class Tab(BaseModel):
    """What decides which inputs are on screen. The browser holds a copy, so a new session draws the same ones."""

    page: str = ""
    dialog: str = ""
    drops: int = 0  # names the sidebar's upload area, which only a new name can empty


def current() -> Tab:
    return st.session_state.tab


def zone() -> tzinfo:
    """The browser's time zone."""
    try:
        return ZoneInfo(st.context.timezone or "")
    except (ValueError, LookupError, OSError):
        return timezone(-timedelta(minutes=st.context.timezone_offset or 0))


def redraw_on_reconnecting() -> None:
    """Makes a tab that reconnects redraw. Until it has, the new session ignores whatever is sent to it.

    A browser that reconnects asks for the page only if some part of it has a timer.
    """
    st.fragment(lambda: None, run_every=timedelta(days=7))()
    st.html(SCRIPT, unsafe_allow_javascript=True)


def restore(page: str) -> None:
    """Takes the browser's copy in a new session, and from then on keeps that copy up to date."""
    if "tab" in st.session_state:
        if current().page != page:
            current().page, current().dialog = page, ""
        st.session_state[COPY] = current().model_dump_json()
    copy, tab = st.sidebar.text_input("State of this tab", key=COPY), Tab(page=page)
    with suppress(ValidationError):  # A tab that was just opened has none.
        tab = Tab.model_validate_json(copy)
    st.session_state.setdefault("tab", tab)


def dialog_button(label: str, key: str, **looks: Any) -> bool:
    """A button that stays true until `close_dialog`, so that a redraw does not close its dialog."""
    st.button(label, key=key, on_click=setattr, args=(current(), "dialog", key), **looks)
    return current().dialog == key


def close_dialog() -> None:
    current().dialog = ""
