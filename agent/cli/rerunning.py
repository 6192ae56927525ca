"""`footnote rerun`: pairs the files, runs the steps, and names the option that would settle each open matter."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from agent.cli import terminal
from agent.core.errors import FootnoteError
from agent.core.records import Corrections, File, Run, SavedConversation
from agent.core.records.routines import ColumnQuestion
from agent.engine import Engine
from agent.engine.exporting import load_saved
from agent.engine.pairing import Pairing, propose_for_all
from agent.engine.reruns import Choices
from agent.engine.schemas import AnswerJson


@dataclass(frozen=True)
class Request:
    saved: str  # an export's path, or a routine's name
    paths: list[Path]
    named: dict[str, Path]  # by the old file whose place each takes
    corrections: Corrections
    join: bool | None
    as_proposed: bool


def run_again(engine: Engine, request: Request, choices: Choices, *, as_json: bool, attended: bool) -> list[Run]:
    """Prints each answer, and returns the runs; none if they could not start."""
    try:
        started = _start(engine, request, choices, attended)
    except (FootnoteError, OSError) as error:
        if as_json:
            print(AnswerJson(id=None, error=str(error)).model_dump_json(), flush=True)
        else:
            _say([error], "red")
        return []
    terminal.show_doubts(engine.files.of(started[0].conversation))
    runs = []
    for run in started:
        runs.append(run := terminal.follow(engine, run, quietly=as_json, titled=True))
        if as_json:
            print(AnswerJson.of(run).model_dump_json(), flush=True)
    settings = (
        each for run in runs if run.error and engine.reruns.can_mend(run) for each in engine.reruns.settings(run)
    )
    options = dict.fromkeys(
        f"--set {terminal.quoted(f'{each.name}={each.proposal}')}" for each in settings if each.proposal
    )
    _say([f"The new files suggest {' '.join(options)}"] * bool(options), "yellow")
    return runs


def is_sound(engine: Engine, runs: list[Run]) -> bool:
    """Whether a scheduler may send the answers on: every figure was given, and none may count a row twice."""
    if not runs or any(run.error or run.lacks_figures for run in runs):
        return False
    warnings = {warning for run in runs for step in run.steps for warning in step.warnings}
    stacks = engine.stacks.among(engine.files.of(runs[0].conversation)) if warnings else []
    return warnings.isdisjoint(engine.stacks.overlap(stack) for stack in stacks if stack.name)


def _start(engine: Engine, request: Request, choices: Choices, attended: bool) -> list[Run]:
    saved, kept, routine = _opened(engine, request.saved)
    with engine.files.pending([*request.named.values(), *request.paths], request.corrections) as files:
        chosen = dict(zip(request.named, files, strict=False))
        pairing = propose_for_all(saved, files[len(chosen) :], kept, chosen, request.join)
        choices = replace(choices, added=pairing.added, routine=routine)
        preview = engine.reruns.preview(saved, pairing.pairs, choices)
        proposed = {each.name: each.proposal for each in preview.settings if each.proposal and request.as_proposed}
        _say(_pairs_in_words(pairing, kept), "dim")
        _say((f"“{title}” needs the model, for any new input." for title in preview.needing_model), "dim")
        _say(map(_how_to_answer, preview.questions), "yellow")
        choices = replace(choices, settings={**proposed, **choices.settings})
        return engine.rerun(saved, pairing.pairs, choices, attended=attended)


def _opened(engine: Engine, name: str) -> tuple[SavedConversation, list[File], str]:
    """The steps; and of a routine, its last files and its name."""
    if (path := Path(name)).suffix.lower() == ".json" or path.is_file():
        return engine.reruns.prepared(load_saved(path.read_bytes())), [], ""
    routine = engine.routines.named(name)
    saved = engine.saved(engine.routines.last_run(routine))
    return engine.reruns.prepared(saved), saved.files, routine.name


def _pairs_in_words(pairing: Pairing, kept: list[File]) -> list[str]:
    own = {(file.name, file.id) for file in kept}
    new = ((name, file) for name, file in pairing.pairs.items() if (name, file.id) not in own)
    pairs = [f"{file.name} takes the place of {name}." for name, file in new]
    return [*pairs, *(f"{file.name} is added." for file in pairing.added)]


def _how_to_answer(question: ColumnQuestion) -> str:
    options = [f"--column {terminal.quoted(f'{own}={question.missing}')}" for own in question.candidates[:1]]
    return f"{question.text} If so, add {next(iter(options), f'--blank {terminal.quoted(question.missing)}')}."


def _say(lines: Iterable[object], style: str) -> None:
    for line in lines:
        terminal.say(line, style, console=terminal.err)
