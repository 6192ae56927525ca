"""Runs a saved answer's steps on new files, and sets each traced figure beside its new value."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

from agent.errors import UserError
from agent.footnotes import Evidence, follow, trace
from agent.loop.recorder import Recorder
from agent.numbers import spell
from agent.records import Call, Change, Figure, Run, Step

NOT_REPEATABLE = "Not repeatable: on the same files, this step gave a different result."


def run_again(recorder: Recorder, original: Run) -> dict[str, Any]:
    plan = recorder.claim.plan
    old = {step.number: step for step in (*plan.sources, *original.steps) if step.ok}
    for step in original.steps:
        if not step.ok:
            continue
        before = [each for each in old.values() if each.number < step.number]
        try:
            call, refusal = _adapted(recorder, step, before), None
        except UserError as error:
            call, refusal = Call(tool=step.tool, input=step.input), str(error)
        new = recorder.take_step(call, number=step.number, refusal=refusal)
        if new.ok and plan.same_files and _result(new) != _result(step):
            recorder.save(new.but(warnings=[*new.warnings, NOT_REPEATABLE]))
    changes = [_change(recorder, figure, old) for figure in original.figures if figure.traced and figure.step in old]
    recorder.save(changes=changes)
    if failed := [step for step in recorder.run.steps if not step.ok]:
        raise UserError(" ".join(f"Step {step.number} ({step.title}) failed: {step.error}" for step in failed))
    return {"answer": "\n".join(map(_line, changes)) or "\n".join(step.output for step in recorder.run.steps[-1:])}


def _adapted(recorder: Recorder, step: Step, before: Sequence[Step]) -> Call:
    """The step's call, pointed at the new files and fed the new results."""
    plan, arguments = recorder.claim.plan, dict(step.input)
    if unpaired := [name for name in step.tables_used if name not in plan.renamed and not name.startswith("step_")]:
        raise UserError(f"It uses the table {unpaired[0]}, and none of the new files has a table to take its place.")
    for key in ("file", "table"):
        if isinstance(name := arguments.get(key), str):
            arguments[key] = plan.renamed.get(name, name)
    if step.tool == "run_query":
        code = str(arguments.get("code", ""))
        if not plan.same_files and (copied := _copied_figure(code, before)):
            raise UserError(f"Its code holds {copied.text}, copied from the old step {copied.step}. Edit the step.")
        arguments |= {"code": _aliases(step, plan.renamed) + code, "purpose": step.title}
    if step.tool == "divide":
        arguments = {key: _new_operand(recorder, value, before) for key, value in arguments.items()}
    return Call(tool=step.tool, input=arguments)


def _aliases(step: Step, renamed: Mapping[str, str]) -> str:
    used = [*step.tables_used, "df"]
    names = [name for name in used if renamed.get(name, name) != name and name in (step.code or "")]
    return f"{', '.join(names)} = {', '.join(renamed[name] for name in names)}\n" if names else ""


def _new_operand(recorder: Recorder, value: object, before: Sequence[Step]) -> object:
    plan = recorder.claim.plan
    evidence = Evidence(before, [], [], [run.question for run in recorder.workspace.runs])
    figures = trace(str(value), evidence)
    if plan.same_files or not figures or (figures[0].traced and figures[0].step is None):
        return value
    change = _change(recorder, figures[0], {step.number: step for step in before}) if figures[0].traced else None
    if change is None or change.new is None:
        raise UserError(f"It divided {value}, which came from the old files and has no match in the new ones.")
    return change.new


def _copied_figure(code: str, before: Sequence[Step]) -> Figure | None:
    """A long number that the code took from an earlier result. Run as it is, it would pass old data off as new."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError):
        return None
    numbers = [
        repr(node.value) for node in nodes if isinstance(node, ast.Constant) and type(node.value) in (int, float)
    ]
    long = [number for number in numbers if len(number.replace(".", "").strip("0")) >= 4]
    return next((figure for figure in trace("; ".join(long), Evidence(before, [], [], [])) if figure.traced), None)


def _change(recorder: Recorder, figure: Figure, old: Mapping[int, Step]) -> Change:
    new = next((step for step in recorder.workspace.steps if step.number == figure.step), None)
    return follow(figure, old[figure.step or 0], new)


def _result(step: Step) -> object:
    return step.grids, step.value, step.printed, step.charts, [passage.text for passage in step.passages]


def _line(change: Change) -> str:
    old = change.text if change.old is None else spell(change.old)
    return f"{change.label}: was {old}, " + (change.problem or "" if change.new is None else f"now {spell(change.new)}")
