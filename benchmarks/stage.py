"""What Footnote and its peer are both given: the same file, the same questions and the same scripted model."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.tables import EUROPEAN, write_european
from tests.support.processes import FOOTNOTE
from tests.support.scripted import Reply, ScriptedModel, call, say

QUESTIONS = {
    "Revenue by region?": "df.groupby('region')['revenue'].sum()",
    "Best products?": "df.groupby('product')['revenue'].sum().nlargest(5)",
    "Best customers?": "df.groupby('customer')['revenue'].sum().nlargest(5)",
    "Mean price by region?": "df.groupby('region')['price'].mean()",
    "Revenue by month?": "df.groupby(df['day'].dt.to_period('M'))['revenue'].sum()",
    "Revenue at full price?": "df[df['discount'] == 0].groupby('region')['revenue'].sum()",
    "Units of large orders?": "df[df['revenue'] > 20000].groupby('region')['units'].sum()",
    "Median order by region?": "df.groupby('region')['revenue'].median()",
    "Customers by region?": "df.groupby('region')['customer'].nunique()",
    "Cost of discounts?": "(df['price'] * df['units'] * df['discount']).groupby(df['region']).sum()",
}
TEMPLATE = "The highest is {result.max():,.2f}."


class Stage:
    def __init__(self, folder: Path, rows: int) -> None:
        self.folder, self.rows, self.file = folder, rows, folder / "sales.csv"
        self.latency = 0.0
        write_european(rows, self.file)
        names = {"df": pd.read_csv(self.file, **EUROPEAN)}
        self.answers = {asked: f"The highest is {eval(code, names).max():,.2f}." for asked, code in QUESTIONS.items()}
        self.model = ScriptedModel(reply_to=self._reply)

    def _reply(self, request: dict[str, Any]) -> Reply:
        asked = [message["content"] for message in request["messages"] if message["role"] == "user"][-1]
        if request["messages"][-1]["role"] == "tool":
            return say(self.answers[asked], delay=self.latency)
        if request["tools"][0]["function"]["name"] == "python_repl_ast":
            return call("python_repl_ast", query=QUESTIONS[asked], delay=self.latency)
        return call("run_query", code=f"result = {QUESTIONS[asked]}\nresult", answer=TEMPLATE, delay=self.latency)


class Peer:
    def __init__(self, stage: Stage, order: Callable[..., Any]) -> None:
        self._stage, self._order = stage, order

    def read(self) -> None:
        options = json.loads(json.dumps(EUROPEAN, default=lambda kind: kind.__name__))
        assert self._order(read=str(self._stage.file), options=options, kind="tool-calling") == self._stage.rows

    def ask(self, question: str) -> None:
        assert self._order(ask=question) == self._stage.answers[question]

    def session(self) -> None:
        self.read()
        for question in QUESTIONS:
            self.ask(question)


def peer_command(name: str = "peer.py") -> list[str]:
    script = str(Path(__file__).with_name(name))
    subprocess.run(["uv", "sync", "--quiet", "--compile-bytecode", "--script", script], check=True)
    python = subprocess.check_output(["uv", "python", "find", "--script", script], text=True).strip()
    return [python, "-P", "-W", "ignore", script]


@contextmanager
def peer_process(command: list[str], env: dict[str, str], folder: Path) -> Iterator[Callable[..., Any]]:
    """Starts the peer in that folder, and gives a function that sends it an order and returns its answer."""

    def order(**fields: object) -> Any:
        print(json.dumps(fields), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | env, cwd=folder, **pipes) as process:
        yield order


@contextmanager
def peer(stage: Stage, command: list[str]) -> Iterator[Peer]:
    with peer_process(command, stage.model.env, stage.folder) as order:
        yield Peer(stage, order)


def footnote(home: Path, *arguments: object, env: dict[str, str] | None = None) -> str:
    command = [*FOOTNOTE, *map(str, arguments)]
    env = os.environ | (env or {}) | {"FOOTNOTE_HOME": str(home)}
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout
