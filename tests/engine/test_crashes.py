import hashlib
import itertools
import multiprocessing
import os
import random
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress

import psutil
import pytest

from agent.core.settings import Settings
from agent.engine import Engine
from tests.support.chats import Chat, results_in
from tests.support.make_samples import statement
from tests.support.processes import eventually
from tests.support.scripted import ScriptedModel, call, say

KILLS = 50
ROWS = 200_000
LONGEST_DELAY = {"upload": 0.3, "step": 0.5, "write": 0.3}  # about as long as each lasts


def reply_to(request):
    if request["messages"][-1]["role"] == "user":
        return call("run_query", code="import time\ntime.sleep(0.1)\ndf.assign(total=df.amount.sum())[['total']]")
    return say(f"The total is {results_in(request)[-1].splitlines()[2].split()[-1]}.", pause=0.02)


def work(life, environment, report):
    """Announces each task before it starts, and each answer once it is finished."""
    os.environ.update(environment)
    chat = Chat(Engine.open(Settings()))
    ledger = "item,amount\n" + f"thing,{life + 1}\n" * ROWS
    report.send(chat.id)
    report.send("upload")
    if life % 9 == 0:
        chat.add("statement.pdf", statement(life // 9 % 4 + 1))
    chat.add("ledger.csv", ledger)
    chat.engine.services.sandbox.protection()
    report.send("step")
    report.send(chat.ask("Add it up"))
    report.send("write")
    for number in itertools.count():
        report.send(chat.ask(f"/divide {number} 1"))


def kill(process):
    """Returns the processes that it had started."""
    victim = psutil.Process(process.pid)
    victim.suspend()
    children = victim.children(recursive=True)
    victim.kill()
    process.join()
    return children


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def remaining(reports):
    with suppress(EOFError, OSError):
        while True:
            yield reports.recv()


@pytest.mark.slow
@pytest.mark.timeout(1500)
def test_fifty_kills_lose_no_finished_answer_and_leave_nothing_half_done(open_engine, home, monkeypatch):
    starter = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    multiprocessing.set_forkserver_preload(
        ["agent.engine", "agent.loop.graph", "agent.core.frames", "pymupdf", "pandas"]
    )
    dice, finished, caught_out = random.Random(0), [], Counter()
    with ScriptedModel(reply_to=reply_to) as model:
        environment = model.env | {"FOOTNOTE_HOME": str(home)}
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        for life, (task, longest) in zip(range(KILLS), itertools.cycle(LONGEST_DELAY.items()), strict=False):
            reports, report = starter.Pipe(duplex=False)
            (process := starter.Process(target=work, args=(life, environment, report), daemon=True)).start()
            report.close()
            conversation, *heard = iter(reports.recv, task)
            time.sleep(dice.uniform(0, longest))  # the random moment
            children = kill(process)
            eventually(lambda children=children: not any(map(is_running, children)))
            finished += [each for each in (*heard, *remaining(reports)) if not isinstance(each, str)]

            with closing(open_engine()) as engine:
                engine.services.store.tidy()
                assert list(home.rglob("*.draft")) == []
                for file in engine.files.of(conversation):
                    assert file.kind == "pdf" or file.tables[0].row_count == ROWS
                for run in engine.runs(conversation):
                    if run.status != "done":
                        assert run.status == ("stopped" if "Not started" in run.error else "interrupted")
                        assert "stopped running" in run.error
                        caught_out[run.kind] += 1
                        run = engine.wait(engine.retry(run.id))
                    total = f"The total is {ROWS * (life + 1)}."
                    assert run.answer == (total if run.kind == "question" else f"{run.question.split()[1]}.0")

    engine = open_engine()
    assert finished and [engine.run(run.id) for run in finished] == finished
    assert caught_out["question"] and caught_out["command"]
    assert all(hashlib.sha256(path.read_bytes()).hexdigest() == path.name for path in home.glob("originals/*"))
    with closing(sqlite3.connect(home / "footnote.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    print(f"{len(finished)} finished answers; interrupted: {dict(caught_out)}")
