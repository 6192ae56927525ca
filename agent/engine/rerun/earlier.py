"""Brings a saved conversation to the steps that are to run again: with the user's edits in, and stacks for lists."""

import re
from collections.abc import Iterator, Mapping, Sequence

from agent.core.records import Call, Figure, Run, SavedConversation, Step
from agent.core.records.routines import Assumption
from agent.engine.rerun.code import code_of, with_code, with_stack_for
from agent.engine.rerun.comparing import Comparison
from agent.footnotes.citations import filled_answer, without_citations
from agent.reading.stacks import Member, Stack, stacks_of
from agent.tools.doubts import unmarked


def steps_to_repeat(run: Run) -> list[Step]:
    """Those that worked. One that failed on last month's files is tried again too."""
    return [step for step in run.steps if step.ok or run.kind == "rerun"]


def stacks_used(saved: SavedConversation) -> dict[str, Stack]:
    """The stacks that steps read, by the steps' names for them, with any file that has joined since."""
    held = {table.name: Member(file, table) for file in saved.files for table in file.tables}
    now = {member.table.name: stack for stack in stacks_of(saved.files).values() for member in stack.members}
    used = {}
    for step in (step for run in saved.runs for step in steps_to_repeat(run)):
        for name, tables in step.stacked.items():
            joined = next((now[table].members for table in tables if table in now), [])
            names = {*tables, *(each.table.name for each in joined)}
            if members := [member for table, member in held.items() if table in names]:
                used[name] = Stack.of(name, members)
    return used


def normalised(saved: SavedConversation) -> SavedConversation:
    """Notes which answers were templates, and has a step that listed all of a stack's tables read the stack."""
    stacks = stacks_of(saved.files)
    runs = [run.but(steps=[_on_stack(step, stacks) for step in run.steps]) for run in map(_with_wording, saved.runs)]
    return saved.but(runs=runs)


def with_edits(saved: SavedConversation) -> SavedConversation:
    """Puts each of the user's edits in the place of the step that it mended, unless it builds on that step."""
    replaced: dict[int, int] = {}
    for edit_id in [run.id for run in saved.runs if run.replaces]:
        edit = next(run for run in saved.runs if run.id == edit_id)
        steps = {step.number: step for run in saved.runs for step in steps_to_repeat(run)}
        old = steps.get(replaced.get(edit.replaces or 0, edit.replaces or 0))
        new = next((step for step in edit.steps if step.ok), None)
        later = {name for step in steps.values() if old and step.number >= old.number for name in step.tables}
        if old and new and old.number < new.number and not later & new.tables_used.keys():
            replaced[new.number] = old.number
            saved = _replaced(saved.but(runs=[run for run in saved.runs if run is not edit]), old, new)
    return saved


def _with_wording(run: Run) -> Run:
    last = run.steps[-1] if run.kind == "question" and run.steps else None
    is_template = last and last.wording and run.answer == without_citations(filled_answer(last))
    return run.but(wording_step=last.number) if last and is_template else run


def _on_stack(step: Step, stacks: Mapping[str, Stack]) -> Step:
    for name, stack in stacks.items() if step.tool == "run_query" else ():
        tables = [member.table.name for member in stack.members]
        if step.tables_used.keys() >= {*tables} and (
            call := with_stack_for(Call(tool=step.tool, input=step.input), tables, name)
        ):
            others = {table: rows for table, rows in step.tables_used.items() if table not in tables}
            used, stacked = others | {name: stack.table.row_count}, step.stacked | {name: tables}
            step = step.but(input=call.input, code=code_of(call), tables_used=used, stacked=stacked)
    return step


def _replaced(saved: SavedConversation, old: Step, edit: Step) -> SavedConversation:
    """The conversation as if the step had been written so from the start. Its figures are those that the edit gave."""
    mended = edit.but(number=old.number, title=old.title)
    steps = {step.number: step for run in saved.runs for step in run.steps if step.ok}
    comparison = Comparison(steps, steps | {old.number: mended}, saved.files, changed={old.number})

    def renumbered(figure: Figure) -> Figure:
        operands = list(map(renumbered, figure.operands))
        return figure.but(step=old.number if figure.step == edit.number else figure.step, operands=operands)

    def followed(figure: Figure) -> Figure | None:
        is_affected = any(each.step == old.number for each in figure.with_operands) and not figure.is_given
        return comparison.of_figure(unmarked(figure)).now if is_affected else renumbered(figure)

    def in_run(run: Run) -> Run:
        changes = [change.but(now=change.now and followed(change.now)) for change in run.changes]
        return run.but(
            steps=[mended if step.number == old.number else _reading(step, edit, mended) for step in run.steps],
            figures=list(filter(None, map(followed, run.figures))),
            changes=changes,
        )

    found = dict(_assumptions(saved.assumptions or {}, old.number, edit.number))
    return saved.but(runs=list(map(in_run, saved.runs)), assumptions=found)


def _reading(step: Step, edit: Step, mended: Step) -> Step:
    """A later step, reading the edit's results by their new names."""
    names = {old: new for old, new in zip(edit.tables, mended.tables, strict=True) if old in step.tables_used}
    if not names:
        return step
    used = {names.get(name, name): rows for name, rows in step.tables_used.items()}
    if step.tool != "run_query":
        return step.but(tables_used=used)
    call = Call(tool=step.tool, input=step.input)
    code = re.sub(r"\bstep_\w+", lambda name: names.get(name[0], name[0]), code_of(call))
    return step.but(input=with_code(call, code).input, code=code, tables_used=used)


def _assumptions(
    found: Mapping[int, Sequence[Assumption]], old: int, edit: int
) -> Iterator[tuple[int, list[Assumption]]]:
    """The edit's take the place of the step's. What it copied from that step's result can no longer be checked."""
    for number, some in found.items():
        if number == edit:
            yield old, [_of_edit(each, old, edit) for each in some]
        elif number != old:
            yield number, [each.but(step=old) if each.step == edit else each for each in some]


def _of_edit(assumption: Assumption, old: int, edit: int) -> Assumption:
    if assumption.step == edit:
        return assumption.but(step=old)
    if assumption.step is None or assumption.step < old:
        return assumption
    reason = (
        f"Its code holds {assumption.values[0]}, copied from a result that it has since replaced or that follows it."
    )
    return Assumption(kind="copied", values=assumption.values, measure=reason)
