"""Writes values, never formulas, into a workbook, and notes each change that Excel's limits force."""

import math
import re
from collections.abc import Collection
from datetime import date, datetime, timedelta
from functools import cache
from itertools import count
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from agent.exports.house import FONT, NAVY

MAX_NAME = 31
MAX_TEXT = 32_767
MAX_DIGITS = 15
FIRST_YEAR = 1900
CUT_MARK = " … [cut: too long for Excel]"

HEADER = {"bold": True, "font_color": "#FFFFFF", "bg_color": f"#{NAVY}", "valign": "vcenter"}
OPTIONS = {
    "constant_memory": True,
    "use_zip64": True,
    "default_format_properties": {"font_name": FONT, "font_size": 10},
}
LOOSE_END = re.compile(r"(?:[ ,;]+(?:a|an|and|against|by|for|from|in|of|on|per|the|to|vs|with|[-–&]))*[ ,;]*$")

LONG_INTEGERS = f"whole numbers are text, since Excel would round those over {MAX_DIGITS} digits"


class ExcelWriter:
    def __init__(self, workbook: Workbook, reserved: Collection[str] = ()) -> None:
        self.workbook, self._reserved = workbook, reserved  # names of sheets that are still to come
        self.notes: dict[str, None] = {}  # in order, each once
        self.style = cache(lambda **properties: workbook.add_format(properties))

    def add_sheet(self, title: str) -> Worksheet:
        """A sheet named for that title, which prints one page wide."""
        name = sheet_name(title, [*self.workbook.sheetnames, *self._reserved])
        return for_printing(self.workbook.add_worksheet(name))

    def note(self, sheet: Worksheet, text: str, column: str = "") -> None:
        place = f'Sheet "{sheet.name}"' + (f', column "{column[:100]}"' if column else "")
        self.notes[f"{place}: {text}."] = None

    def write(self, sheet: Worksheet, row: int, column: int, value: Any, style: Format, name: str = "") -> None:
        """Writes one cell of the column `name`. Not by `Worksheet.write`, which takes some text for a formula."""
        if value is None:
            return
        value, change = _within_limits(value)
        if change:
            self.note(sheet, change, name)
        if isinstance(value, str):
            sheet.write_string(row, column, value, style)
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value, style)
        elif isinstance(value, date | timedelta):
            sheet.write_datetime(row, column, value, style)
        else:
            sheet.write_number(row, column, value, style)


def for_printing(sheet: Worksheet) -> Worksheet:
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.set_header("&L&B&A")  # its name
    sheet.set_footer("&R&8&P")
    return sheet


def _within_limits(value: Any) -> tuple[Any, str | None]:
    """The value as Excel can hold it, and what changed."""
    if isinstance(value, str):
        if len(value) > MAX_TEXT // 2 and _clip(value, MAX_TEXT) != value:
            change = f'text over {MAX_TEXT:,} characters is cut, and ends in "{CUT_MARK.strip()}"'
            return _clip(value, MAX_TEXT - len(CUT_MARK)) + CUT_MARK, change
    elif isinstance(value, float):
        if not math.isfinite(value):
            return str(value), "infinite values are text, since Excel has none"
    elif isinstance(value, int):
        if abs(value) >= 10**MAX_DIGITS:
            return str(value), LONG_INTEGERS
    elif isinstance(value, date):
        if value.year < FIRST_YEAR:
            return value.isoformat(), f"dates before {FIRST_YEAR} are text, since Excel has none"
        if isinstance(value, datetime) and value.date() == date(FIRST_YEAR, 1, 1):
            return value - datetime(FIRST_YEAR - 1, 12, 31), None  # XlsxWriter would drop the day
    return value, None


def _clip(text: str, length: int) -> str:
    """The text cut to that length as Excel counts it, in UTF-16 units, so that an emoji is two."""
    return text.encode("utf-16-le")[: 2 * length].decode("utf-16-le", "ignore")


def sheet_name(title: str, taken: Collection[str]) -> str:
    """As much of the title as Excel accepts, in whole words, and unlike any of those names."""
    whole = " ".join(re.sub(r"[\[\]:*?/\\\x00-\x1f\ufffe\uffff]", " ", title.replace("'", "’")).split()) or "Result"
    used = {name.lower() for name in (*taken, "History")}  # which Excel keeps for itself
    endings = (f" ({number})" if number > 1 else "" for number in count(1))
    return next(
        name for ending in endings if (name := _shortened(whole, MAX_NAME - len(ending)) + ending).lower() not in used
    )


def _shortened(title: str, length: int) -> str:
    if _clip(title, length) == title:
        return title
    start = _clip(title, length + 1).rpartition(" ")[0]
    start = LOOSE_END.sub("", start)
    return start if len(start) > length // 3 else _clip(title, length - 1).rstrip() + "…"
