"""Reads Markdown. Runs in a child process only."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

from agent.reading.documents.typeset.blocks import Contents
from agent.reading.documents.typeset.markup import blocks_in
from agent.reading.documents.typeset.plain import text_of

_TIMES = "\ue000"  # stands in for the stars of 2*3*4, which Markdown would turn into 234


def read(path: Path, encoding: str | None) -> Contents:
    text = re.sub(r"(?<=\d)\*(?=\d)", _TIMES, text_of(path, encoding))
    html = MarkdownIt("js-default", {"breaks": True}).render(text)  # which has tables, and keeps HTML as text
    return Contents(blocks_in(html.replace(_TIMES, "*")))
