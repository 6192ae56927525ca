"""A figure is traced to the cell that its words name, where another cell or label lies close."""

from dataclasses import replace

import pytest

from agent.engine.examples import FILES, WIDGETS
from agent.footnotes import Evidence, trace
from tests.support.marked_answers import misses, result
from tests.support.scripted import call

WEEKS = result(["week_starting", "tickets"], ["2026-08-03", 80], ["2026-08-10", 83], ["2026-08-24", 97])


@pytest.mark.parametrize(
    "answer",
    [
        "Volume rose, from {+80}[#1.2b] tickets in the week of 3 August to {+97}[#1.4b] in the week of 24 August.",
        "It went from {+80} tickets in the week starting 3 August to {+97} in the week starting 24 August.",
        "There were {-97}[#1.4b] tickets in the week of 3 August.",
    ],
)
def test_a_figure_belongs_to_the_week_that_follows_it(answer):
    assert misses(answer, Evidence([WEEKS])) == []


def test_a_number_in_a_joined_list_is_traced_to_its_own_row_and_measure(chat, model):
    chat.add("plan.csv", "account,budget,actual,pct\nRent,5000,5410,8.2\nTraining,8000,0,8.17\n")
    code = """t = df.set_index("account").assign(variance=lambda t: t.actual - t.budget)
top = t.pct.max()
short = "".join(f"{r.Index}: {-r.variance:,.2f} under budget, at {r.pct:.1f}%" for r in t[t.variance < 0].itertuples())
t"""
    model.script(call("run_query", code=code, answer="Rent is at {top:.1f}%.\n\n{short}"))
    assert [figure.label for figure in chat.ask().figures] == ["Rent · pct", "Training · variance", "Training · pct"]


def test_an_answers_own_step_is_preferred_to_an_earlier_answers_equal_cell(desk):
    by_product = 'transactions[transactions["promo_discount"] == 0].groupby("product")[["revenue"]].sum()'
    evidence = desk.evidence(next(path for path in FILES if path.name == "transactions.csv"), [by_product, WIDGETS])
    answer = "Widgets sold without a promotional discount brought in **$113,043** of revenue in Q2."
    assert [figure.step for figure in trace(answer, replace(evidence, first_step=2))] == [2]
    assert [figure.step for figure in trace(answer, replace(evidence, first_step=1))] == [1]  # which names the row
