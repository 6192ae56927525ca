"""The Word memo."""

import io
from collections import Counter
from collections.abc import Sequence
from textwrap import shorten
from typing import Any

from docx.shared import Pt

from agent.exports.charts.for_office import chart_files
from agent.exports.charts.plots import native_plot
from agent.exports.composing import compose
from agent.exports.content import ExportContent
from agent.exports.document import Block, Cells, Chart, Document, Finding, Line, Table, mark, plain, remarks_on
from agent.exports.house import NAVY, column_widths
from agent.exports.notes import listed
from agent.exports.office import memo_parts
from agent.exports.office.memo_styles import TABLE_SIZE, TABLE_STYLE, WIDTH, blank_memo
from agent.exports.office.properties import describe_file

STYLES = {"text": "Body Text", "heading": "Heading 2", "quote": "Quote", "preformatted": "Preformatted"}
CHART_SIZE = 8.5
CHART_HEIGHT, TALLEST, ROW_HEIGHT = 210, 610, 14
ROWS_KEPT_TOGETHER = 20


def write(content: ExportContent) -> bytes:
    return _Memo(compose(content)).draw()


def _is_detail(exhibit: Table | Chart) -> bool:
    return isinstance(exhibit, Table) and exhibit.is_detail


class _Memo:
    def __init__(self, document: Document) -> None:
        self._document, self._file = document, blank_memo()
        self._footnotes, self._counts = memo_parts.Footnotes(self._file), Counter[str]()
        self._styles = {style.name: style.style_id for style in self._file.styles}

    def draw(self) -> bytes:
        document, sink = self._document, io.BytesIO()
        describe_file(self._file.core_properties, document)
        self._opening()
        if document.summary.blocks:
            self._file.add_heading("Summary")
            self._blocks(document.summary.blocks)
        for finding in document.findings:
            self._finding(finding)
        self._appendix()
        footer = self._file.sections[0].footer.paragraphs[0]
        footer.add_run(f"{shorten(plain(document.title.line), 100, placeholder='…')}\t")
        memo_parts.add_field(footer, "PAGE", "1")
        self._file.save(sink)
        return sink.getvalue()

    def _opening(self) -> None:
        document = self._document
        self._file.add_paragraph("MEMO", "Memo Label")
        self._paragraph(document.title.line, "Title")
        fields = {"To": document.to, "From": document.author, "Date": document.day, "Data": listed(document.sources)}
        for name, value in ((name, value) for name, value in fields.items() if value):
            paragraph = self._file.add_paragraph(style="Memo Field")
            paragraph.add_run(f"{name}\t", "Strong")
            paragraph.add_run(value)
        memo_parts.rule_under(paragraph, NAVY)
        paragraph.paragraph_format.space_after = Pt(14)

    def _finding(self, finding: Finding) -> None:
        document = self._document
        if finding.heading is not document.title:
            self._paragraph(finding.heading.line, "Heading 1")
        elif document.summary.blocks or document.findings[1:]:
            self._file.add_heading(plain(finding.heading.line))
        for caveat in finding.caveats:
            self._file.add_paragraph(style="Body Text").add_run(caveat, "Unsourced")
        self._blocks(finding.body.blocks)
        for remark in finding.remarks:
            self._file.add_paragraph(f"Note: {remark}", "Source")
        if (main := [each for each in finding.exhibits if not _is_detail(each)]) and len(finding.body.blocks) == 1:
            self._file.paragraphs[-1].paragraph_format.keep_with_next = True  # A line or two stays with its chart.
        self._exhibits(main)

    def _appendix(self) -> None:
        findings = [finding for finding in self._document.findings if any(map(_is_detail, finding.exhibits))]
        if findings:
            self._file.add_heading("Appendix")
        for finding in findings:
            if self._document.findings[1:]:
                self._file.add_heading(plain(finding.heading.line), 2)
            self._exhibits(list(filter(_is_detail, finding.exhibits)))

    def _exhibits(self, exhibits: Sequence[Table | Chart]) -> None:
        for exhibit in exhibits:
            self._caption(exhibit)
            remark = self._table(exhibit) if isinstance(exhibit, Table) else self._chart(exhibit)
            self._file.add_paragraph(" ".join([remark, remarks_on(exhibit)]).strip(), "Source")

    def _blocks(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            if isinstance(block, Cells):
                self._cells(block, is_followed=False)
                self._file.add_paragraph(style="Table Text")
            elif block.kind == "item":
                style = f"List {'Number' if block.number else 'Bullet'}{('', ' 2', ' 3')[min(block.depth, 2)]}"
                item = self._paragraph(block.spans, style)
                if block.number:
                    memo_parts.number_from(item, int(block.number))
            else:
                self._paragraph(block.spans, STYLES[block.kind])

    def _caption(self, exhibit: Table | Chart) -> None:
        kind = "Table" if isinstance(exhibit, Table) else "Figure"
        self._counts[kind] += 1
        caption = self._file.add_paragraph(f"{kind} ", "Caption")
        memo_parts.add_field(caption, f"SEQ {kind} \\* ARABIC", str(self._counts[kind]))
        caption.add_run(". ")
        self._write(caption, exhibit.title.line)

    def _table(self, table: Table) -> str:
        for place, band in enumerate(table.bands):
            if place:
                self._file.add_paragraph(style="Table Text")  # or Word would join the two
            self._cells(band, is_followed=band is table.bands[-1])
        return ""

    def _cells(self, cells: Cells, *, is_followed: bool) -> None:
        """`is_followed` says that the next paragraph belongs with it."""
        rows = [cells.header, *cells.rows]
        widths = column_widths(cells, TABLE_SIZE, WIDTH, at_least=WIDTH if cells.header[2:] else WIDTH * 0.6)
        table = self._file.add_table(len(rows), len(widths), TABLE_STYLE)
        table.autofit = False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Pt(width)
        for at, (row, lines) in enumerate(zip(table.rows, rows, strict=True)):
            memo_parts.mark_row(row, is_header=not at)
            is_last = at == len(rows) - 1
            is_kept = is_followed if is_last else len(rows) <= ROWS_KEPT_TOGETHER or at < 2
            for column, (cell, line) in enumerate(zip(row.cells, lines, strict=True)):
                cell.width, paragraph = Pt(widths[column]), cell.paragraphs[0]
                # By its id, since python-docx searches all the styles for a name.
                paragraph._p.style = self._styles["Table Number" if column in cells.numeric else "Table Text"]
                paragraph.paragraph_format.keep_with_next = is_kept or None
                self._write(paragraph, line, is_bold=at - 1 in cells.totals)

    def _chart(self, chart: Chart) -> str:
        """Gives what must be said of it."""
        paragraph, height = self._file.add_paragraph(style="Figure"), min(chart.height * 0.68, TALLEST)
        if plot := native_plot(chart.figure):
            rows = plot.bars_down
            height = min(max(CHART_HEIGHT, 50 + ROW_HEIGHT * rows if rows else height * 0.9), TALLEST)
            size = max(min(CHART_SIZE, (height - 50) / len(plot.keys) * 0.75), 4) if rows else CHART_SIZE
            memo_parts.add_chart(paragraph, *chart_files(plot, round(size * 2) / 2), WIDTH, height)
        else:
            from agent.exports.charts.pictures import NOT_DRAWN, picture

            if not (png := picture(chart.figure, WIDTH, height, CHART_SIZE)):
                return NOT_DRAWN
            paragraph.add_run().add_picture(io.BytesIO(png), Pt(WIDTH))
        paragraph._p.xpath(".//wp:docPr")[0].set("descr", plain(chart.title.line))
        return ""

    def _paragraph(self, line: Line, style: str) -> Any:
        self._write(paragraph := self._file.add_paragraph(style=style), line)
        return paragraph

    def _write(self, paragraph: Any, line: Line, *, is_bold: bool = False) -> None:
        for span in line:
            if span.note and span.note.alarm:
                paragraph.add_run(span.text + mark(span.note), "Unsourced")
            else:
                run = paragraph.add_run(span.text)
                run.bold, run.italic = span.is_bold or is_bold or None, span.is_italic or None
            if span.note:
                self._footnotes.add(paragraph, span.note.text)
