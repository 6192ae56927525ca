"""What code makes of a model's reply about one document."""

import itertools
import textwrap

import pytest

from agent.core.errors import UserError
from agent.core.records import Passage
from agent.tools.extraction.fields import parse_fields
from agent.tools.extraction.printed import Printed
from agent.tools.extraction.requests import Extraction, Wanted
from agent.tools.extraction.sums import Sum, usual_sums
from agent.tools.sections import lines_of, sections_of
from tests.support import clerk

INVOICE = "\n".join(
    "  ".join(filter(None, map(str.strip, line.split("  ")))) for line in clerk.invoice_text(3).strip().splitlines()
)


def extraction(text, fields, item_fields=(), sums=(), *, seen=False, order=None):
    asked = parse_fields(fields, item_fields)
    wanted = Wanted(asked, [Sum.parse(each, asked) for each in sums or usual_sums(asked)], order)
    page = Passage(file="a.pdf", page=1, text=textwrap.dedent(text).strip(), read_by="ocr" if seen else "text")
    lines = lines_of([page])
    return Extraction(wanted, None, None, Printed(lines), sections_of(lines, 9999, len, sees=seen))


def cells(text, given, sums=(), said=None, **options):
    """`given` has each field, as it is asked for, with the model's reply."""
    found = extraction(text, list(given), sums=sums, **options)
    found.replies = [{"fields": {field.partition(":")[0]: reply for field, reply in given.items()}, "date_order": said}]
    return found.cells()[0]


def invoice_with_reply(items=(), sums=()):
    found = extraction(INVOICE, clerk.FIELDS, items, sums)
    found.replies = [clerk.reading_of(found.sections[0].text(numbered=True))]
    return found, found.replies[0]


def doubtful(cells):
    return {name for name, cell in cells.items() if cell.doubt}


@pytest.mark.parametrize(
    ("line", "said", "value"),
    [
        ("Total  $1,204.50", "1204.50", 1204.5),
        ("Gesamt  1.204,50 €", "1.204,50", 1204.5),
        ("Total  1 204,50 €", "1 204,50 €", 1204.5),
        ("Netto  1.204  Porto  3,50", "1.204", 1204),
        ("Total  ₹1,20,450.00", "1,20,450.00", 120450),
        ("Total  (120.00)", "120.00", -120),
        ("Total  -£120.00", "£120.00", -120),
        ("Total  120.00-", "120.00", -120),
        ("Total - 120.00", "120.00", 120),
        ("Total-120.00", "120.00", 120),
        ("VAT (20%)  24.00", "20%", 0.2),
        ("Fee of $1.2 million", "1.2", 1_200_000),
        ("Cable  5 m", "5", 5),
        ("Total  120.00", "20.00", None),
        ("Total  1 204,50 €", "204,50", None),
        ("Total  120.00", "12000", None),
    ],
)
def test_a_number_is_read_as_its_page_prints_it(line, said, value):
    cell = cells(line, {"x: number": [said, 1]})["x"]
    assert (cell.value, bool(cell.doubt)) == (value, value is None)


@pytest.mark.parametrize(
    ("text", "said", "value"),
    [
        ("No. INV-1001", "inv-1001", "INV-1001"),
        ("No. INV-1001", "INV-100", None),
        ("Acme Trading Ltd", "Acme Ltd", None),
        ("12 Mill Lane  Invoice 7\nLeeds  Date", "12 Mill Lane, Leeds", "12 Mill Lane, Leeds"),
        ("Total  £5.00", "£", "£"),
    ],
)
def test_a_text_must_be_printed_whole(text, said, value):
    assert cells(text, {"x: text": [said, 1]})["x"].value == value


@pytest.mark.parametrize(
    ("rest", "options", "day", "is_doubtful"),
    [
        ("Due 25/04/2026", {"said": "month-first"}, "2026-03-04", False),
        ("Due 04/25/2026", {"order": "day-first"}, "2026-04-03", False),
        ("Total £5.00", {"said": "day-first"}, "2026-03-04", False),
        ("Austin, TX 78701", {"said": "month-first"}, "2026-04-03", False),
        ("Total £5.00", {"said": "month-first"}, "2026-04-03", True),
        ("Total $5.00", {"said": "month-first"}, "2026-04-03", True),
        ("Total $5.00", {"order": "month-first"}, "2026-04-03", False),
    ],
)
def test_the_order_of_a_date_needs_evidence(rest, options, day, is_doubtful):
    cell = cells(f"Date 04/03/2026\n{rest}", {"date: date": ["04/03/2026", 1]}, **options)["date"]
    assert (cell.value, bool(cell.doubt)) == (day, is_doubtful)


def test_a_month_is_no_date_and_a_missing_value_is_blank():
    found = cells("March 2026", {"date: date": ["March 2026", 1], "total: number": None})
    assert (found["date"].value, found["total"].value, doubtful(found)) == (None, None, {"date"})


