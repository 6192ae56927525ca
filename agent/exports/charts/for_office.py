"""Makes a native chart for PowerPoint or Word, with its data in a workbook inside it, so that it can be edited."""

import io
from itertools import groupby, pairwise
from typing import Any
from xml.sax.saxutils import escape

from pptx import Presentation
from pptx.chart.axis import ValueAxis
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.chart.series import SeriesCollection
from pptx.dml.color import RGBColor
from pptx.enum.chart import (
    XL_AXIS_CROSSES,
    XL_CHART_TYPE,
    XL_LABEL_POSITION,
    XL_LEGEND_POSITION,
    XL_MARKER_STYLE,
    XL_TICK_LABEL_POSITION,
    XL_TICK_MARK,
)
from pptx.enum.dml import MSO_LINE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.oxml.xmlchemy import OxmlElement
from pptx.util import Pt
from xlsxwriter import Workbook

from agent.core.display.charts import MOST_LABELS_ACROSS
from agent.core.display.columns import excel_format
from agent.exports.charts.plots import MOST_LABELLED, Axis, Plot, Series
from agent.exports.house import FONT, RULE, SOFT

TYPES = {"line": "LINE_MARKERS", "scatter": "XY_SCATTER_LINES", "pie": "PIE", "doughnut": "DOUGHNUT"}
NO_FRAME = f"<c:spPr {nsdecls('c', 'a')}><a:noFill/><a:ln><a:noFill/></a:ln></c:spPr>"
STACKINGS = {"": "CLUSTERED", "stacked": "STACKED", "percent": "STACKED_100"}


def add_chart(shapes: Any, plot: Plot, box: tuple[float, float, float, float], size: float) -> Any:
    """Adds the chart to a slide's shapes, and gives its frame. The box and the text's size are in points."""
    data = _data(plot)
    frame = shapes.add_chart(_type(plot, plot.series[0]), *map(Pt, box), data)
    chart = frame.chart
    chart.part.chart_workbook.update_from_xlsx_blob(_workbook(data))
    chart.font.size, chart.font.name, chart.font.color.rgb = Pt(size), FONT, RGBColor.from_string(SOFT)
    chart.has_title, chart.has_legend = False, plot.has_legend
    if plot.has_legend:
        chart.legend.position = XL_LEGEND_POSITION.RIGHT if plot.is_round else XL_LEGEND_POSITION.BOTTOM
        chart.legend.include_in_layout = False
    if not plot.is_round:
        _set_axes(chart, plot, size)
    if plot.kind == "bar":
        chart.plots[0].gap_width, chart.plots[0].overlap = 5 if plot.is_histogram else 60, 100 * plot.overlaps
        chart.plots[0].vary_by_categories = False
    _add_lines(chart, plot, data, size)
    chart._chartSpace.chart.addnext(parse_xml(NO_FRAME))
    for drawn, series in zip(SeriesCollection(chart._chartSpace.plotArea), plot.series, strict=True):
        _style(drawn, series, plot)
    return frame


def chart_files(plot: Plot, size: float) -> tuple[bytes, bytes]:
    """The chart's XML and its workbook, which the XML knows as rId1. Word's charts are the same as PowerPoint's."""
    deck = Presentation()
    part = add_chart(deck.slides.add_slide(deck.slide_layouts[6]).shapes, plot, (0, 0, 100, 100), size).chart.part
    return part.blob, part.chart_workbook.xlsx_part.blob


def _type(plot: Plot, series: Series) -> Any:
    shape = "AREA" if series.kind == "area" else "BAR" if plot.is_sideways else "COLUMN"
    return XL_CHART_TYPE[TYPES.get(series.kind) or f"{shape}_{STACKINGS[plot.stacking]}"]


def _data(plot: Plot) -> Any:
    spelling = excel_format(plot.up.form)
    if plot.kind == "scatter":
        points = XyChartData()
        for series in plot.series:
            added = points.add_series(series.name)
            for x, y in zip(series.xs, series.values, strict=True):
                added.add_data_point(x, y)
        return points
    data = CategoryChartData()
    data.categories = plot.categories
    for series in plot.series:
        own = excel_format(plot.second.form) if series.is_secondary and plot.second else spelling
        data.add_series(series.name, series.values, escape(own))
    return data


