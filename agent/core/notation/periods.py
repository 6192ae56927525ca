"""A day, month, quarter or year as code, a label or a file's name writes it."""

import re
from calendar import monthrange
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from pathlib import PurePosixPath
from typing import Self

from agent.core.notation.dates import YEAR
from agent.core.notation.months import month_number, month_words
from agent.core.records.base import Cell

NO_YEAR = 1904  # stands in where none is written

# Each way of writing a period, with how many months it lasts; 0 for a day. `{q}` is a quarter's number.
_FORMS = {
    **dict.fromkeys(("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y/%m/%d", "%d %B %Y", "%B %d, %Y"), 0),
    **dict.fromkeys(("%Y-%m", "%Y/%m", "%Y_%m", "%m/%Y", "%B %Y", "%b %Y", "%b-%Y", "%b-%y", "%B", "%b"), 1),
    **dict.fromkeys(("%YQ{q}", "%Y-Q{q}", "%Y Q{q}", "Q{q} %Y", "Q{q}-%Y", "Q{q}"), 3),
}
_DIGITS = {4: ("%Y", 12), 6: ("%Y%m", 1), 8: ("%Y%m%d", 0)}
_MONTH_NUMBER, _QUARTER_NUMBER = "{m}", "{q}"
_UNITS = re.compile(  # how the name of a period ends, unlike "monthly_fee" or "tenure_months"
    r"(?i)(?:years?|(?<![a-z])(?:fy|yr)|(?P<quarter>quarter|qtr)|(?P<month>month|period)|date)(?:[_ ]?(?:no|num\w*))?$"
)
_VERSION_WORDS = {"q", "h", "fy", "v", "final", "copy", "draft"}

Span = tuple[date, date]


@dataclass(frozen=True)
class Period:
    start: date
    months: int  # how long it lasts; 0 for a day
    form: str
    is_number: bool = False

    @property
    def end(self) -> date:
        return add_months(self.start, self.months) - timedelta(days=1) if self.months else self.start

    @property
    def has_year(self) -> bool:
        return "%y" in self.form.lower()

    @property
    def written(self) -> str | int:
        form = self.form.format(m=self.start.month, q=(self.start.month + 2) // 3)
        return int(self.start.strftime(form)) if self.is_number else self.start.strftime(form)

    def shifted(self, months: int) -> Self:
        return replace(self, start=add_months(self.start, months))

    def latest_by(self, day: date) -> Self:
        """Itself; or, if it has no year, in the last year in which it began by that day."""
        if self.has_year:
            return self
        this_year = self.shifted(12 * (day.year - self.start.year))
        return this_year if this_year.start <= day else this_year.shifted(-12)


def period_of(value: Cell, name: str = "") -> Period | None:
    """The period that a value writes, if any. A bare number is one only under a `name` such as "month"."""
    text = str(value).strip()
    if isinstance(value, bool | float) or value is None or len(text) > 30:
        return None
    if text.isascii() and text.isdecimal():
        found = _numbered(text, name)
        return found and replace(found, is_number=isinstance(value, int))
    quarter = re.search(r"Q([1-4])", text)
    dated = text.replace(quarter[0], f"Q{3 * int(quarter[1]) - 2:02}") if quarter else text
    for form, months in _FORMS.items():
        with suppress(ValueError):
            year = ("", "") if "%y" in form.lower() else (f"{NO_YEAR} ", "%Y ")
            moment = datetime.strptime(year[0] + dated, year[1] + form.format(q="%m"))
            return Period(moment.date(), months, form.replace("%H:%M:%S", f"{moment:%H:%M:%S}"))
    return None


def _numbered(digits: str, name: str) -> Period | None:
    unit = _UNITS.search(name)
    if unit and unit["month"] and len(digits) < 3 and 1 <= int(digits) <= 12:
        return Period(date(NO_YEAR, int(digits), 1), 1, "%m" if digits.startswith("0") else _MONTH_NUMBER)
    if unit and unit["quarter"] and digits in ("1", "2", "3", "4"):
        return Period(date(NO_YEAR, 3 * int(digits) - 2, 1), 3, _QUARTER_NUMBER)
    if unit and re.match(YEAR, digits) and len(digits) in _DIGITS:
        form, months = _DIGITS[len(digits)]
        with suppress(ValueError):
            return Period(datetime.strptime(digits, form).date(), months, form)
    return None


def add_months(day: date, months: int) -> date:
    """The same day that many months on. A month's last day stays its last."""
    year, month = divmod(12 * day.year + day.month - 1 + months, 12)
    last = monthrange(year, month + 1)[1]
    return date(year, month + 1, last if day.day == monthrange(day.year, day.month)[1] else min(day.day, last))


def months_between(first: date, last: date) -> int:
    return 12 * (last.year - first.year) + last.month - first.month


def first_month(months: set[int]) -> int:
    """The one that follows their longest gap, as a fiscal year's first does."""
    return max(sorted(months), key=lambda month: min((month - other - 1) % 12 for other in months), default=1)


def span_of(periods: list[Period]) -> Span:
    """From the first to the last. Periods with no year start after their longest gap."""
    if not all(each.has_year for each in periods):
        first = first_month({each.start.month for each in periods})
        periods = [each.latest_by(date(NO_YEAR + 1, first, 1) - timedelta(days=1)) for each in periods]
    return min(each.start for each in periods), max(each.end for each in periods)


def period_in_name(name: str) -> Period | None:
    """The month in a file's name, as in "sales_2026-08.csv" or "Sales Aug 2026.xlsx"."""
    if found := re.search(rf"(?<!\d)({YEAR})[-_. ]?(0[1-9]|1[0-2])", name):
        return Period(date(int(found[1]), int(found[2]), 1), 1, "%Y-%m")
    month = next((month_number(word) for word in _words(name) if word in month_words()), 0)
    year = re.search(rf"(?<!\d){YEAR}(?!\d)", name)
    return Period(date(int(year[0]) if year else NO_YEAR, month, 1), 1, "%Y-%m" if year else "%b") if month else None


def series_name(name: str) -> str:
    """What a file's name shares with those of other months: its words, less its numbers and periods."""
    return " ".join(word for word in _words(name) if word not in _VERSION_WORDS and word not in month_words())


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", PurePosixPath(name).stem)
    return re.findall(r"[^\W\d_]+", spaced.casefold())
