"""Runs and their steps. The runner writes here as it goes, and every front end reads snapshots."""

import os
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import psutil
from sqlalchemy import Column, ColumnElement, Executable, Row, delete, exists, func, insert, select, tuple_, update

from agent.core.errors import NotFoundError, StoppedError
from agent.core.records import Plan, Run, Step
from agent.store.conversations import new_id
from agent.store.database import Database
from agent.store.schema import conversations, requests, runs, steps
from agent.store.search import as_key, searchable

HEARTBEAT_SECONDS = 2
STALE_SECONDS = 15
OTHER_PROCESS_POLL_SECONDS = 0.05
LIVE = runs.c.status.in_(["queued", "running"])
CUT_SHORT = runs.c.status.in_(["stopped", "interrupted"])
WHOLE = steps.c.record
OTHER = runs.alias()
HELD_UP = exists().where(  # A conversation answers one question at a time, the earliest first.
    OTHER.c.conversation == runs.c.conversation,
    (OTHER.c.status == "running") | ((OTHER.c.status == "queued") & (OTHER.c.position < runs.c.position)),
)
DUE = (runs.c.status == "queued") & ~HELD_UP
ENDINGS = {"stopped": "Stopped.", "interrupted": "Footnote stopped running before this answer was finished."}
NEVER_BEGUN = "Not started: Footnote stopped running while this question waited for its turn."
NO_SUCH_RUN = "There is no such run. It may have been deleted."
NO_PLAN = Plan().model_dump_json()


@dataclass(frozen=True)
class Lease:
    """The right to write a run, which lapses when the run is stopped, interrupted or retried."""

    run: Run
    plan: Plan
    owner: str
    attempt: int

    @property
    def holds(self) -> ColumnElement[bool]:
        return (runs.c.id == self.run.id) & (runs.c.attempt == self.attempt) & (runs.c.status == "running")


