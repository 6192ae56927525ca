"""Reads HTML into blocks. Nothing of its styles, scripts or links is kept, and nothing is fetched."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import lxml.html

from agent.reading.documents.typeset.blocks import Block, Cell, Paragraph, Picture, raised, struck_out, table_blocks

_UNSEEN = {"head", "script", "style", "template", "title"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_OWN_LINES = {"p", "div", "br", "hr", "li", "ul", "ol", "dt", "dd", "tr", "table", "blockquote", "section", "center"}
_OWN_LINES |= {"address", "article", "aside", "dl", "figcaption", "figure", "footer", "header", "main", "nav"}
_MARKED = {"sup": raised, "s": struck_out, "del": struck_out, "strike": struck_out}
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_STRUCK = re.compile(r"text-decoration[^;]*line-through", re.IGNORECASE)
_MOST_SPAN = 100


def blocks_in(html: str, pictures: Mapping[str, bytes] | None = None) -> list[Block]:
    """`pictures` are by the address that the page gives for them."""
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    root = lxml.etree.fromstring(html.encode(errors="replace"), parser)
    if root is None:
        return []
    for element in list(root.iterdescendants()):
        if element.tag in _UNSEEN or _HIDDEN.search(element.get("style", "")):
            element.drop_tree()
        elif _STRUCK.search(element.get("style", "")):
            _strike_inside(element)
    return _Reader(pictures or {}).blocks_of(root)


def _strike_inside(element: Any) -> None:
    """Marks each piece of its text, and so keeps any rows and lines that it holds."""
    for each in element.iter():
        each.text = struck_out(each.text or "")
        if each is not element:
            each.tail = struck_out(each.tail or "")


class _Reader:
    """Gathers text into a line until an element ends it."""

    def __init__(self, pictures: Mapping[str, bytes]) -> None:
        self._pictures, self._blocks, self._line, self._label = pictures, list[Block](), "", ""
        self._indent = 0

    def blocks_of(self, element: Any) -> list[Block]:
        self._read_inside(element)
        self._end_line()
        return self._blocks

    def _read_inside(self, element: Any) -> None:
        self._add(element.text)
        number = _number(element.get("start"), 1)
        for child in element:
            if child.tag == "li":
                self._end_line()
                self._label, number = f"{number}. " if element.tag == "ol" else "• ", number + 1
            self._read(child)
            self._add(child.tail)

    def _read(self, element: Any) -> None:
        tag = element.tag
        if tag in _MARKED:
            self._add(_MARKED[tag](element.text_content()))
        elif tag == "img":
            if data := self._pictures.get(element.get("src", "")):
                self._place([Picture(data)])
        elif tag == "pre":
            self._place([Paragraph(element.text_content(), "fixed")])
        elif tag in _HEADINGS:
            inside = _Reader(self._pictures).blocks_of(element)
            heading = partial(Paragraph, style="heading", level=int(tag[1]))
            self._place([heading(each.text) if isinstance(each, Paragraph) else each for each in inside])
        elif tag == "table" and element.find(".//table") is None:  # One that holds others only arranges the page.
            self._place(self._table(element))
        elif tag in _OWN_LINES:
            self._end_line()
            self._indent += (nests := tag in ("ul", "ol", "blockquote"))
            self._read_inside(element)
            self._end_line()
            self._indent -= nests
        else:
            self._read_inside(element)
            self._line += "  " * (tag in ("td", "th"))

    def _table(self, table: Any) -> list[Block]:
        rows: list[list[Cell]] = []
        covered: dict[tuple[int, int], int] = {}  # by row and column, the span of a cell that reaches down to there
        others = [block for caption in table.iter("caption") for block in _Reader({}).blocks_of(caption)]
        for number, row in enumerate(table.iter("tr")):
            cells, column, waiting = list[Cell](), 0, list(row.iter("td", "th"))[::-1]
            while waiting or (number, column) in covered:
                if span := covered.get((number, column)):
                    cells.append(Cell("", span, is_covered=True))
                else:
                    inside = _Reader(self._pictures).blocks_of(cell := waiting.pop())
                    span, down = (min(_number(cell.get(way), 1) or 1, _MOST_SPAN) for way in ("colspan", "rowspan"))
                    covered |= {(number + n, column): span for n in range(1, down)}
                    cells.append(Cell("\n".join(each.text for each in inside if isinstance(each, Paragraph)), span))
                    others += [each for each in inside if isinstance(each, Picture)]
                column += span
            rows.append(cells)
        header = [row for row in table.iterfind("thead/tr") if row.text_content().strip()]
        return [*others, *table_blocks(rows, len(header))]

    def _add(self, text: str | None) -> None:
        words = re.sub(r"[ \t\r\n\f]+", " ", text or "")
        self._line += words.lstrip(" ") if self._line.endswith(" ") else words

    def _place(self, blocks: list[Block]) -> None:
        self._end_line()
        self._blocks += blocks

    def _end_line(self) -> None:
        if self._line.strip():
            self._blocks.append(Paragraph(self._label + self._line.strip(), indent=self._indent))
            self._label = ""
        self._line = ""


def _number(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"[0-9]{1,9}", text) else default
