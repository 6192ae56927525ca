import json

import pytest

LARGE = """n = np.arange(60_000)
big = pd.DataFrame({'n': n, 'y': n % 10 * 1.0, 'k': np.where(n % 3, 'a', 'b')})
big['day'] = pd.Timestamp('2026') + pd.to_timedelta(n % 365, 'D')
big.loc[31_234, ['y', 'k']] = 99, 'rare'
"""


@pytest.fixture
def draw(run):
    def draw(code):
        outcome = run(code)
        assert outcome.error is None
        [chart] = outcome.charts
        return json.loads(chart), outcome

    return draw


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "px.bar(totals, x='customer', y='amount', title='Sales')",
        "px.bar(totals, y='customer', x='amount', title='Sales').show()",
        "fig = px.pie(df, names='customer', values='amount')\nfig.update_layout(title='Sales')\nfig.show()\nfig",
        "totals.plot.line(x='customer', y='amount', title='Sales', template='plotly_dark')",
        "px.histogram(df, x='customer', y='amount', title='Sales')",
    ],
)
def test_a_chart_is_plain_json_and_its_values_are_evidence(draw, code):
    chart, outcome = draw(f"totals = df.groupby('customer', as_index=False).amount.sum()\n{code}")
    assert "template" not in chart["layout"] and "bdata" not in outcome.charts[0]
    assert [row[:2] for row in outcome.grids[0].rows] == [["C1", 130], ["C2", 325], ["C3", 40], ["C9", 60]]
    assert "Sales" in outcome.output and "C2 | 325" in outcome.output
    assert outcome.notes == []


@pytest.mark.parametrize("ending", ["chart.show()\ntotals", "print(totals)\nchart", "{'t': totals, 'c': chart}"])
def test_the_model_is_not_told_the_same_values_twice(draw, ending):
    _, outcome = draw(f"totals = df.groupby('customer').amount.sum()\nchart = px.bar(totals)\n{ending}")
    assert outcome.output.count("325") == 1 and "Chart (bar)" in outcome.output
    assert (outcome.grids[-1].role, outcome.grids[-1].rows[1]) == ("chart", ["C2", 325])


def test_the_percentages_printed_on_a_pie_are_evidence(draw):
    assert "C2 | 325 | 58.5586" in draw("px.pie(df, names='customer', values='amount')")[1].output


def test_the_model_is_told_plotted_values_that_the_table_lacks(draw):
    _, outcome = draw("px.bar(df, x='customer', y='amount').show()\ndf[['customer', 'amount']]")
    assert "C2 | 325" in outcome.output


def test_a_long_chart_is_told_by_its_ends_and_extremes_which_are_evidence(draw):
    _, outcome = draw(LARGE + "px.line(big, x='n', y='y')")
    assert outcome.output.splitlines()[2:-1] == ["0 | 0", "31234 | 99", "59999 | 9"]
    assert all(row in outcome.grids[0].rows for row in ([0, 0], [31_234, 99], [59_999, 9]))


@pytest.mark.parametrize(
    ("code", "row"),
    [
        ("go.Figure(go.Bar(x=[['a', 'a', 'b'], ['x', 'y', 'x']], y=df.amount[:3]))", ["a · y", 250]),
        ("px.treemap(df.dropna(), path=['category', 'customer'], values='amount')", ["Gadgets/C2", 75]),
    ],
)
def test_nested_labels_name_every_level(draw, code, row):
    assert row in draw(code)[1].grids[0].rows


@pytest.mark.parametrize("kind", ["bar", "scatter"])
def test_the_code_sees_every_row_of_a_figure_that_is_shown_reduced(run, kind):
    outcome = run(LARGE + f"figure = px.{kind}(big, x='k', y='y')\nfigure.show()\nlen(figure.data[0].y)")
    assert outcome.value == "60000" and outcome.notes


def test_default_colours_are_left_to_the_page_and_chosen_ones_kept(draw):
    assert '"color"' not in draw("px.bar(df, x='order', y='amount', color='customer')")[1].charts[0]
    assert '"red"' in draw("px.bar(df, x='order', y='amount', color_discrete_sequence=['red'])")[1].charts[0]


def test_a_facets_values_are_labelled_with_it(draw):
    _, outcome = draw("px.bar(df, x='order', y='amount', facet_col='customer')")
    assert ["C9", 5, 60] in outcome.grids[0].rows


@pytest.mark.slow
def test_a_long_line_keeps_its_peaks(draw):
    chart, outcome = draw(LARGE + "px.line(big, x='n', y='y', hover_data=['k'])")
    [line] = chart["data"]
    peak = line["x"].index(31_234)
    assert (line["y"][peak], line["customdata"][peak]) == (99, ["rare"])
    assert len(line["x"]) < 5_100 and "of 60,000 points" in outcome.notes[0]


def test_a_large_scatter_is_sampled_without_losing_a_rare_group(draw):
    chart, outcome = draw(LARGE + "px.scatter(big, x='day', y='n', color='k')")
    assert {trace["name"] for trace in chart["data"]} == {"a", "b", "rare"}
    assert sum(len(trace["x"]) for trace in chart["data"]) < 5_100
    assert "random sample" in outcome.notes[0]


@pytest.mark.parametrize(
    "code", ["px.bar(big, x='k', y='y')", "px.bar(big, y='k', x='y', text='n')", "px.pie(big, names='k', values='y')"]
)
def test_many_rows_are_added_up_exactly(draw, code):
    _, outcome = draw(LARGE + code)
    assert dict(row[:2] for row in outcome.grids[0].rows) == {"a": 179_996, "b": 90_000, "rare": 99}
    assert "60,000 rows are added up into 3" in outcome.notes[0]


def test_a_histogram_counts_every_row(draw):
    _, numbers = draw(LARGE + "px.histogram(big, x='n', nbins=3)")
    assert numbers.grids[0].rows == [["0 to 20000", 20_000], ["20000 to 40000", 20_000], ["40000 to 60000", 20_000]]
    _, months = draw(LARGE + "px.histogram(big, x='day')")
    assert (months.grids[0].rows[0], len(months.grids[0].rows)) == (["2026-01-01", 31 * 165], 12)
    chart, _ = draw(LARGE + "px.density_heatmap(big, x='n', y='y')")
    assert sum(chart["data"][0]["z"]) == 60_000


def test_a_large_box_keeps_its_quartiles(draw):
    chart, outcome = draw(LARGE + "px.box(big, y='n')")
    values = chart["data"][0]["y"]
    assert values[:: len(values) // 4] == pytest.approx([0, 15_000, 30_000, 45_000, 59_999], abs=1)
    assert "quantiles" in outcome.notes[0]


@pytest.mark.parametrize(
    ("code", "says"),
    [("px.choropleth(df, locations='customer')", "internet"), ("px.imshow(np.ones((900, 900)))", "Aggregate first")],
)
def test_a_chart_that_cannot_be_shown_says_what_to_do(run, code, says):
    assert says in run(code).error
