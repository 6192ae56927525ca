"""Carries out one run on new files: takes each step unless something old would pass as new, then gives the answer."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from agent.core.errors import UserError
from agent.core.records import Call, Outcome, Run, Step
from agent.core.records.routines import Assumption
from agent.core.records.runs import Repeat
from agent.core.typed_values import CHOOSING
from agent.engine.rerun.checking import Checker
from agent.engine.rerun.code import code_of, typed_in
from agent.engine.rerun.comparing import Comparison, as_text, is_command
from agent.engine.rerun.data import Tables
from agent.engine.rerun.settings import still_typed
from agent.engine.rerun.wording import filled_again, old_titles, redrafted
from agent.footnotes import Evidence, origin_of
from agent.footnotes.trust import CONSTANTS
from agent.loop.recorder import Recorder, with_caveats
from agent.reading.tables.wording import joined

NOT_REPEATABLE = "Not repeatable: on the same files, this step gave a different result."
OLD_PLAN = "These steps were planned by an earlier Footnote, and cannot be retried. Use Run again."
FOUND_NOTHING = "Its code picks {}, and with that it finds nothing in the new data."
MOST_UPDATES = 3
_NO_ROWS = "selects no rows"


def run_again(recorder: Recorder, original: Run) -> dict[str, Any]:
    """Follows the plan, and gives the fields of the finished run."""
    if (repeats := recorder.lease.plan.repeats) is None:
        raise UserError(OLD_PLAN)
    return _Rerun(recorder, original, repeats).answer()


def checked(checker: Checker, assumptions: Sequence[Assumption]) -> tuple[list[Assumption], list[str]]:
    """The assumptions with what the new files propose, and why any do not hold."""
    findings = list(map(checker.check, assumptions))
    noted = [each.but(proposal=list(found.proposal)) for each, found in zip(assumptions, findings, strict=True)]
    reasons: dict[object, str] = {}  # one for each value
    for each, found in zip(assumptions, findings, strict=True):
        if found.reason:
            reasons.setdefault(tuple(each.values), found.reason)
    return noted, list(reasons.values())


class _Rerun:
    def __init__(self, recorder: Recorder, original: Run, repeats: list[Repeat]) -> None:
        self.recorder, self.original, self.repeats = recorder, original, repeats
        self.plan, self.workspace = recorder.lease.plan, recorder.workspace
        self.old = {step.number: step for step in (*self.plan.sources, *original.steps) if step.ok}
        self.tables, self.unmet = Tables(self.workspace), dict[int, list[Assumption]]()

    def answer(self) -> dict[str, Any]:
        recorder, original = self.recorder, self.original
        for repeat in self.repeats:
            self._update(repeat, repeat.to_update) if repeat.to_update else self._take(repeat)
        comparison = self._comparison()
        changes = comparison.of_run(original)
        notes = [*comparison.notes(original), *self._kept_notes(), *old_titles(recorder, self.repeats)]
        failed = [step for step in recorder.run.steps if not step.ok]
        needed = [step for step in failed if self._is_needed(step)]
        notes += [f"Step {step.number} failed, but no figure rests on it." for step in failed if step not in needed]
        recorder.save(
            changes=changes,
            notes=notes,
            assumptions=self.unmet,
            wording_step=original.wording_step,
            label=self._label(),
        )
        if needed:
            raise UserError(" ".join(f"Step {step.number} ({step.title}) failed: {step.error}" for step in needed))
        worded = filled_again(recorder, self.repeats, self.old) if original.wording_step else {}
        if "answer" not in worded and self.plan.redraft and (original.is_prose or changes):
            worded = redrafted(recorder, original) | {"label": self._label()}
        plain = "\n".join(as_text(each) for each in changes if not is_command(original))
        plain = plain or "\n".join(step.output for step in recorder.run.steps[-1:])
        return {"answer": plain} | worded

    def _take(self, repeat: Repeat) -> Step:
        """Takes the step, unless a retry finds it done. What rests on its own result is checked once it has one."""
        recorder, number = self.recorder, repeat.number
        later = [each for each in repeat.assumptions if each.step == number]
        noted, reasons = checked(self._checker(repeat), [each for each in repeat.assumptions if each not in later])
        try:
            call, refusal = self._call(repeat), next(self._refusals(repeat), None) or _sentences(reasons)
        except UserError as error:
            call, refusal = repeat.call, str(error)
        done = (step for step in recorder.steps_in_force if step.number == number and step.input == call.input)
        step = (not refusal and next(done, None)) or recorder.take_step(call, number=number, refusal=refusal)
        if step.ok:
            later, reasons = checked(self._checker(repeat), later)
            refusal = _sentences([*reasons, *self._found_nothing(repeat, step)])
        if refusal or not step.ok:
            self.unmet[number] = [*noted, *later]
            recorder.save(step := self._failed(repeat, step, refusal))
            return step
        self.unmet.pop(number, None)
        is_comparable = self.plan.same_files and not (repeat.is_changed or self.plan.settings) and number in self.old
        if is_comparable and _result(step) != _result(self.old[number]) and NOT_REPEATABLE not in step.warnings:
            recorder.save(step := step.but(warnings=[*step.warnings, NOT_REPEATABLE]))
        return step

    def _update(self, repeat: Repeat, reason: str) -> None:
        """Has the model mend the step. Whatever old value it leaves in is still checked."""
        from agent.loop.reruns import updated_call

        call = repeat.call
        for _ in range(MOST_UPDATES):
            call = updated_call(self.workspace, call, reason)
            self.repeats = [updated(repeat, call) if each.number == repeat.number else each for each in self.repeats]
            if not (reason := self._take(updated(repeat, call)).error or ""):
                return

    def _checker(self, repeat: Repeat) -> Checker:
        cited = {each.step for each in repeat.assumptions}
        steps = (step for step in self.workspace.steps if step.ok and step.number in cited)
        return Checker(self.tables, repeat, {step.number: self.workspace.whole(step) for step in steps})

    def _refusals(self, repeat: Repeat) -> Iterator[str]:
        if repeat.refusal:
            yield repeat.refusal
        failed = {f"step_{step.number}" for step in self.workspace.steps if not step.ok}
        for name in repeat.tables if not repeat.is_changed else ():
            if (found := re.match(r"step_(\d+)", name)) and found[0] in failed:
                yield f"It builds on step {found[1]}, which failed."
        for name, tables in repeat.stacks.items():
            stack = self.workspace.stacks.get(name)
            held = {member.table.name for member in stack.members} if stack else set()
            left_out = [f.name for f in self.workspace.files if any(t.name in {*tables} - held for t in f.tables)]
            misfits = (each for each in (stack.misfits if stack else ()) if each.questions or left_out)
            yield from (misfit.note for misfit in misfits if misfit.members[0].table.name in tables)
            if left_out:
                yield f"The columns of {joined(left_out)} are not those of the old {name}."

    def _call(self, repeat: Repeat) -> Call:
        """A division takes its operands from the new results."""
        if repeat.call.tool != "divide" or self.plan.same_files:
            return repeat.call
        before = [step for step in self.old.values() if step.number < repeat.number]
        evidence = Evidence(before, user_words=[run.question for run in self.workspace.runs])

        def operand(value: object) -> object:
            origin = origin_of(f"{value:.15g}" if isinstance(value, int | float) else str(value), evidence)
            if origin.step is None if origin else value in CONSTANTS:
                return value
            if origin is None or (new := self._comparison().of_figure(origin).new) is None:
                raise UserError(f"It divided {value}, which came from the old files and has no match in the new ones.")
            return new

        return repeat.call.but(input={key: operand(repeat.call.input.get(key)) for key in "ab"})

    def _found_nothing(self, repeat: Repeat, step: Step) -> list[str]:
        """The last guard against a zero: a typed period, or a query's typed label, that now selects no row."""
        typed = [each for each in typed_in(repeat.call, repeat.dialect) if each.uses & (CHOOSING - {"excludes"})]
        picks = [each for each in typed if each.periods or (repeat.dialect and isinstance(each.values[0], str))]
        if not picks or repeat.call.author == "user" or (self.plan.same_files and not self.plan.settings):
            return []
        old = self.old.get(step.number)
        had_no_rows = old and any(_NO_ROWS in each for each in old.warnings)
        if not had_no_rows and (warnings := [each for each in step.warnings if _NO_ROWS in each]):
            return warnings[:1]
        is_emptied = _is_blank(step) and not (old and _is_blank(old))
        return [FOUND_NOTHING.format(joined([repr(each.values[0]) for each in picks]))] * is_emptied

    def _failed(self, repeat: Repeat, step: Step, refusal: str | None) -> Step:
        """The step with no result, but with its code and its tables, so that it can be mended or tried next time."""
        profiles, stacks = self.workspace.profiles(), self.workspace.stacks
        used = {name: profiles[name].row_count if name in profiles else 0 for name in repeat.tables}
        held = {name: [each.table.name for each in stacks[name].members] for name in used if name in stacks}
        if refusal:
            step = with_caveats(step.but(**dict(Outcome(error=refusal, code=code_of(repeat.call) or None))))
        return step.but(tables_used=used | step.tables_used, stacked=held | repeat.stacks)

    def _comparison(self) -> Comparison:
        numbers = {*self.old, *(each.number for each in self.repeats), *(each.step for each in self.original.changes)}
        steps = (step for step in self.workspace.steps if step.number in numbers)
        new = {step.number: self.workspace.whole(step) for step in steps}
        changed = {each.number for each in self.repeats if each.is_changed} | {
            step.number for step in self.plan.sources
        }
        plan, tables = self.plan, {name: new for name, new in self.plan.renamed.items() if name.isidentifier()}
        return Comparison(self.old, new, self.workspace.files, plan.renamed, tables | plan.relabelled, changed)

    def _is_needed(self, step: Step) -> bool:
        """A first attempt, or a look at the data, may fail with no harm."""
        cited = {change.step for change in self._comparison().of_run(self.original)}
        old = self.old.get(step.number)
        is_charted = bool(old and any(grid.role == "chart" for grid in old.grids))
        return not cited or step.number in cited or step.number == self.repeats[-1].number or is_charted

    def _kept_notes(self) -> Iterator[str]:
        """Says which of the files that were read are last time's."""
        read = {name for step in self.recorder.run.steps for name in step.tables_read}
        pages = {page.file for step in self.recorder.run.steps for page in step.pages}
        used = [f.name for f in self.workspace.files if f.name in pages or any(t.name in read for t in f.tables)]
        if kept := [name for name in used if name in self.plan.kept]:
            new = [name for name in used if name not in kept]
            nothing_new = "Nothing here is new. " * (not any(each.dialect for each in self.repeats))
            opening = f"It read {joined(new, most=3)}. " if new else nothing_new
            yield f"{opening}As last time, it {'also ' * bool(new)}read {joined(kept, most=3)}."

    def _label(self) -> str:
        settings = ", ".join(f"{name} = {value}" for name, value in self.plan.settings.items())
        how = "Run again" if self.recorder.run.usage.model_calls else "Run again, with no model"
        return f"{how}: {settings}" if settings else how


