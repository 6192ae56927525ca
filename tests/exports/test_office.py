"""The memo and the slides."""

import io
import re
import zipfile

import docx
import openpyxl
import pptx
import pytest

from agent.core.records import Grid
from agent.exports import export


def parts_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as parts:
        return {name: parts.read(name) for name in parts.namelist()}


def texts_of(slide):
    return {shape.name: shape.text_frame.text for shape in slide.shapes if shape.has_text_frame}


def test_each_figure_of_a_memo_has_a_real_footnote_and_an_unsourced_one_stays_marked(content):
    data = export(content, ".docx")
    parts, paragraphs = parts_of(data), docx.Document(io.BytesIO(data)).paragraphs
    references = re.findall(rb'<w:footnoteReference w:id="(\d+)"', parts["word/document.xml"])
    assert (
        references == re.findall(rb'<w:footnote w:id="(\d+)"', parts["word/footnotes.xml"]) == [b"1", b"2", b"3", b"4"]
    )
    notes = parts["word/footnotes.xml"].decode()
    assert "plan.pdf, page 4: “Planned volume: 2,400 units”" in notes
    assert "could not be traced" in notes
    text = "\n".join(each.text for each in paragraphs)
    assert "31% [unsourced]" in text
    assert {"Title", "Heading 1", "Body Text", "Caption"} <= {each.style.name for each in paragraphs}
    assert not re.search(r"(?i)groupby|\bstep|gpt|model|KeyError|\$1\.3M", text + re.sub("<[^>]*>", "", notes))


def test_a_finding_is_a_slide_with_its_headline_its_chart_and_its_sources(with_steps, content):
    chart = '{"data": [{"type": "bar", "x": ["North", "South"], "y": [5, 3]}], "layout": {}}'
    run = content.saved.runs[0]
    deck = pptx.Presentation(
        io.BytesIO(export(with_steps({"charts": [chart]}, answer=run.answer, figures=run.figures), ".pptx"))
    )
    _, slide = deck.slides
    assert slide.shapes.title.text == "North sold $1.2M[1], ahead of South at $845,211[2]"
    assert "plan.pdf, page 4" in texts_of(slide)["Sources"]
    [plot] = next(shape.chart for shape in slide.shapes if shape.has_chart).plots
    assert (list(plot.categories), plot.series[0].values) == (["North", "South"], (5, 3))


@pytest.mark.slow
def test_what_is_too_long_for_a_slide_goes_on_to_others_and_nothing_is_lost(with_steps):
    names = [f"Store {n}" for n in range(60)]
    chart = {"data": [{"type": "bar", "orientation": "h", "x": list(range(60)), "y": names}], "layout": {}}
    grid = Grid(columns=["store", "remark"], rows=[[name, "word " * 40] for name in names[:35]], row_count=35)
    answer = " ".join(f"Sentence{n} goes on for a little while." for n in range(150))
    content = with_steps({"charts": [str(chart).replace("'", '"')], "grids": [grid]}, answer=answer)
    deck = pptx.Presentation(io.BytesIO(export(content, ".pptx")))
    shapes = [shape for slide in deck.slides for shape in slide.shapes]
    assert all(
        each.left + each.width <= deck.slide_width and each.top + each.height <= deck.slide_height for each in shapes
    )
    assert [name for each in shapes if each.has_chart for name in each.chart.plots[0].categories] == names[::-1]
    assert sum(len(each.table.rows) - 1 for each in shapes if each.has_table) == 35
    assert len(re.findall(r"Sentence\d+", " ".join(each.text for each in shapes if each.has_text_frame))) == 150


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".docx", ".pptx"])
def test_text_stays_text_even_in_the_workbook_inside_a_chart(with_steps, everywhere, suffix):
    assert b"\x01" not in parts_of(export(everywhere("<w:p>&{0}%s\x01"), suffix))["docProps/core.xml"]
    chart = '{"data": [{"type": "bar", "name": "=2+2", "x": ["=1+1", "{=A1}<&"], "y": [5, 3]}], "layout": {}}'
    [inside] = (
        data for name, data in parts_of(export(with_steps({"charts": [chart]}), suffix)).items() if "embed" in name
    )
    sheet = openpyxl.load_workbook(io.BytesIO(inside)).active
    assert [(sheet[at].value, sheet[at].data_type) for at in ("B1", "A2", "A3")] == [
        ("=2+2", "s"),
        ("=1+1", "s"),
        ("{=A1}<&", "s"),
    ]
