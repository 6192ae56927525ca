"""Makes a step's tables from the checked cells, and brings the cells up to date when the user corrects one."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from agent.core.display.wording import counted
from agent.core.errors import UserError
from agent.core.records import Outcome, PageRef
from agent.core.records.reviews import Field, Reading, Review, ReviewRow
from agent.tools.extraction.cells import CellReader
from agent.tools.extraction.currencies import code_of, spellings
from agent.tools.extraction.dates import parse_date
from agent.tools.extraction.fields import FILE, ITEMS, PAGE, REVIEW, is_currency
from agent.tools.extraction.printed import Printed
from agent.tools.extraction.sums import Sum, tied
from agent.tools.extraction.swaps import Cells
from agent.tools.reviews import Sheets, reviewable, some
from agent.tools.sections import Section, lines_of
from agent.tools.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa

FEWEST_ALIKE = 3  # filled cells in which two documents must agree to pass for copies


def extracted_tables(workspace: Workspace, review: Review, sheets: Sheets) -> Outcome:
    documents = sheets[0]
    per_page = any(row.page for row in documents)
    columns = [[field for field in review.fields if field.of_item == of_item] for of_item in (False, True)]
    columns[0] += [Field(name=ITEMS, type="number")] * bool(columns[1])
    tables = {
        name: _table(rows, fields, per_page)
        for name, rows, fields in zip(("documents", ITEMS), sheets, columns, strict=False)
    }
    index = [FILE, PAGE] if per_page else [FILE]
    code = "{" + ", ".join(f"{name!r}: {name}.set_index({index})" for name in tables) + "}"
    blanks = {field.name: sum(row.cells[field.name].value is None for row in documents) for field in columns[0]}
    notes = [f"{name} is blank for {counted(count, 'document')}." for name, count in blanks.items() if count]
    notes += _adjusted(review, sheets)
    notes += [f"Not read: {some(review.left_out)}."] * bool(review.left_out)
    outcome = reviewable(workspace, review, sheets, tables, code, notes)
    assert outcome.review
    return outcome.but(
        review=outcome.review.but(origins=outcome.review.sheets),
        pages=[PageRef(file=name or "", page=1) for name in dict.fromkeys(row.file for row in documents)],
        warnings=[*outcome.warnings, *_mixed_currencies(review, sheets), *_copies(documents)],
    )


def retied(workspace: Workspace, review: Review, sheets: Sheets, file: str, page: int | None) -> Sheets:
    """The sheets with that document's sums checked again."""
    if not review.sums:
        return sheets
    sheets = [list(rows) for rows in sheets]
    places = [(rows, at) for rows in sheets for at, row in enumerate(rows) if (row.file, row.page) == (file, page)]
    first, *others = (rows[at].cells for rows, at in places)
    sums = [Sum.parse(text, review.fields) for text in review.sums]
    cells, items = tied(first, others, sums, _printed(workspace, file, page))
    for (rows, at), checked in zip(places, [cells, *items], strict=True):
        rows[at] = rows[at].but(cells=checked)
    return sheets


def typed_by_user(workspace: Workspace, row: ReviewRow, field: Field, text: str) -> Reading:
    """The cell for what the user typed. If the document prints that, it points at the nearest such place."""
    value = _parsed(field, text)
    printed, old = _printed(workspace, row.file or "", row.page), row.cells[field.name]
    reader = CellReader(printed, Section(printed.lines, range(len(printed.lines))))
    nearest = sorted(range(len(printed.lines)), key=lambda at: abs(at - (old.at or 0)))
    found = (reader.at(field, text, at) for at in nearest) if text else ()
    place = next((each for each in found if each and _unsigned(each.value) == _unsigned(value)), None)
    if place is None and isinstance(value, float):  # A slip of the finger must not pass for a checked amount.
        return Reading(
            value=value, page=old.page, caution=f"{text[:40]} is not found on the page. Save again to keep it."
        )
    return (place or Reading(page=old.page)).but(value=value, problem=None, from_pixels=False)


