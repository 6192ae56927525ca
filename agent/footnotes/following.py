"""Follows a traced figure to its value after its step has run on other files."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice

from agent.core.notation.amounts import find_amounts
from agent.core.notation.numbers import format_number
from agent.core.notation.periods import months_between, period_of
from agent.core.records import Cell, Change, Figure, File, Step
from agent.footnotes import formulas
from agent.footnotes.axes import LEVELS, Place
from agent.footnotes.collecting import file_matrices, step_facts, step_matrices
from agent.footnotes.figures import formula_fields, source_fields
from agent.footnotes.leaders import (
    changed_names,
    changed_prints,
    holds_named_values,
    is_winner,
    leader,
    name_beside,
    row_name,
)
from agent.footnotes.matching import percent_factor
from agent.footnotes.matrices import Matrix, amount_in, number_in
from agent.footnotes.pages import pages_of
from agent.footnotes.row_keys import key_columns, label_at, label_columns, table_name

Relabelled = Mapping[str, Cell]  # what stands in the place of a label that is gone: another file, or a new setting
_FEW_PERIODS = 3
_SHORT_RESULT = 40  # values
_REMARK = re.compile(r" \(was .*, now .*\)$")


class _NoCounterpartError(Exception):
    """The source has no counterpart in the new result."""


def follow(figure: Figure, old: Step | None, new: Step | None, relabelled: Relabelled | None = None) -> Change:
    """Finds the figure's value in the new step, by its row labels and column name and never by its position."""
    change = _followed(figure, old, new, relabelled or {})
    if change.new is None and old and new and new.ok:  # A row that left the top three may be in the table of all.
        found = (_followed(each, old, new, relabelled or {}) for each in _twins(figure, old))
        change = next((each for each in found if each.new is not None), change)
    files = dict.fromkeys(each.file for each in (figure, change.now) if each and each.page and each.file)
    return change.but(label=f"{' → '.join(files)}{LEVELS}{change.label}") if files else change


def follow_result(old: Step, new: Step, relabelled: Relabelled) -> list[Change]:
    """Each value of a short result that the new one has too, for a step that no answer quotes."""
    shown = (each for each in step_matrices(old, {}) if each.grid is None or old.grids[each.grid].role != "chart")
    cells = (
        (matrix, place)
        for matrix in shown
        for place in sorted(matrix.between(0, math.inf))
        if not matrix.is_filled and place[1] not in label_columns(matrix)
    )
    if len(values := list(islice(cells, _SHORT_RESULT + 1))) > _SHORT_RESULT:
        return []
    figures = (_updated(Change(text="", label="", step=old.number), *each, file=None).now for each in values)
    changes = (follow(figure, old, new, relabelled) for figure in figures if figure)
    return [change for change in changes if change.new is not None]


def follow_label(change: Change, new: Step) -> Change | None:
    """Finds a value by its label alone, where its step has been changed or gave none last time."""
    label = _REMARK.sub("", change.label)
    found = [(matrix, place) for matrix, place in _values_in(new, label) if label_at(matrix, place) == label]
    is_one_value = len({matrix.value(place) for matrix, place in found}) == 1
    return _updated(change.but(label=label, problem=None), *found[0], file=None) if is_one_value else None


def labelled_between(step: Step, low: float, high: float) -> Iterator[tuple[str, float]]:
    """The step's values of that size, with their labels."""
    for matrix in _matrices(step):
        yield from ((label_at(matrix, place), matrix.value(place) or 0) for place in matrix.between(low, high))


def new_rows(figure: Figure, old: Step, new: Step) -> list[str]:
    """The labels of rows that the figure's table has gained. A table that was cut short cannot tell."""
    source = _source(figure, old) if figure.cell else None
    if source is None or source[0].grid is None or old.grids[source[0].grid].row_count > len(source[0].rows):
        return []
    matrix, keys = source[0], key_columns(source[0])
    try:
        other = _counterpart(matrix, old, new)
        columns = [_column(matrix, at, other) for at in keys]
    except _NoCounterpartError:
        return []
    if matrix.is_filled or _is_another_list(matrix, other):
        return []
    known = set(_row_names(matrix, keys))
    if len(keys) == 1:
        known |= {str(each) for each in _next_periods(matrix.columns[keys[0]], other.columns[columns[0]]).values()}
    return [name for name in _row_names(other, columns) if name and name not in known]


