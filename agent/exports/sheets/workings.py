"""The Workings sheet: a live formula for each quoted figure, and under them the rows that the formulas use."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from agent.core.display.columns import ColumnFormat, excel_format
from agent.core.display.workings import rows_text
from agent.core.notation.amounts import find_amounts
from agent.core.records import Figure, Source, Working
from agent.exports.content import RowsUsed
from agent.exports.document import Note
from agent.exports.house import SOFT
from agent.exports.notes import in_plain_words
from agent.exports.sheets.excel import HEADER, ExcelWriter
from agent.exports.sheets.formulas import Block, formula_for, sources_in
from agent.exports.sheets.lists import Link, ListSheet, Number
from agent.exports.sheets.results import NO_CELLS, ROWS_PER_SHEET, from_file, looks_of

NAME = "Workings"
ABOUT = "Each value is a formula over the rows below. Change one of its rows, and the value follows."
NO_FIGURES = "The answers quote no figure, so there is nothing to work out."
COLUMNS, WIDTH = 8, 18
FIRST_FIGURE = 3  # its row
ABOVE_ROWS = 3  # a gap, a heading and a header
NO_FORMULA = "No formula: its rows do not give this value by arithmetic that Excel can repeat."
NO_ROWS = "No formula: there are no rows of a file behind it."
NO_ROOM = "No formula: its rows do not fit on this sheet."


def write_workings(writer: ExcelWriter, notes: Sequence[Note], find: Callable[[Working, Source], RowsUsed]) -> None:
    notes = [note for note in notes if note.figure.traced and not note.figure.is_given and note.figure.kind == "number"]
    layout = _Layout(find, FIRST_FIGURE + len(notes))
    sheet = ListSheet(writer, writer.workbook.add_worksheet(NAME), [WIDTH] * COLUMNS)
    sheet.heading(NAME, 14)
    sheet.line(ABOUT if notes else NO_FIGURES, font_color=f"#{SOFT}")
    header = ["Note", "Figure", "Value", "Rows", "How it is worked out"]
    sheet.section("", header, [_figure_row(note, layout) for note in notes])
    sheet.sheet.print_area(0, 0, sheet.row - 1, COLUMNS - 1)  # The rows could take hundreds of pages.
    for title, block in layout.blocks.values():
        _write_rows(sheet, title, block)


class _Layout:
    """Gives each set of rows its place, once, with the columns that any figure uses."""

    def __init__(self, find: Callable[[Working, Source], RowsUsed], next_row: int) -> None:
        self._find, self._next_row = find, next_row
        self._found: dict[tuple[int, int], Block | None] = {}
        self.blocks: dict[object, tuple[str, Block]] = {}

    def place(self, working: Working, source: Source) -> Block | None:
        if (identity := (id(working), id(source))) not in self._found:
            self._found[identity] = self._placed(working, source)
        return self._found[identity]

    def _placed(self, working: Working, source: Source) -> Block | None:
        if not (chosen := source.selection) or not chosen.held or (source.row_count or 0) > ROWS_PER_SHEET:
            return None
        rows = self._find(working, source)
        key = source.table, chosen.kept, chosen.repeated, chosen.values
        if key not in self.blocks:
            if (end := self._next_row + ABOVE_ROWS + rows.table.num_rows) > ROWS_PER_SHEET:
                return None
            title = rows_text(source) + (f", where {' and '.join(source.filters)}" if source.filters else "")
            self.blocks[key] = in_plain_words(title), Block(rows, self._next_row + ABOVE_ROWS)
            self._next_row = end
        title, block = self.blocks[key]
        table = block.rows.table
        for name in (name for name in rows.table.column_names if name not in block.rows.table.column_names):
            table = table.append_column(name, rows.table[name])
        self.blocks[key] = title, (block := replace(block, rows=RowsUsed(table, rows.marked)))
        return block


def _figure_row(note: Note, layout: _Layout) -> list[object]:
    figure, working = note.figure, note.working
    sources = list(sources_in(working)) if working else []
    blocks = [layout.place(*each) for each in sources]
    term = formula_for(working, layout.place) if working else None
    first = next(filter(None, blocks), None)
    link = first and Link(NAME, first.first_row - 1, text=f"From row {first.first_row + 1:,}")
    if figure.page and not sources:
        return [note.number, figure.text, None, None, note.text]
    if term:
        return [note.number, figure.text, value_of(figure, float(term.value), term.text), link, note.text]
    has_rows = any(source.selection and source.selection.held for _, source in sources)
    reason = NO_ROWS if not has_rows else NO_FORMULA if all(blocks) else NO_ROOM
    return [note.number, figure.text, value_of(figure), link, f"{note.text} {reason}"]


def value_of(figure: Figure, value: float | None = None, formula: str = "") -> Number | None:
    """The value behind a figure, in the figure's own unit."""
    value = figure.value if value is None and isinstance(figure.value, int | float) else value
    if value is None:
        return None
    form = ColumnFormat("quantity", 0 if value % 1 == 0 and "." not in figure.text else 2 if abs(value) >= 10 else 4)
    written = next((abs(amount.value) for amount in find_amounts(figure.text) if amount.percent), None)
    if written:
        is_fraction = abs(written - abs(value) * 100) < abs(written - abs(value))
        form = replace(form, decimals=2, to_percent=100 if is_fraction else 1)
    # "€2.36M" may stand on a value that is already in millions, which is no amount in euros.
    is_scaled = any(abs(amount.value) > 100 * abs(value) > 0 for amount in find_amounts(figure.text))
    currency = figure.style.currency if figure.style and not is_scaled else ""
    return Number(value, excel_format(replace(form, currency=currency)), formula)


def _write_rows(listing: ListSheet, title: str, block: Block) -> None:
    writer, sheet, rows = listing.writer, listing.sheet, from_file(block.rows.table, NO_CELLS)
    forms = [ColumnFormat("code", 0), *rows.formats[1:]]
    listing.heading(title, 10)
    for column, name in enumerate(rows.names):
        side = {"align": "right"} if forms[column].kind == "quantity" else {}
        writer.write(sheet, listing.row, column, name, writer.style(**HEADER, **side))
    style = cache(lambda column, kind: writer.style(**looks_of(kind, forms[column])))
    for row, values in enumerate(rows.rows, block.first_row):
        for column, value in enumerate(values):
            kind: type = type(value)
            writer.write(sheet, row, column, value, style(column, kind), rows.names[column])
    listing.row = block.first_row + rows.row_count
