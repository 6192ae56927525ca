"""Puts values, columns and conditions into plain words."""

import datetime as dt
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agent.core.display.wording import first_few
from agent.core.notation.numbers import format_number
from agent.core.records.workings import COUNT
from agent.sandbox.child.cells import cell
from agent.sandbox.child.workings.origins import (
    BOTH,
    COMPARISON,
    POWER,
    PRODUCT,
    SUM,
    WHOLE,
    Column,
    Computed,
    Copied,
    Filter,
    Link,
    Modelled,
    Statistic,
    Stored,
    Summarised,
    Typed,
    Words,
)

MOST_LISTED = 5
MOST_CHARACTERS = 240
UNNAMED = "a computed value"


def said(value: Any) -> str:
    """A value as a filter or a formula would state it."""
    if isinstance(value, pd.Interval):
        first, last = "from" if value.closed_left else "over", "up to" if value.closed_right else "to under"
        return f"{first} {said(value.left)} {last} {said(value.right)}"
    if isinstance(value, Collection) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0:
        names = [said(part) for part, _ in zip(value, range(MOST_LISTED), strict=False)]
        return first_few(names, MOST_LISTED, total=len(value))
    if isinstance(value, dt.timedelta):
        return str(pd.Timedelta(value)).removesuffix(" 00:00:00")
    match cell(value):
        case None:
            return "blank"
        case bool(truth):
            return str(truth).lower()
        case int(whole) if abs(whole) < 10_000:  # It may be a year or a code.
            return str(whole)
        case int(number) | float(number):
            short = f"{number:,.10g}"
            return short if len(short.partition(".")[2]) <= 4 and "e" not in short else format_number(number)
        case text:
            return shortened(text or "empty")


def shortened(text: str) -> str:
    return text if len(text) <= MOST_CHARACTERS else f"{text[:MOST_CHARACTERS]}…"


def phrase(wording: str, parts: Sequence[Words], binding: int = WHOLE) -> Words:
    """Fills the wording in, with brackets around each part that binds less tightly than it does."""
    texts = [
        f"({part.text})" if part.binding < _binding_needed(wording, at, binding) else part.text
        for at, part in enumerate(parts)
    ]
    formulas = dict.fromkeys(formula for part in parts for formula in part.formulas)
    return Words(shortened(wording.format(*texts)), tuple(formulas), binding, is_formula=True)


def _binding_needed(wording: str, at: int, binding: int) -> int:
    """How tightly a part must bind to do without brackets: a − (b − c) needs them, and a + (b + c) does not."""
    field = f"{{{at}}}"
    if binding == POWER:
        return WHOLE
    if f"÷ {field}" in wording:
        return max(binding, POWER)
    return max(binding, PRODUCT) if f"− {field}" in wording or f"{field} ÷" in wording else binding


def literal(text: str) -> str:
    """Text that can be part of a wording."""
    return text.replace("{", "{{").replace("}", "}}")


def is_one_of(subject: Words, values: Collection[Any]) -> Words:
    first = next(iter(values), None)
    verb = "is one of" if len(values) > 1 else "is in" if isinstance(first, pd.Period) else "is"
    return phrase(f"{{0}} {verb} {{1}}", [subject, Words(said(values))], COMPARISON)


def negated(words: Words) -> Words:
    if words.binding == COMPARISON:
        for plain, opposite in ((" is not ", " is "), (" is ", " is not "), (" contains ", " does not contain ")):
            if words.text.count(plain) == 1:
                return replace(words, text=words.text.replace(plain, opposite))
    return replace(phrase("not {0}", [words]), binding=COMPARISON)


def summary(statistic: Statistic, inputs: Sequence[Column]) -> Words:
    if statistic.name == "size":
        return Words(COUNT)
    wording = statistic.wording
    if inputs[0].values.dtype.kind == "M":
        wording = wording.replace("highest", "latest").replace("lowest", "earliest")
    return replace(phrase(wording, [describe_all(inputs)]), is_formula=False)


def describe(column: Column) -> Words:
    """What a column holds: its name in the file, the name that the code gave its formula, or that formula."""
    column.words = column.words or _described(column)
    return column.words


def describe_all(columns: Sequence[Column]) -> Words:
    each = list(dict.fromkeys(map(describe, columns)))
    return each[0] if len(each) == 1 else Words(said([words.text for words in each]), binding=BOTH)


def as_condition(column: Column) -> Words:
    words = describe(column)
    return words if words.binding <= COMPARISON else phrase("{0} is true", [words], COMPARISON)


def filters_of(condition: Column) -> list[Filter]:
    """A filter for each part of a condition that is joined by "and"."""
    match condition.origin:
        case Copied([Link(inner, None)]) if inner.values.dtype == condition.values.dtype:
            if describe(inner) == describe(condition):
                return filters_of(inner)
        case Computed("and", operands=[Link(left, None), Link(right, None)]):
            return filters_of(left) + filters_of(right)
    return [Filter(as_condition(condition), condition.values.to_numpy(bool, na_value=np.False_))]


def _described(column: Column) -> Words:
    name = column.values.name
    own = Words(UNNAMED if name is None else said(name))
    match column.origin:
        case Stored():
            return own
        case Typed() if column.is_scalar:
            text = said(column.at(0))
            return Words(text, binding=SUM if text.startswith("-") else WHOLE)
        case Copied([*links]) if 0 < len(links) <= 100:
            inner = describe_all([link.column for link in links])
            is_renamed = isinstance(name, str) and all(link.column.values.name != name for link in links)
            if not (is_renamed and inner.is_formula) or inner.binding <= COMPARISON or column.is_scalar:
                is_vague = inner.text == UNNAMED or len({describe(link.column) for link in links}) > 1
                return own if is_vague and name is not None else inner
            return Words(own.text, (*inner.formulas, f"{own.text} = {inner.text}"))
        case Computed("invert", operands=[Link(inner)]):
            return negated(as_condition(inner))
        case Computed("assign"):
            return own
        case Computed(wording="{0}", operands=[first, *_]):
            return _operand(first.column) if not column.is_scalar else describe(first.column)
        case Computed(_, wording, operands, _, binding):
            word = as_condition if binding <= BOTH else describe if column.is_scalar else _operand
            return phrase(wording, [word(link.column) for link in operands], binding)
        case Summarised(statistic, inputs):
            return summary(statistic, inputs)
        case Modelled(model):
            return Words(f"result of {model}")
    return own


def _operand(column: Column) -> Words:
    """A lone value that was itself worked out is given with what it is: "789.95 (mean of amount)"."""
    words = describe(column)
    if not column.is_scalar or isinstance(column.origin, Typed):
        return words
    value = said(column.at(0))
    return Words(value if words.text in (UNNAMED, value) else f"{value} ({words.text})", words.formulas)
