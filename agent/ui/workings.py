"""Draws a value's workings, and under them the rows that the user has opened."""

from collections.abc import Iterator

import streamlit as st

from agent.core.display import workings as words
from agent.core.display.wording import counted
from agent.core.records import Source, Working
from agent.engine import Engine
from agent.engine.rows import Rows
from agent.ui import downloads, paging
from agent.ui.opening import Opened
from agent.ui.text import plain
from agent.ui.viewer import turn_pages


def show(engine: Engine, opened: Opened, working: Working) -> None:
    sources = list(_sources(working))
    # A source's position, and that of the filter whose left-out rows are open.
    shown = opened.memory.setdefault("shown", (0, None) if working.sources and working.sources[0].selection else None)
    headline = opened.figure.text if opened.figure else words.value_text(working.value)
    is_in_a_table = opened.figure and opened.figure.style and opened.figure.style.for_column
    title = opened.figure.label if opened.figure and is_in_a_table else None  # Other labels may be code.
    numbers = {id(source): number for number, source in enumerate(sources)}
    clicked = paging.clickable(
        "workings", "workings", working, title, headline, lambda each: numbers[id(each)], shown, words
    )
    if clicked:
        wanted = int(clicked[1]), int(clicked[2]) if clicked[0] == "left" else None
        opened.memory["shown"] = None if wanted == shown else wanted
        st.rerun(scope="fragment")
    if shown:
        _rows(engine, opened, sources[shown[0]], shown)


def _sources(working: Working) -> Iterator[Source]:
    yield from working.sources
    for part in working.parts:
        yield from _sources(part)


def _rows(engine: Engine, opened: Opened, source: Source, shown: tuple[int, int | None]) -> None:
    if (key := ("rows", *shown)) not in opened.memory:
        rows = Rows.of(source, shown[1])
        opened.memory[key] = paging.Turned(rows, total=rows.total(), chosen=0 if rows.is_on_pages else None)
    turned = opened.memory[key]
    title = f"{counted(len(turned.rows), 'row')} of {words.place(source)}"
    if shown[1] is not None:
        title += f", left out by “{source.filters[shown[1]]}”"
    elif len(turned.rows) > (source.row_count or len(turned.rows)):
        title += f": the code repeated some, and only {source.row_count:,} are distinct"
    with st.container(gap="xxsmall"):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.caption(plain(title))
            downloads.rows_buttons(turned.rows.page, source.table, f"{id(turned):x}"[::-1])
        paging.rows(turned)
    if turned.chosen is not None and turned.chosen < len(turned.rows) and source.file:
        cited = turned.rows.on_page(turned.chosen)
        turn_pages(engine, opened, cited.file or source.file, cited.page or 1, cited=cited)
