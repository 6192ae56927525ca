"""The values that a chart plots, as a grid that the model can read and its figures can be traced to."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from agent.records.steps import Grid
from agent.sandbox.cells import cell
from agent.sandbox.text import number_text
from agent.sandbox.thinning import Trace, axes, length, slice_sums

ROWS = 1_000
SUMMARY = {"min": 0, "lower quartile": 0.25, "median": 0.5, "upper quartile": 0.75, "max": 1}


def plotted_values(traces: list[Trace], layout: Trace, *, reduced: bool) -> Grid | None:
    names = [_series_name(trace) for trace in traces]
    points = ((name, *point) for name, trace in zip(names, traces, strict=True) for point in _points(trace, reduced))
    rows = [[cell(part) for part in point] for point in islice(points, ROWS)]
    if not rows:
        return None
    label, value = axes(traces[0])
    columns = ["series", _axis_title(layout, label) or "label", _axis_title(layout, value) or "value"]
    if "z" in traces[0] and not traces[0]["type"].startswith("scatter"):
        columns[1:] = ["label", "value"]
    first = 0 if len(set(names)) > 1 else 1
    count = len(rows) if len(rows) < ROWS else max(ROWS, sum(map(length, traces)))
    rows = [row[first:] for row in rows]
    return Grid(role="chart", columns=columns[first:], rows=rows, row_count=count, label_columns=2 - first)


def title_of(part: Trace) -> str:
    return str(part.get("title", {}).get("text", ""))[:200]


def _axis_title(layout: Trace, key: str) -> str:
    return title_of(layout.get(f"{key}axis", {}))


def _series_name(trace: Trace) -> str:
    """Plotly Express writes a trace's colour and facet into its hover text, as "region=North"."""
    fixed = re.findall(r"(?:^|<br>)[^=<]+=((?:(?!%\{|<br>|<extra>).)+)(?=<br>)", str(trace.get("hovertemplate", "")))
    return " · ".join(fixed) or str(trace.get("name", ""))


def _points(trace: Trace, reduced: bool) -> Iterator[tuple[Any, Any]]:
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
        if not reduced:  # the quartiles of a reduced box are close, which is not good enough to quote
            yield from _summaries(trace)
    elif kind == "histogram" and value in trace:
        if not trace.get("histnorm") and not trace.get("cumulative", {}).get("enabled"):
            size = trace.get(f"{label}bins", {}).get("size")
            yield from ((_bin_name(x, size), y) for x, y in zip(trace[label], trace[value], strict=True))
    elif value in trace and not kind.startswith("histogram"):
        yield from zip(trace.get(label, range(len(trace[value]))), trace[value], strict=False)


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
