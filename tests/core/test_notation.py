"""A sheet, a page and an answer read a number, a date, a scale and a total alike."""

import subprocess
import sys
from datetime import date, datetime

import pytest
from babel.dates import format_date
from babel.numbers import get_currency_symbol, is_currency

from agent.core.frames import open_table
from agent.core.notation.amounts import find_amounts
from agent.core.notation.currencies import CURRENCY_CODES
from agent.core.notation.dates import is_date
from agent.core.notation.months import month_number
from agent.core.notation.number_cells import is_figure, number_in_cell
from agent.core.notation.scales import SCALES, scale_in, stated_scales
from agent.core.notation.totals import is_closing_label, is_total_label
from agent.footnotes import Evidence, trace
from agent.reading.documents import Document
from tests.support.documents import pdf
from tests.support.marked_answers import misses, reading, result
from tests.support.tables import column, read

CODES = [code for code in CURRENCY_CODES.split("|") if code not in ("RMB", "RM", "Rs")]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("CHF 1,200", 1200),
        ("CHF 1'200.50", 1200.5),
        ("1.200,50 €", 1200.5),
        ("-KRW 1,200.50", -1200.5),
        ("MX$1,200.50", 1200.5),
        ("₱1,200.50", 1200.5),
        ("RM 1,200.50", 1200.5),
        ("Rs. 1,20,000", 120_000),
        ("KWD 1,200.50", 1200.5),
        ("1.200,50 zł", 1200.5),
    ],
)
def test_an_amount_is_the_same_in_a_sheet_on_a_page_and_in_an_answer(text, value):
    assert read(f'Item,Fee\nAudit,"{text}"\n').values == [value]
    assert is_figure(text) and number_in_cell(text) == value
    page = Evidence([reading(f"Item  2025  2024\nAudit  {text}  910.25\nPayroll  320.75  415.25")])
    written = text.removeprefix("-")
    assert misses(f"Audit was {{+{written}}} in 2025.", page) == []
    assert misses(f"Payroll was {{-{written}}} in 2025.", page) == []


@pytest.mark.slow
def test_a_page_in_french_and_francs_gives_the_table_that_a_sheet_does(tmp_path):
    rows = [
        ["Date", "Objet", "Montant"],
        ["3 févr. 2026", "Loyer", "CHF 1,200"],
        ["", "Assurance", "CHF 310.50"],
        ["17 août 2026", "Transport", "CHF 2,450"],
        ["21 déc. 2026", "Entretien", "CHF 980.25"],
    ]
    (path := tmp_path / "frais.pdf").write_bytes(pdf("\n".join("{:18}{:20}{:>12}".format(*row) for row in rows)))
    [found] = Document(path, path.name, tmp_path / "cache").tables([1])
    rows[2][0] = rows[1][0]  # a page prints a day only once
    sheet = read("\n".join(map("\t".join, rows)))
    assert sheet.rows[1] == [datetime(2026, 2, 3), "Assurance", 310.5]
    assert [list(row.values())[:3] for row in open_table(found.path).to_pylist()] == sheet.rows


@pytest.mark.parametrize("locale", ["en_GB", "de", "de_AT", "fr", "es", "it", "pt", "nl"])
@pytest.mark.parametrize("pattern", ["d MMM y", "d MMMM y"])
def test_a_date_is_the_same_in_a_sheet_on_a_page_and_in_an_answer(locale, pattern):
    days = [date(2026, month, 23) for month in range(1, 13)]
    texts = [format_date(day, pattern, locale) for day in days]
    assert [value.date() for value in column(*texts).values] == days
    assert all(map(is_date, texts))
    evidence = Evidence([result(["item", "fee"], ["Audit", 910])])
    assert [text for text in texts if trace(f"It was paid on {text}, late.", evidence)] == []


@pytest.mark.parametrize(
    "cells", [["TOP 10", "TOP 20"], ["2 CUP", "3 CUP"], ["ALL 5"], ["12 KGS"], ["RM101"], ["LKR7"]]
)
def test_a_word_or_an_id_is_no_currency(cells):
    assert column(*cells).values == cells
    assert not any(map(is_figure, cells))


@pytest.mark.parametrize("text", ["TOP 10", "ALL 5", "COP 28", "PHP 8", "TRY 3"])
def test_a_word_in_a_sentence_is_no_currency(text):
    assert [amount.currency for amount in find_amounts(f"See {text} here.")] == [False]


def test_the_common_codes_are_real_and_their_signs_are_read():
    assert all(map(is_currency, CODES))
    signs = {get_currency_symbol(code, "en") for code in CODES} - {"CN¥"}
    assert [sign for sign in signs if number_in_cell(f"{sign}12") != 12] == []


@pytest.mark.parametrize("text", ["5 out", "3 set", "Gen 2", "2 ago", "12 Decks", "3 jui 2026"])
def test_a_word_that_only_resembles_a_month_makes_no_date(text):
    assert not is_date(text)


def test_an_abbreviation_that_fits_two_months_names_neither():
    assert [month_number(word) for word in ("jui", "juil", "juin", "Mrz")] == [0, 7, 6, 3]


@pytest.mark.parametrize(
    ("caption", "scale"),
    [("(in millions)", "million"), ("in Mio. EUR", "million"), ("KRW bn", "billion"), ("RM'000", "thousand")],
)
def test_a_caption_gives_a_table_and_the_tracer_the_same_scale(caption, scale):
    assert scale_in(caption) == scale
    assert stated_scales(caption) == {SCALES[scale]}


@pytest.mark.parametrize("label", ["Total", "Grand total", "Gesamt", "Totaal", "合計"])
def test_a_total_is_one_in_a_sheet_and_on_a_page(label):
    assert read(f"Item,Fee\nAudit,120\nPayroll,35\n{label},155\n").table.set_aside[0].label == label
    assert is_total_label(label) and is_closing_label(label)


def test_a_subtotal_does_not_close_a_table_and_a_name_is_no_total():
    assert is_total_label("Zwischensumme") and not is_closing_label("Subtotal")
    assert not is_total_label("TotalEnergies") and not is_closing_label("Total Wine")


@pytest.mark.slow
def test_starting_up_and_reading_common_notation_do_not_load_babel():
    code = """
import sys, agent.footnotes
from agent.core.records import TableFix
from agent.reading.tables.build import build_table
from agent.reading.tables.grid import TextGrid, columns_of
grid = TextGrid.of(columns_of([["Id", "Day", "Fee"], ["INV1001", "3 Feb 2026", "CHF 1,200.50"]]))
table = build_table(grid, TableFix()).table
print([column.type for column in table.columns], "babel" in sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == "['text', 'date', 'number'] False"
