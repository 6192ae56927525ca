"""Describes tables to the model within a budget. Whatever comes from a file is quoted, so that it stays data."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent.core.display.wording import counted
from agent.core.records import Cell, Column, Table
from agent.core.records.files import GRID, SET_ASIDE
from agent.reading.tables.wording import quoted, shortened

_MORE = "Some detail is left out: `load_dataset` gives the rest."
_LONGEST_NAME = 300
_MOST_SET_ASIDE = 30


class Detail(NamedTuple):
    values: int  # of a category
    notes: int
    columns: str  # "lines", "types" (names grouped by type) or "none"
    has_rows: bool = False  # the first and last


_DETAILS = (
    Detail(1000, 1000, "lines", True),
    Detail(12, 30, "lines", True),
    Detail(12, 12, "lines"),
    Detail(3, 6, "lines"),
    Detail(0, 6, "types"),
    Detail(0, 2, "types"),
)


def describe_tables(tables: Sequence[Table], budget: int = 6000) -> str:
    """At most `budget` characters. Small tables keep their detail while large ones give way."""
    full = ["\n".join(_lines(table, _DETAILS[0])) for table in tables]
    if len(text := "\n\n".join(full)) <= budget:
        return text
    left, described = budget - len(_MORE), {}
    spare = left - sum(len(_heading(table)) + 2 for table in tables)
    if spare < 0:
        names = _fitted(f"{counted(len(tables), 'table')}: ", [table.name for table in tables], left - 1)
        return f"{names}\n"[: max(left, 0)] + _MORE[:budget]
    for done, at in enumerate(sorted(range(len(tables)), key=lambda at: len(full[at]))):
        heading = len(_heading(tables[at]))
        described[at] = _within(tables[at], heading + spare // (len(tables) - done))
        spare -= len(described[at]) - heading
    return "\n\n".join([*(described[at] for at in range(len(tables))), _MORE])


def _within(table: Table, budget: int) -> str:
    for detail in _DETAILS:
        if len(text := "\n".join(_lines(table, detail))) <= budget:
            return text
    heading = _heading(table)
    notes = "".join(f"\n{line}" for line in _remarks(table, 2))
    notes = notes if len(notes) * 2 <= budget - len(heading) else ""
    names = [quoted(column.name, _LONGEST_NAME) for column in table.columns]
    return heading + _fitted("\nColumns: ", names, budget - len(heading) - len(notes)) + notes


def _fitted(opening: str, items: list[str], budget: int) -> str:
    """As many items as fit, and a count of the others."""
    room, shown = budget - len(opening) - len(f"and {len(items):,} more"), 0
    while shown < len(items) and (room := room - len(items[shown]) - 2) >= 0:
        shown += 1
    rest = [f"and {len(items) - shown:,} more"] if shown < len(items) else []
    return opening + ", ".join(items[:shown] + rest) if shown else ""


def _heading(table: Table) -> str:
    place = f" (sheet {quoted(table.sheet)})" if table.sheet and table.part else ""
    place += f" (page {', '.join(map(str, table.pages))})" if table.pages else ""
    scale = f", figures in {table.scale}s" if table.scale else ""
    size = f"{counted(table.row_count, 'row')}, {counted(len(table.columns), 'column')}"
    return f"Table `{table.name}`{place}: {size}{scale}"


def _lines(table: Table, detail: Detail) -> Iterator[str]:
    yield _heading(table)
    if detail.columns == "lines":
        yield from (_column_line(column, detail.values) for column in table.columns)
    else:
        for kind in dict.fromkeys(column.type for column in table.columns):
            names = (quoted(column.name, _LONGEST_NAME) for column in table.columns if column.type == kind)
            yield f"- {kind}: {', '.join(names)}"
    for number, cells in table.end_rows.items() if detail.has_rows else ():
        shown = (quoted(cell, 40) if isinstance(cell, str) else _extreme(cell) for cell in cells)
        yield f"Row {number}: {', '.join(shown)}"
    yield from _remarks(table, detail.notes)


def _column_line(column: Column, most_values: int) -> str:
    facts = [str(column.type)]
    if column.unit:
        facts.append("percent as a fraction (12% is 0.12)" if column.unit == "%" else f"in {quoted(column.unit, 10)}")
    if column.blanks:
        facts.append(f"{column.blanks:,} blank")
    if column.minimum is not None:
        facts.append(f"{_extreme(column.minimum)} to {_extreme(column.maximum)}")
    if column.values:
        shown = column.values[:most_values]
        if len(shown) == column.distinct:
            facts.append(f"values {', '.join(quoted(value, 100) for value in shown)}")
        else:
            count = f"{column.distinct:,}" if column.distinct else "many"
            facts.append(f"{count} distinct, such as {', '.join(quoted(value, 40) for value in shown)}")
    return f"- {quoted(column.name, _LONGEST_NAME)}: {'; '.join(facts)}"


def _extreme(value: Cell) -> str:
    return f"{value:.12g}" if isinstance(value, float) else "blank" if value is None else str(value)


def _remarks(table: Table, most: int) -> Iterator[str]:
    """Notes that change an answer come first: open questions and failed tie-outs, then totals."""
    questions = {doubt.question for doubt in table.doubts} | {each.detail for each in table.tie_outs if not each.ties}
    notes = sorted(table.notes, key=lambda note: (note not in questions, "total" not in note.lower()))
    yield from (f"Note: {shortened(' '.join(note.split()), 600)}" for note in notes[:most])
    if len(notes) > most:
        yield f"({counted(len(notes) - most, 'more note')})"
    if table.set_aside and most > 2:
        yield (
            f"Totals and other rows set aside are in `{table.name}{SET_ASIDE}` (row, kind, label, then these columns); "
            f"the sheet as saved is `{table.name}{GRID}`."
        )
    with_figures = [row for row in table.set_aside if any(isinstance(cell, int | float) for cell in row.cells.values())]
    for row in with_figures[: min(most // 3, _MOST_SET_ASIDE)]:
        figures = [f"{quoted(name)} {_extreme(v)}" for name, v in row.cells.items() if isinstance(v, int | float)]
        yield _fitted(f"Set aside, not in the table: row {row.row} {quoted(row.label)}: ", figures, 600)
