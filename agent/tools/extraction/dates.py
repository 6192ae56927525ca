"""Reads a printed date as the table reader would, and settles whether its day or its month comes first."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from agent.core.errors import UserError
from agent.core.notation.currencies import CURRENCY
from agent.core.notation.dates import date_format_of
from agent.core.notation.numbers import shape_of

Order = Literal["day-first", "month-first"]

_NUMERIC = re.compile(r"(?<![\d./-])(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?![./-]?\d)")
# Hardly any country but the United States puts the month first.
_AMERICAN = re.compile(r", [A-Z]{2},? +\d{5}\b|\b(?:USA|USD|US\$|United States|(?i:sales tax))(?!\w)")
_NOT_AMERICAN = re.compile(
    rf"(?<![^\W\d])(?:(?!\$|US|CA?\$|CAD|¥|JPY|CNY|RMB){CURRENCY}|VAT|GST|MwSt|TVA|IVA|BTW)(?![^\W\d])"
)


def read_date(printed: str, document: str, chosen: Order | None, model_says: object) -> tuple[str | None, str | None]:
    """The date in ISO form if it is one, and why it is ambiguous if it is.

    The document's other dates decide, then the user's choice. The model's view counts if the page bears it out.
    """
    day_first, month_first = parse_date(printed, "day-first"), parse_date(printed, "month-first")
    if (
        model_says == "year-first"
        and not chosen
        and (turned := parse_date(printed, "year-first")) not in (None, day_first)
    ):
        return turned, f"“{printed}” may have its year first or last, and the document does not say."
    if not (day_first and month_first) or day_first == month_first:
        return day_first or month_first, None
    dates: dict[object, str] = {"day-first": day_first, "month-first": month_first}
    if order := _proven_order(printed, document) or chosen:
        return dates[order], None
    said = model_says if model_says in tuple(dates) else None
    if (usual := _usual_order(document)) and said in (usual, None):
        return dates[usual], None
    return dates.get(
        said, day_first
    ), f"“{printed}” can be {day_first} or {month_first}, and the document does not say."


@lru_cache(maxsize=4096)
def parse_date(text: str, order: Literal[Order, "year-first"]) -> str | None:
    """The day that the text names, in ISO form. A month or a year alone is none."""
    import numpy as np
    import pyarrow as pa

    from agent.reading.tables.types.column_records import RawColumn
    from agent.reading.tables.types.columns import read_column

    form = date_format_of(shape_of(text), loose=True)
    with suppress(UserError):
        if form and form.spans.keys() & {"day", "first"}:
            day = read_column(RawColumn("date", pa.chunked_array([[text]]), np.ones(1, int), order)).values[0].as_py()
            return day and day.date().isoformat()
    return None


def _proven_order(printed: str, document: str) -> Order | None:
    """What dots, or the document's other dates of the same form and about the same year, show."""
    if not (own := _NUMERIC.search(printed)):
        return None
    orders = set[Order]()
    for first, mark, second, year in _NUMERIC.findall(document):
        low, high = sorted([int(first), int(second)])
        if mark == own[2] and abs(int(year) - int(own[4])) <= 1 and 0 < low <= 12 < high <= 31:
            orders.add("day-first" if int(first) == high else "month-first")
    return orders.pop() if len(orders) == 1 else "day-first" if own[2] == "." else None


def _usual_order(document: str) -> Order | None:
    """By the country that its currency, its tax and its addresses point to, if they point to one."""
    is_american, is_other = bool(_AMERICAN.search(document)), bool(_NOT_AMERICAN.search(document))
    return None if is_american == is_other else "month-first" if is_american else "day-first"
