"""Prepares a run on new files for one owner, and mends one in its place."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import BinaryIO

from agent import tools
from agent.core.errors import NotFoundError, UserError
from agent.core.records import Call, File, Plan, Run, SavedConversation
from agent.core.records.files import column_names
from agent.core.records.routines import ColumnQuestion, Setting
from agent.core.records.runs import Repeat
from agent.engine.dispatch import Dispatch
from agent.engine.files import FILES_IN_A_CONVERSATION, Files
from agent.engine.lineage import steps_behind
from agent.engine.rerun.arranging import Arranger, Choices
from agent.engine.rerun.assuming import assumptions_in
from agent.engine.rerun.checking import Checker
from agent.engine.rerun.code import with_code
from agent.engine.rerun.data import Tables
from agent.engine.rerun.earlier import normalised, steps_to_repeat, with_edits
from agent.engine.rerun.repeats import Planner
from agent.engine.rerun.running import checked, updated
from agent.engine.rerun.settings import settings_of, with_settings
from agent.engine.services import Services
from agent.engine.sources import Sources
from agent.tools.stacks import stacked

__all__ = ["Choices", "Preview", "Reruns"]

NOTHING_TO_RUN = "That conversation has no step that succeeded, so there is nothing to run again."
CANNOT_MEND = "This can no longer be changed in its place, since {}. Use Run again."


@dataclass(frozen=True)
class Preview:
    """What to ask the user before the steps run."""

    questions: list[ColumnQuestion]
    settings: list[Setting]
    needing_model: list[str]  # the titles of those steps
    overlaps: list[str]  # a sentence for each stack whose files share rows


class Reruns:
    def __init__(self, services: Services, dispatch: Dispatch, files: Files, sources: Sources, owner: str) -> None:
        self._services, self._dispatch, self._owner = services, dispatch, owner
        self._files, self._sources, self._runs = files, sources, services.store.runs

    def holding(self, name: str, content: BinaryIO) -> AbstractContextManager[File]:
        """Reads a file that is to be paired. Afterwards it is kept only if it was used."""
        return self._services.uploads.pending(self._owner, name, content)

    def prepared(self, saved: SavedConversation) -> SavedConversation:
        """The conversation with what its steps assume, found from its files' rows if this owner still has them."""
        if saved.assumptions is not None:
            return saved
        tables = Tables(
            self._services.workspace(saved.files, saved.runs, self._owner), all(map(self._has, saved.files))
        )
        instructions = self._services.store.conversations.instructions(self._owner)
        return saved.but(assumptions=assumptions_in(normalised(saved), tables, instructions))

    def preview(self, saved: SavedConversation, pairs: Mapping[str, File], choices: Choices) -> Preview:
        with self._planner(saved, pairs, choices) as planner:
            tables, repeats = Tables(self._services.workspace(planner.new.files, [], self._owner)), []
            for repeat in planner.repeats():
                known = [each for each in repeat.assumptions if each.step is None]
                proposed, _ = checked(Checker(tables, repeat), known)
                others = [each for each in repeat.assumptions if each.step is not None]
                repeats.append(repeat.but(assumptions=[*proposed, *others]))
            read = {name for repeat in repeats for name in repeat.stacks}
            stacks = (stack for name, stack in tables.workspace.stacks.items() if name in read)
            overlaps = [overlap for stack in stacks if (overlap := stacked(tables.workspace, stack).overlap)]
        titles = [tools.title_of(each.call) for each in repeats if tools.needs_model(each.call.tool)]
        return Preview(planner.new.questions, settings_of(repeats, column_names(planner.new.files)), titles, overlaps)

    @contextmanager
    def planned(
        self, saved: SavedConversation, pairs: Mapping[str, File], choices: Choices
    ) -> Iterator[tuple[list[File], list[tuple[Run, Plan]]]]:
        """The new files, which must be stored within the block, and a plan for each old run."""
        with self._planner(saved, pairs, choices) as planner:
            repeats, relabelled = with_settings(planner.repeats(), choices.settings, column_names(planner.new.files))
            given = {"settings": dict(choices.settings), "redraft": choices.redraft}
            plans = [
                (run, plan.but(relabelled=plan.relabelled | relabelled, **given))
                for run, plan in planner.plans(repeats)
            ]
            if len(planner.new.files) > FILES_IN_A_CONVERSATION:
                raise UserError(f"A conversation holds at most {FILES_IN_A_CONVERSATION} files. Replace the old ones.")
            yield planner.new.files, plans

    # In place

    def can_mend(self, run: Run) -> bool:
        """Whether its steps can be changed in their place: it has its plan, and no later answer rests on it."""
        if run.kind != "rerun" or run.is_live or self._runs.plan(self._own(run.id).id).repeats is None:
            return False
        return not self._cited_later(run.conversation) & {step.number for step in run.steps}

    def settings(self, run: Run) -> list[Setting]:
        """Those of the run's steps that failed, with what the new files propose."""
        repeats = [repeat for _, plan in self._plans(run) for repeat in plan.repeats or []]
        failed = {step.number for step in run.steps if not step.ok}
        found = settings_of(repeats, column_names(self._files.of(run.conversation)))
        return [each for each in found if failed & set(each.steps)]

    def change_settings(self, run: Run, settings: Mapping[str, str]) -> None:
        """Runs the steps that have those settings again, in all the conversation's answers."""
        plans = self._plans(run)
        repeats = [repeat for _, plan in plans for repeat in plan.repeats or []]
        changed, relabelled = with_settings(repeats, settings, column_names(self._files.of(run.conversation)))
        both: dict[str, Mapping[str, object]] = {"settings": dict(settings), "relabelled": relabelled}
        self._restart(plans, [new for new, old in zip(changed, repeats, strict=True) if new is not old], both)

    def replace_code(self, run: Run, number: int, code: str) -> None:
        """Runs the user's code in the step's place. They answer for the values in it."""

        def mended(repeat: Repeat) -> Repeat:
            call = (
                repeat.call if repeat.dialect or repeat.call.tool == "run_query" else Call(tool="run_query", input={})
            )
            was_approved = any(step.number == number and step.ok for step in run.steps)
            is_safe = was_approved or self._services.sandbox.protection().confined
            arguments = {key: value for key, value in call.input.items() if key != "answer" or is_safe}
            call = with_code(call.but(input=arguments, author="user"), code)
            return repeat.but(call=call, assumptions=[], refusal=None, is_changed=True)

        self._mend(run, number, mended)

    def update_by_model(self, run: Run, number: int) -> None:
        reason = next((step.error for step in run.steps if step.number == number), None) or "The user asked."
        self._mend(run, number, lambda repeat: repeat.but(to_update=reason))

    def redraft(self, run: Run) -> None:
        """Has the model word the answer. The steps are not taken again."""
        plan = next(plan for each, plan in self._plans(run) if each.id == run.id)
        self._queue(self._own(run.id), plan.but(redraft=True), keep=lambda number: True)

    def _mend(self, run: Run, number: int, mended: Callable[[Repeat], Repeat]) -> None:
        plans = self._plans(run)
        repeats = [mended(repeat) for _, plan in plans for repeat in plan.repeats or [] if repeat.number == number]
        if not repeats:
            raise NotFoundError(f"There is no step {number} in this answer.")
        self._restart(plans, repeats, {})

    def _plans(self, run: Run) -> list[tuple[Run, Plan]]:
        """The conversation's runs on new files, each with its plan as the run has left it."""
        runs = [each for each in self._runs.of(self._own(run.id).conversation) if each.kind == "rerun"]
        plans = [(each, self._runs.plan(each.id)) for each in runs]
        if any(plan.repeats is None for _, plan in plans) or run.kind != "rerun":
            raise UserError(CANNOT_MEND.format("what it was copied from has been deleted"))
        return [
            (each, plan.but(repeats=[_as_left(repeat, each) for repeat in plan.repeats or []])) for each, plan in plans
        ]

    def _restart(
        self, plans: Sequence[tuple[Run, Plan]], repeats: Sequence[Repeat], added: Mapping[str, Mapping[str, object]]
    ) -> None:
        """Runs those steps again, with every later one of their runs, and any other run that rests on them."""
        changed = {repeat.number: repeat for repeat in repeats}
        redone, restarts = set(changed), []
        for run, plan in plans:
            own = [changed.get(repeat.number, repeat) for repeat in plan.repeats or []]
            if redone & ({repeat.number for repeat in own} | _steps_needed(plan)):
                first = min((each.number for each in own if each.number in redone), default=0)
                first = 0 if redone & _steps_needed(plan) - {each.number for each in own} else first
                redone |= {repeat.number for repeat in own if repeat.number >= first}
                merged = {name: getattr(plan, name) | dict(values) for name, values in added.items()}
                restarts.append((run, plan.but(repeats=own, redraft=False, **merged)))
        if any(run.is_live for run, _ in plans):
            raise UserError("Wait until the answers in this conversation have ended, or stop them.")
        if redone & self._cited_later(plans[0][0].conversation):
            raise UserError(CANNOT_MEND.format("a later answer rests on it"))
        for run, plan in restarts:
            self._queue(run, plan, keep=lambda number: number not in redone)

    def _cited_later(self, conversation: str) -> set[int]:
        runs = self._runs.outlines(conversation)
        return {step.number for run in runs if run.kind != "rerun" for step in steps_behind(run, runs)}

    def _queue(self, run: Run, plan: Plan, keep: Callable[[int], bool]) -> None:
        steps = [step for step in run.steps if keep(step.number)]
        blank = dict.fromkeys(["answer", "cited_answer", "error", "wording"])
        fresh = run.but(**blank, steps=steps, figures=[], changes=[], notes=[], is_outdated=False)
        if self._runs.restart(fresh, plan.but(attended=True), runs_here=self._dispatch.runs_here):
            self._dispatch(run.id)

    @contextmanager
    def _planner(self, saved: SavedConversation, pairs: Mapping[str, File], choices: Choices) -> Iterator[Planner]:
        """A named source with no pair is queried afresh."""
        if not any(map(steps_to_repeat, saved.runs)):
            raise UserError(NOTHING_TO_RUN)
        saved = with_edits(normalised(self.prepared(saved)))
        for file in (*pairs.values(), *choices.added):
            self._files.get(file.id)  # It checks the owner.
        named = {old.name: old.source for old in saved.files if old.source and old.name not in pairs}
        with self._sources.pending(list(named.values())) as sources, self._services.store.explaining_disk_faults():
            arranger = Arranger(saved, choices, self._files.read_like, self._services.library.corrected)
            yield Planner(saved, arranger.arrange({**pairs, **dict(zip(named, sources, strict=True))}))

    def _own(self, run: str) -> Run:
        return self._runs.get(run, self._owner)

    def _has(self, file: File) -> bool:
        with suppress(NotFoundError):
            return self._services.store.conversations.file(file.id, self._owner)[0].sha256 == file.sha256
        return False


def _as_left(repeat: Repeat, run: Run) -> Repeat:
    """The step as the model updated it, if it did, and with what the new files proposed."""
    step = next((step for step in run.steps if step.number == repeat.number), None)
    if repeat.to_update and step and step.input != repeat.call.input:
        repeat = updated(repeat, Call(tool=step.tool, input=step.input))
    return repeat.but(assumptions=run.assumptions.get(repeat.number, repeat.assumptions), to_update=None)


def _steps_needed(plan: Plan) -> set[int]:
    """The steps whose results the run reads, cites or checks a typed value against."""
    repeats = plan.repeats or []
    read = {int(name.split("_")[1]) for each in repeats for name in each.tables if re.match(r"step_\d+(_|$)", name)}
    checked_against = {each.step or 0 for repeat in repeats for each in repeat.assumptions}
    changes = plan.original.changes if plan.original else []
    return read | checked_against | {step.number for step in plan.sources} | {each.step or 0 for each in changes}
