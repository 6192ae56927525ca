"""Runs a saved answer's steps on new files, and sets each traced figure beside its new value."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from agent.core.errors import UserError
from agent.core.records import Call, Change, Figure, Run, Step
from agent.core.step_literals import step_literals
from agent.footnotes import Evidence, follow, follow_fact, follow_formula, new_rows, origin_of
from agent.footnotes.trust import CONSTANTS
from agent.loop.recorder import Recorder

NOT_REPEATABLE = "Not repeatable: on the same files, this step gave a different result."
OLD_TITLES = "Step and chart titles are those of the first answer, so they may name the old files or period."
_MOST_NAMED = 8


def run_again(recorder: Recorder, original: Run) -> dict[str, Any]:
    plan = recorder.lease.plan
    old = {step.number: step for step in (*plan.sources, *original.steps) if step.ok}
    for step in original.steps:
        if not step.ok:
            continue
        before = [each for each in old.values() if each.number < step.number]
        try:
            call, refusal = _adapted_call(recorder, step, before), None
        except UserError as error:
            call, refusal = Call(tool=step.tool, input=step.input), str(error)
        new = recorder.take_step(call, number=step.number, refusal=refusal)
        if new.ok and plan.same_files and _result(new) != _result(step):
            recorder.save(new.but(warnings=[*new.warnings, NOT_REPEATABLE]))
    changes = [_change(recorder, figure, old) for figure in original.figures if figure.traced and not figure.is_given]
    changes += [_change_again(recorder, change, old) for change in original.changes]
    recorder.save(changes=changes, notes=_notes(recorder, original, old))
    if failed := [step for step in recorder.run.steps if not step.ok]:
        raise UserError(" ".join(f"Step {step.number} ({step.title}) failed: {step.error}" for step in failed))
    return {"answer": "\n".join(map(_as_text, changes)) or "\n".join(step.output for step in recorder.run.steps[-1:])}


def _adapted_call(recorder: Recorder, step: Step, before: Sequence[Step]) -> Call:
    """Returns the step's call, pointed at the new files and fed the new results."""
    plan, arguments = recorder.lease.plan, dict(step.input)
    if unpaired := [name for name in step.tables_used if name not in plan.renamed and not name.startswith("step_")]:
        raise UserError(f"It uses the table {unpaired[0]}, and none of the new files has a table to take its place.")
    for key in ("file", "table"):
        if isinstance(name := arguments.get(key), str):
            arguments[key] = plan.renamed.get(name, name)
    if step.tool in ("run_query", "run_sql") and not plan.same_files:
        _refuse_old_numbers(step, _evidence(recorder, before))
    if step.query:
        if step.query.source not in plan.renamed:
            raise UserError(
                f"It queries {step.query.source}, and none of the new files is a database to take its place."
            )
        arguments["source"] = plan.renamed[step.query.source]
    if step.tool == "run_query":
        code = textwrap.dedent(str(arguments.get("code", "")))
        arguments |= {"code": _aliases(step, plan.renamed) + code, "purpose": step.title}
    if step.tool == "divide":
        arguments = {key: _new_operand(recorder, value, before) for key, value in arguments.items()}
    return Call(tool=step.tool, input=arguments)


def _aliases(step: Step, renamed: Mapping[str, str]) -> str:
    """A line of code that gives the new tables the names that the step knows them by."""
    used = [*step.tables_used, "df"]
    names = [name for name in used if renamed.get(name, name) != name and name in f"{step.code} {step.template}"]
    return f"{', '.join(names)} = {', '.join(renamed[name] for name in names)}\n" if names else ""


def _new_operand(recorder: Recorder, value: object, before: Sequence[Step]) -> object:
    plan = recorder.lease.plan
    origin = origin_of(f"{value:.15g}" if isinstance(value, int | float) else str(value), _evidence(recorder, before))
    if plan.same_files or (origin.step is None if origin else value in CONSTANTS):
        return value
    change = _change(recorder, origin, {step.number: step for step in before}) if origin else None
    if change is None or change.new is None:
        raise UserError(f"It divided {value}, which came from the old files and has no match in the new ones.")
    return change.new


def _refuse_old_numbers(step: Step, evidence: Evidence) -> None:
    """Refuses code that holds a number from the old files, which would pass as new. Short ones are mostly settings."""
    # What will run is the step's input, whatever a saved file says that its code was.
    step = step.but(code=str(step.input.get("sql" if step.query else "code", "")))
    reads_data = bool(step.tables_used or (step.query and step.query.tables))
    numbers = [f"{number:.15g}" for number in step_literals(step).numbers if number < 1e300]
    fewest_digits = 4 if reads_data else 2
    for number in (number for number in numbers if _digits(number) >= fewest_digits):
        origin = origin_of(number, evidence)
        if origin and origin.step:
            raise UserError(f"Its code holds {number}, copied from the old step {origin.step}. Edit the step.")
        if not (origin or reads_data) and _digits(number) >= 4:
            raise UserError(f"Its code holds {number}, and reads nothing from the new files. Edit the step.")


def _digits(number: str) -> int:
    return len(number.replace(".", "").strip("0"))


def _evidence(recorder: Recorder, before: Sequence[Step]) -> Evidence:
    return Evidence(before, user_words=[run.question for run in recorder.workspace.runs])


def _change(recorder: Recorder, figure: Figure, old: Mapping[int, Step]) -> Change:
    if figure.formula:
        return follow_formula(figure, [_change(recorder, operand, old) for operand in figure.operands])
    if figure.step is None and figure.page is None:
        return follow_fact(figure, recorder.workspace.files, recorder.lease.plan.renamed)
    new = next((step for step in recorder.workspace.steps if step.number == figure.step), None)
    return follow(figure, old.get(figure.step or 0), new and recorder.workspace.whole(new))


def _change_again(recorder: Recorder, change: Change, old: Mapping[int, Step]) -> Change:
    """Follows a change from a run that was itself on new files: its new value is now the old one."""
    if change.now:
        return _change(recorder, change.now, old)
    return change.but(new=None, problem="This figure had no value in the last run, so it cannot be followed.")


def _notes(recorder: Recorder, original: Run, old: Mapping[int, Step]) -> list[str]:
    """Notes on what comparing figures would not show: new rows, and titles that may be out of date."""
    workspace = recorder.workspace
    new = {step.number: step for step in workspace.steps if step.ok}
    figures = [*original.figures, *(change.now for change in original.changes if change.now)]
    cited = {(each.step, each.cell.grid): each for each in figures if each.traced and each.step and each.cell}
    notes = []
    for (number, _), figure in cited.items():
        if number in old and number in new and (rows := new_rows(figure, old[number], workspace.whole(new[number]))):
            more = f" and {len(rows) - _MOST_NAMED:,} more" if rows[_MOST_NAMED:] else ""
            named = ", ".join(rows[:_MOST_NAMED])
            notes.append(f"Step {number} has {'new rows' if rows[1:] else 'a new row'}: {named}{more}.")
    return [*notes, OLD_TITLES] if recorder.run.steps and not recorder.lease.plan.same_files else notes


def _result(step: Step) -> object:
    values = [(grid.columns, grid.rows) for grid in step.grids if grid.role != "chart"]
    return values, step.value, step.printed, step.charts, [passage.text for passage in step.passages]


def _as_text(change: Change) -> str:
    old = change.text if change.old is None else change.formatted(change.old)
    now = change.problem or "" if change.new is None else f"now {change.formatted(change.new)}"
    return f"{change.label}: was {old}, {now}"
