"""Download buttons. A file is made only when its button is pressed."""

import re
from functools import partial
from pathlib import Path

import streamlit as st

from agent.engine import Engine
from agent.exports import FORMATS, table_csv
from agent.records import Step

ICON = ":material/download:"


def table_button(path: Path, step: Step, key: str) -> None:
    name, make = f"{_stem(step.title, path.stem)}.csv", partial(table_csv, path)
    st.download_button("CSV", make, name, "text/csv", key, icon=ICON, type="tertiary", size="small", on_click="ignore")


def export_menu(engine: Engine, conversation: str, run: str | None = None) -> None:
    """For one answer, or the whole conversation."""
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
                st.download_button(
                    f"{kind.label} ({suffix})",
                    make,
                    stem + suffix,
                    kind.mime,
                    key + suffix,
                    width="stretch",
                    on_click="ignore",
                )


def _stem(title: str, identity: str) -> str:
    """Streamlit knows a large download by its name, its length and a few samples, so no two may share a name."""
    words = "-".join(re.findall(r"\w+", title.lower()))[:60] or "footnote"
    return f"{words}-{identity[:8]}"
