import re
import threading
from dataclasses import replace

import pytest

from tests.support.chats import TOTAL, Chat, results_in
from tests.support.processes import eventually
from tests.support.scripted import ScriptedModel, call, say


@pytest.mark.slow
def test_twenty_users_at_once_queue_in_sight_and_each_see_only_their_own(open_engine):
    go = threading.Event()

    def reply_to(request):
        if results := results_in(request):
            return say(f"It is {results[-1].split()[-1]}.")
        return replace(call("run_query", code=f"print(*df.region)\n{TOTAL}"), text="Let me look.", hold=go)

    with ScriptedModel(reply_to=reply_to) as model:
        engine = open_engine(OPENAI_BASE_URL=model.url, model="scripted", runs_at_once=4)
        chats = [Chat(engine.on_behalf_of(f"user {number}")) for number in range(20)]
        for number, chat in enumerate(chats):
            chat.add(content=f"region,revenue\nZone{number}z,{1000 + number}\nZone{number}z,0.5\n")
        runs = [chat.start() for chat in chats]
        eventually(lambda: len(model.requests) == 4)
        waiting = [
            (chat.engine.run(run.id).status, chat.engine.why_waiting(run.id))
            for chat, run in zip(chats, runs, strict=True)
        ]
        assert waiting[4:] == [("queued", f"Waiting for a turn: number {place} in the queue") for place in range(1, 17)]
        go.set()
        runs = [chat.engine.wait(run) for chat, run in zip(chats, runs, strict=True)]

    for number, run in enumerate(runs):
        assert (run.answer, run.figures[0].traced) == (f"It is {1000 + number}.5.", True)
        assert run.steps[0].printed.split() == [f"Zone{number}z"] * 2
    assert all(len(set(re.findall(r"Zone\d+z", str(request)))) == 1 for request in model.requests)


@pytest.mark.slow
def test_another_conversations_tables_and_results_are_out_of_reach(engine):
    first, second = Chat(engine), Chat(engine)
    first.add(), first.ask("/pandas df")
    assert [second.ask(f"/pandas {name}").status for name in ("sales", "df", "step_1")] == ["failed"] * 3


def test_questions_in_one_conversation_are_answered_in_order(chat):
    runs = [chat.start(f"/divide {number} 1") for number in range(1, 9)]
    assert [(run.steps[0].number, float(run.answer)) for run in map(chat.engine.wait, runs)] == [
        (n, n) for n in range(1, 9)
    ]


@pytest.mark.slow
def test_a_step_loads_the_cells_of_no_earlier_step_and_an_answer_only_those_that_it_needs(chat, model, monkeypatch):
    chat.add()
    for number in range(1, 4):
        chat.ask(f"/pandas df.assign(revenue=df.revenue * {number}).groupby('region').sum()")
    runs, loaded = chat.engine.services.store.runs, []
    monkeypatch.setattr(runs, "of", None)
    monkeypatch.setattr(runs, "step", lambda *which, step=runs.step: loaded.append(which[1]) or step(*which))
    assert chat.ask("/pandas 1 + 1").answer == "2" and loaded == []
    model.script(say("North has 4,531.50."))
    [figure] = chat.ask("And North?").figures
    assert (figure.traced, figure.step, loaded) == (True, 3, [4, 3])
