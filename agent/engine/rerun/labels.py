"""Finds what made a step's typed labels right: that they were there, that they were all, or that they led."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from agent.core.records import Cell, Column, Step
from agent.core.records.routines import Assumption
from agent.core.typed_values import ARITHMETIC, Typed
from agent.engine.rerun.data import LATEST, Data, key_of
from agent.footnotes.words import SUPERLATIVE
from agent.reading.layouts import kind_of
from agent.reading.stacks import SOURCE_FILE
from agent.reading.tables.types.column_meanings import meaning_of

_RANKED = re.compile(rf"(?i)(?<![a-z])(?:top|lead(?:er|ing|s)|winner|bottom|{SUPERLATIVE})(?![a-z])")
_LOW = re.compile(r"(?i)(?<![a-z])(?:bottom|least|worst|(?:small|low|few|weak|slow|cheap)est)(?![a-z])")
_SHORT_OUTPUT = 15  # lines


def label_assumptions(
    typed: Sequence[Typed], tables: Mapping[str, list[Data]], steps: Sequence[Step], code: str, said: str, about: str
) -> Iterator[Assumption]:
    """`steps` end with the one in hand. `said` are the user's words, and `about` all that describes the step."""
    typed = [each for each in typed if each.uses - {"starts", "ends", *ARITHMETIC}]
    ways, is_ranked = [False, *[True] * bool(_LOW.search(about))], bool(_RANKED.search(about))

    def is_free(value: Cell) -> bool:
        return not re.search(rf"(?<!\w){re.escape(key_of(value))}(?:e?s)?(?!\w)", said.casefold())

    for name, (data, *series) in tables.items() if typed else ():
        named = [column for column in data.table.columns if column.name in code]
        measures = _measures(named) or [""]
        for column in named:
            sites, where = _labels(typed, data, column, steps[-1].is_outdated), {"table": name, "column": column.name}
            yield from _present_and_complete(sites, data, column.name, is_free, where) if sites else ()
            yield from _matched([each for each in typed if each not in sites], data, column.name, where)
            for is_lowest in ways if is_ranked else ():
                yield from _leading(sites, data, column.name, measures, is_free, where | {"is_lowest": is_lowest})
        for part in (data, *series):
            yield from _latest(typed, part, name)
    for step in steps if typed else ():
        yield from _in_results(typed, step, step is steps[-1], ways, is_ranked, is_free)


def line_opening(line: str, label: str) -> str | None:
    """A line of output up to that label, without its numbers."""
    found = re.search(rf"(?<!\w){re.escape(label)}(?!\w)", line)
    return found and re.sub(r"[-+]?\d[\d.,e]*", "", line[: found.start()])


def _labels(typed: Sequence[Typed], data: Data, column: Column, is_unknown: bool = False) -> dict[Typed, list[Cell]]:
    """At each place, the typed values that are labels of that column. A number must be compared with it, or listed."""
    if column.type not in ("text", "integer"):
        return {}
    is_result = not data.table.name
    sites = [
        each
        for each in typed
        if (isinstance(each.values[0], str) and column.type == "text")
        or each.subject == column.name
        or (is_result and each.is_list and column.type == "integer")
    ]
    if not sites:
        return {}
    if is_unknown or (held := data.values(column.name)) is None:
        compared = (each for each in sites if each.subject == column.name and "selects" in each.uses)
        return {each: list(each.values) for each in compared if not is_result}
    found = {each: [value for value in _parts(each) if key_of(value) in held] for each in sites}
    return {each: values for each, values in found.items() if values}


def _parts(typed: Typed) -> list[Cell]:
    return [*str(typed.values[0]).split("|")] if "matches" in typed.uses else list(typed.values)


def _present_and_complete(
    sites: Mapping[Typed, list[Cell]], data: Data, name: str, is_free: Callable[[Cell], bool], where: dict[str, Any]
) -> Iterator[Assumption]:
    known = data.values(name)
    column = data.column(name)
    count = len(known) if known else (column and column.distinct) or 0
    for typed, values in sites.items():
        is_flag = all(value in (0, 1) for value in values)  # Finding no row with it is an answer.
        if typed.uses & {"selects", "matches"} and not is_flag:
            yield Assumption(kind="present", values=values, others=max(count - len(values), 0), **where)
    listed = _distinct([values for typed, values in sites.items() if typed.uses != {"excludes"}])
    is_most = len(listed) > 2 and len(listed) > count / 2 > 0
    if (is_most or len(listed) == count > 1) and any(map(is_free, listed)):
        yield Assumption(kind="complete", values=listed, others=max(count - len(listed), 0), **where)


