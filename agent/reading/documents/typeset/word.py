"""Reads a Word file as it stands with its tracked changes accepted. Runs in a child process only."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from agent.reading.documents.typeset.blocks import (
    OWN_PAGES,
    PAGE_BREAK,
    Block,
    Cell,
    Contents,
    Paragraph,
    Picture,
    Table,
    raised,
    struck_out,
    table_blocks,
)
from agent.reading.documents.typeset.office import chart_blocks, check_package
from agent.reading.documents.typeset.word_numbering import Numbering, setting

TRACKED = "It has tracked changes, and is read as if all were accepted."

_ALTERNATIVE = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # repeats what came before it
_PASSED_OVER = {_ALTERNATIVE, *map(qn, ("w:del", "w:moveFrom", "w:pPr"))}
_SIGNS = {"w:tab": "  ", "w:ptab": "  ", "w:cr": "\n", "w:noBreakHyphen": "-", "w:lastRenderedPageBreak": PAGE_BREAK}
_ABOVE_THE_LINE = re.compile(r"[4-9]|[1-9]\d")  # in half points; less only adjusts a line
_SIGN_OF = {qn(tag): sign for tag, sign in _SIGNS.items()}


def read(path: Path, _: str | None) -> Contents:
    notes = check_package(path)
    document: Any = docx.Document(str(path))
    numbering, body = Numbering(document), document.element.body

    def parts(kind: str) -> list[Any]:
        return [each.target_part for each in document.part.rels.values() if each.reltype.endswith(f"/{kind}")]

    def margin(kind: str) -> list[Block]:
        each_once = {
            repr(blocks): blocks for part in parts(kind) if (blocks := _Reader(part, numbering).blocks(part.element))
        }
        return [block for blocks in each_once.values() for block in blocks]

    blocks = [*margin("header"), *_Reader(document.part, numbering).blocks(body)]
    for kind in ("footnotes", "endnotes", "comments"):
        found = [block for part in parts(kind) for block in _Reader(part, numbering).blocks(parse_xml(part.blob))]
        blocks += [Paragraph(kind.capitalize(), "heading"), *found] if found else []
    blocks += margin("footer")
    notes += [TRACKED] * bool(body.xpath("(.//w:ins | .//w:del | .//w:moveTo)[1]"))
    if body.xpath("(.//w:lastRenderedPageBreak)[1]"):  # Word marks where its pages ended when it saved the file
        return Contents(blocks, notes, OWN_PAGES)
    return Contents(blocks, notes)


@dataclass
class _Reader:
    """Reads one part of the file: its body, a header, or its footnotes."""

    part: Any
    numbering: Numbering

    def blocks(self, parent: Any) -> list[Block]:
        blocks: list[Block] = []
        for element in _nearest(parent, "w:p", "w:tbl"):
            blocks += self._table(element) if element.tag == qn("w:tbl") else self._paragraph(element)
        return blocks

    def _paragraph(self, element: Any) -> Iterator[Block]:
        runs = [run for run in _nearest(element, "w:r") if not _is_set(run, "w:rPr/w:vanish")]
        text = "".join(
            struck_out("".join(map(_text, group))) if is_struck else "".join(map(_text, group))
            for is_struck, group in groupby(runs, _is_struck)
        )
        if not (_is_set(element, "w:pPr/w:rPr/w:del") and not text.strip()):  # or it would take up a number
            label, indent = self.numbering.next_label(element)
            words = text.lstrip(PAGE_BREAK)
            starts_page = words != text or _is_set(element, "w:pPr/w:pageBreakBefore")
            if text.strip(" \n") or starts_page:
                text = PAGE_BREAK * starts_page + (f"{label} {words}" if label and words else words)
                level = self.numbering.heading_level(element)
                yield Paragraph(text, "heading" if level else "plain", indent, level)
        for found in (found for run in runs for found in _nearest(run, "w:txbxContent", "a:blip", "c:chart")):
            if found.tag == qn("w:txbxContent"):
                yield from self.blocks(found)
            elif (
                link := self.part.rels.get(found.get(qn("r:embed")) or found.get(qn("r:id")))
            ) and not link.is_external:
                data = link.target_part.blob
                yield from chart_blocks(data) if found.tag == qn("c:chart") else [Picture(data)]

    def _table(self, element: Any) -> list[Block]:
        rows = [row for row in _nearest(element, "w:tr") if not _is_set(row, "w:trPr/w:del")]
        contents = [[(cell, self.blocks(cell)) for cell in _nearest(row, "w:tc")] for row in rows]
        inside = [block for row in contents for _, blocks in row for block in blocks]
        if any(isinstance(block, Table) for block in inside):  # It only arranges other tables on the page.
            return inside
        cells = [
            [Cell("")] * min(int(setting(row, "w:trPr/w:gridBefore") or 0), 63) + [_cell(*each) for each in own]
            for row, own in zip(rows, contents, strict=True)
        ]
        header_rows = next((n for n, row in enumerate(rows) if not _is_set(row, "w:trPr/w:tblHeader")), 0)
        return [*table_blocks(cells, header_rows), *(block for block in inside if isinstance(block, Picture))]


def _cell(element: Any, blocks: list[Block]) -> Cell:
    text = "\n".join(block.text for block in blocks if isinstance(block, Paragraph))
    is_covered = setting(element, "w:tcPr/w:vMerge") in ("", "continue")
    return Cell(text, int(setting(element, "w:tcPr/w:gridSpan") or 1), is_covered)


def _nearest(parent: Any, *tags: str) -> Iterator[Any]:
    """The outermost elements with those tags, whatever wraps them: a link, a form's field, a tracked insertion."""
    for child in parent:
        if child.tag in map(qn, tags):
            yield child
        elif child.tag not in _PASSED_OVER:
            yield from _nearest(child, *tags)


def _text(run: Any) -> str:
    text = "".join(map(_piece, run))
    is_raised = setting(run, "w:rPr/w:vertAlign") == "superscript" or _ABOVE_THE_LINE.match(
        setting(run, "w:rPr/w:position") or ""
    )
    return raised(text) if is_raised else text


def _piece(element: Any) -> str:
    if element.tag == qn("w:t"):
        return element.text or ""
    if element.tag == qn("w:br"):
        return PAGE_BREAK if element.get(qn("w:type")) == "page" else "\n"
    if element.tag in (qn("w:footnoteReference"), qn("w:endnoteReference")):
        return raised(element.get(qn("w:id"), ""))
    if element.tag in (qn("w:footnoteRef"), qn("w:endnoteRef")):
        notes = element.iterancestors(qn("w:footnote"), qn("w:endnote"))
        return "".join(raised(note.get(qn("w:id"), "")) for note in notes)
    return _SIGN_OF.get(element.tag, "")


def _is_struck(run: Any) -> bool:
    return _is_set(run, "w:rPr/w:strike") or _is_set(run, "w:rPr/w:dstrike")


def _is_set(element: Any, path: str) -> bool:
    return setting(element, path) not in (None, "0", "false", "off")
