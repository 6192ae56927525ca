"""Warns when a filter names a value that its column does not hold."""

import ast
import operator
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionDtype
from pandas.core.strings.accessor import StringMethods

from agent.core.notation.totals import is_bare_total_label
from agent.core.syntax_trees import name_of
from agent.sandbox.child.checks.hooks import CheckedStep, column_name, examples, hook

MOST_TYPED_VALUES = 100
SAMPLED_ROWS = 2_000
CANDIDATES = 5_000
# Looking for these is a check on the data, and finding none is good news.
SENTINELS = {0, 1, "", "-", "?", "na", "n/a", "nan", "none", "null", "unknown"}


def install() -> None:
    for owner in (pd.Series, pd.Index):
        hook(owner, "_cmp_method", _check_comparison)
        hook(owner, "isin", _check_membership)  # `query` compares text this way
    for name in ("contains", "startswith", "endswith", "match", "fullmatch"):
        hook(StringMethods, name, _check_pattern)
    hook(pd.Series, "get", _check_lookup)
    hook(pd.Series, "reindex", _check_reordering)


def check_row_by_row(step: CheckedStep) -> None:
    """Checks comparisons such as `row["status"] == "paid"`, which Python makes without pandas."""
    judged = {subject[1] for subject in (*step.harmless, *step.warnings) if isinstance(subject, tuple)}
    for node in step.nodes:
        match node:
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [ast.Constant(str(value))]) if value not in judged:
                name = _column_in(step, left)
                columns = step.columns_named(name)
                if len(columns) == 1 and columns[0].dtype == "str" and not _is_rewritten(step, name):
                    step.line = node.lineno
                    if _needs_check(step, columns[0], value) and not _is_precaution(value):
                        _warn_if_absent(step, columns[0], value, columns[0].eq(value).any())


def _column_in(step: CheckedStep, node: ast.AST) -> str:
    match node:
        case ast.Attribute(column, "values") | ast.Subscript(slice=column):
            return _column_in(step, column)
        case ast.Name(name):  # the parameter of a function that is applied to a column
            while node in step.parents:
                match node := step.parents[node]:
                    case ast.Call(ast.Attribute(column, "apply" | "map"), [ast.Lambda(ast.arguments(args=[first]))]):
                        return _column_in(step, column) if first.arg == name else ""
            return ""
    return name_of(node)


def _is_rewritten(step: CheckedStep, column: str) -> bool:
    stored = (getattr(step.parents[node], "ctx", getattr(node, "ctx", None)) for node in step.mentions[column])
    return any(isinstance(context, ast.Store) for context in stored) or bool(step.tokens & {"assign", "replace"})


def _check_comparison(step: CheckedStep, result: Any, column: pd.Series, value: object, comparison: Any) -> None:
    if comparison is operator.eq and _needs_check(step, column, value):
        _warn_if_absent(step, column, value, result.any())
    elif comparison is operator.ne and _needs_check(step, column, value) and not _is_precaution(value):
        _warn_if_absent(step, column, value, not result.all())


def _check_membership(step: CheckedStep, result: Any, column: pd.Series, values: Any, *_: Any, **__: Any) -> None:
    if (
        isinstance(values, list | tuple | set | np.ndarray)
        and len(values) <= MOST_TYPED_VALUES
        and column.dtype.kind != "M"
    ):
        typed = [value for value in values if _needs_check(step, column, value)]
        held = set(_sampled_values(column)) if typed else set()
        if not held.issuperset(typed):
            held = set(column[result].unique())
        for value in typed:
            _warn_if_absent(step, column, value, value in held, list(values) if held else [])


def _check_lookup(step: CheckedStep, _: Any, totals: pd.Series, key: object, *__: Any, **___: Any) -> None:
    """Checks `counts.get("yes", 0)`, which hides a wrong label behind its default."""
    if step.direct and isinstance(key, str) and _needs_check(step, totals.index, key):
        _warn_if_absent(step, totals.index, key, key in totals.index)


def _check_reordering(step: CheckedStep, result: pd.Series, totals: pd.Series, *_: Any, **__: Any) -> None:
    if step.direct and len(result) and not result.index.isin(totals.index).any():
        _check_lookup(step, result, totals, result.index[0])


