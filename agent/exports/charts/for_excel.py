"""Makes a workbook's native chart, over cells of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.chart import Chart

from agent.core.display.charts import MOST_LABELS_ACROSS
from agent.exports.charts.plots import MOST_LABELLED, Axis, Plot, Series
from agent.exports.house import FONT, INK, RULE, SOFT

SMALL = {"name": FONT, "size": 9, "color": f"#{SOFT}"}
SUBTYPES = {"stacked": "stacked", "percent": "percent_stacked"}


@dataclass(frozen=True)
class DataColumns:
    """Where a series is on its sheet, under the header."""

    labels: int
    values: int


def excel_chart(
    workbook: Workbook, plot: Plot, title: str, sheet: str, columns: Sequence[DataColumns], *, is_reversed: bool
) -> Chart:
    """`is_reversed` says that the sheet has the categories last first."""
    charts: dict[tuple[str, bool], Chart] = {}
    for series, place in zip(plot.series, columns, strict=True):
        if (key := (series.kind, series.is_secondary)) not in charts:
            kind = "column" if series.kind == "bar" and not plot.is_sideways else series.kind
            subtype = SUBTYPES.get(plot.stacking) if series.kind in ("bar", "area") else None
            alike = charts.get(("line", False)) if series.kind == "line" else None
            charts[key] = alike or workbook.add_chart({"type": kind} | ({"subtype": subtype} if subtype else {}))
        order, last = slice(None, None, -1 if is_reversed else 1), len(series.values)
        charts[key].add_series(
            {
                "name": _as_text(series.name),
                "categories": [sheet, 1, place.labels, last, place.labels],
                "values": [sheet, 1, place.values, last, place.values],
                "categories_data": [_cached(each) for each in series.xs or plot.categories][order],
                "values_data": [_cached(each) for each in series.values][order],
                "points": [{"fill": {"color": each}, "border": {"color": "white"}} for each in series.colours[order]],
                "y2_axis": series.is_secondary,
                **_looks(plot, series),
            }
        )
    chart, *others = dict.fromkeys(charts.values())
    for other in others:
        chart.combine(other)
    if plot.second:
        (others or [chart])[0].set_y2_axis(_value_axis(plot.second) | {"major_gridlines": {"visible": False}})
    if not plot.is_round:
        _set_axes(chart, plot, is_reversed)
    chart.set_title({"name": _as_text(title), "name_font": {"name": FONT, "size": 12, "color": f"#{INK}"}})
    chart.set_legend({"position": "bottom", "font": SMALL} if plot.has_legend else {"none": True})
    chart.set_chartarea({"border": {"color": f"#{RULE}"}})
    return chart


def _set_axes(chart: Chart, plot: Plot, is_reversed: bool) -> None:
    up = _value_axis(plot.shown_up) | ({"major_gridlines": {"visible": False}} if plot.has_labels else {})
    if plot.kind == "scatter":
        across = _value_axis(plot.across)
    else:
        across = _axis(plot.shown_across) | {"line": {"color": f"#{SOFT}"}, "reverse": plot.is_sideways != is_reversed}
        if across["reverse"]:
            across["crossing"] = "max"  # so that the values stay at the foot, or on the left
        if plot.has_dates:
            across |= {"date_axis": True, "num_format": "d mmm yy"}
        else:
            shows_all = plot.is_sideways or len(plot.categories) <= MOST_LABELS_ACROSS
            across |= {"text_axis": True} | ({"interval_unit": 1} if shows_all else {})
    # XlsxWriter's x is the horizontal axis, whichever way the bars lie.
    chart.set_x_axis(up if plot.is_sideways else across)
    chart.set_y_axis(across if plot.is_sideways else up)


def _looks(plot: Plot, series: Series) -> dict[str, Any]:
    fill = {"fill": {"color": series.colour}, "border": {"none": True}}
    if plot.is_round:
        font = SMALL | {"color": "white", "bold": True} if series.kind == "doughnut" else SMALL
        labels = {"percentage": True, "font": font} | ({"position": "outside_end"} if series.kind == "pie" else {})
        return {"data_labels": labels} if len(series.values) <= MOST_LABELLED else {}
    if series.kind == "bar":
        labels = {"value": True, "position": "outside_end", "num_format": plot.label_format, "font": SMALL}
        spacing = {"gap": 5 if plot.is_histogram else 60, "overlap": 100 if plot.overlaps else 0}
        return fill | spacing | ({"data_labels": labels} if plot.has_labels else {})
    if series.kind == "area":
        return fill
    line = {"color": series.colour, "width": 2, "dash_type": "dash" if series.is_dashed else "solid"}
    marker = {"type": "circle", "size": 5, "fill": {"color": series.colour}, "border": {"color": series.colour}}
    return {
        "line": line if series.has_line else {"none": True},
        "marker": marker if series.has_markers else {"type": "none"},
    }


def _axis(axis: Axis) -> dict[str, Any]:
    title = {"name": _as_text(axis.title), "name_font": SMALL | {"bold": False}} if axis.title else {}
    return {**title, "num_font": SMALL, "major_tick_mark": "none", "label_position": "low"}


def _value_axis(axis: Axis) -> dict[str, Any]:
    grid = {"visible": True, "line": {"color": f"#{RULE}", "width": 0.5}}
    ends = dict(zip(("min", "max"), axis.ends, strict=True))
    looks = {"num_format": axis.ticks, "major_gridlines": grid, "line": {"none": True}, "label_position": "next_to"}
    return _axis(axis) | looks | ends


def _as_text(name: str) -> str:
    """XlsxWriter takes a name such as "Sheet!A1" for a formula. An invisible space breaks that up."""
    return name.replace("!", "!\u200b")


def _cached(value: Any) -> Any:
    """A value as the chart keeps it, for viewers that do not look at the cells."""
    return value.toordinal() - 693_594 if hasattr(value, "toordinal") else "" if value is None else value
