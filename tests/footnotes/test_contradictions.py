import pytest

from agent.core.records import Column, File, Table
from agent.footnotes import Evidence, trace
from tests.support.marked_answers import misses, result

SPEND = {"Facilities": (22405.02, 18400), "Finance": (13648.29, 20700), "HR": (20354.73, 21900), "IT": (314.92, 900)}
TABLE = Table(name="sales", row_count=40, columns=[Column(name="Amount", type="number", unit="$")])
LEDGER = File(id="1", name="ledger.csv", kind="table", sha256="", size=0, tables=[TABLE])


def variances(sign=1, question=""):
    rows = [[name, a, b, sign * (a - b), sign * (a - b) / b] for name, (a, b) in SPEND.items()]
    step = result(["Dept", "Actual", "Budget", "Variance", "Variance %"], *rows, code="by_dept(df.Amount)")
    return Evidence([step], [LEDGER], user_words=[question])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "answer",
    [
        "Finance is {-$7,051.71} over budget.",
        "Finance is {+$7,051.71} under budget.",
        "Finance overspent by {-34.1%}.",
        "Facilities overspent by {+21.8%}, and Finance underspent by {+34.1%}.",
        "Facilities was below its budget by about {-$4,000}.",
    ],
)
def test_over_and_under_budget_go_by_the_row_whichever_way_the_variance_is_signed(answer, sign):
    assert misses(answer, variances(sign)) == []


def test_a_variance_alone_needs_its_sign_or_a_word_for_it():
    step = result(["Dept", "Variance"], ["Finance", -7051.71], ["HR", 12.5])
    assert misses("Finance is {-$7,051.71} over budget, or {+-$7,051.71}.", Evidence([step])) == []


@pytest.mark.parametrize(
    "answer",
    [
        "Facilities has a variance of ({-$4,005.02}).",
        "Finance has a variance of ({+$7,051.71}).",
        "Facilities has an adverse variance of ({+$4,005.02}).",
        "Facilities has the largest variance ({+$4,005.02}).",
    ],
)
def test_brackets_that_can_be_no_aside_mean_a_negative(answer):
    assert misses(answer, variances()) == []


def test_another_currency_is_flagged_unless_it_was_asked_for():
    (figure,) = trace("Facilities spent €22,405.02.", variances())
    assert figure.problem == "The data is in $, not €: Facilities's Actual is 22,405.02."
    assert misses("Facilities spent {+€22,405.02}.", variances(question="Convert it to euros")) == []


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("", "Total spend was {-$22,405.02}."),
        ("", "- Facilities is high.\n- Finance is low.\n- Total spend was {-$22,405.02}."),
        ("", "Department: Facilities\nTotal spend: {+$22,405.02}"),
        ("", "Total spend was {+$22,405.02} in the costliest department."),
        ("What did Facilities spend?", "Total spend was {+$22,405.02}."),
    ],
)
def test_one_row_is_not_the_total_unless_it_is_the_topic(question, answer):
    assert misses(answer, variances(question=question)) == []


@pytest.mark.parametrize("in_ledger", [[], ["Gorse Fixings", "Yew Cleaning"]])
@pytest.mark.parametrize(
    "answer",
    [
        "Acme is {+507.60}, Fox is {+200.84}.",
        "Acme is {-200.84}, Fox is {-507.60}.",
        "Acme is {+507.60}, Gorse Fixings is {+23,179.12}.",
        "Gorse Fixings: the invoice is {+23,179.12}[#1.4b].",
        "Gorse Fixings: the invoice is {-200.84}[#1.3b].",
    ],
)
def test_a_firm_goes_by_a_short_name(answer, in_ledger):
    rows = [["Acme Paper Ltd", 507.6], ["Fox Plumbing", 200.84], ["Gorse Fixings Ltd", 23179.12]]
    table = TABLE.but(columns=[Column(name="supplier", type="text", values=in_ledger)])
    assert misses(answer, Evidence([result(["supplier", "total"], *rows)], [LEDGER.but(tables=[table])])) == []