def updated(repeat: Repeat, call: Call) -> Repeat:
    """The step with the model's call, to be checked for whatever old values are left in it."""
    left = still_typed(repeat.assumptions, typed_in(call, repeat.dialect))
    assumptions = [each for each in left if each.is_of_values]
    return repeat.but(call=call, assumptions=assumptions, refusal=None, is_changed=True)


def _sentences(reasons: Sequence[str]) -> str | None:
    return " ".join(reasons[:3]) or None


def _is_blank(step: Step) -> bool:
    grids = (grid for grid in step.grids if grid.role != "filled")
    cells = (cell for grid in grids for row in grid.rows for cell in row[grid.label_columns :])
    has_number = any(isinstance(cell, int | float) and cell for cell in cells) or re.search("[1-9]", step.printed)
    has_rows = any(len(grid.rows) > 1 and grid.role == "table" and not grid.label_columns for grid in step.grids)
    filled = (row[-1] for grid in step.grids if grid.role == "filled" for row in grid.rows)
    return not (has_number or has_rows or any(isinstance(cell, int | float) and cell for cell in filled))


def _result(step: Step) -> object:
    values = [(grid.columns, grid.rows) for grid in step.grids if grid.role != "chart"]
    return values, step.value, step.printed, step.charts, [passage.text for passage in step.passages]
