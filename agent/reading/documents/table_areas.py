"""Corrects the layout model's reading of where a page's tables and their columns are."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from agent.core.notation.dates import is_date
from agent.core.notation.number_cells import is_figure
from agent.core.notation.totals import is_total_label
from agent.reading.documents.cells import column_at, is_amount, row_of
from agent.reading.documents.words import Line, Word, joined, phrases_of, text_of

MIN_ROWS = 3  # of a table that the model did not see
_STATEMENT_ROWS, _LINES_AROUND = 12, 12


class TableArea(NamedTuple):
    """Where a table lies: the lines between its columns and between its rows, edges included."""

    xs: list[float]
    ys: list[float]

    def holds(self, word: Word) -> bool:
        return self.xs[0] <= word.x <= self.xs[-1] and self.ys[0] <= word.y <= self.ys[-1]

    def lines(self, page: Sequence[Line]) -> list[Line]:
        return [inside for line in page if (inside := [word for word in line if self.holds(word)])]


def statement_area(page: list[Line]) -> TableArea | None:
    """The area of a page that is one list of dated entries in clear columns, for which no layout model is needed."""
    if sum(is_date(_pieces(line)[0].text) for line in page) < _STATEMENT_ROWS:
        return None
    run, *others = sorted(_runs_of_entries(page), key=len, reverse=True) or [[]]
    dated = [line for line in run if is_date(_pieces(line)[0].text)]
    if len(dated) < _STATEMENT_ROWS or any(len(other) > 1 for other in others) or not _holds_amounts(dated):
        return None
    area = _area_of(run, [], page)
    for line in reversed([line for line in page if line[0].y < area.ys[0]]):  # the header's upper lines
        box = joined(line)
        if area.ys[0] - box.bottom > 0.3 * box.height or box.right < area.xs[1]:
            break
        area = area._replace(ys=[box.top, *area.ys])
    lines = area.lines(page)
    starts_with_them = run.index(dated[0]) <= 1  # or with a balance, and not with a summary
    is_clear = all(_keeps_to_columns(line, area.xs) for line in lines)
    return area if starts_with_them and is_clear and len(page) - len(lines) <= _LINES_AROUND else None


def _keeps_to_columns(line: Line, xs: list[float]) -> bool:
    """Whether each piece of a line has a column to itself. A total's label may run on."""
    pieces = [piece for piece in _pieces(line) if not is_total_label(piece.text)]
    columns = [column_at(piece.x, xs) for piece in pieces]
    fit = (column_at(piece.left + piece.height, xs) >= column_at(piece.right - piece.height, xs) for piece in pieces)
    return len(set(columns)) == len(columns) and all(fit)


def corrected_areas(areas: list[TableArea], page: list[Line], gap: float) -> list[TableArea]:
    """The model's areas, with the tables that it missed or cut in two, and their columns put right."""
    for run in _runs_of_entries(page):
        areas = _with_run(areas, run, page)
    return _finished(areas, page, gap)


def slight_areas(areas: list[TableArea], page: list[Line], gap: float) -> list[TableArea]:
    """Areas with too few entries to pass for a table. They may start or end one on a neighbouring page."""
    if all(any(area.lines([line]) for area in areas) for line in page if _is_entry(line)):
        return []
    runs = (run for run in _runs_of_entries(page) if not any(area.lines(run) for area in areas))
    return _finished([_area_of(run, [], page) for run in runs if _holds_amounts(run)], page, gap)


def _finished(areas: list[TableArea], page: list[Line], gap: float) -> list[TableArea]:
    filled = sorted((area for area in areas if area.lines(page)), key=lambda area: area.ys[0])
    return [_with_last_wraps(_with_true_columns(area, page, gap), page) for area in filled]


def _pieces(line: Line) -> tuple[Word, ...]:
    return _phrases(tuple(line))


@lru_cache(maxsize=256)  # most rules ask for each line of the page
def _phrases(line: tuple[Word, ...]) -> tuple[Word, ...]:
    return tuple(joined(phrase) for phrase in phrases_of(list(line)))


