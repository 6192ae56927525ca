"""Reads text whose columns are lined up with spaces, as in a report that was printed to a file."""

import re
from bisect import bisect
from collections.abc import Iterator

from agent.reading.tables.formats.separators import NO_SEPARATOR
from agent.reading.tables.layout.cell_kinds import kind_of

_VALUE = re.compile(r"\S+(?: \S+)*")  # two spaces end it
_COMMA_BETWEEN_VALUES = re.compile(r"(?<!\d),|,(?!\d)")


def is_fixed_width(lines: list[str], separator: str) -> bool:
    """Whether runs of spaces part the values, so that the likeliest `separator` would cut 1,200 or Route 66 in two."""
    if separator not in (",", " ", NO_SEPARATOR):
        return False
    rows = [_VALUE.findall(line) for line in lines if "  " in line.strip()]
    if len(rows) < 2 or len(rows) * 2 <= sum(not line.isspace() for line in lines):
        return False
    if not any(kind_of(value) == "number" for row in rows for value in row):
        return False
    if separator == ",":
        fullest = max(rows, key=len)
        return not any(map(_COMMA_BETWEEN_VALUES.search, fullest))
    if separator == NO_SEPARATOR:
        return len(_column_ends(lines)) > 1
    # Single spaces serve as well, and are quicker, unless they would cut a value and still give as many columns.
    has_phrases = any(" " in value and value[0] not in "\"'#" for row in rows for value in row)
    return has_phrases and len(_column_ends(lines)) == len(" ".join(rows[-1]).split())


def rows_in(lines: list[str]) -> Iterator[list[str]]:
    """Each line's values, by where they stand. Where they make no clear columns, each line is one value."""
    ends = _column_ends(lines)
    for line in lines:
        row = [""] * max(len(ends), 1)
        for value in _VALUE.finditer(line):
            at = min(bisect(ends, value.start()), len(row) - 1)
            row[at] = f"{row[at]} {value[0]}".lstrip()
        yield row if any(row) else []


def _column_ends(lines: list[str]) -> list[int]:
    """Where each column ends, if every value has one to itself and some line fills them all."""
    layouts = _layouts(lines)
    ends: list[int] = []
    for start, end in sorted({span for layout in layouts for span in layout}):
        if ends and start < ends[-1]:
            ends[-1] = max(ends[-1], end)
        else:
            ends.append(end)
    are_apart = all(len({bisect(ends, start) for start, _ in layout}) == len(layout) for layout in layouts)
    return ends if are_apart and len(ends) == max(map(len, layouts), default=0) else []


def _layouts(lines: list[str]) -> set[tuple[tuple[int, int], ...]]:
    """Where the values stand in the table's lines. Titles, headings and remarks may run across its columns."""
    counts = [len(_VALUE.findall(line)) for line in lines]
    first, last = counts.index(max(counts)), max((n for n, count in enumerate(counts) if count > 1), default=0)
    return {
        tuple(value.span() for value in _VALUE.finditer(line))
        for n, (line, count) in enumerate(zip(lines, counts, strict=True))
        # A long label may leave only one space before its amount.
        if n >= first and (count > 1 or (count and n <= last + 1 and kind_of(line.split()[-1]) == "number"))
    }
