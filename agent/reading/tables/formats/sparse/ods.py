"""Finds and moves the cells of .ods sheets, where a row or a cell has no address but says how often it repeats."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple
from zipfile import ZipFile

from agent.reading.tables.formats.limits import MAX_COLUMNS
from agent.reading.tables.formats.sheet_formats import Address, xml_blocks
from agent.reading.tables.formats.sparse.extent import Extent, Places

INDEX = "content.xml"

_MOST_ROWS = 2**20  # calamine reads no further, nor beyond MAX_COLUMNS
_ROW = b"<table:table-row"
_SHEET = re.compile(rb"(?=<table:table[\s/>])")
_CELL = re.compile(rb"<table:(?:covered-)?table-cell\b([^>]*)>")
_FORMULA = re.compile(rb"""<table:table-cell\b[^<>]*table:formula=(?:"[^"]*"|'[^']*')[^<>]*>""")
_RESULT = re.compile(rb"office:(?:\w+-)?value=|value-type=.(?:string|error)")
_ROWS = re.compile(rb"""(number-rows-repeated=["'])([0-9]+)""")
_COLUMNS = re.compile(rb"""(number-columns-repeated=["'])([0-9]+)""")
_SPANS = [re.compile(rb"""(number-%s-spanned=["'])([0-9]{1,7})""" % way) for way in (b"rows", b"columns")]
_SPACES = re.compile(rb"""text:c=["']([0-9]+)""")


class _Row(NamedTuple):
    sheet: int
    span: range  # the rows that it stands for; none for what comes between rows
    xml: bytes


def measure(archive: ZipFile) -> list[Extent]:
    extents = {sheet: _quick_extent(rows) for sheet, rows in _sheets(archive)}
    if not all(extent.is_dense for extent in extents.values()):
        for sheet, rows in _sheets(archive):
            if not extents[sheet].is_dense:
                extents[sheet] = _closed_up(rows, extents[sheet])
    return list(extents.values())


def rewritten(archive: ZipFile, places: dict[int, Places]) -> dict[str, Iterable[bytes]]:
    return {INDEX: (_moved(row, places[row.sheet]) if row.sheet in places else row.xml for row in _rows(archive))}


def merged_ranges(archive: ZipFile) -> dict[int, list[tuple[Address, Address]]]:
    """The first and last cell of each merged range, by the sheet's position."""
    ranges: dict[int, list[tuple[Address, Address]]] = {}
    if any(b"-spanned" in block for block in xml_blocks(archive, INDEX)):
        for sheet, span, xml in _rows(archive):
            for tag, across in _cells(xml) if b"-spanned" in xml else ():
                down, along = (_times(pattern, tag[1]) - 1 for pattern in _SPANS)
                if down > 0 or along > 0:
                    corners = (span.start, across.start), (span.start + down, across.start + along)
                    ranges.setdefault(sheet, []).append(corners)
    return ranges


def lacks_results(archive: ZipFile) -> bool:
    """Whether some formula was saved with no result."""
    blocks = (block for block in xml_blocks(archive, INDEX) if b"table:formula=" in block)
    tags = (tag for block in blocks for tag in _FORMULA.findall(block))
    return any(not _RESULT.search(tag) for tag in tags)


def _quick_extent(rows: Iterable[_Row]) -> Extent:
    """A bound that costs little. Calamine leaves out the blanks that end a row or a sheet."""
    height = width = stored = text = 0
    for _, span, xml in rows:
        if span and (used := xml[: _filled_end(xml)]):
            count = used.count(b"<table:")
            across = count
            if b"-repeated" in used or b"text:c=" in xml:
                across += sum(int(times) - 1 for _, times in _COLUMNS.findall(used))
                text += len(span) * _text_in(xml)
            height, width, stored = span.stop, max(width, across), stored + count
    return Extent(height * min(width, MAX_COLUMNS), stored, text=text)


def _filled_end(xml: bytes) -> int:
    """Where the tag of a row's last filled cell ends, or 0."""
    end = xml.rfind(b"</table:table-row>") % (len(xml) + 1)
    last = xml.rfind(b"office:", 0, end)
    last = max(last, xml.rfind(b"table:formula", max(last, 0), end))
    return xml.find(b">", last) + 1 if last >= 0 else 0


def _text_in(xml: bytes) -> int:
    """A bound on the bytes of text, with repeated cells and runs of spaces written out."""
    cells = (cell for cell in xml.split(b"<table:") if b"<text:" in cell or b"string-value" in cell)
    return sum((len(cell) + sum(map(int, _SPACES.findall(cell)))) * _times(_COLUMNS, cell) for cell in cells)


def _closed_up(rows: Iterable[_Row], whole: Extent) -> Extent:
    """The sheet's extent once each blank row or cell is kept only once, however often it repeats."""
    kept_rows: list[int] = []
    columns: set[int] = set()
    for _, span, xml in rows:
        kept_rows += span if _filled_end(xml) else span[:1]
        for tag, across in _cells(xml):
            columns.update(across if _filled_end(tag[0]) else across[:1])
    return whole._replace(cells=len(kept_rows) * len(columns), places=Places(kept_rows, sorted(columns)))


def _moved(row: _Row, places: Places) -> bytes:
    def repeated(pattern: re.Pattern[bytes], xml: bytes, span: range, kept: Sequence[int]) -> bytes:
        times = max(bisect_left(kept, span.stop) - bisect_left(kept, span.start), 1)
        return pattern.sub(lambda found: b"%s%d" % (found[1], times), xml, count=1)

    spans = (span for _, span in _cells(row.xml))
    xml = _CELL.sub(lambda tag: repeated(_COLUMNS, tag[0], next(spans), places.columns), row.xml)
    return repeated(_ROWS, xml, row.span, places.rows)


def _cells(xml: bytes) -> Iterator[tuple[re.Match[bytes], range]]:
    span = range(0)
    for tag in _CELL.finditer(xml):
        yield tag, (span := range(span.stop, min(span.stop + _times(_COLUMNS, tag[1]), MAX_COLUMNS)))


def _times(pattern: re.Pattern[bytes], xml: bytes) -> int:
    found = pattern.search(xml, 0, xml.find(b">") % (len(xml) + 1))
    return int(found[2]) if found else 1


def _sheets(archive: ZipFile) -> Iterator[tuple[int, Iterator[_Row]]]:
    return groupby((row for row in _rows(archive) if row.sheet >= 0), key=lambda row: row.sheet)


def _rows(archive: ZipFile) -> Iterator[_Row]:
    """The whole document, cut before each sheet and each row."""
    sheet, top = -1, 0
    for block in xml_blocks(archive, INDEX, before=_ROW):
        for at, part in enumerate(block.split(_ROW)):
            is_row = at > 0 and not part.startswith((b"-group", b"s"))
            part = _ROW + part if at else part
            xml, *sheets = [part] if is_row and part.endswith(b"</table:table-row>") else _SHEET.split(part)
            bottom = min(top + _times(_ROWS, xml), _MOST_ROWS) if is_row else top
            yield _Row(sheet, range(top, bottom), xml)
            top = bottom
            for opening in sheets:
                sheet, top = sheet + 1, 0
                yield _Row(sheet, range(0), opening)
