import pytest

from agent.core.records import CellAddress, Column, File, SetAsideRow, Table
from agent.footnotes import Evidence, trace
from agent.footnotes.tracing import MOST_FIGURES
from tests.support.marked_answers import misses, result

REGIONS = result(
    ["region", "revenue", "orders", "return_rate"],
    ["North", 903_455.1, 412, 0.302],
    ["South", 1_203_455.1, 517, 0.265],
    ["North East", 640_200.0, 298, 0.181],
)
SALES = Table(
    name="sales",
    row_count=1227,
    columns=[Column(name="revenue", type="number", blanks=31, maximum=9120.5)],
    set_aside=[SetAsideRow(row=1229, label="Total", cells={"revenue": 2_747_110.2})],
)
FILE = File(id="1", name="sales.csv", kind="table", sha256="", size=0, tables=[SALES])


def only(answer, *steps, **evidence):
    (figure,) = trace(answer, Evidence(steps, **evidence))
    return figure


def test_a_figure_names_its_step_cell_and_place_in_the_answer():
    figure = only("South sold **$1.2M**.", REGIONS)
    assert (figure.text, figure.start, figure.end, figure.traced, figure.step) == ("$1.2M", 13, 18, True, 1)
    assert (figure.source, figure.cell) == ("South · revenue = 1203455.1", CellAddress(grid=0, row=1, column=1))


def test_a_number_against_the_wrong_row_says_whose_it_is_and_points_at_the_right_cell():
    figure = only("North sold 1.2M.", REGIONS)
    assert figure.problem == "1.2M is South's revenue; North's revenue is 903,455.10."
    assert figure.cell == CellAddress(grid=0, row=0, column=1)


def test_a_number_with_no_source_says_what_the_named_cell_holds():
    assert only("North had 421 orders.", REGIONS).problem == "No step gave 421; North's orders is 412."


@pytest.mark.parametrize(
    "answer",
    [
        "North East sold {+$640K}, and North {-$640K}.",
        "North and South had {+412} and {+517} orders respectively.",
        "North and South had {-517} and {-412} orders respectively.",
        "North is behind the leader's {+$1.2M}[#1.3b].",
        "Compared with North, the best region took {+517}[#1.3c] orders.",
        "South sold about {+$1,200,000}, just over {+$1.2 million}, not {-$1.3 million} or {-$12M}.",
        "North's return rate is {+30%}, or {+0.30}, and over {+25%} of South's orders came back.",
        "Together they sold {-$2,747,110}, and South leads North by {-$300,000}.",
        "North had {-412%} orders.",
    ],
)
def test_wording_binds_a_figure_only_where_it_leaves_no_doubt(answer):
    assert misses(answer, Evidence([REGIONS])) == []


@pytest.mark.parametrize(
    "answer",
    [
        "In 2024, on 3 March 2025 and 2025-03-04 at 10:30, in Q2 and FY24.",
        "1. First\n2. Second\n\n**3. Third**",
        "Store 104, invoice INV-2041, the top 5 and the 90th percentile.",
        "```python\nround(revenue * 1.15, 2)\n```\nUse `df.head(20)`.",
        "It is significant (p < 0.05) at the 95% confidence level; 0.5 would be chance.",
    ],
)
def test_years_dates_list_numbers_labels_and_code_are_not_figures(answer):
    assert trace(answer, Evidence([REGIONS])) == []


@pytest.mark.parametrize(
    ("axis", "labels", "wrong"),
    [
        ("quarter", [1, 2], "Q1 had 57 orders."),
        ("tier", [1, 2], "The first tier had 57 orders."),
        ("price_class", [1, 2], "Class 1 had 57 orders."),
        ("children", [2, 3], "Families with 2 children had 57 orders."),
        ("sex", ["female", "male"], "Women had 57 orders."),
        ("month", [5, 6], "Im Mai waren es 57 Aufträge."),
    ],
)
def test_a_row_is_known_by_its_everyday_name(axis, labels, wrong):
    step = result([axis, "orders"], [labels[0], 43], [labels[1], 57])
    assert not trace(wrong, Evidence([step]))[-1].traced
    assert trace(wrong.replace("57", "43"), Evidence([step]))[-1].traced


def test_a_key_is_known_without_its_total():
    step = result(["label", "value"], ["total_revenue", 8120.5], ["total_cost", 6410.25])
    assert misses("Revenue was {-$6,410} and cost was {+$6,410}.", Evidence([step])) == []


def test_an_earlier_step_is_a_source_and_a_failed_one_is_not():
    later = result(["product", "units"], ["Widgets", 8312], number=2)
    assert only("South sold $1.2M.", REGIONS, later).step == 1
    assert not only("South sold $1.2M.", REGIONS.but(error="KeyError"), later).traced


def test_the_profile_and_a_total_that_was_set_aside_are_sources():
    figures = trace("Of 1,227 rows, 31 lack revenue. The total is $2.75M.", Evidence(files=[FILE]))
    assert [(figure.file, figure.source) for figure in figures] == [
        ("sales.csv", "sales · rows = 1227"),
        ("sales.csv", "revenue · blanks = 31"),
        ("sales.csv", "Total · revenue = 2747110.2"),
    ]


def test_a_number_in_the_middle_of_a_label_is_not_a_figure():
    group = Column(name="group", type="text", distinct=2, values=["Total, 16 years and over", "Miners"])
    file = FILE.but(tables=[SALES.but(columns=[group])])
    assert trace("It includes the row for everyone 16 years and over.", Evidence(files=[file])) == []


def test_the_users_own_words_are_a_source():
    figure = only("The target is $1,500,000.", REGIONS, user_words=["Who beat our 1.5M target?"])
    assert (figure.traced, figure.step, figure.source) == (True, None, "Your own words: 1.5M")


def test_a_coarse_figure_in_a_large_result_needs_its_row_named():
    stores = result(["store", "rate"], *([f"Store {100 + n}", 0.1 + n * 37 % 500 / 2000] for n in range(500)))
    assert "chance" in only("Returns run at 23%.", stores).problem
    assert only("Store 107 runs at 23%.", stores).source == "Store 107 · rate = 0.2295"


def test_the_named_row_is_found_among_thousands_that_hold_the_same_value():
    stores = result(["store", "staff"], *([f"Store {n}", 14] for n in range(100, 3100)))
    assert only("Store 1620 has 14 staff.", stores).source == "Store 1620 · staff = 14"


@pytest.mark.slow
def test_figures_past_the_limit_say_that_they_were_not_checked():
    figures = trace("North had 412 orders.\n\n" * (MOST_FIGURES + 1), Evidence([REGIONS]))
    assert [figure.traced for figure in figures] == [True] * MOST_FIGURES + [False]
    assert figures[-1].problem.startswith("Not checked")


def test_a_figure_before_a_year_is_checked_and_odds_are_not():
    evidence = Evidence([result(["item", "fee"], ["Audit", 910.25])])
    assert [figure.traced for figure in trace("It was 1,900.50 in 2025.", evidence)] == [False]
    assert trace("About 3 in 7 are late.", evidence) == []
