"""Finds the rows that name a table's columns: words above columns of numbers or dates."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile

from agent.core.notation.currencies import CURRENCY_SIGNS
from agent.core.notation.dates import YEAR
from agent.core.notation.number_cells import number_format_of, parse_number
from agent.core.notation.numbers import shape_of
from agent.reading.tables.grid import Row, TextGrid, filled
from agent.reading.tables.layout.cell_kinds import Kind, kind_of
from agent.reading.tables.layout.column_names import spread
from agent.reading.tables.types.column_meanings import meaning_of

SEARCHED_ROWS = 200
_SAMPLED_ROWS = 24
_MOST_HEADER_ROWS = 5
_YEAR = re.compile(YEAR)
_NOTE_MARK = re.compile(r"(?<=[0-9]{4})\s*[*†a-z(\[].*")
_UNIT = re.compile(rf"[(\[].*[)\]]|[%{re.escape(CURRENCY_SIGNS)}]")


@dataclass(frozen=True)
class BodySample:
    """What a table's rows of data look like, judged from its lower half."""

    rows: list[Row]
    width: int  # filled cells in a full row

    @classmethod
    def of(cls, grid: TextGrid) -> "BodySample":
        middle = len(grid) // 2
        late = max(middle + _SAMPLED_ROWS // 2, len(grid) - 2 * _SAMPLED_ROWS)
        rows = grid.rows(middle, middle + _SAMPLED_ROWS // 2) + grid.rows(late, late + _SAMPLED_ROWS // 2)
        if len(grid) <= 2 * _SAMPLED_ROWS:  # notes may fill much of a short sheet
            rows = grid.rows(0, len(grid))
            widest = max(map(filled, rows))
            rows = [row for row in rows if filled(row) * 3 > widest and filled(row) >= min(widest, 2)]
            rows = rows[len(rows) // 2 :]
        width = sorted(map(filled, rows))[len(rows) * 3 // 4]
        return cls([row for row in rows if filled(row) * 2 >= width], width)

    @cached_property
    def kinds(self) -> list[Kind]:
        counts = (
            Counter(kind for kind in map(kind_of, cells) if kind != "blank") for cells in zip(*self.rows, strict=True)
        )
        return [max(count, key=lambda kind: (count[kind], kind != "text"), default="blank") for count in counts]

    @cached_property
    def value_columns(self) -> list[int]:
        return [at for at, kind in enumerate(self.kinds) if kind in ("number", "date")]

    @cached_property
    def first_column(self) -> int:
        return next(at for at, cells in enumerate(zip(*self.rows, strict=True)) if any(cells))

    def votes(self, row: Row) -> tuple[int, int]:
        """How many of a row's cells fit their column of values, and how many are labels instead."""
        kinds = [(kind_of(row[at]), self.kinds[at]) for at in self.value_columns]
        labels = sum(kind == "text" or (kind, wanted) == ("date", "number") for kind, wanted in kinds)
        return sum(kind != "blank" for kind, _ in kinds) - labels, labels

    def is_data(self, row: Row) -> bool:
        """Whether a row's cells mostly fit the columns of values."""
        fitting, labels = self.votes(row)
        return fitting > labels and not (is_setting(row) and filled(row) < self.width)

    def is_labels(self, row: Row) -> bool:
        fitting, labels = self.votes(row)
        return labels >= max(fitting, 1) and not is_setting(row)

    def is_periods(self, row: Row) -> bool:
        """Whether a row is years, or 1, 2, 3…, above columns that hold something else."""
        columns = [at for at in self.value_columns if kind_of(row[at]) == "number"]
        cells = [_NOTE_MARK.sub("", row[at]) for at in columns]
        if not cells or not all(cell.isascii() and cell.isdigit() for cell in cells):
            return False
        if all(map(_YEAR.fullmatch, cells)):
            below = [other[at] for other in self.rows if other != row for at in columns if other[at]]
            return sum(_YEAR.fullmatch(cell) is None for cell in below) * 2 > len(below)
        counts_up = int(cells[0]) <= 1 and all(int(a) + 1 == int(b) for a, b in pairwise(cells))
        return counts_up and len(cells) >= (3 if not row[self.first_column] else 6)

    def is_steps(self, row: Row) -> bool:
        """Whether a row rises evenly, as 12, 24, 36 do, above figures that are written in another way."""
        figures = [parse_number(row[at], ".") for at in self.value_columns]
        steps = {round(b - a, 9) if a is not None and b is not None else 0 for a, b in pairwise(figures)}
        below = [other for other in self.rows if other != row]
        alike = any(_style(other[at]) == _style(row[at]) for other in below for at in self.value_columns)
        return len(figures) > 2 and len(steps) == 1 and min(steps) > 0 and bool(below) and not alike


def _style(cell: str) -> tuple[bool, str | None] | None:
    form = number_format_of(shape_of(cell), ".")
    return form and (form.whole, form.unit)


def is_setting(row: Row) -> bool:
    """Whether a row is a line such as `Account:, 1234`. A header whose names all end in colons is none."""
    cells = [cell for cell in row if cell]
    return cells[0].endswith(":") and not cells[-1].endswith(":") and len(cells) <= 4


def find_header(grid: TextGrid, body: BodySample) -> range:
    """The header's rows. Where there is none the range is empty, and starts at the first row of data."""
    rows = grid.rows(0, _SAMPLED_ROWS)
    if not any(body.is_data(row) and filled(row) * 2 > body.width for row in rows[:-8]):
        rows = grid.rows(0, SEARCHED_ROWS)
    main = _main_row(grid, rows, body) if body.value_columns else None
    if main is None and (start := _first_data(rows, body)) is not None:
        return range(start, start)
    if main is None:
        main = next((at for at, row in enumerate(rows) if _is_wide(row, body) and not is_setting(row)), 0)
        if _recurs(rows[main], rows[main + 1 :]):
            return range(main, main)
    for at in (main, main - 1)[: 1 + (main > 0)]:
        names = [cell for cell in rows[at] if cell]
        is_header = len(set(names)) == len(names) > 1 and body.is_labels(rows[at]) and _is_wide(rows[at], body)
        if is_header and count_details(rows[at + 1 :], body):
            return range(at, at + 1)
    top, bottom = main, main
    while bottom + 2 < len(rows) and bottom - top + 1 < _MOST_HEADER_ROWS and _continues(rows[top : bottom + 2], body):
        bottom += 1
    while top and bottom - top + 1 < _MOST_HEADER_ROWS and _groups(grid, top - 1, rows[top - 1 : bottom + 1], body):
        top -= 1
    return range(top, bottom + 1)


def count_details(rows: list[Row], body: BodySample) -> int:
    """How many of the rows under a header describe its columns, as Unit and Release date do, before the data starts."""
    first, figures = body.first_column, [at for at in body.value_columns if body.kinds[at] == "number"]

    def is_detail(row: Row) -> bool:
        fitting, labels = body.votes(row)
        return kind_of(row[first]) == "text" and (labels > 0 or not fitting)

    details = list(takewhile(is_detail, rows[:_SAMPLED_ROWS]))
    words = [{row[at] for at in figures if at != first and kind_of(row[at]) == "text"} for row in details]
    usual = {row[at] for row in body.rows if row not in details for at in figures}
    varied = len({min(each) for each in words if each} - usual) > 1
    return len(details) if varied and 3 <= len(details) < len(rows) else 0


def _is_cut_title(grid: TextGrid, at: int, body: BodySample) -> bool:
    """Whether a line is a title that its own commas cut into cells, above a line that names every column."""
    if not grid.line_widths or at + 2 >= len(grid):
        return False
    own, below, data = (grid.line_widths.get(int(number), 0) for number in grid.numbers[at : at + 3])
    names = grid.row(at + 1)
    is_cut = int(grid.numbers[at]) in grid.prose or (own > below == data and filled(grid.row(at)) > below)
    return is_cut and body.is_labels(names) and filled(names) >= body.width


def _is_wide(row: Row, body: BodySample) -> bool:
    """Whether a row fills over half of the table's width. A blank corner, as above row labels, counts as filled."""
    corner = not row[body.first_column] and body.width == 2 and body.first_column + 1 < len(row)
    return (filled(row) + corner) * 2 > body.width


def _first_data(rows: list[Row], body: BodySample) -> int | None:
    wide_first = sorted(range(len(rows)), key=lambda at: not _is_wide(rows[at], body))
    return next((at for at in wide_first if body.is_data(rows[at])), None)


def _main_row(grid: TextGrid, rows: list[Row], body: BodySample) -> int | None:
    """The fullest row of labels above the data."""
    start = _first_data(rows, body)
    if start is None:
        return None
    above = [
        at for at in range(start) if body.is_labels(rows[at]) and (filled(rows[at]) > 1 or _is_wide(rows[at], body))
    ]
    above = [at for at in above if not _is_cut_title(grid, at, body)]
    best = max(above, key=lambda at: (filled(rows[at]), grid.numbers[at] - at, -at), default=None)  # after most gaps
    if body.is_periods(rows[start]) and (best is None or not _names_all(rows[best], rows[start])):
        return start
    if best is None and body.is_steps(rows[start]):
        return start
    # What looked like data may be a block of details above the real header.
    for at in range(start + 1, min(start + _SAMPLED_ROWS, len(rows) - 1)):
        fuller = filled(rows[at]) > max(map(filled, rows[:at]))
        if (fuller or (best is None and grid.follows_gap(at))) and _is_plain_header(rows[at], body):
            return at
    if best is None and start and _is_wide(rows[start - 1], body) and not body.is_data(rows[start - 1]):
        return None if is_setting(rows[start - 1]) else start - 1  # it names the text columns only
    return best


def _is_plain_header(row: Row, body: BodySample) -> bool:
    """Whether a row is all labels. With a figure in it, it is rather data whose cells have slipped."""
    fitting, labels = body.votes(row)
    fitting += sum(kind_of(cell) == "number" for cell in row)
    return not fitting and labels * 2 > len(body.value_columns) and _is_wide(row, body) and not is_setting(row)


def _names_all(header: Row, row: Row) -> bool:
    names = [name for name, cell in zip(header, row, strict=True) if kind_of(cell) == "number"]
    return all(names) and len(set(names)) == len(names)


def _recurs(row: Row, below: list[Row]) -> bool:
    """Whether most of a row's cells come up again in their columns, which among words alone marks it as data."""
    others = [other for other in below if other != row]
    again = sum(bool(cell) and any(other[at] == cell for other in others) for at, cell in enumerate(row))
    return again > 1 and again * 2 >= filled(row)


def _continues(rows: list[Row], body: BodySample) -> bool:
    """Whether the last row is more of the header above it: subheadings, years or units."""
    *header, row = rows
    corner_blank = not row[body.first_column]
    if body.is_periods(row):
        return corner_blank and body.kinds[body.first_column] == "text"
    fitting, labels = body.votes(row)
    units = [cell for cell in row if cell not in ("", "-")]
    if not fitting and (units or filled(row) > 1) and all(map(_UNIT.fullmatch, units)):
        return True
    if fitting or not labels:
        return False
    if labels == len(body.value_columns) == len({row[at] for at in body.value_columns}):
        is_full = filled(row) >= filled(header[-1]) and (labels > 1 or _is_name(row[body.value_columns[0]], row))
        if is_full or (labels > 1 and body.first_column in body.value_columns):
            return True  # as surveys put each question under its code
    names = [" ".join(cells).strip() for cells in zip(*header, strict=True)]
    unnamed = any(cell and (not name or names.count(name) > 1) for name, cell in zip(names, row, strict=True))
    only_labels = labels == filled(row) and body.kinds[body.first_column] == "text"
    return only_labels or (labels > 1 and (corner_blank or unnamed))


def _is_name(cell: str, row: Row) -> bool:
    """Whether a word among values is surely a name for them, or stands beside a survey's questions."""
    return (meaning_of(cell) in ("amount", "count") and cell[0].isupper()) or any(other.endswith("?") for other in row)


def _groups(grid: TextGrid, at: int, rows: list[Row], body: BodySample) -> bool:
    """Whether the first row labels groups of the columns named below it, and is no title."""
    row, *header = rows
    if grid.follows_gap(at + 1) or is_setting(row) or not any(row[body.first_column + 1 :]):
        return False
    if _is_cut_title(grid, at, body):
        return False
    if body.is_data(row) and not body.is_periods(row):
        return False
    names = [" ".join(cells).strip() for cells in zip(*header, strict=True)]
    labels = spread(grid, int(grid.numbers[at]), row, names)
    used = [column for column, kind in enumerate(body.kinds) if kind != "blank"]
    if len({(labels[column], names[column]) for column in used}) > len({names[column] for column in used}):
        return True  # it tells repeated names apart
    if filled(row) > 1 and any(row[column] and not names[column] for column in used):
        return True
    merged = any(merge.top == grid.numbers[at] and merge.right > merge.left for merge in grid.merges)
    return not row[body.first_column] and (filled(row) > 1 or merged or body.is_periods(header[0]))
