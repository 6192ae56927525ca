"""The Excel workbook: the answers, a sheet for each result, and where everything came from."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

from markupsafe import Markup
from xlsxwriter import Workbook
from xlsxwriter.utility import quote_sheetname, xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from agent.core.display import markup, wording
from agent.core.records import Figure, Grid, Run, Step
from agent.exports.content import CitedCells, ExportContent
from agent.exports.excel import HEADER, ExcelWriter
from agent.exports.result_sheets import from_file, from_grid, write_result

WRAPPED = {"text_wrap": True, "valign": "top", "align": "left", "bottom": 1, "bottom_color": "#DDE2E6"}
TRACED = {"traced": "Yes", "given": "Given", "unchecked": "Not checked", "unsourced": "No"}
LINE_POINTS = 15
MAX_ROW_POINTS = 409


@dataclass(frozen=True)
class Link:
    """A link to a cell of this workbook."""

    sheet: str
    row: int = 0
    column: int = 0


@dataclass
class ListSheet:
    """A sheet of titled lists, written from the top down."""

    writer: ExcelWriter
    sheet: Worksheet
    widths: Sequence[int]
    row: int = 0

    def __post_init__(self) -> None:
        self.sheet.hide_gridlines(2)
        self.sheet.set_landscape()
        self.sheet.fit_to_pages(1, 0)
        for column, width in enumerate(self.widths):
            self.sheet.set_column(column, column, width)

    def line(self, text: str, **properties: Any) -> None:
        self.writer.write(self.sheet, self.row, 0, text, self.writer.style(**properties))
        self.row += 1

    def section(self, title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        if not (rows := list(rows)):
            return
        self.row += bool(self.row)
        self.line(title, bold=True, font_size=13)
        self._cells(header, HEADER)
        for values in rows:
            self._cells(values, WRAPPED)

    def _cells(self, values: Sequence[Any], properties: dict[str, Any]) -> None:
        lines = (
            sum(len(line) // width + 1 for line in value.splitlines())
            for value, width in zip(values, self.widths, strict=False)
            if isinstance(value, str)
        )
        # Only desktop Excel fits a row to wrapped text by itself.
        self.sheet.set_row(self.row, min(LINE_POINTS * max([1, *lines]) + 3, MAX_ROW_POINTS))
        for column, value in enumerate(values):
            if isinstance(value, Link):
                target = f"{quote_sheetname(value.sheet)}!{xl_rowcol_to_cell(value.row, value.column)}"
                style = self.writer.style(**properties, font_color="#0B5CAD", underline=1)
                self.sheet.write_url(self.row, column, f"internal:{target}", style, target)
            elif value is None or value == "":
                self.sheet.write_blank(self.row, column, None, self.writer.style(**properties))
            else:
                self.writer.write(self.sheet, self.row, column, value, self.writer.style(**properties))
        self.row += 1


def write(content: ExportContent) -> bytes:
    sink = io.BytesIO()
    with (
        TemporaryDirectory() as scratch,
        Workbook(sink, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as workbook,
    ):
        writer = ExcelWriter(workbook)
        answers = ListSheet(writer, workbook.add_worksheet("Answers"), (42, 80, 50, 14, 44))
        cited = content.cited_cells
        sheets = dict(sheet for step in content.steps for sheet in _result_sheets(writer, step, content, cited))
        _write_sources(ListSheet(writer, workbook.add_worksheet("Sources"), (24, 14, 66, 66, 40)), content, sheets)
        _write_answers(answers, content)  # last, when all that Excel could not hold is known
    return sink.getvalue()


def _result_sheets(
    writer: ExcelWriter, step: Step, content: ExportContent, cited: CitedCells
) -> Iterator[tuple[tuple[int, int], str]]:
    """Writes a sheet for each result, and for what the step printed or charted if that is cited or is all it gave."""
    grids = step.grids or ([Grid(columns=["value"], rows=[[step.value]], row_count=1)] if step.value else [])
    results = [at for at, grid in enumerate(grids) if grid.role in ("table", "value")] or range(len(grids))
    wanted = [at for at in range(len(grids)) if at in results or (step.number, at) in cited]
    for position, at in enumerate(wanted, 1):
        name = next((name for name, grid in step.tables.items() if grid is grids[at]), "")
        result = from_file(content.results[name], grids[at]) if name in content.results else from_grid(grids[at])
        number = f"{step.number}.{position}" if len(wanted) > 1 else str(step.number)
        title = grids[at].name or step.title
        yield (step.number, at), write_result(writer, number, title, result, cited.get((step.number, at), ()))


def _write_answers(listing: ListSheet, content: ExportContent) -> None:
    saved = content.saved
    listing.line(saved.title, bold=True, font_size=16)
    listing.line(f"Exported from Footnote on {wording.moment(saved.exported)}", font_color="#5B6770")
    listing.section(
        "Answers",
        ["Question", "Answer", "Notes and warnings"],
        ([run.question, _plain_answer(run), "\n".join(_remarks(run, content))] for run in saved.runs),
    )
    listing.section(
        "Run again",
        ["Question", "Figure", "Before", "Now", "Problem"],
        (
            [run.question, change.label, change.old, change.new, change.problem]
            for run in saved.runs
            for change in run.changes
        ),
    )
    if notes := list(listing.writer.notes):
        listing.row += 1
        listing.line("Changed to fit Excel", bold=True, font_size=13)
        for note in notes:
            listing.line(note)


def _plain_answer(run: Run) -> str:
    """The answer with no Markdown in it, for a cell."""
    if not (run.answer and run.is_prose):
        return "\n".join(filter(None, [run.error, run.answer]))
    html = markup.render_answer(run.answer, [])
    html = re.sub(r"</t[dh]>\s*(?=<t[dh])", " | ", html)
    html = re.sub(r'<li(?: value="(\d+)")?>\s*', lambda item: f"{item[1]}. " if item[1] else "• ", html)
    return "\n".join(text for line in html.splitlines() if (text := Markup(line).striptags()))


def _remarks(run: Run, content: ExportContent) -> list[str]:
    remarks = [run.label, markup.tally(run.figures) if run.figures else None, *run.notes]
    remarks += [f"{figure.text}: {markup.describe(figure)}" for figure in run.figures if not figure.traced]
    remarks += [f"Step {number}: {warning}" for number, warning in wording.warnings(run, content.steps)]
    return [remark for remark in remarks if remark]


def _write_sources(listing: ListSheet, content: ExportContent, sheets: dict[tuple[int, int], str]) -> None:
    first_sheets = {number: name for (number, _), name in reversed(sheets.items())}

    def link(figure: Figure) -> Link | None:
        if figure.traced and figure.step and (cell := figure.cell) and (figure.step, cell.grid) in sheets:
            return Link(sheets[figure.step, cell.grid], cell.row + 1, cell.column)
        return None

    listing.section(
        "Figures",
        ["Figure", "Traced", "Source", "Question", "Cell"],
        (
            [figure.text, TRACED[markup.state(figure)], markup.describe(figure), run.question, link(figure)]
            for run in content.saved.runs
            for figure in run.figures
        ),
    )
    listing.section(
        "Steps",
        ["Step", "Tool", "Code or input", "Notes and warnings", "Result"],
        (
            [
                f"{step.number}. {step.title}",
                step.tool,
                "\n\nAnswer: ".join(filter(None, [wording.instruction(step), step.template])),
                "\n".join([*wording.step_tags(step), *filter(None, [step.error]), *step.warnings, *step.notes]),
                Link(first_sheets[step.number]) if step.number in first_sheets else step.output,
            ]
            for step in content.steps
        ),
    )
    listing.section(
        "Files",
        ["File", "Bytes", "SHA-256", "How it was read", "Holds"],
        (
            [
                file.name,
                *([None, ""] if file.source else [file.size, file.sha256]),
                "\n".join(wording.reading_notes(file)),
                wording.contents(file),
            ]
            for file in content.saved.files
        ),
    )
