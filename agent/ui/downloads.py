"""Download buttons. A file is made only when its button is pressed."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st

from agent.engine import Engine
from agent.engine.exporting import FORMATS, table_csv, table_workbook
from agent.ui.text import explain, plain

if TYPE_CHECKING:
    import pyarrow as pa

ICON = ":material/download:"
FAILURES = "failed-downloads"


def table_button(path: Path, title: str, key: str) -> None:
    name, make = f"{_stem(title, path.stem)}.csv", partial(table_csv, path)
    _button("CSV", make, name, "text/csv", key, icon=ICON, type="tertiary", size="small")


def rows_buttons(rows: Callable[[], "pa.Table"], title: str, key: str) -> None:
    """Offers all the rows behind a value."""
    stem, looks = _stem(f"rows of {title}", key), {"icon": ICON, "type": "tertiary", "size": "small"}
    _button("CSV", lambda: table_csv(rows()), f"{stem}.csv", "text/csv", f"{key}-csv", **looks)
    _button("Excel", lambda: table_workbook(rows(), title), f"{stem}.xlsx", FORMATS[".xlsx"].mime, key, **looks)


def export_menu(engine: Engine, conversation: str, run: str | None = None) -> None:
    """Offers each format, for one answer or the whole conversation."""
    key = f"export-{run or conversation}"
    label, icon = ("Export answer", None) if run else ("Export all", ICON)
    with st.popover(
        label, icon=icon, type="tertiary", size="small" if run else None, key=key, on_change="rerun"
    ) as menu:
        st.caption("This answer, with its steps" if run else "The whole conversation")
        if menu.open:
            stem = _stem(
                engine.run(run).question if run else engine.conversation(conversation).title, run or conversation
            )
            for suffix, kind in FORMATS.items():
                make = partial(engine.export, conversation, suffix, run)
                _button(f"{kind.label} ({suffix})", make, stem + suffix, kind.mime, key + suffix, width="stretch")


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
    words = "-".join(re.findall(r"\w+", title.lower()))[:60] or "footnote"
    return f"{words}-{identity[:8]}"
