"""The Excel workbook: the answers, a sheet for each table, and where everything came from."""

import io
from collections.abc import Sequence
from tempfile import TemporaryDirectory

from xlsxwriter import Workbook

from agent.core.display import markup, wording
from agent.core.records import Figure
from agent.exports.composing import compose
from agent.exports.content import ExportContent
from agent.exports.document import Block, Cells, Chart, Document, Finding, Note, Table, plain
from agent.exports.house import ALARM, SOFT
from agent.exports.notes import is_plain, listed
from agent.exports.sheets import workings
from agent.exports.sheets.excel import HEADER, OPTIONS, ExcelWriter
from agent.exports.sheets.exhibits import write_exhibits
from agent.exports.sheets.lists import WRAPPED, Link, ListSheet

TRACED = {"traced": "Yes", "given": "Given", "unchecked": "Not checked", "unsourced": "No"}
KEY = "Numbers in brackets are notes on the Sources sheet. Shaded cells are those that the text quotes."

Placed = Sequence[tuple[Table | Chart, str]]  # exhibits, each with its sheet's name


def write(content: ExportContent) -> bytes:
    document, sink = compose(content), io.BytesIO()
    with TemporaryDirectory() as scratch, Workbook(sink, OPTIONS | {"tmpdir": scratch}) as workbook:
        workbook.set_properties({"title": plain(document.title.line)[:255], "author": document.author})
        writer = ExcelWriter(workbook, reserved=[workings.NAME, "Sources"])
        answers = ListSheet(writer, workbook.add_worksheet("Answers"), [24, *[16] * 6])
        placed = [list(write_exhibits(writer, finding, document.cited)) for finding in document.findings]
        if content.rows:
            workings.write_workings(writer, document.notes, content.rows)
        sources = ListSheet(writer, workbook.add_worksheet("Sources"), (8, 22, 16, 12, 70, 34))
        _write_sources(sources, document, content, [each for some in placed for each in some])
        _write_answers(answers, document, content, placed)  # last, when all that Excel could not hold is known
    return sink.getvalue()


def _write_answers(listing: ListSheet, document: Document, content: ExportContent, placed: Sequence[Placed]) -> None:
    listing.heading(plain(document.title.line, numbered=True), 16)
    facts = [document.to and f"For {document.to}", document.author, wording.moment(document.date)]
    listing.line(" · ".join(filter(None, [*facts, listed(document.sources)])), font_color=f"#{SOFT}")
    if document.summary.blocks:
        listing.heading("Summary")
        _write_blocks(listing, document.summary.blocks)
        for alarm in _alarms(document.summary.notes):
            listing.line(alarm, font_color=f"#{ALARM}")
    for finding, exhibits in zip(document.findings, placed, strict=True):
        if finding.heading is document.title and not (document.summary.blocks or document.findings[1:]):
            listing.row += 1
        else:
            listing.heading(plain(finding.heading.line, numbered=True))
        _write_blocks(listing, finding.body.blocks)
        for remark in _remarks(finding, content):
            listing.line(remark, font_color=f"#{ALARM}")
        for name in dict.fromkeys(name for _, name in exhibits):
            title = next(plain(each.title.line) for each, sheet in exhibits if sheet == name)
            listing.cells([Link(name, text=f"→ {title}"[:200])], {})
    if notes := list(listing.writer.notes):
        listing.heading("Changed to fit Excel")
        for note in notes:
            listing.line(note)
    if document.notes:
        listing.row += 1
        listing.line(KEY, font_color=f"#{SOFT}", font_size=9)


def _write_blocks(listing: ListSheet, blocks: Sequence[Block]) -> None:
    for block in blocks:
        if isinstance(block, Cells):
            listing.cells(
                [plain(cell, numbered=True) for cell in block.header], WRAPPED | HEADER, numeric=block.numeric
            )
            for row in block.rows:
                listing.cells([plain(cell, numbered=True) for cell in row], WRAPPED, numeric=block.numeric)
            listing.row += 1
        else:
            bullet = "" if block.kind != "item" else f"{block.number}. " if block.number else "• "
            listing.line(bullet + plain(block.spans, numbered=True), bold=block.kind == "heading", indent=block.depth)


def _remarks(finding: Finding, content: ExportContent) -> list[str]:
    """What a reader must know before relying on the finding."""
    remarks = _alarms(finding.notes)
    remarks += [f"{change.label}: {change.problem}" for change in finding.run.changes if change.problem]
    warnings = [f"Warning: {warning}" for _, warning in wording.warnings(finding.run, content.steps)]
    notes = [f"Note: {note}" for note in finding.run.notes if is_plain(note)]
    return [*finding.caveats, *remarks, *warnings, *notes]


def _alarms(notes: Sequence[Note]) -> list[str]:
    return [f"[{note.number}] {note.text}" for note in notes if note.alarm]


def _write_sources(listing: ListSheet, document: Document, content: ExportContent, placed: Placed) -> None:
    sheets = {(each.step.number, each.position): name for each, name in placed if isinstance(each, Table) and each.step}

    def link(figure: Figure) -> Link | None:
        if figure.traced and figure.step and (cell := figure.cell) and (figure.step, cell.grid) in sheets:
            return Link(sheets[figure.step, cell.grid], cell.row + 1, cell.column)
        return None

    listing.section(
        "Figures",
        ["Note", "Figure", "Value", "Traced", "Source", "Cell"],
        (
            [note.number, figure.text, workings.value_of(figure), TRACED[markup.state(figure)], note.text, link(figure)]
            for note in document.notes
            for figure in [note.figure]
        ),
    )
    if content.saved.files:
        listing.heading("Files")
    for file in content.saved.files:
        listing.line(file.name, bold=True)
        fingerprint = [] if file.source else [f"{file.size:,} bytes, SHA-256 {file.sha256}"]
        facts = [wording.contents(file), *fingerprint]
        listing.line("\n".join([" · ".join(facts), *wording.reading_notes(file)]), font_color=f"#{SOFT}")
    _write_steps(listing, content)


def _write_steps(listing: ListSheet, content: ExportContent) -> None:
    """The code, for whoever checks the work. It is folded away, since most readers have no use for it."""
    if steps := [step for step in content.steps if step.ok]:
        listing.heading("Steps")
        listing.line("Press + in the margin to see how each was computed.", font_color=f"#{SOFT}")
        listing.sheet.outline_settings(symbols_below=False)
    for step in steps:
        listing.line(
            " · ".join([f"{step.number}. {step.title}", *wording.step_tags(step)]), folding={"collapsed": True}
        )
        listing.line(
            wording.instruction(step), font_name="Courier New", font_size=9, folding={"level": 1, "hidden": True}
        )
