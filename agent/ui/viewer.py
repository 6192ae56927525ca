"""A page of a document, or a photo, as a picture."""

from contextlib import suppress
from functools import partial

import streamlit as st

from agent.core.errors import FootnoteError, NotFoundError
from agent.core.records import Figure, File, PageRef, Run, Step
from agent.engine import Engine
from agent.ui.opening import Opened, open_drawer
from agent.ui.text import plain


def show_page(
    engine: Engine,
    conversation: str,
    name: str,
    page: int,
    *,
    cited: Figure | None = None,
    marked: tuple[str, ...] = (),
) -> None:
    highlighted = ", with the cited words highlighted" if cited else ", with its changes highlighted" * bool(marked)
    picture = engine.files.picture(_file(engine, conversation, name).id, page, cited=cited, marked=marked)
    st.image(picture, width="stretch", alt=f"{name}, page {page}{highlighted}")


def show_page_being_read(engine: Engine, run: Run, step: Step) -> None:
    """The text of the first page that a running `read_pages` was asked for. Its tables may go on for hundreds."""
    if not step.by_user:  # The model's steps pass quickly, and would make the page jump.
        return
    with suppress(FootnoteError, LookupError, TypeError):  # The step itself will say what is wrong.
        passage = engine.files.passage(_file(engine, run.conversation, step.input["file"]).id, step.input["pages"][0])
        st.code(passage.text, language=None, height=240)


def turn_pages(engine: Engine, opened: Opened, name: str, page: int, *, cited: Figure | None = None) -> None:
    """A page in the drawer, with buttons for the pages around it."""
    conversation, key = opened.run.conversation, f"page-{name}-{page}-{cited and (cited.words, cited.line)}"
    shown, last = opened.memory.get(key, page), _file(engine, conversation, name).page_count
    with st.container(gap="xxsmall"):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.caption(f"{plain(name)}, page {shown}" + f" of {last}" * (last > 1))
            for label, to in (("Previous page", shown - 1), ("Next page", shown + 1)) if last > 1 else ():
                turn = partial(opened.memory.update, {key: to})
                st.button(
                    label, f"{key}-{label}", on_click=turn, type="tertiary", size="small", disabled=not 0 < to <= last
                )
        show_page(engine, conversation, name, shown, cited=cited if shown == page else None)


def page_button(engine: Engine, run: Run, ref: PageRef, key: str) -> None:
    if st.button(f"{plain(ref.file)}, page {ref.page}", icon=":material/description:", key=key, size="small"):
        open_drawer(Opened(run, page=ref))


def _file(engine: Engine, conversation: str, name: str) -> File:
    if file := next((file for file in engine.files.of(conversation) if file.name == name), None):
        return file
    raise NotFoundError(f"{name} is no longer in this conversation.")
