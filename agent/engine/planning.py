"""Decides how a question will be answered: by a command, a saved example, a search, or the model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from agent.core.records import Call, File, Plan, RunKind
from agent.core.records.files import unpacked
from agent.engine.examples import examples_for
from agent.tools.commands import parse_command

WORD = r"[^\W_]+"
TABLE_WORDS = ["row", "column", "table", "sheet", "spreadsheet", "sum", "average"]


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
    if not has_model and _is_about_documents(question, unpacked(files)):
        search = Call(tool="search_documents", input={"query": question}, author="footnote")
        return PlannedRun("search", Plan(calls=[search]), "Search results, not an answer: no model is connected")
    return PlannedRun("question", Plan())


def _is_about_documents(question: str, files: Sequence[File]) -> bool:
    """Whether there is a document, and the question names one, or else nothing that is in a table."""
    documents = [PurePath(file.name).stem for file in files if file.is_document]
    in_tables = [
        name
        for file in files
        for table in file.tables
        for column in table.columns
        for name in (*TABLE_WORDS, table.name, column.name, *column.values)
    ]
    asked = _words(question)
    names_document, names_table = (any(_words(name) in asked for name in names) for names in (documents, in_tables))
    return names_document or (bool(documents) and not names_table)


def _words(text: str) -> str:
    """The text's words, singular and each between spaces, so that one text can be looked for in another."""
    return f" {' '.join(word.removesuffix('s') for word in re.findall(WORD, text.casefold()))} "
