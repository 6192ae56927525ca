"""Takes a run's steps, and writes each change to the store as it happens."""

import json
import threading
import time
from collections.abc import Callable
from typing import Any

from agent import tools
from agent.core.errors import FootnoteError, StoppedError, UserError
from agent.core.logs import log
from agent.core.records import Call, Outcome, Run, Step
from agent.core.records.steps import StepProgress
from agent.store import Lease
from agent.tools import Workspace
from agent.tools.doubtful_rows import with_doubtful_rows

DRAFT_EVERY_SECONDS = 0.08
PROGRESS_EVERY_SECONDS = 0.4
APPROVAL_POLL_SECONDS = 0.1


class Recorder:
    """Takes one run's steps, and saves each change as it happens."""

    def __init__(
        self, lease: Lease, workspace: Workspace, needs_approval: Callable[[Call], bool], on_idle: Callable[[], None]
    ) -> None:
        """`on_idle` is called when the run begins to wait for a person."""
        self.lease, self.workspace, self._runs = lease, workspace, workspace.store.runs
        self._needs_approval, self._on_idle = needs_approval, on_idle
        self._numbers_taken = self._runs.other_step_numbers(lease.run)  # A retried run may have later ones.
        self._started, self._draft_saved = time.monotonic() - lease.run.seconds, 0.0
        self._progress_saved = 0.0
        self.lock = threading.RLock()  # A tool's requests are recorded from many threads.

    @property
    def run(self) -> Run:
        return self.workspace.runs[-1]

    @property
    def steps_in_force(self) -> list[Step]:
        """The run's steps, less those from before a retry that failed or are out of date, and so may be taken again."""
        void = {step.number for step in self.lease.run.steps if not step.ok or step.is_outdated}
        return [step for step in self.run.steps if step.number not in void]

    def stopped(self) -> bool:
        return not self._runs.holds(self.lease)

    def save(self, step: Step | None = None, request: str | None = None, **changes: Any) -> None:
        """Writes the changes to the store. It raises StoppedError once the run's lease has lapsed."""
        with self.lock:
            if step:
                changes["steps"] = list(({each.number: each for each in self.run.steps} | {step.number: step}).values())
            run = self.run.but(seconds=time.monotonic() - self._started, **changes)
            self._runs.save(self.lease, run, step, request)
            self.workspace.runs[-1] = run

    def stream(self, text: str) -> None:
        if not text or time.monotonic() - self._draft_saved > DRAFT_EVERY_SECONDS:
            self._draft_saved = time.monotonic()
            self.save(draft=text)

    def report(self, doing: str, done: int, total: int) -> None:
        """Shows how far the step in hand has come."""
        if time.monotonic() - self._progress_saved > PROGRESS_EVERY_SECONDS:
            self._progress_saved = time.monotonic()
            self.save(self.step_in_hand.but(progress=StepProgress(doing=doing, done=done, total=total)))

    @property
    def step_in_hand(self) -> Step:
        return next(step for step in self.run.steps if step.state != "ended")

    def take_step(self, call: Call, *, number: int | None = None, refusal: str | None = None) -> Step:
        """Runs the call, or records why it was not run. A tool's failure is the step's error, not the run's."""
        if number in self._numbers_taken:
            raise UserError(f"A later answer now has a step {number}, so this cannot be retried. Use Run again.")
        number = number or max([0, *self._numbers_taken, *(step.number for step in self.run.steps)]) + 1
        title, by_user = tools.title_of(call), call.author == "user"
        step = Step(number=number, tool=call.tool, input=call.input, title=title, by_user=by_user, state="running")
        self.save(step, draft="")
        if call.tool in ("run_query", "run_sql") and not refusal and self._needs_approval(call):
            self.await_approval()
        started = time.monotonic()
        try:
            outcome = Outcome(error=refusal) if refusal else tools.use(self.workspace, call)
        except FootnoteError as error:
            outcome = Outcome(error=str(error))
        step = step.but(**dict(outcome), state="ended", seconds=round(time.monotonic() - started, 3))
        self.save(step := with_caveats(with_doubtful_rows(step, self.workspace)))
        self.log(
            "step", step=number, tool=call.tool if call.tool in tools.TOOLS else None, ok=step.ok, seconds=step.seconds
        )
        return step

    def log(self, event: str, **facts: object) -> None:
        """Logs one structured line. No question, code, error text or cell value may go in it."""
        log.info(json.dumps({"event": event, "run": self.run.id, "conversation": self.run.conversation, **facts}))

    def await_approval(self, cost: str | None = None) -> None:
        """Waits until the user approves the step in hand: its code, or else that cost."""
        step = self.step_in_hand
        self.save(step.but(state="waiting", cost=cost, progress=None))
        self._on_idle()
        while not self._runs.is_approved(self.run.id, step.number):
            if self.stopped():
                raise StoppedError
            time.sleep(APPROVAL_POLL_SECONDS)
        self.save(step)


def with_caveats(step: Step) -> Step:
    return step.but(output="\n".join(filter(None, [step.output, caveats(step)])))


def caveats(step: Step) -> str:
    """The lines that end a step's output."""
    error = [f"Error: {step.error}"] if step.error else []
    return "\n".join([*error, *(f"Warning: {warning}" for warning in step.warnings)])
