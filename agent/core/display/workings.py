"""A working in words, as the drawer, the terminal and the report all give it."""

import re
from collections.abc import Sequence

from agent.core.display.wording import counted, first_few
from agent.core.notation.numbers import format_number
from agent.core.records import Cell, Source, Working
from agent.core.records.workings import COUNT

MOST_NAMED = 3


def value_text(value: Cell) -> str:
    return format_number(value) if isinstance(value, int | float) else "blank" if value is None else value


def sentence(working: Working) -> str:
    """Such as "sum of payout over 511 rows of claims.csv, where line is Travel"."""
    if not working.sources:
        return working.label
    first, *others = working.sources
    opening = "count of" if working.label == COUNT else f"{working.label} {'in' if first.row_count == 1 else 'over'}"
    rest = first_few(list(map(rows_text, others)), 2, " and ")
    return f"{opening} {rows_text(first)}{_chosen_by(first.filters)}" + (f"; with {rest}" if rest else "")


def rows_text(source: Source) -> str:
    if source.row_count is None:
        return f"rows of {place(source)}"
    if source.row_count == 1 and source.rows:
        return f"row {source.rows[0]} of {place(source)}"
    return f"{'all ' * (source.row_count == source.table_rows)}{counted(source.row_count, 'row')} of {place(source)}"


def place(source: Source) -> str:
    if source.table_rows is None:
        return f"{source.table} in {source.file}" if source.file else source.table
    return f"{source.file or source.table}{f' (sheet {source.sheet})' if source.sheet else ''}"


def files_text(names: Sequence[str]) -> str:
    """Such as "a.csv and b.csv", "12 ledger files" or "a.csv and 11 other files"."""
    if len(names) <= MOST_NAMED:
        return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
    if len(kinds := {re.sub(r"\d+", "", name) for name in names}) == 1 and (
        kind := re.match(r"[^\W_]{3,}", kinds.pop())
    ):
        return counted(len(names), f"{kind[0]} file")
    return f"{names[0]} and {counted(len(names) - 1, 'other file')}"


def stages(source: Source) -> list[str]:
    """Such as "1,500 rows", "1,113 where status is paid" and "511 where line is Travel"."""
    if source.table_rows is None:  # A database applies its conditions at once, and the sentence gives them.
        return [rows_text(source)]
    texts = [counted(source.table_rows, "row")]
    for words, count in zip(source.filters, source.filter_counts, strict=False):
        says_count = words.startswith((f"the {count:,} rows", f"the first {count:,} rows", f"the last {count:,} rows"))
        is_whole = says_count or (count == 1 and words.startswith("the row "))
        texts.append(words if is_whole else f"{count:,} {'in' if _is_a_cut(words) else 'where'} {words}")
    return texts


def verdict(working: Working) -> str:
    if working.on_page:
        return "✓ on the page"
    return "✓ recomputed" if working.recomputed else "trail lost" if working.lost else "not recomputed"


def lines(working: Working, depth: int = 0) -> list[tuple[int, str]]:
    """The working as lines of text, each with how far to indent it."""
    text = [(depth, f"{value_text(working.value)} = {sentence(working)} ({verdict(working)})")]
    for source in (each for each in working.sources if each.filter_counts):
        name = f"{place(source)}: " if working.sources[1:] else ""
        text.append((depth + 1, name + " → ".join(stages(source))))
    text += [(depth + 1, note) for note in working.notes]
    return text + [line for part in working.parts for line in lines(part, depth + 1)]


def _chosen_by(filters: list[str]) -> str:
    if any(map(_is_a_cut, filters)):
        return f": {', then '.join(each if _is_a_cut(each) else f'where {each}' for each in filters)}"
    conditions = [f"({each})" if " or " in each and filters[1:] else each for each in filters]
    return f", where {' and '.join(conditions)}" if filters else ""


def _is_a_cut(words: str) -> bool:
    """Whether a filter names its rows ("the 5 rows with…") and not a condition on them."""
    return words.startswith("the ") and not words.startswith("the other table")
