"""Opens a step's whole result table for the CSV and the workbook, with blanks and dates as a spreadsheet has them."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from agent.core.display.columns import all_whole, column_format
from agent.core.doubt_column import with_doubt_column
from agent.core.frames import open_table
from agent.core.records.reviews import RowDoubts


def plain_table(source: Path | pa.Table, doubts: RowDoubts | None = None) -> pa.Table:
    table = with_doubt_column(open_table(source) if isinstance(source, Path) else source, doubts)
    return pa.table([_plain(column) for column in table.columns], names=table.column_names)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type):
        # A narrow float goes by its digits, or 0.1 would become 0.10000000149.
        numbers = column if column.type == pa.float64() else column.cast(pa.string()).cast(pa.float64())
        return pc.if_else(pc.is_nan(numbers), None, numbers)
    if not pa.types.is_timestamp(column.type):
        return column
    if column_format("", column).kind == "date":
        return column.cast(pa.date32())
    return column.cast(pa.timestamp("s", column.type.tz)) if all_whole(column, "second") else column