def _row_names(matrix: Matrix, keys: list[int]) -> list[str]:
    return list(dict.fromkeys(row_name(matrix, (row, 0), keys) for row in range(len(matrix.rows))))


def _is_another_list(matrix: Matrix, other: Matrix) -> bool:
    """Whether none of several rows is left, as with each month's invoices. No row is then news."""
    before, after = (_row_names(each, key_columns(each)) for each in (matrix, other))
    return len(before) > 1 and set(before).isdisjoint(after)


def changed_winners(figures: Iterable[Figure], old: Step, new: Step) -> list[str]:
    """A sentence for each name that the step gives in another's place, and each cited column with a new leader."""
    cited = {(each.cell.grid, each.cell.column) for each in figures if each.cell and each.step == old.number}
    said: dict[tuple[Cell, Cell], str] = {}
    for matrix in (each for each in _matrices(old) if each.grid is not None):
        try:
            other = _counterpart(matrix, old, new)
            if holds_named_values(matrix):
                for key, was, now in changed_names(matrix, other):
                    if not matrix.is_filled:
                        said.setdefault((was, now), f"{key or 'the result'} is {now} now, where it was {was}")
                    elif is_winner(was) and is_winner(now) and not any(f"{now}" in str(pair[1]) for pair in said):
                        said[was, now] = f"the answer now names {now}, where it named {was}"
            for at in (at for grid, at in sorted(cited) if grid == matrix.grid and not holds_named_values(matrix)):
                was, now = leader(matrix, at), leader(other, _column(matrix, at, other))
                measure = " in ".join(filter(None, [matrix.headings[at], table_name(matrix, at)]))
                if was and now and was != now and not _is_another_list(matrix, other):
                    said.setdefault((was, now), f"{now} has the highest {measure} now, where it was {was}")
        except _NoCounterpartError:
            continue
    printed = [f"“{now}” is printed now, where it was “{was}”" for was, now in changed_prints(old, new)]
    return [f"In step {old.number}, {words}." for words in [*said.values(), *printed]]


def _followed(figure: Figure, old: Step | None, new: Step | None, relabelled: Relabelled) -> Change:
    source = _source(figure, old) if old and figure.traced else None
    if old is None or source is None:
        where = "was read from a page" if figure.page else "is not a value that the step computed"
        problem = f"This figure {where}, so it has no new value."
        return Change(text=figure.text, label=_label(figure), step=figure.step, problem=problem)
    matrix, place = source
    is_on_page, file = _is_on_page(figure, old), _file_in_its_place(figure, old, new) if new else None
    label = matrix.label(place) if is_on_page else label_at(matrix, place)
    change = Change(text=figure.text, label=label, step=old.number, old=matrix.value(place))
    change = change.but(to_percent=_to_percent(figure, change.old))
    try:
        if new is None or not new.ok:
            error = ((new and new.error) or "").strip().splitlines()
            raise _NoCounterpartError(f"failed: {error[0].removesuffix('.')}" if error else "did not run")
        if is_on_page:
            on_page = _page_matrices(new, figure.page or 0, file)
            found = _labelled(label, (each for each in on_page if each.scales == matrix.scales))
        else:
            other = _counterpart(matrix, old, new)
            column = _column(matrix, place[1], other, relabelled)
            found = other, (_row(matrix, place[0], other, relabelled, column), column)
            change = change.but(label=label + _remark(matrix, place, *found))
        if found is None or found[0].value(found[1]) is None:
            raise _NoCounterpartError("now gives no number there")
    except _NoCounterpartError as lost:
        return change.but(problem=f"Step {old.number} {lost}.")
    if is_on_page:
        return _updated(change, *found, file=file, page=figure.page)
    return _updated(change, *found, file=None)


