import textwrap
from itertools import permutations

from agent.core.records import Passage
from agent.reading.documents.comparing import differences

CLAUSES = [
    "The supplier shall deliver the goods to the buyer's warehouse on the first working day of each month.",
    "Payment is due within 30 days of the invoice, and interest runs at 1.5% a month after that.",
    "Either party may end this agreement by giving three months' notice in writing.",
    "Nothing in it limits liability for fraud or for personal injury caused by negligence.",
    "It is governed by the law of England and Wales.",
]


def pages(*texts):
    return [Passage(file="a.pdf", page=n, text=text) for n, text in enumerate(texts, 1)]


def set_in_type(clauses, width, lines_a_page):
    lines = textwrap.wrap(" ".join(clauses), width)
    bodies = ["\n".join(lines[at : at + lines_a_page]) for at in range(0, len(lines), lines_a_page)]
    return pages(*(f"Supply terms\n{body}\nPage {n} of {len(bodies)}" for n, body in enumerate(bodies, 1)))


def wordings(old, new):
    return [(each.old.text, each.new.text) for each in differences(old, new)]


def test_lines_and_pages_that_fall_differently_are_no_change():
    assert differences(set_in_type(CLAUSES, 40, 4), set_in_type(CLAUSES, 70, 4)) == []
    assert differences(pages("A late pay-\nment is “due”."), pages('A late payment is "due".')) == []
    assert differences(pages("Bring\n• a pen"), pages("Bring\n\uf0b7a pen")) == []


def test_a_changed_figure_is_given_with_both_wordings_and_pages():
    changed = [CLAUSES[0], CLAUSES[1].replace("30", "45").replace("1.5%", "15%"), *CLAUSES[2:]]
    [change] = differences(pages(" ".join(CLAUSES)), pages(changed[0], " ".join(changed[1:])))
    assert (change.old.page, change.old.text, change.new.page, change.new.text) == (1, CLAUSES[1], 2, changed[1])
    assert change.figures == [("30", "45"), ("1.5%", "15%")]


def test_a_change_is_on_the_page_that_prints_it_when_its_sentence_began_on_the_one_before():
    [change] = differences(pages("Payment is due", "within 30 days."), pages("Payment is due within 45 days."))
    assert (change.old.page, change.old.text, change.new.text) == (2, "within 30 days.", "within 45 days.")


def test_what_is_added_removed_or_moved_is_told_apart():
    new = [CLAUSES[4], *CLAUSES[:2], CLAUSES[3], "Prices exclude tax."]
    found = differences(pages(" ".join(CLAUSES)), pages(" ".join(new)))
    assert [(each.old.text, each.new.text, each.is_moved) for each in found] == [
        (CLAUSES[4], CLAUSES[4], True),
        (CLAUSES[2], "", False),
        ("", "Prices exclude tax.", False),
    ]


def test_a_tables_rows_are_compared_one_by_one_and_a_sign_counts():
    old, new = "Audit  1,577.00\nPayroll  320.50\nAdvice  910.25", "Audit  1,677.00\nTravel  55.00\nPayroll  -320.50"
    assert wordings(pages(old), pages(new)) == [
        ("Audit  1,577.00", "Audit  1,677.00"),
        ("", "Travel  55.00"),
        ("Payroll  320.50", "Payroll  -320.50"),
        ("Advice  910.25", ""),
    ]


def test_a_change_in_a_running_head_is_given_once():
    old, new = (pages(*(f"Account  {number}\n{clause}" for clause in CLAUSES)) for number in (1234, 1235))
    assert wordings(old, new) == [("Account  1234", "Account  1235")]


def test_an_entry_that_recurs_at_the_foot_of_pages_is_no_running_foot():
    old = [f"{clause}\nFee  12.00" for clause in CLAUSES[:3]]
    assert wordings(pages(*old), pages(*old[:2], CLAUSES[2])) == [("Fee  12.00", "")]


def test_prices_that_swap_stay_with_their_products():
    old, new = (
        f"HP-109  Carton size 9  {a}\nHP-110  Carton size 10  {b}" for a, b in permutations(["291.25", "322.50"])
    )
    assert [each.figures for each in differences(pages(old), pages(new))] == [
        [("291.25", "322.50")],
        [("322.50", "291.25")],
    ]


def test_clauses_after_a_new_one_are_only_renumbered():
    old = "\n".join(f"{n}. {clause}" for n, clause in enumerate(CLAUSES[1:], 9))
    new = "\n".join(textwrap.fill(f"{n}.{'  ' * (n < 10)}{clause}", 50) for n, clause in enumerate(CLAUSES, 9))
    added, *others = differences(pages(old), pages(new))
    assert added.new.text == f"9. {CLAUSES[0]}" and [each.is_renumbered for each in others] == [True] * 4


def test_a_wrapped_cell_a_repeated_header_and_a_foot_on_each_page_are_no_change():
    header, last = "Code  Item  Price", "B2  Tape  2.00\nRef 114"
    word = pages(f"Prices\n{header}\nA1  Export carton with a logo, size 0  10.00", f"{header}\n{last}")
    printed = pages(f"Prices\n{header}\nA1  Export carton  10.00\nwith a logo,\nRef 114", f"size 0\n{last}")
    assert wordings(word, printed) == []


def test_an_amount_that_opens_a_line_is_not_taken_for_a_renumbered_clause():
    old, new = "The rate is:\n12.50 EUR an hour.", f"The rate is:\n15.50 EUR an hour.\n{CLAUSES[0]}"
    rate, _ = differences(pages(old), pages(new))
    assert (rate.figures, rate.is_renumbered) == ([("12.50", "15.50")], False)
