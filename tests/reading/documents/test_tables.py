import pytest

from agent.core.notation.scales import is_caption, scale_in
from tests.support.documents import FEES, HEADER, INCOME, entries, entry, page, pdf


@pytest.mark.slow
def test_a_financial_statement_becomes_numbers_under_whole_names(tables):
    [(table, frame)] = tables(pdf(INCOME))
    assert list(frame) == ["label", "Year ended December 31, 2025", "Year ended December 31, 2024"]
    assert frame.fillna(0).to_numpy().tolist() == [
        ["Net sales", 32765, 31657],
        ["Cost of sales", -16682, -16001],
        ["Selling, general and administrative expenses", -7602, -6626],
        ["Research", -1577, -1870],
        ["Gain on sale of businesses", 547, 0],
    ]
    assert [row.label for row in table.set_aside] == ["Gross profit", "Operating income"]
    assert table.scale == "million"
    assert table.cells[2] == ["Net sales", "$ 32,765", "$ 31,657"]


@pytest.mark.slow
def test_a_closing_total_that_ties_is_set_aside_with_its_figures(tables):
    [(table, frame)] = tables(pdf(FEES))
    assert frame["Fee"].tolist() == [1577, 320.5, 910.25]
    assert table.set_aside[0].cells == {"Service": "Total", "Hours": 23, "Fee": 2807.75}


@pytest.mark.slow
def test_a_balance_sheets_last_item_is_no_subtotal_though_the_others_imply_it(tables):
    sheet = """
        Item                                2025        2024
        Cash                               2,605       2,921
        Plant                            107,434      99,696
        Total assets                     110,039     102,617
        Debt                              50,171      47,160
        Share capital                     13,420      13,861
        Retained earnings                 46,448      41,596
        Total equity                      59,868      55,457
        Total debt and equity            110,039     102,617
    """
    [(_, frame)] = tables(pdf(sheet))
    assert frame["2025"].sum() == 2 * 110_039


@pytest.mark.slow
def test_a_payee_called_total_is_no_subtotal(tables):
    lines, _ = entries(6)
    lines[3] = lines[3].replace("Payment to Kestrel Ltd", "Total Energies station")
    [(_, frame)] = tables(pdf(page(HEADER, *lines)))
    assert len(frame) == 6


@pytest.mark.slow
def test_bands_of_days_are_a_header(tables):
    ageing = """
        Customer          Current    1 - 30    31 - 60      > 60
        Alder               1,200         -        300         -
        Birch                   -       450          -      (20)
        Cedar                  90        10          -         5
    """
    [(_, frame)] = tables(pdf(ageing))
    assert frame.sum(numeric_only=True).to_dict() == {"Current": 1290, "1 - 30": 460, "31 - 60": 300, "> 60": -15}


@pytest.mark.slow
def test_an_invoices_subtotal_and_tax_leave_its_prices_numbers(tables):
    invoice = """
        Item               Qty         Price       Amount
        Consulting          10        150.00     1,500.00
        Travel               1        230.50       230.50
        Licence              2         99.00       198.00
                                    Subtotal     1,928.50
                                    VAT            385.70
                                    Total        2,314.20
    """
    [(_, frame)] = tables(pdf(invoice))
    assert frame["Price"].dropna().tolist() == [150, 230.5, 99]
    assert frame["Item"].tolist() == ["Consulting", "Travel", "Licence", "VAT"]


@pytest.mark.slow
def test_a_wrapped_description_and_a_date_printed_once_belong_to_their_entries(tables):
    statement = page(
        HEADER,
        entry("02 Mar 2026", "Card payment", "10.00", "", "990.00"),
        entry("", "Alder Supply, Leeds"),
        entry("", "Transfer", "", "55.50", "1,045.50"),
        entry("14 Mar 2026", "Rent", "700.00", "", "345.50"),
        entry("", "Bank fee", "5.00", "", "340.50"),
        entry("", "Total", "715.00", "55.50"),
    )
    [(table, frame)] = tables(pdf(statement))
    assert frame["Details"].tolist() == ["Card payment Alder Supply, Leeds", "Transfer", "Rent", "Bank fee"]
    assert frame["Date"].dt.day.tolist() == [2, 2, 14, 14]
    assert table.cells[2][0] == ""


@pytest.mark.slow
def test_dots_that_lead_to_a_figure_are_dropped(tables):
    dotted = FEES.replace("Audit        ", "Audit........").replace("Payroll      ", "Payroll......")
    [(_, frame)] = tables(pdf(dotted))
    assert frame["Service"].tolist() == ["Audit", "Payroll", "Advice"]


@pytest.mark.slow
def test_two_tables_on_a_page_get_two_names_and_prose_gets_none(tables):
    between = "\n\n    The fees of the year before were as follows, and were all paid on time.\n\n"
    found = tables(pdf("Nothing but a few words of prose.", FEES + between + FEES))
    assert [(table.part, len(frame)) for table, frame in found] == [("p2", 3), ("p2_2", 3)]


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        ("(In millions, except shares in thousands)", "million"),
        ("(Millions)", "million"),
        ("£'000", "thousand"),
        ("EUR bn", "billion"),
        ("in thousands of U.S. dollars", "thousand"),
        ("in millions of barrels", None),
        ("Sales rose to $5 million", None),
    ],
)
def test_a_scale_is_noticed_only_where_it_is_stated_for_figures(text, scale):
    assert scale_in(text) == scale


def test_a_label_that_mentions_a_scale_is_not_a_mere_caption():
    assert is_caption("(Dollars in millions)")
    assert not is_caption("Shares outstanding (in millions)")


@pytest.mark.slow
def test_an_entry_whose_amount_is_on_its_second_line_keeps_its_own_payee(tables):
    lines = []
    for n, payee in enumerate(["Alder", "Birch", "Cedar", "Dune"]):
        lines += [entry("" if n % 2 else f"1{n} Mar 2026", payee), entry("", f"Ref A{n}", f"{n + 1}0.50", "", "9.00")]
    [(_, frame)] = tables(pdf(page(HEADER, *lines)))
    assert frame[["Details", "Paid out"]].to_numpy().tolist()[1:3] == [["Birch Ref A1", 20.5], ["Cedar Ref A2", 30.5]]


@pytest.mark.slow
def test_tables_side_by_side_are_parted_and_each_loses_its_total(tables):
    advice = """
        Earnings             Amount      Deductions             Amount
        Basic pay          2,400.00      Income tax             310.00
        Overtime             180.00      Insurance              142.50
        Total earnings     2,580.00      Pension                129.00
                                         Total deductions       581.50
    """
    assert [(table.part, frame["Amount"].sum()) for table, frame in tables(pdf(advice))] == [
        ("p1", 2580),
        ("p1b", 581.5),
    ]
