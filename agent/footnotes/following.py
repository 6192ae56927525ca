"""Follows a traced figure to its value after its step has run on other files."""

import math
from collections.abc import Iterable, Mapping, Sequence

from agent.core.notation.amounts import find_amounts
from agent.core.records import Cell, Change, Figure, File, Step
from agent.footnotes import formulas
from agent.footnotes.axes import LEVELS, Place
from agent.footnotes.collecting import file_matrices, step_facts, step_matrices
from agent.footnotes.figures import formula_fields, source_fields
from agent.footnotes.matching import percent_factor
from agent.footnotes.matrices import Matrix, number_in
from agent.footnotes.pages import pages_of


class _NoCounterpartError(Exception):
    """The source has no counterpart in the new result."""


def follow(figure: Figure, old: Step | None, new: Step | None) -> Change:
    """Finds the figure's value in the new step, by its row labels and column name and never by its position."""
    change = _followed(figure, old, new)
    files = dict.fromkeys(each.file for each in (figure, change.now) if each and each.page and each.file)
    return change.but(label=f"{' → '.join(files)}{LEVELS}{change.label}") if files else change


def new_rows(figure: Figure, old: Step, new: Step) -> list[str]:
    """The labels of rows that the figure's table has gained. A table that was cut short cannot tell."""
    source = _source(figure, old) if figure.cell else None
    if source is None or source[0].grid is None or old.grids[source[0].grid].row_count > len(source[0].rows):
        return []
    matrix, keys = source[0], _key_columns(source[0])
    try:
        other = _counterpart(matrix, old, new)
        columns = [_column(matrix, at, other) for at in keys]
    except _NoCounterpartError:
        return []
    known = {_row_name(row[at] for at in keys) for row in matrix.rows}
    names = dict.fromkeys(_row_name(row[at] for at in columns) for row in other.rows)
    return [name for name in names if name and name not in known]


def _followed(figure: Figure, old: Step | None, new: Step | None) -> Change:
    source = _source(figure, old) if old and figure.traced else None
    if old is None or source is None:
        where = "was read from a page" if figure.page else "is not a value that the step computed"
        problem = f"This figure {where}, so it has no new value."
        return Change(text=figure.text, label=_label(figure), step=figure.step, problem=problem)
    matrix, place = source
    change = Change(text=figure.text, label=matrix.label(place), step=old.number, old=matrix.value(place))
    change = change.but(to_percent=_to_percent(figure, change.old))
    try:
        if new is None or not new.ok:
            error = ((new and new.error) or "").strip().splitlines()
            raise _NoCounterpartError(f"failed: {error[0].removesuffix('.')}" if error else "did not run")
        if figure.page:
            found = _labelled(change.label, (s for s in _page_matrices(new, figure.page) if s.scales == matrix.scales))
        else:
            other = _counterpart(matrix, old, new)
            found = other, (_row(matrix, place[0], other), _column(matrix, place[1], other))
        if found is None or found[0].value(found[1]) is None:
            raise _NoCounterpartError("now gives no number there")
    except _NoCounterpartError as lost:
        return change.but(problem=f"Step {old.number} {lost}.")
    return _updated(change, *found, file=new.passages[0].file if figure.page else None, page=figure.page)


def follow_fact(figure: Figure, files: Iterable[File], renamed: Mapping[str, str]) -> Change:
    """Follows a figure from a file's profile, such as a row count. `renamed` gives files' and tables' new names."""
    name, old = renamed.get(figure.file or ""), number_in(figure.value)
    change = Change(text=figure.text, label=_label(figure), old=old, to_percent=_to_percent(figure, old))
    counts = {f"{a}{LEVELS}{of}": f"{b}{LEVELS}{of}" for a, b in renamed.items() for of in ("rows", "columns")}
    wanted = counts.get(change.label, change.label)  # a table's counts are labelled with its name
    found = _labelled(wanted, (matrix for file in files if file.name == name for matrix in file_matrices(file)))
    return _updated(change, *found, file=name) if found else change.but(problem="The new file has no such value.")


def follow_formula(figure: Figure, operands: Sequence[Change]) -> Change:
    """Computes a cited formula again, from what became of its operands."""
    old = number_in(figure.value)
    change = Change(text=figure.text, label=_label(figure), step=figure.step, old=old)
    change = change.but(to_percent=_to_percent(figure, old))
    if lost := next((each for each in operands if each.now is None), None):
        return change.but(problem=lost.problem)
    try:
        value = formulas.compute(figure.formula or "", [each.new or 0 for each in operands])
    except formulas.FormulaError:
        return change.but(problem="Its formula now has no value.")
    fields = formula_fields(figure.formula or "", value, [each.now for each in operands if each.now])
    text = change.formatted(value)
    return change.but(new=value, now=Figure(text=text, start=0, end=len(text), traced=True, basis="formula", **fields))


