import pytest

from agent.engine.suggestions import suggest
from agent.exports import load_saved
from tests.support.chats import Chat
from tests.support.scripted import call, say


@pytest.fixture(autouse=True)
def nobody_left_waiting(engine, unconfined):
    yield
    for conversation in engine.history():
        engine.delete(conversation.id)


def waiting(number):
    return lambda run: any((step.number, step.state) == (number, "waiting") for step in run.steps)


@pytest.mark.slow
def test_each_piece_of_code_waits_for_its_own_approval(chat, model, unconfined):
    model.script(call("run_query", code="1 + 1"), call("run_query", code="2 + 2"), say("Done."))
    run = chat.until(chat.start(attended=True), waiting(1))
    assert run.steps[0].input["code"] == "1 + 1" and unconfined == []
    chat.engine.approve(run.id, 1)
    run = chat.until(run, waiting(2))
    assert unconfined == ["1 + 1"]
    chat.engine.approve(run.id, 2)
    assert [step.value for step in chat.engine.wait(run).steps] == ["2", "4"]


@pytest.mark.slow
def test_approval_for_a_conversation_holds_there_and_nowhere_else(chat, model):
    model.script(call("run_query", code="1 + 1"), say("Done."), call("run_query", code="2 + 2"), say("Done."))
    run = chat.until(chat.start(attended=True), waiting(1))
    chat.engine.approve(run.id, 1, whole_conversation=True)
    assert chat.engine.wait(run).status == chat.ask(attended=True).status == "done"
    model.script(call("run_query", code="3 + 3"))
    other = Chat(chat.engine)
    assert other.until(other.start(attended=True), waiting(1)).is_live


def test_code_that_is_declined_never_runs_and_retry_asks_again(chat, model, unconfined):
    model.script(call("run_query", code="1 + 1"), call("run_query", code="2 + 2"))
    run = chat.until(chat.start(attended=True), waiting(1))
    chat.engine.stop(run.id)
    retried = chat.until(chat.engine.retry(run.id), waiting(2))
    assert [step.input["code"] for step in retried.steps] == ["1 + 1", "2 + 2"] and unconfined == []


@pytest.mark.slow
def test_unattended_use_refuses_unless_its_operator_has_opted_in(open_engine, model, unconfined):
    model.script(call("run_query", code="1 + 1"), call("run_query", code="2 + 2"), say("Done."))
    chat = Chat(open_engine())
    assert all("FOOTNOTE_ALLOW_UNCONFINED" in chat.ask(question).error for question in ("Add", "/pandas 3"))
    assert Chat(open_engine(allow_unconfined=True)).ask("Add").status == "done" and unconfined == ["2 + 2"]


@pytest.mark.slow
def test_the_users_own_code_and_footnotes_need_no_approval(chat):
    [suggestion, *_] = suggest(chat.add().tables[0])
    runs = [chat.ask("/pandas 1", attended=True), chat.ask("/describe revenue")]
    runs += [chat.engine.edit(chat.id, 1, "2"), chat.engine.analyse(chat.id, suggestion)]
    assert [chat.engine.wait(run).status for run in runs] == ["done"] * 4


def test_a_saved_conversations_code_needs_approval_whoever_it_says_wrote_it(chat, unconfined):
    chat.ask("/pandas 1 + 1", attended=True)
    saved = load_saved(chat.engine.export(chat.id, ".json"))
    [unattended], [attended] = (chat.engine.rerun(saved, {}, attended=each) for each in (False, True))
    assert "cannot be confined" in chat.engine.wait(unattended).error
    assert chat.until(attended, waiting(1)).is_live and unconfined == ["1 + 1"]


def test_a_run_that_waits_for_approval_holds_up_no_other_conversation(open_engine, model):
    first = Chat(open_engine(runs_at_once=1))
    model.script(call("run_query", code="1 + 1"), say("Done."))
    run = first.until(first.start(attended=True), waiting(1))
    assert Chat(first.engine).ask("/divide 1 2").answer == "0.5"
    first.engine.approve(run.id, 1)
    assert first.engine.wait(run).answer == "Done."
