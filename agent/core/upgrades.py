"""Brings steps that an earlier Footnote stored or exported up to date."""

import re
from typing import Any

# Suggested analyses wrote this to leave out a page's subtotals, which are no longer among its table's rows.
_SUBTOTAL_FILTER = re.compile(r"""\b(\w+_p\d+(?:_\d+)?)\[\1\["is_subtotal"\]\.ne\(True\)\]""")

NO_SUBTOTAL_COLUMN = (
    "Tables no longer have is_subtotal: they hold only items. Delete that filter from the step. "
    "Totals are in a frame of their own, such as report_p1_set_aside."
)


def without_subtotal_filters(value: Any, key: str = "") -> Any:
    """A step, or any JSON that holds steps, with that filter taken out of their code."""
    if isinstance(value, dict):
        return {name: without_subtotal_filters(part, name) for name, part in value.items()}
    if isinstance(value, list) and key != "rows":
        return [without_subtotal_filters(part) for part in value]
    return _SUBTOTAL_FILTER.sub(r"\1", value) if key == "code" and isinstance(value, str) else value
