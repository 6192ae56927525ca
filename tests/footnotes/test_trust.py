import pytest

from agent.footnotes import Evidence, trace
from agent.tools.tables import divide
from tests.support.chats import SAMPLES
from tests.support.marked_answers import misses, result

BY_REGION = "df.groupby('region').revenue.sum()"  # North has 259,503.17, and South 215,558.13


@pytest.fixture
def check(desk):
    def check(answer, *codes, question=""):
        evidence = desk.evidence(SAMPLES / "transactions.csv", codes, question)
        assert all(step.ok for step in evidence.steps)
        assert misses(answer, evidence) == []

    return check


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "812345",
        "total = 812345\nlen(df), total",
        "    total = 812345\n    len(df), total",
        "print(len(df))\nprint('Total: 812,345')",
        "print(len(df))\nprint(f'Total: {812344.67:,.0f}')",
        "len(df), np.round(812345.2)",
        "len(df), float('812345')",
        "len(df), 812000 + 345",
        "df.assign(total=812345).total.mean()",
        "df.revenue.clip(lower=812345).max()",
        "df.revenue.sum() * 0 + 812345",
    ],
)
def test_a_number_typed_into_the_code_is_no_evidence(check, code):
    check("The total is {-812,345}.", code)


@pytest.mark.parametrize(
    ("code", "answer"),
    [
        ("print(len(df))\nprint(f'{1712345.67 / 1e6:.1f}M')", "It is {-$1.7M}."),
        ("len(df), round((812345 - 714721.36) / 714721.36 * 100, 1)", "Growth is {-13.7%}."),
        ("df.revenue.sum() / 812345", "That is {-88%} of the target."),
    ],
)
def test_nor_is_what_was_worked_out_from_one(check, code, answer):
    check(answer, code)


def test_arithmetic_on_numbers_that_have_sources_counts(check):
    check("North leads by {+$43,945}.", BY_REGION, "259503.17 - 215558.13")
    check("That is {+88%} of the target.", "df.revenue.sum() / 812345", question="Did we reach 812,345?")


def test_retyping_a_result_does_not_move_a_figure_to_another_row(check):
    check("North made {-$215,558}.", BY_REGION, "{'North': 215558.13, 'South': 259503.17}")


@pytest.mark.parametrize(
    "code",
    [
        "print('Top 49')\ndf.groupby('region').size()",
        "df.groupby('region').size().head(49)",
        "px.bar(df.groupby('region', as_index=False).size(), x='region', y='size', height=49)",
    ],
)
def test_a_title_or_a_setting_does_not_discredit_the_same_number_in_the_data(check, code):
    check("West has {+49} orders.", code)


def test_a_typed_number_stays_typed_in_a_later_step():
    typed = result(["plan", "target"], ["A", 4321], code="df.assign(target=4321)")
    later = result(["plan", "target"], ["A", 4321], number=2, code="step_1", tables_used={"step_1": 1})
    assert "typed into step 1" in trace("It is 4,321.", Evidence([typed, later]))[0].problem


def test_what_the_user_typed_into_an_edit_counts():
    edit = result(["plan", "target"], ["A", 4321], code="df.assign(target=4321)", by_user=True)
    assert trace("It is 4,321.", Evidence([edit]))[0].traced


@pytest.mark.parametrize(("a", "problem"), [(6790, None), (6970, "from 6,970, which has no source")])
def test_a_division_counts_only_if_its_operands_have_sources(a, problem):
    totals = result(["label", "value"], ["revenue", 6790.0], ["orders", 56])
    outcome = divide(None, a, 56)
    division = totals.but(**dict(outcome), number=2, tool="divide", input={"a": a, "b": 56})
    (figure,) = trace(f"That makes {a / 56:.2f} each.", Evidence([totals, division]))
    assert figure.traced if problem is None else problem in figure.problem


def test_a_bare_maximum_does_not_vouch_for_the_name_that_the_model_gives_it(check):
    most = "df.groupby('product').units.sum()"
    check("The product 'Spare parts' sold the most units, with {-6,458} units sold.", f"{most}.max()")
    check("Widgets sold the most units, with {+6,458} units sold.", f"{most}.idxmax(), {most}.max()")
