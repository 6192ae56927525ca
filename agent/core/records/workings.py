"""A figure's workings: the arithmetic behind it, and the rows behind that."""

from pydantic import Field

from agent.core.records.base import Cell, Record
from agent.core.records.files import TableFile

COUNT = "count of rows"


class RowSelection(Record, frozen=True, val_json_bytes="base64"):
    """Which of a table's rows a source holds. A set of rows is a bit for each, as `numpy.packbits` writes them."""

    held: TableFile | None = None  # the table; None only on the way out of the sandbox
    kept: bytes = b""  # empty for all its rows
    after_filters: list[bytes] = []  # the rows that each filter left, where they are known
    repeated: bytes = b""  # where a row counts more than once: each one's position, as int32
    values: bytes = b""  # where the column is computed: its value in each row, as float64


class Source(Record, frozen=True):
    """The rows of one table that went into a value."""

    table: str
    file: str | None = None
    sheet: str | None = None
    column: str | None = None  # the one that was summed or picked
    table_rows: int | None  # None in a database, whose tables are never scanned for their size
    filters: list[str] = []  # in words, in the order in which they applied
    filter_counts: list[int] = []  # how many rows each left
    row_count: int | None  # None if the database cannot be asked now
    rows: list[int] = []  # the first 10,000, as the file numbers them
    selection: RowSelection | None = Field(None, exclude=True)  # without it, the rows cannot be opened


class Working(Record, frozen=True):
    """How a value came about: from rows, or by arithmetic on its parts."""

    label: str  # "sum of payout", or "4,815,246 ÷ 14,000,258"
    value: Cell
    recomputed: bool = False  # its rows or its parts gave the value again
    lost: bool = False  # the trail ends here, or in one of its parts
    on_page: bool = False  # it is printed on the page that its label names
    notes: list[str] = []  # such as a computed column's formula
    sources: list[Source] = []
    parts: list["Working"] = []
