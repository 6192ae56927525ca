"""Reads a Plotly chart as the categories and series that Office's own charts are made of."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import cycle, pairwise
from typing import Any, Literal

import pyarrow as pa

from agent.core.display.charts import (
    PALETTE,
    Plotly,
    axis_name,
    is_number,
    label_letter,
    plain_text,
    title_of,
    unit_of,
    value_letter,
)
from agent.core.display.columns import ColumnFormat, as_months, column_format, excel_format, heading
from agent.core.notation.numbers import format_number
from agent.exports.prose import printable

Kind = Literal["bar", "line", "area", "scatter", "pie", "doughnut"]
MOST_POINTS = 6000
MOST_LABELLED = 30  # bars or slices that have their values written beside them


class NoNativeFormError(Exception):
    """Office has no chart that would show the same."""


@dataclass(frozen=True)
class Series:
    name: str
    kind: Kind
    values: list[float | None]
    colour: str
    xs: list[Any] = field(default_factory=list)  # of a scatter; the others follow the plot's categories
    colours: list[str] = field(default_factory=list)  # where each bar or slice has its own
    has_line: bool = False
    has_markers: bool = False
    is_dashed: bool = False
    is_secondary: bool = False


@dataclass(frozen=True)
class Axis:
    title: str = ""
    form: ColumnFormat = field(default_factory=ColumnFormat)  # of a value
    ticks: str = "General"  # Office's number format
    ends: tuple[float | None, float | None] = (None, None)  # where they are not left to Office


@dataclass(frozen=True)
class Plot:
    series: list[Series]
    keys: list[Any]  # the categories as the step gave them, in reading order
    categories: list[Any]  # as they are shown: text, or dates for a date axis
    across: Axis
    up: Axis
    second: Axis | None = None
    is_sideways: bool = False
    stacking: Literal["", "stacked", "percent"] = ""
    overlaps: bool = False  # its bars share one place in each category
    is_histogram: bool = False

    @property
    def kind(self) -> Kind:
        return self.series[0].kind

    @property
    def is_round(self) -> bool:
        return self.kind in ("pie", "doughnut")

    @property
    def bars_down(self) -> int:
        """How many bars lie one under another, each needing its own height."""
        return len(self.keys) * (1 if self.overlaps else len(self.series)) if self.is_sideways else 0

    @property
    def has_dates(self) -> bool:
        return any(isinstance(each, date) for each in self.categories)

    @property
    def has_legend(self) -> bool:
        return len(self.series) > 1 or self.is_round

    @property
    def has_labels(self) -> bool:
        """Whether there is room to write each bar's value beside it."""
        bars = sum(value is not None for each in self.series for value in each.values)
        is_plain = all(each.kind == "bar" for each in self.series) and not self.stacking
        return is_plain and bars <= (2 * MOST_LABELLED if self.is_sideways else 8 if self.series[1:] else 12)

    @property
    def shown_across(self) -> Axis:
        """Names and dates say what they are, so only numbers keep their axis's title."""
        are_numbers = self.is_histogram or all(str(each).isdecimal() for each in self.categories)
        return self.across if are_numbers else replace(self.across, title="")

    @property
    def shown_up(self) -> Axis:
        """With room for the label of a bar that points towards the names."""
        values = [value or 0 for each in self.series for value in each.values]
        if not self.has_labels or min(values) >= 0 or self.up.ends[0] is not None:
            return self.up
        span = max(*values, 0) - min(values)
        step = next(s for each in (1, 2, 5, 10) if (s := each * 10 ** math.floor(math.log10(span / 5))) >= span / 5)
        return replace(self.up, ends=(math.floor((min(values) - span * 0.12) / step) * step, None))

    @property
    def label_format(self) -> str:
        is_large = max(abs(value or 0) for each in self.series for value in each.values) >= 1000
        return excel_format(replace(self.up.form, decimals=0) if is_large else self.up.form)


def native_plot(figure: Plotly) -> Plot | None:
    """The chart as Office can draw it, or None."""
    traces, layout = [each for each in figure["data"] if each.get("visible", True) is True], figure["layout"]
    marks = [shape for shape in layout.get("shapes", []) if (shape.get("y0"), shape.get("y1")) != (0, 0)]
    panels = {axis_name(trace, "x") for trace in traces}
    try:
        _require(traces and not marks and not layout.get("annotations") and len(panels) == 1)
        return plot_of(traces, layout)
    except (NoNativeFormError, LookupError, TypeError, ValueError):  # The step's code may have put anything in it.
        return None


