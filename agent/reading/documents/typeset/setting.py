"""Sets a document's pages as a PDF, in one plain style. Runs in a child process only."""

import base64
import io
from html import escape
from pathlib import Path

import pymupdf

from agent.core.notation.number_cells import is_figure
from agent.reading.documents.pictures import READING_SIDE, decoded
from agent.reading.documents.typeset.blocks import Block, Paragraph, Picture, Table
from agent.reading.documents.typeset.pages import pages_of

WIDTH, LEAST_HEIGHT, MARGIN, TALLEST_PICTURE = 595, 335, 40, 700  # in points
_ENDLESS = 1e6
_STYLE = """
body { margin: 0; font-family: sans-serif; font-size: 10pt }
p { margin: 0 0 4pt; white-space: pre-wrap; overflow-wrap: break-word }
.heading { margin-top: 8pt; font-size: 13pt; font-weight: bold }
.fixed { margin: 0; font-family: monospace; font-size: 9pt }
table { margin: 6pt 0; border-collapse: collapse }
td, th { padding: 2pt 6pt; border: 0.5pt solid #c8c8c8; text-align: left }
th { background-color: #f0f0f0 }
.figure { text-align: right; white-space: nowrap }
"""


def write_pdf(path: str, reader: str, encoding: str | None, target: str) -> None:
    writer = pymupdf.DocumentWriter(written := io.BytesIO(), "compress")
    for page in pages_of(path, reader, encoding)[0]:
        html = "".join(map(_html, page))
        story, right, bottom = _placed(html, WIDTH - MARGIN)
        if right > WIDTH - MARGIN + 1:  # A table is wider than the page, and would be cut off.
            story, right, bottom = _placed(html, right + 1)
        paper = pymupdf.Rect(0, 0, max(right + MARGIN, WIDTH), max(bottom + MARGIN, LEAST_HEIGHT))
        story.draw(writer.begin_page(paper))
        writer.end_page()
    writer.close()
    Path(target).write_bytes(written.getvalue())


def _placed(html: str, right: float) -> tuple[pymupdf.Story, float, float]:
    story = pymupdf.Story(html, user_css=_STYLE)
    _, (_, _, right, bottom) = story.place((MARGIN, MARGIN, right, _ENDLESS))
    return story, right, bottom


def _html(block: Block) -> str:
    match block:
        case Paragraph(text, style, indent):
            return f'<p class="{style}" style="margin-left: {14 * min(indent, 8)}pt">{escape(text or " ")}</p>'
        case Table(header, body):
            rows = ["".join(f"<th>{escape(name)}</th>" for name in header)] if header else []
            rows += ["".join(map(_cell, row)) for row in body]
            return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
        case Picture(data):
            return _picture(data)


def _cell(text: str) -> str:
    return f'<td class="{"figure" * is_figure(text)}">{escape(text)}</td>'


def _picture(data: bytes) -> str:
    try:
        image = decoded(io.BytesIO(data), 1, READING_SIDE)
    except Exception:  # One picture, of any kind or damage, must not cost the page.
        return "<p>[A picture that cannot be shown]</p>"
    scale = min(0.75, (WIDTH - 2 * MARGIN) / image.width, TALLEST_PICTURE / image.height)
    image.save(encoded := io.BytesIO(), "JPEG", quality=90)
    size = f"width: {image.width * scale:.0f}pt; height: {image.height * scale:.0f}pt"
    return f'<p><img style="{size}" src="data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"></p>'
