"""Gives a step's chart the house palette, its units and the height that it needs, wherever it is drawn."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from colorsys import rgb_to_hsv
from contextlib import suppress
from html import escape, unescape
from itertools import product
from typing import Any, TypeGuard

from PIL import ImageColor

from agent.core.display.columns import heading
from agent.core.display.units import Units
from agent.core.records import NumberStyle

Plotly = dict[str, Any]  # a chart, a trace or an axis, as JSON

# .streamlit/config.toml has the same.
PALETTE = ["#2f7fb5", "#e08a2e", "#3a9d7a", "#c2506a", "#8468c9", "#8c7a5b", "#4fb3c9", "#b5a531", "#d17fb8", "#7d8a96"]
HEIGHT, TALLEST = 340, 4000
PANEL_HEIGHT = 220  # of each row of facets
ROW_HEIGHT, FRAME_HEIGHT = 22, 130  # of each label down the side, and of the title and axis around them
MOST_LABELS_ACROSS = 40
# Not green and red, since a rise may be good news or bad.
WATERFALL = {"increasing": PALETTE[0], "decreasing": PALETTE[1], "totals": PALETTE[-1]}
STAND_INS = ("value", "variable")  # Plotly's titles where it plots several columns
USUAL_WIDTH, LETTER_WIDTH = 640, 6


def styled(chart: str, units: Units, title: str | None = None) -> Plotly:
    """The chart, ready to draw. An axis with a unit has it under `meta`, for those who draw it without Plotly."""
    figure = json.loads(chart)
    traces, layout = figure["data"], figure["layout"]
    layout.update(colorway=PALETTE, autotypenumbers="strict")  # Text such as "4010" is a name.
    if title is not None:
        layout["title"] = {"text": escape(title, quote=False)}
    _use_house_colours(traces)
    for trace, (kind, colour) in product(
        (each for each in traces if each.get("type") == "waterfall"), WATERFALL.items()
    ):
        trace.setdefault(kind, {}).setdefault("marker", {}).setdefault("color", colour)
    for name, values in _values_by_axis(traces).items():
        _give_unit(layout.setdefault(name, {}), values, units)
    for axis in (part for name, part in layout.items() if re.fullmatch(r"[xy]axis\d*|legend", name)):
        if name := title_of(axis):
            axis["title"] = {"text": "" if name in STAND_INS else escape(heading(name), quote=False)}
    for trace in filter(_has_numbered_rows, traces):
        layout.setdefault(axis_name(trace, "y"), {}).setdefault("type", "category")
    labels = {letter: _labels(traces, letter) for letter in "xy"}
    for letter, most in (("x", MOST_LABELS_ACROSS), ("y", TALLEST // ROW_HEIGHT)):
        axis = layout.setdefault(f"{letter}axis", {})
        if 0 < len(labels[letter]) <= most and axis.get("type", "category") == "category" and "tickvals" not in axis:
            axis.update(dtick=1, automargin=True)
    layout["height"] = _height(layout, labels["x"], labels["y"])
    layout.pop("width", None)
    return figure


def title_of(part: Plotly) -> str:
    title = part.get("title")
    return plain_text(title.get("text", "") if isinstance(title, dict) else title or "")


def plain_text(text: object) -> str:
    """Plotly's text without its tags."""
    return " ".join(unescape(re.sub(r"</?(?:b|i|em|sub|sup)>", "", str(text)).replace("<br>", " ")).split())


def value_letter(trace: Plotly) -> str:
    """The axis along which the trace's values lie."""
    is_sideways = trace.get("orientation") == "h" or ("y" not in trace and "x" in trace)
    return "x" if is_sideways else "y"


def label_letter(trace: Plotly) -> str:
    """The axis along which the trace's labels lie."""
    return "y" if value_letter(trace) == "x" else "x"


def axis_name(trace: Plotly, letter: str) -> str:
    return f"{letter}axis{str(trace.get(f'{letter}axis', ''))[1:]}"


def unit_of(axis: Plotly) -> NumberStyle | None:
    """The unit that `styled` found, or else the one that the step's code gave the axis."""
    if isinstance(axis.get("meta"), dict):
        with suppress(ValueError):
            return NumberStyle.model_validate(axis["meta"])
    spelling = str(axis.get("tickformat", ""))
    if "%" in str(axis.get("ticksuffix", "")) or spelling.endswith("%"):
        return NumberStyle(to_percent=100 if spelling.endswith("%") else 1, decimals=1)
    currency = "$" if "$" in spelling else plain_text(axis.get("tickprefix", ""))
    return NumberStyle(currency=currency) if currency else None


def is_number(value: object) -> TypeGuard[float]:
    return type(value) in (int, float)


