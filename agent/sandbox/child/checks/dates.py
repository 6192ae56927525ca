"""Warns when a filter on typed dates selects no rows, or a period that the data covers only in part."""

import ast
import datetime as dt
import operator
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.core.indexes.accessors import Properties

from agent.core.syntax_trees import called_name
from agent.sandbox.child.checks.hooks import CheckedStep, column_name, hook

Column: TypeAlias = pd.Series | pd.Index

UNITS = ("year", "quarter", "month")
SIGNS = {operator.eq: "", operator.ge: "from ", operator.gt: "after ", operator.le: "up to ", operator.lt: "before "}
STARTS, ENDS = (operator.ge, operator.gt), (operator.le, operator.lt)
TOTALS = {"sum", "mean", "median", "agg", "pivot_table"}
PARTS_KEPT = 4
# Days or weeks without a row are common between the first date and the last. A whole month is not.
LONGEST_GAP = pd.Timedelta(days=26)
LEAST_MISSING, SHORTEST_MISSING = 0.15, pd.Timedelta(days=10)  # of a period, for a warning that it is incomplete


@dataclass(frozen=True)
class DatePart:
    """The dates themselves, or something taken from them, such as their months."""

    values: Column
    dates: Column
    unit: str = ""
    take: Callable[[pd.Series], Any] = lambda dates: dates


@dataclass(frozen=True)
class Condition:
    part: DatePart
    compare: Callable[[Any, Any], Any]
    value: Any
    mask: Any = None

    def __str__(self) -> str:
        unit = f"{self.part.unit} " if self.part.unit in UNITS else ""
        return f"{SIGNS.get(self.compare, '')}{unit}{_day(self.value)}"


def install() -> None:
    """Hooks date filters. It must precede `filters.install`, whose check skips what is judged here."""
    for name in ("_delegate_property_get", "_delegate_method"):
        hook(
            Properties, name, lambda step, part, of, *how, **options: _remember(step, part, of._parent, *how, **options)
        )
    for name in (*UNITS, "date", "strftime", "to_period"):
        hook(pd.DatetimeIndex, name, partial(_remember_from_index, name))
    for owner in (pd.Series, pd.Index):
        hook(owner, "_cmp_method", _check_comparison)
        hook(owner, "isin", _check_membership)
    for index in (pd.DatetimeIndex, pd.PeriodIndex):
        hook(index, "slice_indexer", _check_slice)
    hook(pd.DatetimeIndex, "get_loc", _check_label)


def _remember(step: CheckedStep, values: Column, dates: Column, name: str, *arguments: Any, **options: Any) -> None:
    def take(whole: pd.Series) -> Any:
        taken = getattr(whole.dt, name)
        return taken(*arguments, **options) if callable(taken) else taken

    if name in (*UNITS, "date", "strftime", "to_period", "month_name"):
        step.state.setdefault(DatePart, deque(maxlen=PARTS_KEPT)).append(DatePart(values, dates, name, take))


def _remember_from_index(
    name: str, step: CheckedStep, values: pd.Index, dates: pd.Index, *how: Any, **options: Any
) -> None:
    if step.direct:
        _remember(step, values, dates, name, *how, **options)


def _date_part(step: CheckedStep, column: Column, value: object) -> DatePart | None:
    for part in step.state.get(DatePart, ()):
        may_be_stored = part.unit in UNITS and column.dtype == part.values.dtype  # as a column of its own
        if column is part.values or (may_be_stored and np.may_share_memory(column, part.values)):
            return part
    is_text_date = isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value) and column.dtype == "str"
    is_dates = column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype)
    return DatePart(column, column) if is_dates or is_text_date else None


def _check_comparison(step: CheckedStep, mask: Any, column: Column, value: object, compare: Any) -> None:
    is_one_value = isinstance(value, str | int | dt.date | pd.Period | np.datetime64)
    if not (is_one_value and compare in SIGNS and (part := _date_part(step, column, value))):
        return
    step.harmless.add((step.line, value))
    this = Condition(part, compare, value, np.asarray(mask))
    last, line = step.state.pop((Condition, part.dates.name), (None, 0))
    if last and (_enclose(last, this) or _enclose(this, last) or (line == step.line and _name_a_period(last, this))):
        step.warnings.pop(_subject(step, line, last), None)
        step.warnings.pop(("in part", *_subject(step, line, last)), None)
        is_chained = len(last.mask) != len(this.mask)
        _warn_if_empty(step, (this.mask if is_chained else last.mask & this.mask).any(), last, this)
    elif last and line == step.line and _are_opposed(last, this):
        step.warnings.pop(_subject(step, line, last), None)
    else:
        step.state[Condition, part.dates.name] = this, step.line
        _warn_if_empty(step, this.mask.any(), this)


