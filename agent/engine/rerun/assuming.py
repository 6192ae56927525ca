"""Finds which values typed into a step came from the old files or results, and what made them right there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

from agent.core.literals import find_literals
from agent.core.names import holds_any
from agent.core.notation.amounts import find_amounts
from agent.core.notation.numbers import format_number
from agent.core.notation.periods import Span, period_of
from agent.core.records import Call, Cell, SavedConversation, Step
from agent.core.records.routines import Assumption
from agent.core.records.steps import chain_of
from agent.core.typed_values import ARITHMETIC, CHOOSING, Typed
from agent.engine.rerun.code import code_of, typed_in
from agent.engine.rerun.data import COUNTS, LAST_ROW, LATEST, Data, Tables, key_of, timelines
from agent.engine.rerun.labels import label_assumptions
from agent.footnotes.following import labelled_between
from agent.footnotes.trust import CONSTANTS
from agent.reading.layouts import kind_of
from agent.reading.naming import tables_behind

_AS_OF = re.compile(r"(?i)as_?of|today|now|cut_?off|report")
_RECENT = timedelta(days=62)
_LONG_RESULT = 200  # rows, among which a short number is found by chance
_SMALLEST_COUNT = 20  # that is unlikely to be a setting such as head(10)
_MOST_CELLS = 3


def assumptions_in(saved: SavedConversation, tables: Tables, instructions: str) -> dict[int, list[Assumption]]:
    """Those of each step that worked. One that a run on new files stopped keeps those that it had."""
    found, steps, said = dict[int, list[Assumption]](), list[Step](), [instructions]
    for run in saved.runs:
        # Code that the user typed is judged as code is.
        said += [run.question] * (not run.question.startswith("/") and run.kind != "edit")
        found |= run.assumptions
        for step in (step for step in run.steps if step.ok):
            steps.append(step)
            if step.tool in ("run_query", "run_sql"):
                found[step.number] = list(_Finder(list(steps), tables, "\n".join(said), run.question).find())
    return {number: some for number, some in found.items() if some}


def precision(value: float) -> float:
    """How far a number may lie from one that was rounded to it."""
    decimals = len(f"{abs(value):.10f}".rstrip("0").partition(".")[2])
    return 0.5001 * 10.0**-decimals


@dataclass
class _Finder:
    steps: list[Step]  # ending with the one in hand
    tables: Tables
    said: str  # the user's words so far
    question: str

    def find(self) -> Iterator[Assumption]:
        others = [typed for typed in self.typed if not typed.periods]
        is_ranked = f"{self.question}\n{self.step.title}\n{self.text}"
        yield from label_assumptions(others, self.parts, self.steps, self.text, self.said, is_ranked)
        yield from self._periods()
        for typed in others:
            for value in (value for value in typed.values if isinstance(value, int | float)):
                yield from self._number(typed, value)
        yield from self._copies(others)
        for name, (data, *_) in self.parts.items():
            named = (column for column in data.table.columns if holds_any(self.text, [column.name]))
            for column in (column for column in named if kind_of(column)):
                yield Assumption(kind="column", values=[column.type, column.unit], table=name, column=column.name)

    @property
    def step(self) -> Step:
        return self.steps[-1]

    @cached_property
    def call(self) -> Call:
        return Call(tool=self.step.tool, input=self.step.input)

    @cached_property
    def typed(self) -> list[Typed]:
        return typed_in(self.call, self.step.query.dialect if self.step.query else None)

    @cached_property
    def chain(self) -> list[Step]:
        return chain_of(self.step, self.steps)

    @cached_property
    def text(self) -> str:
        return "\n".join(f"{step.code}\n{step.template}" for step in self.chain)

    @cached_property
    def parts(self) -> dict[str, list[Data]]:
        """The tables behind it, each with its series."""
        used = ((name, step) for step in self.chain for name in sorted(tables_behind(step.tables_used)))
        return {name: parts for name, step in used if (parts := self.tables.named(name, step.stacked.get(name)))}

    @cached_property
    def users_numbers(self) -> set[float]:
        amounts = list(find_amounts(self.said))
        sizes = {abs(each.value) for each in amounts}
        shares = {abs(each.value) / 100 for each in amounts if each.percent}
        return {round(size, 9) for size in sizes | shares | {1 + sign * share for share in shares for sign in (1, -1)}}

    def _periods(self) -> Iterator[Assumption]:
        dated = [typed for typed in self.typed if typed.periods]
        if len({each.start for typed in dated for each in typed.periods if not each.has_year}) >= 12:
            dated = [typed for typed in dated if typed.periods[0].has_year]  # The others only name the calendar.
        for typed in dated:
            name = typed.subject if period_of(typed.values[0], typed.subject) else typed.variable
            spans = list(self._stored_spans(typed, dated) if self.step.query else self._spans())
            for table, series, column, span in spans:
                where = {"table": table, "series": series, "column": column}
                yield Assumption(kind="period", values=list(typed.values), measure=name, span=span, **where)
            if typed.variable and (_AS_OF.search(typed.variable) or not (spans or self.step.query)):
                reason = f"Its code sets {typed.variable} to {typed.values[0]}, which the new files cannot confirm."
                yield Assumption(kind="copied", values=list(typed.values), measure=reason)

    def _spans(self) -> Iterator[tuple[str, str | None, str, Span]]:
        for name, parts in self.parts.items():
            yield from ((name, data.series, *each) for data in timelines(parts) for each in data.spans.items())

    def _stored_spans(self, typed: Typed, dated: Sequence[Typed]) -> Iterator[tuple[str, None, str, Span]]:
        """A named source has moved on, so the time that it covered is taken to be that which the query asked for."""
        query = self.step.query
        assert query
        is_fixed = self.tables.has_rows and any(
            file.name == query.source and not file.source for file in self.tables.workspace.files
        )
        for table in query.tables if typed.column else ():
            span = self.tables.stored_span(query.source, table, typed.column) if is_fixed else None
            if span := span or _asked_span([each for each in dated if each.column == typed.column], query.ran.date()):
                yield table, None, typed.column, span

    def _number(self, typed: Typed, value: float) -> Iterator[Assumption]:
        size, digits, is_operand = abs(value), _digits(value), bool(typed.uses & ARITHMETIC)
        is_free = round(size, 9) not in self.users_numbers and size not in CONSTANTS
        may_count = size > 1 and ("divides" in typed.uses or (is_free and (is_operand or size >= _SMALLEST_COUNT)))
        for name, (data, *_) in self.parts.items():
            counted = {each.name for each in data.table.columns if each.type == "text" and each.distinct == size}
            implied = data.spans.keys() | (counted if "divides" in typed.uses else set())
            named = (each.name for each in data.table.columns if each.name in self.text or each.name in implied)
            for column in ["", *named]:
                applies = dict.fromkeys(COUNTS, may_count and (is_operand or not column))
                applies[LATEST] = column == typed.subject and bool(typed.uses & CHOOSING)
                applies[LAST_ROW] = may_count and "ends" in typed.uses and not typed.subject
                is_specific = is_free and digits > 2
                for measure, fact in data.facts(column).items() if is_specific or any(applies.values()) else ():
                    is_same = isinstance(fact, int | float) and abs(fact - value) <= precision(value)
                    if is_same and applies.get(measure, is_specific):
                        yield Assumption(kind="fact", values=[value], table=name, column=column, measure=measure)
        is_whole_operand = size == int(size) and (may_count or not self._reads_data) and (is_operand or digits > 1)
        if is_free and (digits > 2 or is_whole_operand):
            yield from list(self._cells(value))[:_MOST_CELLS]

    def _cells(self, value: float) -> Iterator[Assumption]:
        """The results that round to the number."""
        for step in reversed(self.steps):
            is_long = any(grid.row_count > _LONG_RESULT for grid in step.grids)
            if (is_long and _digits(value) < 4) or (step is self.step and _digits(value) < 2):
                continue
            for label, _ in labelled_between(step, abs(value) - precision(value), abs(value) + precision(value)):
                yield Assumption(kind="cell", values=[value], step=step.number, measure=label)

    @property
    def _reads_data(self) -> bool:
        return bool(self.step.tables_used or (self.step.query and self.step.query.tables))

    def _copies(self, others: Sequence[Typed]) -> Iterator[Assumption]:
        """Numbers and rows that were copied out by hand, and so are the old ones whatever the new files hold."""
        lists = find_literals(code_of(self.call)).data if self.step.tool == "run_query" else []
        for data in lists:
            numbers = [each for each in data.numbers if round(abs(each), 9) not in self.users_numbers]
            if len(numbers) > 2 and (not self._reads_data or self._holds(numbers, data.columns)):
                reason = f"Its code holds {len(data.numbers):,} numbers that were typed in from the old data."
                yield Assumption(kind="copied", values=[], measure=reason)
                return
        values = (value for typed in others for value in typed.values if isinstance(value, int | float))
        free = [each for each in values if _digits(each) > 2 and round(abs(each), 9) not in self.users_numbers]
        free += [each for data in lists for each in data.numbers if _digits(each) > 2 and not self._reads_data]
        for value in dict.fromkeys(each for each in free if abs(each) not in CONSTANTS):
            number = format_number(value)
            if not self._reads_data:
                reason = f"Its code holds {number}, and reads nothing from the new files."
                yield Assumption(kind="copied", values=[value], measure=reason)
            elif any(file.is_document for file in self.tables.workspace.files):
                reason = f"Its code holds {number}, which may have been copied from an old document."
                yield Assumption(kind="copied", values=[value], measure=reason, only_documents=True)

    def _holds(self, numbers: Sequence[float], names: frozenset[str]) -> bool:
        """Whether typed rows are those of a table behind the step: by their columns, or by most of their amounts."""
        amounts = {key_of(each) for each in numbers if _digits(each) > 2 and each != int(each)}
        for data, *_ in self.parts.values():
            columns = data.table.columns
            if len(names) > 1 and names <= {column.name for column in columns}:
                return True
            known = (data.values(column.name) or {} for column in columns if column.type == "number" and amounts)
            if any(len(amounts & values.keys()) > max(len(amounts) / 2, 2) for values in known):
                return True
        return False


def _asked_span(dated: Sequence[Typed], ran: date) -> Span | None:
    """From the first period that a query names to its last; or to when it ran, if it names only a recent start."""
    periods = [(typed.uses, each.latest_by(ran)) for typed in dated for each in typed.periods]
    first = min(each.start for _, each in periods)
    ends = [
        each.end - timedelta(days="ends" in uses and not each.months and each.start.day == 1)
        for uses, each in periods
        if uses != {"starts"}
    ]
    return (first, max(ends)) if ends else (first, ran) if ran - first < _RECENT else None


def _digits(value: Cell) -> int:
    return len(f"{value:.11e}".partition("e")[0].replace(".", "").strip("-0"))
