import pytest

from tests.support.tables import column, read


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["1,234.50", "7"], [1234.5, 7], None),
        (["1.234,50", "0,5"], [1234.5, 0.5], None),
        (["1.234.567", "12"], [1234567, 12], None),
        (["1\u202f234,50 €", "-12,00 €"], [1234.5, -12], "€"),
        (["CHF 1'234.50", "CHF 12.–"], [1234.5, 12], "CHF"),
        (["1.200,-", "3,50"], [1200, 3.5], None),
        (["₹12,34,567.50", "₹5"], [1234567.5, 5], "₹"),
        (["1.200,00 kr.", "50,00 kr."], [1200, 50], "kr"),
        (["$1,200", "($300)", "$ (5)", "-$7", "$-8", "$ -"], [1200, -300, -5, -7, -8, None], "$"),
        (["12.50-", "−3", "+4"], [-12.5, -3, 4], None),
        (["12%", "(5.5%)", "0.07 %", "0"], [0.12, -0.055, 0.0007, 0], "%"),
        (["1.5E+03", "2e-2"], [1500, 0.02], None),
        (["912,77+", "1.709,12-"], [912.77, -1709.12], None),
        (["540.00 DR", "75.50 CR", "0.00"], [-540, 75.5, 0], None),
        (["540.00", "75.50 Cr"], [540, -75.5], None),
        (["$1.2M", "$900K", "$15"], [1_200_000, 900_000, 15], "$"),
        (["85020 p", ":", "122000 ep", "7", "TBD"], [85020, None, 122000, 7, None], None),
        (["\u200e-5", "\u200e2"], [-5, 2], None),
        (["１２．５", "3"], [12.5, 3], None),
        (["5", "#DIV/0!", "n/a", "NA", "-", "", "6"], [5, None, None, None, None, None, 6], None),
    ],
)
def test_numbers_as_people_write_them(cells, values, unit):
    found = column(*cells)
    assert (found.values, found.table.columns[-1].unit) == (values, unit)


def test_error_cells_are_named_when_blanked():
    assert 'Read "#REF!" as blank in "Value"' in column("5", "#REF!", "6").notes


@pytest.mark.parametrize(
    "cells",
    [
        ["02134", "90210"],
        ["12345678901234567", "12345678901234568"],
        ["+14155550101", "+442071838750"],
        ["12E3", "14E2"],
        ["NA", "TD"],
        ["None", "Mild"],
        ["5m", "12m"],
        ["12K", "3B", "22A"],
    ],
)
def test_codes_and_words_survive(cells):
    assert column(*cells).values == cells


@pytest.mark.parametrize("cell", ['="007"', "'007"])
def test_codes_lose_the_wrapping_that_shields_them_from_excel(cell):
    assert read(f"Code,Amount\n{cell},1\n{cell},2\n").rows[0] == ["007", 1]


def test_stray_spaces_do_not_make_one_name_two():
    assert set(column("Acme Inc", " Acme Inc ", "Acme\xa0Inc").values) == {"Acme Inc"}


def test_true_and_false_are_booleans():
    assert column("TRUE", "false", "").values == [True, False, None]


@pytest.mark.slow
@pytest.mark.parametrize(("surprise", "kind"), [("7.5", "number"), ("007", "text"), ("see note", "text")])
def test_a_surprise_deep_in_a_long_column_counts(surprise, kind):
    cells = [str(n) for n in range(60_000)]
    cells[31_111] = surprise
    found = read("\n".join(["Amount", *cells]))
    assert (found.types, str(found.values[31_111])) == ([kind], surprise)


def test_a_column_of_nearly_all_numbers_names_the_rest():
    assert 'numbers except for "about 5" (row 4)' in column("1", "2", "about 5", "4").notes


@pytest.mark.parametrize(("fix", "values"), [("decimal-point", [1.234, 2.5]), ("decimal-comma", [1234, 2500])])
def test_numbers_that_fit_two_conventions_ask(fix, values):
    found = column("1.234", "2.500")
    assert found.values == ["1.234", "2.500"]
    assert fix in found.table.doubts[0].choices.values()
    settled = column("1.234", "2.500", fix=fix)
    assert (settled.values, settled.table.doubts) == (values, [])


def test_another_column_decides_the_decimal_mark():
    found = read("Price;Units\n1,5;1.234\n2,25;2.500\n")
    assert found.values == [1234, 2500]
    assert "separates thousands" in found.notes


def test_commas_between_values_imply_a_decimal_point():
    assert column("1,234", "2,500", separator=",").values == [1234, 2500]


@pytest.mark.parametrize(("cells", "values"), [(["$5", "€6"], [5, 6]), (["12%", "15"], [0.12, 15])])
def test_mixed_units_ask(cells, values):
    found = column(*cells)
    assert (found.values, len(found.table.doubts)) == (cells, 1)
    settled = column(*cells, fix="number")
    assert settled.values == values
    assert "mixes" in settled.notes


@pytest.mark.parametrize(("name", "kind", "asks"), [("WBS", "text", 0), ("Task", "text", 1), ("Price", "number", 0)])
def test_codes_that_look_like_decimals_never_merge(name, kind, asks):
    found = column("1.1", "1.10", "1.2", name=name)
    assert (found.types[-1], len(found.table.doubts)) == (kind, asks)


def test_dots_before_three_digits_ask_beside_a_bare_number():
    assert column("1.234", "12.500", "980", separator=",").table.doubts
    assert column("1.234", "12.500", "0.75", separator=",").values == [1.234, 12.5, 0.75]


def test_an_empty_column_is_called_empty():
    assert read("Item,Credit,Debit\na,,1\nb,,2\n").types == ["text", "empty", "integer"]


@pytest.mark.parametrize("cells", [["1.2 Cr", "12 Cr"], ["₹1.25 Cr", "₹8,00,000"]])
def test_crores_are_not_taken_for_credits(cells):
    found = column(*cells)
    assert found.values == cells
    assert "credit, or for crore?" in found.table.doubts[0].question
