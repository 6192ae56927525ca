"""A page's part of a table as the cache keeps it, so that a long table is followed through its pages only once."""

from typing import Any

from agent.reading.documents.fragments import TableFragment
from agent.reading.documents.headings import Heading
from agent.reading.documents.words import Word


def fragment_to_json(fragment: TableFragment) -> dict[str, Any]:
    headings = [(each.text, each.columns.start, each.columns.stop, each.level) for each in fragment.headings]
    return vars(fragment) | {"headings": headings}


def fragment_from_json(fields: dict[str, Any]) -> TableFragment:
    restored: dict[str, Any] = {
        "headings": [Heading(text, range(start, stop), level) for text, start, stop, level in fields["headings"]],
        "extents": list(map(tuple, fields["extents"])),
        **{name: [Word(*line) for line in fields[name]] for name in ("above", "below", "page_top")},
    }
    return TableFragment(**fields | restored)
