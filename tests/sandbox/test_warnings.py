import numpy as np
import pandas as pd
import pytest

from agent.core.frames import as_table, open_frame, split_result

MISLEADING = {
    "repeats 2 of the 6 rows of orders, giving 8, because customers has several rows for a key ('C2')": [
        "orders.merge(customers, on='customer', how='left')['amount'].sum()",
        "pd.merge(customers, orders).groupby('region').agg(total=('amount', 'sum'))",
        "orders.join(customers.set_index('customer'), on='customer').amount.mean()",
        "len(df.merge(customers))",
        "orders.set_index('customer').join(customers.set_index('customer'))",
    ],
    "repeats 2 of the 4 rows of tiers": [
        "orders.merge(tiers.head(4)).groupby('tier').agg({'amount': 'sum', 'target': 'sum'})",
        "orders.merge(tiers.head(4)).pivot_table(index='tier', values='target', aggfunc='sum')",
        "np.sum(orders.merge(tiers.head(4))['target'].fillna(0))",
        "m = orders.merge(tiers.head(4))\ncolumn = 'target'\nm.groupby('tier')[column].agg(total='sum')",
        "orders.merge(tiers.head(4)).groupby('tier').sum(numeric_only=True)[['amount', 'target']]",
        "m = tiers.head(4).merge(orders)\nm['gap'] = m.target - m.amount\nm.gap.sum()",
        "px.bar(orders.merge(tiers.head(4)), x='tier', y='target')",
    ],
    "drops 1 of the 6 rows of orders, whose keys are not in active ('C9')": [
        "orders.merge(active, on='customer')['amount'].sum()",
        "active.merge(orders, how='left').amount.sum()",
        "orders.join(active.set_index('customer'), on='customer', how='inner')",
    ],
    "not in the right table ('C9')": ["orders.merge(active[['customer']]).shape[0]"],
    "'fx' is blank for them": [
        "m = orders.merge(active, how='left')\n(m.amount * m['fx']).sum()",
        "m = orders.merge(active, how='left')\n(m.amount - m.fx).sum()",
        "orders.merge(active, how='left').eval('amount * fx').sum()",
    ],
    "leaves out 1 of 6 rows, where 'category' is blank": [
        "orders.groupby('category')['amount'].sum()",
        "orders.groupby(['customer', 'category'], as_index=False).size()",
        "orders['amount'].groupby(orders['category']).sum()",
        "orders.set_index('category').groupby(level=0).amount.sum()",
        "orders.pivot_table(index='customer', columns='category', values='amount')",
        "pd.crosstab(orders.customer, orders.category)",
        "orders.category.value_counts(normalize=True)",
        "orders.value_counts(['category'])",
        "print(orders.customer.value_counts(dropna=True))\norders.groupby('category').size()",
    ],
    "where 'since' is blank": ["orders.merge(active, how='left').groupby('since').amount.sum()"],
    "No row has 'widgets' in 'category'. The nearest is 'Widgets'": [
        "orders[orders['category'] == 'widgets']['amount'].sum()",
        "orders.loc[orders.category.eq('widgets'), 'amount'].sum()",
        "orders[orders.category != 'widgets']",
        "orders.query('category == \"widgets\" and amount > 5')",
        "wanted = 'widgets'\norders.query('category == @wanted')",
        "orders[orders.category.isin(['Gadgets', 'widgets'])]",
        "orders.query(\"category in ['widgets']\")",
        "orders.apply(lambda row: row['category'] == 'widgets', axis=1).sum()",
        "orders['category'].apply(lambda kind: 1 if kind == 'widgets' else 0).sum()",
        "orders.dropna().category.value_counts().get('widgets', 0)",
        "orders.dropna().groupby('category').size().reindex(['widgets', 'gadgets'])",
    ],
    "The nearest is 'widgets'": ["orders[orders.category.str.lower() == 'Widgets']"],
    "It holds 'Widgets', 'Gadgets'": [
        "orders[orders.category == 'Tools']",
        "orders[orders.category.isin(['Widgets', 'Tools'])]",
        "orders[orders.category == 1]",
    ],
    "(from 2026-04-01 and up to 2026-04-30) selects no rows. Its dates run from 2026-01-05 to 2026-03-30.": [
        "orders[(orders.day >= '2026-04-01') & (orders.day <= '2026-04-30')].amount.sum()",
        "len(orders[orders.day.between('2026-04-01', '2026-04-30')])",
        "orders.query(\"day >= '2026-04-01' and day <= '2026-04-30'\")",
        "orders.query(\"'2026-04-01' <= day <= '2026-04-30'\")",
        "late = orders[orders.day >= '2026-04-01']\nlate[late.day <= '2026-04-30'].amount.sum()",
        "start = pd.Timestamp(2026, 4, 1)\norders[orders.day.between(start, start + pd.offsets.MonthEnd())]",
        "from datetime import date\norders[orders.day.dt.date.between(date(2026, 4, 1), date(2026, 4, 30))]",
        "orders.set_index('day').loc['2026-04-01':'2026-04-30'].amount.sum()",
        "orders.sort_values('amount').set_index('day').loc['2026-04'].amount.sum()",
    ],
    "selects no rows. Its dates run from 2026-01-05 to 2026-03-30.": [
        "orders[(orders.day < '2026-01-01') & (orders.day >= '2025-12-01')]",
        "orders[orders.day >= '2026-04-01'].amount.sum()",
        "orders[orders.day == '2026-04-30']",
        "orders[orders.day.dt.year == 2025]",
        "orders[orders.day.dt.quarter == 2]",
        "orders[(orders.day.dt.year == 2026) & (orders.day.dt.month == 4)].amount.sum()",
        "orders[(orders.day.dt.year == 2025) & (orders.day.dt.month == 4)].amount.sum()",
        "orders[orders.day.dt.month.isin([4, 5, 6])]",
        "orders[orders.day.dt.month.between(4, 6)]",
        "orders.query('day.dt.month == 4')",
        "mine = orders[orders.customer == 'C2']\nmine[mine.day.dt.month == 4]",
        "orders['month'] = orders.day.dt.month\norders[orders.month == 4]",
        "orders[orders.day.dt.to_period('M') == '2026-04']",
        "orders[orders.day.dt.to_period('Q') == pd.Period('2026Q2')]",
        "orders[orders.day.dt.strftime('%Y-%m') == '2026-04']",
        "orders[orders.day.dt.month_name() == 'April']",
        "daily = orders.set_index('day')\ndaily[daily.index.month == 4]",
        "daily = orders.set_index('day')\ndaily[(daily.index >= '2026-04-01') & (daily.index < '2026-05-01')]",
        "orders[orders.day.dt.month == 4].amount.sum() - orders[orders.day.dt.month == 3].amount.sum()",
    ],
    "Its dates run from 2026-01 to 2026-03.": [
        "orders['month'] = orders.day.dt.to_period('M')\norders[orders.month == '2026-04']",
    ],
    "No row has '2026-04' in 'month'": [
        "orders['month'] = orders.day.dt.strftime('%Y-%m')\norders[orders.month == '2026-04']",
    ],
    "It is text, which runs from 2026-01-07": ["orders[orders.shipped.between('2025-03-01', '2025-03-31')]"],
    "No row has '2020' in 'since'. The nearest is 2020": ["active[active.since == '2020']"],
    "No row has 2 in 'weight'. The nearest is '2'": ["orders[orders.weight == 2]"],
    "matches 'widget'": ["orders[orders.category.str.contains('widget')]"],
    "to_numeric turned 1 of the 6 values of 'weight' into blanks ('about 4')": [
        "pd.to_numeric(orders['weight'], errors='coerce').sum()",
        "pd.to_numeric(orders['weight'], errors='coerce').fillna(0).mean()",
        "orders[['weight']].apply(pd.to_numeric, errors='coerce').sum()",
        "from pandas import to_numeric\nto_numeric(df.weight, errors='coerce').sum()",
    ],
    "1 value into blanks, such as 'about 4'": ["orders['weight'].apply(pd.to_numeric, errors='coerce').sum()"],
    "('soon')": ["pd.to_datetime(orders.shipped, errors='coerce').max()"],
    "map turned 1 of the 6 values of 'customer' into blanks ('C9')": [
        "(orders.amount * orders.customer.map(active.set_index('customer').fx)).sum()",
        "orders.customer.map({'C1': 'a', 'C2': 'b', 'C3': 'c'})",
        "orders.customer.map({'C1': 'a', 'C2': 'b', 'C3': 'c'}.get)",
    ],
    "cut turned 1 of the 6 values": ["pd.cut(orders.amount, [0, 50, 100])"],
    "reads no table": [
        "orders = pd.DataFrame({'order': [1, 2, 3], 'amount': [100, 250, 75]})\norders['amount'].sum()",
        "data = [{'a': 'x', 'b': 100}, {'a': 'y', 'b': 250}]\npd.DataFrame(data).b.sum()",
        "from io import StringIO\npd.read_csv(StringIO('a,b\\nx,100\\ny,250')).b.sum()",
        "sum([100, 250, 75])",
        "rows = [('C1', 100), ('C2', 250)]\npd.DataFrame(rows, columns=['customer', 'amount'])",
        "pd.DataFrame(dict(customer=['C1', 'C2'], amount=[100, 250]))",
        "pd.Series({'a': 100, 'b': 250, 'c': -75}).sum()",
        "px.bar(x=['a', 'b', 'c'], y=[100, 250, 75])",
    ],
    "with the columns of orders": [
        "print(len(orders))\npd.DataFrame([['C1', 100], ['C2', 250]], columns=['customer', 'amount'])",
    ],
}

