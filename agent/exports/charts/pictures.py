"""Draws a chart that has no native form in Office as a sharp picture, with matplotlib."""

import io
import threading
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from agent.core.display.charts import PALETTE, Plotly, axis_name, plain_text
from agent.exports.charts.panels import PROJECTIONS, draw_panel
from agent.exports.house import FONT, INK, RULE, SOFT

DOTS_PER_INCH = 220
FONTS = [FONT, "Liberation Sans", "DejaVu Sans", "Microsoft YaHei", "Malgun Gothic", "PingFang SC", "Noto Sans CJK JP"]
STYLE = {
    "text.parse_math": False,  # "$5 to $6" is no formula
    "text.color": f"#{INK}",
    "axes.labelcolor": f"#{SOFT}",
    "axes.edgecolor": f"#{RULE}",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": "medium",
    "axes.prop_cycle": f"cycler('color', {PALETTE})",
    "grid.color": f"#{RULE}",
    "legend.frameon": False,
    "date.converter": "concise",
    **{f"{axis}tick.color": f"#{SOFT}" for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
}
NOT_DRAWN = "This kind of chart can be seen only in Footnote or in its HTML report."

_drawing = threading.Lock()  # matplotlib's settings are the whole process's


def picture(chart: Plotly, width: float, height: float, size: float, title: str = "") -> bytes | None:
    """A PNG of that many points, or None if the chart cannot be drawn."""
    installed = {font.name for font in fontManager.ttflist}
    style: Any = STYLE | {"font.size": size, "font.family": [name for name in FONTS if name in installed]}
    with _drawing, mpl.rc_context(style), warnings.catch_warnings(action="ignore"):
        figure, sink = Figure(figsize=(width / 72, height / 72), layout="constrained"), io.BytesIO()
        try:
            _draw(figure, chart)
            if title:
                figure.suptitle(title, fontweight="bold")
            figure.savefig(sink, format="png", dpi=DOTS_PER_INCH)
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):  # Code may have put anything in.
            return None
    return sink.getvalue()


def _draw(figure: Figure, chart: Plotly) -> None:
    layout, panels = chart["layout"], defaultdict(list)
    for at, trace in enumerate(chart["data"]):
        own = trace.get("marker", {}).get("color") or trace.get("line", {}).get("color")
        panels[_corner(trace, layout)].append(trace | {"colour": own if own in PALETTE else PALETTE[at % len(PALETTE)]})
    lefts, tops = sorted({left for left, _ in panels}), sorted({top for _, top in panels}, reverse=True)
    grid, legend, shared = figure.add_gridspec(len(tops), len(lefts)), dict[str, Any](), dict[str, Any]()
    for (left, top), traces in panels.items():
        up = layout.get(axis_name(traces[0], "y"), {})
        scale = up.get("matches") or traces[0].get("yaxis", "y") if "xaxis" in traces[0] else None
        axes = figure.add_subplot(
            grid[tops.index(top), lefts.index(left)],
            projection=PROJECTIONS.get(traces[0]["type"]),
            sharey=shared.get(scale or ""),
        )
        shared.setdefault(scale or "none", axes)
        draw_panel(axes, traces, layout)
        if len(panels) > 1:
            axes.set_title(_facet_name(traces, layout))
    for each in figure.axes:
        handles, labels = each.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    if len(legend) > 1:
        figure.legend(list(legend.values()), list(legend), loc="outside lower center", ncols=min(len(legend), 6))


def _corner(trace: Plotly, layout: Plotly) -> tuple[float, float]:
    """The left and the top of the trace's panel."""
    across, up = (layout.get(axis_name(trace, letter), {}) for letter in "xy")
    up = layout.get(f"yaxis{up['overlaying'][1:]}", {}) if "overlaying" in up else up
    own = trace.get("domain", {})
    return own.get("x", across.get("domain", [0]))[0], own.get("y", up.get("domain", [1]))[-1]


def _facet_name(traces: Sequence[Plotly], layout: Plotly) -> str:
    """Plotly writes a panel's name above or beside it, such as "region=North"."""
    across, up = (layout.get(axis_name(traces[0], letter), {}).get("domain", [0, 1]) for letter in "xy")
    names = [
        plain_text(each.get("text", "")).split("=", 1)[-1]
        for each in layout.get("annotations", [])
        if each.get("xref") == "paper"
        and (each.get("textangle") or across[0] <= each["x"] <= across[1])
        and up[0] < each["y"] <= up[1] + 1e-6
    ]
    return ", ".join(names)
