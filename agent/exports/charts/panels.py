"""Draws each kind of Plotly trace on matplotlib's axes. A kind that is not here raises KeyError."""

import math
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter

from agent.core.display.charts import (
    MOST_LABELS_ACROSS,
    PALETTE,
    WATERFALL,
    Plotly,
    axis_name,
    is_number,
    label_letter,
    plain_text,
    title_of,
    unit_of,
    value_letter,
)
from agent.core.display.columns import ColumnFormat, as_months, cell_text
from agent.core.notation.numbers import format_number
from agent.exports.charts.plots import plot_of
from agent.exports.house import INK, SOFT

PROJECTIONS = {"scatter3d": "3d", "surface": "3d", "scatterpolar": "polar", "barpolar": "polar"}
BLUE, _, GREEN, RED = PALETTE[:4]
RISING = LinearSegmentedColormap.from_list("rising", ["#f3f7fa", BLUE, "#16394f"])
DIVERGING = LinearSegmentedColormap.from_list("diverging", [RED, "#ffffff", BLUE])
MOST_WRITTEN = 200  # cells of a heatmap that have their values in them
WITHOUT_AXES = {"pie", "treemap", "sunburst", "icicle", "indicator"}


def draw_panel(axes: Any, traces: Sequence[Plotly], layout: Plotly) -> None:
    by_axis = defaultdict(list)
    for trace in traces:
        by_axis[axis_name(trace, "y")].append(trace)
    for at, (_, some) in enumerate(sorted(by_axis.items())):
        own = axes.twinx() if at else axes
        kinds = defaultdict(list)
        for trace in some:
            kinds[DRAWERS[trace["type"].removesuffix("gl")]].append(trace)
        for draw in sorted(kinds, key=lambda each: each is _points):  # Lines go over the categories that bars set.
            draw(own, kinds[draw], layout)
        if some[0]["type"] in WITHOUT_AXES:
            own.set_axis_off()
        elif some[0]["type"] not in PROJECTIONS:
            _label_axes(own, some[0], layout, has_grid=not at and "z" not in some[0])
    _draw_marks(axes, traces[0], layout)


def _label_axes(axes: Any, trace: Plotly, layout: Plotly, *, has_grid: bool) -> None:
    for letter in "xy":
        settings, axis = layout.get(axis_name(trace, letter), {}), getattr(axes, f"{letter}axis")
        axis.set_label_text("" if title_of(settings) == "Value" else title_of(settings))
        if settings.get("type") == "log":
            getattr(axes, f"set_{letter}scale")("log")
        if letter == value_letter(trace) and has_grid:
            axis.grid(visible=True)
            if axis.get_converter() is None:
                axis.set_major_formatter(FuncFormatter(lambda value, _, of=settings: _written(value, of)))
    names = [label.get_text() for label in axes.get_xticklabels()]
    room = axes.figure.get_figwidth() * 72 * axes.get_position().width
    letters = int(room / max(len(names), 1) / (axes.xaxis.label.get_size() * 0.55))  # that fit under one tick
    if any(len(word) > letters for name in names for word in name.split()):
        axes.tick_params("x", labelrotation=45, labelrotation_mode="xtick")
    elif any(len(name) > letters for name in names):
        axes.set_xticks(axes.get_xticks(), [textwrap.fill(name, letters) for name in names])


def _written(value: float, axis: Plotly) -> str:
    style = unit_of(axis)
    shown = round(value * ((style and style.to_percent) or 1), 8)
    decimals = 0 if abs(shown) >= 1000 else len(f"{shown:.3g}".partition(".")[2])
    return cell_text(float(value), replace(ColumnFormat("quantity").styled(style), decimals=decimals))


