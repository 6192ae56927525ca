"""The PowerPoint deck: a slide for each finding, with its headline, a chart or table, and its sources at the foot."""

import io
from collections.abc import Sequence
from copy import deepcopy
from textwrap import shorten
from typing import Any

from pptx.dml.color import RGBColor
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from agent.exports.charts.for_office import add_chart
from agent.exports.charts.plots import Plot
from agent.exports.composing import compose
from agent.exports.content import ExportContent
from agent.exports.document import Cells, Document, Line, Paragraph, Span, mark, plain
from agent.exports.house import ACCENT, ALARM, CELL_PADDING, INK, NAVY, RULE, SOFT, WASH
from agent.exports.notes import listed
from agent.exports.office import slide_master as master
from agent.exports.office import slide_plan as plan
from agent.exports.office.properties import describe_file
from agent.exports.office.slide_master import Box

NO_TABLE_STYLE = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"


def write(content: ExportContent) -> bytes:
    document, deck, sink = compose(content), master.blank_deck(), io.BytesIO()
    describe_file(deck.core_properties, document)
    _cover(deck, document)
    for slide in plan.slides_of(document):
        _draw(deck, slide)
    deck.save(sink)
    return sink.getvalue()


def _cover(deck: Any, document: Document) -> None:
    slide = deck.slides.add_slide(deck.slide_layouts.get_by_name(master.COVER))
    title = [Span(plain(document.title.line))]
    size = plan.fitting_size(title, master.COVER_TITLE, master.COVER_SIZE)
    _write(slide.shapes.title.text_frame.paragraphs[0], title, size)
    details = [document.to and f"For {document.to}", document.author, document.day]
    details += [f"Data: {listed(document.sources)}"] * bool(document.sources)
    slide.placeholders[1].text = "\n".join(shorten(each, 100, placeholder="…") for each in details if each)
    if notes := document.title.notes:
        slide.notes_slide.notes_text_frame.text = "\n".join(f"{note.figure.text}: {note.text}" for note in notes)


def _draw(deck: Any, planned: plan.Slide) -> None:
    layout = deck.slide_layouts.get_by_name(master.WITH_TEXT if planned.text else master.TITLE_ONLY)
    slide = deck.slides.add_slide(layout)
    size = plan.fitting_size(planned.headline, master.HEADLINE, master.HEADLINE_SIZE)
    _write(slide.shapes.title.text_frame.paragraphs[0], planned.headline, size)
    if planned.kicker:
        _label(slide, "Topic", planned.kicker, master.KICKER, ACCENT)
    if planned.text:
        master.place(slide.placeholders[1], planned.text_box)
        _paragraphs(slide.placeholders[1].text_frame, planned.text, planned.text_size)
    if planned.visual:
        _visual(slide, planned.visual, planned.visual_box)
    if foot := planned.foot:
        height = plan.FOOT_LINES * plan.FOOT_SIZE * plan.LEADING
        box = (master.LEFT, master.BOTTOM - height, plan.FOOT_WIDTH, height)
        _write(_text_box(slide, "Sources", box, MSO_ANCHOR.BOTTOM), [Span(foot)], plan.FOOT_SIZE, SOFT)
    if notes := planned.notes:
        lines = (f"[{note.number}] {note.figure.text}: {note.text}" for note in notes)
        slide.notes_slide.notes_text_frame.text = "\n".join(lines)
    [number] = (each for each in layout.placeholders if each.placeholder_format.type == PP_PLACEHOLDER.SLIDE_NUMBER)
    copy = deepcopy(number.element)
    copy.xpath("p:nvSpPr/p:cNvPr")[0].set("id", str(max(shape.shape_id for shape in slide.shapes) + 1))
    slide.shapes.element.append(copy)


def _visual(slide: Any, visual: plan.Visual, box: Box) -> None:
    left, top, width, height = box
    if visual.caption:
        _label(slide, "Caption", visual.caption, (left, top, width, plan.CAPTION - 4), INK)
        top, height = top + plan.CAPTION, height - plan.CAPTION
    box, body = (left, top, width, height), visual.body
    if isinstance(body, Cells):
        _table(slide, body, box)
        return
    if isinstance(body, Plot):
        size = min(12, max(int((height - 45) / len(body.keys) * 0.8), 8)) if body.is_sideways else 12
        shape = add_chart(slide.shapes, body, box, size if width > 700 else min(size, 11))
    else:
        from agent.exports.charts.pictures import NOT_DRAWN, picture

        if not (png := picture(body.figure, width, height, 11)):
            _write(_text_box(slide, "Chart", box, MSO_ANCHOR.MIDDLE), [Span(NOT_DRAWN)], 14, SOFT)
            return
        shape = slide.shapes.add_picture(io.BytesIO(png), *map(Pt, box))
    shape.element.xpath("*/p:cNvPr")[0].set("descr", plain(visual.caption) or slide.shapes.title.text)


