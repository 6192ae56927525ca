"""Carries out a queued run, in a thread of the app or on a worker."""

import json
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from agent.core.errors import FootnoteError, SetupError, StoppedError, UserError, in_words
from agent.core.logs import log
from agent.core.records import Call
from agent.core.settings import Settings
from agent.engine.connections import current_connection
from agent.engine.rereading import mark_if_corrected
from agent.engine.rerun import run_again
from agent.engine.services import Services
from agent.footnotes.citations import without_citations
from agent.loop.recorder import Recorder
from agent.loop.sources import coverage, trace_answer
from agent.store import Lease
from agent.tools import needs_model
from agent.tools.doubts import unmarked, with_doubts
from agent.tools.workspace import no_model as no_model_for_tools

if TYPE_CHECKING:
    from agent.loop.session import ModelSession

WITHOUT_A_MODEL = "Without one, choose “Sum, average or count by group” under Suggestions, or use /search or /pandas."
NO_MODEL = (
    "A question in plain words needs a model. Connect one in Settings, set OPENAI_API_KEY, or use the built-in one "
    f"with `footnote serve --local`. {WITHOUT_A_MODEL}"
)
NO_TEAM_MODEL = (
    "A question in plain words needs a model, and this server has none: ask whoever runs Footnote to set "
    f"OPENAI_API_KEY. {WITHOUT_A_MODEL}"
)
UNCONFINED = (
    "Code cannot be confined where Footnote runs, and nobody is here to approve it. "
    "Run `footnote doctor`; to accept the risk, set FOOTNOTE_ALLOW_UNCONFINED=true."
)
OVER_THE_LIMIT = (
    "{} That takes this answer over the limit of {:,} tokens, and nobody is here to approve it. "
    "Send fewer files or rows, or raise FOOTNOTE_BATCH_TOKENS."
)
NO_ORIGINAL = "These steps cannot be retried, since what they were copied from has been deleted. Use Run again."


def no_model(settings: Settings) -> SetupError:
    return SetupError(NO_TEAM_MODEL if settings.has_login or settings.broker_url else NO_MODEL)


def execute(services: Services, run_id: str | None, on_idle: Callable[[], None]) -> None:
    """Carries out the run unless someone else has, and then whatever was queued behind it in its conversation."""
    while run_id and (lease := services.store.runs.acquire(run_id)):
        _Runner(services, lease, on_idle).run()
        run_id = services.store.runs.next_queued(lease.run.conversation)


