"""Makes matrices of what steps gave and of what is known about files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from agent.core.notation.amounts import find_amounts
from agent.core.notation.scales import SCALES, stated_scales
from agent.core.records import Cell, File, Step, Table
from agent.footnotes.axes import LEVELS, Categories
from agent.footnotes.matrices import Matrix, amount_in
from agent.footnotes.non_figures import label_spans, lies_within

_DIVISOR = re.compile(
    r"(?:/|\.div\(|\.divide\()\s*\(?(?:1e\+?0?(\d+)|10\s*\*\*\s*(\d+)|1((?:_?000)+)(?![\d_]))|\*\s*1e-0?(\d+)"
)
_A_FEW_ROWS = re.compile(r"\.(?:head|tail|sample)\(\d*\)\s*$")  # whose count says nothing
_ROW_NUMBER = re.compile(r"^\d{1,2}(?= {2,}\S)")
_EDGES = " \t:=,;|-–—()[]{}'\""


def step_matrices(step: Step, categories: Categories, scales: frozenset[float] = frozenset()) -> list[Matrix]:
    """Its result, then what it printed. `scales` are those of the tables that it read."""
    shared: dict[str, Any] = {"step": step, "categories": categories}
    shared["scales"] = scales | _scales_in(f"{step.code}\n{step.template}")
    grids = [
        Matrix("grid", grid.columns, grid.rows, grid.label_columns, grid=at, is_filled=grid.role == "filled", **shared)
        for at, grid in enumerate(step.grids)
    ]
    printed = [matrix for matrix, grid in zip(grids, step.grids, strict=True) if grid.role == "printed"]

    values = (text for _, text in _texts(step, "value"))
    lines = "\n".join([step.printed, *values]).splitlines()
    in_text = [row for line in lines for row in _numbers_on(line, printed)]
    filled: list[list[Cell]] = [
        [name, "", each.text] for name, text in _texts(step, "filled") for each in find_amounts(text)
    ]
    return [
        *grids,
        Matrix("text", ["", "", "value"], in_text, 2, **shared),
        Matrix("text", ["", "", "value"], filled, 2, is_filled=True, **shared),
    ]


def _texts(step: Step, role: str) -> Iterator[tuple[Cell, str]]:
    """The labelled values in that role that are text, and so may hold several numbers."""
    rows = (row for grid in step.grids if grid.role == role for row in grid.rows if row)
    return ((row[0], text) for row in rows if isinstance(text := row[-1], str) and not amount_in(text))


def step_facts(step: Step) -> Matrix:
    """What the step said about itself: row counts, and the numbers in its warnings and notes."""
    tables = [] if _A_FEW_ROWS.search(step.code or "") else list(step.tables.values())
    rows: list[list[Cell]] = [["result", "rows", grid.row_count] for grid in tables]
    rows += [[name, "rows", count] for name, count in step.tables_used.items()]
    rows += _numbers_in_notes([*step.warnings, *step.notes])
    return Matrix("facts", ["", "", "value"], rows, 2, step)


def file_matrices(file: File) -> list[Matrix]:
    """What the model was told of a file before any step."""
    counts = {"pages": file.page_count, "tables": file.database.table_count if file.database else len(file.tables)}
    rows: list[list[Cell]] = [["", what, count] for what, count in counts.items() if count]
    facts = Matrix("facts", ["", "", "value"], rows + _numbers_in_notes(file.notes), 2, file=file.name)
    return [*(matrix for table in file.tables for matrix in table_matrices(table, file.name)), facts]


def table_matrices(table: Table, file: str | None, step: Step | None = None) -> list[Matrix]:
    facts = _table_facts(table, file, step)
    if table.pages:  # Its values are on the page, which is the better source.
        return [replace(facts, rows=facts.rows[:2])]
    return [_set_aside_rows(table, file, step), facts]


def _table_facts(table: Table, file: str | None, step: Step | None) -> Matrix:
    rows: list[list[Cell]] = [[table.name, "rows", table.row_count], [table.name, "columns", len(table.columns)]]
    for column in table.columns:
        facts = {"blanks": column.blanks, "distinct": column.distinct, "min": column.minimum, "max": column.maximum}
        rows += [[column.name, name, value] for name, value in facts.items() if isinstance(value, int | float)]
        if column.type in ("integer", "number"):
            rows += [[column.name, "example", value] for value in column.values]
    for end, number in (("first", min(table.end_rows, default=0)), ("last", max(table.end_rows, default=0))):
        cells = zip(table.columns, table.end_rows.get(number, ()), strict=False)
        rows += [[column.name, end, cell] for column, cell in cells if isinstance(cell, int | float)]
    rows += _numbers_in_notes(table.notes)
    return Matrix("facts", ["", "", "value"], rows, 2, step, file=file, scales=table_scales(table))


def _set_aside_rows(table: Table, file: str | None, step: Step | None) -> Matrix:
    """A total that was kept out of the frame stays citable."""
    names = [column.name for column in table.columns]
    rows = [[row.label, *(_number_only(row.cells.get(name)) for name in names)] for row in table.set_aside]
    return Matrix("grid", ["", *names], rows, 1, step, file=file, scales=table_scales(table))


def table_scales(table: Table) -> frozenset[float]:
    stated = stated_scales("\n".join(column.name for column in table.columns))
    return frozenset(stated | ({SCALES[table.scale]} if table.scale in SCALES else set()))


def _number_only(cell: Cell) -> Cell:
    return None if isinstance(cell, str) else cell


def _scales_in(code: str) -> set[float]:
    """Code that divides by a million gives a result in millions."""
    powers = (found[1] or found[2] or found[4] or str(found[3].count("0")) for found in _DIVISOR.finditer(code))
    return {10.0 ** int(power) for power in powers if power in ("3", "6", "9", "12")}


def _numbers_on(line: str, printed: Sequence[Matrix]) -> Iterator[list[Cell]]:
    """In "North: revenue 5, orders 3", each number is labelled by the line's opening and by the words before it."""
    line = _ROW_NUMBER.sub("", line)
    amounts = list(find_amounts(line))
    labels = label_spans(line) if amounts else []
    opening, done = None, 0
    for amount in amounts:
        is_label = lies_within(amount, labels) and line[amount.end : amount.end + 1] != ""
        if is_label or (amount.start == 0 and line[amount.end : amount.end + 1] == ":"):
            continue
        words = " ".join(line[done : amount.start].split()).strip(_EDGES).replace(LEVELS, " ")
        if opening is None:
            opening, _, words = words.partition(": ")
        done = amount.end
        if not any(matrix.rounding_to(amount) for matrix in printed):  # a printed table is better evidence as a grid
            yield [opening, words, int(amount.text) if amount.is_bare else amount.text]


def _numbers_in_notes(notes: Sequence[str]) -> list[list[Cell]]:
    notes = [re.sub(r"^Line \d+: ", "", note) for note in notes]
    return [[note, "", amount.text] for note in notes for amount in find_amounts(note)]
