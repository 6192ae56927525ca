"""Some rows of a stored table, read a page at a time, so that a million cost no more to open than a few."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from agent.core.errors import NotFoundError
from agent.core.frames import open_table
from agent.core.records import Figure, Source, TableFile
from agent.core.records.reviews import ReviewRow


@dataclass(frozen=True)
class Rows:
    """Rows of a table, in the order in which to show them."""

    table: pa.Table
    positions: NDArray[Any]
    held: TableFile | None = None  # numbers the rows as their file does
    marked: str | None = None  # the column that was summed or picked
    computed: NDArray[Any] | None = None  # its values, where it is not the table's own

    @classmethod
    def of_result(cls, path: Path) -> Self:
        return cls(table := open_table(path), np.arange(table.num_rows))

    @classmethod
    def of(cls, source: Source, left_out_by: int | None = None) -> Self:
        """The source's rows, or those that the filter at that position left out."""
        if not ((selection := source.selection) and selection.held):
            raise NotFoundError("These rows cannot be opened.")
        table = open_table(selection.held.path)

        def mask(bits: bytes) -> NDArray[np.bool_]:
            if not bits:
                return np.ones(table.num_rows, bool)
            return np.unpackbits(np.frombuffer(bits, np.uint8), count=table.num_rows).view(bool)

        held = selection.held if source.table_rows is not None else None  # A database's rows have no numbers.
        stored = source.column if source.column in table.column_names else None
        if left_out_by is not None:
            before, after = [b"", *selection.after_filters][left_out_by : left_out_by + 2]
            return cls(table, np.flatnonzero(mask(before) & ~mask(after)), held, stored)
        repeated = np.frombuffer(selection.repeated, np.int32)
        positions = repeated if len(repeated) else np.flatnonzero(mask(selection.kept))
        if not selection.values:
            return cls(table, positions, held, stored)
        name = _unused(source.column or "value", table, "computed")
        return cls(table, positions, held, name, np.frombuffer(selection.values, np.float64))

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def is_on_pages(self) -> bool:
        return bool(self.held and self.held.origins and self.held.table.pages)

    @property
    def place_columns(self) -> list[str]:
        """What a page's first columns say of where each row is in its file."""
        return [*["page"] * self.is_on_pages, "row"] if self.held else []

    def numbers(self, most: int) -> list[int]:
        """The first rows' numbers in the file, each once."""
        is_in_order = self.positions.dtype == np.intp  # Only rows that repeat come in another type, and order.
        positions = self.positions if is_in_order else np.unique(self.positions)
        return self._origins(positions[:most])["row"].to_pylist()

    def total(self) -> float | None:
        """Of the marked column, if it holds numbers."""
        if self.computed is not None:
            return float(np.nansum(self.computed))
        kind = self.table[self.marked].type if self.marked else pa.null()
        if not (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
            return None
        return pc.sum(self.table[self.marked].take(self.positions), min_count=0).as_py()

    def page(self, start: int = 0, count: int | None = None) -> pa.Table:
        """Those rows, after their numbers in the file if they have any. With no count, all of them."""
        part = slice(start, None if count is None else start + count)
        page = self.table.take(positions := self.positions[part])
        if self.computed is not None:
            page = page.append_column(self.marked, pa.array(self.computed[part], from_pandas=True))
        if self.held is None:
            return page
        origins = self._origins(positions)
        for name in reversed(self.place_columns):
            page = page.add_column(0, _unused(name.title(), page, "in the file"), origins[name])
        return page

    def on_page(self, place: int) -> Figure:
        """Where the row at that place is printed. Only a row that was extracted names its file, and a cell's words."""
        (origin,) = self._origins(self.positions[place : place + 1]).to_pylist()
        found = Figure(text="", start=0, end=0, traced=True, page=origin["page"])
        if "record" not in origin:
            return found.but(words=origin["line"], line=origin["line"])
        cell = (row := ReviewRow.model_validate_json(origin["record"])).place(self.marked)
        return found.but(file=row.file, page=cell.page, words=cell.words, line=cell.line)

    def sorted(self, column: int, *, descending: bool) -> Self:
        """By that column of a page."""
        name = self.page(0, 0).column_names[column]
        own = self.table.select([name] if name in self.table.column_names else self.table.column_names[:1])
        keys = replace(self, table=own).page()
        values = keys[name] if name in keys.column_names else keys[column]
        order = pc.array_sort_indices(values.combine_chunks(), order="descending" if descending else "ascending")
        places = order.to_numpy()
        computed = None if self.computed is None else self.computed[places]
        return replace(self, positions=self.positions[places], computed=computed)

    def _origins(self, positions: NDArray[Any]) -> pa.Table:
        assert self.held
        if self.held.origins:
            return open_table(self.held.origins).take(positions)
        return pa.table({"row": positions + self.held.first_row})


def _unused(name: str, table: pa.Table, remark: str) -> str:
    return f"{name} ({remark})" if name in table.column_names else name
