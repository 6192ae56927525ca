"""Reads plain text, and tells prose from a table that was saved as .txt."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from agent.core.notation.number_cells import is_figure
from agent.reading.documents.typeset.blocks import Block, Cell, Contents, Paragraph, table_blocks
from agent.reading.tables.formats.encoding import encoding_of, scan_file, undecodable
from agent.reading.tables.formats.separators import NO_SEPARATOR, find_separator

SAMPLE_CHARACTERS = 100_000
SENTENCE_WORDS = 5

_RULE = re.compile(r"[-=_+|: \t]*[-=_]{3}[-=_+|: \t]*")
_DETAIL = re.compile(r"[^\W\d][\w .]*: +\S")  # such as "Due: 3 March"
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,3}|\S+")  # Chinese and Japanese have no spaces
_SENTENCE_COMMA = re.compile(r", |,$|(?<=\d),(?=\d{3}\b|\d\d\b)")


def read(path: Path, encoding: str | None) -> Contents:
    return Contents(list(blocks_in(text_of(path, encoding))))


def text_of(path: Path, chosen: str | None) -> str:
    encoding = encoding_of(scan_file(path).sample, "", chosen)
    try:
        return path.read_text(encoding)
    except UnicodeError:
        raise undecodable("", encoding) from None


def blocks_in(text: str) -> Iterator[Block]:
    """Each line as it stands, except that lines which tabs, bars or spaces part evenly become a table."""
    lines = [line.rstrip(" ") for line in text.split("\n") if not _RULE.fullmatch(line)]
    for is_parted, group in groupby(lines, lambda line: len(_cells(line)) > 1):
        run = list(group)
        rows = [_cells(line) for line in run] if is_parted else []
        has_figures = any(is_figure(cell) for row in rows for cell in row[1:])
        if rows[1:] and len(set(map(len, rows))) == 1 and (has_figures or "\t" in run[0]):
            yield from table_blocks([list(map(Cell, row)) for row in rows])
        else:
            yield Paragraph("\n".join(run).expandtabs(), "fixed")


def _cells(line: str) -> list[str]:
    if "\t" in line.strip():
        return line.split("\t")
    return [cell.strip() for cell in re.split(r"\|" if "|" in line else r" {2,}", line.strip().strip("|"))]


def is_prose(path: Path, name: str, chosen: str | None) -> bool:
    """Whether a text file is a document: no separator parts its lines evenly, and they read as sentences."""
    with path.open(encoding=encoding_of(scan_file(path).sample, name, chosen), errors="replace") as file:
        sample = file.read(SAMPLE_CHARACTERS).replace("\u00a0", " ").strip().split("\n")[:200]
    lines = [line for line in sample if line.strip()]
    if not lines or lines[0].startswith("<") or _is_separated(lines):
        return False
    if len(lines) == len(sample) > 3 and re.fullmatch(r"\w+", lines[0].strip()):  # a list, under its column's name
        return False
    written = (line for line in lines if len(_WORD.findall(line)) >= SENTENCE_WORDS or _DETAIL.match(line))
    return 3 * sum(map(len, written)) >= sum(map(len, lines))


def _is_separated(lines: list[str]) -> bool:
    """Whether a separator cuts much of the text into rows of one width."""
    if (separator := find_separator([f"{line}\n" for line in lines])) == NO_SEPARATOR:
        return False
    rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=separator == " ") if row[1:]]
    if separator == " " or not rows:
        return bool(rows)
    width = Counter(map(len, rows)).most_common(1)[0][0]
    even = [row for row in rows if len(row) == width]
    if separator in ",;" and 2 * sum(_is_punctuated(separator.join(row)) for row in rows) > len(rows):
        has_header = all(0 < len(cell.split()) < SENTENCE_WORDS for cell in even[0]) and even[0][-1][-1] not in ".!?"
        return has_header and len(even) >= max(2, 0.8 * len(lines))
    sentences = sum(
        separator not in line and line.count(" ") >= SENTENCE_WORDS and line.rstrip().endswith(".") for line in lines
    )
    share = sum(len(separator.join(row)) for row in rows) / sum(map(len, lines))
    return share >= (0.8 if sentences > 2 else 0.5)


def _is_punctuated(line: str) -> bool:
    """Whether each comma or semicolon stands as it would in a sentence or a number."""
    return " " in line and "," not in _SENTENCE_COMMA.sub("", line.replace(";", ","))
