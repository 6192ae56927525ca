"""Words a database's catalog for the model, in the room that there is."""

import re
from collections.abc import Sequence

from agent.core.records.sources import SourceTable

COMMENT_CHARACTERS = 200


def describe_catalog(tables: Sequence[SourceTable], question: str, characters: int, quote: str = '"') -> str:
    """Every table in full, if they fit. Else their names, and in full those that the question seems to be about."""
    entries = {table.full_name: describe_table(table, quote) for table in tables}
    if len(whole := "\n".join(entries.values())) <= characters:
        return whole or "It has no tables that this account can read."
    ranked = sorted(tables, key=lambda table: -_relevance(table, question))
    names = _fitting([_table_name(table, quote) for table in ranked], characters - 150)
    more = f", and {len(tables) - len(names):,} more" if len(names) < len(tables) else ""
    listing = f"Tables: {', '.join(sorted(names))}{more}.\nCall describe_source for the columns of those that you need."
    likely = [entries[table.full_name] for table in ranked[:8] if _relevance(table, question) >= 0.5]
    return "\n".join([listing, *_fitting(likely, characters - len(listing))])


def describe_table(table: SourceTable, quote: str = '"') -> str:
    def listed(names: Sequence[str]) -> str:
        return ", ".join(_name(name, quote) for name in names)

    size = "" if table.estimated_rows is None else f" (~{float(f'{table.estimated_rows:.2g}'):,.0f} rows)"
    columns = (f"{_name(each.name, quote)} {each.type:.200}".strip() + _comment(each.comment) for each in table.columns)
    keys = [
        f"({listed(key.columns)}) -> {key.references}({listed(key.referenced_columns)})".removesuffix("()")
        if key.references
        else f"primary key ({listed(key.columns)})"
        for key in table.keys
    ]
    return "; ".join([f"{_table_name(table, quote)}{size}{_comment(table.comment)}: {', '.join(columns)}", *keys])


def matching(tables: Sequence[SourceTable], wanted: str) -> list[SourceTable]:
    """The table of that name; or else those with the word in their name, their comment or a column's name."""
    word = re.sub(r'["`\[\]]', "", wanted).strip().casefold()
    if exact := [table for table in tables if word in (table.name.casefold(), table.full_name.casefold())]:
        return exact
    by_name = [table for table in tables if word in table.full_name.casefold()]
    texts = ((table, " ".join([table.comment, *(column.name for column in table.columns)])) for table in tables)
    return by_name or [table for table, text in texts if word in text.casefold()]


def _relevance(table: SourceTable, question: str) -> float:
    """The share of the words in its name that the question has."""
    words = _words(table.name)
    return len(words & _words(question[:2000])) / (len(words) or 1)


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", text.casefold())}


def _fitting(texts: Sequence[str], characters: int) -> list[str]:
    return [text for text in texts if (characters := characters - len(text) - 2) >= 0]


def _table_name(table: SourceTable, quote: str) -> str:
    return ".".join(_name(part, quote) for part in (table.schema_name, table.name) if part)


def _name(name: str, quote: str) -> str:
    """The name as a query must write it."""
    return name if re.fullmatch(r"[a-z_][a-z\d_]*", name) else f"{quote}{name.replace(quote, quote * 2)}{quote}"


def _comment(comment: str) -> str:
    return f" /* {' '.join(comment.split())[:COMMENT_CHARACTERS]} */" if comment.strip() else ""
