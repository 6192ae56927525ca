import pytest

from tests.support.tables import read, read_all, table_from_grid

TABLE = "Region,Units,Amount\nNorth,1,10.5\nSouth,2,20\nEast,7,5\n"
ROWS = [["North", 1, 10.5], ["South", 2, 20], ["East", 7, 5]]


@pytest.mark.parametrize(
    "above", ["Sales report\n", "Sales report,,\nQ1 2026,,\n,,\n", "Account:,1234\nPeriod:,January\n\n", "# v2\n"]
)
def test_titles_are_skipped_and_quoted(above):
    found = read(above + TABLE)
    assert (found.names, found.rows) == (["Region", "Units", "Amount"], ROWS)
    assert above[:4] in found.notes


@pytest.mark.parametrize(
    "below", ["Source: ledger", "\nConfidential", "(3 rows)", "Record count,3", "* Figures are provisional,,"]
)
def test_remarks_below_are_set_aside(below):
    found = read(TABLE + below)
    assert found.rows == ROWS
    assert len(found.table.set_aside) == 1
    assert "remarks below the table" in found.notes


@pytest.mark.parametrize("row", ["West,,", "West,,3", "West,TBD,TBD"])
def test_a_sparse_or_odd_row_at_either_end_is_data(row):
    assert read(TABLE + row).table.row_count == 4
    assert read(TABLE.replace("\n", f"\n{row}\n", 1)).table.row_count == 4


def test_a_bank_summary_above_the_table_is_not_its_header():
    found = read(
        "Description,,Summary\nOpening balance,,1000.00\nTotal credits,,25.00\n\n"
        "Date,Payee,Amount,Balance\n01/15/2026,Rent,-12.00,988.00\n01/16/2026,Pay,25.00,1013.00\n"
    )
    assert (found.names, found.values) == (["Date", "Payee", "Amount", "Balance"], [988, 1013])


def test_blank_rows_and_columns_go():
    found = read(",Region,,Amount\n,North,,1\n,,,\n\n,South,,2\n")
    assert (found.names, found.rows) == (["Region", "Amount"], [["North", 1], ["South", 2]])
    assert "2 blank rows" in found.notes


@pytest.mark.parametrize(
    "text",
    [
        "| Name | Amount |\n|---|---:|\n| a | 1 |\n| b | 2 |\n",
        " Name | Amount\n------+-------\n a    |      1\n b    |      2\n",
        "---------------\n|Name|Amount|\n---------------\n|a|1|\n|b|2|\n---------------\n",
        "```csv\nName,Amount\na,1\nb,2\n```\n",
    ],
)
def test_ruled_lines_are_not_rows(text):
    found = read(text)
    assert (found.names, found.rows) == (["Name", "Amount"], [["a", 1], ["b", 2]])
    assert "ruled lines" in found.notes
    assert "blank" not in found.notes


def test_dashes_beside_a_label_are_blanks_not_a_rule():
    assert read(TABLE + "West,---,---\n").rows[-1] == ["West", None, None]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_header_repeated_where_files_were_joined(mark):
    found = read(mark + TABLE + mark + TABLE)
    assert found.rows == ROWS * 2
    assert "repeating the header" in found.notes


@pytest.mark.parametrize("text", ["North,1,10.5\nSouth,2,20\n", "Ann,Oslo,Red\nBob,Oslo,Red\nCid,Bern,Red\n"])
def test_a_file_without_a_header_keeps_its_first_row(text):
    found = read(text)
    assert (found.names[0], found.table.row_count) == ("column_1", text.count("\n"))
    assert "no header" in found.notes


def test_a_header_alone_is_an_empty_table():
    found = read("Region,Amount\n")
    assert (found.names, found.rows) == (["Region", "Amount"], [])


@pytest.mark.parametrize("header", ["2024,2025,2026", "12,24,36", "5%,10%,15%", "2026-01-31,2026-02-28,2026-03-31"])
def test_years_terms_and_dates_can_be_names(header):
    assert read(f"Item,{header}\na,5.5,6.1,7.2\nb,8.1,9.3,1.5\n").names == ["Item", *header.split(",")]


def test_figures_that_rise_by_chance_are_no_header():
    assert read("a,2,4,6\nb,8,1,3\nc,5,5,9\n").table.row_count == 3


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",2025,,2026,\nRegion,Q1,Q2,Q1,Q2", ["Region", "2025 Q1", "2025 Q2", "2026 Q1", "2026 Q2"]),
        ("Region,Plan,,Actual,\n,H1,H2,H1,H2", ["Region", "Plan H1", "Plan H2", "Actual H1", "Actual H2"]),
        ("Region,A,B,C,D\n,kg,kg,m,m", ["Region", "A kg", "B kg", "C m", "D m"]),
        ("Region,A,B,C,D\n,-,-,-,-", ["Region", "A", "B", "C", "D"]),
        ("Region,A,B,C,D\n,-,$,%,(m)", ["Region", "A", "B $", "C %", "D (m)"]),
    ],
)
def test_two_header_rows_are_joined(header, names):
    found = read(f"{header}\nNorth,5,3,8,1\nSouth,7,2,6,9\n")
    assert (found.names, found.table.row_count) == (names, 2)


def test_survey_questions_under_their_codes_are_header():
    assert read("Q1,Q2\nAge?,Score?\n25,5\n30,4\n41,2\n").names == ["Q1 Age?", "Q2 Score?"]


def test_names_are_trimmed_and_told_apart():
    found = read('" Amount ",Amount,"Unit\nprice",\n1,2,3,4\n5,1,2,3\n')
    assert found.names == ["Amount", "Amount.1", "Unit price", "Unnamed: 3"]
    assert "Renamed" in found.notes


def test_tables_one_under_the_other_are_parted():
    first, second = read_all(TABLE + "\nCosts\nSupplier,Invoices,Cost\nAlder,3,7.5\nKestrel,4,8\n")
    assert first.rows == ROWS
    assert second.rows == [["Alder", 3, 7.5], ["Kestrel", 4, 8]]


def test_a_grid_from_a_page_meets_the_same_rules():
    table, rows = table_from_grid([["", "2026"], ["Sales", "$1,200"], ["Returns", "(200)"]], printed=True)
    assert rows.to_pydict() == {"label": ["Sales", "Returns"], "2026": [1200, -200]}
    assert table.columns[1].unit == "$"
    assert table_from_grid([["", " "]]) is None
