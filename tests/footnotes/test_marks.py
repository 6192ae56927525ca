"""No number in an answer goes unchecked, and none is green by chance."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.display.markup import render_answer, tally, worst_state
from agent.core.records import File, Grid, Passage, Table
from agent.footnotes import Evidence, trace
from tests.support.marked_answers import misses, reading, result

BRANCHES = result(
    ["branch", "revenue", "profit", "variance_pct"],
    ["North", 48_300.0, -5_200.0, 4.6],
    ["South", 91_250.0, 13_140.0, 12.2],
    code="df[df.variance_pct.abs() > 5].nlargest(10, 'revenue').sample(2, random_state=42)",
)
MARKDOWN = [
    *[
        "\n",
        "\n\n",
        "\n- ",
        "\n+ ",
        "\n> ",
        "\n1. ",
        "\n# ",
        "\n    ",
        "\n```\n",
        "\n```python\n",
        "\n~~~\n",
        "\n---\n",
    ],
    *["\n| a | b |\n|--|--|\n| ", " | ", "**", "`", "_", "<br>", "<b>", "\\(", "\\)", "$$", "[", "](", "(", ")", "\\"],
    *["North", "total", "Acme", "the", "page", "top", "x = f(", "#", "“", '"', "\r", "\t"],
]
FIGURES = ["98,765", "$4,321", "37.5%", "+37.5%", "-8,412.25", "AED 950", "$1.2M", "7654.3", "1.234.5", "12345678"]
TEXT = st.lists(st.sampled_from(MARKDOWN), max_size=12).map("".join)


@given(TEXT, st.sampled_from(FIGURES), TEXT)
def test_a_figure_is_marked_in_any_markdown(before, figure, after):
    answer = f"{before} is {figure} so {after}" if figure.isdecimal() else f"{before} {figure} {after}"
    digit = answer.index(figure) + len(figure.rstrip("%M")) - 1
    figures = trace(answer, Evidence())
    assert any(each.start <= digit < each.end for each in figures)
    assert worst_state(figures) != "traced" and render_answer(answer, figures).count("data-figure") == len(figures)


@pytest.mark.parametrize(
    "answer",
    [
        "**North**\n- {-$951,779} in revenue",
        "{-+37.5%} more",
        "> {-$899,935}",
        "{-412}. That is the count.",
        "North had a revenue of {-2045}.",
        "We paid Acme {-950}, or {-AED 950}.",
        "The mean is:\n```\n{-113.41}\n```",
        "```python\ndf.head(20).mean()  # {-113}\nnp.float64({-113.41})\n```",
        "There are {-0} duplicates, and {-100%} were paid.",
        "It sold {-five million}.",
        "Revenue grew {-10%}, and {-42%} came back.",
        "North made a profit of {-$5,200}, and South lost {-$13,140}.",
        "North is {+$5,200} (on {+$48,300}) short, or {+$5,200} less than it should be.",
        "North lost {+$5,200}, and South made a profit of {+$13,140}.",
        "North sold \\(\\${+48\u00a0300}\\).",
    ],
)
def test_hard_wordings(answer):
    assert misses(answer, Evidence([BRANCHES])) == []


@pytest.mark.parametrize(
    ("answer", "basis"),
    [
        ("I used a 5% threshold.", "setting"),
        ("I drew them with random_state=42.", "setting"),
        ("It is short of the $60,000 you had in mind.", "question"),
        ("Yes, it is $60,000.", None),
        ("Yes, your revenue was $60,000.", None),
        ("Yes, North's revenue is $60,000.", None),
    ],
)
def test_a_given_number_is_neither_green_nor_red_unless_it_is_given_as_a_finding(answer, basis):
    (figure,) = trace(answer, Evidence([BRANCHES], user_words=["Is North's revenue $60,000?"]))
    assert (figure.basis, figure.traced) == (basis, basis is not None)
    assert tally([figure]) == ("No figures to trace" if basis else "0 of 1 figure traced")


@pytest.mark.parametrize(
    "answer",
    [
        "From April to June it came to {+421,200}[#1.5].",
        "In May it was {-421,200}[#1.5].",
        "The May fit moves by {-1}.",
    ],
)
def test_a_span_of_months_is_their_total_and_a_bare_digit_is_exact(answer):
    months = [["2026-04", 1e5, 0.5], ["2026-05", 2e5, 0.91], ["2026-06", 121_169.0, 0.5], ["Total", 421_169.0, None]]
    assert misses(answer, Evidence([result(["month", "sales", "fit"], *months)])) == []


def test_numbers_that_name_rows_are_not_figures():
    kiosks = result(["kiosk", "wait"], [14, 31.1], [22, 28.3], [20, 14.0])
    assert trace("Kiosks 14, 22 and 20 are slow, and kiosk 14 most of all.", Evidence([kiosks])) == []


def test_a_short_figure_that_nothing_ties_to_its_cell_is_not_checked():
    (figure,) = trace("Returns run at 12%.", Evidence([BRANCHES]))
    assert (figure.traced, figure.is_unchecked, worst_state([figure])) == (False, True, "unchecked")


def test_a_count_is_not_traced_to_the_terms_of_payment():
    assert misses("There are {-30} invoices.", Evidence([reading("Invoice 7\nTerms: Net 30")])) == []


def test_equal_values_on_one_page_are_one_source():
    assert misses("It comes to {+48.20}.", Evidence([reading("Total  48.20\nCard  48.20")])) == []


def test_a_number_in_running_text_is_held_to_its_own_words():
    page = reading("The Robotics arm made a loss of $62 million on revenue of $125 million.")
    assert misses("Robotics had revenue of {-$62 million}.", Evidence([page])) == []
    assert misses("Robotics had revenue of {+$125 million}.", Evidence([page])) == []


def test_a_figure_goes_to_the_page_that_the_sentence_names_though_a_table_has_it_too():
    grid = Grid(columns=["city", "billed"], rows=[["Bern", 2450], ["Basel", 990]], row_count=2, label_columns=1)
    file = File(
        id="1", name="a.csv", kind="table", sha256="", size=0, tables=[Table(name="sales", row_count=2, columns=[])]
    )
    page = Passage(file="b.pdf", page=1, text="Bern  2,450\nBasel  990")
    evidence = Evidence([BRANCHES.but(grids=[grid])], [file], [page])
    assert trace("On page 1, Bern was billed CHF 2,450.", evidence)[0].page == 1
    assert trace("In a.csv, Bern was billed CHF 2,450.", evidence)[0].step == 1