def _twins(figure: Figure, step: Step) -> Iterator[Figure]:
    """The figure as if it cited each other table that has the same value under the same row and column."""
    source = _source(figure, step) if figure.cell and figure.traced else None
    if source and key_columns(source[0]) and (value := source[0].value(source[1])):
        for matrix in (each for each in _matrices(step) if each.grid not in (None, source[0].grid)):
            for place in matrix.between(abs(value), abs(value)):
                if label_at(matrix, place).split(": ")[-1] == label_at(*source).split(": ")[-1]:
                    yield figure.but(cell=matrix.address(place))


def _remark(matrix: Matrix, place: Place, other: Matrix, now: Place) -> str:
    """Says where the value is no longer of the same thing: " (was Tech, now Office)"."""
    if holds_named_values(matrix):
        beside = name_beside(matrix, place[0])
        pairs = [(each.old, each.new) for each in changed_names(matrix, other) if each.key == beside]
        pairs += [(matrix.cell((place[0], 0)), other.cell((now[0], 0)))]
    else:
        places = {heading: at for at, heading in enumerate(other.headings)}
        named = [at for at in label_columns(matrix) if matrix.kind == "grid" and matrix.headings[at] in places]
        pairs = [(matrix.cell((place[0], at)), other.cell((now[0], places[matrix.headings[at]]))) for at in named]
        pairs += [(matrix.headings[place[1]], other.headings[now[1]])]
    moved = [pair for pair in pairs if pair[0] != pair[1]]
    was, is_now = (LEVELS.join(str(pair[side]) for pair in moved) for side in (0, 1))
    return f" (was {was}, now {is_now})" if moved else ""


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


def _label(figure: Figure) -> str:
    return figure.label or figure.source or figure.text


def _labelled(label: str, matrices: Iterable[Matrix]) -> tuple[Matrix, Place] | None:
    """The value with this label, if only one has it."""
    found = [
        (matrix, place) for matrix in matrices for place in matrix.between(0, math.inf) if matrix.label(place) == label
    ]
    return found[0] if len(found) == 1 else None


def _file_in_its_place(figure: Figure, old: Step, new: Step) -> str | None:
    """A comparison has pages of two files."""
    before, after = (dict.fromkeys(passage.file for passage in step.passages) for step in (old, new))
    return dict(zip(before, after, strict=True)).get(figure.file or "") if len(before) == len(after) else None


def _page_matrices(step: Step, number: int, file: str | None) -> list[Matrix]:
    pages = (page for page in pages_of([step], []) if (page.passage.file, page.passage.page) == (file, number))
    return [table.matrix for page in pages for table in page.tables]


def _matrices(step: Step) -> list[Matrix]:
    *matrices, in_filled_text = step_matrices(step, {})
    return [*matrices, replace(in_filled_text, rows=list(_listed_in_filled_text(step))), step_facts(step)]


def _listed_in_filled_text(step: Step) -> Iterator[list[Cell]]:
    """Each number in a text that the code joined, such as "Tech (58,453), Office (40,765)", with its own words."""
    for name, text in (row[:2] for grid in step.grids if grid.role == "filled" for row in grid.rows if row[1:]):
        for item in re.split(r"[,;] |\n| and ", text) if isinstance(text, str) and not amount_in(text) else ():
            amounts = [each.text for each in find_amounts(re.sub(r"^\d+[.)] ", "", item))]
            words = reduce(lambda rest, amount: rest.replace(amount, "", 1), amounts, item)
            yield from ([name, " ".join(re.findall(r"\w+", re.sub(r"^\d+[.)] ", "", words))), each] for each in amounts)


def _values_in(step: Step, label: str) -> Iterator[tuple[Matrix, Place]]:
    """The values that may have that label. Only a row whose first key is in it is worth a closer look."""
    for matrix in _matrices(step):
        first = [] if matrix.is_filled else key_columns(matrix)[:1]
        for place in matrix.between(0, math.inf):
            if row_name(matrix, place, first)[:80] in label:
                yield matrix, place