def _workbook(data: Any) -> bytes:
    """The chart's data as python-pptx lays it out. Its own workbook would take a label such as "=1+1" for a formula."""
    sink = io.BytesIO()
    with Workbook(sink, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.add_write_handler(str, type(sheet).write_string)
        data._workbook_writer._populate_worksheet(workbook, sheet)
    return sink.getvalue()


def _add_lines(chart: Any, plot: Plot, data: Any, size: float) -> None:
    """Draws as lines those series that go over bars, or against a second axis. python-pptx knows one kind a chart."""
    area, done = chart._chartSpace.plotArea, 0
    groups = [list(each) for _, each in groupby(plot.series, lambda series: (series.kind, series.is_secondary))]
    for before, group in pairwise(groups):
        done += len(before)
        other = parse_xml(data.xml_bytes(XL_CHART_TYPE.LINE_MARKERS)).plotArea
        lines, wanted = other.xCharts[0], range(done, done + len(group))
        for series in (*area.sers, *lines.sers):
            if (series.idx.val in wanted) != (series.getparent() is lines):
                series.getparent().remove(series)
        area.xCharts[-1].addnext(lines)
        if group[0].is_secondary and plot.second:
            _add_second_axis(area, other, lines, plot.second, size)
        else:
            for own, shared in zip(lines.xpath("c:axId"), area.xCharts[0].xpath("c:axId"), strict=True):
                own.set("val", shared.get("val"))


def _add_second_axis(area: Any, other: Any, lines: Any, axis: Axis, size: float) -> None:
    across, up = other.xpath("c:catAx | c:dateAx | c:valAx")
    for element in (*lines.xpath("c:axId"), *other.xpath("*/c:axId | */c:crossAx")):
        element.set("val", element.get("val").lstrip("-")[:-1])  # so that they differ from the first pair's
    across.get_or_add_delete_().val = True
    up.xpath("c:axPos")[0].set("val", "r")
    up.get_or_add_crosses().val = XL_AXIS_CROSSES.MAXIMUM
    _style_value_axis(second := ValueAxis(up), axis, size)
    second.has_major_gridlines = False
    area.xpath("c:valAx")[-1].addnext(across)
    across.addnext(up)


def _set_axes(chart: Any, plot: Plot, size: float) -> None:
    _style_value_axis(chart.value_axis, plot.shown_up, size)
    chart.value_axis.has_major_gridlines = not plot.has_labels
    across = chart.category_axis
    if plot.kind == "scatter":
        _style_value_axis(across, plot.across, size)
        return
    _style_axis(across, plot.shown_across, size)
    across.format.line.color.rgb = RGBColor.from_string(SOFT)
    if plot.is_sideways:
        across.reverse_order = True
        chart.value_axis._element.get_or_add_crosses().val = XL_AXIS_CROSSES.MAXIMUM  # the values stay at the foot
    if plot.has_dates:
        across.tick_labels.number_format, across.tick_labels.number_format_is_linked = "d mmm yy", False
    elif plot.is_sideways or len(plot.categories) <= MOST_LABELS_ACROSS:
        (skip := OxmlElement("c:tickLblSkip")).set("val", "1")
        across._element.insert_element_before(skip, "c:tickMarkSkip", "c:noMultiLvlLbl")


def _style_axis(drawn: Any, axis: Axis, size: float) -> None:
    drawn.major_tick_mark, drawn.tick_label_position = XL_TICK_MARK.NONE, XL_TICK_LABEL_POSITION.LOW
    if axis.title:
        drawn.axis_title.text_frame.text = axis.title
        font = drawn.axis_title.text_frame.paragraphs[0].runs[0].font
        font.size, font.bold, font.color.rgb = Pt(size), False, RGBColor.from_string(SOFT)


def _style_value_axis(drawn: Any, axis: Axis, size: float) -> None:
    _style_axis(drawn, axis, size)
    drawn.tick_label_position = XL_TICK_LABEL_POSITION.NEXT_TO_AXIS
    drawn.tick_labels.number_format, drawn.tick_labels.number_format_is_linked = axis.ticks, False
    drawn.format.line.fill.background()
    drawn.major_gridlines.format.line.color.rgb = RGBColor.from_string(RULE)
    drawn.minimum_scale, drawn.maximum_scale = axis.ends


def _style(drawn: Any, series: Series, plot: Plot) -> None:
    if series.kind in ("line", "scatter"):
        _style_line(drawn, series)
        return
    _fill(drawn.format, series.colour)
    for at, colour in enumerate(series.colours):
        _fill(drawn.points[at].format, colour)
    if series.kind == "bar":
        drawn.invert_if_negative = False
        for point in drawn._element.xpath("c:dPt"):  # or PowerPoint would draw a negative bar white
            (keep := OxmlElement("c:invertIfNegative")).set("val", "0")
            point.idx.addnext(keep)
    if plot.has_labels or (plot.is_round and len(series.values) <= MOST_LABELLED):
        labels = drawn.data_labels
        labels.show_value, labels.show_percentage = not plot.is_round, plot.is_round
        labels.number_format, labels.number_format_is_linked = "0%" if plot.is_round else plot.label_format, False
        if series.kind == "doughnut":
            labels.font.bold, labels.font.color.rgb = True, RGBColor(255, 255, 255)
        else:
            labels.position = XL_LABEL_POSITION.OUTSIDE_END


def _style_line(drawn: Any, series: Series) -> None:
    line, colour = drawn.format.line, RGBColor.from_string(series.colour[1:])
    drawn.smooth = False
    if series.has_line:
        line.color.rgb, line.width = colour, Pt(2)
        line.dash_style = MSO_LINE.DASH if series.is_dashed else MSO_LINE.SOLID
    else:
        line.fill.background()
    drawn.marker.style = XL_MARKER_STYLE.CIRCLE if series.has_markers else XL_MARKER_STYLE.NONE
    if series.has_markers:
        drawn.marker.size, drawn.marker.format.line.color.rgb = 5, colour
        _fill(drawn.marker.format, series.colour)


def _fill(looks: Any, colour: str) -> None:
    looks.fill.solid()
    looks.fill.fore_color.rgb = RGBColor.from_string(colour[1:])
