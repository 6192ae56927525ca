"""Gives steps the conversation's stacks, and warns where a step may have misread one."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from agent.core.answer_template import fields_as_code
from agent.core.notation.periods import period_of
from agent.core.records import Outcome, TableFile
from agent.core.syntax_trees import name_of, parse_or_empty
from agent.reading.stacks import SOURCE_FILE, Member, Stack

if TYPE_CHECKING:
    from agent.reading.stacking import Stacked
    from agent.tools.workspace import Workspace


def stacked(workspace: "Workspace", stack: Stack) -> "Stacked":
    from agent.reading import stacking  # Arrow is slow to import

    def read(member: Member) -> TableFile:
        return workspace.table(member.table.name)

    return stacking.stacked(stack, read, workspace.store.blobs.joint(file.sha256 for file in stack.files))


def as_it_was(workspace: "Workspace", name: str, tables: Sequence[str]) -> Stack:
    """The stack of those tables, as a step had it before any others joined."""
    held = {table.name: Member(file, table) for file in workspace.files for table in file.tables}
    return Stack.of(name, [held[table] for table in tables if table in held])


def with_stacks(workspace: "Workspace", outcome: Outcome, template: str) -> Outcome:
    """The outcome with the tables behind each stack that it used, and with any warnings on them."""
    stacks = workspace.stacks
    used = {name: [each.table.name for each in stacks[name].members] for name in outcome.tables_used if name in stacks}
    if outcome.error or not stacks:
        return outcome.but(stacked=used)
    tree = parse_or_empty(f"{outcome.code}\n{fields_as_code(template)}")
    names = [name_of(node) for node in ast.walk(tree)]
    warnings = [warning for stack in stacks.values() for warning in _warnings(workspace, stack, outcome, names)]
    return outcome.but(stacked=used, warnings=[*outcome.warnings, *warnings])


def _warnings(workspace: "Workspace", stack: Stack, outcome: Outcome, names: Sequence[str]) -> Iterator[str]:
    tables, df = [member.table.name for member in stack.members], workspace.df
    if df in tables and df in outcome.tables_used and df not in names and not outcome.tables_used.keys() >= {*tables}:
        yield (
            f"df is only {stack.members[0].file.name}, one of {len(stack.files)} files of the same layout. "
            f"Use {stack.name} for them all, or {df} if that one is meant."
        )
    if stack.name not in outcome.tables_used:
        return
    for misfit in stack.misfits:
        if misfit.members[0].table.name not in outcome.tables_used:
            yield misfit.note
    text = "\n".join(names)
    yield from (note for column, note in stack.column_notes.items() if column in text)
    # Rent that is the same each month is no duplicate, where only its file says which month it is.
    is_meant = re.search("duplicate", text) or (SOURCE_FILE in text and not _is_dated(stack))
    if not is_meant and (overlap := stacked(workspace, stack).overlap):
        yield overlap


def _is_dated(stack: Stack) -> bool:
    return any(period_of(each.minimum or next(iter(each.values), None), each.name) for each in stack.table.columns)
