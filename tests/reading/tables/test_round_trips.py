"""Random tables, written in random conventions, are read back equal."""

import csv
import io
import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.tables import read, workbook

pytestmark = pytest.mark.slow

WORDS = [
    "North",
    "Müller & Söhne",
    "Acme, Inc.",
    'the "Ritz"',
    "a;b",
    "x|y",
    "two\nlines",
    "NA",
    "None",
    "東京",
    "O'Neil",
]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d 00:00"]
MARKS = [(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\xa0")]
# A column's first value leaves no doubt about its convention; the others are random, or blank.
KINDS = {
    "Customer": ("South", st.sampled_from(WORDS)),
    "Code": ("00420", st.integers(0, 99_999).map("{:05}".format)),
    "Units": (7, st.integers(-(10**9), 10**9)),
    "Amount": (Decimal("1234.56"), st.integers(-(10**11), 10**11).map(lambda cents: Decimal(cents).scaleb(-2))),
    "Booked": (datetime(2026, 1, 25), st.integers(0, 15_000).map(lambda n: datetime(2000, 1, 1) + timedelta(n))),
    "Paid": (True, st.booleans()),
}


@dataclass
class Convention:
    marks: tuple[str, str]
    negative: str
    money: str
    date: str

    def format_number(self, value):
        if isinstance(value, datetime):
            return value.strftime(self.date)
        if type(value) not in (int, Decimal):
            return "" if value is None else str(value)
        digits = f"{abs(value):,}".translate(str.maketrans(dict(zip(".,", self.marks, strict=True))))
        digits = self.money.format(digits) if isinstance(value, Decimal) else digits
        return self.negative.format(digits) if value < 0 else digits


conventions = st.builds(
    Convention,
    st.sampled_from(MARKS),
    st.sampled_from(["-{}", "({})", "{}-", "−{}"]),
    st.sampled_from(["{}", "${}", "{} €", "CHF {}"]),
    st.sampled_from(DATES),
)


@st.composite
def tables(draw):
    others = draw(st.lists(st.sampled_from(sorted(KINDS.keys() - {"Customer", "Amount"})), unique=True))
    names = ["Customer", *draw(st.permutations(["Amount", *others]))]
    row = st.tuples(KINDS["Customer"][1], *(KINDS[name][1] | st.none() for name in names[1:]))
    rows = [tuple(KINDS[name][0] for name in names), *draw(st.lists(row, min_size=2, max_size=8))]
    return names, rows * draw(st.sampled_from([1, 1, 40]))  # long files take another parser


@st.composite
def reports(draw):
    """A table's names and rows, and its lines with a title, a total or a remark around them."""
    names, rows = draw(tables())
    lines = [names, *rows]
    if draw(st.booleans()):
        at = names.index("Amount")
        lines.append(["Total", *[None] * (at - 1), sum(row[at] or 0 for row in rows)])
    above = draw(st.sampled_from([[], [["Monthly report"]], [["Ledger"], ["Period:", "January"], []]]))
    return names, rows, above + lines + draw(st.sampled_from([[], [[], ["Source: the ledger"]]]))


def held(rows):
    return [[float(value) if isinstance(value, Decimal) else value for value in row] for row in rows]


@given(
    reports(),
    conventions,
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_delimited_text(report, convention, separator, quoting, ending, encoding):
    names, rows, lines = report
    writer = csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerows(map(convention.format_number, line) for line in lines)
    found = read(text.getvalue().encode(encoding))
    assert (found.names, found.rows) == (names, held(rows))


@given(reports(), st.none() | conventions)
def test_workbooks_of_values_or_of_text(report, convention):
    names, rows, lines = report
    found = read(
        workbook([list(map(convention.format_number, line)) for line in lines] if convention else lines), "a.xlsx"
    )
    assert (found.names, found.rows) == (names, held(rows))


@given(tables(), st.booleans())
def test_json(table, one_a_line):
    names, rows = table
    records = [json.dumps(dict(zip(names, row, strict=True)), default=str) for row in held(rows)]
    found = read("\n".join(records) if one_a_line else f"[{','.join(records)}]", "a.json")
    assert (found.names, found.rows) == (names, held(rows))