def plot_of(traces: Sequence[Plotly], layout: Plotly) -> Plot:
    """One panel of a chart."""
    if [trace["type"] for trace in traces] == ["pie"]:
        return _pie(traces[0])
    [letter] = {value_letter(trace) for trace in traces}
    other = label_letter(traces[0])
    across = layout.get(axis_name(traces[0], other), {})
    names = list(dict.fromkeys(sorted(axis_name(trace, letter) for trace in traces)))
    ups = [layout.get(name, {}) for name in names]
    _require(
        all(axis.get("type") != "log" for axis in (across, *ups)) and all("overlaying" in each for each in ups[1:])
    )
    series = [
        _series(trace, colour, other, axis_name(trace, letter) != names[0], title_of(ups[0]))
        for trace, colour in zip(traces, cycle(PALETTE))
    ]
    kinds = {each.kind for each in series}
    _require(0 < sum(len(each.values) for each in series) <= MOST_POINTS and len(ups) <= 2)
    _require(letter == "y" or (kinds == {"bar"} and not ups[1:]))
    _require(all(each.kind == "line" for each in series if each.is_secondary) and not {"bar", "area"} <= kinds)
    up, *second = (
        _axis(
            axis,
            [v for each in series if each.is_secondary == bool(at) for v in each.values],
            kinds != {"line"} and not at,
        )
        for at, axis in enumerate(ups)
    )
    xs = [x for each in series for x in each.xs]
    if kinds == {"line"} and all(map(is_number, xs)) and not ups[1:] and not _fit_categories(series):
        series = [replace(each, kind="scatter") for each in series]
        return Plot(series, [], [], _axis(across, xs, False), up)

    is_histogram = traces[0]["type"] == "histogram"
    bins = traces[0].get(f"{other}bins", {}) if is_histogram else {}
    keys = _in_order(series, across, bins, from_top=letter == "x" and traces[0]["type"] != "funnel")
    series = _by_own_name([_aligned(each, keys) for each in series], keys, up)
    bars = [each.values for each in series if each.kind == "bar"]
    is_stacked = layout.get("barmode") in ("stack", "relative") and len(bars) > 1
    collide = any(sum(value is not None for value in values) > 1 for values in zip(*bars, strict=True))
    is_percent = layout.get("barnorm") or traces[0].get("groupnorm")
    stacks = (is_stacked and collide) or "area" in kinds
    return Plot(
        sorted(series, key=lambda each: (each.is_secondary, each.kind == "line")),
        keys,
        _categories(keys, bins, as_text=across.get("type") == "category"),
        Axis(title_of(across)),
        replace(up, ticks="0%") if is_percent else up,
        second[0] if second else None,
        is_sideways=letter == "x",
        stacking="percent" if is_percent else "stacked" if stacks else "",
        overlaps=is_stacked or bool(is_percent),
        is_histogram=bool(bins),
    )


def _require(condition: object) -> None:
    if not condition:
        raise NoNativeFormError


def _series(trace: Plotly, colour: str, key: str, is_secondary: bool, measure: str) -> Series:
    values = trace[value_letter(trace)]
    xs = trace.get(key, list(range(len(values))))
    _require(len(xs) == len(values) and all(each is None or is_number(each) for each in values))
    _require(not {"error_x", "error_y", "base", "histnorm", "cumulative"} & {name for name in trace if trace[name]})
    _require(not any(isinstance(x, list) for x in xs))
    marker, line = trace.get("marker", {}), trace.get("line", {})
    chosen = line.get("color") or marker.get("color")
    colours = chosen if isinstance(chosen, list) and all(each in PALETTE for each in chosen) else []
    mode, kind = trace.get("mode", "lines+markers" if len(values) < 20 else "lines"), trace["type"].removesuffix("gl")
    _require(kind in ("bar", "histogram", "funnel", "scatter"))
    if kind == "scatter":
        _require(not isinstance(chosen, list) and not isinstance(marker.get("size"), list) and "text" not in mode)
        _require(trace.get("fill", "none") == "none" and line.get("shape", "linear") in ("linear", "spline"))
    return Series(
        printable(heading(plain_text(trace.get("name") or measure or "Value"))),
        "bar" if kind != "scatter" else "area" if trace.get("stackgroup") else "line",
        values,
        chosen if chosen in PALETTE else colour,
        xs,
        colours,
        has_line="lines" in mode,
        has_markers="markers" in mode,
        is_dashed=line.get("dash", "solid") != "solid",
        is_secondary=is_secondary,
    )


def _pie(trace: Plotly) -> Plot:
    sums: dict[Any, float] = defaultdict(float)
    for label, value in zip(trace["labels"], trace.get("values") or cycle([1]), strict=False):
        sums[label] += value or 0
    keys = [key for key in sums if sums[key] > 0]  # as Plotly does
    keys = sorted(keys, key=lambda key: -sums[key]) if trace.get("sort", True) else keys
    _require(keys)
    chosen = dict(zip(trace["labels"], trace.get("marker", {}).get("colors", []), strict=False))
    colours = [chosen[key] if chosen.get(key) in PALETTE else each for key, each in zip(keys, cycle(PALETTE))]
    values: list[float | None] = [sums[key] for key in keys]
    series = Series("Value", "doughnut" if trace.get("hole") else "pie", values, PALETTE[0], colours=colours)
    return Plot([series], keys, _categories(keys, {}, as_text=True), Axis(), _axis({}, values, True))