def _values_by_axis(traces: list[Plotly]) -> dict[str, list[list[Any]]]:
    """The numbers on each axis, a list for each trace."""
    found: dict[str, list[list[Any]]] = defaultdict(list)
    for trace in traces:
        is_cloud = trace.get("mode") == "markers"
        for letter in "xy" if is_cloud else value_letter(trace):
            values: Any = trace.get(letter)
            is_numeric = isinstance(values, list) and all(each is None or is_number(each) for each in values)
            if is_numeric and "z" not in trace and not trace.get("histnorm"):
                found[axis_name(trace, letter)].append(values)
    return found


def _give_unit(axis: Plotly, series: list[list[Any]], units: Units) -> None:
    if {"tickformat", "tickprefix", "ticksuffix"} & axis.keys():
        return
    styles = [units.of_plotted(title_of(axis), values) for values in series]
    if len({style and (style.currency, style.to_percent) for style in styles}) != 1 or not (style := styles[0]):
        return
    axis["meta"] = style.model_dump()
    if style.to_percent == 100:
        axis.update(tickformat=",~%", hoverformat=",.2%")
    elif style.to_percent:
        axis.update(ticksuffix="%")
    elif style.currency == "$":
        axis.update(tickformat="$,~f", hoverformat="$,.2f")
    elif any(value and value < 0 for values in series for value in values):  # Plotly would write €−5,200.
        name = "Amount" if title_of(axis) in ("", *STAND_INS) else title_of(axis)
        axis.update(tickformat=",~f", title={"text": escape(f"{name} ({style.currency})", quote=False)})
    else:
        axis.update(tickformat=",~f", tickprefix=escape(style.currency) + " " * style.currency.isalpha())


def _has_numbered_rows(trace: Plotly) -> bool:
    """Whether it is bars down the side for whole numbers, such as accounts or stores, which are then names."""
    is_sideways = trace.get("type") == "bar" and value_letter(trace) == "x"
    return is_sideways and isinstance(trace.get("y"), list) and all(type(each) is int for each in trace["y"])


def _labels(traces: list[Plotly], letter: str) -> set[str]:
    """The names along an axis. Dates are none, since Plotly gives them a scale."""
    names = {
        str(each)
        for trace in traces
        if isinstance(trace.get(letter), list)
        for is_numbered in [letter == "y" and _has_numbered_rows(trace)]
        for each in trace[letter]
        if is_numbered or isinstance(each, str)
    }
    return set() if all(re.fullmatch(r"\d{4}-\d\d?(?:-[-\d.:T +]+)?", name) for name in names) else names


def _height(layout: Plotly, across: set[str], down: set[str]) -> int:
    """Room for each label down the side, each row of facets, and labels that must slant to fit across."""
    asked = layout["height"] if is_number(layout.get("height")) else 0
    rows = {str(axis.get("domain")) for name, axis in layout.items() if name.startswith("yaxis") and "domain" in axis}
    longest = LETTER_WIDTH * max(map(len, across), default=0)
    slanted = min(longest, HEIGHT / 2) if longest * len(across) > USUAL_WIDTH else 0
    needed = max(HEIGHT, PANEL_HEIGHT * len(rows), FRAME_HEIGHT + ROW_HEIGHT * len(down)) + slanted
    return int(min(max(asked, needed), TALLEST))


def _use_house_colours(traces: list[Plotly]) -> None:
    """Puts the nearest house colour in place of each that the code chose, so that red for a loss stays red."""
    house: dict[str, str] = {}

    def nearest(colour: Any) -> Any:
        if isinstance(colour, str) and colour not in house:
            with suppress(ValueError):  # It is translucent, or there are more colours than the palette has.
                red, green, blue = ImageColor.getrgb(colour)[:3]
                free = (each for each in PALETTE if each not in house.values())
                house[colour] = min(free, key=lambda each: _distance(each, f"rgb({red},{green},{blue})"))
        return house.get(colour, colour) if isinstance(colour, str) else colour

    for holder, key in _colour_settings(traces):
        holder[key] = list(map(nearest, holder[key])) if isinstance(holder[key], list) else nearest(holder[key])


def _colour_settings(traces: list[Plotly]) -> Iterator[tuple[Plotly, str]]:
    holders = [each for trace in traces for each in (trace, *map(trace.get, WATERFALL)) if isinstance(each, dict)]
    for part in (holder.get(name) for holder in holders for name in ("marker", "line")):
        yield from ((part, key) for key in ("color", "colors") if isinstance(part, dict) and key in part)


def _distance(one: str, other: str) -> float:
    """Mostly by hue, since the palette is muted. A grey has none, and is nearest to grey."""
    (hue, saturation, _), (its_hue, its_saturation, _) = (
        rgb_to_hsv(*(level / 255 for level in ImageColor.getrgb(each)[:3])) for each in (one, other)
    )
    if its_saturation < 0.2:
        return saturation
    return min(abs(hue - its_hue), 1 - abs(hue - its_hue)) + (saturation < 0.4)