HARMLESS = [
    "orders.merge(tiers, on='customer').groupby('tier')['amount'].sum()",
    "tiers.merge(orders, on='customer').groupby('tier')['amount'].sum()",
    "tiers.merge(orders, how='left').groupby('tier').size()",
    "m = orders.merge(tiers)\n(m.amount * m.rate).sum()",
    "orders.merge(tiers).groupby('tier').rate.mean()",
    "orders.merge(tiers[tiers.tier == 'Gold']).amount.sum()",
    "orders.merge(customers.drop_duplicates('customer')).amount.sum()",
    "orders.merge(customers).drop_duplicates('order').amount.sum()",
    "orders.merge(active, how='left').amount.sum()",
    "orders.merge(active, how='outer', indicator=True)",
    "orders.merge(active, how='left_anti')",
    "orders.merge(active, how='cross').shape",
    "orders.merge(orders, on='customer').shape",
    "orders.merge(orders.groupby('customer').amount.sum().rename('total').reset_index())",
    "orders.merge(orders.groupby('customer').amount.sum().nlargest(2).reset_index()[['customer']]).amount.sum()",
    "orders.groupby('customer', as_index=False).amount.sum().merge(tiers, how='right')[['amount', 'target']].sum()",
    "orders.groupby('category', dropna=False)['amount'].sum()",
    "orders.groupby('category', dropna=True)['amount'].sum()",
    "orders.dropna(subset='category').groupby('category').size()",
    "orders.groupby(orders.category.fillna('None')).size()",
    "orders.category.value_counts(dropna=False)",
    "orders.pivot_table(index='category', values='amount', dropna=False)",
    "orders.groupby('customer').category.nunique()",
    "orders.describe(include='all')",
    "orders.category.mode()",
    "orders.resample('ME', on='day').amount.sum()",
    "px.bar(orders, x='customer', y='amount', color='category')",
    "orders[orders['category'] == 'Widgets']['amount'].sum()",
    "orders[(orders.category == 'Gadgets') & (orders.customer == 'C1')]",
    "mine = orders[orders.customer == 'C1']\nmine[mine.category == 'Gadgets']",
    "orders.groupby('customer').category.apply(lambda kinds: (kinds == 'Gadgets').sum())",
    "orders[orders.category.isin(['Widgets', 'widgets'])]",
    "orders[orders.customer.isin(tiers.customer.tolist())]",
    "[int((orders.customer == name).sum()) for name in tiers.customer]",
    "orders[orders.category.str.lower() == 'widgets']",
    "orders[orders.category.str.contains('widget', case=False)]",
    "(orders.amount == 0).sum(), (orders.category == '').sum()",
    "orders[orders.amount > 9999]",
    "orders[orders.day == '2026-01-05']",
    "orders[orders.day.between('2026-03-01', '2026-03-31')].amount.sum()",
    "orders[orders.day.between('2026-01-06', '2026-01-12')].amount.sum()",
    "orders.set_index('day').loc['2026-02':'2026-03'].amount.sum()",
    "orders.set_index('day').index.month.tolist()",
    "orders[orders.day.dt.month.isin([3, 4])]",
    "orders[orders.day > '2026-12-31']",
    "future = orders.day > '2026-12-31'\nfuture.sum(), (orders.day < '2000-01-01').sum()",
    "orders[orders.day > pd.Timestamp.max].amount.sum()",
    "orders[(orders.day < '2026-01-01') | (orders.day > '2026-03-31')].amount.sum()",
    "orders[~orders.day.between('2026-01-01', '2026-03-31')].amount.sum()",
    "orders[pd.to_datetime(orders.shipped[:2]).reindex(orders.index) < orders.day].amount.sum()",
    "mine = orders[orders.customer == 'C1']\nmine[mine.day.dt.month == 2].amount.sum()",
    "orders.groupby('customer').day.apply(lambda days: days.between('2026-02-01', '2026-02-28').sum())",
    "orders[orders.day.dt.to_period('Q') == '2026Q1']",
    "(orders.groupby('customer').size() == 5).sum()",
    "orders.columns[orders.dtypes == 'bool']",
    "orders.merge(tiers, how='left', indicator=True).query('_merge == \"left_only\"')",
    "pd.to_numeric(orders.amount, errors='coerce').sum()",
    "pd.to_numeric(orders.weight.str.extract(r'(\\d+)')[0], errors='coerce').sum()",
    "orders[pd.to_numeric(orders.weight, errors='coerce').isna()]",
    "orders.customer.map({'C1': 'big'}).fillna('other')",
    "orders.category.map({'Widgets': 1, 'Gadgets': 2})",
    "pd.cut(orders.amount, bins=[0, 50, 100, 1000]).value_counts()",
    "pd.DataFrame({'total': [orders['amount'].sum()], 'rows': [len(orders)]})",
    "orders.merge(pd.DataFrame({'customer': ['C1', 'C2', 'C3', 'C9'], 'share': [1, 2, 3, 4]})).amount.sum()",
    "orders.amount.quantile([0.25, 0.5, 0.75])",
    "1200 * 1.05 ** 3",
    "principal, rate, years = 1200, 0.05, 3\nprincipal * (1 + rate) ** years",
    "m = orders.merge(tiers)\nm['rate'] = m.amount * m.rate\nm.rate.sum()",
    "m = orders.merge(tiers)\n(m.amount - m.rate).sum()",
    "m = orders.merge(tiers)\nm.amount.sum() / tiers.target.sum()",
    "g = orders.merge(tiers).groupby('customer').agg({'amount': 'sum', 'target': 'first'})\ng['target'].sum()",
    "m = orders.merge(active, how='left').fillna({'fx': 1})\n(m.amount * m.fx).sum()",
    "m = orders[['customer', 'amount']].merge(active, how='left').fillna(1)\n(m.amount * m.fx).sum()",
    "m = orders.merge(customers, how='left', indicator=True)\nm[m._merge == 'left_only']",
    "m = tiers.merge(orders, how='left')\nm[m.amount.isna()].customer",
    "tiers[3:4].merge(orders, how='left')[['amount', 'target']].sum()",
    "top = orders.groupby('customer').size().nlargest(2).rename('n').reset_index()\norders.merge(top).amount.sum()",
    "orders.category.isna().sum(), orders.category.value_counts()",
    "orders[orders.category.isin(['Widgets', 'Parts', 'Spares'])]",
    "orders[orders.customer != 'Total']",
    "orders.loc[:, orders.columns != 'Unnamed: 0']",
    "(orders.customer.str.len() == 5).sum()",
    "orders['size'] = np.where(orders.amount > 999, 'large', 'small')\n(orders['size'] == 'large').sum()",
    "orders['category'] = orders.category.str.lower()\norders.apply(lambda row: row.category == 'widgets', axis=1)",
]


