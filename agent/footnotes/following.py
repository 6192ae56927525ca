"""Follows a traced figure to its value after its step has run on other files."""

from agent.footnotes.axes import LEVELS, Place
from agent.footnotes.collecting import step_facts, step_sheets
from agent.footnotes.sheets import Sheet
from agent.records import Cell, Change, Figure, Step


class _LostError(Exception):
    """The source has no counterpart in the new result."""


def follow(figure: Figure, old: Step, new: Step | None) -> Change:
    """Goes by the source's row labels and column name, never by its position."""
    source = _source(figure, old)
    if source is None:
        where = "was read from a page" if figure.page else "is not a value that the step computed"
        label = (figure.source or figure.text).rsplit(" = ", 1)[0]
        return Change(
            text=figure.text, label=label, step=old.number, problem=f"This figure {where}, so it has no new value."
        )
    sheet, place = source
    change = Change(text=figure.text, label=sheet.label(place), step=old.number, old=sheet.value(place))
    if new is None or not new.ok:
        cause = (
            f"failed: {new.error.strip().splitlines()[-1]}"
            if new and new.error and new.error.strip()
            else "did not run."
        )
        return change.but(problem=f"Step {old.number} {cause}")
    try:
        other = _counterpart(sheet, old, new)
        value = other.value((_row(sheet, place[0], other), _column(sheet, place[1], other)))
    except _LostError as lost:
        return change.but(problem=f"Step {old.number} {lost}.")
    return change.but(new=value, problem=f"Step {old.number} now gives no number there." if value is None else None)


def _sheets(step: Step) -> list[Sheet]:
    return [*step_sheets(step, {}), step_facts(step)]


def _source(figure: Figure, step: Step) -> tuple[Sheet, Place] | None:
    for sheet in _sheets(step) if figure.traced and figure.page is None else []:
        if figure.cell and figure.cell.grid == sheet.grid:
            row, column = figure.cell.row, figure.cell.column
            return (sheet, (row, column)) if 0 <= row < len(sheet.rows) and 0 <= column < len(sheet.columns) else None
        if figure.cell is None and sheet.grid is None:  # printed text has no address, but its source names it
            for place in ((row, len(sheet.headings) - 1) for row in range(len(sheet.rows))):
                if sheet.source(place) == figure.source:
                    return sheet, place
    return None


def _counterpart(sheet: Sheet, old: Step, new: Step) -> Sheet:
    """The new sheet in the same role: the second printed table for the second printed table."""

    def role(one: Sheet, step: Step) -> str:
        return one.kind if one.grid is None else step.grids[one.grid].role

    wanted = role(sheet, old)
    position = sum(grid.role == wanted for grid in old.grids[: sheet.grid or 0])
    peers = [other for other in _sheets(new) if role(other, new) == wanted]
    printed_in_a_loop = wanted == "printed" and len(peers) != sum(grid.role == wanted for grid in old.grids)
    if position >= len(peers) or printed_in_a_loop:
        raise _LostError("now gives a result of another shape")
    return peers[position]


def _column(sheet: Sheet, column: int, other: Sheet) -> int:
    name = sheet.headings[column]
    namesakes = [at for at, heading in enumerate(other.headings) if heading == name]
    repeat = sheet.headings[:column].count(name)
    if repeat >= len(namesakes):
        raise _LostError(f"has no column “{name}” now")
    return namesakes[repeat]


def _row(sheet: Sheet, row: int, other: Sheet) -> int:
    keys = _identifying(sheet)
    wanted = [sheet.cell((row, at)) for at in keys]
    columns = [_column(sheet, at, other) for at in keys]
    found = _rows_with(other, columns, wanted)
    name = LEVELS.join(str(cell) for cell in wanted if cell not in ("", None))
    if not found:
        raise _LostError(f"has no row “{name}” now" if name else "gives no such value now")
    twins = _rows_with(sheet, keys, wanted)
    if len(found) == len(twins) and (len(found) == 1 or sheet.headings[-1] == "value"):  # a tuple keeps its order
        return found[twins.index(row)]
    raise _LostError(f"has several rows for “{name}”" if name else "has no labels to tell its rows apart")


def _identifying(sheet: Sheet) -> list[int]:
    """The index, or else the fewest leading labels that tell the rows apart: any others may well change."""
    keys = sheet.keys[: sheet.label_columns or 1]
    for at in sheet.keys[len(keys) :]:
        if len({tuple(row[key] for key in keys) for row in sheet.rows}) == len(sheet.rows):
            break
        keys.append(at)
    return keys


def _rows_with(sheet: Sheet, columns: list[int], labels: list[Cell]) -> list[int]:
    return [row for row in range(len(sheet.rows)) if [sheet.cell((row, at)) for at in columns] == labels]
