"""What a table holds, from its rows if they are at hand and else from its profile. It serves old files and new."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

from agent.core.errors import FootnoteError
from agent.core.notation.periods import Span, months_between, period_in_name, period_of, series_name, span_of
from agent.core.records import Cell, Column, File, Grid, Table
from agent.reading.layouts import kind_of
from agent.reading.stacks import SOURCE_FILE, Member, Stack
from agent.tools import Workspace
from agent.tools.stacks import as_it_was, stacked

if TYPE_CHECKING:
    import pandas as pd

HEADINGS = "the headings"  # stands for a column, where the periods run across
COUNTS = ("number of rows", "number of files", "number of values", "number of months", "number of days")
LATEST, LAST_ROW = "latest", "number of the last row"
MOST_VALUES = 50_000
PROBE_SECONDS = 10
_COUNTS_TIME = re.compile(r"(?i)(?:week|wk|period|day)(?:[_ ]?(?:no|num\w*))?$")


def key_of(value: Cell) -> str:
    """A label as code may well spell it: in any case, and a whole number with or without its point."""
    return str(_whole(value)).strip().casefold()


@dataclass
class Data:
    """A file's table, a stack or some files of one, or a step's result."""

    table: Table
    files: Sequence[File] = ()
    load: Callable[[], "pd.DataFrame"] | None = None
    series: str | None = None
    _values: dict[str, dict[str, Cell] | None] = field(default_factory=dict)
    _facts: dict[str, dict[str, Cell]] = field(default_factory=dict)

    @classmethod
    def of_grid(cls, grid: Grid) -> "Data":
        import pandas as pd

        def column(name: str, cells: Sequence[Cell]) -> Column:
            kinds = {type(cell) for cell in cells if cell is not None}
            return Column(name=name, type="integer" if kinds == {int} else "text" if str in kinds else "number")

        names = list(dict.fromkeys(grid.columns))
        cells = {name: [row[grid.columns.index(name)] for row in grid.rows] for name in names}
        table = Table(row_count=grid.row_count, columns=[column(name, cells[name]) for name in names])
        return cls(table, load=(lambda: pd.DataFrame(cells)) if grid.row_count == len(grid.rows) else None)

    @cached_property
    def frame(self) -> "pd.DataFrame | None":
        with suppress(FootnoteError, OSError):
            return self.load() if self.load else None
        return None

    def column(self, name: str) -> Column | None:
        return next((column for column in self.table.columns if column.name == name), None)

    def values(self, name: str) -> dict[str, Cell] | None:
        """The column's distinct values by their keys, or None if they are not all known."""
        if name not in self._values:
            found = self._distinct(name)
            self._values[name] = None if found is None else {key_of(value): value for value in found}
        return self._values[name]

    def has_text(self, name: str, parts: Sequence[Cell]) -> bool | None:
        """Whether some value of the column holds one of those parts. None if its values are not all known."""
        held = self.values(name)
        return None if held is None else any(key_of(part) in key for part in parts for key in held)

    def ranking(self, name: str, measure: str) -> list[Cell]:
        """The column's values, from the highest total of `measure` down; or with none, from the commonest."""
        by = self.column(measure)
        if self.frame is None or not self.column(name) or (measure and not (by and kind_of(by) == "numbers")):
            return []
        totals = self.frame.groupby(name)[measure].sum(min_count=1) if measure else self.frame[name].value_counts()
        return totals.dropna().sort_values(ascending=False, kind="stable").index.tolist()

    def facts(self, name: str) -> dict[str, Cell]:
        """What code may have copied of a column; or given "", of the whole table."""
        if name not in self._facts:
            self._facts[name] = self._find_facts(name)
        return self._facts[name]

    def _find_facts(self, name: str) -> dict[str, Cell]:
        if not (column := self.column(name)):
            rows = self.table.row_count
            return {} if name else {COUNTS[0]: rows, COUNTS[1]: len(self.files), LAST_ROW: rows - 1}
        facts: dict[str, Cell] = {}
        if column.type in ("text", "integer") and (values := self.values(name)):
            facts[COUNTS[2]] = len(values)
            facts |= {LATEST: max(values.values(), key=natural_order)} if _COUNTS_TIME.search(name) else {}
        if name == SOURCE_FILE and self.files[1:] and len({series_name(file.name) for file in self.files}) == 1:
            facts[LATEST] = self.files[-1].name
        if span := self.spans.get(name):
            facts |= {COUNTS[3]: months_between(*span) + 1, COUNTS[4]: (span[1] - span[0]).days + 1}
        elif kind_of(column) == "numbers":
            facts |= {"minimum": column.minimum, "maximum": column.maximum}
            if self.frame is not None:
                facts |= {measure: float(self.frame[name].agg(measure)) for measure in ("sum", "mean", "median")}
        return facts

    @cached_property
    def spans(self) -> dict[str, Span]:
        """The time that it covers, by each column of periods; or failing those, by its files' names."""
        spans = {column.name: span for column in self.table.columns if (span := self._span(column))}
        if (across := [period for each in self.table.columns if (period := period_of(each.name, "year"))])[1:]:
            spans[HEADINGS] = span_of(across)
        named = [period for file in self.files if (period := period_in_name(file.name))]
        return spans or ({SOURCE_FILE: span_of(named)} if named else {})

    def _span(self, column: Column) -> Span | None:
        if kind_of(column) == "dates":
            with suppress(ValueError):
                return date.fromisoformat(str(column.minimum)[:10]), date.fromisoformat(str(column.maximum)[:10])
        if not period_of(column.minimum or next(iter(column.values), None), column.name):
            return None
        known = self.values(column.name)
        values = list(known.values()) if known else [column.minimum, column.maximum]
        periods = [period for value in values if (period := period_of(value, column.name))]
        if len(periods) < 0.9 * len(values):
            return None
        years = [each.name for each in self.table.columns if each.name.casefold() == "year" and each.type == "integer"]
        if years and not periods[0].has_year and self.frame is not None:
            rows = self.frame[[years[0], column.name]].dropna().drop_duplicates().to_numpy(object).tolist()
            dated = ((period_of(int(y), "year"), period_of(_whole(part), column.name)) for y, part in rows)
            found = [part.latest_by(year.end) for year, part in dated if year and part]
            return (min(each.start for each in found), max(each.end for each in found)) if found else None
        return span_of(periods)

    def _distinct(self, name: str) -> list[Cell] | None:
        if name == SOURCE_FILE and self.files and self.column(name):
            return [file.name for file in self.files]
        if not (column := self.column(name)):
            return []
        if self.frame is None:
            return list(column.values) if column.type == "text" and column.distinct == len(column.values) else None
        values = self.frame[name].dropna().unique()
        return list(map(_whole, values.tolist())) if len(values) <= MOST_VALUES else None


