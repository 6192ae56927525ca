"""Holds the files that were dropped for a run on new files. They belong to no conversation until it starts."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

import streamlit as st

from agent.core.errors import FootnoteError
from agent.core.records import File, SavedConversation
from agent.core.records.files import unpacked
from agent.engine import Engine
from agent.ui.text import plain, show_error
from agent.ui.uploads import Upload

KEY = "held-files"


@dataclass
class _Held:
    stack: ExitStack = field(default_factory=ExitStack)
    files: dict[str, File | FootnoteError] = field(default_factory=dict)  # by the upload's id
    saved: dict[object, SavedConversation] = field(default_factory=dict)
    dropped: list[Upload] = field(default_factory=list)


def read(engine: Engine, uploads: Sequence[Upload]) -> tuple[list[File], bool]:
    """The files that could be read, each only once, and whether that is all of them."""
    held = _held()
    for upload in (upload for upload in uploads if upload.id not in held.files):
        try:
            with st.spinner(f"Reading {plain(upload.name)}"):
                held.files[upload.id] = held.stack.enter_context(engine.reruns.holding(upload.name, upload.open()))
        except FootnoteError as error:
            held.files[upload.id] = error
    found = [held.files[upload.id] for upload in uploads]
    for refusal in (each for each in found if isinstance(each, FootnoteError)):
        show_error(refusal)
    files = [each for each in found if isinstance(each, File)]
    return unpacked(files), len(files) == len(found)


def once(saved: SavedConversation, prepare: Callable[[SavedConversation], SavedConversation]) -> SavedConversation:
    """The conversation as prepared, which is done once for as long as its runs stay as they are."""
    held, key = _held(), tuple((run.id, run.version) for run in saved.runs)
    if key not in held.saved:
        held.saved = {key: prepare(saved)}
    return saved.but(assumptions=held.saved[key].assumptions)


def dropped() -> list[Upload]:
    """Those that were dropped on a routine, and so opened the dialog."""
    return _held().dropped


def release() -> None:
    """Erases the files that no run took."""
    if held := st.session_state.pop(KEY, None):
        with suppress(FootnoteError):  # The store clears up what has been pending for long.
            held.stack.close()


def _held() -> _Held:
    return st.session_state.setdefault(KEY, _Held())
