"""Writes and opens tables as Arrow files, and converts results into flat pandas frames."""

from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import pandas as pd
import pyarrow as pa

from agent.core.disk import WINDOWS, replacing

# Marks a column whose blank slots hold NaN or NaT, so that pandas can use its values where they lie.
FILLED = {b"blanks": b"filled"}

_in_memory: WeakValueDictionary[tuple[Path, int, int], pa.Table] = WeakValueDictionary()


def write_table(table: pa.Table, path: Path) -> None:
    """Writes the table in one piece, laid out so that `open_frame` has next to nothing to copy."""
    table = pa.table(table.combine_chunks().columns, table.column_names)  # without any earlier marks
    for position, (field, column) in enumerate(zip(table.schema, table.columns, strict=True)):
        if column.null_count and (pa.types.is_floating(field.type) or pa.types.is_timestamp(field.type)):
            values = pa.py_buffer(column.to_numpy().view("uint8"))
            filled = pa.Array.from_buffers(field.type, len(column), [column.is_valid().chunk(0).buffers()[1], values])
            table = table.set_column(position, field.with_metadata(FILLED), filled)
    with replacing(path) as draft, pa.OSFile(str(draft), "wb") as sink, pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)


def open_table(path: Path) -> pa.Table:
    """Opens a table by mapping its file, so the cost does not grow with its size.

    Windows cannot delete a mapped file, and a page may keep a table for hours. There it is read into memory, once for
    all who hold it.
    """
    if not WINDOWS:
        return pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    status = path.stat()
    version = (path, status.st_ino, status.st_mtime_ns)
    if (table := _in_memory.get(version)) is None:
        table = _in_memory[version] = pa.ipc.open_file(path.read_bytes()).read_all()
    return table


def open_frame(source: Path | pa.Buffer) -> pd.DataFrame:
    """A read-only frame over a table's file, or its bytes. Keep it alive and change `frame.copy(deep=False)`."""
    table = open_table(source) if isinstance(source, Path) else pa.ipc.open_file(source).read_all()
    for position, (field, column) in enumerate(zip(table.schema, table.columns, strict=True)):
        if field.metadata == FILLED and column.num_chunks == 1:
            bare = pa.Array.from_buffers(field.type, len(column), [None, column.chunk(0).buffers()[1]])
            table = table.set_column(position, field, bare)
    return table.to_pandas(split_blocks=True)


def split_result(value: Any, name: str = "") -> tuple[list[tuple[str, Any]], Any]:
    """The tables and charts in a step's result, however nested, each with its name; and what is left, or None."""
    # Exported notebooks embed this function and the next, so they use nothing but pandas.
    kind = (type(value).__module__.partition(".")[0], type(value).__name__)  # by name, since imports are slow
    if kind == ("pandas", "Styler"):
        value = value.data
    elif kind[0] == "statsmodels" and hasattr(value, "summary_frame"):  # a forecast, with its intervals
        value = value.summary_frame()
    elif kind == ("statsmodels", "Summary") and isinstance(value.tables[0], pd.DataFrame):
        value = value.tables
    elif kind == ("statsmodels", "Summary"):  # whose tables hold terms under a header, or "R-squared:" and a value
        grids = [[[str(text).strip() for text in row] for row in part.data] for part in value.tables]
        facts = {key[:-1]: text for grid in grids for row in grid for key, text in zip(row, row[1:]) if key[-1:] == ":"}  # noqa: B905, RUF007
        terms = [pd.DataFrame(rows, columns=["term", *header[1:]]) for header, *rows in grids if not header[0]]
        value = {"terms": [each.set_index("term").apply(pd.to_numeric, errors="coerce") for each in terms], **facts}
    if isinstance(value, pd.DataFrame) and value.columns.empty:
        return [], "An empty table"
    if isinstance(value, pd.DataFrame | pd.Series) or kind == ("plotly", "Figure"):
        return [(name, value)], None
    if not isinstance(value, dict | list | tuple):
        return [], value
    is_dict = isinstance(value, dict)
    items = value.items() if isinstance(value, dict) else enumerate(value)
    split = {key: split_result(part, f"{name} {key}".strip() if is_dict else name) for key, part in items}
    if not (found := [each for inside, _ in split.values() for each in inside]):
        return [], value
    rest = {key: left for key, (_, left) in split.items() if left is not None}
    return found, (rest if is_dict else list(rest.values())) or None


def as_table(value: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """A result as the flat table that later steps see.

    An index that means something becomes the first columns. Names are distinct text, and each column has one type.
    """
    index = value.index
    nameless = isinstance(value, pd.Series) and value.name is None
    frame = value.to_frame("value" if nameless else value.name) if isinstance(value, pd.Series) else value
    numbered = index.names == [None] and (index.dtype.kind in "iu" or index.empty)
    # Unnamed numbers may be row numbers or keys, as from (a + b).value_counts(). A short table of bare amounts keeps
    # them, since it would mean nothing without its keys.
    in_order = isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1)
    may_be_keys = 1 < len(index) <= 100 and not in_order and all(dtype.kind in "iuf" for dtype in frame.dtypes)
    levels = [] if numbered and not may_be_keys else range(index.nlevels)
    unnamed = "index" if numbered else "label"
    found = [(unnamed if index.names[n] is None else index.names[n], index.get_level_values(n)) for n in levels]

    columns: dict[str, pd.Series] = {}
    for label, values in [*found, *frame.items()]:
        name = stem = " · ".join(str(part) for part in (label if isinstance(label, tuple) else [label]) if part != "")
        copies = 1
        while name in columns:
            copies += 1
            name = f"{stem}_{copies}"
        column = pd.Series(values).reset_index(drop=True)
        if isinstance(column.dtype, pd.CategoricalDtype | pd.SparseDtype):
            column = pd.Series(column.to_numpy())
        if column.dtype == object:
            kind = pd.api.types.infer_dtype(column)
            if kind in ("integer", "floating", "mixed-integer-float", "decimal"):
                column = pd.to_numeric(column)
            elif kind == "boolean":
                column = column.astype("boolean")
            elif kind == "date":
                column = pd.to_datetime(column, errors="coerce")
            else:
                column = column.infer_objects()
        if column.dtype.kind not in "biufmM":
            column = column.astype("str")
        columns[name] = column
    return pd.DataFrame(columns, copy=False)
