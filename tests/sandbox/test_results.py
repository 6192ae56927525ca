import pandas as pd
import pyarrow as pa
import pytest

from agent.core.frames import open_frame, open_table, write_table


@pytest.mark.parametrize(
    ("code", "columns", "first_row", "labels"),
    [
        ("df.groupby('customer').amount.sum()", ["customer", "amount"], ["C1", 130], 1),
        ("df[df.amount < 70][['order', 'day']]", ["order", "day"], [4, "2026-02-14"], 0),
        ("df.groupby(df.day.dt.to_period('M')).size()", ["day", "value"], ["2026-01", 2], 1),
        ("df.groupby('customer').agg({'amount': ['min']})", ["customer", "amount · min"], ["C1", 30], 1),
        ("df.groupby('customer').customer.count()", ["customer", "customer_2"], ["C1", 2], 1),
        ("pd.cut(df.amount, [0, 500]).value_counts()", ["amount", "count"], ["(0, 500]", 6], 1),
        ("df.dtypes", ["label", "value"], ["order", "int64"], 1),
        ("df.iloc[0]", ["label", "0"], ["order", 1], 1),
        ("df.describe(include='all')[['category']]", ["label", "category"], ["count", 5], 1),
        ("pd.Series({2025: df.amount.max(), 2026: 1})", ["index", "value"], [2025, 250], 1),
        ("(df.order * 0 + df.amount // 100).value_counts().sort_index()", ["index", "count"], [0, 4], 1),
        ("df.groupby(df.order * 0 + df.amount // 100).amount.sum()", ["index", "amount"], [0, 205], 1),
        ("df[['amount']].assign(a=np.nan, b=np.inf)", ["amount", "a", "b"], [100, None, "inf"], 0),
        ("df.day.dt.tz_localize('Asia/Tokyo')", ["day"], ["2026-01-05T00:00:00+09:00"], 0),
        ("df.day.dt.date", ["day"], ["2026-01-05"], 0),
        ("df.day - df.day.min()", ["day"], ["0 days 00:00:00"], 0),
        ("df.groupby('customer').order.agg(list)", ["customer", "order"], ["C1", "[1, 6]"], 1),
        ("df.amount.astype('Int64').shift() > 1", ["amount"], [None], 0),
        ("top = df.nlargest(1, 'amount')[['order']]", ["order"], [2], 0),
        ("df = df[['amount']]\ndf['twice'] = df.amount * 2", ["amount", "twice"], [100, 200], 0),
        ("t = df[['amount']]\nt.sort_values('amount', inplace=True)", ["index", "amount"], [5, 30], 1),
        ("df[['amount']].style.format('{:.2f}')", ["amount"], [100], 0),
    ],
)
def test_any_frame_becomes_a_flat_table_that_a_later_step_can_open(run, keep, code, columns, first_row, labels):
    outcome = run(code)
    assert outcome.error is None
    assert (outcome.table.columns, outcome.table.rows[0], outcome.table.label_columns) == (columns, first_row, labels)
    kept = open_frame(next(keep.iterdir()))
    assert (list(kept.columns), len(kept)) == (columns, outcome.table.row_count)


@pytest.mark.parametrize(
    ("code", "text", "rows"),
    [
        ("df.amount.mean()", "92.5", [["", 92.5]]),
        ("np.float64(12345678901234.56)", "12345678901234.56", [["", 12345678901234.56]]),
        ("0.1 + 0.2", "0.3", [["", 0.1 + 0.2]]),
        ("float('nan')", "nan", [["", None]]),
        ("df.day.max()", "2026-03-30", [["", "2026-03-30"]]),
        ("df.customer.unique()[:2]", "['C1', 'C2']", [["", "C1"], ["", "C2"]]),
        ("low, high = df.amount.min(), df.amount.max()", "(30, 250)", [["", 30], ["", 250]]),
        ("pd.DataFrame()", "An empty table", [["", "An empty table"]]),
    ],
)
def test_other_results_are_plain_text_and_labelled_values(run, keep, code, text, rows):
    outcome = run(code)
    assert (outcome.value, outcome.output) == (text, text)
    assert [(grid.role, grid.rows) for grid in outcome.grids] == [("value", rows)]
    assert not keep.exists()