def _unsigned(value: object) -> object:
    return round(abs(value), 10) if isinstance(value, float) else value


def _parsed(field: Field, text: str) -> str | float | None:
    from agent.core.notation.number_cells import number_in_cell

    if not text or field.type == "text":
        return text or None
    if field.type == "date":
        if len(days := {parse_date(text, "day-first"), parse_date(text, "month-first")} - {None}) == 1:
            return days.pop()
        if days:
            raise UserError(
                f"{text!r} could have its day or its month first. Write {' or '.join(sorted(filter(None, days)))}."
            )
        raise UserError(f"{text[:40]!r} is not a date. Write it as 2026-03-04 or 4 March 2026.")
    if (number := number_in_cell(text)) is None:
        raise UserError(f"{text[:40]!r} is not a number. Write it as 1204.50 or -1,204.50.")
    return number / 100 if field.type == "percent" and "%" not in text else number


def _printed(workspace: Workspace, file: str, page: int | None) -> Printed:
    document = workspace.document(workspace.file(file, "pdf", "image"))
    return Printed(lines_of([document.passage(page)] if page else document.passages()))


def _table(rows: Sequence[ReviewRow], fields: Sequence[Field], per_page: bool) -> "pa.Table":
    import pyarrow as pa

    columns = {FILE: pa.array([row.file for row in rows], pa.large_string())}
    if per_page:
        columns[PAGE] = pa.array([row.page for row in rows], pa.int64())
    for field in fields:
        values = [row.cells[field.name].value for row in rows]
        if field.type == "date":
            days = [datetime.fromisoformat(str(value)) if value else None for value in values]
            columns[field.name] = pa.array(days, pa.timestamp("us"))
        else:
            kind = pa.large_string() if field.type == "text" else pa.int64() if field.name == ITEMS else pa.float64()
            columns[field.name] = pa.array(values, kind)
    return pa.table(columns | {REVIEW: pa.array(list(map(_review_text, rows)), pa.large_string())})


def _review_text(row: ReviewRow) -> str:
    """The row's marks in words, so that they go wherever the table does."""
    marks = {
        "Doubtful": [name for name, cell in row.cells.items() if cell.doubt],
        "Set in review": [name for name, cell in row.cells.items() if cell.by_user],
    }
    return "; ".join(f"{mark}: {', '.join(names)}" for mark, names in marks.items() if names)


def _adjusted(review: Review, sheets: Sheets) -> list[str]:
    """A note on each sum that passed its check, and yet does not tie by the table's own columns."""
    items, notes = defaultdict[object, list[Cells]](list), []
    for row in (row for rows in sheets[1:] for row in rows):
        items[row.file, row.page].append(row.cells)
    for rule in (Sum.parse(text, review.fields) for text in review.sums):
        files = [row.file or "" for row in sheets[0] if rule.is_adjusted(row.cells, items[row.file, row.page])]
        where = some(list(dict.fromkeys(files)))
        notes += [f"{rule.text} ties only with a discount or charge that is printed in {where}."] * bool(files)
    return notes


def _mixed_currencies(review: Review, sheets: Sheets) -> list[str]:
    if any(map(is_currency, review.fields)):
        return []
    units = {code_of(cell.unit) for rows in sheets for row in rows for cell in row.cells.values() if cell.unit}
    units -= {sign for unit in units for sign in spellings(unit)[1:]}
    mixed = (
        f"The amounts are in several currencies ({', '.join(sorted(units))}). Extract the currency before adding them."
    )
    return [mixed] if len(units) > 1 else []


def _copies(documents: Sequence[ReviewRow]) -> list[str]:
    alike = defaultdict[object, list[str]](list)
    for row in documents:
        values = tuple(cell.value for cell in row.cells.values())
        is_telling = sum(value is not None for value in values) >= FEWEST_ALIKE
        alike[values if is_telling else row.key].append(f"{row.file}" + f", page {row.page}" * bool(row.page))
    copies = [" = ".join(names[:4]) for names in alike.values() if names[1:]]
    return [f"Some documents may be copies, and each has a row: {some(copies)}."] if copies else []
