"""Warns when a filter names a value that its column does not hold."""

import operator
import re
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionDtype
from pandas.core.strings.accessor import StringMethods

from agent.sandbox.checks.watch import Watch, after, column_name, examples

MOST_TYPED_VALUES = 100
GLANCE = 2_000
CANDIDATES = 5_000
# Looking for these is a check on the data, and finding none is good news.
SENTINELS = {0, 1, "", "-", "?", "na", "n/a", "nan", "none", "null", "unknown"}


def install() -> None:
    for owner in (pd.Series, pd.Index):
        after(owner, "_cmp_method", _check_comparison)
        after(owner, "isin", _check_membership)  # `query` compares text this way
    for name in ("contains", "startswith", "endswith", "match", "fullmatch"):
        after(StringMethods, name, _check_pattern)


def _check_comparison(watch: Watch, result: Any, column: pd.Series, value: object, comparison: Any) -> None:
    if comparison in (operator.eq, operator.ne) and _is_typed(watch, value) and _is_open(watch, value):
        found = result.any() if comparison is operator.eq else not result.all()
        _judge(watch, column, value, found, [value])


def _check_membership(watch: Watch, result: Any, column: pd.Series, values: Any, *_: Any, **__: Any) -> None:
    if isinstance(values, list | tuple | set) and len(values) <= MOST_TYPED_VALUES and column.dtype.kind != "M":
        typed = [value for value in values if _is_typed(watch, value) and _is_open(watch, value)]
        held = set(_glance(column)) if typed else set()
        if not held.issuperset(typed):
            held = set(column[result].unique())
        for value in typed:
            _judge(watch, column, value, value in held, list(values) if held else [value])


def _check_pattern(watch: Watch, result: Any, text: Any, pat: object, *_: Any, **__: Any) -> None:
    """Only for a near miss, since a search that finds nothing is often the answer."""
    if isinstance(pat, str) and pat in watch.words and re.fullmatch(r"\w[\w ]+", pat):
        column, subject = text._orig, ("pattern", text._orig.name, pat)
        if result.any():
            watch.cleared.add(subject)
        elif subject not in watch.warnings and subject not in watch.cleared:
            held = _candidates(column)
            near = next((value for value in held if pat.casefold() in str(value).casefold()), None) or nearest(
                pat, held
            )
            if near is not None and pat not in str(near):
                watch.warn(subject, f"No value of {column_name(column)} matches {pat!r}. The nearest is {near!r}.")


def _is_typed(watch: Watch, value: object) -> bool:
    """A value that came from the data, as in a loop over another table's keys, may well be absent."""
    if not isinstance(value, str | int) or value not in watch.words:
        return False
    return (value.strip().casefold() if isinstance(value, str) else value) not in SENTINELS


def _is_open(watch: Watch, value: object) -> bool:
    return (watch.line, value) not in watch.cleared


def _judge(watch: Watch, column: pd.Series, value: Any, found: bool, asked: list[Any]) -> None:
    subject = (watch.line, value)
    if found:
        watch.cleared.add(subject)  # in a loop over groups, one that holds it is enough
    if subject in watch.cleared or subject in watch.warnings or not len(column):
        return
    if isinstance(value, int) and not _is_code(watch, column):
        return
    held = _candidates(column)
    if not held or isinstance(held[0], np.dtype | ExtensionDtype) or value in getattr(column.dtype, "categories", ()):
        return
    near = nearest(value, held)
    if _only_this_subset_lacks(watch, column, value, held) or (near in asked and near != value):
        watch.cleared.add(subject)
        return
    advice = f"It holds {examples(pd.Series(held))}." if near is None else f"The nearest is {near!r}."
    watch.warn(subject, f"No row has {value!r} in {column_name(column)}. {advice}")


def _is_code(watch: Watch, column: pd.Series) -> bool:
    """Whether a whole number picks rows of a table by id or year, and is not a test on something computed."""
    return any(column.name in table.columns for table in watch.tables.values()) or column.name in ("year", "Year")


def _only_this_subset_lacks(watch: Watch, column: pd.Series, value: Any, held: list[Any]) -> bool:
    """The value is right if the whole table has it, unless the column was changed since, say to lower case."""
    wholes = [table[column.name] for table in watch.tables.values() if column.name in table.columns]
    return any(len(column) < len(whole) and whole.eq(value).any() and whole.isin(held[:20]).any() for whole in wholes)


def _glance(column: pd.Series) -> list[Any]:
    return pd.Series(column).iloc[:: max(len(column) // GLANCE, 1)].dropna().unique().tolist()


def _candidates(column: pd.Series) -> list[Any]:
    """The column's distinct values, or as many as are worth comparing."""
    return pd.Series(column.unique()[:CANDIDATES]).dropna().tolist()


def nearest(value: Any, held: list[Any]) -> Any:
    if isinstance(value, int) and held and all(isinstance(other, int | float) for other in held):
        return min(held, key=lambda other: abs(other - value))
    wanted, folded = str(value).strip().casefold(), {str(other).strip().casefold(): other for other in held}
    if wanted in folded:
        return folded[wanted]
    close = get_close_matches(wanted, folded, n=1, cutoff=0.7) or [text for text in folded if text.startswith(wanted)]
    return folded[close[0]] if close else None
