"""Finds the names that stand beside a step's figures, so that a changed winner is said."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agent.core.notation.periods import period_of
from agent.core.records import Cell, Step
from agent.footnotes.axes import LEVELS, Place, is_total
from agent.footnotes.matrices import Matrix, number_in
from agent.footnotes.non_figures import LABEL_NOUNS
from agent.footnotes.row_keys import cell_names, key_columns

_NAMES_A_ROW = re.compile(rf"(?i).*(?:\bidxm(?:ax|in)\(\)|\.index\[-?\d+\]|\.name)|(?:.*[_ ])?(?:{LABEL_NOUNS})")
_LONGEST_NAME = 60
_CHOSEN_WORD = re.compile(r" if .* else |^plural\(")


class Renaming(NamedTuple):
    key: Cell  # of the row that holds the name
    old: Cell
    new: Cell


def changed_names(old: Matrix, new: Matrix) -> list[Renaming]:
    """In a list of named values, the names that are others now: `top` was Tech, and is Office."""
    now = {row[0]: row[-1] for row in new.rows}
    names = ((row[0], row[-1]) for row in old.rows if names_a_row(row[0], row[-1]))
    return [Renaming(key, name, now[key]) for key, name in names if now.get(key, name) != name]


def name_beside(matrix: Matrix, row: int) -> Cell:
    """The key of the name that a value goes with: the nearest in its sentence, or else in its list."""
    rows = list(range(len(matrix.rows)))
    if matrix.is_filled and matrix.step:
        rows = next((each for each in _sentences(matrix.step) if row in each), [row])
    place = rows.index(row)
    nearest = [*reversed(rows[:place]), *rows[place + 1 :]]
    return next((matrix.rows[at][0] for at in nearest if names_a_row(matrix.rows[at][0], matrix.rows[at][-1])), None)


def holds_named_values(matrix: Matrix) -> bool:
    """Whether each row is a value of its own, as a dict's are, or those of one row that was taken out of a table."""
    is_mixed = len(matrix.columns) == 2 and len({isinstance(cell, str) for cell in matrix.columns[1] if cell}) > 1
    return matrix.kind == "grid" and (matrix.is_a_list or (is_mixed and matrix.label_columns == 1))


def leader(matrix: Matrix, column: int) -> str | None:
    """The label of the row with the highest value in that column, if the rows are several things of one kind."""
    keys = key_columns(matrix)
    rows = range(len(matrix.rows))
    values = {LEVELS.join(cell_names(matrix, row, keys)): matrix.value((row, column)) for row in rows}
    ranked = sorted(((value, name) for name, value in values.items() if value is not None and not is_total(name)))
    is_by_time = any(period_of(matrix.cell((0, at)), matrix.headings[at]) for at in keys if matrix.rows)
    is_clear = len(ranked) > 1 and ranked[-1][0] > ranked[-2][0]
    return ranked[-1][1] if keys and is_clear and not is_by_time else None


def row_name(matrix: Matrix, place: Place, keys: list[int]) -> str:
    return LEVELS.join(str(cell) for at in keys if (cell := matrix.cell((place[0], at))) not in ("", None))


def changed_prints(old: Step, new: Step) -> Iterator[tuple[str, str]]:
    """The printed lines whose words differ, where a step printed a few and no table."""
    before, after = old.printed.splitlines(), new.printed.splitlines()
    if len(before) == len(after) <= 10 and not any(grid.role == "printed" for grid in old.grids):
        lines = zip(before, after, strict=True)
        yield from ((a, b) for a, b in lines if re.findall(r"[^\W\d_]+", a) != re.findall(r"[^\W\d_]+", b))


def is_winner(name: Cell) -> bool:
    """Whether a filled-in name is of one thing, as opposed to a period, a word such as "up", or a whole phrase."""
    text = str(name)
    return len(text) <= _LONGEST_NAME and not (text.islower() or period_of(name) or re.search(r"\d[.,]\d|\n", text))


def names_a_row(key: Cell, value: Cell) -> bool:
    if isinstance(value, str):
        return number_in(value) is None and not _CHOSEN_WORD.search(str(key))
    return isinstance(value, int) and bool(_NAMES_A_ROW.fullmatch(str(key)))


def _sentences(step: Step) -> Iterator[list[int]]:
    """The filled rows of each sentence of the step's answer."""
    rows: list[int] = []
    for part in step.wording:
        if part.row is not None:
            rows.append(part.row)
        elif re.search(r"[.!?]\s|\n", part.text):
            yield rows
            rows = []
    yield rows
