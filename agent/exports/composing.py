"""Makes the document from an outline: numbers its footnotes, finds their workings, and formats its tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from agent.core.display import wording
from agent.core.display.charts import styled
from agent.core.display.columns import Styles, as_months, grid_format, heading
from agent.core.display.excerpts import excerpt
from agent.core.display.units import Units
from agent.core.records import Cell, Figure, Grid, NumberStyle, Run, Step
from agent.exports.content import CitedCells, ExportContent
from agent.exports.document import Cells, Chart, Document, Finding, Line, Note, Prose, Span, Table
from agent.exports.notes import is_plain, listed, note_on, with_pages
from agent.exports.outline import Exhibit, Part, Text, outline_of, output_of
from agent.exports.prose import printable, prose_of, total_rows

WHOLE_UP_TO = 40  # rows; a longer table gives its first and those that are quoted
SHORT = 8
OUTDATED = "Out of date: a file was corrected after these figures were worked out."


def compose(content: ExportContent) -> Document:
    return _Composer(content).document()


class _Composer:
    def __init__(self, content: ExportContent) -> None:
        self._content, self._outline = content, content.outline or outline_of(content.saved)
        self._steps, self._numbers = {step.number: step for step in content.steps}, count(1)
        self._figures = figures = [figure for text in self._outline.texts for figure in text.figures]
        tables = [table for file in content.saved.files for table in file.tables]
        tables += [table for step in content.steps for table in step.tables_found]
        pages = {table.name: table.pages for table in tables if table.pages}
        workings = (each and with_pages(each, pages) for each in content.workings(figures))
        self._workings = dict(zip(map(id, figures), workings, strict=True))
        self._cited = _cited_cells(
            [*figures, *(each for part in self._outline.included for each in part.figures if not part.body.is_edited)]
        )

    def document(self) -> Document:
        outline, saved = self._outline, self._content.saved
        title, summary = self._prose(outline.title), self._prose(outline.summary)
        findings = [self._finding(part, title) for part in outline.included]
        to, author = (printable(" ".join(name.split())) for name in (saved.write_up.to, saved.write_up.author))
        files = [printable(file.name) for file in saved.files]
        return Document(title, summary, findings, saved.exported, to, author, files, self._cited)

    def _finding(self, part: Part, title: Prose) -> Finding:
        run = next(each for each in self._content.saved.runs if each.id == part.run.id)
        is_title = part is self._outline.included[0] and part.heading.text == title.text
        headline = title if is_title else self._prose(part.heading)
        # A command's output is taken from the run as it is exported, which names no file that is left out.
        is_output = part.body.text and not part.body.is_markdown
        body = self._prose(Text(output_of(run)) if is_output else part.body)
        exhibits = [self._changes(run)] if run.changes and not part.body.text else []
        units = {
            step.number: Units(step, self._content.steps, [*self._figures, *part.figures], self._content.saved.files)
            for step in {each.step.number: each.step for each in part.shown}.values()
        }
        shown = [self._exhibit(each, units[each.step.number]) for each in part.shown]
        shown[1:] = [self._after(each, shown[0]) for each in shown[1:]]
        said = [*(warning for _, warning in wording.warnings(run, self._content.steps)), *run.notes]
        remarks = [printable(each) for each in dict.fromkeys(said) if is_plain(each)]
        caveats = [OUTDATED] * run.is_outdated
        return Finding(run, headline, part.heading.is_edited, body, [*exhibits, *shown], caveats, remarks)

    def _prose(self, text: Text) -> Prose:
        return prose_of(text, list(map(self._note, text.figures)))

    def _note(self, figure: Figure) -> Note:
        working, origin = self._workings[id(figure)], self._origin(figure.step)
        return note_on(figure, next(self._numbers), working, origin, is_named_by_code=self._is_filled(figure))

    def _is_filled(self, figure: Figure) -> bool:
        """Whether it points to a value that was filled into an answer, whose only name is its code."""
        step = self._steps.get(figure.step or 0)
        return bool(step and figure.cell and step.grids[figure.cell.grid].role == "filled")

    def _exhibit(self, exhibit: Exhibit, units: Units) -> Table | Chart:
        step, position = self._steps.get(exhibit.step.number, exhibit.step), exhibit.position
        title, source = self._prose(exhibit.title), self._origin(step.number)
        if exhibit.kind == "chart":
            return Chart(title, source, styled(step.charts[position], units), printable(" ".join(step.notes)), step)
        grid, styles = step.grids[position], units.of_grid(position)
        name = next((name for name, each in step.tables.items() if each is grid), "")
        grid = grid.with_doubts()
        bands, remark = _bands(grid, styles, self._cited.get((step.number, position), set()))
        return Table(title, source, grid, styles, bands, remark, step, position, self._content.results.get(name))

    def _after(self, exhibit: Table | Chart, first: Table | Chart) -> Table | Chart:
        """A further table is detail if nothing quotes it, or if it is long and a chart has already shown it."""
        if isinstance(exhibit, Chart) or not exhibit.step:
            return exhibit
        is_charted = isinstance(first, Chart) and first.step is exhibit.step and exhibit.grid.row_count > SHORT
        return replace(exhibit, is_detail=is_charted or (exhibit.step.number, exhibit.position) not in self._cited)

    def _changes(self, run: Run) -> Table:
        """The figures of an answer that ran again without its wording, old beside new."""
        rows: list[list[Cell]] = [[each.label, each.old, each.new] for each in run.changes]
        grid = Grid(columns=["Figure", "Before", "Now"], rows=rows, row_count=len(rows), label_columns=1)
        texts = [
            [
                each.label.replace(" · ", ", "),
                each.text if each.old is None else each.formatted(each.old),
                "not available" if each.new is None else each.formatted(each.new),
                wording.difference(each),
            ]
            for each in run.changes
        ]
        styles: Styles = {
            (row, column): NumberStyle(to_percent=each.to_percent, decimals=1)
            for row, each in enumerate(run.changes)
            for column in (1, 2)
            if each.to_percent
        }
        cells = Cells(_line([*grid.columns, "Change"]), list(map(_line, texts)), {1, 2, 3})
        source = self._origin(run.steps[-1].number if run.steps else None)
        return Table(prose_of(Text("Before and now"), []), source, grid, styles, [cells], "")

    def _origin(self, number: int | None) -> str:
        step = self._steps.get(number or 0)
        return printable(listed(self._places(step))) if step else ""

    def _places(self, step: Step) -> Iterator[str]:
        for file in self._content.files_behind(step):
            pages = sorted({each.page for each in step.pages if each.file == file.name})
            if step.query and step.query.source == file.name:
                yield f"{file.name}, as at {wording.moment(step.query.ran)}"
            else:
                yield f"{file.name} (page {pages[0]})" if len(pages) == 1 and file.kind == "pdf" else file.name


def _cited_cells(figures: Sequence[Figure]) -> CitedCells:
    cells: CitedCells = {}
    for figure in (part for each in figures for part in each.with_operands):
        if figure.traced and (cell := figure.cell):
            cells.setdefault((figure.step, cell.grid), set()).add((cell.row, cell.column))
    return cells


def _bands(grid: Grid, styles: Styles, cited: set[tuple[int, int]]) -> tuple[list[Cells], str]:
    part, bands = excerpt(grid, cited, styles, WHOLE_UP_TO), []
    names = [heading(str(name)) for name in as_months(grid.columns) or grid.columns]
    columns = {at: as_months(cells := list(texts.values())) or cells for at, texts in part.texts.items()}
    if grid.role == "value" and 0 in columns:
        names[0], columns[0] = "", [heading(str(label)) for label in columns[0]]
    for band in filter(None, part.bands):
        rows = [_line(row) for row in zip(*(columns[at] for at in band), strict=True)]
        numeric = {
            place for place, at in enumerate(band) if at in part.numeric and grid_format(grid, at).kind != "code"
        }
        bands.append(Cells(_line([names[at] for at in band]), rows, numeric, total_rows(rows)))
    return bands, part.caption


def _line(cells: Sequence[Cell]) -> list[Line]:
    return [[Span(printable(str(cell)))] for cell in cells]
