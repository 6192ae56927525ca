"""Each way of computing a value leads back to the right rows, in the real sandbox."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.core.errors import UserError
from agent.core.frames import write_table
from agent.sandbox import Replay, Target
from agent.sandbox.child.filling import Filling
from tests.support.idioms import as_one_step, idioms, positions, tables


@pytest.fixture(scope="module")
def explain(sandbox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workings")

    def explain(code, frames=None, targets=None, replayed=None):
        """The step's first grid, and the workings of its last column or of the targets."""
        frames = frames or tables()
        paths = {name: folder / f"{name}.arrow" for name in frames}
        for name, frame in frames.items():
            write_table(pa.Table.from_pandas(frame), paths[name])
        outcome = sandbox.run(code, paths, df="orders", keep=folder)
        assert outcome.error is None
        grid, grids = outcome.grids[0], [[grid.row_count, grid.rows] for grid in outcome.grids]
        targets = targets or [Target(0, row, len(grid.columns) - 1) for row in range(len(grid.rows))]
        return grid, sandbox.explain([Replay(replayed or code, "orders", grids, [])], targets, paths)

    return explain


@pytest.mark.slow
def test_every_idiom_rests_on_its_own_rows_or_on_none(explain):
    cases = list(idioms())
    _, found = explain(as_one_step(code for code, _, _ in cases))
    wrong = []
    for (code, kind, rows), working in zip(cases, found, strict=True):
        verdict = working and ("lost" if working.lost else "recomputed" if working.recomputed else "named")
        if verdict != kind or (kind != "lost" and positions(working) != rows):
            wrong.append(code)
    assert wrong == []


ROWS = st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 3), st.none() | st.integers(-2, 2)), min_size=1)
STEPS = [
    "d = d[d.size_ > 0]",
    "d = d.query('kind != \"b\"')",
    "d = d.sort_values('amount', ignore_index=True)",
    "d = d.nlargest(4, 'size_')",
    "d = d.iloc[::2]",
    "d = d.set_index('kind', drop=False).rename_axis(None)",
    "d = d.drop_duplicates(['kind', 'size_'])",
    "d = d.merge(pd.DataFrame({'size_': [1, 2, 3]}))",
]


@pytest.mark.slow
@settings(max_examples=40)
@given(ROWS, st.lists(st.sampled_from(STEPS), max_size=3))
def test_a_sum_or_count_run_again_on_only_the_rows_shown_gives_the_same_figure(explain, rows, steps):
    """The values are few and small, so that most equal some other."""
    orders = pd.DataFrame(rows, columns=["kind", "size_", "amount"]).astype({"amount": float})
    figures = "d.amount.sum(), *d.groupby('kind').amount.sum(), len(d), *d.kind.value_counts(), d.amount.count()"
    names = "['sum'] * (1 + d.kind.nunique()) + ['count'] * (2 + d.kind.nunique())"
    grid, found = explain("\n".join(["d = df", *steps, f"list(zip({names}, [{figures}]))"]), {"orders": orders})
    for (kind, value), working in zip(grid.rows, found, strict=True):
        shown = orders.iloc[sorted(positions(working))]
        assert working.recomputed and value == (shown.amount.sum() if kind == "sum" else len(shown))


def test_filters_are_told_in_order_with_their_counts(explain):
    orders = tables()["orders"]
    paid = orders[orders.status == "paid"]
    code = "df[(df.status == 'paid') & ~(df.units < 3)].sort_values('amount').head(5).amount.sum()"
    ((source,),) = (each.sources for each in explain(code)[1])
    assert source.filters == ["status is paid", "units is not under 3", "the 5 rows with the lowest amount"]
    assert source.filter_counts == [len(paid), (paid.units >= 3).sum(), 5]


def test_a_computed_column_gives_its_formula_and_its_values(explain):
    orders = tables()["orders"]
    _, (working,) = explain("df['margin'] = (df.amount - df.cost) / df.amount\ndf.margin.mean()")
    assert (working.label, working.notes) == ("mean of margin", ["margin = (amount − cost) ÷ amount"])
    values = np.frombuffer(working.sources[0].selection.values)
    assert list(values) == list((orders.amount - orders.cost) / orders.amount)


def test_a_join_gives_each_tables_rows_and_says_what_had_no_match(explain):
    _, (working, *_) = explain("df.merge(customers).groupby('segment').amount.sum()")
    assert [(each.table, each.filters[-1]) for each in working.sources] == [
        ("orders", "segment is Online"),
        ("customers", "segment is Online"),
    ]
    assert working.sources[0].filters[0] == "customers has a match"


@pytest.mark.parametrize(
    "chart",
    [
        "px.bar(df, x='region', y='amount')",
        "px.pie(df.groupby('region', as_index=False).amount.sum(), names='region', values='amount')",
        "s = df.groupby('region').amount.sum()\npx.bar(x=s.values, y=s.index, orientation='h')",
        "df.groupby('region').amount.sum().plot.bar()",
    ],
)
def test_a_point_of_a_chart_leads_to_its_rows(explain, chart):
    grid, (working,) = explain(chart, targets=[Target(0, 0, 1)])
    orders = tables()["orders"]
    assert working.recomputed and positions(working) == set(orders.index[orders.region == grid.rows[0][0]])


def test_equal_numbers_in_printed_text_are_told_apart_by_their_words_or_not_at_all(explain):
    code = "print(f'first: {len(df.head(9))}')\nprint('last:', len(df.tail(9)))\n0"
    _, (last, unsure) = explain(code, targets=[Target(written="9", label="last"), Target(written="9")])
    assert positions(last) == set(range(111, 120)) and unsure is None


def test_a_step_that_gives_another_result_gets_no_workings(explain):
    with pytest.raises(UserError, match="another result"):
        explain("df.amount.sum()", replayed="df.cost.sum()")


def test_the_sort_that_decides_which_duplicate_stays_is_told(explain):
    _, [found] = explain("df.sort_values('amount').drop_duplicates('customer', keep='last').head(2).units.sum()")
    assert found.sources[0].filters == [
        "the last row of each customer, sorted with the highest amount last",
        "the 2 rows with the lowest amount",
    ]


@pytest.mark.parametrize(
    ("code", "label"),
    [
        ("(df.amount - df.cost).pct_change().iloc[1]", "(90 − 30) ÷ (50 − 10) − 1"),
        ("(df.amount * df.cost).pct_change().iloc[1]", "90 × 30 ÷ (50 × 10) − 1"),
        ("(df.amount - df.cost).rsub(100).iloc[1]", "100 − (90 − 30)"),
    ],
)
def test_arithmetic_has_the_brackets_that_make_it_true(explain, code, label):
    _, [found] = explain(code, {"orders": pd.DataFrame({"amount": [50, 90], "cost": [10, 30]})})
    assert found.label == label


@pytest.mark.parametrize("field", ["abs(gap)", "-gap"])
def test_a_field_shown_without_its_sign_has_workings(explain, field):
    code, orders = "gap = df.cost.sum() - df.amount.sum()", pd.DataFrame({"amount": [50, 90], "cost": [10, 30]})
    filling = Filling.of(f"{{{field}}}", line=1, check_syntax=False)
    filling.fill({"gap": -100})
    [(label, value)] = filling.values
    _, [found] = explain(code, {"orders": orders}, [Target(expression=label, value=value)])
    assert (found.label, found.recomputed) == ("40 − 140", True)
