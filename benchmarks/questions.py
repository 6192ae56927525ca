"""Questions through the browser, HTTP and the command line, to a one-second model, beside LangChain's agent."""

import json
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import httpx2
from playwright.sync_api import Page

from agent.loop.tokens import count_tokens
from benchmarks import screen
from benchmarks.stage import QUESTIONS, Peer, Stage, footnote, peer, peer_command
from benchmarks.timing import Measurement, side_by_side
from tests.support.serving import serving

SIZES = (10_000, 3_000_000)
RIVAL = "LangChain's agent"
ROUNDS = 5
SESSIONS = 1  # each already holds ten questions


def measure() -> Iterator[Measurement]:
    command = peer_command()
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            stage = Stage(Path(folder), rows)
            with stage.model:
                with (
                    serving(stage.folder / "home", stage.model.env) as url,
                    httpx2.Client(base_url=url, timeout=300) as api,
                    peer(stage, command) as rival,
                ):
                    yield from over_http(stage, api, rival)
                    with screen.chromium() as page:
                        yield from in_the_browser(stage, page, url, api, rival)
                yield from on_the_command_line(stage, command)


def over_http(stage: Stage, api: httpx2.Client, rival: Peer) -> Iterator[Measurement]:
    def ask(question: str, **more: object) -> str:
        answer = api.post("/query", json={"query": question, **more}).json()
        assert answer["answer"] == stage.answers[question] and answer["figures"][0]["traced"], answer
        return answer["conversation"]

    def begin() -> tuple[str, str]:
        with stage.file.open("rb") as content:
            file = api.post("/files", files={"file": content}).json()["id"]
        return file, ask(first, files=[file])

    def forget(file: str, conversation: str) -> None:  # so that the next round reads the file again
        api.delete(f"/conversations/{conversation}").raise_for_status()
        api.delete(f"/files/{file}").raise_for_status()

    def session() -> None:
        file, conversation = begin()
        for question in rest:
            ask(question, conversation=conversation)
        forget(file, conversation)

    first, *rest = QUESTIONS
    stage.latency = 0
    file, conversation = begin()
    rival.read()
    yield prompt_tokens(stage, lambda question: ask(question, files=[file]), rival)
    stage.latency = 1
    ours, theirs = side_by_side(lambda: ask(first, conversation=conversation), lambda: rival.ask(first), rounds=ROUNDS)
    yield Measurement(f"HTTP: a traced answer, {stage.rows:,} rows", ours, theirs, RIVAL, "0.55")
    forget(file, conversation)
    ours, theirs = side_by_side(session, rival.session, rounds=SESSIONS)
    yield Measurement(f"HTTP: read {stage.rows:,} rows and ask ten questions", ours, theirs, RIVAL, "0.6")


def prompt_tokens(stage: Stage, ask: Callable[[str], object], rival: Peer) -> Measurement:
    def sent_by(ask: Callable[[str], object]) -> int:
        stage.model.requests.clear()
        for question in QUESTIONS:
            ask(question)
        return sum(count_tokens(json.dumps([each["messages"], each["tools"]])) for each in stage.model.requests)

    what = f"Prompt tokens for ten questions on {stage.rows:,} rows, each in a new conversation"
    return Measurement(what, sent_by(ask), sent_by(rival.ask), RIVAL, "1", "tokens")


def in_the_browser(stage: Stage, page: Page, url: str, api: httpx2.Client, rival: Peer) -> Iterator[Measurement]:
    def session() -> float:
        if "c=" in page.url:
            api.delete(f"/conversations/{page.url.partition('c=')[2]}").raise_for_status()
        reading = screen.drop(page, url, stage.file, f"{stage.rows:,} rows")
        return reading + sum(screen.ask(page, question, screen.TRACED)[0] for question in QUESTIONS)

    ours, theirs = medians((session(), *side_by_side(rival.session, rounds=1)) for _ in range(SESSIONS))
    yield Measurement(f"Browser: read {stage.rows:,} rows and ask ten questions", ours, theirs, RIVAL, "0.7")
    ours, theirs = medians(
        (*screen.ask(page, asked, screen.TRACED), *side_by_side(partial(rival.ask, asked), rounds=1))
        for asked in list(QUESTIONS)[:ROUNDS]
    )
    yield Measurement(f"Browser: Enter to the traced answer, {stage.rows:,} rows", ours, theirs, RIVAL, "0.65")


def on_the_command_line(stage: Stage, command: list[str]) -> Iterator[Measurement]:
    def ours() -> None:
        footnote(stage.folder / f"home-{next(homes)}", "ask", "--json", "--batch", batch, env=stage.model.env)

    def theirs() -> None:
        with peer(stage, command) as rival:
            rival.session()

    homes, batch = count(), stage.folder / "batch.jsonl"
    batch.write_text("".join(f"{json.dumps({'question': asked, 'files': [str(stage.file)]})}\n" for asked in QUESTIONS))
    what = f"Command line: start, read {stage.rows:,} rows and ask ten questions"
    yield Measurement(what, *side_by_side(ours, theirs, rounds=SESSIONS), RIVAL)


def medians(rounds: Iterator[tuple[float, ...]]) -> list[float]:
    return [median(taken) for taken in zip(*rounds, strict=True)]
