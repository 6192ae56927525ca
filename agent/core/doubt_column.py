"""Adds the column that marks a result's doubtful rows, wherever the whole table is shown or saved."""

import pyarrow as pa

from agent.core.records.reviews import RowDoubts


def with_doubt_column(table: pa.Table, doubts: RowDoubts | None) -> pa.Table:
    if not doubts:
        return table
    marks = [doubts.of(value) for value in table.column(doubts.column).to_pylist()]
    return table.append_column(doubts.heading, pa.array(marks, pa.string()))
