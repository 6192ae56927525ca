"""What the tables that a model made have in common: their stored cells, their doubts, and the user's corrections."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from agent.core.display.wording import counted, first_few
from agent.core.errors import UserError
from agent.core.records import Cell, Outcome
from agent.core.records.reviews import Field, Reading, Review, ReviewRow
from agent.tools.batches import key_of
from agent.tools.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa

Sheets = list[list[ReviewRow]]  # the documents and their items, or the distinct values that were labelled

MOST_NAMED = 8


def reviewable(
    workspace: Workspace, review: Review, sheets: Sheets, tables: Mapping[str, "pa.Table"], code: str, notes: list[str]
) -> Outcome:
    """Stores the sheets, and gives the outcome of that code over those tables, with the doubts in words."""
    outcome = workspace.outcome_of(tables, code)
    if outcome.error:
        raise UserError(outcome.error)
    cells = [(row, name, cell) for rows in sheets for row in rows for name, cell in row.cells.items()]
    doubts, reasons = defaultdict[str, list[Cell]](list), dict[str, None]()
    for row, name, cell in cells:
        if cell.doubt:
            doubts[name].append(cell.value)
            reasons[" ".join(f"In doubt{f' in {row.file!r}' * bool(row.file)}: {cell.doubt:.200}".split())] = None
    review = review.but(
        sheets=[store_sheet(workspace, rows) for rows in sheets],
        doubts=dict(doubts),
        doubted_files=list(dict.fromkeys(row.file for row, _, cell in cells if cell.doubt and row.file)),
        corrected=sum(cell.by_user for *_, cell in cells),
    )
    notes = [*notes, *review.remarks]
    notes += [f"{counted(review.corrected, 'cell')} corrected or confirmed in review."] * bool(review.corrected)
    # The reasons quote values, which in a note or a warning would pass for sources.
    output = "\n".join([outcome.output, *notes, *list(reasons)[:MOST_NAMED]])
    warning = f"{counted(review.doubt_count, 'doubtful cell')}, in {', '.join(doubts)}. Review the table."
    return outcome.but(
        code=None, tables_used={}, review=review, output=output, notes=notes, warnings=[warning] * bool(doubts)
    )


def store_sheet(workspace: Workspace, rows: Sequence[ReviewRow]) -> str:
    """Stores the rows beside the run's results, in the form in which workings look up a row's page."""
    import pyarrow as pa

    from agent.core.frames import write_table

    run, name = workspace.runs[-1].id, f"{uuid4().hex}.arrow"
    records = pa.array([row.model_dump_json(exclude_defaults=True) for row in rows], pa.large_string())
    pages = pa.array([row.place().page for row in rows], pa.int64())
    table = pa.table({"row": pa.array(range(1, len(rows) + 1), pa.int64()), "page": pages, "record": records})
    write_table(table, workspace.store.blobs.results_folder(run) / name)
    workspace.store.blobs.keep_result(run, name)
    return name


def load_sheet(path: Path) -> list[ReviewRow]:
    from agent.core.frames import open_table

    return [ReviewRow.model_validate_json(record) for record in open_table(path)["record"].to_pylist()]


def origins_of(workspace: Workspace, table: str) -> Path | None:
    """The sheet that says where each row of that result is printed, if its rows were extracted from documents."""
    for step in workspace.steps:
        if step.review and (name := dict(zip(step.tables, step.review.origins, strict=False)).get(table)):
            return workspace.stored(step, name)
    return None


def with_corrections(workspace: Workspace, sheets: Sheets, fields: Sequence[Field]) -> Sheets:
    """The sheets with every correction that the owner has made to the same document or value, in any conversation."""
    ids = {file.name: file.id for file in workspace.files}

    def keys(row: ReviewRow) -> dict[str, str]:
        return {_key(row, field): field.name for field in fields if field.name in row.cells}

    def corrected(row: ReviewRow) -> ReviewRow:
        own = {name: Reading(**kept[key], original=row.cells[name]) for key, name in keys(row).items() if key in kept}
        return row.but(cells=row.cells | own)

    places = {key: ids.get(row.file or "") for rows in sheets for row in rows for key in keys(row)}
    kept = workspace.store.replies.take(workspace.owner, workspace.runs[-1].conversation, places)
    return [list(map(corrected, rows)) for rows in sheets] if kept else sheets


def keep_correction(workspace: Workspace, row: ReviewRow, field: Field) -> None:
    """Stores that cell if it is the user's, in place of any earlier correction."""
    key, cell = _key(row, field), row.cells[field.name]
    workspace.store.replies.forget(workspace.owner, key)
    if cell.by_user:
        file = next((file.id for file in workspace.files if file.name == row.file), None)
        body = cell.model_dump(exclude={"original"})
        workspace.store.replies.keep(workspace.runs[-1].conversation, {key: file}, {key: body})


def _key(row: ReviewRow, field: Field) -> str:
    return key_of(row.key, field.name, field.type)


def some(names: Sequence[str], separator: str = ", ") -> str:
    return first_few(names, MOST_NAMED, separator)