@dataclass
class Tables:
    """A conversation's tables by name. `has_rows` is false where its files are known only from an export."""

    workspace: Workspace
    has_rows: bool = True
    _found: dict[object, list[Data]] = field(default_factory=dict)

    def named(self, name: str, members: Sequence[str] | None = None) -> list[Data]:
        """The table; or the stack, as it was with those members, and then each series of files that overlap in it."""
        key = name, tuple(members or ())
        if key not in self._found:
            self._found[key] = list(self._find(name, members))
        return self._found[key]

    def stored_span(self, source: str, table: str, column: str) -> Span | None:
        """The time that a database's column covers, if it can be asked."""
        from sqlglot import exp

        with suppress(FootnoteError, ValueError):
            database = self.workspace.database(self.workspace.file(source, "database"))
            [found] = (
                each for each in database.tables() if table.casefold() in map(key_of, (each.name, each.full_name))
            )
            [name] = (each.name for each in found.columns if key_of(each.name) == key_of(column))
            values = exp.column(name, quoted=True)
            query = exp.select(exp.Min(this=values).as_("low"), exp.Max(this=values.copy()).as_("high"))
            query = query.from_(exp.table_(found.name, found.schema_name or None, quoted=True))
            ends = database.first_row(query.sql(database.engine.dialect), PROBE_SECONDS)
            first, last = (period_of(end if isinstance(end, int) else str(end)[:10], name) for end in ends)
            return (first.start, last.end) if first and last else None
        return None

    def _find(self, name: str, names: Sequence[str] | None) -> Iterator[Data]:
        workspace = self.workspace
        if names or name in workspace.stacks:
            stack = as_it_was(workspace, name, names) if names else workspace.stacks[name]
            yield from self._stack(name, stack.members) if stack.members else ()
        elif table := workspace.profiles().get(name):
            files = [file for file in workspace.files if any(each.name == name for each in file.tables)]
            yield Data(table, files, self._loader(lambda: workspace.table(name)))

    def _stack(self, name: str, members: Sequence[Member]) -> list[Data]:
        def data(series: str | None) -> Data:
            stack = Stack.of(name, [each for each in members if series in (None, series_name(each.file.name))])
            return Data(stack.table, stack.files, self._loader(lambda: stacked(self.workspace, stack).rows), series)

        names = dict.fromkeys(series_name(member.file.name) for member in members)
        return [data(None), *(map(data, names) if len(names) > 1 else ())]

    def _loader(self, find: Callable[[], Any]) -> Callable[[], "pd.DataFrame"] | None:
        from agent.core.frames import open_frame

        return (lambda: open_frame(find().path)) if self.has_rows else None


def timelines(parts: Sequence[Data]) -> Sequence[Data]:
    """A stack's series where they cover the same time, as a budget and its actuals do; else the whole table."""
    spans = [next(iter(part.spans.values()), None) for part in parts[1:]]
    overlap = any(a and b and a[0] <= b[1] and b[0] <= a[1] for a, b in combinations(spans, 2))
    return parts[1:] if overlap else parts[:1]


def natural_order(value: Cell) -> list[str]:
    """Sorts "week 9" before "week 10"."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", key_of(value))]


def _whole(value: Any) -> Cell:
    return int(value) if isinstance(value, float) and value.is_integer() else value
