"""Reads a PowerPoint file, a page for each slide. Runs in a child process only."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from pptx import Presentation
from pptx.oxml.ns import qn
from pptx.shapes.group import GroupShape

from agent.reading.documents.typeset.blocks import (
    OWN_PAGES,
    PAGE_BREAK,
    Block,
    Cell,
    Contents,
    Paragraph,
    Picture,
    raised,
    struck_out,
    table_blocks,
)
from agent.reading.documents.typeset.office import chart_blocks, check_package


def read(path: Path, _: str | None) -> Contents:
    notes, blocks = check_package(path), list[Block]()
    slides: Any = Presentation(str(path)).slides
    for slide in slides:
        title = slide.shapes.title
        heading = _text(title.text_frame).strip() if title is not None and title.has_text_frame else ""
        own = list(_blocks(shape for shape in slide.shapes if shape != title))
        if slide.has_notes_slide and (frame := slide.notes_slide.notes_text_frame) and frame.text.strip():
            own += [Paragraph("Speaker's notes", "heading"), Paragraph(_text(frame))]
        if slide.element.get("show") in ("0", "false"):
            heading = f"{heading} [hidden slide]".strip()
        blocks += [Paragraph(PAGE_BREAK + (heading or ("" if own else "[empty slide]")), "heading"), *own]
    return Contents(blocks, notes, OWN_PAGES)


def _blocks(shapes: Iterator[Any]) -> Iterator[Block]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if isinstance(shape, GroupShape):
            yield from _blocks(iter(shape.shapes))
        elif shape.has_text_frame:
            texts = ((_line(each), each.level) for each in shape.text_frame.paragraphs)
            yield from (Paragraph(text, indent=level) for text, level in texts if text.strip())
        elif getattr(shape, "has_table", False):
            yield from table_blocks([list(_cells(row)) for row in shape.table.rows])
        elif getattr(shape, "has_chart", False):
            yield from chart_blocks(shape.chart_part.blob)
        else:
            with suppress(AttributeError, ValueError):  # It is no picture, or only a link to one.
                yield Picture(shape.image.blob)


def _cells(row: Any) -> Iterator[Cell]:
    cells, column = list(row.cells), 0
    while column < len(cells):
        cell = cells[column]
        yield Cell("" if cell.is_spanned else _text(cell.text_frame), cell.span_width, cell.is_spanned)
        column += max(cell.span_width, 1)


def _text(frame: Any) -> str:
    return "\n".join(map(_line, frame.paragraphs))


def _line(paragraph: Any) -> str:
    """The paragraph's text. python-pptx gives its own without saying which of it is raised or struck out."""
    runs = groupby(paragraph._p.content_children, lambda run: _style(run, "strike", "noStrike") != "noStrike")
    stretches = ((is_struck, "".join(map(_run_text, group))) for is_struck, group in runs)
    return "".join(struck_out(text) if is_struck else text for is_struck, text in stretches).replace("\v", "\n")


def _run_text(run: Any) -> str:
    return run.text if _style(run, "baseline", "0")[0] in "0-" else raised(run.text)


def _style(run: Any, name: str, default: str) -> str:
    style = run.find(qn("a:rPr"))
    return default if style is None else style.get(name, default)
