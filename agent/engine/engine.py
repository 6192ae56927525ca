"""Asks, watches, stops, runs again and exports, each on behalf of one owner."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from importlib import import_module
from pathlib import Path
from typing import Self

from agent.core.errors import UserError
from agent.core.records import Call, Conversation, File, Plan, Run, SavedConversation, Step, Unsent
from agent.core.settings import LOCAL_OWNER, Settings
from agent.engine import exporting
from agent.engine.connections import current_connection
from agent.engine.dispatch import Dispatch, Threads, Workers
from agent.engine.files import Files
from agent.engine.planning import PlannedRun, plan_run
from agent.engine.reruns import Choices, Reruns
from agent.engine.routines import Routines
from agent.engine.services import Services
from agent.engine.sources import Sources
from agent.engine.stacks import Stacks
from agent.engine.writing import carry_write_up
from agent.models import Connection
from agent.store import new_id
from agent.tools.documents import reads_needed

QUESTION_CHARACTERS = 50_000
INSTRUCTION_CHARACTERS = 4000
WORKER_PATIENCE_SECONDS = 5  # An idle worker takes a run in milliseconds.
NO_WORKER = "No worker is taking questions. This one is kept, and starts when one does. Tell whoever runs Footnote."


class Engine:
    """All that one owner can do with their conversations. Another owner's ids raise NotFoundError."""

    def __init__(self, services: Services, dispatch: Dispatch, owner: str = LOCAL_OWNER) -> None:
        self.services, self._dispatch, self.owner = services, dispatch, owner
        self._conversations, self._runs = services.store.conversations, services.store.runs
        self.settings, self.sign_ins = services.settings, services.store.sign_ins
        self.files = Files(services, owner)
        self.sources, self.stacks = Sources(services, self.files, owner), Stacks(services, self.files)
        self.reruns = Reruns(services, dispatch, self.files, self.sources, owner)
        self.routines = Routines(services.store, owner)

    @classmethod
    def open(cls, settings: Settings) -> Self:
        services = Services(settings)
        return cls(services, Workers(services.broker) if services.broker else Threads(services))

    def warm_up(self) -> None:
        """Starts, in the background, what the first question would wait for."""
        if self._dispatch.runs_here:
            self.services.sandbox.start()
            if self.connection():
                threading.Thread(target=import_module, args=["agent.loop.graph"], daemon=True).start()

    def close(self) -> None:
        self.services.close()

    def on_behalf_of(self, owner: str) -> "Engine":
        return Engine(self.services, self._dispatch, owner)

    def connection(self) -> Connection | None:
        return current_connection(self.settings)

    def default_dataset(self) -> File | None:
        """This owner's copy of the S3 object in the settings, if any. A SetupError says why it cannot be had."""
        return self.services.dataset.for_owner(self.owner)

    def instructions(self) -> str:
        return self._conversations.instructions(self.owner)

    def set_instructions(self, instructions: str) -> None:
        if (length := len(instructions.strip())) > INSTRUCTION_CHARACTERS:
            raise UserError(
                f"These instructions have {length:,} characters, and the limit is {INSTRUCTION_CHARACTERS:,}. "
                "Shorten them, or add the rest as a file."
            )
        self._conversations.set_instructions(self.owner, instructions.strip())

    def graph_edges(self) -> list[tuple[str, str, bool]]:
        """Each edge of the graph that answers a question: its source, its target, and whether it is conditional."""
        from agent.loop.graph import graph

        return [(edge.source, edge.target, edge.conditional) for edge in graph.get_graph().edges]

    # Conversations

    def new_conversation(self, files: Sequence[File] = ()) -> str:
        conversation = self._conversations.create(self.owner)
        for file in files:
            self.files.attach(conversation, file.id)
        return conversation

    def conversation(self, conversation: str) -> Conversation:
        return self._conversations.get(conversation, self.owner)

    def history(self, words: str = "", limit: int = 50) -> list[Conversation]:
        return self._conversations.search(self.owner, words, limit)

    def rename(self, conversation: str, title: str) -> None:
        self._conversations.rename(self.conversation(conversation).id, title)

    def set_unsent(self, conversation: str, unsent: Unsent | None) -> None:
        """Keeps a question while its files are read, so that it can be given back if that never ends."""
        self._conversations.set_unsent(self.conversation(conversation).id, unsent)

    def delete(self, conversation: str) -> None:
        files, runs = self.files.of(conversation), self._runs.outlines(conversation)
        self.services.store.delete(conversation, files, runs, whole=True)

    # Runs

    def needs_model(self, question: str, files: list[File]) -> bool:
        return self.connection() is None and plan_run(question.strip(), files, has_model=False).kind == "question"

    def ask(self, conversation: str, question: str, *, attended: bool = False) -> Run:
        """Saves the run and returns at once. `attended` says that someone can approve code, if that is needed."""
        question = _checked(question)
        planned = plan_run(question, self.files.of(conversation), has_model=self.connection() is not None)
        return self._start(conversation, question, planned, attended)

    def ask_about(
        self, files: Sequence[File], question: str, conversation: str | None, *, attended: bool = False
    ) -> Run:
        """Asks in that conversation or a new one, once the files have joined it."""
        plan_run(_checked(question), files, has_model=True)  # A mistyped command must not leave a conversation behind.
        conversation = conversation or self.new_conversation()
        for file in files:
            self.files.attach(conversation, file.id)
        return self.ask(conversation, question, attended=attended)

    def analyse(self, conversation: str, suggestion: Call) -> Run:
        planned = PlannedRun("command", Plan(calls=[suggestion]), "Worked out with no model")
        return self._start(conversation, suggestion.input["purpose"], planned, attended=True)

    def edit(self, conversation: str, number: int, code: str) -> Run:
        """Runs the user's version of a step as a new step; or, in a run on new files, in that step's place."""
        run, step = self._runs.step(self.conversation(conversation).id, number)
        if self.reruns.can_mend(found := self.run(run)):
            self.reruns.replace_code(found, number, _checked(code))
            return self.run(run)
        tool, arguments = "run_query", {"code": _checked(code)}
        if step.tool == "run_sql":
            source = step.query.source if step.query else step.input.get("source", "")
            tool, arguments = step.tool, {"sql": _checked(code), "source": source}
        arguments |= {"answer": step.template} if step.ok and step.template else {}
        call = Call(tool=tool, input=arguments | {"purpose": step.title}, author="user")
        planned = PlannedRun("edit", Plan(calls=[call]), "Your edit", replaces=number)
        return self._start(conversation, f"Run my edit of step {number}, and build on it from now on.", planned, True)

    def rerun(
        self,
        saved: SavedConversation,
        pairs: Mapping[str, File],
        choices: Choices | None = None,
        *,
        attended: bool = False,
    ) -> list[Run]:
        """Runs the saved steps in a new conversation. `pairs` gives the file to use for each old file's name."""
        choices = choices or Choices()
        with self.reruns.planned(saved, pairs, choices) as (files, plans):
            conversation = self.new_conversation()
            for file in files:
                self._conversations.add_file(file, self.owner, conversation)
        newest = f"{choices.routine}: {files[-1].name}" if files else choices.routine
        self.rename(conversation, newest if choices.routine else f"Again: {saved.title.removeprefix('Again: ')}")
        self._conversations.set_routine(conversation, choices.routine)
        runs = {
            original.id: self._start(conversation, original.question, PlannedRun("rerun", plan, "Run again"), attended)
            for original, plan in plans
        }
        successors = {old: run.id for old, run in runs.items()}
        carry_write_up(self.services, saved, conversation, successors, has_new_settings=bool(choices.settings))
        return list(runs.values())

    def run(self, run: str) -> Run:
        return self._runs.get(run, self.owner)

    def runs(self, conversation: str, last: int | None = None) -> list[Run]:
        self.files.of(conversation)  # It checks the owner, and marks the answers that a newer reader has outdated.
        return self._runs.of(conversation, last)

    def watch(self, run: Run, seconds: float = 1) -> Run:
        """The next snapshot, as soon as there is one or the time is up."""
        self._runs.await_change(run, seconds)
        return self.run(run.id)

    def wait(self, run: Run) -> Run:
        while run.is_live:
            run = self.watch(run)
        return run

    def why_waiting(self, run: str) -> str:
        """What a queued run is waiting for, in words."""
        waiting = self._runs.waiting(self.run(run).id)
        if waiting.is_held_up:
            return "Waiting for another answer in this conversation"
        if not self._dispatch.runs_here and waiting.seconds_ignored > WORKER_PATIENCE_SECONDS:
            return NO_WORKER
        return f"Waiting for a turn: number {waiting.queued_before + 1} in the queue"

    def stop(self, run: str) -> None:
        """Stops that run alone; or, if it is part of a Run again, all of that. What waits behind it goes ahead."""
        if (found := self.run(run)).is_live:
            together = self._runs.outlines(found.conversation) if found.kind == "rerun" else [found]
            self._runs.stop(*(each.id for each in together if each.kind == found.kind))
            if following := self._runs.next_queued(found.conversation):
                self._dispatch(following)

    def retry(self, run: str) -> Run:
        """Takes up a run that failed or was cut short. It keeps its steps, and carries on from those that worked."""
        if self._runs.requeue(found := self.run(run), runs_here=self._dispatch.runs_here):
            self._dispatch(found.id)
        return self.run(found.id)

    def approve(self, run: str, step: int, *, whole_conversation: bool = False) -> None:
        found = self.run(run)
        if whole_conversation:
            self._conversations.approve_code(found.conversation)
        self._runs.approve(found.id, step)

    def requests(self, run: str) -> list[str]:
        """Each request that the run sent to the model, as JSON."""
        return self._runs.requests(self.run(run).id)

    def step(self, conversation: str, number: int) -> Step:
        return self._runs.step(self.conversation(conversation).id, number)[1]

    def result(self, conversation: str, number: int, position: int = 0) -> Path:
        """The Arrow file that holds the whole of a step's first result table, or of the one at that position."""
        run, step = self._runs.step(self.conversation(conversation).id, number)
        name = dict(enumerate(grid.result for grid in step.tables.values())).get(position)
        return self.services.store.blobs.result(run, number, name)

    # Exports

    def saved(self, conversation: str) -> SavedConversation:
        finished = [run for run in self.runs(conversation) if not run.is_live]
        title = self.conversation(conversation).title
        files, write_up = self.files.of(conversation), self.services.store.write_ups.get(conversation)
        return SavedConversation(title=title, exported=datetime.now(UTC), files=files, runs=finished, write_up=write_up)

    def export(
        self, conversation: str, suffix: str, run: str | None = None, *, rows: bool = False, zone: tzinfo | None = None
    ) -> bytes:
        """The whole conversation, or one answer with the steps that it rests on. It holds only what they used."""
        saved, answer = self.saved(conversation), self.run(run) if run else None
        saved = self.reruns.prepared(saved) if suffix == ".json" else saved
        return exporting.export(self.services, saved, suffix, answer, self.owner, rows=rows, zone=zone)

    def _start(self, conversation: str, question: str, planned: PlannedRun, attended: bool) -> Run:
        if planned.kind in ("command", "edit") and (code := planned.plan.calls[0].input.get("code")):
            steps = [step for run in self._runs.outlines(conversation) for step in run.steps]
            reads = reads_needed(code, self.files.of(conversation), steps)
            planned = replace(planned, plan=planned.plan.but(calls=[*reads, *planned.plan.calls]))
        run = Run(
            id=new_id(),
            conversation=conversation,
            question=question,
            created=datetime.now(UTC),
            kind=planned.kind,
            label=planned.label,
            replaces=planned.replaces,
        )
        if not self.conversation(conversation).title:
            self.rename(conversation, question)
        self._runs.add(run, planned.plan.but(attended=attended), runs_here=self._dispatch.runs_here)
        self._dispatch(run.id)
        return run


def _checked(text: str) -> str:
    if not text.strip():
        raise UserError("There is nothing to ask or run. Type something first.")
    if len(text) > QUESTION_CHARACTERS:
        raise UserError(f"That is over {QUESTION_CHARACTERS:,} characters. Add long text as a file instead.")
    return text.strip().encode(errors="replace").decode()  # A stray byte from a terminal could not be stored.
