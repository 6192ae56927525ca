from datetime import datetime

import pytest

from tests.support.tables import column, read

DAY = datetime(2026, 1, 25)


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-01-25", "2026/1/25", "25/01/2026", "1/25/26", "25.01.2026", "25. 1. 2026", "25-Jan-26", "25JAN2026"),
        *("January 25, 2026", "Sun, 25th January 2026", "25. Januar 2026", "25 de enero de 2026", "2026年1月25日"),
        *("2026.01.25.", "2026. 01. 25.", "01/25/2026 as of 01/24/2026"),
    ],
)
def test_usual_spellings(cell):
    found = column(cell, cell)
    assert (found.types[-1], found.values[0]) == ("date", DAY)


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("2026-01-25T15:04:05Z", (15, 4, 5)),
        ("1/25/2026 12:04 AM", (0, 4)),
        ("Jan 25, 2026 9:15:02 PM PST", (21, 15, 2)),
        ("25.01.2026 15:04:05,5", (15, 4, 5, 500000)),
    ],
)
def test_times_of_day(cell, time):
    found = column(cell, cell)
    assert (found.types[-1], found.values[0]) == ("datetime", datetime(2026, 1, 25, *time))


def test_one_zone_keeps_its_clock_and_several_become_utc():
    one = column("2026-01-25 00:30+01:00", "2026-01-26 00:30+01:00")
    several = column("2026-01-25 00:30+01:00", "2026-07-25 00:30+02:00")
    assert (one.values[0], several.values[0]) == (datetime(2026, 1, 25, 0, 30), datetime(2026, 1, 24, 23, 30))
    assert "UTC+01:00" in one.notes
    assert "turned into UTC" in several.notes


@pytest.mark.parametrize(("fix", "day"), [("day-first", datetime(2026, 2, 1)), ("month-first", datetime(2026, 1, 2))])
def test_dates_that_fit_both_orders_ask(fix, day):
    found = column("01/02/2026", "03/04/2026")
    assert found.types[-1] == "text"
    assert fix in found.table.doubts[0].choices.values()
    assert found.table.doubts[0].question in found.notes
    assert column("01/02/2026", "03/04/2026", fix=fix).values[0] == day


def test_one_late_date_decides_the_order():
    assert column(*["01/02/2026"] * 500, "13/02/2026", *["01/02/2026"] * 300).values[0] == datetime(2026, 2, 1)


def test_another_column_decides_the_order():
    found = read("Ordered,Paid\n01/25/2026,02/03/2026\n01/26/2026,02/04/2026\n")
    assert found.values[0] == datetime(2026, 2, 3)
    assert "like the table's other dates" in found.notes


def test_a_year_that_may_come_first_asks():
    cells = ["26-01-25", "26-01-26", "26-02-27"]
    assert "year-first" in column(*cells).table.doubts[0].choices.values()
    assert column(*cells, fix="year-first").values[0] == DAY
    assert column("25-01-26", "26-01-26", "27-02-26").values[0] == DAY


@pytest.mark.parametrize("stray", ["31/02/2026", "02/26/2026", "soon"])
def test_a_date_that_does_not_fit_is_named(stray):
    found = column("25/01/2026", "26/01/2026", "27/01/2026", stray)
    assert found.types[-1] == "text"
    assert f'"{stray}" (row 5)' in found.notes


def test_a_databases_zero_date_is_blank():
    found = column("2026-01-25", "0000-00-00", "9999-12-31")
    assert found.values == [DAY, None, datetime(9999, 12, 31)]
    assert '"0000-00-00" as blank' in found.notes


@pytest.mark.parametrize(("cell", "day"), [("2026-01", 1), ("Jan-26", 1), ("25.1.26", 25)])
def test_months_and_version_numbers_are_dates_only_on_request(cell, day):
    assert column(cell, cell).values[0] == cell
    assert column(cell, cell, fix="date").values[0] == datetime(2026, 1, day)


@pytest.mark.parametrize("cell", ["20260125", "1769299200000"])
def test_a_whole_number_is_a_date_only_under_a_dates_name(cell):
    assert column(cell, cell, name="Posting date").values[0] == DAY
    for name in ("Invoice", "Sales to date", "Updates"):
        assert column(cell, cell, name=name).values[0] == int(cell)
    assert column(cell, cell, name="Date", fix="number").values[0] == int(cell)


@pytest.mark.parametrize("cells", [["46047", "46048"], ["46047", "46048", "2026-01-27"]])
def test_excels_day_numbers_ask(cells):
    assert column(*cells, name="Date").table.doubts[0].choices["Read as dates"] == "date"
    assert column(*cells, name="Date", fix="date").values[0] == DAY


def test_pending_among_dates_is_blank_and_its_row_stays():
    assert column("Pending", "25/01/2026").values == [None, DAY]


@pytest.mark.parametrize(("name", "cell", "year"), [("Born", "25/01/48", 1948), ("Maturity", "25/01/55", 2055)])
def test_a_columns_name_can_settle_the_century(name, cell, year):
    assert column(cell, cell, name=name).values[0].year == year
