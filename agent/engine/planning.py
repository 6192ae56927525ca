"""Decides how a question will be answered: by a command, a saved example, a search, or the model."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.core.records import Call, File, Plan, RunKind
from agent.core.records.files import unpacked
from agent.engine.examples import examples_for
from agent.tools.commands import parse_command


@dataclass(frozen=True)
class PlannedRun:
    kind: RunKind
    plan: Plan
    label: str | None = None
    replaces: int | None = None


def plan_run(question: str, files: Sequence[File], *, has_model: bool) -> PlannedRun:
    """Chooses between a slash command, a saved example, a search and the model."""
    if question.startswith("/"):
        return PlannedRun("command", Plan(calls=[parse_command(question)]))
    for example in examples_for(files):
        if example.question == question and (example.is_demonstration or not has_model):
            return PlannedRun("example", Plan(calls=example.calls, answer=example.answer), example.label)
    if not has_model and any(file.is_document for file in unpacked(files)):
        search = Call(tool="search_documents", input={"query": question}, author="footnote")
        return PlannedRun("search", Plan(calls=[search]), "Search results, not an answer: no model is connected")
    return PlannedRun("question", Plan())