@pytest.mark.slow
def test_scipy_and_scikit_learn_work(run):
    test = run("from scipy import stats\nstats.ttest_1samp(df.amount, 92.5)")
    assert test.grids[0].rows[:2] == [["statistic", 0.0], ["pvalue", 1.0]]
    fitted = run("""from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestRegressor
RandomForestRegressor(5, n_jobs=-1).fit(df[['order']], df.amount)
sorted(np.bincount(KMeans(2).fit_predict(df[['amount']])))""")
    assert (fitted.error, fitted.value) == (None, "[1, 5]")


def test_prints_come_before_the_result_and_printed_tables_are_evidence(run):
    outcome = run("print('Totals:', df.groupby('customer').amount.sum().head(1))\nprint({'n': np.int64(6)})\n7")
    assert outcome.output == "Totals: \ncustomer | amount\nC1 | 130\n[1 row × 2 columns]\n{'n': 6}\n7"
    assert [grid.rows for grid in outcome.grids if grid.role == "printed"] == [[["C1", 130]], [["n", 6]]]


def test_a_dict_can_hold_a_table_a_chart_and_a_value(run, keep):
    outcome = run("{'rows': len(df), 'top': df[['amount']].head(1), 'chart': px.bar(df, x='order', y='amount')}")
    assert [grid.role for grid in outcome.grids] == ["table", "value", "chart"]
    assert (outcome.value, len(outcome.charts), len(open_frame(next(keep.iterdir())))) == ("{'rows': 6}", 1, 1)


def test_a_large_table_is_kept_whole_and_shown_in_part(run, sandbox, keep, tmp_path):
    outcome = run("n = pd.Series(range(300_000))\npd.DataFrame({'n': n * 1e6, 'text': n.astype(str).where(n % 7 > 0)})")
    assert (len(outcome.table.rows), outcome.table.row_count) == (5_000, 300_000)
    assert len(outcome.output) <= 4_000 and "e+" not in outcome.output
    assert "300,000 rows × 2 columns; cut to the first" in outcome.output
    later = sandbox.run(
        "step_1.text.astype(float).sum()", {"step_1": keep / outcome.table.result}, df=None, keep=tmp_path / "next"
    )
    assert float(later.value) == sum(n for n in range(300_000) if n % 7)


def test_an_empty_selection_keeps_its_columns(run, keep):
    assert run("df[df.amount < 0]").output.endswith("[0 rows × 7 columns]")
    assert open_frame(next(keep.iterdir())).shape == (0, 7)


@pytest.mark.parametrize(
    ("code", "used"),
    [
        ("df.merge(tiers)  # not active", {"orders": 6, "tiers": 5}),
        ("df = active\nlen(df)", {"active": 3}),
        ("tiers.query('customer in @df.customer')", {"orders": 6, "tiers": 5}),
        ("1", {}),
    ],
)
def test_a_step_reports_the_tables_that_it_read(run, code, used):
    assert run(code).tables_used == used


@pytest.mark.parametrize(
    ("code", "says"),
    [
        ("x = 1\ndf['Amount']", "Line 2: df['Amount']\nDid you mean 'amount'?"),
        ("df.amont", "Did you mean 'amount'?"),
        ("df.groupby('customer')['amont'].sum()", "Did you mean 'amount'?"),
        ("px.bar(df, x='custmer')", "Did you mean 'customer'?"),
        ("order.head()", "Did you mean 'orders'?"),
        ("result", "Tables: orders (also df), customers"),
        ("df.append(df)", "pd.concat"),
        ("df.fillna(method='ffill')", "ffill()"),
        ("df.resample('M', on='day').size()", "'ME'"),
        ("df['amount'][0] = 1", "df.loc"),
        ("import warnings\nwarnings.filterwarnings('ignore')\ndf['category'].fillna('', inplace=True)", "df.loc"),
        ("df.mean()", "numeric_only"),
        ("import matplotlib.pyplot as plt", "px.bar"),
        ("df.plot(x='order', y='amount', figsize=(1, 1))", "px.bar"),
        ("import os", "os is not available"),
        ("df.__class__", "__class__ is not available"),
        ("pd.read_csv('orders.csv')", "already loaded"),
        ("df.groupby('customer')", "nothing computed"),
        ("1 +", "SyntaxError: invalid syntax\nLine 1"),
        ("raise SystemExit", "SystemExit"),
        ("def f(): f()\nf()", "RecursionError"),
        ("pd.DataFrame(np.zeros((1, 6000)))", "the limit is 5,000"),
    ],
)
def test_a_failure_says_how_to_mend_it(run, code, says):
    assert says in run(code).error