@pytest.mark.parametrize(("says", "code"), [(says, code) for says, codes in MISLEADING.items() for code in codes])
def test_misleading_code_gets_one_warning(run, says, code):
    outcome = run(code)
    assert outcome.error is None
    assert len(outcome.warnings) == 1, outcome.warnings
    assert says in outcome.warnings[0]


@pytest.mark.parametrize("code", HARMLESS)
def test_harmless_code_stays_quiet(run, code):
    outcome = run(code)
    assert (outcome.error, outcome.warnings) == (None, [])


@pytest.mark.parametrize(
    "code", ["sum([17.22, 12, -5.0])", "pd.DataFrame({'receipt': ['a', 'b', 'c'], 'total': [17.22, 12, 5]})"]
)
def test_figures_may_be_typed_from_pages_if_all_stand_there(run, code):
    assert run(code, on_pages=[5.0, 12.0, 17.22]).warnings == []
    assert "No page that a step read has 17.22." in run(code, on_pages=[5.0, 12.0, 17.27]).warnings[0]


def test_a_warning_names_its_line_and_stays_out_of_the_output(run):
    outcome = run("total = 0\nfor _ in range(3):\n    total += orders.groupby('category').amount.sum().sum()\ntotal")
    assert [warning[:7] for warning in outcome.warnings] == ["Line 3:"]
    assert outcome.output == "1545"


@pytest.mark.slow
def test_no_check_changes_a_result(run, tables, keep):
    """Against pandas in this process, where no check is installed."""
    codes = [*HARMLESS, *(code for codes in MISLEADING.values() for code in codes)]
    for code in (code for code in codes if "px." not in code):
        names = {name: open_frame(path).copy() for name, path in tables.items()}
        names |= {"df": names["orders"], "pd": pd, "np": np}
        *lines, last = code.split("\n")
        exec("\n".join(lines), names)
        plain, outcome = eval(last, names), run(code)
        if found := split_result(plain)[0]:
            kept = open_frame(keep / outcome.table.result)
            pd.testing.assert_frame_equal(kept, as_table(found[0][1]), check_dtype=False, obj=code)
        elif isinstance(plain, int | float | np.number):
            assert outcome.grids[0].rows == [["", plain]], code
