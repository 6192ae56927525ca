"""Turns a table as printed into one that pandas can use."""

import pyarrow as pa

from agent.reading.documents.blocks import Block
from agent.reading.tables import table_from_grid
from agent.records.files import Table


def table_of(blocks: list[Block]) -> tuple[Table, pa.Table] | None:
    first = blocks[0]
    if not (found := table_from_grid(first.rows, printed=True)):
        return None
    part = f"p{first.page}" + (f"_{first.number}" if first.number > 1 else "")
    return found[0].but(part=part, pages=[first.page], cells=first.rows), found[1]
