"""Marks the rows of a computed table, such as a reconciliation, that come from documents with doubtful cells."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from agent.core.records import Grid, Step
from agent.core.records.reviews import ReviewRow, RowDoubts
from agent.core.records.steps import chain_of
from agent.footnotes.axes import is_total
from agent.tools.doubts import doubts_behind
from agent.tools.reviews import load_sheet, some
from agent.tools.workspace import Workspace

HEADING = "needs review"
UNPLACED = "may rest on doubtful cells"

Names = Mapping[str, set[str]]  # by one field's values, the files that have each


def with_doubtful_rows(step: Step, workspace: Workspace) -> Step:
    """The step with its tables marked as the extracted tables behind it now stand."""
    chain = chain_of(step, workspace.steps)
    if not any(each.review for each in chain[1:]):
        return step

    def marked(grid: Grid) -> Grid:
        documents, doubts = list[ReviewRow](), defaultdict[str, dict[str, None]](dict)
        for source, columns in doubts_behind(chain, "\n".join(grid.columns)) if grid.result else ():
            if source.review and source.review.kind == "extracted":
                sheets = [load_sheet(workspace.stored(source, name)) for name in source.review.sheets]
                documents += sheets[0]
                for row in (row for rows in sheets for row in rows):
                    for name in (name for name, cell in row.cells.items() if cell.doubt and name in columns):
                        doubts[row.file or ""][name] = None
        if not (doubts and grid.result):
            return grid.but(doubts=None)
        texts = {file: f"{', '.join(names)} in {file}" for file, names in doubts.items()}
        return grid.but(doubts=_row_doubts(workspace.stored(step, grid.result), _names_of(documents), texts))

    return step.but(grids=list(map(marked, step.grids)))


def _names_of(documents: Sequence[ReviewRow]) -> list[Names]:
    """The ways in which a table can name the documents: by file, and by each field of text."""
    fields = defaultdict[str, dict[str, set[str]]](lambda: defaultdict(set))
    for row in documents:
        for name, value in [("", row.file), *((name, cell.value) for name, cell in row.cells.items())]:
            if isinstance(value, str | None):
                fields[name][_folded(value)].add(row.file or "")
    return list(fields.values())


def _row_doubts(path: Path, fields: Sequence[Names], texts: Mapping[str, str]) -> RowDoubts | None:
    """Finds each row's documents by the column that names most of them. With none, any row may be in doubt."""
    from agent.core.frames import open_table

    table, heading = open_table(path), HEADING
    while heading in table.column_names:
        heading += " too"
    columns = {
        at: {value or "": _folded(value) for value in column.unique().to_pylist()}
        for at, column in enumerate(table.columns)
        if column.type in ("string", "large_string")
    }
    matches = [
        (len(names.keys() & set(filter(None, values.values()))), len(names), at, names)
        for at, values in columns.items()
        for names in fields
    ]
    shared, _, at, names = max(matches, key=lambda match: match[:2], default=(0, 0, 0, {}))
    if not shared:
        return RowDoubts(heading=heading, otherwise=UNPLACED) if table.num_rows else None
    files = {value: names[folded] for value, folded in columns[at].items() if folded in names}
    by_value = {value: some([texts[file] for file in sorted(own & texts.keys())], "; ") for value, own in files.items()}
    others = columns[at].keys() - files.keys()
    # A doubtful document that no row names may be there under another spelling.
    otherwise = UNPLACED if others and texts.keys() - set().union(*files.values()) else ""
    by_value |= {} if otherwise else dict.fromkeys(filter(is_total, others), UNPLACED)
    marks = RowDoubts(heading=heading, column=at, by_value=by_value, otherwise=otherwise)
    return marks if otherwise or any(by_value.values()) else None


def _folded(text: str | None) -> str:
    return " ".join((text or "").casefold().split())