def _name_places(axes: Any, letter: str, labels: Sequence[Any]) -> None:
    step = 1 if letter == "y" else -(-len(labels) // MOST_LABELS_ACROSS)
    names = [plain_text(each) for each in as_months(labels) or labels]
    getattr(axes, f"set_{letter}ticks")(range(len(names))[::step], names[::step])


def _bars(axes: Any, traces: Sequence[Plotly], layout: Plotly) -> None:
    extras = ("error_x", "error_y", "histnorm", "cumulative")
    plot = plot_of([_normalised(trace) | dict.fromkeys(extras) for trace in traces], layout | {"barnorm": None})
    places, letter = np.arange(len(plot.keys)), value_letter(traces[0])
    width = (0.97 if plot.is_histogram else 0.7) / (1 if plot.overlaps else len(plot.series))
    above, below = np.zeros(len(places)), np.zeros(len(places))
    for at, (series, trace) in enumerate(zip(plot.series, traces, strict=False)):
        values = np.nan_to_num(np.array(series.values, float))
        middles = places if plot.overlaps else places + (at - (len(plot.series) - 1) / 2) * width
        errors = dict(zip(trace.get(label_letter(trace), ()), _errors(trace, letter) or (), strict=False))
        looks: dict[str, Any] = {f"{letter}err": [errors.get(key) or 0 for key in plot.keys]} if errors else {}
        looks |= {"color": series.colours or trace["colour"], "label": trace.get("name") and series.name}
        (axes.barh if plot.is_sideways else axes.bar)(
            middles, values, width, np.where(values < 0, below, above), **looks
        )
        if plot.overlaps:
            above, below = above + values.clip(min=0), below + values.clip(max=0)
    _name_places(axes, "y" if plot.is_sideways else "x", [str(each) for each in plot.categories])
    axes.figure.places = dict(zip(plot.keys, places, strict=True))
    axes.yaxis.set_inverted(plot.is_sideways)


def _normalised(trace: Plotly) -> Plotly:
    """A histogram with the heights that Plotly would work out."""
    letter, norm = value_letter(trace), trace.get("histnorm") or ""
    heights = np.array(trace[letter], float)
    heights = heights / np.nansum(heights) * (100 if norm == "percent" else 1) if norm[:1] == "p" else heights
    if trace.get("cumulative", {}).get("enabled"):
        heights = np.nancumsum(heights)
    elif "density" in norm:
        heights = heights / trace[f"{label_letter(trace)}bins"]["size"]
    return trace | {letter: np.nan_to_num(heights).tolist()}


def _errors(trace: Plotly, letter: str) -> list[float] | None:
    return trace.get(f"error_{letter}", {}).get("array")


def _coordinates(axes: Any, values: Sequence[Any]) -> Any:
    """Numbers, dates, or the places of the categories that bars have set."""
    places = getattr(axes.figure, "places", {})
    if all(each in places for each in values):
        return [places[each] for each in values]
    if all(each is None or is_number(each) for each in values):
        return np.array(values, float)
    if all(each is None or re.match(r"\d{4}-\d\d", str(each)) for each in values):
        return pd.to_datetime(list(values), format="ISO8601", utc=True).tz_localize(None)
    return list(map(plain_text, values))


def _points(axes: Any, traces: Sequence[Plotly], layout: Plotly) -> None:
    before: Any = 0
    for trace in traces:
        x = _coordinates(axes, trace.get("x", range(len(trace["y"]))))
        y = np.array(trace["y"], float) if all(not isinstance(each, str) for each in trace["y"]) else trace["y"]
        marker, mode, colour = trace.get("marker", {}), trace.get("mode", "lines"), trace["colour"]
        name = plain_text(trace.get("name", "")) if trace.get("showlegend", True) else ""
        y = y + before if trace.get("stackgroup") else y
        if trace.get("stackgroup") or trace.get("fill") in ("tonexty", "tozeroy"):
            axes.fill_between(x, 0 if trace.get("fill") == "tozeroy" else before, y, color=colour, alpha=0.3, lw=0)
        elif trace.get("fill") == "toself":
            axes.fill(x, y, color=colour, alpha=0.2, lw=0)
        if "lines" in mode:
            line = trace.get("line", {})
            looks = {"ls": "-" if line.get("dash", "solid") == "solid" else "--", "lw": min(line.get("width", 2), 2)}
            steps = {"hv": "steps-post", "vh": "steps-pre"}.get(line.get("shape"), "default")
            axes.plot(x, y, color=colour, label=name, drawstyle=steps, **looks)
        if "markers" in mode:
            sizes, shades = (np.array(marker.get(key, 0)) for key in ("size", "color"))
            largest = max(np.max(each.get("marker", {}).get("size", 1)) for each in traces)
            looks = {"c": shades, "cmap": RISING} if shades.ndim and shades.dtype.kind in "if" else {"color": colour}
            dots = axes.scatter(x, y, 400 * sizes / largest if sizes.ndim else 14, alpha=0.8, label=name, **looks)
            if "cmap" in looks:
                axes.figure.colorbar(dots, ax=axes, label=title_of(layout.get("coloraxis", {}).get("colorbar", {})))
        if errors := _errors(trace, "y"):
            axes.errorbar(x, y, errors, fmt="none", ecolor=colour)
        for text, *place in zip(trace["text"], x, y, strict=False) if "text" in mode and "text" in trace else ():
            axes.annotate(plain_text(text), place, (0, 5), textcoords="offset points", ha="center", fontsize="small")
        before = y


def _spreads(axes: Any, traces: Sequence[Plotly], layout: Plotly) -> None:
    """Boxes and violins, side by side."""
    letter = value_letter(traces[0])
    other, groups = label_letter(traces[0]), []
    for trace in traces:
        values = pd.Series(trace[letter], dtype=float).dropna()
        labels = pd.Series(trace.get(other, trace.get("name", "")), index=range(len(trace[letter])))
        groups += [(trace, label, each) for label, each in values.groupby(labels, sort=False)]
    names = list(dict.fromkeys(label for _, label, _ in groups))
    count = 1 if len(groups) == len(names) else len(traces)
    for trace, label, values in groups:
        middle = names.index(label) + (traces.index(trace) % count - (count - 1) / 2) * 0.7 / count
        shape = {
            "positions": [middle],
            "widths": 0.6 / count,
            "orientation": "horizontal" if other == "y" else "vertical",
        }
        if trace["type"] == "violin":
            body = axes.violinplot(values, showextrema=False, **shape)["bodies"][0]
        else:
            marks = {"medianprops": {"color": f"#{INK}"}, "flierprops": {"markersize": 3, "mec": trace["colour"]}}
            body = axes.boxplot(values, patch_artist=True, manage_ticks=False, **marks, **shape)["boxes"][0]
        body.set(facecolor=trace["colour"], alpha=0.7, label=plain_text(trace.get("name", "")) if count > 1 else "")
    _name_places(axes, other, names)


def _waterfall(axes: Any, traces: Sequence[Plotly], layout: Plotly) -> None:
    [trace], total = traces, traces[0].get("base") or 0
    letter = value_letter(trace)
    labels, unit = trace[label_letter(trace)], layout.get(axis_name(trace, letter), {})
    values, measures = ([*trace.get(key, ()), *[None] * len(labels)] for key in (letter, "measure"))
    for at, value, measure in zip(range(len(labels)), values, measures, strict=False):
        is_step = measure not in ("total", "absolute")
        start, size = total if is_step else 0, total if measure == "total" else value or 0
        kind = "totals" if not is_step else "decreasing" if size < 0 else "increasing"
        chosen = trace.get(kind, {}).get("marker", {}).get("color")
        colour = chosen if chosen in PALETTE else WATERFALL[kind]
        bars = (axes.barh if letter == "x" else axes.bar)(at, size, 0.7, start, color=colour)
        axes.bar_label(bars, ["+" * (is_step and size > 0) + _written(size, unit)], padding=2, fontsize="small")
        total = start + size
    axes.use_sticky_edges = False
    axes.margins(**{letter: 0.1})  # room for the labels
    _name_places(axes, label_letter(trace), labels)


def _heatmap(axes: Any, traces: Sequence[Plotly], layout: Plotly) -> None:
    [trace] = traces
    if trace["type"].startswith("histogram2d"):
        points = pd.DataFrame({"x": trace["x"], "y": trace["y"], "z": trace.get("z", 1)})
        for letter in (each for each in "xy" if points[each].dtype.kind in "if" and points[each].nunique() > 20):
            points[letter] = [format_number(band.mid) if band else None for band in pd.cut(points[letter], 20)]
        how = {"avg": "mean"}.get(trace.get("histfunc", ""), trace.get("histfunc", "sum" if "z" in trace else "count"))
        cells = points.sort_values(["x", "y"], key=_by_size).pivot_table("z", "y", "x", how, sort=False)
        cells = cells.sort_index(key=_by_size).sort_index(axis=1, key=_by_size)
        trace = {"z": cells.to_numpy(), "x": list(cells.columns), "y": list(cells.index)}
    z = np.array(trace["z"], float)
    edge = np.nanmax(np.abs(z))
    scale = {"cmap": DIVERGING, "vmin": -edge, "vmax": edge} if np.nanmin(z) < 0 else {"cmap": RISING}
    is_reversed = layout.get(axis_name(trace, "y"), {}).get("autorange") == "reversed"
    image = axes.imshow(z, aspect="auto", origin="upper" if is_reversed else "lower", **scale)
    axes.figure.colorbar(image, ax=axes, format=FuncFormatter(lambda value, _: _written(value, {})))
    for letter, count in zip("yx", z.shape, strict=True):
        _name_places(axes, letter, trace.get(letter, range(count)))
    for (row, column), value in np.ndenumerate(z) if z.size <= MOST_WRITTEN else ():
        ink = "white" if sum(image.cmap(image.norm(value))[:3]) < 1.6 else f"#{INK}"
        if np.isfinite(value):
            axes.text(
                column,
                row,
                _written(value, {}),
                ha="center",
                va="center",
                color=ink,
                fontsize="small" if z.size > 40 else "medium",
            )


def _by_size(labels: Any) -> Any:
    numbers = pd.to_numeric(labels.astype(str).str.replace(",", ""), errors="coerce")
    return labels if pd.isna(numbers).any() else numbers


def _pie(axes: Any, traces: Sequence[Plotly], layout: Plotly) -> None:
    plot = plot_of(traces[:1], layout)
    axes.pie(plot.series[0].values, labels=plot.categories, autopct="%.0f%%", startangle=90, counterclock=False)


def _tree(axes: Any, traces: Sequence[Plotly], layout: Plotly) -> None:
    """A hierarchy, in columns from its roots to its leaves, each box as tall as its share."""
    [trace], children = traces, defaultdict(list)
    for at, parent in enumerate(trace["parents"]):
        children[parent or ""].append(at)
    ids: list[Any] = trace.get("ids") or trace["labels"]
    own: list[Any] = trace.get("values") or []

    def size(at: int) -> float:
        if own and trace.get("branchvalues") == "total":
            return own[at]
        below = math.fsum(map(size, children[ids[at]]))
        return below + (own[at] or 0) if own else below or 1

    whole = sum(map(size, children[""]))

    def draw(parent: Any, depth: int, top: float, colour: str) -> None:
        for at, other in zip(sorted(children[parent], key=size, reverse=True), cycle(PALETTE)):
            share = size(at) / whole
            axes.add_patch(
                Rectangle((depth, top), 1, share, fc=colour or other, ec="white", alpha=0.55 / (1 + depth / 2))
            )
            if share > 0.035:
                name = f"{plain_text(trace['labels'][at])}  {_written(size(at), {})}"
                axes.text(depth + 0.03, top + share / 2, name, va="center", fontsize="small")
            draw(ids[at], depth + 1, top, colour or (other if children[parent][1:] else ""))
            top += share

    draw("", 0, 0, "")
    axes.autoscale(tight=True)
    axes.invert_yaxis()


def _flows(axes: Any, traces: Sequence[Plotly], layout: Plotly) -> None:
    """A Sankey diagram's flows, as bars."""
    names, links = traces[0]["node"]["label"], traces[0]["link"]
    labels = [f"{names[a]} → {names[b]}" for a, b in zip(links["source"], links["target"], strict=True)]
    _bars(axes, [{"type": "bar", "x": labels, "y": links["value"], "colour": BLUE}], layout)


def _prices(axes: Any, traces: Sequence[Plotly], layout: Plotly) -> None:
    for trace in traces:
        x = _coordinates(axes, trace.get("x", range(len(trace["open"]))))
        colours = [RED if end < start else GREEN for start, end in zip(trace["open"], trace["close"], strict=True)]
        axes.vlines(x, trace["low"], trace["high"], colours, lw=0.8)
        axes.vlines(x, trace["open"], trace["close"], colours, lw=4)


def _polar(axes: Any, traces: Sequence[Plotly], layout: Plotly) -> None:
    names = list(dict.fromkeys(each for trace in traces for each in trace["theta"] if isinstance(each, str)))
    for trace in traces:
        angles = np.radians([360 * names.index(each) / len(names) if names else each for each in trace["theta"]])
        looks = {"color": trace["colour"], "label": plain_text(trace.get("name", ""))}
        if trace["type"] == "barpolar":
            axes.bar(angles, trace["r"], 5 / len(set(angles)), alpha=0.6, **looks)
        else:
            axes.plot(angles, trace["r"], "o" if trace.get("mode") == "markers" else "-", **looks)
    if names:
        axes.set_xticks(np.linspace(0, 2 * np.pi, len(names), endpoint=False), list(map(plain_text, names)))


def _solid(axes: Any, traces: Sequence[Plotly], layout: Plotly) -> None:
    for trace in traces:
        z = np.array(trace["z"], float)
        if trace["type"] == "surface":
            axes.plot_surface(
                *np.meshgrid(trace.get("x", range(z.shape[1])), trace.get("y", range(len(z)))), z, cmap=RISING
            )
        else:
            axes.scatter(trace["x"], trace["y"], z, s=8, color=trace["colour"], label=plain_text(trace.get("name", "")))
    axes.set(**{f"{each}label": title_of(layout.get("scene", {}).get(f"{each}axis", {})) for each in "xyz"})


def _indicator(axes: Any, traces: Sequence[Plotly], layout: Plotly) -> None:
    axes.text(0.5, 0.45, format_number(traces[0]["value"]), ha="center", fontsize=36, color=BLUE)
    axes.text(0.5, 0.3, title_of(traces[0]), ha="center")


def _draw_marks(axes: Any, trace: Plotly, layout: Plotly) -> None:
    """Lines and bands across the panel, such as a target, and their words."""
    for mark in (*layout.get("shapes", []), *layout.get("annotations", [])):
        refs = [str(mark.get(f"{letter}ref", letter)).partition(" ") for letter in "xy"]
        if any(
            name not in ("paper", trace.get(f"{letter}axis", letter))
            for letter, (name, *_) in zip("xy", refs, strict=True)
        ):
            continue
        in_data = [name != "paper" and not domain for name, _, domain in refs]
        frame = {(1, 1): axes.transData, (1, 0): axes.get_xaxis_transform(), (0, 1): axes.get_yaxis_transform()}
        if not (transform := frame.get((in_data[0], in_data[1]))):
            continue
        x = [mark[key] for key in ("x", "x0", "x1") if key in mark]
        x, y = _coordinates(axes, x) if in_data[0] else x, [mark[key] for key in ("y", "y0", "y1") if key in mark]
        if "text" in mark:
            side = mark.get("xanchor") if mark.get("xanchor") in ("left", "right") else "center"
            axes.text(x[0], y[0], plain_text(mark["text"]), transform=transform, ha=side, va="bottom", fontsize="small")
        elif mark.get("type") == "line":
            axes.plot(x, y, "--", color=f"#{SOFT}", lw=1, transform=transform)
        elif len(x) == 2:
            axes.fill_between(x, *y, color=f"#{SOFT}", alpha=0.12, lw=0, transform=transform)


DRAWERS: dict[str, Callable[[Any, Sequence[Plotly], Plotly], None]] = {
    **dict.fromkeys(["bar", "histogram", "funnel"], _bars),
    **dict.fromkeys(["box", "violin"], _spreads),
    **dict.fromkeys(["heatmap", "contour", "histogram2d", "histogram2dcontour"], _heatmap),
    **dict.fromkeys(["treemap", "sunburst", "icicle"], _tree),
    **dict.fromkeys(["candlestick", "ohlc"], _prices),
    **dict.fromkeys(["scatterpolar", "barpolar"], _polar),
    **dict.fromkeys(["scatter3d", "surface"], _solid),
    "scatter": _points,
    "waterfall": _waterfall,
    "pie": _pie,
    "sankey": _flows,
    "indicator": _indicator,
}