def _is_entry(line: Line) -> bool:
    """Whether a line has a label, a clear gap, and at least one figure."""
    pieces = _pieces(line)
    return not is_figure(pieces[0].text) and any(is_figure(piece.text) for piece in pieces[1:][-2:])


def _column_gaps(lines: Sequence[Line]) -> list[tuple[float, float]]:
    """The strips of white that run down through all those lines. A total's label may run across the dates' column."""
    if any(is_date(_pieces(line)[0].text) for line in lines):
        lines = [line for line in lines if not is_total_label(_pieces(line)[0].text)]
    column_gaps: list[tuple[float, float]] = []
    first, *others = sorted(piece for line in lines for piece in _pieces(line))
    edge = first.right
    for piece in others:
        if piece.left - edge > 0.4 * piece.height:
            column_gaps.append((edge, piece.left))
        edge = max(edge, piece.right)
    return column_gaps


def _runs_of_entries(page: list[Line]) -> Iterator[list[Line]]:
    """Entries that follow each other closely with their figures aligned: a table, whatever the model says."""
    run: list[Line] = []
    between: list[Line] = []
    for line in page:
        if not _is_entry(line):
            between.append(line)
            continue
        if run and not _follows(run, between, line):
            yield run
            run = []
        run, between = [*run, line], []
    if run:
        yield run


def _follows(run: list[Line], between: list[Line], line: Line) -> bool:
    steps = pairwise(joined(each) for each in [run[-1], *between, line])
    if len(between) > 4 or any(lower.y - upper.y > 3.2 * upper.height for upper, lower in steps):
        return False
    figures = [piece for earlier in run[-8:] for piece in _pieces(earlier)[1:] if is_figure(piece.text)]
    last = _pieces(line)[-1]
    aligned = any(piece.left < last.right and last.left < piece.right for piece in figures)
    label = _pieces(run[-1])[0]
    figures_start = min(piece.left for piece in figures if piece.x > label.right or piece == figures[-1])
    clear = all(each[-1].right < max(figures_start, last.left) for each in between)
    return clear and (aligned or (is_date(_pieces(line)[0].text) and is_date(label.text)))


def _with_run(areas: list[TableArea], run: list[Line], page: list[Line]) -> list[TableArea]:
    """The areas, with a new one for the run where the model missed some of its entries or cut it in two."""
    figures = [_pieces(line)[-1] for line in run]
    touched = [area for area in areas if any(area.holds(word) for line in run for word in line)]
    side_by_side = any(a.ys[0] < b.ys[-1] and b.ys[0] < a.ys[-1] for a, b in pairwise(touched))
    whole = len(touched) == 1 and all(map(touched[0].holds, figures))
    if whole and is_date(_pieces(run[0])[0].text):
        return [area for area in areas if area not in touched] + _cut_above(touched[0], run, page)
    if len(run) < MIN_ROWS or whole or side_by_side or (not touched and not _holds_amounts(run)):
        return areas
    return [area for area in areas if area not in touched] + [_area_of(run, touched, page)]


def _area_of(run: list[Line], touched: list[TableArea], page: list[Line]) -> TableArea:
    """An area with columns at the gaps between the run's words, that covers its header and those other areas too."""
    top = min([_header_top(run, page), *(area.ys[0] for area in touched)])
    bottom = max([joined(run[-1]).bottom, *(area.ys[-1] for area in touched)])
    inside = [joined(line) for line in page if top <= joined(line).y <= bottom]
    xs = [joined(inside).left, *((left + right) / 2 for left, right in _column_gaps(run)), joined(inside).right]
    return TableArea(xs, [top, *((upper.y + lower.y) / 2 for upper, lower in pairwise(inside)), bottom])


def _cut_above(area: TableArea, run: list[Line], page: list[Line]) -> list[TableArea]:
    """Splits an area where dated entries, under a header of their own, follow a summary box."""
    top = _header_top(run, page)
    before = [line for line in area.lines(page) if joined(line).y < top and _is_entry(line)]
    if not before or top == joined(run[0]).top:
        return [area]
    end = joined(before[-1]).bottom
    upper, lower = [y for y in area.ys if y < end], [y for y in area.ys if y > top]
    return [TableArea(area.xs, [*upper, end]), TableArea(area.xs, [top, *lower])]


