import pytest

from agent.core.errors import UnreadableError
from tests.support.tables import read

ROWS = [["Müller", 5], ["Weiß", 6]]
TEXT = "Name,Amount\nMüller,5\nWeiß,6\n"
FILLER = "plain,1\n" * 300  # past the lines that are looked at first


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", "~", "^", " ", ", "])
def test_any_common_separator_is_found(separator):
    assert read(TEXT.replace(",", separator)).rows == ROWS


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
@pytest.mark.parametrize("filler", ["", FILLER], ids=["short", "long"])
def test_line_endings_do_not_matter(ending, filler):
    assert read((TEXT + filler).replace("\n", ending)).rows == read(TEXT + filler).rows


@pytest.mark.parametrize("name", ["a.CSV", "a.Tsv", "a.txt", "a.psv", "export.xls"])
def test_text_is_read_under_any_of_its_extensions(name):
    assert read(TEXT, name).rows == ROWS


def test_a_sep_line_names_the_separator_and_keeps_the_row_numbers():
    found = read("\ufeffsep=:\nName:Amount\na,b,c:5\nd,e,f:6\nTotal:11\n")
    assert found.rows == [["a,b,c", 5], ["d,e,f", 6]]
    assert found.table.set_aside[0].row == 5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_usual_encodings_are_read(encoding):
    assert read((TEXT + FILLER).encode(encoding)).rows[:2] == ROWS


@pytest.mark.parametrize("text", ["Name,Amount\nAnn,5\n", TEXT])
def test_ascii_and_utf8_draw_no_note(text):
    assert read(text).notes == ""


def test_a_guessed_encoding_is_named():
    assert "Read the text as cp125" in read(TEXT.encode("cp1252")).notes


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(encoding):
    assert read(f"Name,Amount\n{FILLER * 200}Café,2\n".encode(encoding)).rows[-1] == ["Café", 2]


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ('"two\nlines, and a comma",1', "two\nlines, and a comma"),
        ('"say ""hi""",1', 'say "hi"'),
        ('5" pipe,1', '5" pipe'),
        ('"C:\\data\\",1', "C:\\data\\"),
    ],
)
@pytest.mark.parametrize("filler", ["", FILLER], ids=["early", "late"])
def test_quotes_keep_a_value_whole(line, value, filler):
    assert read(f"Name,Amount\n{filler}{line}\nlast,2\n").rows[-2:] == [[value, 1], ["last", 2]]


def test_quotes_escaped_with_a_backslash():
    assert read('Name,Amount\n"say \\"hi\\", ok",1\n"z",2\n').rows == [['say "hi", ok', 1], ["z", 2]]


def test_single_quotes_count_only_where_every_line_has_them():
    assert read("'Name','Amount'\n'x, y',1\n'z',2\n").rows == [["x, y", 1], ["z", 2]]
    assert read("Name,Amount\n'Tis,1\nboys',2\n").rows == [["'Tis", 1], ["boys'", 2]]


def test_a_line_that_excel_wrapped_in_quotes_is_unwrapped():
    assert read('Name,City,Amount\nAnn,Oslo,1\n"Bob,""Bern, CH"",2"\n').rows[1] == ["Bob", "Bern, CH", 2]


@pytest.mark.parametrize("cells", [["Smith, John", "Doe, Jane"], ["late, but fine", "good"], ["New York", "San Jose"]])
def test_one_column_is_not_cut_at_its_commas_or_spaces(cells):
    assert read("\n".join(["Name", *cells])).rows == [[cell] for cell in cells]


@pytest.mark.parametrize("filler", ["", FILLER], ids=["early", "late"])
def test_short_rows_and_trailing_separators(filler):
    assert read(f"Name,Amount\n{filler}a\nb,2,\nc,3,,\n").rows[-3:] == [["a", None], ["b", 2], ["c", 3]]


@pytest.mark.parametrize(("filler", "line"), [("", 3), (FILLER, 303)], ids=["early", "late"])
def test_a_row_whose_cells_slipped_is_refused_by_its_line(filler, line):
    with pytest.raises(UnreadableError, match=f"line {line} has 3 values but the header has 2"):
        read(f"Name,Amount\n{filler}a,1\nSmith, John,2\nb,3\nc,4\nd,5\n")


@pytest.mark.parametrize(("filler", "line"), [("", 2), (FILLER, 302)], ids=["early", "late"])
def test_an_open_quote_does_not_swallow_rows(filler, line):
    with pytest.raises(UnreadableError, match=f"line {line} opens a quote"):
        read(f'Name,Amount\n{filler}a,"1\nb,2\nc,3\n')


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("foot", ["\nGeprüft\nSource: x,\n\nEnd\n", '\n"Two\nlines"\n', "Note: a\nNote: a"])
def test_remarks_close_a_long_file_as_they_do_a_short_one(encoding, foot):
    short, long = (read((TEXT + filler + foot).encode(encoding)) for filler in ("", FILLER))
    assert long.rows == ROWS + [["plain", 1]] * 300
    assert [(row.row - 300, row.label) for row in long.table.set_aside] == [
        (row.row, row.label) for row in short.table.set_aside
    ]


def test_a_short_row_keeps_its_place_in_a_long_file():
    found = read(f"{TEXT}{FILLER}short\n{FILLER}short\nlast,2\n")
    assert [at for at, row in enumerate(found.rows) if row[0] == "short"] == [302, 603]


def test_row_names_from_r_get_a_column():
    found = read("city\tsize\n1\tOslo\t5\n2\tBern\t6\n")
    assert found.names[1:] == ["city", "size"]
    assert found.rows == [[1, "Oslo", 5], [2, "Bern", 6]]


@pytest.mark.parametrize("sign", "£€")
def test_a_currency_sign_in_a_tiny_windows_file(sign):
    found = read(f"item,price\ntea,{sign}5\nbun,{sign}6\n".encode("cp1252"))
    assert (found.values, found.table.columns[1].unit) == ([5, 6], sign)