@pytest.mark.parametrize("with_lines", [False, True])
def test_every_swap_of_two_fields_is_marked(with_lines):
    assert doubtful(invoice_with_reply()[0].cells()[0]) == set()
    for one, other in [("date", "due_date"), *itertools.combinations(["net", "tax", "total"], 2)]:
        found, reply = invoice_with_reply()
        a, b = reply["fields"][one], reply["fields"][other]
        reply["fields"] |= {one: b, other: a} if with_lines else {one: [b[0], a[1]], other: [a[0], b[1]]}
        assert doubtful(found.cells()[0]) >= {one, other}


def test_every_invented_value_is_marked_and_left_blank():
    for name in clerk.CAPTIONS:
        found, reply = invoice_with_reply()
        said = reply["fields"][name][0]
        reply["fields"][name][0] = said[:-1] + str((int(said[-1]) + 1) % 10)
        cells = found.cells()[0]
        assert (cells[name].value, doubtful(cells)) == (None, {name})


def test_amounts_swapped_between_items_are_marked():
    found, reply = invoice_with_reply(clerk.ITEM_FIELDS)
    paper, toner = reply["items"]
    paper["amount"], toner["amount"] = toner["amount"], paper["amount"]
    assert list(map(doubtful, found.cells()[1])) == [{"amount"}, {"amount"}]


def test_a_skipped_item_shows_in_the_sum():
    found, reply = invoice_with_reply(clerk.ITEM_FIELDS, ["sum(amount) = net", "quantity * price = amount"])
    assert doubtful(found.cells()[0]) == set()
    del reply["items"][0]
    assert found.cells()[0]["net"].doubt == "sum(amount) = net does not tie: 76.50 against 198."


@pytest.mark.parametrize(
    ("text", "line", "is_doubtful"),
    [
        ("Subtotal  100.00\nVAT  20.00\nTotal  120.00", 1, True),
        ("Total  100.00\nShipping  5.00\nTax  20.00\nAmount due  125.00", 1, True),
        ("Subtotal  100.00\nDiscount  -30.00\nVAT  14.00\nTotal  84.00", 1, True),
        ("Net  VAT  Total\n100.00  20.00  120.00", 2, True),
        ("Total  80.00\nCash  100.00", 2, True),
        ("Total  100.00\nPaid  40.00\nBalance due  60.00", 1, False),
        ("Total  100.00\nChange  20.00\nCash  120.00", 1, False),
    ],
)
def test_a_subtotal_given_as_the_total_is_marked_even_if_nothing_else_was_asked_for(text, line, is_doubtful):
    assert bool(cells(text, {"total: number": ["100.00", line]})["total"].doubt) == is_doubtful


def test_a_printed_charge_explains_a_gap_in_a_sum():
    given = {"net: number": ["100.00", 1], "tax: number": ["20.00", 3], "total: number": ["125.00", 4]}
    assert doubtful(cells("Net  100.00\nShipping  5.00\nVAT  20.00\nTotal  125.00", given)) == set()
    assert doubtful(cells("Paper  100.00\nToner  5.00\nVAT  20.00\nTotal  125.00", given)) == {"net", "tax", "total"}


@pytest.mark.parametrize(
    ("text", "lines", "is_doubtful"),
    [
        ("Subtotal  100.00\nDiscount  -10.00\nShipping  5.00\nVAT  19.00\nTotal  114.00", (1, 2, 3, 4, 5), False),
        ("Subtotal  100.00\nDiscount  10.00\nShipping  5.00\nVAT  19.00\nTotal  114.00", (1, 2, 3, 4, 5), False),
        ("Discount  10.00\nNet  90.00\nVAT  18.00\nTotal  108.00", (2, 1, None, 3, 4), False),
        ("Subtotal  100.00\nDiscount  -10.00\nShipping  5.00\nVAT  19.00\nTotal  141.00", (1, 2, 3, 4, 5), True),
        ("Subtotal  100.00\nShipping  5.00\nVAT  21.00\nTotal  126.00", (1, None, None, 3, 4), True),
        ("Subtotal  100.00\nVAT  20.00\nTotal  127.00", (1, None, None, 2, 3), True),
    ],
)
def test_a_discount_and_shipping_are_part_of_the_sum_where_they_are_asked_for(text, lines, is_doubtful):
    amounts, names = text.split()[1::2], ["net", "discount", "shipping", "tax", "total"]
    given = {f"{name}: number": at and [amounts[at - 1], at] for name, at in zip(names, lines, strict=True)}
    assert bool(cells(text, given)["total"].untied) == is_doubtful


def test_the_usual_sum_leaves_out_a_rate_and_a_balance():
    names = ["subtotal", "total_discount", "tax_rate", "tax", "total", "balance_due"]
    fields = parse_fields([f"{name}: number" for name in names], [])
    assert usual_sums(fields) == ["subtotal - total_discount + tax = total"]