def _check_membership(step: CheckedStep, mask: Any, column: Column, values: Any, *_: Any, **__: Any) -> None:
    if isinstance(values, list | tuple | range) and values and (part := _date_part(step, column, None)):
        step.harmless.update((step.line, value) for value in values)
        _warn_if_empty(step, mask.any(), Condition(part, pd.Series.isin, list(values)))


def _check_slice(step: CheckedStep, rows: Any, index: pd.Index, start: Any = None, end: Any = None, *_: Any) -> None:
    bounds = [(operator.ge, start), (operator.le, end)]
    if conditions := [Condition(DatePart(index, index), *bound) for bound in bounds if bound[1] is not None]:
        _warn_if_empty(step, len(index[rows]) > 0, *conditions)


def _check_label(step: CheckedStep, rows: Any, index: pd.DatetimeIndex, label: object) -> None:
    """Checks `loc["2026-03"]`, which gives no rows and no error if the dates are unsorted."""
    if isinstance(label, str) and not isinstance(rows, int):
        period = pd.Period(label)
        _check_slice(step, rows, index, period.start_time, period.end_time.floor("s"))


def _enclose(start: Condition, end: Condition) -> bool:
    if start.compare not in STARTS or end.compare not in ENDS or start.part.unit != end.part.unit:
        return False
    first, last = (each.value if each.part.unit in UNITS else _timestamp(each.value) for each in (start, end))
    return bool(first < last or (first == last and (start.compare, end.compare) == (operator.ge, operator.le)))


def _name_a_period(one: Condition, other: Condition) -> bool:
    units = {one.part.unit, other.part.unit}
    return one.compare is other.compare is operator.eq and units in ({"year", "month"}, {"year", "quarter"})


def _are_opposed(one: Condition, other: Condition) -> bool:
    """Whether one is a start and the other an end. If they enclose nothing, they seek rows outside a period."""
    return (one.compare in STARTS and other.compare in ENDS) or (one.compare in ENDS and other.compare in STARTS)


def _subject(step: CheckedStep, line: int, *conditions: Condition) -> tuple[object, ...]:
    name = conditions[0].part.dates.name  # in `groupby.apply`, this is the group's
    return line, name if name in step.tokens else None, *map(str, conditions)


def _warn_if_empty(step: CheckedStep, found: bool, *conditions: Condition) -> None:
    subject = _subject(step, step.line, *conditions)
    if found:
        step.harmless.add(subject)  # in a loop over groups, one that holds such a date is enough
        _warn_if_partial(step, ("in part", *subject), conditions)
    if subject in step.harmless or subject in step.warnings or not any(_is_typed(step, c.value) for c in conditions):
        return
    is_open_ended = len(conditions) == 1 and conditions[0].compare in (*STARTS, *ENDS)
    if is_open_ended and not _totals_rows(step):
        step.harmless.add(subject)
        return
    filtered = conditions[0].part.dates
    dates = _whole_column(step, filtered)
    if pd.isna(first := dates.min()):
        return
    last = dates.max()
    if _is_short_gap(conditions, first, last) or (dates is not filtered and _selects_any(conditions, dates)):
        step.harmless.add(subject)
        return
    held = f"{'It is text, which runs' if dates.dtype == 'str' else 'Its dates run'} from {_day(first)} to {_day(last)}"
    asked = " and ".join(map(str, conditions))
    step.warn(subject, f"The filter on {column_name(dates)} ({asked}) selects no rows. {held}.")