def _check_pattern(step: CheckedStep, result: Any, text: Any, pat: object, *_: Any, **__: Any) -> None:
    """Warns of a text search only for a near miss, since a search that finds nothing is often the answer."""
    column = text._orig
    if not (isinstance(pat, str) and re.fullmatch(r"\w[\w |]+\w", pat) and _needs_check(step, column, pat)):
        return
    if result.any():
        step.harmless.add((step.line, pat))
        return
    held, words = _candidates(column), pat.casefold().split("|")
    near = next((value for value in held if any(word in str(value).casefold() for word in words)), _nearest(pat, held))
    if near is not None and pat not in str(near):
        step.warn((step.line, pat), f"No value of {column_name(column)} matches {pat!r}. The nearest is {near!r}.")


def _needs_check(step: CheckedStep, column: pd.Series | pd.Index, value: object) -> bool:
    """Whether the value was typed. One from the data, as in a loop over another table's keys, may be absent."""
    if not isinstance(value, str | int) or value not in step.tokens or (step.line, value) in step.harmless:
        return False
    if isinstance(column, pd.Index) and column.name is None:  # most often the names of columns
        return False
    if isinstance(value, str):
        return _folded(value) not in SENTINELS
    return value not in SENTINELS or (column.dtype == "str" and column.name in step.tokens)  # 1 for "Yes"


def _warn_if_absent(step: CheckedStep, column: pd.Series, value: Any, found: bool, asked: Sequence[Any] = ()) -> None:
    """Warns unless the value was found. `asked` is the list that it came in, if any of that list was found."""
    subject = (step.line, value)
    if found:
        step.harmless.add(subject)  # in a loop over groups, one that holds it is enough
    if found or subject in step.warnings or not len(column) or not _picks_rows(step, column, value):
        return
    held = _sampled_values(column)
    if _folded(value) not in map(_folded, held):  # the usual slip needs no look at every row
        held = _candidates(column)
    if not held or isinstance(held[0], np.dtype | ExtensionDtype) or value in getattr(column.dtype, "categories", ()):
        return
    near = _nearest(value, held)
    if _only_this_subset_lacks(step, column, value, held) or _is_one_of_many_spellings(value, near, asked, held):
        step.harmless.add(subject)
        return
    advice = f"It holds {examples(pd.Series(held))}." if near is None else f"The nearest is {near!r}."
    step.warn(subject, f"No row has {value!r} in {column_name(column)}. {advice}")


def _picks_rows(step: CheckedStep, column: pd.Series, value: str | int) -> bool:
    """Whether the test is on a table's values, and not on a length, a count, or a label that the code made."""
    sources = step.columns_named(column.name)
    if isinstance(value, str):
        places = [step.parents[node] for node in step.mentions.get(value, ())]
        return bool(sources) or len(places) < 2 or all(isinstance(place, ast.Compare) for place in places)
    is_measure_of_text = column.dtype != "str" and all(source.dtype == "str" for source in sources)
    return column.name in ("year", "Year") or (bool(sources) and not is_measure_of_text)


def _is_one_of_many_spellings(value: Any, near: Any, asked: Sequence[Any], held: list[Any]) -> bool:
    """Whether it is in a list such as ["yes", "y", "true"], most of which is not expected to match."""
    if near is not None:
        return near in asked and near != value
    return sum(other not in held for other in asked) > len(asked) / 2


def _only_this_subset_lacks(step: CheckedStep, column: pd.Series, value: Any, held: list[Any]) -> bool:
    """Whether the whole table has the value, in a column that was not changed since, say to lower case."""
    wholes = step.columns_named(column.name)
    return any(len(column) < len(whole) and whole.eq(value).any() and whole.isin(held[:20]).any() for whole in wholes)


def _sampled_values(column: pd.Series) -> list[Any]:
    return pd.Series(column).iloc[:: max(len(column) // SAMPLED_ROWS, 1)].dropna().unique().tolist()


def _candidates(column: pd.Series) -> list[Any]:
    """The column's distinct values, or as many as are worth comparing."""
    return pd.Series(column.unique()[:CANDIDATES]).dropna().tolist()


def _is_precaution(value: object) -> bool:
    """Whether it labels a total, which code may leave out in case there is one."""
    return is_bare_total_label(str(value))


def _folded(value: object) -> str:
    return str(value).strip().casefold()


def _nearest(value: Any, held: list[Any]) -> Any:
    if isinstance(value, int) and held and all(isinstance(other, int | float) for other in held):
        return min(held, key=lambda other: abs(other - value))
    wanted, folded = _folded(value), {_folded(other): other for other in held}
    if wanted in folded:
        return folded[wanted]
    close = get_close_matches(wanted, folded, n=1, cutoff=0.7) or [text for text in folded if text.startswith(wanted)]
    return folded[close[0]] if close else None
