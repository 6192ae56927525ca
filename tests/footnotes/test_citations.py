import pytest

from agent.core.records import Passage
from agent.footnotes import Evidence, trace
from agent.footnotes.citations import draft_to_show, without_citations
from tests.support.marked_answers import misses, reading, result

# Its lines are #1.2 to #1.4, and its columns a to d.
REGIONS = result(
    ["region", "revenue", "orders", "growth"],
    ["North", 903_455.1, 40, -0.073],
    ["South", 1_203_455.1, 57, 0.12],
    ["West", 640_200.0, 40, 0.12],
)
STATEMENT = reading("(in millions)\n2025  2024\nRevenue  1,577  1,432\nNet income  149  121", page=7, number=2)


def only(answer, **evidence):
    (figure,) = trace(answer, Evidence([REGIONS, STATEMENT], **evidence))
    assert figure.text == without_citations(answer)[figure.start : figure.end]
    return figure


@pytest.mark.parametrize(
    ("answer", "source"),
    [
        ("The weakest took 40[#1.4c] of them.", "West · orders = 40"),
        ("The weakest took **40** of them [#1.4].", "West · orders = 40"),
        ("The best sold $1.2M[#1.3b].", "South · revenue = 1203455.1"),
        ("Revenue peaked at $1.2M[#1.3b].", "South · revenue = 1203455.1"),
        ("North fell 7%[#1.2d].", "North · growth = -0.073"),
        ("It made $149 million[#2.1].", "Net income · 2025 = 149 (in millions)"),
        ("North had 40[#1.3c] orders.", "North · orders = 40"),  # a slip in the address, which the wording mends
    ],
)
def test_a_citation_says_which_cell_was_meant(answer, source):
    assert only(answer).source == source


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ("The best sold $1.3M[#1.3b].", "No step gave $1.3M; South's revenue is 1,203,455.10."),
        ("The best sold $1.2B[#1.3b].", "No step gave $1.2B"),
        ("North sold $1.2M[#1.3b].", "$1.2M is South's revenue; North's revenue is 903,455.10."),
        ("South's orders were 1,203,455[#1.3b].", "1,203,455 is South's revenue; South's orders is 57."),
        ("Overseas sold $1.2M[#1.3b].", "The result has no row for Overseas"),
        ("North grew 7%[#1.2d].", "The value is negative"),
        ("South fell 12%[#1.3d].", "The value is positive"),
        ("In 2025 net income was $121 million[#2.1].", "$121 million is Net income in 2024"),
        ("Revenue was $1,577[#2.1].", "The page is in millions"),
        ("It sold 812[#9.9].", "No step or page gave 812."),
    ],
)
def test_code_checks_the_value_the_scale_the_labels_and_the_sign(answer, problem):
    assert only(answer).problem.startswith(problem)


def test_a_formula_is_computed_and_names_its_cells():
    figure = only("South sold 33%[=#1.3b/#1.2b-1] more than North.")
    assert (figure.basis, figure.label) == ("formula", "[South · revenue] ÷ [North · revenue] − 1")
    assert [(each.cell.row, each.value) for each in figure.operands] == [(1, 1_203_455.1), (0, 903_455.1)]


@pytest.mark.parametrize(
    "answer",
    [
        "South and North made $2.11M[=#1.3b+#1.2b].",
        "South grew 19.3 points[=#1.3d-#1.2d] faster than North.",
        "South sold 33.2%[=(#1.3b-#1.2b)/#1.2b*100] more.",
        "Revenue grew 10.1%[=#2.1(1,577)/#2.1(1,432)-1].",
        "Revenue grew by $145 million[=#2.1(1,577)-#2.1(1,432)].",
        "South is $296,545[=1500000-#1.3b] short.",
    ],
)
def test_formulas_that_hold(answer):
    assert only(answer, user_words=["Who made our 1.5M target?"]).traced


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ("South sold 35%[=#1.3b/#1.2b-1] more.", "The formula does not give 35%"),
        ("South sold 0.33%[=#1.3b/#1.2b-1] more.", "The formula does not give 0.33%"),
        ("North grew 25%[=#1.2b/#1.3b-1].", "It is the other way round"),
        ("West sold 33%[=#1.3b/#1.2b-1] more.", "The formula has nothing of West"),
        ("It is 812,345[=#1.2b*0+812345].", "holds 812,345, which is not an address"),
        ("It is 1.33[=#1.3/#1.2].", "several values, but no column"),
        ("It is 55[=#1.3b/(#1.2c-#1.4c)].", "has no value"),
        ("It is 55[=#1.3b**#1.3b].", "has no value"),
        ("It is 55[=open(#1.3b)].", "holds only addresses"),
    ],
)
def test_formulas_that_do_not(answer, problem):
    figure = only(answer)
    assert not figure.traced and problem in figure.problem


def test_a_page_in_the_prompt_is_step_zero():
    pages = [Passage(file="a.pdf", page=n, text="Terms: 30 days") for n in (1, 2)]
    assert only("It gives 30[#0.2].", passages=pages).page == 2


@pytest.mark.parametrize("ending", ["[", "[#", "[#1.", "[=#1.3b/", "[#1.3b]"])
def test_a_draft_shows_no_part_of_a_citation(ending):
    assert draft_to_show(f"North sold 5[#1.2b] and South 7{ending}") == "North sold 5 and South 7"


def test_other_brackets_stay():
    assert without_citations("@mean[3.7[#1.1]] and [1], [# of rows]") == "@mean[3.7] and [1], [# of rows]"


YEARS = result(["region", "2024", "2025"], ["East", 36_191.73, 26_308.6], ["West", 26_262.07, 35_377.52])
BUDGET = result(
    ["department", "Budget", "Actual", "Variance"],
    ["Marketing", 120_000, 134_520, 14_520],
    ["Legal", 75_000, 68_310, -6_690],
    number=2,
)
DIVIDENDS = reading("It paid dividends of $142 million and repurchased $365 million of stock.", number=3)


@pytest.mark.parametrize(
    "answer",
    [
        "West fell {-34.7%}[=#1.3c/#1.3b-1], and East fell {+27.3%}[=1-#1.2c/#1.2b].",
        "East grew {-37.6%}[=#1.2b/#1.2c-1], and West grew {+34.7%}[=#1.3c/#1.3b-1].",
        "East rose from {+26,309}[#1.2c] to {-36,192}[#1.2b].",
        "East fell from {+36,192}[#1.2b] to {+26,309}[#1.2c].",
        "Marketing spent {-$66,210}[=#2.2c-#2.3c] less than Legal.",
        "Legal spent {+$66,210}[=#2.2c-#2.3c] less than Marketing.",
        "Marketing is {-$14,520}[=#2.2c-#2.2b] under budget, and Legal is {+$6,690}[=#2.3b-#2.3c] under budget.",
        "Marketing saved {-$14,520}[#2.2d], and Legal saved {+$6,690}[#2.3d].",
        "Legal has a favourable {+$6,690}[#2.3d].",
        "Legal spent {-$75,000}[#2.3b].",
        "Total spend across all departments was {-$68,310}[#2.3c].",
        "It paid {-$365 million}[#3.1] in dividends.",
        "It paid {+$142 million}[#3.1] in dividends and bought back {+$365 million}[#3.1] of stock.",
    ],
)
def test_a_real_value_does_not_vouch_for_wording_that_belies_it(answer):
    assert misses(answer, Evidence([YEARS, BUDGET, DIVIDENDS])) == []
