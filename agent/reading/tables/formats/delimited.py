"""Reads CSV and other delimited text into a grid."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from agent.core.errors import UnreadableError
from agent.core.records import Corrections
from agent.reading.tables.build import BuiltTable, build_parts
from agent.reading.tables.formats import fixed_width
from agent.reading.tables.formats.arrow_csv import Columns, read_even_rows
from agent.reading.tables.formats.encoding import FileScan, encoding_of, scan_file, undecodable
from agent.reading.tables.formats.limits import FREE_CELLS, MAX_CELLS, check_cells
from agent.reading.tables.formats.markup import MARKUP, sheets_in
from agent.reading.tables.formats.separators import Dialect, chosen_separator, dialect_of, find_separator
from agent.reading.tables.grid import Indexes, TextGrid, columns_of
from agent.reading.tables.layout.header import SEARCHED_ROWS

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)
_SNIFFED_LINES = 100
_BATCH = 20_000

_Numbered = tuple[Indexes, Columns]  # rows, with the numbers that the file gives them

csv.field_size_limit(2**31 - 1)


def read(path: Path, name: str, corrections: Corrections) -> tuple[list[BuiltTable], list[str]]:
    found = scan_file(path)
    encoding = encoding_of(found.sample, name, corrections.encoding)
    try:
        if MARKUP.match(found.sample[:1000].decode(encoding, "ignore").lstrip("\ufeff")):
            sheets = sheets_in(path.read_text(encoding).lstrip("\ufeff"), name)
        else:
            sheets = [(None, _read_grid(path, name, encoding, corrections.separator, found))]
    except UnicodeError:
        raise undecodable(name, encoding) from None
    plain = corrections.encoding or encoding.startswith("utf")
    notes = [] if plain else [f"Read the text as {encoding}. If letters look wrong, give the right encoding."]
    tables, more = build_parts(sheets, corrections)
    return tables, notes + more


def _read_grid(path: Path, name: str, encoding: str, chosen: str | None, found: FileScan) -> TextGrid:
    with path.open(encoding=encoding, newline="") as file:
        lines = list(islice(file, _SNIFFED_LINES))
        declared = _SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
        if declared:
            lines[0] = "\n"
        given = chosen or (declared and declared[1])
        sniffed = [line[:100_000] for line in lines]
        separator = chosen_separator(given) if given else find_separator(sniffed)
        # A cell takes a byte at least, unless one wide line makes all the others short.
        most = min(MAX_CELLS, FREE_CELLS + 10 * path.stat().st_size)
        check = partial(check_cells, name, most=most)
        if not given and fixed_width.is_fixed_width(sniffed, separator):
            numbers, columns = _stacked(list(_batches(fixed_width.rows_in([*lines, *file]), check)))
            return TextGrid(columns, numbers, name=name)

        source = _Lines(chain(lines, file), strip=separator == " ")
        dialect = dialect_of(lines, separator)
        records = _records(source, dialect, name)
        head = list(islice(records, _SNIFFED_LINES))
        even, usual = None, max(map(len, head[-10:]), default=0)
        padded = separator == " " or any(f'{separator} "' in line for line in lines)
        # Arrow makes a full row of each blank line.
        if len(head) == _SNIFFED_LINES and 0 < usual * found.most_lines <= 2 * most and not padded:
            even = read_even_rows(path, encoding, dialect, source.count, usual, found.has_quotes)
        if even:
            if found.has_quotes and even.has_line_breaks():
                deque(records, maxlen=0)  # Arrow would let an unclosed quote swallow rows
            foot = list(_records(_Lines(even.foot, strip=False), dialect, name))
            height = len(even.columns[0])
            check(height, max(map(len, head + foot)))
            body = np.arange(height) + len(head) + 1, even.columns
            numbers, columns = _stacked([*_batches(head, check), body, *_batches(foot, check, len(head) + height + 1)])
        else:
            numbers, columns = _stacked(list(_batches(chain(head, records), check)))
    widths = {number: len(row) for number, row in enumerate(head[:SEARCHED_ROWS], 1)}
    decimal, prose = (".", _prose(lines, head)) if separator == "," else (None, frozenset[int]())
    return TextGrid(columns, numbers, name=name, usual_decimal=decimal, line_widths=widths, prose=prose)


def _prose(lines: list[str], rows: list[list[str]]) -> frozenset[int]:
    """The first lines in which a space follows a comma between values, unless the file writes all its lines so."""
    spaced = [", " in line and '"' not in line for line in lines[: len(rows)]]
    return frozenset(n for n, is_so in enumerate(spaced[:10], 1) if is_so and sum(spaced) * 2 < len(spaced))


class _Lines:
    """Lines that remember how many have gone by, and the last."""

    def __init__(self, lines: Iterable[str], strip: bool) -> None:
        self.lines, self.count, self.last = map(str.strip, lines) if strip else iter(lines), 0, ""

    def __iter__(self) -> Iterator[str]:
        for line in self.lines:
            self.count, self.last = self.count + 1, line
            yield line


def _records(lines: _Lines, dialect: Dialect, name: str) -> Iterator[list[str]]:
    """Each row's values. A stray quote within a line is forgiven; one that would swallow rows is refused."""
    split = partial(csv.reader, **dialect._asdict(), skipinitialspace=True)
    reader, inner_quote = split(lines, strict=True), f'{dialect.delimiter}"'
    while True:
        start = lines.count + 1
        try:
            record = next(reader)
            # Excel wraps a whole line in quotes when it saves a file that it opened with the wrong separator.
            wrapped = len(record) == 1 and inner_quote in record[0] and lines.count == start
            yield next(split(record)) if wrapped else record
        except StopIteration:
            return
        except csv.Error as error:
            if lines.count > start or "end of data" in str(error):
                raise UnreadableError(
                    f"{name}, line {start} opens a quote that is not closed. Close it, or export the file again."
                ) from None
            yield next(split([lines.last]))


def _batches(records: Iterable[list[str]], check: Callable[[int, int], None], first: int = 1) -> Iterator[_Numbered]:
    """The rows as batches of columns. Blank lines are left out, so they cost nothing."""
    records, height, width = iter(records), 0, 0
    while batch := list(islice(records, _BATCH)):
        if rows := list(filter(None, batch)):
            check(height := height + len(rows), width := max(width, *map(len, rows)))
            yield np.flatnonzero(list(map(len, batch))) + first, columns_of(rows)
        first += len(batch)


def _stacked(batches: list[_Numbered]) -> _Numbered:
    """The batches one under the other, the narrower padded with blanks. All the padding shares one array."""
    blanks = pa.nulls(max((len(numbers) for numbers, _ in batches), default=0), pa.string())
    chunks: list[list[pa.Array]] = [[] for _ in range(max((len(part) for _, part in batches), default=0))]
    for numbers, part in batches:
        for at, column in enumerate(chunks):
            column += part[at].chunks if at < len(part) else [blanks[: len(numbers)]]
    numbers = np.concatenate([np.arange(0), *(numbers for numbers, _ in batches)])
    return numbers, [pa.chunked_array(column, pa.string()) for column in chunks]
