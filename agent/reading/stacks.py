"""Finds the files that share a layout, which code also has as one table. It reads only their profiles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from agent.core.display.wording import first_few
from agent.core.names import unused_name
from agent.core.notation.periods import series_name
from agent.core.records import Column, ColumnType, File, Table
from agent.core.records.files import SMALL_CATEGORY
from agent.core.records.routines import ColumnQuestion
from agent.reading.layouts import candidates_for, folded, kind_of, unit_clash

STACK = "stack"  # what code calls the first
SOURCE_FILE, SOURCE_SHEET = "source_file", "source_sheet"


class Member(NamedTuple):
    file: File
    table: Table


@dataclass(eq=False)
class Stack:
    """Tables of one layout, one under the other."""

    name: str = ""  # "" while it has only one file
    members: list[Member] = field(default_factory=list)
    misfits: list["Misfit"] = field(default_factory=list)
    synonyms: dict[str, str] = field(default_factory=dict)  # what the user has said that renamed columns are
    _variants: dict[object, Table] = field(default_factory=dict)  # a table for each set of names, types and units

    @classmethod
    def of(cls, name: str, members: Sequence[Member]) -> "Stack":
        stack = cls(name)
        for member in members:
            stack.add(member)
        return stack

    def add(self, member: Member) -> None:
        file, table = member
        self.members.append(member)
        self.synonyms |= {folded(own): folded(name) for own, name in file.corrections.of(table.part).names.items()}
        self._variants.setdefault(tuple((each.name, each.type, each.unit) for each in table.columns), table)

    @property
    def files(self) -> list[File]:
        return list({member.file.name: member.file for member in self.members}.values())

    @property
    def has_sheets(self) -> bool:
        return len(self.files) < len(self.members)

    @cached_property
    def columns(self) -> dict[str, list[Column | None]]:
        """Each column's name in the stack, and each member's own column, if it has one."""
        keyed = [_keyed(member.table, self.synonyms) for member in self.members]
        names = {key: column.name for columns in reversed(keyed) for key, column in columns.items()}
        added = (SOURCE_FILE, SOURCE_SHEET)
        names |= {key: unused_name(name, set(names.values())) for key, name in names.items() if name in added}
        return {
            names[key]: [columns.get(key) for columns in keyed]
            for key in dict.fromkeys(key for columns in keyed for key in columns)
        }

    @cached_property
    def table(self) -> Table:
        """Its profile, from those of its members."""
        rows = [member.table.row_count for member in self.members]
        columns = [_merged(name, own, rows) for name, own in self.columns.items()]
        sources = {SOURCE_FILE: [file.name for file in self.files]}
        sources |= {SOURCE_SHEET: [member.table.part for member in self.members]} if self.has_sheets else {}
        columns += [Column(name=name, type="text", distinct=len(set(values))) for name, values in sources.items()]
        notes = [*self.column_notes.values(), *(misfit.note for misfit in self.misfits)]
        return Table(name=self.name, row_count=sum(rows), columns=columns, notes=notes)

    @cached_property
    def column_notes(self) -> dict[str, str]:
        """By column, where it is not alike in all the files."""
        notes = {}
        for name, own in self.columns.items():
            held = [(member.file.name, column) for member, column in zip(self.members, own, strict=True)]
            texts = [file for file, column in held if column and column.type == "text"]
            if lacking := [file for file, column in held if column is None]:
                notes[name] = f"There is no column {name} in {_some(lacking)}, so {self.name} has blanks there."
            elif texts and len({kind_of(column) for column in own if column} - {None}) > 1:
                notes[name] = f"{name} is text in {_some(texts)}, so it is text throughout {self.name}."
        return notes

    def takes(self, table: Table) -> bool:
        layouts = (_keyed(each, self.synonyms).keys() for each in self._variants.values())
        return _keyed(table, self.synonyms).keys() in layouts and not self.clash(table)

    def clash(self, table: Table) -> str | None:
        """Why the table's numbers cannot join those of the stack, if they cannot."""
        theirs = _keyed(table, self.synonyms)
        ours = (pair for each in self._variants.values() for pair in _keyed(each, self.synonyms).items())
        return next(filter(None, (unit_clash(column, theirs[key]) for key, column in ours if key in theirs)), None)


@dataclass(eq=False)
class Misfit:
    """Tables that nearly have a stack's layout, with what keeps them out of it."""

    members: list[Member]
    stack: Stack
    clash: str | None = None
    questions: list[ColumnQuestion] = field(default_factory=list)

    @property
    def note(self) -> str:
        names = [member.file.name for member in self.members]
        apart = f"{_some(names)} {'are' if len(set(names)) > 1 else 'is'} not "
        apart += f"in {self.stack.name}" if self.stack.name else f"stacked with {self.stack.files[0].name}"
        return f"{apart}: {self.clash}." if self.clash else f"{apart} until the user says. {self.questions[0].text}"


