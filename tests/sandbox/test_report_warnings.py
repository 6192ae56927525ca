import pytest

SALES = "day,region,amount,written\n2026-01-01,North,10,$9\n2026-01-20,North,5,€10\n2026-02-27,South,20,$1\n"
BY = "df.groupby('region').amount.sum()"
FIRST = "df.head(1).groupby('region').amount.sum()"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "warning"),
    [
        ("df[df.day.dt.year == 2026].amount.sum()", "run only from 2026-01-01 to 2026-02-27"),
        ("df[df.day.between('2026-01-01', '2026-06-30')].amount.sum()", "covered in part"),
        ("df[(df.day.dt.year == 2026) & (df.day.dt.month == 2)].amount.sum()", None),
        ("df[df.day.dt.year == 2026]", None),
        (f"({BY} - {FIRST}).sum()", "blank for 1 label ('South')"),
        (f"{BY}.sub({FIRST}, fill_value=0)", None),
        ("df.written.max()", "goes by their spelling"),
        ("df.groupby('region').written.sum()", "joins them end to end"),
        ("df.region.max()", None),
    ],
)
def test_what_misleads_warns_and_its_twin_does_not(chat, code, warning):
    chat.add("sales.csv", SALES)
    [step] = chat.ask(f"/pandas {code}").steps
    assert step.ok and [warning in each for each in step.warnings] == ([True] if warning else [])
