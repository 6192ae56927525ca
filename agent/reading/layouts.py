"""Compares the columns of two tables: which are the same, which may have been renamed, and which cannot be mixed."""

import re
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from agent.core.notation.currencies import CURRENCY, CURRENCY_NAMES
from agent.core.notation.scales import stated_scales
from agent.core.records import Column, Table

_KINDS = {"integer": "numbers", "number": "numbers", "date": "dates", "datetime": "dates", "boolean": "true or false"}


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """A column's name without its case and spacing, which people change without meaning anything."""
    return " ".join(name.replace("_", " ").casefold().split())


def kind_of(column: Column) -> str | None:
    """What it holds, in a word. None if it is blank, and so may be anything."""
    return None if column.type == "empty" else _KINDS.get(column.type, "text")


def unit_clash(known: Column, other: Column) -> str | None:
    """Why the other's numbers cannot be set beside the known column's, if they cannot."""
    if not kind_of(known) == kind_of(other) == "numbers":
        return None
    ours, theirs = _unit(known), _unit(other)
    if ours != theirs and ((ours and theirs) or "%" in (known.unit, other.unit)):
        return f"{other.name} is in {theirs or 'plain numbers'}, not {ours or 'plain numbers'}"
    if known.name != other.name and stated_scales(known.name) != stated_scales(other.name):
        return f"{other.name} is on another scale than {known.name}"
    return None


def candidates_for(missing: Column, known: Sequence[Column], table: Table, taken: Collection[str] = ()) -> list[Column]:
    """The table's columns that may be a known one under a new name, the likeliest first."""
    names = {folded(column.name) for column in known} | set(map(folded, taken))
    place = [column.name for column in known].index(missing.name)

    def likeness(column: Column) -> tuple[object, ...]:
        alike = SequenceMatcher(None, folded(missing.name), folded(column.name)).ratio()
        return bool(set(column.values) & set(missing.values)), alike > 0.6, table.columns.index(column) == place, alike

    unknown = (column for column in table.columns if folded(column.name) not in names)
    same_kind = (column for column in unknown if kind_of(missing) in (None, kind_of(column)))
    return sorted(same_kind, key=likeness, reverse=True)


def _unit(column: Column) -> str | None:
    """Its unit, or the currency in its name, with one sign for each currency."""
    named = re.search(rf"(?<![A-Za-z]){CURRENCY}(?![A-Za-z])", column.name.upper())
    unit = column.unit or (named[0] if named else None)
    signs = (sign for sign, names in CURRENCY_NAMES.items() if unit and re.fullmatch(names, unit.lower()))
    return unit if unit in ("CNY", "RMB") else next(signs, unit)