def _warn_if_partial(step: CheckedStep, subject: tuple[object, ...], conditions: tuple[Condition, ...]) -> None:
    """Warns if the rows of a period are totalled while the data starts well after it does, or ends well before."""
    if subject in step.warnings or subject in step.harmless or not all(_is_typed(step, c.value) for c in conditions):
        return
    step.harmless.add(subject)
    if conditions[0].part.dates.name not in step.tokens:  # one group's dates, which need not span the period
        return
    if (
        conditions[0].part.dates.dtype.kind != "M"
        or not (period := _period(step, conditions))
        or not _totals_rows(step)
    ):
        return
    dates, (start, end) = _whole_column(step, conditions[0].part.dates), period
    first, last = _timestamp(dates.min()), _timestamp(dates.max())
    missing = max(first - start, pd.Timedelta(0)) + max(end - last, pd.Timedelta(0))
    allowed = max((end - start) * LEAST_MISSING, SHORTEST_MISSING)
    # Monthly figures that are dated the 1st cover their months, so the usual step between dates is not missing.
    if missing > allowed and missing - pd.Series(dates.unique()).sort_values().diff().median() > allowed:
        step.harmless.remove(subject)
        step.warn(
            subject,
            f"The filter on {column_name(dates)} asks for {_day(start)} to {_day(end)}, but its dates run only from "
            f"{_day(first)} to {_day(last)}. Say that the period is covered in part.",
        )


def _period(step: CheckedStep, conditions: tuple[Condition, ...]) -> tuple[pd.Timestamp, pd.Timestamp] | None:
    """The start and end of the one stretch of time that the conditions ask for."""
    equal = {each.part.unit: each.value for each in conditions if each.compare is operator.eq}
    if len(conditions) == 2 and not equal and conditions[0].part.unit in ("", "date"):
        start, end = sorted(_timestamp(each.value) for each in conditions)
        return start, end
    if equal.keys() == {"year"} and not step.tokens & {"month", "quarter", "month_name"}:
        period = pd.Period(year=equal["year"], freq="Y")
    elif equal.keys() in ({"year", "month"}, {"year", "quarter"}):
        period = pd.Period(**equal, freq="M" if "month" in equal else "Q")
    elif equal.keys() in ({"to_period"}, {"strftime"}):
        period = pd.Period(*equal.values())
    else:
        return None
    return period.start_time, period.end_time


def _is_typed(step: CheckedStep, value: Any) -> bool:
    """Whether the code gives this value. A date built as `Timestamp(2026, 3, 1)` counts by its year."""
    if isinstance(value, list):
        return any(_is_typed(step, each) for each in value)
    return value in step.tokens or (not isinstance(value, int) and str(value)[:4] in re.findall(r"\d{4}", step.code))


def _totals_rows(step: CheckedStep) -> bool:
    """Whether the code totals rows. If it only lists or counts those beyond a date, finding none is good news."""
    assignments = (node for node in step.nodes if isinstance(node, ast.Assign))
    named = {ast.unparse(node.targets[0]): node.value for node in assignments}

    def is_mask(node: ast.expr) -> bool:
        node = named.get(ast.unparse(node), node)
        is_joined = isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd | ast.BitOr)
        is_test = called_name(node) in {"lt", "le", "gt", "ge", "isna", "duplicated"}
        return is_joined or is_test or isinstance(node, ast.Compare)

    return any(isinstance(n, ast.Attribute) and n.attr in TOTALS and not is_mask(n.value) for n in step.nodes)


def _is_short_gap(conditions: tuple[Condition, ...], first: Any, last: Any) -> bool:
    if not isinstance(first, pd.Timestamp) or any(each.part.unit not in ("", "date") for each in conditions):
        return False
    asked = [_timestamp(value) for each in conditions for value in np.ravel(each.value).tolist()]
    is_within = _timestamp(first) <= max(asked) and min(asked) <= _timestamp(last)
    return is_within and max(asked) - min(asked) <= LONGEST_GAP


def _whole_column(step: CheckedStep, dates: Column) -> Column:
    """The table's column, if these are some of its rows: one customer may well have no row in March."""
    wholes = step.columns_named(dates.name)
    longer = (whole for whole in wholes if len(whole) > len(dates) and whole.dtype == dates.dtype)
    return next((whole for whole in longer if whole.min() <= dates.min() and dates.max() <= whole.max()), dates)


def _selects_any(conditions: tuple[Condition, ...], dates: pd.Series) -> bool:
    return bool(np.logical_and.reduce([each.compare(each.part.take(dates), each.value) for each in conditions]).any())


def _timestamp(value: Any) -> pd.Timestamp:
    return value.start_time if isinstance(value, pd.Period) else pd.Timestamp(value).tz_localize(None)


def _day(value: object) -> str:
    if isinstance(value, list):
        return " or ".join(map(_day, value[:12]))
    return str(value.date() if isinstance(value, dt.datetime) else value)[:40]
