"""The house style that the memo, the slides and the workbook share, and how much room text takes in it."""

import re
from collections.abc import Sequence
from unicodedata import east_asian_width

from agent.exports.document import Cells, Line, plain

FONT = "Arial"  # Every system has it, or a font with the same widths, so lines break where they were measured to.
INK, SOFT, ACCENT, NAVY = "1C2630", "5B6770", "1F5F8B", "1F3A4D"
RULE, WASH, ALARM, ALARM_WASH = "DDE2E6", "F3F5F7", "A3261B", "FDE7E4"
CELL_PADDING = 6  # points, on each side

# In ems, and a little over Arial's, so that bold text fits too.
_WIDTHS = {**dict.fromkeys("ijl.,:;'!| ", 0.29), **dict.fromkeys("ftrI()[]-/", 0.36), **dict.fromkeys("mwMW%@—", 0.92)}


def text_width(text: str, size: float) -> float:
    """In points, at that size."""
    return size * sum(
        _WIDTHS.get(each) or (1.05 if east_asian_width(each) in "WF" else 0.74 if each.isupper() else 0.58)
        for each in text
    )


def line_count(text: str, size: float, width: float) -> int:
    """How many lines the text wraps to."""
    lines = 0
    for paragraph in text.split("\n"):
        lines, used = lines + 1, 0.0
        for word in re.findall(r"\S*\s*", paragraph):
            if used and used + text_width(word.rstrip(), size) > width:
                lines, used = lines + 1, 0
            used += text_width(word, size)
            while used > width + size:  # A word that is longer than the line is broken.
                lines, used = lines + 1, used - width + size
    return lines


def column_widths(cells: Cells, size: float, room: float, at_least: float = 0) -> list[float]:
    """Widths that fit the room. Numbers keep theirs while they can, and headings and long text wrap."""
    columns = list(zip(cells.header, *cells.rows, strict=True))
    whole = [max(_width(cell, size) for cell in column) for column in columns]
    least = [
        max(_width(cell, size, by_word=not row or at not in cells.numeric) for row, cell in enumerate(column))
        for at, column in enumerate(columns)
    ]
    if sum(whole) <= room:
        return _scaled(whole, max(sum(whole), at_least))
    least = [min(each, room / 3) for each in least]
    if sum(least) >= room:
        return _scaled(least, room)
    wanted = [min(most, room) - each for most, each in zip(whole, least, strict=True)]
    return [each + extra for each, extra in zip(least, _scaled(wanted, room - sum(least)), strict=True)]


def _width(cell: Line, size: float, *, by_word: bool = False) -> float:
    text = plain(cell, numbered=True)
    pieces = text.split() if by_word else text.split("\n")
    return max((text_width(piece, size) for piece in pieces), default=0) * 1.04 + 2 * CELL_PADDING


def _scaled(widths: Sequence[float], total: float) -> list[float]:
    return [each * total / sum(widths) for each in widths]
