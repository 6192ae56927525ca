"""Finds a name that is not taken, and finds names in a text."""

import re
from collections.abc import Container, Iterable, Iterator
from itertools import count


def numbered(name: str) -> Iterator[str]:
    """name, name_2, name_3, and so on."""
    yield name
    yield from (f"{name}_{number}" for number in count(2))


def unused_name(name: str, taken: Container[str]) -> str:
    return next(each for each in numbered(name) if each not in taken)


def holds_any(text: str, names: Iterable[str]) -> bool:
    """Whether one of the names stands in the text as whole words."""
    return any(name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in names)
