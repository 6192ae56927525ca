"""Checks a step's assumptions against the new files and results, and proposes values that would hold."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from agent.core.notation.numbers import format_number
from agent.core.notation.periods import NO_YEAR, Period, Span, add_months, months_between, period_of
from agent.core.records import Cell, Column, Step
from agent.core.records.routines import Assumption
from agent.core.records.runs import Repeat
from agent.engine.rerun.assuming import precision
from agent.engine.rerun.data import LATEST, Data, Tables, key_of
from agent.engine.rerun.labels import line_opening
from agent.footnotes.following import labelled_between
from agent.reading.layouts import kind_of, unit_clash
from agent.reading.stacks import SOURCE_FILE
from agent.reading.tables.wording import joined, quoted

_DAY = timedelta(days=1)
_AFTER_THE_END = timedelta(days=45)  # within which a typed day is taken for the day of the report
_MOST_PROPOSED = 100


@dataclass(frozen=True)
class Finding:
    reason: str | None = None  # why the assumption no longer holds
    proposal: Sequence[Cell] = ()


@dataclass
class Checker:
    tables: Tables
    repeat: Repeat
    results: Mapping[int, Step] = field(default_factory=dict)  # the new steps that worked

    def check(self, assumption: Assumption) -> Finding:
        if assumption.kind == "copied":
            return Finding(assumption.measure)
        if assumption.step is not None and assumption.step not in self.results:
            return Finding(
                f"Its code holds {_listed(assumption.values)}, from step {assumption.step}, which has no new result."
            )
        if assumption.kind in ("cell", "shown"):
            return _in_output(assumption, self.results[assumption.step or 0])
        if assumption.kind == "period" and self.repeat.dialect:
            source = str(self.repeat.call.input.get("source"))
            span = self.tables.stored_span(source, assumption.table, assumption.column)
            return _period(assumption, span, source) if span else Finding()
        if (data := self._data(assumption)) is None:
            return Finding(f"Its code holds {_listed(assumption.values)}, which the new files cannot confirm.")
        place = f"step {assumption.step}" if assumption.step else _name(data)
        if assumption.kind == "period":
            span = data.spans.get(assumption.column) or next(iter(data.spans.values()), None)
            lost = f"Its code picks {_listed(assumption.values)}, and {place} does not say what time it covers."
            return _period(assumption, span, place) if span else Finding(lost)
        return _CHECKS[assumption.kind](assumption, data, place)

    def _data(self, assumption: Assumption) -> Data | None:
        if assumption.step:
            grids = self.results[assumption.step].grids[assumption.grid : assumption.grid + 1]
            return next(map(Data.of_grid, grids), None)
        parts = self.tables.named(assumption.table)
        return next((part for part in parts if part.series == assumption.series), parts[0] if parts else None)


def covers(span: Span, period: Period) -> bool:
    """Whether the data of those months may hold the period. The day after them may end a range."""
    found = _located(period, span)
    after = add_months(span[1].replace(day=1), 1) - _DAY * bool(period.months)
    return found.end >= span[0].replace(day=1) and found.start <= after


def _period(assumption: Assumption, now: Span, place: str) -> Finding:
    periods = [period for value in assumption.values if (period := period_of(value, assumption.measure))]
    if not (then := assumption.span) or not periods or (_is_undated(now) and periods[0].months == 12):
        return Finding()
    unit = f"{assumption.measure} " if periods[0].is_number else ""
    picks, runs = f"Its code picks {unit}{_listed(assumption.values)}", _span_words(now)
    if all(not covers(now, each) for each in periods) and (assumption.is_chosen or covers(then, periods[0])):
        reason = f"{picks}, but {place} runs {runs}."
    elif not assumption.is_chosen and any(_is_overtaken(each, then, now) for each in periods):
        reason = f"{picks}, which suited the old data, but {place} now runs {runs}."
    else:
        reason = None
    moved = [_moved(each, then, now) for each in periods]
    is_proposed = all(moved) and moved != periods and not assumption.is_chosen
    return Finding(reason, [each.written for each in moved if each] if is_proposed else [])


def _is_overtaken(period: Period, then: Span, now: Span) -> bool:
    """Whether it was at the end of the data, or a year before that, and the data has since gone on."""
    was, last = _located(period, then), then[1]
    if _months_on(then, now) <= 0:
        return not period.months and now[1] > last and abs((was.start - last).days) <= 3  # as in a weekly report
    if _opens_the_year(was, then, now):
        return False
    is_recent = last.replace(day=1) - _DAY <= was.end
    is_a_year_back = period.months <= 1 and months_between(was.start, last) == 12
    is_passed = _located(period, now).end < now[1].replace(day=1)
    return is_a_year_back or (is_recent and (is_passed or (not period.months and was.start <= last + _AFTER_THE_END)))


def _moved(period: Period, then: Span, now: Span) -> Period | None:
    """The period that is to the new data as this one was to the old, if it is not one that stays fixed."""
    was, months = _located(period, then), _months_on(then, now)
    if not months and not period.months and now[1] > then[1] and 0 <= (then[1] - was.start).days < 7:
        return replace(period, start=period.start + (now[1] - then[1]))
    is_recent = -2 <= months_between(was.end, then[1]) <= 2 or was.start <= then[1] <= was.end
    is_gone = covers(then, period) and not covers(now, period)
    if _opens_the_year(was, then, now) or not (is_recent or is_gone or _is_overtaken(period, then, now)):
        return None
    length = period.months or 1
    return period.shifted(((then[1].month - 1) % length + months) // length * length)


def _opens_the_year(period: Period, then: Span, now: Span) -> bool:
    is_new_year = not period.months and (period.start.month, period.start.day) == (1, 1)
    return is_new_year and period.start.year == then[1].year == now[1].year and now[0].month == 1


def _located(period: Period, span: Span) -> Period:
    return (replace(period, form="") if _is_undated(span) else period).latest_by(span[1])


def _is_undated(span: Span) -> bool:
    return span[0].year <= NO_YEAR + 1


def _months_on(then: Span, now: Span) -> int:
    months = months_between(then[1], now[1])
    return months % 12 if _is_undated(then) or _is_undated(now) else months


def _span_words(span: Span) -> str:
    return "from {} to {}".format(*(f"{day:%B}" if _is_undated(span) else day.isoformat() for day in span))


def _fact(assumption: Assumption, data: Data, place: str) -> Finding:
    typed, now = next(iter(assumption.values), None), data.facts(assumption.column).get(assumption.measure)
    if now is None and (assumption.measure, assumption.column) == (LATEST, SOURCE_FILE) and data.files:
        now = data.files[-1].name  # one that joined the series under another kind of name
    if isinstance(typed, int | float) and isinstance(now, int | float):
        holds = abs(now - typed) <= precision(typed)
    else:
        holds = bool(re.search(rf"(?<!\d){re.escape(str(typed))}(?!\d)", str(now)))  # "Week 1" is not in "Week 10"
    if holds or (now is None and assumption.measure == LATEST):
        return Finding()
    column = f"{'' if assumption.measure == LATEST else 'of '}{assumption.column} " if assumption.column else ""
    was = f"Its code holds {_listed([typed])}, which was the {assumption.measure} {column}in the old data."
    return Finding(
        f"{was} In {place} that is {'not known' if now is None else _listed([now])}.", [now] * (now is not None)
    )


def _present(assumption: Assumption, data: Data, place: str) -> Finding:
    """One of a list may be absent in some month, unless a new label may be its new spelling."""
    held = data.values(assumption.column)
    if held is None or not data.column(assumption.column):
        return Finding()
    gone = [value for value in assumption.values if key_of(value) not in held]
    left = len(assumption.values) - len(gone)
    if not gone or (left and not assumption.is_chosen and len(held) - left <= assumption.others):
        return Finding()
    return Finding(f"Its code picks {_listed(gone)}, but no row of {place} has that {assumption.column}.")


def _matched(assumption: Assumption, data: Data, place: str) -> Finding:
    if not data.column(assumption.column) or data.has_text(assumption.column, assumption.values) is not False:
        return Finding()
    return Finding(f"Its code looks for {_listed(assumption.values)}, but no {assumption.column} in {place} holds it.")


def _complete(assumption: Assumption, data: Data, place: str) -> Finding:
    held, listed = data.values(assumption.column), set(map(key_of, assumption.values))
    others = [value for key, value in (held or {}).items() if key not in listed]
    if held is not None and len(others) <= assumption.others:
        return Finding()
    share = "most" if assumption.others else "all"
    reason = f"Its code lists {share} of the old values of {assumption.column}, but {place} now has"
    is_proposed = held and not assumption.others and len(held) <= _MOST_PROPOSED
    proposal = list(held.values()) if held and is_proposed else []
    return Finding(f"{reason} {_listed(others) if others else 'others'} too.", proposal)


def _leading(assumption: Assumption, data: Data, place: str) -> Finding:
    ranking = data.ranking(assumption.column, assumption.measure)[:: -1 if assumption.is_lowest else 1]
    leaders = ranking[: len(assumption.values)]
    if set(map(key_of, leaders)) == set(map(key_of, assumption.values)):
        return Finding()
    rank = f"the {'lowest' if assumption.is_lowest else 'highest'} {assumption.measure or 'count'}"
    now = f"In {place} that is now {_listed(leaders)}." if leaders else f"{place.capitalize()} cannot confirm that."
    return Finding(f"Its code names {_listed(assumption.values)}, which had {rank} in the old data. {now}", leaders)


def _column(assumption: Assumption, data: Data, place: str) -> Finding:
    kind, unit, *_ = [*assumption.values, None, None]
    then = Column(name=assumption.column, type="empty").but(type=kind, unit=unit)
    if not (now := data.column(assumption.column)) or not kind_of(now):
        return Finding()
    if kind_of(now) != kind_of(then):
        return Finding(f"In {place}, {now.name} holds {kind_of(now)}, where it held {kind_of(then)}.")
    return Finding(f"In {place}, {clash} as it was." if (clash := unit_clash(then, now)) else None)


_CHECKS = {
    "fact": _fact,
    "present": _present,
    "matched": _matched,
    "complete": _complete,
    "leading": _leading,
    "column": _column,
}


def _in_output(assumption: Assumption, step: Step) -> Finding:
    typed = next(iter(assumption.values), None)
    copied = f"Its code holds {_listed([typed])}, copied from the old step {step.number}"
    if not isinstance(typed, int | float):
        holds = any(line_opening(line, str(typed)) == assumption.measure for line in step.output.split("\n"))
        return Finding(None if holds else f"{copied}, which no longer gives it.")
    values = [value for label, value in labelled_between(step, 0, float("inf")) if label == assumption.measure]
    if any(abs(abs(value) - abs(typed)) <= precision(typed) for value in values):
        return Finding()
    now = f"is {format_number(values[0])} now" if values else "is gone"
    return Finding(f"{copied}, where {assumption.measure} {now}.", values[:1])


def _name(data: Data) -> str:
    if len(data.files) == 1:
        return data.files[0].name
    return data.table.name + (f" ({data.files[-1].name} and its like)" if data.series is not None else "")


def _listed(values: Sequence[Cell]) -> str:
    return joined([quoted(each) if isinstance(each, str) else f"{each or 0:.12g}" for each in values[:5]], len(values))
