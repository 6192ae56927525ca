"""What Word and PowerPoint files share: their packaging, and their charts."""

import zipfile
from pathlib import Path
from typing import Any

from agent.core.errors import UnreadableError
from agent.reading.documents.typeset.blocks import Block, Cell, Paragraph, table_blocks

MOST_UNPACKED_MB = 1024
UNREAD_OBJECTS = "It holds diagrams or embedded objects, which are not read. To include them, save it as a PDF."

_OLD_FORMAT = b"\xd0\xcf\x11\xe0"  # in which a file with a password is wrapped, too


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
        plots = [(plot.categories.flattened_labels, list(plot.series)) for plot in Chart(element, None).plots]
    except (ValueError, NotImplementedError):  # a kind that python-pptx does not know
        plots = []
    for labels, series in plots:
        values = [dict(enumerate(each.values)) for each in series]
        rows = [[" ".join(label), *(_written(each.get(n)) for each in values)] for n, label in enumerate(labels)]
        if rows:
            header = ["Category", *(each.name or "Value" for each in series)]
            blocks += table_blocks([list(map(Cell, row)) for row in (header, *rows)], header_rows=1)
    return blocks if blocks[1:] else [*blocks, Paragraph("[Its values could not be read.]")]


def _written(value: float | None) -> str:
    return "" if value is None else f"{value:.15g}"
