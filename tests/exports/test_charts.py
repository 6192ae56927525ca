import io
import json

import numpy as np
import pandas as pd
import plotly.express as px
import plotly.graph_objects as go
import pytest
from PIL import Image

from agent.exports.charts.plots import native_plot
from agent.sandbox.charts.serializing import serialize

SALES = pd.DataFrame(
    {
        "region": ["North", "South", "North", "West"],
        "kind": ["a", "a", "b", "b"],
        "day": pd.to_datetime(["2026-01-01", "2026-02-01", "2026-03-01", "2026-07-01"]),
        "units": [3, 1, 4, 9],
        "revenue": [10.0, 20.0, 5.0, 7.5],
    }
)
PICTURES = {
    "box": lambda: px.box(SALES, "region", "revenue", color="kind"),
    "violin": lambda: px.violin(SALES, y="revenue"),
    "heatmap": lambda: px.imshow(np.eye(3) - 0.5),
    "density": lambda: px.density_heatmap(SALES, "region", "units"),
    "facets": lambda: px.line(SALES, "day", "revenue", facet_col="kind"),
    "target": lambda: px.bar(SALES, "region", "revenue").add_hline(12, annotation_text="$5 to $6"),
    "event": lambda: px.line(SALES, "day", "revenue").add_vline("2026-02-15"),
    "bubbles": lambda: px.scatter(SALES, "units", "revenue", size="units", color="revenue"),
    "shares": lambda: px.histogram(SALES, "revenue", histnorm="percent"),
    "waterfall": lambda: go.Figure(
        go.Waterfall(x=["a", "b", "c"], y=[5, -2], measure=["absolute", "relative", "total"])
    ),
    "sunburst": lambda: px.sunburst(SALES, path=["region", "kind"], values="revenue"),
    "radar": lambda: px.line_polar(SALES, "revenue", "region"),
    "3d": lambda: px.scatter_3d(SALES, "units", "revenue", "units"),
    "sankey": lambda: go.Figure(
        go.Sankey(node={"label": ["a", "b"]}, link={"source": [0], "target": [1], "value": [3]})
    ),
    "prices": lambda: go.Figure(go.Candlestick(x=SALES.day[:1], open=[1], close=[2], low=[0], high=[3])),
    "indicator": lambda: go.Figure(go.Indicator(value=12)),
}


def as_stored(figure):
    return json.loads(serialize(figure).json)


def test_bars_are_added_up_and_ordered_as_plotly_draws_them():
    plot = native_plot(as_stored(px.bar(SALES, "region", "revenue").update_xaxes(categoryorder="total descending")))
    assert (plot.categories, plot.series[0].values) == (["South", "North", "West"], [20, 15, 7.5])
    stacked = native_plot(as_stored(px.bar(SALES, "region", "revenue", color="kind")))
    assert (stacked.stacking, [each.values for each in stacked.series]) == ("stacked", [[10, 20, None], [5, None, 7.5]])


def test_a_gap_in_time_or_in_a_histogram_keeps_its_place():
    assert native_plot(as_stored(px.line(SALES[:3], "day", "revenue"))).categories == [
        "Jan 2026",
        "Feb 2026",
        "Mar 2026",
    ]
    assert native_plot(as_stored(px.line(SALES, "day", "revenue"))).has_dates
    assert native_plot(as_stored(px.line(SALES, "units", "revenue"))).kind == "scatter"
    assert native_plot(as_stored(px.histogram(x=[1, 1, 2, 4]))).series[0].values == [2, 1, None, 1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", PICTURES)
def test_a_kind_with_no_native_form_is_a_sharp_picture(kind):
    from agent.exports.charts.pictures import picture

    chart = as_stored(PICTURES[kind]())
    assert native_plot(chart) is None
    drawn = Image.open(io.BytesIO(picture(chart, 468, 230, 9)))
    assert drawn.width > 1400
    assert len(drawn.getcolors(2**20)) > 20