def _holds_amounts(run: list[Line]) -> bool:
    """Whether a run has labelled amounts, unlike a list of contents or a chart's axis."""
    labelled = all(any(letter.isalpha() for letter in text_of(line)) for line in run[:MIN_ROWS])
    return labelled and 2 * sum(not line[-1].text.isdigit() for line in run) > len(run)


def _header_top(run: list[Line], page: list[Line]) -> float:
    """Takes in the lines just above that have text over the figures and do not run across from the labels."""
    top = reached = joined(run[0])
    column_gaps = _column_gaps(run)
    if not column_gaps:
        return top.top
    for line in reversed(page[: page.index(run[0])][-4:]):
        box, pieces = joined(line), _pieces(line)
        runs_across = pieces[0].left < column_gaps[0][0] < column_gaps[0][1] < pieces[0].right
        if reached.y - box.y > 3 * box.height or _is_entry(line) or runs_across:
            break
        reached = box
        if box.right > column_gaps[-1][0]:
            top = box
            if len(pieces) > len(column_gaps):
                break
    return top.top


def _with_true_columns(area: TableArea, page: list[Line], gap: float) -> TableArea:
    lines = area.lines(page)
    entries = [line for line in lines if any(is_amount(piece.text) for piece in _pieces(line)[1:])]
    xs = [area.xs[0], *(x for x in area.xs[1:-1] if not _cuts_text(x, lines, gap)), area.xs[-1]]
    xs = _without_empty_columns(xs, lines, gap)
    if entries:
        column_gaps = _column_gaps(entries)
        for header in map(_pieces, lines[: lines.index(entries[0])]):
            if len(header) >= len(xs):
                xs = _parting(list(pairwise(header)), xs, column_gaps)
        pairs = [pair for line in entries for pair in pairwise(_pieces(line)) if _are_two_values(*pair)]
        xs = _parting(pairs, xs, column_gaps)
    return area._replace(xs=_without_empty_columns(xs, lines, gap))


def _without_empty_columns(xs: list[float], lines: list[Line], gap: float) -> list[float]:
    rows = [row_of(line, xs, gap) for line in lines]
    used = [n for n in range(len(xs) - 1) if any(row[n] for row in rows)]
    return [xs[0], *(xs[n] for n in used[1:]), xs[-1]]


def _cuts_text(x: float, lines: list[Line], gap: float) -> bool:
    """Whether a line between columns runs through the text of most of the lines that it meets."""
    through = between = 0
    for line in lines:
        for before, after in pairwise(line):
            if before.x < x <= after.x:
                tight = after.left - before.right <= gap * after.height
                through += tight and not is_figure(after.text) and not is_date(before.text)
                between += not tight
    return through > between and through > len(lines) / 3


def _are_two_values(before: Word, after: Word) -> bool:
    return is_date(before.text) or (is_figure(before.text) and is_figure(after.text) and after.text[0] != "(")


def _parting(pairs: list[tuple[Word, Word]], xs: list[float], column_gaps: list[tuple[float, float]]) -> list[float]:
    """Parts neighbours that share a column. The model overlooks a column that is blank, or nearly so."""
    for before, after in pairs:
        clear = [(max(left, before.right), min(right, after.left)) for left, right in column_gaps]
        middles = [(left + right) / 2 for left, right in clear if left < right]
        if middles and column_at(before.x, xs) == column_at(after.x, xs):
            xs = sorted([*xs, middles[-1]])
    return xs


def _with_last_wraps(area: TableArea, page: list[Line]) -> TableArea:
    """Takes in lines just under the table that go on with the text of its last row."""
    last = _pieces(area.lines(page)[-1])
    for line in page:
        piece, *others = _pieces(line)
        if piece.y > area.ys[-1]:
            hangs = any(abs(piece.left - above.left) < 2 and piece.y - above.y < 1.3 * piece.height for above in last)
            if others or not hangs or not 0 < column_at(piece.left, area.xs) == column_at(piece.right, area.xs):
                break
            area, last = area._replace(ys=[*area.ys[:-1], piece.bottom]), (piece,)
    return area