def _updated(change: Change, matrix: Matrix, place: Place, *, file: str | None, page: int | None = None) -> Change:
    value = matrix.value(place) or 0
    text, cell = change.formatted(value), matrix.address(place)
    now = Figure(text=text, start=0, end=len(text), traced=True, step=change.step, cell=cell, file=file, page=page)
    return change.but(new=value, now=now.but(**source_fields(matrix, place)))


def _to_percent(figure: Figure, value: float | None) -> int | None:
    return next((percent_factor(written, value) for written in find_amounts(figure.text)), None)


def _row_name(labels: Iterable[Cell]) -> str:
    return LEVELS.join(str(cell) for cell in labels if cell not in ("", None))


def _label(figure: Figure) -> str:
    return figure.label or figure.source or figure.text


def _labelled(label: str, matrices: Iterable[Matrix]) -> tuple[Matrix, Place] | None:
    """The value with this label, if only one has it."""
    found = [
        (matrix, place) for matrix in matrices for place in matrix.between(0, math.inf) if matrix.label(place) == label
    ]
    return found[0] if len(found) == 1 else None


def _page_matrices(step: Step, number: int) -> list[Matrix]:
    return [table.matrix for page in pages_of([step], []) if page.passage.page == number for table in page.tables]


def _matrices(step: Step) -> list[Matrix]:
    return [*step_matrices(step, {}), step_facts(step)]


def _source(figure: Figure, step: Step) -> tuple[Matrix, Place] | None:
    if figure.page:
        found, cited = _labelled(_label(figure), _page_matrices(step, figure.page)), number_in(figure.words)
        # A number outside the page's tables may have the same label as one inside.
        is_other = found and cited and not math.isclose(abs(found[0].value(found[1]) or 0), abs(cited), rel_tol=1e-5)
        return None if is_other else found
    for matrix in _matrices(step):
        if figure.cell and figure.cell.grid == matrix.grid:
            row, column = figure.cell.row, figure.cell.column
            return (
                (matrix, (row, column)) if 0 <= row < len(matrix.rows) and 0 <= column < len(matrix.columns) else None
            )
        if figure.cell is None and matrix.grid is None:  # printed text has no address, so goes by its label and value
            for place in ((row, len(matrix.headings) - 1) for row in range(len(matrix.rows))):
                if (matrix.label(place), matrix.value(place)) == (figure.label, number_in(figure.value)):
                    return matrix, place
    return None


def _counterpart(matrix: Matrix, old: Step, new: Step) -> Matrix:
    """The new matrix in the same role: the second printed table for the second printed table."""

    def role(one: Matrix, step: Step) -> str:
        return f"{one.kind} {one.is_filled}" if one.grid is None else step.grids[one.grid].role

    wanted = role(matrix, old)
    position = sum(grid.role == wanted for grid in old.grids[: matrix.grid or 0])
    peers = [other for other in _matrices(new) if role(other, new) == wanted]
    printed_in_a_loop = wanted == "printed" and len(peers) != sum(grid.role == wanted for grid in old.grids)
    if position >= len(peers) or printed_in_a_loop:
        raise _NoCounterpartError("now gives a result of another shape")
    return peers[position]


def _column(matrix: Matrix, column: int, other: Matrix) -> int:
    name = matrix.headings[column]
    namesakes = [at for at, heading in enumerate(other.headings) if heading == name]
    repeat = matrix.headings[:column].count(name)
    if repeat >= len(namesakes):
        raise _NoCounterpartError(f"has no column “{name}” now")
    return namesakes[repeat]


def _row(matrix: Matrix, row: int, other: Matrix) -> int:
    keys = _key_columns(matrix)
    wanted = [matrix.cell((row, at)) for at in keys]
    columns = [_column(matrix, at, other) for at in keys]
    found = _rows_with(other, columns, wanted)
    name = _row_name(wanted)
    if not found:
        raise _NoCounterpartError(f"has no row “{name}” now" if name else "gives no such value now")
    twins = _rows_with(matrix, keys, wanted)
    if len(found) == len(twins) and (len(found) == 1 or matrix.headings[-1] == "value"):  # a tuple keeps its order
        return found[twins.index(row)]
    raise _NoCounterpartError(f"has several rows for “{name}”" if name else "has no labels to tell its rows apart")


def _key_columns(matrix: Matrix) -> list[int]:
    """The index, or else the fewest leading labels that tell the rows apart: any others may well change."""
    keys = matrix.keys[: matrix.label_columns or 1]
    for at in matrix.keys[len(keys) :]:
        if len({tuple(row[key] for key in keys) for row in matrix.rows}) == len(matrix.rows):
            break
        keys.append(at)
    return keys


def _rows_with(matrix: Matrix, columns: list[int], labels: list[Cell]) -> list[int]:
    return [row for row in range(len(matrix.rows)) if [matrix.cell((row, at)) for at in columns] == labels]
