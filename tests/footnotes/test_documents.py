import pytest

from agent.core.records import File, Passage
from agent.footnotes import Evidence, trace
from tests.support.marked_answers import misses, reading

RECEIPTS = {
    "scan_561.jpg": "Tea  5.00\nCake  12.22\nTotal  17.22",
    "scan_587.jpg": "Parking  5.00\nTotal  5.00",
    "Corner Shop.png": "Paper  102.00\nTotal  102.00\nCash  110.00",
}
READ = Evidence(
    [
        reading("", number=number).but(passages=[Passage(file=file, page=1, text=text)])
        for number, (file, text) in enumerate(RECEIPTS.items(), 1)
    ]
)
CASH_FLOWS = """\
(in millions)  2025  2024
Net cash provided by operating activities  6,439  6,240
Purchases of treasury stock  (4,870)  (2,068)
Dividends paid to shareholders  (3,193)  (2,803)"""


@pytest.mark.parametrize("name", ["scan_587.jpg", "`scan_587.jpg`", "**scan_587**", "scan_587.jpg (car park)"])
def test_a_figure_cites_the_file_of_its_row_and_the_line_of_its_header(name):
    evidence = Evidence(READ.steps[::-1])
    (figure,) = trace(f"| File | Total |\n|-|-|\n| {name} | RM 5.00 |", evidence)
    assert (figure.traced, figure.file, figure.line) == (True, "scan_587.jpg", "Total  5.00")


@pytest.mark.parametrize(
    "answer",
    [
        "| File | Total |\n|-|-|\n| scan_561.jpg | {-102.00} |\n| Corner Shop.png | {-17.22} |",
        "| | scan_561.jpg | scan_587.jpg |\n|-|-|-|\n| Total | {+17.22} | {-17.22} |",
        "- `scan_561.jpg`: {-RM 102.00}\n- scan_587: {+RM 5.00}",
        "The total on scan_587.jpg is {-17.22}.",
        "scan_561.jpg and scan_587.jpg come to {+17.22} and {+5.00}.",
        "scan_587.jpg is the smallest at {+5.00}, far below {+102.00}.",
        "scan_587.jpg shows {+5.00}, and paper cost {+102.00}.",
        "Apart from scan_587.jpg, the smallest is {+17.22}.",
        "I read scan_587.jpg last. The largest receipt is {+102.00}.",
        "Corner cafés charge {+17.22}.",
    ],
)
def test_a_figure_is_held_to_the_file_that_the_wording_gives_it(answer):
    assert misses(answer, READ) == []


def test_a_files_own_facts_and_the_users_words_are_not_taken_for_another_files():
    file = File(id="1", name="scan_587.jpg", kind="image", sha256="", size=0, page_count=110)
    evidence = Evidence(READ.steps, [file], user_words=["The allowance is 102.00"])
    assert misses("scan_587.jpg has {+110} pages. scan_587.jpg has an allowance of {+102.00}.", evidence) == []
    assert misses("scan_561.jpg has {-110} pages.", evidence) == []


def test_a_figure_from_another_file_names_both():
    (figure,) = trace("scan_587.jpg: 17.22", READ)
    assert figure.problem == "That is from scan_561.jpg, not scan_587.jpg: Total is 17.22."


@pytest.mark.parametrize("tool", ["search_documents", "read_pages"])
@pytest.mark.parametrize(
    ("elsewhere", "answer"),
    [
        ("Net cash provided by operating activities  6,439", "Operating cash flow was {-$6,439 million} in 2024."),
        ("Net cash provided by operating activities  6,439", "Operating cash flow was {+$6,439 million} in 2025."),
        ("Our backlog was 6,439 million.", "The backlog was {+$6,439 million} in 2024."),
        ("Bought back  4,870", "Dividends paid were {-$4,870 million}."),
        ("", "Dividends paid were {+$3,193 million}, and buybacks {+$4,870 million}."),
        ("", "Besides dividends paid, it spent {+$4,870 million} on its own shares."),
    ],
)
def test_a_match_that_nothing_names_gives_way_to_a_table_that_was_read(tool, elsewhere, answer):
    steps = [reading(CASH_FLOWS, page=60), reading(elsewhere, page=49, number=2, tool=tool)]
    assert misses(answer, Evidence(steps)) == []