def _matched(typed: Sequence[Typed], data: Data, name: str, where: dict[str, Any]) -> Iterator[Assumption]:
    """Text that is sought inside the column's values, as "INV-07" is, and that some of them hold."""
    for each in (each for each in typed if "matches" in each.uses and each.subject == name):
        if data.has_text(name, parts := [part for value in each.values for part in str(value).split("|")]):
            yield Assumption(kind="matched", values=list(parts), **where)


def _leading(
    sites: Mapping[Typed, list[Cell]],
    data: Data,
    name: str,
    measures: Sequence[str],
    is_free: Callable[[Cell], bool],
    where: dict[str, Any],
) -> Iterator[Assumption]:
    chosen = [values for typed, values in sites.items() if typed.uses != {"maps"} and all(map(is_free, values))]
    groups = {frozenset(map(key_of, values)): values for values in [*chosen, _distinct(chosen)] if values}
    for measure in (each for each in measures if each != name and groups):
        ranking = list(map(key_of, data.ranking(name, measure)))[:: -1 if where["is_lowest"] else 1]
        for keys, values in groups.items():
            if len(keys) < len(ranking) and keys == set(ranking[: len(keys)]):
                yield Assumption(kind="leading", values=values, measure=measure, **where)


def _latest(typed: Sequence[Typed], data: Data, table: str) -> Iterator[Assumption]:
    """Text that names the last file of a series, or the last week."""
    for each in (each for each in typed if isinstance(each.values[0], str)):
        for name in filter(data.column, {each.subject, SOURCE_FILE}):
            latest = data.facts(name).get(LATEST)
            for value in each.values if latest else ():
                is_part = "matches" in each.uses and [latest] == [f.name for f in data.files if str(value) in f.name]
                if value == latest or is_part:
                    where = {"table": table, "series": data.series, "column": name}
                    yield Assumption(kind="fact", values=[value], measure=LATEST, **where)


def _in_results(
    typed: Sequence[Typed], step: Step, is_own: bool, ways: list[bool], is_ranked: bool, is_free: Callable[[Cell], bool]
) -> Iterator[Assumption]:
    for place, grid in enumerate(step.grids):
        if grid.role == "filled" or len(grid.rows) < 2:
            continue
        data = Data.of_grid(grid)
        numeric = _measures(data.table.columns[grid.label_columns :])
        for column in data.table.columns:
            if not (sites := _labels(typed, data, column)):
                continue
            where = {"step": step.number, "grid": place, "column": column.name}
            listed = _distinct([values for each, values in sites.items() if each.uses != {"excludes"}])
            if not is_own and len(listed) == len(data.values(column.name) or ()) > 1 and any(map(is_free, listed)):
                yield Assumption(kind="complete", values=listed, **where)
            measures = [name for name in numeric if _is_sorted(data, name)]
            if len(data.values(column.name) or ()) == len(grid.rows):
                measures = measures or numeric
            elif is_ranked:  # Rows of detail, in which a label repeats, show no winner unless one is sought.
                measures = measures or numeric or [""]
            for is_lowest in ways:
                yield from _leading(sites, data, column.name, measures, is_free, where | {"is_lowest": is_lowest})
    lines = step.output.split("\n")
    picks = (each for each in typed if each.uses != {"maps"} and len(lines) <= _SHORT_OUTPUT)
    labels = {value for each in picks for value in each.values if isinstance(value, str) and is_free(value)}
    for label in sorted(labels - {name for grid in step.grids for name in grid.columns} - {""}):
        for opening in (
            {each for line in lines if (each := line_opening(line, label)) is not None} if not is_own else ()
        ):
            yield Assumption(kind="shown", values=[label], step=step.number, measure=opening)


def _measures(columns: Sequence[Column]) -> list[str]:
    """The columns that things could be ranked by. An id or a code is no measure, though it is a number."""
    return [each.name for each in columns if kind_of(each) == "numbers" and meaning_of(each.name) != "code"]


def _is_sorted(data: Data, name: str) -> bool:
    """Whether the result is ranked by that column, as opposed to merely numbered."""
    return data.frame is not None and bool(data.frame[name].is_monotonic_decreasing)


def _distinct(lists: Sequence[Sequence[Cell]]) -> list[Cell]:
    return list({key_of(value): value for values in lists for value in values}.values())
