"""Draws what changed between two documents: each passage in both wordings, and both pages side by side."""

import re
from difflib import SequenceMatcher
from html import escape

import streamlit as st

from agent.core.display.wording import counted
from agent.core.records import Passage, Run, Step
from agent.engine import Engine
from agent.ui.text import plain
from agent.ui.viewer import show_page

CHANGES_UNSCROLLED, CHANGES_AT_ONCE = 12, 100
STYLE = """<style>
.changes { width: 100%; table-layout: fixed; border-collapse: collapse; font-size: 0.875rem }
.changes :is(td, th) { padding: 0.4rem; border-top: 1px solid #8884; text-align: left; vertical-align: top }
.changes td { white-space: pre-wrap; overflow-wrap: anywhere }
.changes small { display: block; opacity: 0.75 }
.changes del { background: #f443 }
.changes ins { background: #2b53 }
</style>"""

Change = tuple[Passage, Passage]


def show(engine: Engine, run: Run, step: Step, key: str) -> None:
    """Draws a step of `compare_documents`, whose passages are each change's old wording and then its new."""
    st.markdown(plain(" ".join(step.notes)))
    changes = list(zip(step.passages[::2], step.passages[1::2], strict=True))
    by_pages: dict[tuple[int, int], list[Change]] = {}
    for old, new in changes:
        by_pages.setdefault((old.page, new.page), []).append((old, new))
    if not changes:
        return
    is_listed_whole = len(changes) <= CHANGES_AT_ONCE
    listing = st.container(height=480 if len(changes) > CHANGES_UNSCROLLED else "content", border=False)
    labels = {f"Page {a} beside page {b}: {counted(len(each), 'change')}": each for (a, b), each in by_pages.items()}
    chosen = labels[st.selectbox("Pages", list(labels), key=f"{key}-pages") if len(labels) > 1 else next(iter(labels))]
    listing.html(STYLE + _table(changes if is_listed_whole else chosen))
    for column, passages in zip(st.columns(2, gap="xsmall"), zip(*chosen, strict=True), strict=True):
        name, page = passages[0].file, passages[0].page
        with column:
            st.caption(f"{plain(name)}, page {page}")
            show_page(engine, run.conversation, name, page, marked=tuple(each.text for each in passages if each.text))


def _table(changes: list[Change]) -> str:
    head = "".join(f"<th>{escape(passage.file)}</th>" for passage in changes[0])
    rows = "".join(f"<tr>{_cells(old, new)}</tr>" for old, new in changes)
    return f'<table class="changes"><tr>{head}</tr>{rows}</table>'


def _cells(old: Passage, new: Passage) -> str:
    """Both wordings, with the words that differ marked."""
    before, after = (re.findall(r"(\S+)(\s*)", passage.text) for passage in (old, new))
    edits = SequenceMatcher(None, [word for word, _ in before], [word for word, _ in after]).get_opcodes()
    left, right = "", ""
    for tag, a, b, c, d in edits:
        left += _marked(before[a:b], None if tag == "equal" else "del")
        right += _marked(after[c:d], None if tag == "equal" else "ins")
    places = [f"Page {old.page}" if old.text else "Not there", f"Page {new.page}" if new.text else "Removed"]
    if left == right:
        places[1] = f"Moved, now on page {new.page}"
    return "".join(f"<td><small>{place}</small>{text}</td>" for place, text in zip(places, (left, right), strict=True))


def _marked(words: list[tuple[str, str]], tag: str | None) -> str:
    text = escape("".join(map("".join, words)))
    return f"<{tag}>{text.rstrip()}</{tag}>{words[-1][1]}" if tag and words else text