@dataclass(frozen=True)
class Waiting:
    """What stands between a queued run and its start."""

    is_held_up: bool  # by another run of its conversation
    queued_before: int
    seconds_ignored: float  # since it was last handed over, if nobody is running anything; else 0


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.process = f"{socket.gethostname()} {os.getpid()} {new_id()}"
        self._changed = threading.Condition()
        self._this_thread = threading.local()
        self._abandoned: list[Lease] = []

    def add(self, run: Run, plan: Plan, *, runs_here: bool) -> None:
        values = {"id": run.id, "conversation": run.conversation, "plan": plan.model_dump_json(), **_columns(run)}
        origin = plan.original.conversation if plan.original else None
        self._database.write(
            insert(runs).values(**values, origin=origin, **self._assignment(runs_here)),
            update(conversations).where(conversations.c.id == run.conversation).values(updated=time.time()),
        )

    def get(self, run: str, owner: str) -> Run:
        mine = runs.c.conversation.in_(select(conversations.c.id).where(conversations.c.owner == owner))
        if found := self._load((runs.c.id == as_key(run)) & mine):
            return found[0]
        raise NotFoundError(NO_SUCH_RUN)

    def of(self, conversation: str, last: int | None = None) -> list[Run]:
        return self._load(runs.c.conversation == conversation, last)

    def outlines(self, conversation: str) -> list[Run]:
        """The runs with only the outline of each step, so that a long conversation is quick to load."""
        return self._load(runs.c.conversation == conversation, form=steps.c.outline)

    def step(self, conversation: str, number: int) -> tuple[str, Step]:
        """The step's run, and the step."""
        query = select(steps).join(runs).where(runs.c.conversation == conversation, steps.c.number == number)
        if rows := self._database.read(query):
            return rows[0].run, Step.model_validate_json(rows[0].record)
        raise NotFoundError(f"There is no step {number} in this conversation.")

    def other_step_numbers(self, run: Run) -> set[int]:
        """The numbers that the other runs of its conversation have used."""
        query = select(steps.c.number).join(runs).where(runs.c.conversation == run.conversation, runs.c.id != run.id)
        return {row.number for row in self._database.read(query)}

    def requests(self, run: str) -> list[str]:
        query = select(requests.c.body).where(requests.c.run == run).order_by(requests.c.position)
        return [row.body for row in self._database.read(query)]

    def waiting(self, run: str) -> Waiting:
        ours = OTHER.c.process.is_(None) | (OTHER.c.process == self.process)
        before = select(func.count()).where(OTHER.c.status == "queued", OTHER.c.position < runs.c.position, ours)
        busy = exists().where(OTHER.c.status == "running", OTHER.c.heartbeat > time.time() - STALE_SECONDS)
        query = select(HELD_UP, before.scalar_subquery(), busy, runs.c.heartbeat).where(runs.c.id == run)
        for is_held_up, queued_before, is_busy, handed_over in self._database.read(query):
            return Waiting(is_held_up, queued_before, 0 if is_busy else time.time() - handed_over)
        raise NotFoundError(NO_SUCH_RUN)

    def await_change(self, run: Run, seconds: float) -> None:
        """Returns when the store holds a newer snapshot than `run`, or the time is up."""
        deadline = time.monotonic() + seconds
        unchanged = select(runs.c.id).where(runs.c.id == run.id, runs.c.version == run.version)
        while self._database.read(unchanged) and (left := deadline - time.monotonic()) > 0:
            with self._changed:
                self._changed.wait(min(left, OTHER_PROCESS_POLL_SECONDS))

    def acquire(self, run: str) -> Lease | None:
        """Starts a queued run whose turn in its conversation has come. Of two callers, one wins."""
        if not self._change(
            (runs.c.id == run) & DUE, status="running", attempt=runs.c.attempt + 1, **self._assignment(True)
        ):
            return None
        query = select(runs.c.plan, runs.c.attempt, conversations.c.owner).join(conversations).where(runs.c.id == run)
        [row] = self._database.read(query)
        lease = Lease(self.get(run, row.owner), Plan.model_validate_json(row.plan), row.owner, row.attempt)
        self._this_thread.lease = lease
        return lease

    def next_queued(self, conversation: str) -> str | None:
        query = select(runs.c.id).where(runs.c.conversation == conversation, runs.c.status == "queued")
        rows = self._database.read(query.order_by(runs.c.position).limit(1))
        return rows[0].id if rows else None

    def save(self, lease: Lease, run: Run, step: Step | None = None, request: str | None = None) -> None:
        more = _writing(run, step) if step else []
        if request:
            more.append(insert(requests).values(run=run.id, body=request))
        # A plan may hold cells. Only Retry needs it, and the mending of a step that was run again.
        plan = {"plan": NO_PLAN} if run.status == "done" and run.kind != "rerun" else {}
        if not self._change(lease.holds, *more, **_columns(run), **plan):
            raise StoppedError

    def amend(self, run: Run) -> None:
        """Rewrites a run that has ended."""
        more = [statement for step in run.steps for statement in _writing(run, step)]
        self._change((runs.c.id == run.id) & ~LIVE, *more, **_columns(run))

    def holds(self, lease: Lease) -> bool:
        return bool(self._database.read(select(runs.c.id).where(lease.holds)))

    def approve(self, run: str, step: int) -> None:
        self._change(runs.c.id == run, approved_step=step)

    def is_approved(self, run: str, step: int) -> bool:
        return bool(self._database.read(select(runs.c.id).where(runs.c.id == run, runs.c.approved_step == step)))

    def stop(self, *ids: str) -> None:
        """Ends those runs from outside. Their runner finds its lease gone."""
        self._change(runs.c.id.in_(ids) & LIVE, status="stopped")

    def stop_all(self, conversation: str) -> None:
        self._change((runs.c.conversation == conversation) & LIVE, status="stopped")

    def requeue(self, run: Run, *, runs_here: bool) -> bool:
        """Queues a run that ended with no answer again. It keeps all its steps, the unfinished ones as failed."""
        ended = (runs.c.id == run.id) & (CUT_SHORT | (runs.c.status == "failed"))
        failed = [statement for step in run.steps if not step.ok for statement in _writing(run, step)]
        fresh = run.but(
            status="queued", error=None, draft="", is_outdated=False, label=None if run.is_outdated else run.label
        )
        return self._change(ended, *failed, approved_step=None, **_columns(fresh), **self._assignment(runs_here))

    def plan(self, run: str) -> Plan:
        for row in self._database.read(select(runs.c.plan).where(runs.c.id == run)):
            return Plan.model_validate_json(row.plan)
        raise NotFoundError(NO_SUCH_RUN)

    def restart(self, run: Run, plan: Plan, *, runs_here: bool) -> bool:
        """Queues a run that has ended again, with another plan. Of its steps it keeps only those that `run` has."""
        kept = [step.number for step in run.steps]
        others = delete(steps).where(steps.c.run == run.id, steps.c.number.not_in(kept))
        values = {"plan": plan.model_dump_json(), **_columns(run.but(status="queued")), **self._assignment(runs_here)}
        return self._change((runs.c.id == run.id) & ~LIVE, others, approved_step=None, **values)

    def delete(self, conversation: str, doomed: Sequence[str]) -> None:
        """Deletes those runs, and the copies of them in what was sent to the model and in plans to run them again."""
        theirs = select(runs.c.id).where(runs.c.conversation == conversation)
        copying = (runs.c.origin == conversation) | (runs.c.origin.is_not(None) & (runs.c.conversation == conversation))
        self._database.write(update(runs).where(copying).values(plan=NO_PLAN))
        self._database.write(delete(requests).where(requests.c.run.in_(theirs)))
        self._database.write(delete(runs).where(runs.c.id.in_(doomed)))
        for run in self._load((runs.c.conversation == conversation) & CUT_SHORT, form=steps.c.outline):
            self._change((runs.c.id == run.id) & CUT_SHORT, **_columns(run))  # Its record still held a draft.

    def delete_row_by_row(self, conversation: str, doomed: Sequence[str]) -> None:
        """Does the bulk of `delete` a row at a time, since SQLite first copies all that one statement erases."""
        theirs = select(runs.c.id).where(runs.c.conversation == conversation)
        for table, which in ((requests, requests.c.run.in_(theirs)), (steps, steps.c.run.in_(doomed))):
            for key in self._database.read(select(*table.primary_key).where(which)):
                self._database.truncate_log()
                self._database.write(delete(table).where(tuple_(*table.primary_key) == tuple(key)))
        self._database.truncate_log()

    def unclaimed(self, seconds: float) -> list[str]:
        """Runs whose turn has come but that no worker has taken in that time. Their clocks start again."""
        self._load(runs.c.status == "running")  # A dead worker's run must not hold up those behind it.
        late = DUE & runs.c.process.is_(None) & (runs.c.heartbeat < time.time() - seconds)
        found = [row.id for row in self._database.read(select(runs.c.id).where(late).order_by(runs.c.position))]
        self._database.write(update(runs).where(late, runs.c.id.in_(found)).values(heartbeat=time.time()))
        return found

    def abandon_current(self) -> None:
        """Gives up this thread's run, whose end could not be written. The next heartbeat marks it interrupted."""
        if lease := getattr(self._this_thread, "lease", None):
            self._abandoned.append(lease)

    def send_heartbeat(self) -> None:
        while self._abandoned:
            self._end_abandoned(self._abandoned[0].holds)
            del self._abandoned[0]
        mine = (runs.c.process == self.process) & LIVE
        if self._database.read(select(runs.c.id).where(mine).limit(1)):
            self._database.write(update(runs).where(mine).values(heartbeat=time.time()))

    def _assignment(self, here: bool) -> dict[str, Any]:
        return {"process": self.process if here else None, "heartbeat": time.time()}

    def _change(self, which: ColumnElement[bool], *more: Executable, **values: Any) -> bool:
        changed = self._database.write(update(runs).where(which).values(version=runs.c.version + 1, **values), *more)
        with self._changed:
            self._changed.notify_all()
        return changed

    def _end_abandoned(self, which: ColumnElement[bool]) -> None:
        """Ends runs that nobody will finish, and those that wait behind them in the same process."""
        query = select(runs.c.id, runs.c.conversation, runs.c.process).where(which, LIVE)
        for lost in self._database.read(query):
            theirs = (runs.c.conversation == lost.conversation) & (runs.c.process == lost.process)
            queued = theirs & (runs.c.status == "queued")
            for row in self._database.read(select(runs.c.id, runs.c.record).where(queued)):
                unstarted = Run.model_validate_json(row.record).but(status="stopped", error=NEVER_BEGUN)
                self._change(queued & (runs.c.id == row.id), **_columns(unstarted))
            self._change(which & (runs.c.id == lost.id) & LIVE, status="interrupted")

    def _load(self, which: ColumnElement[bool], last: int | None = None, form: Column[str] = WHOLE) -> list[Run]:
        query = select(*(column for column in runs.c if column.name not in ("plan", "words"))).where(which)
        rows = self._database.read(query.order_by(runs.c.position.desc()).limit(last))
        if abandoned := next(filter(self._is_abandoned, rows), None):
            self._end_abandoned((runs.c.conversation == abandoned.conversation) & (runs.c.process == abandoned.process))
            return self._load(which, last, form)
        taken = defaultdict(list)
        theirs = select(steps.c.run, form).where(steps.c.run.in_([row.id for row in rows])).order_by(steps.c.number)
        for run, step in self._database.read(theirs):
            taken[run].append(Step.model_validate_json(step))
        return [_snapshot(row, taken[row.id]) for row in reversed(rows)]

    def _is_abandoned(self, row: Row[Any]) -> bool:
        # A laptop that slept has a stale heartbeat too, so a process never gives up on its own runs.
        if row.status not in ("queued", "running") or row.process in (None, self.process):
            return False
        host, pid, _ = row.process.rsplit(" ", 2)
        # A team's containers may share a host name and yet not see each other's processes.
        has_exited = self._database.is_local and host == socket.gethostname() and not psutil.pid_exists(int(pid))
        return has_exited or row.heartbeat < time.time() - STALE_SECONDS


def _writing(run: Run, step: Step) -> list[Executable]:
    records = {"record": step.model_dump_json(), "outline": step.outline().model_dump_json()}
    return [
        delete(steps).where(steps.c.run == run.id, steps.c.number == step.number),
        insert(steps).values(run=run.id, number=step.number, **records),
    ]


def _columns(run: Run) -> dict[str, str]:
    words = searchable(f"{run.question}\n{run.answer or ''}")
    return {"status": run.status, "words": words, "record": run.model_dump_json(exclude={"steps"})}


def _snapshot(row: Row[Any], taken: list[Step]) -> Run:
    run = Run.model_validate_json(row.record).but(status=row.status, version=row.version, steps=taken)
    if run.is_live:
        return run
    cut = [step if step.state == "ended" else step.but(state="ended", error="Not finished.") for step in taken]
    return run.but(steps=cut, draft="", error=run.error or ENDINGS.get(run.status))
