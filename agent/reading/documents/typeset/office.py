"""What Word and PowerPoint files share: their packaging, and their charts."""

import re
import zipfile
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from agent.core.errors import UnreadableError
from agent.reading.documents.typeset.blocks import Block, Cell, Paragraph, table_blocks

MOST_UNPACKED_MB = 1024
UNREAD_OBJECTS = "It holds diagrams or embedded objects, which are not read. To include them, save it as a PDF."

_OLD_FORMAT = b"\xd0\xcf\x11\xe0"  # in which a file with a password is wrapped, too
_DATE_FORMAT = re.compile(r"yy|mmm|d\W*m|m\W*d", re.IGNORECASE)


def check_package(path: Path) -> list[str]:
    """Refuses a file that is locked or too large, and gives notes on what in it is not read."""
    with path.open("rb") as file:
        if file.read(len(_OLD_FORMAT)) == _OLD_FORMAT:
            raise UnreadableError("is locked with a password, or in an old format. Save an unlocked copy, or a PDF.")
    with zipfile.ZipFile(path) as package:
        parts = package.infolist()
    if sum(part.file_size for part in parts) > MOST_UNPACKED_MB << 20:
        raise UnreadableError(f"unpacks to more than the limit of {MOST_UNPACKED_MB:,} MB. Split it into parts.")
    has_objects = any("/diagrams/" in part.filename or part.filename.endswith((".emf", ".wmf")) for part in parts)
    return [UNREAD_OBJECTS] * has_objects


def chart_blocks(xml: bytes) -> list[Block]:
    """A chart as its title and a table of the values that it plots."""
    from pptx.chart.chart import Chart
    from pptx.oxml import parse_xml

    element: Any = parse_xml(xml)
    title = "".join(element.xpath("c:chart/c:title//a:t/text()"))
    blocks: list[Block] = [Paragraph(f"Chart: {title}" if title else "Chart")]
    try:
        plots = [(_categories(plot), list(plot.series)) for plot in Chart(element, None).plots]
    except (ValueError, NotImplementedError):  # a kind that python-pptx does not know
        plots = []
    for labels, series in plots:
        values = [dict(enumerate(each.values)) for each in series]
        rows = [[label, *(_written(each.get(n)) for each in values)] for n, label in enumerate(labels)]
        if rows:
            header = ["Category", *(each.name or "Value" for each in series)]
            blocks += table_blocks([list(map(Cell, row)) for row in (header, *rows)], header_rows=1)
    return blocks if blocks[1:] else [*blocks, Paragraph("[Its values could not be read.]")]


def _categories(plot: Any) -> list[str]:
    """The labels along a plot's axis. Dates there are stored as counts of days."""
    labels = [" ".join(levels) for levels in plot.categories.flattened_labels]
    number_format = "".join(plot._element.xpath("c:ser[1]/c:cat//c:formatCode/text()"))
    if _DATE_FORMAT.search(re.sub(r'".*?"', "", number_format)):
        is_from_1904 = plot._element.xpath("/c:chartSpace/c:date1904[not(@val='0' or @val='false')]")
        return [_date(label, datetime(1904, 1, 1) if is_from_1904 else datetime(1899, 12, 30)) for label in labels]
    return labels


def _date(days: str, epoch: datetime) -> str:
    with suppress(ValueError, OverflowError):  # The label is blank, or text.
        return str(epoch + timedelta(seconds=round(float(days) * 86_400))).removesuffix(" 00:00:00")
    return days


def _written(value: float | None) -> str:
    return "" if value is None else f"{value:.15g}"
