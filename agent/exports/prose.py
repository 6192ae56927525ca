"""Reads an answer's Markdown into paragraphs and tables, by way of the HTML that the chat shows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from html.parser import HTMLParser
from typing import Any

from agent.core.display import markup
from agent.core.notation.totals import is_total_label
from agent.exports.document import Block, Cells, Line, Note, Paragraph, Prose, Span, plain
from agent.exports.outline import Text

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]")
_CODE = re.compile(r"<pre><small>(?i:python|py|pandas|sql)\s</small>.*?</pre>", re.DOTALL)
_A_NUMBER = re.compile(r"\W*(?:[A-Z]{3} ?)?\W*\d[\d,. ]*\W*[A-Za-z]{0,3}\W*|\W*")


def printable(text: str) -> str:
    """The text without what Office's XML cannot hold, and what would show digits in another order."""
    return _UNPRINTABLE.sub("", text)


def prose_of(text: Text, notes: Sequence[Note]) -> Prose:
    if text.is_markdown:
        reader = _Reader(notes)
        reader.feed(_CODE.sub("", printable(markup.render_answer(text.text, text.figures))))
        return Prose(text.text, reader.blocks, notes, is_markdown=True)
    spans, done = [], 0
    for note in (note for note in notes if note.figure.start >= done):
        spans += [Span(printable(text.text[done : note.figure.start])), Span(printable(note.figure.text), note=note)]
        done = note.figure.end
    spans.append(Span(printable(text.text[done:])))
    blocks = [Paragraph(spans, "preformatted" if "\n" in text.text else "text")] if text.text else []
    return Prose(text.text, blocks, notes, is_markdown=False)


def total_rows(rows: Sequence[Sequence[Line]]) -> set[int]:
    return {at for at, row in enumerate(rows) if any(is_total_label(plain(cell)) for cell in row[:2])}


class _Reader(HTMLParser):
    def __init__(self, notes: Sequence[Note]) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._notes = notes
        self._open: list[str] = []
        self._spans: list[Span] = []
        self._rows: list[list[Line]] = []
        self._note: Note | None = None
        self._number: str | None = None  # of the list item whose first paragraph is being read

    def handle_starttag(self, tag: str, attrs: list[tuple[str, Any]]) -> None:
        if tag in ("br", "hr"):
            self._spans += [Span("\n")] * (tag == "br")
            return
        if tag in ("ul", "ol", "p", "table", "pre", "blockquote"):
            self._end_paragraph()
        self._open.append(tag)
        if tag == "a":
            self._note = self._notes[int(dict(attrs)["data-figure"]) - 1]
        elif tag == "li":
            self._number = dict(attrs).get("value", "")
        elif tag == "tr":
            self._rows.append([])

    def handle_endtag(self, tag: str) -> None:
        if tag == "a":
            self._note = None
        elif tag in ("td", "th"):
            self._rows[-1].append(self._take_spans())
        elif tag == "table":
            self._end_table()
        elif re.fullmatch(r"p|li|pre|h\d", tag):
            self._end_paragraph()
        self._open.pop()

    def handle_data(self, data: str) -> None:
        if "sup" not in self._open and (text := data if "pre" in self._open else data.replace("\n", "")):
            self._spans.append(Span(text, "strong" in self._open, "em" in self._open, self._note))

    def _take_spans(self) -> list[Span]:
        spans, self._spans = self._spans, []
        return [*spans[:-1], replace(spans[-1], text=spans[-1].text.rstrip("\n"))] if spans else []

    def _end_paragraph(self) -> None:
        if not plain(spans := self._take_spans()).strip():
            return
        if "pre" in self._open:
            self.blocks.append(Paragraph(spans, "preformatted"))
        elif self._number is not None:
            self.blocks.append(Paragraph(spans, "item", self._open.count("li") - 1, self._number))
        elif re.fullmatch(r"h\d", self._open[-1]):
            self.blocks.append(Paragraph(spans, "heading"))
        else:
            self.blocks.append(Paragraph(spans, "quote" if "blockquote" in self._open else "text"))
        self._number = None

    def _end_table(self) -> None:
        (header, *rows), self._rows = self._rows, []
        texts = [["".join(span.text for span in cell) for cell in row] for row in rows]
        numeric = {at for at in range(1, len(header)) if all(_A_NUMBER.fullmatch(row[at]) for row in texts)}
        self.blocks.append(Cells(header, rows, numeric, total_rows(rows)))
