import pytest

from agent.core.display.wording import difference
from agent.core.records import Figure, Passage
from agent.footnotes import Evidence, follow, trace
from tests.support.marked_answers import reading, result

COLUMNS = ["region", "orders", "revenue"]
OLD = result(COLUMNS, ["North", 41, 9034.5], ["South", 52, 12034.5])


def followed(new, answer="North sold $9,035.", old=OLD):
    (figure,) = trace(answer, Evidence([old]))
    return follow(figure, old, new)


def test_a_figure_is_followed_by_its_row_and_column_not_its_position():
    change = followed(
        result(["region", "revenue", "orders"], ["East", 1.0, 2], ["South", 3.0, 4], ["North", 9900.0, 6])
    )
    assert (change.text, change.label, change.old, change.new) == ("$9,035", "North · revenue", 9034.5, 9900)
    assert (change.now.cell.row, change.now.cell.column) == (2, 1)


@pytest.mark.parametrize(
    ("new", "problem"),
    [
        (result(COLUMNS, ["South", 5, 6.0]), "Step 1 has no row “North” now."),
        (result(["region", "orders"], ["North", 5]), "Step 1 has no column “revenue” now."),
        (result(COLUMNS, ["North", 5, 6.0], ["North", 7, 8.0]), "Step 1 has several rows for “North”."),
        (result(COLUMNS, ["North", 5, None]), "Step 1 now gives no number there."),
        (OLD.but(grids=[]), "Step 1 now gives a result of another shape."),
        (OLD.but(error="KeyError: 'revenue'"), "Step 1 failed: KeyError: 'revenue'."),
        (None, "Step 1 did not run."),
    ],
)
def test_a_source_that_is_gone_names_the_step_and_the_cause(new, problem):
    change = followed(new)
    assert (change.old, change.new, change.problem) == (9034.5, None, problem)


def test_a_failure_is_named_by_its_cause_and_not_only_its_line():
    assert "KeyError" in followed(OLD.but(error="KeyError: 'revenue'\nLine 1: df['revenue']")).problem


def test_a_printed_number_is_followed_by_the_words_before_it():
    old, new = (OLD.but(grids=[], printed=text) for text in ("Mean: 81.25\nTotal: 9,120", "Total: 9,400\nMean: 83.5"))
    assert followed(new, "The mean is 81.25.", old).new == 83.5


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OLD.but(grids=[], printed="Fees: 12\nTotal: 9,120"), OLD.but(grids=[], printed="Total: 9,400")),
        (reading("Fees  12\nTotal  9,120"), reading("Total  9,400")),
    ],
)
def test_a_figure_stored_without_its_label_and_value_is_followed(old, new):
    (figure,) = trace("The total is 9,120.", Evidence([old]))
    stored = Figure.model_validate_json(figure.model_dump_json(exclude={"label", "value"}))
    assert follow(stored, old, new) == follow(figure, old, new)
    assert follow(stored, old, new).new == 9400


def test_a_number_beside_a_table_is_not_taken_for_the_row_with_its_label():
    old, new = (reading(f"Total  {total}\n\nTotal\n48.20") for total in ("100.50", "200.50"))
    change = followed(new, "It came to 48.20.", old)
    assert change.new is None and "read from a page" in change.problem


def test_a_figure_from_a_pages_prose_has_no_new_value():
    change = followed(reading("We opened 51 new stores."), "It opened 46.", reading("We opened 46 new stores."))
    assert change.new is None and "read from a page" in change.problem


def test_a_printed_table_in_another_scale_gives_no_new_value():
    old, new = reading("(in millions)\nNet sales  4,210"), reading("(in thousands)\nNet sales  4,400,000")
    assert followed(new, "Net sales were $4.2 billion.", old).new is None


@pytest.mark.parametrize("factor", [1, 100])
def test_a_percentage_stays_one_and_changes_by_points(factor):
    old, new = (result(["region", "margin %"], ["North", share * factor]) for share in (0.2177, 0.1502))
    change = followed(new, "North's margin is 21.8%.", old)
    assert (change.formatted(change.old), change.now.text, difference(change)) == ("21.77%", "15.02%", "-6.75 points")
    assert follow(change.now, new, old).now.text == "21.77%"


def test_a_figure_from_a_page_names_its_files():
    old = reading("Total  17.22")
    new = old.but(passages=[Passage(file="may.pdf", page=1, text="Total  19.10")])
    assert followed(new, "The total is 17.22.", old).label == "report.pdf → may.pdf · Total"
    assert followed(None, "The total is 17.22.", old).label == "report.pdf · Total"


def test_this_month_and_last_move_on_together():
    old = result(["month", "revenue"], ["2026-07", 9851.5], ["2026-08", 10606.5])
    new = result(["month", "revenue"], ["2026-08", 10606.5], ["2026-09", 9763.5])
    change = followed(new, "August 2026 came to 10,606.50.", old)
    assert change.new == 9763.5 and change.label.endswith("(was 2026-08, now 2026-09)")
    longer = result(["month", "revenue"], ["2026-07", 9851.5], ["2026-08", 10606.5], ["2026-09", 9763.5])
    assert followed(longer, "August 2026 came to 10,606.50.", old).new == 10606.5
