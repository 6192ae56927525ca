"""Decides how a question will be answered: by a command, a saved example, a search, or the model."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.records import Call, File, Plan, RunKind
from agent.samples import examples_for
from agent.tools.commands import is_command, parse_command


@dataclass(frozen=True)
class Approach:
    kind: RunKind
    plan: Plan
    label: str | None = None


def approach(question: str, files: Sequence[File], *, has_model: bool) -> Approach:
    if is_command(question):
        return Approach("command", Plan(calls=[parse_command(question)]))
    for example in examples_for(files):
        if example.question == question and (example.is_demonstration or not has_model):
            return Approach("example", Plan(calls=example.calls, answer=example.answer), example.label)
    if not has_model and any(file.kind != "table" for file in files):
        search = Call(tool="search_documents", input={"query": question}, author="footnote")
        return Approach("search", Plan(calls=[search]), "Search results, not an answer: no model is connected")
    return Approach("question", Plan())