def _table(slide: Any, cells: Cells, box: Box) -> None:
    left, top, width, height = box
    size, widths, heights = plan.table_layout(cells, width, height) or plan.squeezed(cells, width, height)
    frame = slide.shapes.add_table(len(heights), len(widths), *map(Pt, (left, top, sum(widths), sum(heights))))
    table = frame.table
    table.horz_banding, frame.element.xpath(".//a:tableStyleId")[0].text = False, NO_TABLE_STYLE
    for column, each in zip(table.columns, widths, strict=True):
        column.width = Pt(each)
    for at, (row, lines) in enumerate(zip(table.rows, (cells.header, *cells.rows), strict=True)):
        row.height, is_total = Pt(heights[at]), at - 1 in cells.totals
        for column, (cell, line) in enumerate(zip(row.cells, lines, strict=True)):
            cell.margin_left = cell.margin_right = Pt(CELL_PADDING)
            cell.margin_top = cell.margin_bottom = Pt(plan.ROW_PADDING / 2 - 0.5)
            cell.vertical_anchor, paragraph = MSO_ANCHOR.MIDDLE, cell.text_frame.paragraphs[0]
            paragraph.alignment = PP_ALIGN.RIGHT if column in cells.numeric else PP_ALIGN.LEFT
            _write(paragraph, line, size, INK if at else "FFFFFF", is_bold=is_total or not at)
            rule = f'<a:lnB {nsdecls("a")} w="6350"><a:solidFill><a:srgbClr val="{RULE}"/></a:solidFill></a:lnB>'
            cell._tc.get_or_add_tcPr().append(parse_xml(rule))
            if is_total or not at:
                cell.fill.solid()
                cell.fill.fore_color.rgb = RGBColor.from_string(WASH if at else NAVY)


def _paragraphs(frame: Any, text: Sequence[Paragraph], size: float) -> None:
    for at, each in enumerate(text):
        paragraph = frame.add_paragraph() if at else frame.paragraphs[0]
        paragraph.space_before, paragraph.space_after = Pt(0), Pt(size / 2)
        layout, indent = paragraph._p.get_or_add_pPr(), plan.indent_of(each)
        layout.attrib.update({"marL": str(Pt(indent)), "indent": str(-Pt(indent / (each.depth + 1)))})
        if each.kind != "item":
            layout.append(parse_xml(f"<a:buNone {nsdecls('a')}/>"))
        elif each.number:
            start = min(max(int(each.number), 1), 32767)
            is_next = at and text[at - 1].number == str(start - 1) and text[at - 1].depth == each.depth
            first = frame.paragraphs[at - 1]._p.xpath("a:pPr/a:buAutoNum/@startAt")[0] if is_next else start
            layout.append(parse_xml(f'<a:buAutoNum {nsdecls("a")} type="arabicPeriod" startAt="{first}"/>'))
        _write(paragraph, each.spans, size, is_bold=each.kind == "heading")


def _label(slide: Any, name: str, line: Line, box: Box, colour: str) -> None:
    _write(_text_box(slide, name, box, MSO_ANCHOR.TOP), line, plan.fitting_size(line, box, 12), colour, is_bold=True)


def _text_box(slide: Any, name: str, box: Box, anchor: MSO_ANCHOR) -> Any:
    """Adds one, and gives its paragraph."""
    shape = slide.shapes.add_textbox(*map(Pt, box))
    shape.name = name
    master.fill_box(shape.text_frame, anchor)
    return shape.text_frame.paragraphs[0]


def _write(paragraph: Any, line: Line, size: float, colour: str = "", *, is_bold: bool = False) -> None:
    def add(text: str, ink: str) -> Any:
        run = paragraph.add_run()
        run.text, run.font.size = text, Pt(size)
        if ink:
            run.font.color.rgb = RGBColor.from_string(ink)
        return run.font

    for span in line:
        is_alarm = bool(span.note and span.note.alarm)
        for at, text in enumerate((span.text + (mark(span.note) if span.note else "")).split("\n")):
            if at:
                paragraph.add_line_break()
            font = add(text, ALARM if is_alarm else colour)
            font.bold, font.italic = span.is_bold or is_bold or is_alarm or None, span.is_italic or None
        if span.note:
            font = add(f"[{span.note.number}]", ALARM if is_alarm else colour or ACCENT)
            font.bold = False
            font._element.set("baseline", "30000")
    # A line's end, or an empty cell, would otherwise be as tall as text of the default size.
    for end in (paragraph._p.get_or_add_endParaRPr(), *(each.get_or_add_rPr() for each in paragraph._p.br_lst)):
        end.set("sz", str(int(size * 100)))
