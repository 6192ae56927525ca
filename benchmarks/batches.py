"""Work that takes many model calls: 100 invoices with a slow model, and 5,000 comments beside LOTUS's `sem_map`."""

import io
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from unittest.mock import patch

from agent.core.frames import open_table
from agent.core.settings import Settings
from agent.engine import Engine
from agent.loop.tokens import count_tokens
from benchmarks.stage import peer_command
from benchmarks.timing import Measurement
from tests.support.clerk import THEMES, Clerk, extract, invoice, labels_for, prompt_of, theme_of, total_of
from tests.support.scripted import ScriptedModel, call, json_reply, say

INVOICES, COMMENTS = 100, 5000
TASK = "The theme of the customer's complaint"
WORDS = """order parcel driver box support website refund week again really never manager email phone account store
item size colour invoice waited asked told called expected arrived ordered returned promised the my and but after"""


def measure() -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model, patch.dict(os.environ, model.env):
        with closing(Engine.open(Settings(home=Path(folder, "home"), batch_tokens=10**6))) as engine:
            clerk = Clerk(model, delay=1)
            yield from _invoices(engine, model)
            clerk.delay, clerk.requests = 0, []
            model.reset()
            path = _comments(Path(folder, "comments.csv"))
            _label(engine, model, path)
        replies = [json.dumps(labels_for(prompt_of(request))) for request in clerk.requests]
        ours = len(clerk.requests) + len(model.requests), _tokens([*clerk.requests, *model.requests], replies)
        theirs = _with_lotus(path)
    rival = "LOTUS"
    yield Measurement(f"Label {COMMENTS:,} comments, all different", ours[0], theirs[0], rival, "A tenth", "calls")
    yield Measurement("The same, sent and received", ours[1], theirs[1], rival, "Half", "tokens")


def _invoices(engine: Engine, model: ScriptedModel) -> Iterator[Measurement]:
    contents = {f"inv_{n}.pdf": invoice(n) for n in range(1, INVOICES + 1)}
    engine.warm_up()
    started, conversation = time.perf_counter(), engine.new_conversation()
    for name, content in contents.items():
        engine.files.add(conversation, name, io.BytesIO(content))
    yield Measurement(f"Add {INVOICES} one-page invoices", time.perf_counter() - started)
    for what, goal in (("Extract six fields from each, with a one-second model", "Under 20 s"), ("The same again", "")):
        model.script(extract(delay=1), say("Done.", delay=1))
        started = time.perf_counter()
        (step,) = engine.wait(engine.ask(conversation, "Make a table of them.")).steps
        yield Measurement(what, time.perf_counter() - started, goal=goal)
        totals = open_table(engine.result(conversation, step.number))["total"].to_pylist()
        assert (totals, step.warnings) == (list(map(total_of, range(1, INVOICES + 1))), [])


def _comments(path: Path) -> Path:
    """Each has from 8 to 25 words."""
    draw, words = random.Random(1), WORDS.split()
    texts = (
        " ".join([*draw.choices(words, k=draw.randint(7, 24)), draw.choice(list(THEMES))]) for _ in range(COMMENTS)
    )
    path.write_text("id,comment\n" + "".join(f"{n},{text}\n" for n, text in enumerate(texts)))
    return path


def _label(engine: Engine, model: ScriptedModel, path: Path) -> None:
    conversation = engine.new_conversation()
    engine.files.add(conversation, path.name, io.BytesIO(path.read_bytes()))
    labels = list(THEMES.values())
    model.script(call("label_rows", columns=["comment"], name="theme", instruction=TASK, labels=labels), say("Done."))
    engine.wait(engine.ask(conversation, "Sort these into themes."))
    table = open_table(engine.result(conversation, 1))
    assert table["theme"].to_pylist() == list(map(theme_of, table["comment"].to_pylist()))


def _with_lotus(path: Path) -> tuple[int, int]:
    """Its calls and tokens. It does not stream."""
    message = {"role": "assistant", "content": "Delivery"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    reply = json_reply({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": usage})
    with ScriptedModel(reply_to=lambda _: reply) as model:
        command = [*peer_command("lotus_peer.py"), str(path), f"{TASK} in {{comment}}. One of {list(THEMES.values())}."]
        done = subprocess.run(command, env=os.environ | model.env, check=True, capture_output=True, text=True)
        assert done.stdout.split()[-1] == str(COMMENTS)
        return len(model.requests), _tokens(model.requests, [message["content"]] * COMMENTS)


def _tokens(requests: Sequence[dict[str, Any]], replies: Sequence[str]) -> int:
    """By Footnote's estimate for both, of the text alone."""
    contents = [message["content"] for request in requests for message in request["messages"]]
    texts = [each if isinstance(each, str) else "".join(part["text"] for part in each) for each in contents]
    tools = [json.dumps(request["tools"]) for request in requests if "tools" in request]
    return sum(map(count_tokens, [*texts, *tools, *replies]))