def stacks_of(files: Sequence[File]) -> dict[str, Stack]:
    return {stack.name: stack for stack in layouts_of(files) if stack.name}


def layouts_of(files: Sequence[File]) -> list[Stack]:
    """The tables by layout. A layout is named when it gains its second file, so no later file changes a name."""
    members = [Member(file, table) for file in files if file.kind == "table" for table in file.tables]
    if len(members) < 2 and not any(file.stacked for file in files):
        return []
    taken, placed, free = {member.table.name for member in members}, dict[str, Stack](), []
    for member in members:
        name = member.file.stacked.get(member.table.part)
        stack = placed.setdefault(name, Stack(name)) if name else None
        if stack and not stack.clash(member.table):
            stack.add(member)
        elif name != "":
            free.append(member)
    stacks = list(placed.values())
    for member in free:
        if (stack := next((each for each in stacks if each.takes(member.table)), None)) is None:
            stacks.append(stack := Stack())
        stack.add(member)
        if not stack.name and stack.files[1:]:
            stack.name = unused_name(STACK, taken | {each.name for each in stacks})
    order = {member.table.name: place for place, member in enumerate(members)}
    for stack in stacks:
        stack.members.sort(key=lambda member: order[member.table.name])
        stack.name = unused_name(STACK, taken | {each.name for each in stacks}) if stack.name in taken else stack.name
    stacks.sort(key=lambda stack: (not stack.name, order[stack.members[0].table.name]))
    for place, later in enumerate(stacks):
        if later not in placed.values() and (misfit := next(filter(None, _misfits(later, stacks[:place])), None)):
            misfit.stack.misfits.append(misfit)
    return stacks


def _misfits(later: Stack, stacks: Sequence[Stack]) -> Iterator[Misfit]:
    """The stacks that it nearly fits. Without a like name, a budget would be taken for a month of actuals."""
    first, names = later.members[0], [file.name for file in later.files]
    for stack in stacks:
        ours, theirs = _keyed(stack.members[0].table, stack.synonyms), _keyed(first.table, stack.synonyms)
        shared, width = len(ours.keys() & theirs.keys()), max(len(ours), len(theirs))
        if shared < width / 2 or any(file.name == first.file.name for file in stack.files):
            continue
        series = {series_name(file.name) for file in stack.files}
        if series_name(first.file.name) not in series and len(series) == 1 and shared < min(width, max(4, 0.8 * width)):
            continue
        clash, questions = stack.clash(first.table), []
        for missing in (column for key, column in ours.items() if key not in theirs):
            candidates = candidates_for(missing, list(ours.values()), first.table)
            clash = clash or next(filter(None, (unit_clash(missing, each) for each in candidates[:1])), None)
            usable = [each.name for each in candidates if not unit_clash(missing, each)]
            questions.append(ColumnQuestion(files=names, missing=missing.name, candidates=usable))
        gained = [column.name for key, column in theirs.items() if key not in ours]
        asked = questions or [ColumnQuestion(files=[f.name for f in stack.files], missing=name) for name in gained[:1]]
        if clash or asked:
            yield Misfit(later.members, stack, clash, [] if clash else asked)


def _keyed(table: Table, synonyms: dict[str, str]) -> dict[str, Column]:
    keys = [folded(column.name) for column in table.columns]
    keys = [synonyms[key] if key in synonyms and synonyms[key] not in keys else key for key in keys]
    is_distinct = len(set(keys)) == len(keys)
    return {key if is_distinct else column.name: column for key, column in zip(keys, table.columns, strict=True)}


def _merged(name: str, own: Sequence[Column | None], rows: Sequence[int]) -> Column:
    blanks = sum(column.blanks if column else size for column, size in zip(own, rows, strict=True))
    held = [column for column, size in zip(own, rows, strict=True) if column and column.blanks < size]
    types: set[ColumnType] = {column.type for column in held} or {"empty"}
    if len({kind_of(column) for column in held}) > 1:
        return Column(name=name, type="text", blanks=blanks)
    lows: list[Any] = [column.minimum for column in held if column.minimum is not None]
    highs: list[Any] = [column.maximum for column in held if column.maximum is not None]
    is_ranged = len({isinstance(value, str) for value in lows + highs}) == 1  # an infinity is written as text
    values = sorted({value for column in held for value in column.values})
    is_whole = bool(values) and all(column.distinct == len(column.values) for column in held)
    return Column(
        name=name,
        type=max(types),  # "number" holds integers too, and "datetime" dates
        unit=next((column.unit for column in held if column.unit), None),
        blanks=blanks,
        minimum=min(lows) if is_ranged else None,
        maximum=max(highs) if is_ranged else None,
        distinct=len(values) if is_whole else None,
        values=values[: 2 * SMALL_CATEGORY if is_whole else 3],
    )


def _some(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return first_few(distinct, 2 if len(distinct) == 2 else 1, " and ")
