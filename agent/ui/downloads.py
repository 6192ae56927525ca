"""Download buttons. A file is made only when its button is pressed."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st

from agent.core.records import Grid, Run
from agent.engine import Engine
from agent.engine.exporting import FORMATS, table_csv, table_workbook
from agent.engine.writing import Outline, Writing, asks_for_a_file, concerns
from agent.ui import tab
from agent.ui.text import explain, plain

if TYPE_CHECKING:
    import pyarrow as pa

    from agent.core.display.columns import Styles

ICON = ":material/download:"
WRITE_UP_PAGE = "pages/write_up.py"
ROWS_HELP = "Adds the rows behind each quoted figure to the workbook. Whoever gets it can read them."
FAILURES = "failed-downloads"


def table_buttons(path: Path, title: str, grid: Grid, styles: "Styles", key: str) -> None:
    stem, looks = _stem(title, path.stem), {"icon": ICON, "type": "tertiary", "size": "small"}
    _button("CSV", partial(table_csv, path, grid), f"{stem}.csv", "text/csv", f"{key}-csv", **looks)
    make = partial(table_workbook, path, title, grid, styles)
    _button("Excel", make, f"{stem}.xlsx", FORMATS[".xlsx"].mime, f"{key}-excel", **looks)


def rows_buttons(rows: Callable[[], "pa.Table"], title: str, key: str) -> None:
    """Offers all the rows behind a value."""
    stem, looks = _stem(f"rows of {title}", key), {"icon": ICON, "type": "tertiary", "size": "small"}
    _button("CSV", lambda: table_csv(rows()), f"{stem}.csv", "text/csv", f"{key}-csv", **looks)
    _button(
        "Excel", lambda: table_workbook(rows(), f"Rows of {title}"), f"{stem}.xlsx", FORMATS[".xlsx"].mime, key, **looks
    )


def export_menu(engine: Engine, conversation: str, run: str | None = None) -> None:
    """Offers each format, for one answer or the whole conversation."""
    key = f"export-{run or conversation}"
    label, icon = ("Export answer", None) if run else ("Export all", ICON)
    size: Any = "small" if run else None
    with st.popover(label, icon=icon, type="tertiary", size=size, key=key, on_change="rerun") as menu:
        if menu.open:
            write_up_link(conversation)
            _formats(engine, conversation, run, list(FORMATS), key)


def write_up_menu(engine: Engine, conversation: str) -> None:
    """Opening it takes a redraw, so the last edit is saved and traced before any file can be asked for."""
    with st.popover("Export", icon=ICON, type="primary", key="export-write-up", on_change="rerun") as menu:
        if menu.open:
            _formats(engine, conversation, None, [each for each in FORMATS if FORMATS[each].is_written_up], "write-up")


def write_up_link(conversation: str) -> None:
    st.page_link(WRITE_UP_PAGE, label="Write it up", icon=":material/edit_document:", query_params={"c": conversation})


def offer_write_up(run: Run) -> None:
    """Leads to the write-up from a question that asked for a memo, slides or a workbook."""
    if asks_for_a_file(run) and not run.is_live:
        with st.container(horizontal=True, vertical_alignment="center", key=f"offer-{run.id}"):
            write_up_link(run.conversation)
            st.caption("as a Word memo, slides or an Excel workbook", width="content")


def same_as_last_time(engine: Engine, conversation: str) -> None:
    """A button for each format in which this conversation, or the one that it ran again from, was exported."""
    writing = Writing(engine, conversation)
    choices = writing.choices()
    if suffixes := [each for each in FORMATS if each in choices.exports]:
        outline = writing.outline()
        _warn(outline)
        with st.container(horizontal=True, vertical_alignment="center"):
            for suffix in suffixes:
                rows = choices.rows and suffix == ".xlsx"
                label = FORMATS[suffix].label + ", with rows" * rows
                _export_button(label, engine, conversation, None, suffix, rows, outline, "again", icon=ICON)
            write_up_link(conversation)


def _formats(engine: Engine, conversation: str, run: str | None, suffixes: list[str], key: str) -> None:
    outline = Writing(engine, conversation).outline(run)
    if not run and len(outline.included) < len(outline.parts):
        st.caption(f"The write-up has {len(outline.included)} of {len(outline.parts)} answers.")
    _warn(outline)
    for suffix in suffixes:
        label, place = f"{FORMATS[suffix].label} ({suffix})", st.container()
        rows = suffix == ".xlsx" and st.checkbox("With rows and live formulas", key=f"{key}-rows", help=ROWS_HELP)
        with place:
            _export_button(label, engine, conversation, run, suffix, rows, outline, key, width="stretch")


def _export_button(
    label: str,
    engine: Engine,
    conversation: str,
    run: str | None,
    suffix: str,
    rows: bool,
    outline: Outline,
    key: str,
    **looks: Any,
) -> None:
    make = partial(engine.export, conversation, suffix, run, rows=rows, zone=tab.zone())
    name = _stem(outline.title.text, run or conversation) + suffix
    _button(label, make, name, FORMATS[suffix].mime, key + suffix, **looks)


def _warn(outline: Outline) -> None:
    if found := concerns(outline):
        st.warning("\n\n".join(map(plain, found)), icon=":material/report:")


def explain_failures() -> None:
    """A hidden button that says why a download failed. page.js presses it, since Streamlit gives no reason."""
    if st.button("Say why the download failed", key="why-download-failed"):
        while st.session_state.get(FAILURES):
            st.toast(plain(st.session_state[FAILURES].pop()), icon=":material/error:", duration="long")


def _button(label: str, make: Callable[[], bytes], name: str, mime: str, key: str, **looks: Any) -> None:
    failures = st.session_state.setdefault(FAILURES, [])

    def make_or_explain() -> bytes:
        try:
            return make()
        except Exception as error:
            failures.append(f"That file was not made. {explain(error)}")
            raise

    st.download_button(label, make_or_explain, name, mime, key, on_click="ignore", **looks)


def _stem(title: str, identity: str) -> str:
    """A name that no other download has. Streamlit tells large ones apart by little more than their names."""
    return f"{file_stem(title)}-{identity[:8]}"


def file_stem(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.lower()))[:60] or "footnote"
