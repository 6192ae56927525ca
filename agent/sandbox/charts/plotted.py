"""The values that a chart plots, as a grid that the model can read and its figures can be traced to."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from agent.core.records.steps import Grid
from agent.sandbox.charts.downsampling import axes, is_stackable, slice_sums
from agent.sandbox.charts.histograms import Trace
from agent.sandbox.child.cells import cell
from agent.sandbox.child.text import number_text

ROWS = 1_000
SUMMARY = {"min": 0, "lower quartile": 0.25, "median": 0.5, "upper quartile": 0.75, "max": 1}


def plotted_values(traces: list[Trace], layout: Trace, *, downsampled: bool) -> Grid | None:
    if len(traces) == 1 and (grid := _heatmap(traces[0], layout)):
        return grid
    names = [_series_name(trace) for trace in traces]
    plotted = [
        (name, *point) for name, trace in zip(names, traces, strict=True) for point in _points(trace, downsampled)
    ]
    if not plotted:
        return None
    kept = sorted({*range(min(len(plotted), ROWS)), *ends_and_extremes(plotted, by_series=True)[:ROWS]})
    rows = [[cell(part) for part in plotted[at]] for at in kept]
    label, value = axes(traces[0])
    columns = ["series", _axis_title(layout, label) or "label", _axis_title(layout, value) or "value"]
    if "z" in traces[0] and not traces[0]["type"].startswith("scatter"):
        columns[1:] = ["label", "value"]
    first = 0 if len(set(names)) > 1 else 1
    rows = [row[first:] for row in rows]
    if [trace["type"] for trace in traces] == ["pie"] and (whole := sum(max(size, 0) for *_, size in plotted)):
        columns.append("percent")  # as it is printed on the slices
        rows = [
            [*row, cell(round(100 * max(plotted[at][-1], 0) / whole, 4))] for at, row in zip(kept, rows, strict=True)
        ]
    return Grid(role="chart", columns=columns[first:], rows=rows, row_count=len(plotted), label_columns=2 - first)


def _heatmap(trace: Trace, layout: Trace) -> Grid | None:
    """A heatmap's values in the rows and columns that it draws, if it is small."""
    if trace["type"] != "heatmap" or np.ndim(z := trace.get("z", 0)) != 2 or np.size(z) > ROWS:
        return None
    down, across = trace.get("y", range(len(z))), trace.get("x", range(len(z[0])))
    if (len(down), len(across)) != np.shape(z):
        return None
    columns = [_axis_title(layout, "y") or "label", *(str(cell(x)) for x in across)]
    rows = [[cell(y), *map(cell, row)] for y, row in zip(down, z, strict=True)]
    return Grid(role="chart", columns=columns, rows=rows, row_count=len(rows), label_columns=1)


def ends_and_extremes(points: Sequence[Sequence[Any]], *, by_series: bool) -> list[int]:
    """Where each series has its first, last, lowest and highest value. A point starts with its series, if any."""
    values = pd.to_numeric(pd.Series([point[-1] for point in points]), errors="coerce").dropna()
    groups = values.groupby(np.array([str(points[at][0]) if by_series else "" for at in values.index]))
    ends = [*groups.head(1).index, *groups.tail(1).index, 0, len(points) - 1]
    return sorted({*ends, *groups.idxmin(), *groups.idxmax()})


def title_of(part: Trace) -> str:
    return str(part.get("title", {}).get("text", ""))[:200]


def _axis_title(layout: Trace, key: str) -> str:
    return title_of(layout.get(f"{key}axis", {}))


def _series_name(trace: Trace) -> str:
    """Names a trace by its colour and facet, which Plotly Express writes into its hover text: "region=North"."""
    fixed = re.findall(r"(?:^|<br>)[^=<]+=((?:(?!%\{|<br>|<extra>).)+)(?=<br>)", str(trace.get("hovertemplate", "")))
    return " · ".join(fixed) or str(trace.get("name", ""))


def _points(trace: Trace, downsampled: bool) -> Iterator[tuple[Any, Any]]:
    kind, (label, value) = trace["type"], axes(trace)
    if kind == "pie" and "labels" in trace:
        yield from slice_sums(trace).items()
    elif kind == "indicator":
        yield title_of(trace), trace.get("value")
    elif kind in ("heatmap", "contour") and np.ndim(trace.get("z", 0)) == 2:
        for y, row in zip(trace.get("y", range(len(trace["z"]))), trace["z"], strict=False):
            yield from (
                (f"{cell(y)} · {cell(x)}", z) for x, z in zip(trace.get("x", range(len(row))), row, strict=False)
            )
    elif kind in ("box", "violin") and value in trace:
        if not downsampled:  # the quartiles of a downsampled box are close, which is not good enough to quote
            yield from _summaries(trace)
    elif kind == "histogram" and value in trace:
        if not trace.get("histnorm") and not trace.get("cumulative", {}).get("enabled"):
            size = trace.get(f"{label}bins", {}).get("size")
            yield from ((_bin_name(x, size), y) for x, y in zip(trace[label], trace[value], strict=True))
    elif kind == "bar" and is_stackable(trace):  # rows with one label are drawn as one bar
        yield from pd.Series(trace[value]).groupby(pd.Series(trace[label]), sort=False).sum(min_count=1).items()
    elif value in trace and not kind.startswith("histogram"):
        yield from zip(_labels(trace), trace[value], strict=False)


def _labels(trace: Trace) -> Iterable[Any]:
    label, value = axes(trace)
    if "parents" in trace and "ids" in trace:  # a treemap's labels repeat under each parent
        return trace["ids"]
    labels = trace.get(label, range(len(trace[value])))
    return (" · ".join(map(str, levels)) for levels in zip(*labels, strict=True)) if np.ndim(labels) == 2 else labels


def _summaries(trace: Trace) -> Iterator[tuple[str, float]]:
    label, value = axes(trace)
    values = pd.to_numeric(pd.Series(trace[value]), errors="coerce").dropna()
    for name, group in values.groupby(pd.Series(trace.get(label, ""), index=range(len(trace[value]))), sort=False):
        for statistic, share in SUMMARY.items():  # Plotly interpolates as Hazen does
            yield f"{name} · {statistic}".removeprefix(" · "), float(np.quantile(group, share, method="hazen"))


def _bin_name(middle: Any, size: Any) -> Any:
    if not isinstance(middle, float) or not size:
        return middle
    if size == 1 and middle.is_integer():
        return int(middle)
    return " to ".join(number_text(round(middle + side * size / 2, 10)).removesuffix(".0") for side in (-1, 1))
