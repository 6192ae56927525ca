"""The document that every format draws: findings, each with its words, tables, charts and footnotes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from agent.core.display.charts import Plotly
from agent.core.display.columns import Styles
from agent.core.records import Figure, Grid, Run, Step, Working
from agent.exports.content import CitedCells


@dataclass(frozen=True)
class Note:
    """A figure's footnote."""

    number: int  # counts through the whole document
    figure: Figure
    working: Working | None
    text: str  # in plain words
    place: str  # only its file or page, where there is no room for more
    alarm: str  # "unsourced" or "not checked", if it is


@dataclass(frozen=True)
class Span:
    text: str
    is_bold: bool = False
    is_italic: bool = False
    note: Note | None = None  # if it is a figure


Line = Sequence[Span]


@dataclass(frozen=True)
class Paragraph:
    spans: Line
    kind: Literal["text", "heading", "item", "quote", "preformatted"] = "text"
    depth: int = 0  # of an item, from 0
    number: str = ""  # of an item in a numbered list, as it was written


@dataclass(frozen=True)
class Cells:
    """A table as text, narrow enough for a page."""

    header: Sequence[Line]
    rows: Sequence[Sequence[Line]]
    numeric: Collection[int]  # columns to align right
    totals: Collection[int] = ()  # rows


Block = Paragraph | Cells


@dataclass(frozen=True)
class Prose:
    text: str
    blocks: Sequence[Block]
    notes: Sequence[Note]  # one for each figure
    is_markdown: bool

    @property
    def line(self) -> Line:
        """All of it in one line, as a title is."""
        return [span for block in self.blocks if isinstance(block, Paragraph) for span in block.spans]


@dataclass(frozen=True)
class Table:
    title: Prose
    source: str
    grid: Grid  # its first rows
    styles: Styles
    bands: Sequence[Cells]  # the part that suits a page; a wide table has several, each repeating the labels
    remark: str  # what those leave out
    step: Step | None = None
    position: int = 0  # among its step's grids
    path: Path | None = None  # all its rows
    is_detail: bool = False  # it supports the finding, and would interrupt it, so goes in an appendix


@dataclass(frozen=True)
class Chart:
    title: Prose
    source: str
    figure: Plotly
    remark: str  # such as that it shows a sample
    step: Step

    @property
    def height(self) -> int:
        """In pixels, on a screen."""
        return self.figure["layout"]["height"]


@dataclass(frozen=True)
class Finding:
    run: Run
    heading: Prose
    is_headline: bool  # the user wrote the heading
    body: Prose
    exhibits: Sequence[Table | Chart]
    caveats: Sequence[str] = ()  # that no reader may miss
    remarks: Sequence[str] = ()  # on the data, such as that a table does not add up to its printed total

    @property
    def notes(self) -> list[Note]:
        titles = (each.title for each in self.exhibits)
        return [note for prose in (self.heading, self.body, *titles) for note in prose.notes]


@dataclass(frozen=True)
class Document:
    title: Prose
    summary: Prose
    findings: Sequence[Finding]
    date: datetime
    to: str = ""
    author: str = ""
    sources: Sequence[str] = ()
    cited: CitedCells = field(default_factory=dict)

    @property
    def notes(self) -> list[Note]:
        """Each once, in order: a title may be the first finding's heading."""
        found = [*self.title.notes, *self.summary.notes, *(note for each in self.findings for note in each.notes)]
        return list({note.number: note for note in found}.values())

    @property
    def day(self) -> str:
        return f"{self.date.day} {self.date:%B %Y}"


def plain(line: Line, *, numbered: bool = False) -> str:
    """The line's text. An unsourced figure stays marked, and if `numbered` each has its footnote's number."""
    return "".join(span.text + (mark(span.note, numbered=numbered) if span.note else "") for span in line)


def mark(note: Note, *, numbered: bool = False) -> str:
    words = [note.alarm, str(note.number) * numbered]
    return f" [{' '.join(filter(None, words))}]" if any(words) else ""


def remarks_on(exhibit: Table | Chart) -> str:
    """The line under a table or a chart."""
    return " ".join(filter(None, [exhibit.remark, exhibit.source and f"Source: {exhibit.source}."]))


def notes_in(blocks: Sequence[Block]) -> Iterator[Note]:
    for block in blocks:
        rows = [[block.spans]] if isinstance(block, Paragraph) else [block.header, *block.rows]
        yield from (span.note for row in rows for line in row for span in line if span.note)
