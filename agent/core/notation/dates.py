"""A cell that holds one date, in a sheet or on a page."""

import re
from functools import lru_cache
from typing import NamedTuple

from agent.core.notation.months import month_number, month_words
from agent.core.notation.numbers import shape_of

YEAR = r"(?:19|20)\d\d"  # a pattern for numbers that may well be years

# The patterns below are for a cell's shape, in which 2026 is 9999.
_DAY, _NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?", r"(?P<name>[^\W\d_]{3,10})\.?"
_YEAR, _WEEKDAY = r"(?P<year>9\d{3}|\d\d)", r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_TIME = (
    r"(?:(?:T|,? +| at |;)(?P<hour>\d\d?)(?::(?P<minute>\d\d)|(?= ?[ap]))"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,6})\d{0,3})?)?\s?(?P<half>[ap]\.?m\.?)?"
    r" ?(?:(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)"
    r"|(?P<place>(?-i:[A-Z]{1,4}T|MES?Z|MSK|[A-Z][a-z]+/[A-Z]\w+)))?)?"
)
_AS_OF = r"(?: as of [\d/.-]+)?"  # a broker's second date, on which an entry took effect
_PATTERNS = [
    re.compile(_WEEKDAY + date + r"\.?" + _TIME + _AS_OF, re.IGNORECASE)
    for date in (
        r"(?P<year>9\d{3})(?P<mark>[-/]|\. ?)(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>9\d{3})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
        rf"(?P<first>\d\d?)(?P<mark>[-/]|\. ?(?=\d\d?\. ?\d{{4}})|(?<=\d\d)\.(?=\d\d))(?P<next>\d\d?)(?P=mark){_YEAR}",
        rf"{_DAY}(?: de | of |[-/ ]*){_NAME}(?: de |[-/, ]*){_YEAR}",
        rf"{_NAME}[-/ ]+{_DAY}[-/, ]+{_YEAR}",
        rf"(?P<year>9\d{{3}})[-/ ]{_NAME}[-/ ]{_DAY}",
    )
]
# These are as often something else, so they are dates only on the user's word.
_LOOSE_PATTERNS = [
    re.compile(date, re.IGNORECASE)
    for date in (
        r"(?P<year>9\d{3})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>9\d{3})(?:[-/](?P<month>\d\d?))?",
        r"(?P<month>\d\d?)[-/.](?P<year>9\d{3})",
        rf"{_NAME}[-/ ]+{_YEAR}",
        r"(?P<first>\d\d?)(?P<mark>\.)(?P<next>\d\d?)\.(?P<year>\d\d)",
        r"(?P<serial>9\d{4})",
    )
]
_ROUGH_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{2,4}|\d\d/\d\d")
_DAY_AND_MONTH = re.compile(r"\d\d?[ -]?([^\W\d_]{3,10})\.?|([^\W\d_]{3,10})\.? \d\d?")


class DateFormat(NamedTuple):
    """Where the parts of a date lie in cells of one shape."""

    spans: dict[str, tuple[int, int]]  # each run of digits: its first byte and its length
    month: int  # if written as a word
    half: str  # "a", "p" or ""
    zone_sign: int | None
    dotted: bool
    zone_name: str = ""  # such as PST, which gives no sure offset

    def year_first(self) -> "DateFormat":
        """26-01-15 as the 15th of January."""
        if "first" not in self.spans or self.spans["year"][1] != 2:
            return self
        roles = {"first": "year", "next": "month", "year": "day"}
        return self._replace(spans={roles.get(part, part): span for part, span in self.spans.items()})


@lru_cache(maxsize=4096)
def date_format_of(shape: str, loose: bool = False) -> DateFormat | None:
    """The format of cells of this shape, or None if they are not dates."""
    if len(shape) > 80 or not all(sign in "09" for sign in shape if sign.isdigit()):
        return None
    for pattern in _PATTERNS + _LOOSE_PATTERNS * loose:
        if not (match := pattern.fullmatch(shape)):
            continue
        parts = {part: text for part, text in match.groupdict().items() if text}
        month = month_number(parts["name"]) if "name" in parts else 0
        if month or "name" not in parts:
            runs = (part for part, text in parts.items() if text.isdigit())
            return DateFormat(
                spans={part: (len(shape[: match.start(part)].encode()), len(parts[part])) for part in runs},
                month=month,
                half=parts.get("half", "")[:1].lower(),
                zone_sign=(-1 if parts.get("sign") == "-" else 1) if "zone" in parts else None,
                dotted=parts.get("mark", "").startswith("."),
                zone_name=parts.get("place", ""),
            )
    return None


@lru_cache(maxsize=1024)
def is_date(text: str) -> bool:
    """Whether text on a page is a date as a sheet would read it, or one with no year, as statements print them."""
    if found := _DAY_AND_MONTH.fullmatch(text):
        return (found[1] or found[2]).lower() in month_words()
    return bool(_ROUGH_DATE.fullmatch(text) or date_format_of(shape_of(text)))
