"""Rules that need words at exact places, or a mistake by the layout model."""

import re
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.records import TableFix
from agent.reading.documents.build_table import tables_of
from agent.reading.documents.fragments import fragments_on
from agent.reading.documents.multipage_tables import column_map, whole_tables
from agent.reading.documents.ocr_corrections import corrected_words
from agent.reading.documents.reading_order import page_text
from agent.reading.documents.words import PageWords, Word
from tests.support.documents import FEES, HEADER, entries, entry, page


def words_of(text, levels=None, slide=0):
    """As from a typewriter, ten units to a letter. Lines lie 24 apart, or at those levels."""
    lines = dedent(text).strip("\n").splitlines()
    return [
        Word(10 * word.start() + slide, y, 10 * word.end() + slide, y + 20, word[0])
        for y, line in zip(levels or range(0, 24 * len(lines), 24), lines, strict=True)
        for word in re.finditer(r"\S+", line)
    ]


def fragment_of(text, area=None, **placing):
    [fragment] = fragments_on(
        1, PageWords(words_of(text, **placing), (900, 1200), 0), [area] if area else [], by_ocr=False
    )
    return fragment


def names(fragment):
    return [heading.text for heading in fragment.headings]


def test_a_table_that_the_model_missed_is_found_by_its_aligned_figures():
    fragment = fragment_of(FEES)
    assert names(fragment) == ["Service", "Hours", "Fee"]
    assert fragment.body[0] == ["Audit", "12", "1,577.00"]


def test_columns_and_rows_that_the_model_ran_together_are_parted():
    assert fragment_of(FEES, [[0, 150, 440], [0, 22, 120]]).body == fragment_of(FEES).body


def test_an_address_above_the_header_stays_out_of_it():
    text = page("Account 12345", HEADER, *entries(3)[0])
    fragment = fragment_of(text, [[0, 125, 440, 570, 690, 810], [0, 62, 86, 110, 140]], levels=[0, 40, 64, 88, 112])
    assert names(fragment) == ["Date", "Details", "Paid out", "Paid in", "Balance"]


def test_a_description_that_ends_beside_its_amount_starts_on_the_line_before():
    lines = entries(3)[0]
    text = page(HEADER, lines[0], entry("", "Direct debit"), *lines[1:])
    fragment = fragment_of(text, [[0, 125, 440, 570, 690, 810], [0, 26, 86, 118, 150]], levels=[0, 32, 64, 86, 118])
    assert [row[1] for row in fragment.body[:2]] == ["Payment to Alder Ltd", "Direct debit Payment to Kestrel Ltd"]


def test_a_sections_name_is_not_the_start_of_the_next_label():
    text = """
        Store          Sales
        West
        Store 1       120.50
        Store 2        80.25
        Total West    200.75
    """
    fragment = fragment_of(text, [[0, 115, 210], [0, 22, 70, 94, 120]])
    assert [row[0] for row in fragment.body] == ["West", "Store 1", "Store 2", "Total West"]


def test_a_percent_sign_set_apart_belongs_to_its_figure_and_not_to_a_year():
    text = """
        Product        2025   % change
        Shoes         1,644     25   %
        Shirts        5,028      8   %
        Balls           507     -2   %
    """
    fragment = fragment_of(text, [[0, 100, 205, 310], [0, 22, 46, 70, 96]])
    assert (names(fragment)[1:], fragment.body[0]) == (["2025", "% change"], ["Shoes", "1,644", "25%"])


def test_a_page_that_was_fed_askew_has_the_same_columns():
    lines = entries(8)[0]
    assert column_map(fragment_of(page(HEADER, *lines[:4])), fragment_of(page(*lines[4:]), slide=90)) == [0, 1, 2, 3, 4]


def test_columns_of_prose_are_read_one_after_the_other():
    text = page(*(f"the left side has line {n}        the right side has line {n}" for n in "abcde"))
    assert [line.split()[1] for line in page_text(words_of(text)).splitlines()] == ["left"] * 5 + ["right"] * 5


def test_a_tables_row_stays_on_one_line_with_its_cells_apart():
    assert page_text(words_of(FEES)).splitlines()[1] == "Audit  12  1,577.00"


def corrected_texts(text):
    return [word.text for word in corrected_words(words_of(text))]


def test_a_point_among_commas_was_a_comma():
    assert corrected_texts("1,577\n2.398\n4,020") == ["1,577", "2,398", "4,020"]


def test_a_point_among_decimals_stays():
    assert corrected_texts("1.5\n2.398\n4,020") == ["1.5", "2.398", "4,020"]


def test_letters_and_wide_signs_in_figures_are_mended_and_words_are_not():
    assert corrected_texts("12.OO O.50 1.234.56 （45） No.Of") == ["12.00", "0.50", "1,234.56", "(45)", "No.Of"]


PIECES = [
    "Total",
    "Sales",
    "and",
    "Costs:",
    "1,577",
    "(20.5)",
    "-",
    "$",
    "%",
    "2025",
    "02 Mar 2026",
    "(in millions)",
    "",
]
LINES = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map(lambda cells: "".join(f"{c:>14}" for c in cells))
EDGES = st.lists(st.integers(0, 600), min_size=2, max_size=6, unique=True).map(sorted)


@pytest.mark.slow
@given(st.lists(st.tuples(st.lists(LINES, max_size=8), st.lists(st.tuples(EDGES, EDGES), max_size=2)), max_size=2))
def test_any_jumble_of_words_and_areas_gives_even_grids(pages):
    def read(number):
        lines, areas = pages[number - 1]
        return fragments_on(number, PageWords(words_of(page(*lines)), (600, 200), 0), areas, by_ocr=False)

    for fragments in whole_tables(range(1, len(pages) + 1), len(pages), read):
        for built in tables_of(fragments, lambda _: TableFix()):
            assert len(set(map(len, built.table.cells))) == 1
