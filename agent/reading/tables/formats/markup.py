"""Reads the tables of a web page, or of Excel 2003's XML, which many systems export under the name .xls."""

import email
import email.policy
import re
from html.parser import HTMLParser
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np

from agent.core.errors import UnreadableError
from agent.reading.tables.formats.limits import MAX_COLUMNS, check_cells, check_spread
from agent.reading.tables.grid import Merge, TextGrid, columns_of

MARKUP = re.compile(r"\s*(<(!doctype|!--|\?xml|html|head|body|meta|style|div|table|workbook)\b|MIME-Version:)", re.I)
_EXCEL = "{urn:schemas-microsoft-com:office:spreadsheet}"


class _Cells:
    """Lays cells out in rows, around those that span several."""

    def __init__(self, name: str) -> None:
        self.name, self.row, self.column = name, 0, 0
        self.rows: dict[int, dict[int, str]] = {}
        self.merges: list[Merge] = []
        self.decimals: set[int] = set()
        self._covered: dict[int, Merge] = {}  # by first column

    def next_row(self, number: int = 0) -> None:
        self.row, self.column = max(number, self.row + 1), 0

    def add(self, text: str, across: int, down: int, column: int | None = None) -> None:
        while column is None and (above := self._covered.get(self.column)) and above.bottom >= self.row:
            self.column = above.right + 1
        left = self.column if column is None else column
        check_cells(self.name, 1, left + 1)
        self.column = left + min(across, MAX_COLUMNS)
        if across > 1 or down > 1:
            self._covered[left] = Merge(self.row, left, self.row + down - 1, self.column - 1)
            self.merges.append(self._covered[left])
        if text.strip():
            self.rows.setdefault(self.row, {})[left] = text

    def grid(self) -> TextGrid:
        width = max((max(row) + 1 for row in self.rows.values()), default=0)
        check_spread(self.name, width * len(self.rows), sum(map(len, self.rows.values())))
        columns = columns_of([row.get(at, "") for at in range(width)] for row in self.rows.values())
        numbers = np.array(list(self.rows), np.int64)
        return TextGrid(columns, numbers, self.name, merges=self.merges, stored_numbers=frozenset(self.decimals))


class _Page(HTMLParser):
    """Gathers a page's tables into one grid, with a blank row between them, as a spreadsheet program does."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.cells, self._spans, self._is_hidden = _Cells(name), (1, 1), False
        self._text: list[str] | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("table", "tr", "td", "th", "caption"):
            self._end_cell()
        if tag in ("tr", "caption") or (tag == "table" and self.cells.rows):
            self.cells.next_row()
        if tag in ("td", "th", "caption"):
            given = dict(attrs)
            self._text, self._spans = [], (_count(given.get("colspan"), 1), _count(given.get("rowspan"), 1))
        self._is_hidden = tag in ("script", "style")
        self.handle_data(" " * (tag in ("br", "p", "div")))

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        if tag in ("table", "tr", "td", "th", "caption"):
            self._end_cell()

    def handle_data(self, data: str) -> None:
        if self._text is not None and not self._is_hidden:
            self._text.append(data)

    def _end_cell(self) -> None:
        if self._text is not None:  # No-break spaces indent a label, and all others only part words.
            self.cells.add(re.sub(r"[ \t\r\n]+", " ", "".join(self._text)).strip(" "), *self._spans)
        self._text = None


def sheets_in(text: str, name: str) -> list[tuple[str | None, TextGrid]]:
    if _EXCEL[1:-1] in text[:2000] and re.search(r"<(\w+:)?Workbook\b", text[:2000]):
        sheets = _excel_sheets(text, name)
    else:
        page = _Page(name)
        page.feed(_archived_pages(text) if text.lstrip().startswith("MIME") else text)
        page.handle_endtag("table")
        sheets = [(None, page.cells.grid())]
    if filled := [(title, grid) for title, grid in sheets if len(grid)]:
        return filled
    raise UnreadableError(f"{name} is a web page or XML with no table in it. Export it again, as CSV or .xlsx.")


def _archived_pages(text: str) -> str:
    parts = email.message_from_bytes(text.lstrip().encode(), policy=email.policy.default).walk()
    return "".join(part.get_content() for part in parts if part.get_content_type() == "text/html")


def _excel_sheets(text: str, name: str) -> list[tuple[str | None, TextGrid]]:
    try:
        book = fromstring(text.lstrip())
    except ParseError as error:
        raise UnreadableError(
            f"{name} is damaged: line {error.position[0]} is not valid XML. Export it again."
        ) from None
    return [(sheet.get(f"{_EXCEL}Name"), _excel_grid(sheet, name)) for sheet in book.iter(f"{_EXCEL}Worksheet")]


def _excel_grid(sheet: Element, name: str) -> TextGrid:
    cells = _Cells(name)
    for row in sheet.iter(f"{_EXCEL}Row"):
        cells.next_row(_count(row.get(f"{_EXCEL}Index"), 0))
        for cell in row.iterfind(f"{_EXCEL}Cell"):
            across, down, place = (_count(cell.get(_EXCEL + key), 0) for key in ("MergeAcross", "MergeDown", "Index"))
            data, column = cell.find(f"{_EXCEL}Data"), place - 1 if place else cells.column
            text = "" if data is None else "".join(data.itertext())
            if data is not None and data.get(f"{_EXCEL}Type") == "Number" and "." in text:
                cells.decimals.add(column)
            cells.add(text, across + 1, down + 1, column)
    return cells.grid()


def _count(text: str | None, least: int) -> int:
    return max(int(text), least) if text and re.fullmatch(r"[0-9]{1,7}", text) else least
