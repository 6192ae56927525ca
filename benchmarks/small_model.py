"""How many plain questions the built-in model gets right, through Footnote and through LangChain's pandas agent.

    FOOTNOTE_MODEL=model.gguf python -m benchmarks.small_model [--practice] [AGENT ...]

Each answer is printed, to be read, and Footnote's with its steps and marks.
LangChain's agent runs the model's code unconfined.
"""

import argparse
import json
import re
import shutil
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from agent.core.display.markup import state
from agent.core.settings import Settings
from agent.engine import Engine, examples
from agent.models import Connection, builtin
from benchmarks.stage import peer_command, peer_process

AGENTS = ["footnote", "tool-calling", "zero-shot-react-description"]  # the last two are LangChain's kinds
READING = {"transactions": {"parse_dates": ["date"]}, "churn": {}}


@dataclass(frozen=True)
class Question:
    table: str
    text: str
    expected: list[str | float]

    @property
    def file(self) -> Path:
        return sample(self.table)


Ask = Callable[[Question], str]


def sample(table: str) -> Path:
    return next(file for file in examples.FILES if file.stem == table)


def questions(part: str) -> Iterator[Question]:
    """Those on one table come together, so that the start of the prompt stays cached."""
    tables = tomllib.loads(Path(__file__).with_name("plain_questions.toml").read_text())[part]
    for table, codes in tables.items():
        names = {
            "df": pd.read_csv(sample(table), **READING[table]),
            "top": lambda values: [values.idxmax(), values.max()],
            "bottom": lambda values: [values.idxmin(), values.min()],
        }
        for text, code in codes.items():
            value = eval(code, names)
            values = value if isinstance(value, list) else [value]
            yield Question(table, text, [each if isinstance(each, str) else float(each) for each in values])


def states(answer: str, expected: str | float) -> bool:
    """Whether the answer has that name, or that number rounded to within 1%, as it is or as a percentage."""
    if isinstance(expected, str):
        return re.search(rf"\b{re.escape(expected)}\b", answer, re.IGNORECASE) is not None
    for written in re.findall(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?", answer.replace("−", "-")):
        number, last_place = float(written.replace(",", "")), 10 ** -len(written.partition(".")[2])
        readings = [expected, expected * 100] if abs(expected) < 1 else [expected]
        if any(abs(number - each) <= min(last_place * 0.501, abs(each) / 100) for each in readings):
            return True
    return False


@contextmanager
def footnote(settings: Settings) -> Iterator[Ask]:
    def ask(question: Question) -> str:
        with engine.files.pending([question.file]) as files:
            run = engine.wait(engine.ask_about(files, question.text, None))
        steps = [[step.code, step.error or step.output] for step in run.steps]
        marks = [[figure.text, state(figure)] for figure in run.figures]
        print(json.dumps({"steps": steps, "marks": marks, "sent_back": [each.problem for each in run.caught]}))
        return run.answer or f"(Failed: {run.error})"

    with closing(Engine.open(settings)) as engine:
        yield ask


@contextmanager
def langchain(kind: str, connection: Connection, folder: Path) -> Iterator[Ask]:
    def ask(question: Question) -> str:
        copy = shutil.copy(question.file, folder)
        order(read=copy, options=READING[question.table], kind=kind)  # afresh, in case the last code changed it
        return order(ask=question.text)

    env = {"OPENAI_BASE_URL": connection.base_url, "OPENAI_API_KEY": connection.api_key.get_secret_value()}
    with peer_process(peer_command(), env, folder) as order:
        yield ask


def is_right(ask: Ask, question: Question) -> bool:
    started = time.monotonic()
    answer = ask(question)
    right = all(states(answer, each) for each in question.expected)
    seconds = round(time.monotonic() - started)
    print(json.dumps({"right": right, "seconds": seconds, **vars(question), "answer": answer}), flush=True)
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=AGENTS, help=", ".join(AGENTS))
    parser.add_argument("--practice", action="store_true", help="ask the questions that are meant for tuning")
    chosen = parser.parse_args()
    asked = list(questions("practice" if chosen.practice else "test"))
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(home=Path(folder, "home"), model_seconds=900)
        connection = builtin.start(settings, lambda *_: None)
        for name in chosen.agents:
            with footnote(settings) if name == "footnote" else langchain(name, connection, Path(folder)) as ask:
                print(f"{name}: {sum(is_right(ask, question) for question in asked)} of {len(asked)}", flush=True)
        builtin.stop()


if __name__ == "__main__":
    main()
