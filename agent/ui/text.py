"""Keeps users' and models' text as text, in the places where Streamlit reads Markdown."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from agent.errors import FootnoteError

# No more than this is escaped, since a screen reader is given a widget's label with its backslashes.
MARKUP = re.compile(r"[\\`*_~$\[\]<>#|&:]|^[-+]|(?<=\d)[.)](?!\S)")
# Streamlit makes links, emoji and arrows after it has undone escapes. An invisible joiner breaks each pattern up.
STILL_MARKUP = re.compile(r"(?<=:)(?=\S)|(?<=www)(?=\.)|(?=@)|(?<=[-<>~])(?=[-=>])", re.IGNORECASE)
JOINER = "\u2060"


def plain(text: object) -> str:
    """Markdown that shows exactly this text, on one line."""
    return MARKUP.sub(r"\\\g<0>", STILL_MARKUP.sub(JOINER, " ".join(str(text).split())))


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except FootnoteError as error:
        st.error(plain(error), icon=":material/error:")
