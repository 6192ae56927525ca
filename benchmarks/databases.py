"""A grouped question on a large Parquet file, in place, beside DuckDB alone and LangChain's pandas agent."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any

import duckdb
import httpx2
import psutil

from benchmarks.stage import peer_command, peer_process
from benchmarks.timing import Measurement
from tests.support.scripted import Reply, ScriptedModel, call, say
from tests.support.serving import serving

ROWS = int(os.environ.get("BENCHMARK_ROWS", 100_000_000))  # fewer, where pandas cannot load so many
ROUNDS, PEER_ROUNDS = 5, 1  # The peer takes minutes.
PAUSE_SECONDS = 2  # before each timing, as between a person's questions

SALES = """SELECT range AS id, DATE '2022-01-01' + (range * 1461 // {rows})::int AS day,
    ['North', 'South', 'East', 'West', 'Central'][1 + (hash(range) % 5)::int] AS region,
    'Product ' || hash(range + 1) % 200 AS product, 1 + (hash(range + 2) % 20)::int AS units,
    (hash(range + 3) % 100000) / 100 AS revenue FROM range({rows})"""
QUESTION = "Which region and product sold most?"
SQL = "SELECT region, product, sum(revenue) AS revenue FROM sales GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 5"
ANSWER = "{result.revenue[0]:,.0f} is the most."
PANDAS = "df.groupby(['region', 'product'])['revenue'].sum().nlargest(5).map('{:,.0f}'.format)"


def measure() -> Iterator[Measurement]:
    command = peer_command()
    with tempfile.TemporaryDirectory() as name, duckdb.connect() as alone, ScriptedModel(reply_to=reply) as model:
        folder, size = Path(name), f"{ROWS:,} Parquet rows"
        alone.sql(SALES.format(rows=ROWS)).write_parquet(str(file := folder / "sales.parquet"))
        alone.read_parquet(str(file)).create_view("sales")
        most = f"{alone.sql(SQL).fetchall()[0][2]:,.0f}"
        env = model.env | {"FOOTNOTE_SOURCES": json.dumps({"sales": str(file)})}
        with serving(folder / "home", env) as url, httpx2.Client(base_url=url, timeout=600) as api:

            def ask(**more: object) -> str:
                answer = api.post("/query", json={"query": QUESTION, **more}).json()
                assert most in (answer["answer"] or "") and answer["figures"][0]["traced"], answer
                return answer["conversation"]

            def from_the_file() -> None:
                file.touch()  # so that nothing known of it is used again
                ask(sources=["sales"])

            conversation = ask(sources=["sales"])
            peak = peak_megabytes(from_the_file, psutil.Process().children(recursive=False))
            yield Measurement(f"Peak memory of the server and its children, {size}", peak, goal="1,000 MB", unit="MB")
            ours, theirs = in_turns(lambda: ask(conversation=conversation), lambda: alone.sql(SQL).fetchall())
            yield Measurement(f"HTTP: a traced answer, {size}", ours, theirs, "DuckDB's query alone", "within 1.2×")

            with peer_process(command, model.env, folder) as order:

                def peer() -> None:
                    assert order(read=str(file), options={}, kind="tool-calling") == ROWS
                    assert most in order(ask=QUESTION)

                ours, theirs = in_turns(from_the_file, peer, rounds=PEER_ROUNDS)
            yield Measurement(f"HTTP: from file to answer, {size}", ours, theirs, "LangChain's agent", "5× as fast")


def reply(request: dict[str, Any]) -> Reply:
    if request["messages"][-1]["role"] == "tool":
        return say(request["messages"][-1]["content"])
    if request["tools"][0]["function"]["name"] == "python_repl_ast":
        return call("python_repl_ast", query=PANDAS)
    return call("run_sql", sql=SQL, answer=ANSWER)


def in_turns(*jobs: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    def timed(job: Callable[[], object]) -> float:
        time.sleep(PAUSE_SECONDS)
        started = time.perf_counter()
        job()
        return time.perf_counter() - started

    times = [[timed(job) for job in jobs] for _ in range(rounds)]
    print(f"Seconds in each round: {times}", file=sys.stderr)
    return [median(taken) for taken in zip(*times, strict=True)]


def peak_megabytes(job: Callable[[], object], parents: list[psutil.Process]) -> float:
    """The most that those processes and their children held at once. Pages that they share count for each."""
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(job)
        while not running.done():
            with suppress(psutil.NoSuchProcess):
                family = [each for parent in parents for each in (parent, *parent.children(recursive=True))]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.02)
        running.result()
    return peak / 1e6