@pytest.mark.parametrize(("caption", "is_doubtful"), [("Shipping", False), ("Cleaning service", True)])
def test_shipping_may_stand_between_the_items_and_their_sum_but_a_skipped_item_may_not(caption, is_doubtful):
    found = extraction(f"Paper  95.00\n{caption}  5.00\nNet  100.00", ["net: number"], ["amount: number"])
    found.replies = [{"fields": {"net": ["100.00", 3]}, "items": [{"amount": ["95.00", 1]}]}]
    document, items = found.cells()
    assert bool(doubtful(document)) == is_doubtful
    assert found.wanted.sums[0].is_adjusted(document, items) != is_doubtful


def test_a_total_in_a_sentence_is_not_doubted_for_a_date_that_is_due():
    text = "Our fee comes to £7,800.00 in all. Payment is\ndue by 16 March 2026."
    assert doubtful(cells(text, {"total: number": ["7,800.00", 1]})) == set()


@pytest.mark.parametrize(
    ("said", "value", "is_doubtful"),
    [(["17.20", "TOTAL"], 17.2, False), (["17.28", "TOTAL"], 17.28, True), (["20.00", "TOTAL"], 20, True)],
)
def test_what_the_vision_model_saw_is_held_against_ocr(said, value, is_doubtful):
    cell = cells("TOTAL:  17,20\nCASH  20.00\nCHANGE  2.80", {"total: number": said}, seen=True)["total"]
    assert (cell.value, bool(cell.doubt), cell.from_pixels) == (value, is_doubtful, True)


def test_a_picture_in_which_nothing_was_seen_goes_again_as_text():
    found = extraction("TOTAL  17.20", ["total: number"], seen=True)
    found.replies = [{"fields": {"total": None}}]
    assert [(each.pictures, "L1: TOTAL" in each.text) for each in found.second_inputs().values()] == [((), True)]
    found.take_second_reply(0, {"fields": {"total": ["17.20", 1]}})
    assert found.cells()[0]["total"].value == 17.2


def test_a_doubt_is_not_settled_by_leaving_a_value_out():
    found, reply = invoice_with_reply()
    reply["fields"]["total"] = reply["fields"]["net"]
    found.take_second_reply(0, {"fields": {**reply["fields"], "tax": None, "total": None}})
    assert doubtful(found.cells()[0]) == {"net", "tax", "total"}


@pytest.mark.parametrize("text", ["net + tax", "net / tax = total", "number = total", "sum(net) = total", "f(net) = 1"])
def test_a_sum_that_cannot_be_worked_out_is_refused(text):
    with pytest.raises(UserError, match="is not valid"):
        Sum.parse(text, parse_fields(clerk.FIELDS, []))


@pytest.mark.parametrize(
    ("title", "said", "value", "is_doubtful"),
    [("Credit note", "-50.00", -50, False), ("Credit note", "50.00", 50, True), ("Invoice", "-50.00", 50, True)],
)
def test_a_sign_that_is_not_printed_needs_a_credit_note(title, said, value, is_doubtful):
    cell = cells(f"{title}\nTotal  50.00", {"total: number": [said, 2]})["total"]
    assert (cell.value, bool(cell.doubt)) == (value, is_doubtful)


@pytest.mark.parametrize(("said", "value"), [("£", "GBP"), ("GBP", "GBP"), ("EUR", None)])
def test_a_currency_is_its_code_however_it_is_printed(said, value):
    assert cells("Invoice\nTotal  £50.00", {"currency: text": [said, 1]})["currency"].value == value


@pytest.mark.parametrize(("sign", "code"), [("A$", "AUD"), ("R$", "BRL"), ("HK$", "HKD"), ("₩", "KRW")])
def test_a_currency_that_is_given_as_its_code_is_found_by_its_sign(sign, code):
    cell = cells(f"Total  {sign}120.00", {"currency: text": [code, 1]})["currency"]
    assert (cell.value, cell.words, cell.doubt) == (code, sign, None)


def test_ocr_may_join_a_time_to_a_date_or_misread_a_letter_of_a_name_but_not_a_code():
    given = {
        "date: date": ["18/03/2026", ""],
        "shop: text": ["Western Stationery", ""],
        "code: text": ["REFERENCE-1007", ""],
    }
    found = cells("WESTERN\nSTTIONERY\n18/03/202623:02\nREFERENCE-1001", given, seen=True)
    assert (found["date"].value, doubtful(found)) == ("2026-03-18", {"code"})


def test_a_year_that_may_come_first_is_marked():
    cell = cells("26/03/04  £5.00", {"date: date": ["26/03/04", 1]}, said="year-first")["date"]
    assert (cell.value, bool(cell.doubt)) == ("2026-03-04", True)


def test_a_quantity_swapped_with_its_price_is_marked_by_the_columns_headings():
    found, reply = invoice_with_reply(clerk.ITEM_FIELDS)
    toner = reply["items"][1]
    toner["quantity"], toner["price"] = toner["price"], toner["quantity"]
    assert list(map(doubtful, found.cells()[1])) == [set(), {"quantity", "price"}]


def test_a_due_date_given_as_the_date_is_marked():
    found, reply = invoice_with_reply()
    reply["fields"]["date"] = reply["fields"]["due_date"]
    assert doubtful(found.cells()[0]) == {"date"}