def test_unseeded_generators_differ_from_each_other_but_not_from_run_to_run(run):
    code = "[np.random.default_rng().random() for _ in range(2)]"
    [[_, first], [_, second]] = rows = run(code).grids[0].rows
    assert first != second and run(code).grids[0].rows == rows


def test_what_was_printed_survives_a_failure(run):
    outcome = run("print('so far')\n1 / 0")
    assert (outcome.output, outcome.error) == ("so far", "ZeroDivisionError: division by zero\nLine 2: 1 / 0")


def test_named_values_get_a_line_each(run):
    outcome = run("{'a': {'b': df.amount.max()}, 'pairs': [('North', 2.0)]}")
    assert (outcome.output, outcome.rows_shown) == ("a · b: 250\npairs · North: 2", {1: (0, 0), 2: (0, 1)})


@pytest.mark.parametrize("ending", ["{'by_customer': by_customer, 'by_day': by_day}", "by_customer, by_day"])
def test_each_of_several_tables_keeps_its_name_and_all_its_rows(run, keep, ending):
    outcome = run(f"by_customer = df.groupby('customer').size()\nby_day = df.groupby('day').amount.sum()\n{ending}")
    kept = [(grid.name, len(open_frame(keep / grid.result))) for grid in outcome.grids]
    assert kept == [("by_customer", 4), ("by_day", 6)]


def test_small_tables_reach_the_model_whole_however_many_there_are(run):
    wide = "pd.DataFrame(np.arange(70).reshape(7, 10) / 7, index=[*'abcdef', 'Total'])"
    assert run(f"{{str(n): {wide} for n in range(4)}}").output.count("Total | ") == 4


def test_a_long_table_is_cut_in_the_middle_so_that_its_total_shows(run):
    outcome = run("pd.Series(range(901), index=[*(f'Store {n}' for n in range(900)), 'Total'])")
    lines = outcome.output.split("\n")
    assert lines[-2] == "Total | 900" and outcome.rows_shown[len(lines) - 1] == (0, 900)


def test_a_heatmap_reaches_the_model_as_its_table(run):
    outcome = run("px.imshow(pd.DataFrame(np.arange(144).reshape(12, 12), columns=[*'ABCDEFGHIJKL']))")
    assert outcome.grids[0].rows[11] == [11, *range(132, 144)] and "142 | 143" in outcome.output


@pytest.mark.slow
def test_a_regressions_summary_and_its_forecast_are_tables(run):
    outcome = run("""import statsmodels.formula.api as smf
fitted = smf.ols('amount ~ order', df).fit()
{'fit': fitted.summary(), 'next': fitted.get_prediction(pd.DataFrame({'order': [7]}))}""")
    terms, forecast, facts = outcome.grids
    assert (terms.columns[:2], terms.rows[1][:2]) == (["term", "coef"], ["order", -27.2857])
    assert ["fit · R-squared", "0.396"] in facts.rows and "obs_ci_upper" in forecast.columns


def test_blanks_survive_a_tables_file(tmp_path):
    piece = pa.table({"x": [9.0, 1.5, None], "day": pa.array([0, None, 5], pa.timestamp("us")), "n": [1, None, 3]})
    table = pa.concat_tables([piece, piece]).slice(1)
    write_table(table, tmp_path / "table")
    assert open_table(tmp_path / "table").equals(table)
    pd.testing.assert_frame_equal(open_frame(tmp_path / "table"), table.to_pandas())
