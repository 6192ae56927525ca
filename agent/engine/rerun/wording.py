"""Gives a run on new files its words: the old template filled in again, or a new draft by the model."""

from collections.abc import Mapping, Sequence
from typing import Any

from agent.core.records import Cell, Run, Step
from agent.core.records.runs import Repeat
from agent.engine.rerun.code import code_of, typed_in
from agent.engine.rerun.comparing import as_text
from agent.footnotes.citations import filled_answer, without_citations
from agent.footnotes.leaders import names_a_row
from agent.footnotes.wording import NAME, NUMBER, periods_named, stale_words
from agent.loop.recorder import Recorder
from agent.loop.sources import trace_answer
from agent.reading.tables.wording import joined

NOT_FILLED = "The old wording is not repeated, since {}."


def filled_again(recorder: Recorder, repeats: Sequence[Repeat], old: Mapping[int, Step]) -> dict[str, Any]:
    """The fields of an answer that is the template with the new values; or else a note on why it is not."""
    run, workspace = recorder.run, recorder.workspace
    step = next((step for step in run.steps if step.number == run.wording_step), None)

    def withheld(reason: str) -> dict[str, Any]:
        return {"notes": [*run.notes, NOT_FILLED.format(reason)]}

    if not (step and step.wording):
        return withheld("it could not be filled in from the new results")
    if any(each.warnings for each in run.steps if each.ok and not (each.number in old and old[each.number].warnings)):
        return withheld("a step now gives a warning")
    chosen = _chosen(repeats)
    if stale := stale_words(_own_text(step), [*old.values(), *run.steps], workspace.files, chosen, run.question):
        return withheld(f"{joined([f'“{word}”' for word in stale])} may no longer be true")
    answer = filled_answer(step)
    figures = trace_answer(answer, workspace, _instructions(recorder))
    if untraced := [figure.text for figure in figures if not figure.traced]:
        return withheld(f"{joined(untraced)} in it could not be traced")
    return {"answer": without_citations(answer), "figures": figures, "wording": "filled"}


def redrafted(recorder: Recorder, original: Run) -> dict[str, Any]:
    """The fields of an answer that the model writes in one call. Its figures are traced as any are."""
    from agent.loop.reruns import redraft

    run, workspace = recorder.run, recorder.workspace
    moved = [*map(as_text, run.changes), *run.notes, run.label or ""]
    recorder.save(files_shown=[file.id for file in workspace.files])
    cited = redraft(workspace, original.answer if original.is_prose else None, moved)
    figures, answer = trace_answer(cited, workspace, _instructions(recorder)), without_citations(cited)
    cited_answer = None if cited == answer else cited
    return {"answer": answer, "cited_answer": cited_answer, "figures": figures, "wording": "redrafted"}


def old_titles(recorder: Recorder, repeats: Sequence[Repeat]) -> list[str]:
    """A note, if the question or a title names a period or a setting that the steps may no longer be about."""
    plan, run = recorder.lease.plan, recorder.run
    if plan.same_files and not plan.settings:
        return []
    asked = "" if run.question.startswith("/") else run.question
    text = "\n".join([asked, *(step.title for step in run.steps)])
    replaced = [old for old, new in plan.relabelled.items() if old != str(new) and len(old) > 2 and old in text]
    in_code = "\n".join(line for each in repeats for line in code_of(each.call).split("\n") if "title" in line)
    if named := list(dict.fromkeys([*periods_named(f"{text}\n{in_code}", _chosen(repeats)), *replaced])):
        return [f"The question and the titles are those of the first answer, so they still say {joined(named)}."]
    return []


def _chosen(repeats: Sequence[Repeat]) -> list[Cell]:
    return [value for each in repeats for typed in typed_in(each.call, each.dialect) for value in typed.values]


def _own_text(step: Step) -> str:
    """The template's text, with a mark for each field."""
    filled = step.grids[-1].rows
    return "".join(
        part.text if part.row is None else NAME if names_a_row(filled[part.row][0], filled[part.row][-1]) else NUMBER
        for part in step.wording
    )


def _instructions(recorder: Recorder) -> str:
    return recorder.workspace.store.conversations.instructions(recorder.lease.owner)