def _fit_categories(series: Sequence[Series]) -> bool:
    """Whether lines over numbers, such as years, are at even steps, and so can be drawn over categories."""
    steps = {b - a for a, b in pairwise(sorted({x for each in series for x in each.xs}))}
    return len(steps) <= 1 and all(each.has_line and len(set(each.xs)) == len(each.xs) for each in series)


def _in_order(series: Sequence[Series], axis: Plotly, bins: Plotly, *, from_top: bool) -> list[Any]:
    """The categories as Plotly orders them, from the left or from the top."""
    totals: dict[Any, float] = defaultdict(float)
    for each in series:
        for x, value in zip(each.xs, each.values, strict=True):
            totals[x] += value or 0
    keys, order = [key for key in totals if key is not None], str(axis.get("categoryorder", ""))
    if is_number(size := bins.get("size")):  # An empty bin keeps its place.
        places = {round((key - min(keys)) / size): key for key in keys}
        keys = [places.get(at, min(keys) + at * size) for at in range(max(places) + 1)]
    elif axis.get("type") != "category" and (all(map(is_number, keys)) or _days(keys)):
        keys.sort()
    elif "categoryarray" in axis and order in ("", "array"):
        keys = list(dict.fromkeys([*(key for key in axis["categoryarray"] if key in totals), *keys]))
    elif order.endswith("scending"):
        keys.sort(key=str if order.startswith("category") else totals.__getitem__, reverse="desc" in order)
    return keys[::-1] if from_top != (axis.get("autorange") == "reversed") else keys


def _aligned(series: Series, keys: Sequence[Any]) -> Series:
    """With a value for each category. Bars with one label are one bar, but a line cannot pass a category twice."""
    sums: dict[Any, float] = {}
    for x, value in zip(series.xs, series.values, strict=True):
        if value is not None:
            _require(x not in sums or series.kind == "bar")
            sums[x] = sums.get(x, 0) + value
    colours = dict(zip(series.xs, series.colours, strict=False))
    return replace(
        series,
        values=[sums.get(key) for key in keys],
        xs=[],
        colours=[colours.get(key, series.colour) for key in keys] if colours else [],
    )


def _by_own_name(series: list[Series], keys: Sequence[Any], up: Axis) -> list[Series]:
    """Bars that are coloured by their own labels are one series, and need no legend."""
    own = {each.name: each for each in series if each.kind == "bar"}
    found = [own.get(heading(str(key))) for key in keys]
    bars = [each for each in found if each and sum(value is not None for value in each.values) == 1]
    if not len(bars) == len(keys) == len(series) > 1:
        return series
    values = [each.values[at] for at, each in enumerate(bars)]
    return [Series(up.title or "Value", "bar", values, PALETTE[0], colours=[each.colour for each in bars])]


def _days(keys: Sequence[Any]) -> list[date]:
    if not all(isinstance(key, str) and re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])(-\d\d)?", key) for key in keys):
        return []
    return [date.fromisoformat(f"{key}-01"[:10]) for key in keys]


def _categories(keys: Sequence[Any], bins: Plotly, *, as_text: bool) -> list[Any]:
    """Months with none missing are text. Other dates get a date axis, which keeps the gaps between them."""
    if is_number(size := bins.get("size")) and size != 1 and all(map(is_number, keys)):
        return [" to ".join(format_number(round(key + side * size / 2, 10)) for side in (-1, 1)) for key in keys]
    days = [] if as_text else _days(keys)
    steps = {12 * (b.year - a.year) + b.month - a.month for a, b in pairwise(days)}
    if len(steps) == 1 and steps != {0} and all(day.day == 1 or day.day >= 28 for day in days):
        return as_months([f"{day:%Y-%m}" for day in days]) or list(keys)
    if days[1:] and min(days).year > 1900:
        return list(days)
    return [printable(str(key).removesuffix(".0") if is_number(key) else plain_text(key)) for key in keys]


def _axis(axis: Plotly, values: Sequence[float | None], from_zero: bool) -> Axis:
    numbers = [float(value) for value in values if value is not None]
    form = column_format(title_of(axis), pa.chunked_array([numbers], pa.float64())).styled(unit_of(axis))
    span = (max([*numbers, *[0] * from_zero]) - min([*numbers, *[0] * from_zero])) * (form.to_percent or 1)
    decimals = max(0, 1 - math.floor(math.log10(span))) if span else form.decimals
    ticks = excel_format(replace(form, decimals=decimals) if form.kind == "quantity" else form)
    if span >= 1e7 and form.kind == "quantity" and not form.to_percent:
        ticks = f'{ticks},,"M"'
    ends: Any = axis.get("range")
    is_set = isinstance(ends, list) and len(ends) == 2 and all(map(is_number, ends)) and ends[0] < ends[1]
    title = "" if title_of(axis) == "Value" else printable(title_of(axis))
    return Axis(title, form, ticks, (ends[0], ends[1]) if is_set else (None, None))
