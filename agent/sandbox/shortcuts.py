"""Reduces the rows of a plain, very large bar or scatter chart before Plotly Express spends time copying them all."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import plotly.express as px
import plotly.graph_objects as go

from agent.sandbox.thinning import BARS, FEWEST_POINTS, POINTS, SAMPLE, sample_rows

LARGE = 50_000
GROUPINGS = ("color", "facet_row", "facet_col")
# With any other option, such as a trend line, Plotly Express gets every row and the figure is reduced afterwards.
PLAIN_OPTIONS = {"x", "y", *GROUPINGS, "title", "labels", "opacity", "width", "height", "barmode", "log_x", "log_y"}

Reducer = Callable[[pd.DataFrame, str, str, list[str]], pd.DataFrame | None]


def install() -> None:
    px.bar = _reducing(px.bar, _bar_totals, BARS)
    px.scatter = _reducing(px.scatter, _sample, SAMPLE)


def notes_of(figure: go.Figure) -> list[str]:
    return [figure._reduced] if "_reduced" in vars(figure) else []


def _reducing(draw: Callable[..., go.Figure], reduce: Reducer, note: str) -> Callable[..., go.Figure]:
    @functools.wraps(draw)
    def reducing(*arguments: Any, **options: Any) -> go.Figure:
        match arguments:
            case [pd.DataFrame() as frame] if len(frame) > LARGE and _is_plain(frame, options):
                groups = list(dict.fromkeys(options[key] for key in GROUPINGS if key in options))
                if (rows := reduce(frame, options["x"], options["y"], groups)) is not None:
                    figure = draw(rows, **options)
                    figure._reduced = note.format(shown=len(rows), total=len(frame))
                    return figure
        return draw(*arguments, **options)

    return reducing


def _is_plain(frame: pd.DataFrame, options: dict[str, Any]) -> bool:
    columns = [options.get("x"), options.get("y"), *(options[key] for key in GROUPINGS if key in options)]
    if not options.keys() <= PLAIN_OPTIONS or not all(isinstance(name, str) and name in frame for name in columns):
        return False
    return frame.columns.is_unique and all(frame[name].dtype.kind in "Ob" for name in columns[2:])


def _bar_totals(frame: pd.DataFrame, x: str, y: str, groups: list[str]) -> pd.DataFrame | None:
    if frame[x].dtype.kind not in "OM" or frame[y].dtype.kind not in "iuf":
        return None
    keys, losses = list(dict.fromkeys([x, *groups])), frame[y] < 0
    parts = [frame[~losses], frame[losses]] if losses.any() else [frame]
    totals = pd.concat([part.groupby(keys, sort=False, as_index=False)[y].sum() for part in parts])
    return totals if len(totals) <= POINTS else None


def _sample(frame: pd.DataFrame, x: str, y: str, groups: list[str]) -> pd.DataFrame:
    measured = [frame[name].to_numpy() for name in (x, y) if frame[name].dtype.kind in "iufM"]
    rows = sample_rows(len(frame), POINTS * 4 // 5, measured)
    for name in groups:
        rare = frame[name].value_counts().index.difference(frame[name].iloc[rows].dropna().unique())
        if len(rare):  # no group may vanish from the legend
            found = np.flatnonzero(frame[name].isin(rare))
            rows = np.union1d(rows, pd.Series(found).groupby(frame[name].array[found]).head(FEWEST_POINTS))
    return frame[list(dict.fromkeys([x, y, *groups]))].iloc[rows]