def _is_on_page(figure: Figure, step: Step) -> bool:
    """A cell of a table that was made from documents has a page too, but is followed as a cell."""
    return bool(figure.page) and not (figure.cell and step.grids)


def _source(figure: Figure, step: Step) -> tuple[Matrix, Place] | None:
    if _is_on_page(figure, step):
        found = _labelled(_label(figure), _page_matrices(step, figure.page or 0, figure.file))
        cited = number_in(figure.words)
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
    if name := matrix.grid is not None and old.grids[matrix.grid].name:
        peers, position = [other for other in peers if new.grids[other.grid or 0].name == name], 0
    printed_in_a_loop = wanted == "printed" and len(peers) != sum(grid.role == wanted for grid in old.grids)
    if position >= len(peers) or printed_in_a_loop:
        raise _NoCounterpartError("now gives a result of another shape")
    return peers[position]


def _column(matrix: Matrix, column: int, other: Matrix, relabelled: Relabelled | None = None) -> int:
    name = matrix.headings[column]
    wanted = name if relabelled is None else str(_successor(name, matrix.headings, other.headings, relabelled))
    namesakes = [at for at, heading in enumerate(other.headings) if heading == wanted]
    repeat = matrix.headings[:column].count(name)
    if repeat >= len(namesakes):
        raise _NoCounterpartError(f"has no column “{name}” now")
    return namesakes[repeat]


def _row(matrix: Matrix, row: int, other: Matrix, relabelled: Relabelled, column: int) -> int:
    keys = key_columns(matrix)
    labels, columns = [matrix.cell((row, at)) for at in keys], [_column(matrix, at, other) for at in keys]
    name = row_name(matrix, (row, 0), keys)
    axes = zip(labels, keys, columns, strict=True) if other.rows else ()
    wanted = [_successor(label, matrix.columns[a], other.columns[b], relabelled) for label, a, b in axes]
    if not (found := _rows_with(other, columns, wanted)):
        lost = f"has no row “{name}” now" if name else "gives no such value now"
        if name and len(matrix.rows) == len(other.rows) == 1 and (value := other.value((0, column))) is not None:
            lost += f". In its place is “{row_name(other, (0, 0), columns)}”, with {format_number(value)}"
        raise _NoCounterpartError(lost)
    twins = _rows_with(matrix, keys, labels)
    is_tuple = list(matrix.headings[-2:]) in (["label", "value"], ["", "value"])  # which keeps its order
    if len(found) == len(twins) and (len(found) == 1 or is_tuple):
        return found[twins.index(row)]
    raise _NoCounterpartError(f"has several rows for “{name}”" if name else "has no labels to tell its rows apart")


def _successor(label: Cell, old: Sequence[Cell], new: Sequence[Cell], relabelled: Relabelled) -> Cell:
    """The period that follows the label, or the label itself if it is still there, or what was put in its place."""
    if period_of(label) and (following := _next_periods(old, new).get(label)) is not None:
        return following
    given = None if label in new else relabelled.get(str(label))
    return label if given is None else next((each for each in new if str(each) == str(given)), label)


def _next_periods(old: Sequence[Cell], new: Sequence[Cell]) -> dict[Cell, Cell]:
    """Each period's successor, where a few have all moved on together, as this month and last do."""
    before, after = ({period.start: each for each in set(side) if (period := period_of(each))} for side in (old, new))
    if not 0 < len(before) == len(after) <= _FEW_PERIODS:
        return {}
    pairs = list(zip(sorted(before), sorted(after), strict=True))
    are_months = all(day.day == 1 or day.day >= 28 for pair in pairs for day in pair)
    is_together = len(pairs) == 1 or (are_months and len({months_between(*pair) for pair in pairs}) == 1)
    return {before[was]: after[now] for was, now in pairs} if is_together else {}


def _rows_with(matrix: Matrix, columns: list[int], labels: list[Cell]) -> list[int]:
    return [row for row in range(len(matrix.rows)) if [matrix.cell((row, at)) for at in columns] == labels]