class _Runner:
    """Carries out one run, from its lease to its last write."""

    def __init__(self, services: Services, lease: Lease, on_idle: Callable[[], None]) -> None:
        self._services, self._store, self._lease = services, services.store, lease
        conversation, runs = lease.run.conversation, services.store.runs
        earlier = takewhile(lambda run: run.id != lease.run.id, runs.outlines(conversation))
        self._workspace = services.workspace(
            self._store.conversations.files(conversation), [*earlier, lease.run], lease.owner
        )
        self._recorder = Recorder(lease, self._workspace, self._needs_approval, on_idle)
        self._workspace.stopped, self._workspace.report = self._recorder.stopped, self._recorder.report
        self._workspace.model = lambda: self._model or no_model_for_tools()
        self._workspace.allow, self._tokens_unasked = self._allow, 0

    def run(self) -> None:
        with suppress(StoppedError):
            if error := self._attempt():
                self._recorder.save(status="failed", error=error, draft="")
        run = self._recorder.run
        if run.is_live and all(other.id != run.id for other in self._store.runs.outlines(run.conversation)):
            self._store.release(self._workspace.files, [run])  # It was deleted, and may have written something since.
        mark_if_corrected(self._services, run, self._workspace.files)
        status = "stopped" if run.is_live else run.status
        self._recorder.log("run", kind=run.kind, status=status, seconds=round(run.seconds, 3), **dict(run.usage))

    def _attempt(self) -> str | None:
        """Answers the run, or gives the reason why it failed."""
        try:
            with self._store.explaining_disk_faults():
                fields = self._answer()
                run = with_doubts(self._recorder.run.but(**fields), self._workspace)
                fields |= {"figures": run.figures, "notes": run.notes}
                self._recorder.save(**fields, status="done", draft="")
        except StoppedError:
            raise
        except FootnoteError as error:
            return str(error)
        except Exception as error:  # A fault of ours must still end the run. Its message may hold data; its place not.
            place = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
            fault = {"event": "fault", "run": self._lease.run.id, "type": type(error).__name__, "at": place}
            log.error(json.dumps(fault))
            return in_words(error)
        return None

    def _answer(self) -> dict[str, Any]:
        """Follows the plan, and gives the fields of the finished run."""
        plan, recorder = self._lease.plan, self._recorder
        if plan.original:
            return run_again(recorder, plan.original.but(figures=list(map(unmarked, plan.original.figures))))
        if recorder.run.kind == "rerun":
            raise UserError(NO_ORIGINAL)
        if not plan.calls:
            return self._ask_the_model()
        if any(call.tool == "extract_text" for call in plan.calls) and not plan.answer and self._model:
            self._workspace.look = self._model.look
        for call in plan.calls[len(recorder.steps_in_force) :]:  # A retry carries on.
            if (step := recorder.take_step(call)).error:
                raise UserError(step.error)
        if plan.answer:
            return {"answer": plan.answer, "figures": trace_answer(plan.answer, self._workspace)}
        return {"answer": recorder.run.steps[-1].output}

    def _ask_the_model(self) -> dict[str, Any]:
        self._services.sandbox.start()
        if (model := self._model) is None:
            raise no_model(self._services.settings)
        from agent.loop.graph import Context, answer_question

        self._recorder.save(files_shown=[file.id for file in self._workspace.files])
        self._workspace.look = model.look
        for step in self._lease.run.steps[-1:]:  # Asked afresh, the model might word the work otherwise, and pay again.
            if needs_model(step.tool) and (step.progress or step.cost):
                self._recorder.take_step(Call(tool=step.tool, input=step.input), number=step.number)
        trace = partial(trace_answer, workspace=self._workspace, instructions=self._instructions)
        cited, figures = answer_question(Context(model, self._recorder, trace))
        answer = without_citations(cited)
        whole_reads = [
            step.notes[0] for step in self._recorder.run.steps if step.tool == "summarize_document" and step.ok
        ]
        return {
            "answer": answer,
            "cited_answer": None if cited == answer else cited,
            "figures": figures,
            "notes": coverage(self._workspace) + whole_reads,
        }

    @cached_property
    def _instructions(self) -> str:
        return self._store.conversations.instructions(self._lease.owner)

    @cached_property
    def _model(self) -> "ModelSession | None":
        """The model, if there is one. Its libraries take a second to import."""
        settings = self._services.settings
        if (connection := current_connection(settings)) is None:
            return None
        from agent.loop.session import ModelSession

        return ModelSession(connection, settings, self._instructions, self._recorder)

    def _allow(self, tokens: int, cost: str) -> None:
        """Lets a run's tools send up to the limit between them. A step that goes past it needs the user's approval."""
        limit, recorder = self._services.settings.batch_tokens, self._recorder
        if self._tokens_unasked + tokens <= limit:
            self._tokens_unasked += tokens
        elif not self._lease.plan.attended:
            raise UserError(OVER_THE_LIMIT.format(cost, limit))
        elif not self._store.runs.is_approved(recorder.run.id, recorder.step_in_hand.number):
            recorder.await_approval(cost)

    def _needs_approval(self, call: Call) -> bool:
        """Whether a person must approve this code. If one must and nobody is there, it raises."""
        services, lease = self._services, self._lease
        if call.author == "footnote" or services.settings.allow_unconfined or services.sandbox.protection().confined:
            return False
        if not lease.plan.attended:
            raise SetupError(UNCONFINED)
        conversation = self._store.conversations.get(lease.run.conversation, lease.owner)
        return call.author != "user" and not conversation.code_approved
