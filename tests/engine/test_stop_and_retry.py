import threading
import time
from dataclasses import replace

import pytest
from sqlalchemy import update

from agent.engine import Engine
from agent.engine.engine import NO_WORKER
from agent.store.runs import Runs
from agent.store.schema import runs
from tests.support.chats import BY_REGION, ENDLESS, TOTAL, Chat
from tests.support.documents import HEADER, entries, page, pdf
from tests.support.processes import eventually
from tests.support.relay import Relay
from tests.support.scripted import call, fail, say


class Nobody:
    """Takes runs and starts none, as a queue with no worker does."""

    def __init__(self, *, runs_here):
        self.runs_here = runs_here

    def __call__(self, run_id):
        pass


def busy(chat):
    return chat.until(chat.start(f"/pandas {ENDLESS}"), lambda run: run.steps)


@pytest.mark.slow
def test_retry_keeps_the_steps_that_failed(chat, model):
    chat.add()
    model.script(call("run_query", code="df.nothing"), call("run_query", code=TOTAL), fail(401))
    failed = chat.ask()
    model.script(call("run_query", code=BY_REGION), say("North sold 1,510.50."))
    done = chat.engine.wait(chat.engine.retry(failed.id))
    assert done.steps[:2] == failed.steps and [step.ok for step in done.steps] == [False, True, True]


def test_a_step_that_was_cut_short_stays_on_show_and_the_model_may_take_it_again(chat, model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("agent.tools.use", lambda *_: chat.engine.stop(chat.engine.runs(chat.id)[0].id) or 1 / 0)
        model.script(call("divide", a=9, b=4))
        stopped = chat.ask("What is 9 over 4?")
    model.script(call("divide", a=9, b=4), say("It is 2.25."))
    done = chat.engine.wait(chat.engine.retry(stopped.id))
    assert [(step.error, step.value) for step in done.steps] == [("Not finished.", None), (None, "2.25")]


def test_stop_on_a_queued_question_leaves_the_running_one_alone(chat):
    running, queued = busy(chat), chat.start("/divide 1 2")
    assert chat.engine.why_waiting(queued.id) == "Waiting for another answer in this conversation"
    chat.engine.stop(queued.id)
    assert [run.status for run in chat.engine.runs(chat.id)] == ["running", "stopped"]
    chat.engine.stop(running.id)


def test_stop_on_the_running_question_lets_the_next_one_start(chat):
    running, queued = busy(chat), chat.start("/divide 1 2")
    chat.engine.stop(running.id)
    assert chat.engine.wait(queued).answer == "0.5" and chat.engine.run(running.id).status == "stopped"


@pytest.mark.slow
def test_an_answer_with_later_ones_behind_it_can_be_retried_and_no_step_number_is_used_twice(chat, model):
    chat.add()
    model.script(fail(401))
    failed, later = chat.ask(), chat.ask(f"/pandas {BY_REGION}")
    model.script(call("run_query", code="df.head(1)"), say("Done."))
    done = chat.engine.wait(chat.engine.retry(failed.id))
    assert (done.status, later.steps[0].number, done.steps[0].number) == ("done", 1, 2)
    assert chat.ask("/pandas len(step_1), len(step_2)").answer == "(3, 1)"


def test_a_retry_waits_for_the_answer_that_is_being_written(chat):
    failed, running = chat.ask("/divide 1 0"), busy(chat)
    retried = chat.engine.retry(failed.id)
    assert chat.engine.services.store.runs.acquire(retried.id) is None
    chat.engine.stop(running.id)
    assert [step.number for step in chat.engine.wait(retried).steps] == [1, 3]


def test_stop_ends_every_part_of_a_run_again(engine):
    chat = Chat(engine)
    chat.ask("/divide 1 2"), chat.ask("/divide 1 4")
    first, second = Engine(engine.services, Nobody(runs_here=True)).rerun(engine.saved(chat.id), {})
    engine.stop(first.id)
    assert engine.run(second.id).status == "stopped"
    assert [engine.wait(engine.retry(run.id)).answer for run in (first, second)] == ["0.5", "0.25"]


def test_a_question_that_never_began_is_not_called_interrupted_and_both_can_be_retried(engine):
    chat, store = Chat(Engine(engine.services, Nobody(runs_here=True))), engine.services.store
    begun, _waiting = chat.start("/divide 1 2"), chat.start("/divide 1 4")
    store.runs.acquire(begun.id)
    store.database.write(update(runs).values(process="elsewhere 1 killed", heartbeat=0))
    first, second = engine.runs(chat.id)
    assert (first.status, second.status) == ("interrupted", "stopped") and second.error.startswith("Not started")
    assert [engine.wait(engine.retry(run.id)).answer for run in (first, second)] == ["0.5", "0.25"]


def test_a_question_behind_a_lost_worker_stays_in_the_queue(engine):
    chat, store = Chat(Engine(engine.services, Nobody(runs_here=False))), engine.services.store
    begun, _waiting = chat.start("/divide 1 2"), chat.start("/divide 1 4")
    Runs(store.database).acquire(begun.id)
    store.database.write(update(runs).values(heartbeat=0))
    assert [run.status for run in engine.runs(chat.id)] == ["interrupted", "queued"]


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_question_that_no_worker_takes_says_so_unless_they_are_busy(engine, monkeypatch, is_busy):
    monkeypatch.setattr("agent.engine.engine.WORKER_PATIENCE_SECONDS", 0)
    team = Engine(engine.services, Nobody(runs_here=False))
    if is_busy:
        engine.services.store.runs.acquire(Chat(team).start("/divide 1 2").id)
    said = team.why_waiting(Chat(team).start("/divide 1 2").id)
    assert said == ("Waiting for a turn: number 1 in the queue" if is_busy else NO_WORKER)


@pytest.mark.slow
def test_stop_ends_the_reading_of_a_long_table_and_frees_its_slot(open_engine, home):
    chat = Chat(open_engine(runs_at_once=1))
    file = chat.add("long.pdf", pdf(*[page(HEADER, *entries(40)[0])] * 100))  # one table, from first page to last

    def pages_read():
        return len(list((home / "derived" / file.sha256).rglob("fragments-*")))

    run = chat.start("/read long.pdf 1")
    eventually(lambda: pages_read() > 2)
    chat.engine.stop(run.id)
    assert Chat(chat.engine).ask("/divide 1 2").answer == "0.5" and pages_read() < 50


@pytest.mark.services
def test_an_answer_and_the_question_behind_it_outlast_an_outage_of_the_database(services, open_engine, model):
    with Relay(services.new_database()) as database:
        chat, go = Chat(open_engine(database_url=database.url)), threading.Event()
        model.script(replace(say("It is done."), hold=go))
        runs = [chat.start(), chat.start("/divide 1 2")]
        eventually(lambda: model.requests)
        with database.cut():
            go.set()
            time.sleep(1)  # The run has its reply, and nowhere to write it.
        assert [chat.engine.wait(run).answer for run in runs] == ["It is done.", "0.5"]
