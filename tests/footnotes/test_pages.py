import pytest

from agent.core.records import Passage
from agent.footnotes import Evidence, trace
from tests.support.marked_answers import misses, reading

STATEMENT = """\
Statement of cash flows
(in millions, except per share data)
Year ended December 31
2025  2024
Net sales  $  32,765  $  31,657
Operating income  7,207  7,692
Net income  5,349  4,858
Purchases of equipment  (1,577)  (1,373)
Earnings per share  $  8.89  $  7.93
Demand for spare parts was strong, and manage-
ment expects it to stay so. We opened 46 new stores."""


def only(answer, *steps, **evidence):
    (figure,) = trace(answer, Evidence(steps, **evidence))
    return figure


def test_a_rounded_figure_traces_to_the_very_words_in_a_table_stated_in_millions():
    figure = only("Capital spending was $1.6 billion[#1.1].", reading(STATEMENT, page=60))
    assert (figure.traced, figure.file, figure.page, figure.words) == (True, "report.pdf", 60, "1,577")
    assert figure.line == "Purchases of equipment  (1,577)  (1,373)"
    assert figure.source == "Purchases of equipment · 2025 = 1,577 (in millions)"


@pytest.mark.parametrize(
    "answer",
    [
        "Net sales were {+$32,765 million}, not {-$32,765 billion} or {-$32,675 million}.",
        "Net sales rose from {+$31.7B} in 2024 to {+$32.8B} in 2025, or by {-3.5%}.",
        "In 2025 net income was {+$5.3B}, against {+$4.9B} a year earlier, and earnings per share were {+$8.89}.",
        "Equipment cost {+-$1,577M}, but sales were not {--$32,765M}.",
        "Net income was {-$7,207 million}.",
        "| $M | 2024 | 2025 |\n|-|-|-|\n| Net sales | {+31,657} | {+32,765} |\n| Net income | {-5,349} | {-4,858} |",
    ],
)
def test_a_figure_from_a_page_is_held_to_its_scale_sign_row_and_year(answer):
    assert misses(answer, Evidence([reading(STATEMENT)])) == []


def test_last_years_figure_given_for_this_year_points_at_this_years():
    figure = only("Net income in 2025 was $4,858 million.", reading(STATEMENT))
    assert figure.problem == "$4,858 million is Net income in 2024; Net income in 2025 is 5,349."
    assert (figure.page, figure.words) == (1, "5,349")


@pytest.mark.parametrize(
    "page",
    [
        "January 31,  February 1,\n2025  2024\nNet sales  32,765  31,657",
        "2025  2024\nStores  46  41\nDomestic  Export\nNet sales  32,765  31,657",
        "2025  2024  2025  2024\nNet sales  32,765  31,657  64,100  61,900",
    ],
)
def test_years_that_may_not_be_a_columns_own_accuse_nothing(page):
    assert only("Net sales in 2024 were 32,765.", reading(page)).traced


def test_a_number_that_opens_its_line_is_not_labelled_by_the_line_above():
    figure = only("It is for 12 guests.", reading("Lemon tart\n12 guests, budget $540"))
    assert figure.source == "“12 guests, budget $540”"


def test_a_number_alone_on_its_line_is():
    assert only("The total is 48.20.", reading("Total\n48.20")).source == "Total = 48.20"


def test_a_page_that_was_read_outranks_a_search_hit_and_the_prompt():
    steps = reading("Fees 4,210", page=7), reading("Fees 4,210", page=3, number=2, tool="search_documents")
    prompt = [Passage(file="report.pdf", page=1, text="Fees 4,210")]
    assert only("Fees were 4,210.", *steps, passages=prompt).page == 7
    assert only("Fees were 4,210.", passages=prompt).page == 1


def test_a_quotation_is_found_across_a_line_end_and_a_hyphen():
    figure = only("They say “management expects it to stay so”.", reading(STATEMENT))
    assert (figure.kind, figure.traced, figure.words) == ("quotation", True, "manage- ment expects it to stay so")


def test_a_quotation_speaks_for_its_numbers_unless_one_is_changed():
    assert only('It says "We opened 46 new stores".', reading(STATEMENT)).kind == "quotation"
    assert not only('It says "We opened 64 new stores".', reading(STATEMENT)).traced


@pytest.mark.parametrize(
    ("by_ocr", "problem"),
    [
        ("Total 2.398", None),
        ("Thank you", None),
        ("Total 2,898", "The vision model read 2,398, but local OCR read 2,898. Check the page."),
    ],
)
def test_a_figure_read_from_pixels_says_so_and_is_flagged_where_the_readers_differ(by_ocr, problem):
    figure = only("The total is 2,398.", reading("Total 2,398", read_by="vision", second_reading=by_ocr))
    assert (figure.from_pixels, figure.traced, figure.problem) == (True, problem is None, problem)


def test_a_year_does_not_bind_a_figure_said_to_be_from_another():
    assert only("The 2025 report gives net income of $4,858 million for the prior year.", reading(STATEMENT)).traced
