import json
import tomllib

import pytest

from agent.core.display.charts import PALETTE, styled
from agent.core.display.columns import as_months, cell_text, grid_format, heading
from agent.core.display.excerpts import excerpt
from agent.core.display.units import Units
from agent.core.records import CellAddress, Column, Figure, File, Grid, NumberStyle, Step, Table
from tests.support.processes import ROOT

COLUMNS = [
    Column(name="revenue", type="number", unit="€", minimum=40.5, maximum=900.0),
    Column(name="discount_pct", type="number", minimum=0, maximum=2),
]
FILE = File(id="f", name="f", kind="table", sha256="", size=1, tables=[Table(row_count=9, columns=COLUMNS)])
BUDGET = {"budget": [2000.0, 500.0], "actual": [2093.0, 450.0]}


def units_of(columns, code, figures=()):
    rows = [list(row) for row in zip(["North", "South"], *columns.values(), strict=True)]
    grid = Grid(columns=["region", *columns], rows=rows, row_count=2, label_columns=1)
    step = Step(number=1, tool="run_query", input={}, title="", code=code, grids=[grid])
    return grid, Units(step, [step], figures, [FILE])


def first_row(columns, code="", figures=()):
    grid, units = units_of(columns, code, figures)
    forms = [grid_format(grid, at).styled(units.of_grid(0).get((None, at))) for at in range(len(grid.columns))]
    return [cell_text(cell, form) for cell, form in zip(grid.rows[0], forms, strict=True)][1:]


@pytest.mark.parametrize(
    ("columns", "code", "last"),
    [
        (BUDGET | {"variance": [0.046488, -0.1]}, "", "4.6%"),
        (BUDGET | {"variance_pct": [4.65, -10.0]}, "* 100", "4.7%"),
        ({"budget": [2000.0, 500.0], "actual": [2010.0, 501.0], "variance_pct": [0.5, 0.2]}, "* 100", "0.5%"),
        ({"growth_pct": [0.046488, 0.2]}, "pct_change()", "4.6%"),
        ({"growth_pct": [0.5, 0.2]}, "pct_change() * 100", "0.50"),
        ({"avg_discount_pct": [0.5, 0.2]}, "df.discount_pct.mean()", "0.50"),
        ({"variance": [0.52, 0.25]}, "df.x.var()", "0.52"),
        ({"price_per_share": [0.52, 0.25]}, "", "0.52"),
        ({"total_revenue": [1200.5, 80.0]}, "df.revenue.sum()", "€1,200.50"),
        ({"revenue": [77, 30]}, "df.revenue.count()", "77"),
        ({"revenue": [0.75, 0.25]}, "df.revenue / df.revenue.sum()", "0.75"),
        ({"Q1": [1200.5, 80.0], "Q2": [700.25, 80.0]}, "df.pivot_table('revenue')", "€700.25"),
    ],
)
def test_a_column_has_a_unit_only_where_something_shows_it(columns, code, last):
    assert first_row(columns, code)[-1] == last


def test_the_terms_of_a_difference_share_the_currency_that_the_answer_gave_it():
    style, cell = NumberStyle(currency="$", decimals=0, for_column=True), CellAddress(grid=0, row=0, column=3)
    quoted = Figure(text="$93", start=0, end=3, traced=True, step=1, cell=cell, style=style)
    columns = BUDGET | {"over": [93.0, -50.0], "staff": [12, 7]}
    assert first_row(columns, figures=[quoted]) == ["$2,000", "$2,093", "$93", "12"]


def test_amounts_side_by_side_are_rounded_alike():
    style, cell = NumberStyle(currency="€", decimals=0, for_column=True), CellAddress(grid=0, row=0, column=1)
    quoted = Figure(text="€900", start=0, end=4, traced=True, step=1, cell=cell, style=style)
    columns = {"target": [900.25, 70.5], "revenue": [1200.75, 80.0]}
    assert first_row(columns, "df.revenue.sum()", [quoted]) == ["€900", "€1,201"]


def test_an_account_is_a_label_and_takes_the_place_of_row_numbers():
    rows = [[1, 5200, 1500.0], [0, 4010, 2500.0]]
    part = excerpt(Grid(columns=["index", "account", "actual"], rows=rows, row_count=2, label_columns=1))
    assert ([column[0] for column in part.texts.values()], part.numeric) == (["5200", "1,500"], {2})


def test_an_axis_is_in_its_columns_unit():
    _, units = units_of(BUDGET | {"variance": [0.0465, -0.1]}, "")
    chart = {"data": [{"type": "bar", "x": ["North", "South"], "y": [0.0465, -0.1]}], "layout": {}}
    assert styled(json.dumps(chart), units)["layout"]["yaxis"]["tickformat"].endswith("%")


@pytest.mark.parametrize("label", ["Store {}".format, "40{}0".format, lambda n: 4000 + n * n])
def test_a_tall_chart_keeps_its_height_and_every_label(label):
    bars = {"type": "bar", "orientation": "h", "x": list(range(25)), "y": list(map(label, range(25)))}
    layout = styled(json.dumps({"data": [bars], "layout": {}}), units_of(BUDGET, "")[1])["layout"]
    assert (layout["height"] > 25 * 22, layout["yaxis"]["dtick"]) == (True, 1)


def test_labels_that_must_slant_get_room_of_their_own():
    def height(labels):
        bars = {"type": "bar", "x": labels, "y": list(range(len(labels)))}
        return styled(json.dumps({"data": [bars], "layout": {}}), units_of(BUDGET, "")[1])["layout"]["height"]

    assert height([f"Regional cost centre {n}" for n in range(25)]) > height(["North", "South"]) + 100


def test_chosen_colours_become_the_nearest_of_the_houses():
    traces = [{"type": "bar", "marker": {"color": name}} for name in ("red", "green", "lightgrey", "#1f77b4")]
    drawn = styled(json.dumps({"data": traces, "layout": {}}), units_of(BUDGET, "")[1])["data"]
    assert [PALETTE.index(each["marker"]["color"]) for each in drawn] == [3, 2, 9, 0]
    theme = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text("utf-8"))["theme"]
    assert theme["chartCategoricalColors"] == PALETTE


def test_names_and_months_are_written_for_people():
    assert [heading(each) for each in ("variance_pct", "iPhone sales", "EBITDA")] == [
        "Variance %",
        "iPhone sales",
        "EBITDA",
    ]
    assert as_months(["2026-01", "2026-02", "Total"]) == ["Jan 2026", "Feb 2026", "Total"]
    assert as_months(["2010-11", "2011-12"]) is as_months(["2026-01-01", "2026-01-02"]) is None
