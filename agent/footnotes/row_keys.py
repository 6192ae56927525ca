"""Decides which columns say what a result's row is about. A rank or a row number never does."""

import re
from functools import lru_cache

from agent.core.records import Cell
from agent.footnotes.axes import LEVELS, Place
from agent.footnotes.matrices import Matrix
from agent.footnotes.words import MEASURES, keys_of

_RANK = re.compile(r"(?i)(?:.*[_ ])?(?:rank(?:ing)?(?:[_ ].*)?|index|level_\d)")
_MAY_BE_RANK = re.compile(r"(?i)(?:.*[_ ])?(?:pos|position|place|standing|order|row|line|number|no|nr|n|top|#)\.?")
_ORDINAL = re.compile(r"#\d+|\d+(?:st|nd|rd|th|\.)")
_SORTS = re.compile(r"(?i)sort_values|nlargest|nsmallest|idxm|order\s+by")
_COUNTS_BY_INDEX = re.compile(r"value_counts|groupby|crosstab")
_RENUMBERS = re.compile(r"reset_index|as_index|ignore_index|merge")


def key_columns(matrix: Matrix) -> list[int]:
    """The index, or else the fewest leading labels that tell the rows apart: any others may well change."""
    labels = label_columns(matrix)
    keys = [at for at in labels if at < matrix.label_columns] or labels[:1]
    for at in (at for at in labels if at not in keys):
        if len({tuple(row[key] for key in keys) for row in matrix.rows}) == len(matrix.rows):
            break
        keys.append(at)
    return sorted(keys)


def label_at(matrix: Matrix, place: Place) -> str:
    """The cell's row and column, without any rank; after its table's name, if another could have the same cell."""
    if matrix.is_filled and matrix.kind == "text" and (words := matrix.cell((place[0], 1))):
        return str(words)
    if (labels := label_columns(matrix)) == matrix.keys:
        label = matrix.label(place)
    else:
        label = LEVELS.join([*cell_names(matrix, place[0], [*set(labels) - {place[1]}]), matrix.headings[place[1]]])
    table = table_name(matrix, place[1])
    return f"{table}: {label}" if table and table not in label.split(LEVELS) else label


def cell_names(matrix: Matrix, row: int, columns: list[int]) -> list[str]:
    """The row's labels in those columns. A bare number says nothing without its column's name."""
    cells = ((matrix.headings[at], matrix.cell((row, at))) for at in sorted(columns))
    return [cell if isinstance(cell, str) else f"{heading} {cell}" for heading, cell in cells if cell not in ("", None)]


def table_name(matrix: Matrix, column: int) -> str:
    """What tells the table from the step's others that have a column of that name; "" if none has."""
    tables = [(at, grid) for at, grid in enumerate(matrix.step.grids if matrix.step else ()) if grid.role == "table"]
    alike = {at: grid.name for at, grid in tables if matrix.headings[column] in grid.columns}
    return (alike[matrix.grid] or f"table {matrix.grid + 1}") if matrix.grid in alike and len(alike) > 1 else ""


@lru_cache(maxsize=1)  # Each of its cells asks in turn.
def label_columns(matrix: Matrix) -> list[int]:
    """Those that name things. A code that the rows were grouped by is one, wherever it stands."""
    if matrix.kind != "grid" or matrix.is_filled or not matrix.rows:
        return matrix.keys
    columns = range(len(matrix.columns))
    labels = [at for at in columns if _is_grouped_by(matrix, at) or (at in matrix.keys and not _is_rank(matrix, at))]
    if labels:
        return labels
    if matrix.label_columns and _COUNTS_BY_INDEX.search(matrix.code) and not _RENUMBERS.search(matrix.code):
        return [at for at in matrix.keys if matrix.headings[at] == "index"]  # keys that pandas had no name for
    codes = (at for at in columns[:-1] if _may_be_code(matrix, at))
    return list(codes)[:1] if _SORTS.search(matrix.code) else []


def _is_rank(matrix: Matrix, at: int) -> bool:
    heading, cells = matrix.headings[at], matrix.columns[at]
    if all(isinstance(cell, str) and _ORDINAL.fullmatch(cell) for cell in cells):
        return True
    if not all(map(_is_whole, cells)):
        return False
    numbers = [int(float(str(cell))) for cell in cells]
    is_numbering = numbers == list(range(1, len(cells) + 1))
    has_names = any(isinstance(matrix.columns[other][0], str) for other in matrix.keys if other != at)
    is_small = min(numbers) <= 1 and max(numbers) <= len(cells)
    is_called_so = _RANK.fullmatch(heading) or (is_small and _MAY_BE_RANK.fullmatch(heading))
    return bool(is_called_so or (is_numbering and has_names and len(cells) > 1))


def _is_grouped_by(matrix: Matrix, at: int) -> bool:
    """Whether the code groups rows by that column, which makes even a number a label."""
    name = re.escape(matrix.headings[at])
    in_pandas = rf"(?:groupby\(|set_index\(|\bindex=)(?:by=)?(?:\[[^\]]*?)?['\"]{name}['\"]"
    in_sql = rf"(?is:\bgroup\s+by\s(?:(?!\b(?:order|having|limit)\b)[^)])*?\b(?:{name}|{at + 1})\b)"
    is_named = matrix.headings[at] and re.search(f"{in_pandas}|{in_sql}", matrix.code)
    is_figure = not all(isinstance(cell, str) or _is_whole(cell) for cell in matrix.columns[at] if cell is not None)
    return bool(is_named) and not is_figure and (at in matrix.keys or at < len(matrix.columns) - 1 or at == 1)


def _may_be_code(matrix: Matrix, at: int) -> bool:
    cells, heading = matrix.columns[at], matrix.headings[at]
    is_measure = not MEASURES.isdisjoint(keys_of(heading)) or _RANK.fullmatch(heading) or _is_rank(matrix, at)
    is_count = heading.endswith("s") or _is_computed(heading, matrix.code)  # "tickets", as opposed to "ticket"
    is_other = is_measure or is_count or _MAY_BE_RANK.fullmatch(heading)
    return not is_other and all(map(_is_whole, cells)) and len(set(cells)) == len(cells)


def _is_computed(heading: str, code: str) -> bool:
    """Whether the code makes that column: by assigning it, as a dict's key, or with SQL's AS."""
    name = re.escape(heading)
    return bool(re.search(rf"(?i:\bas {name}\b)|\b{name}(?:['\"]\s*:|['\"]?\]?\s*=[^=])", code))


def _is_whole(cell: Cell) -> bool:
    return cell.isdecimal() if isinstance(cell, str) else isinstance(cell, int | float) and cell == int(cell)
