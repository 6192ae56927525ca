"""Conversations, and the run that answers each question."""

import re
from datetime import datetime
from typing import Any, Literal

from pydantic import model_validator

from agent.core.records.base import Cell, Record
from agent.core.records.figures import Change, Figure
from agent.core.records.files import File
from agent.core.records.routines import Assumption
from agent.core.records.steps import Step
from agent.core.records.write_ups import WriteUp

Status = Literal["queued", "running", "done", "failed", "stopped", "interrupted"]
RunKind = Literal["question", "command", "search", "example", "edit", "rerun"]


class Usage(Record, frozen=True):
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class Run(Record, frozen=True):
    """One question with its steps and its answer, at one moment."""

    id: str
    conversation: str
    question: str
    created: datetime
    kind: RunKind = "question"
    status: Status = "queued"
    version: int = 0  # grows with every change, so that a watcher can wait for the next
    label: str | None = None  # says what this is when no model wrote it: "Saved example"
    steps: list[Step] = []
    draft: str = ""  # the text so far, unchecked
    answer: str | None = None  # Markdown if `is_prose`, else plain text
    cited_answer: str | None = None  # with the model's citations still in it, for its history alone
    figures: list[Figure] = []
    caught: list[Figure] = []  # problems in a first draft, which was sent back
    changes: list[Change] = []
    notes: list[str] = []  # such as which pages of a long document were read
    error: str | None = None
    model: str | None = None
    files_shown: list[str] | None = None  # the ids of those that the model was told of; None if not recorded
    usage: Usage = Usage()
    seconds: float = 0
    is_outdated: bool = False  # a file behind it has since been corrected
    replaces: int | None = None  # of an edit, the step that it mends
    # Of a run on new files:
    wording: Literal["filled", "redrafted"] | None = None  # how it got an answer in words, if it did
    wording_step: int | None = None  # the step whose `answer` words it, whether or not that could be used this time
    assumptions: dict[int, list[Assumption]] = {}  # of its steps that gave no result, to hold them to next time

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, fields: Any) -> Any:
        """Gives an edit the number of its step, which an earlier version kept only in its question."""
        match fields:
            case {"kind": "edit", "question": str(question)} if "replaces" not in fields:
                found = re.match(r"Run my edit of step (\d{1,9}),", question)
                return {**fields, "replaces": found and int(found[1])}
        return fields

    @property
    def is_live(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def is_prose(self) -> bool:
        return self.kind in ("question", "example") or self.wording is not None

    @property
    def is_typed_code(self) -> bool:
        """Code that the user typed is judged as code is: its literals are not statements of fact."""
        return self.question.startswith(("/pandas", "/sql"))

    @property
    def cited(self) -> list[Figure]:
        """Its answer's figures and, in a run on new files, the new values of the last answer's."""
        return [*self.figures, *(change.now for change in self.changes if change.now)]

    @property
    def lacks_figures(self) -> bool:
        """Whether a figure of the last answer could not be given on the new files."""
        return self.wording != "filled" and any(change.new is None for change in self.changes)


class Call(Record, frozen=True):
    """A tool's name and arguments, and who wrote them."""

    tool: str
    input: dict[str, Any]
    author: Literal["model", "user", "footnote"] = "model"


class Repeat(Record, frozen=True):
    """A step to run on new files."""

    number: int
    call: Call
    dialect: str | None = None  # if it is SQL
    tables: list[str] = []  # that it reads, by their new names
    stacks: dict[str, list[str]] = {}  # the tables that must be in each stack that it reads
    assumptions: list[Assumption] = []
    refusal: str | None = None  # why it cannot be run at all
    is_changed: bool = False  # by the user or the model, since the last run
    to_update: str | None = None  # why it was stopped, if the model is to update it


class Plan(Record, frozen=True):
    """What a run is to do, saved so that any worker can do it. With no calls and no original, the model decides."""

    attended: bool = False  # someone is there to approve code
    calls: list[Call] = []
    answer: str | None = None  # a saved example's
    original: Run | None = None  # to run again
    sources: list[Step] = []  # earlier steps that the original draws on
    renamed: dict[str, str] = {}  # its files' and tables' new names
    same_files: bool = False
    repeats: list[Repeat] | None = None  # None if an earlier version planned it
    settings: dict[str, str] = {}  # those that the user changed
    relabelled: dict[str, Cell] = {}  # each value that they replaced, with its new one
    kept: list[str] = []  # the files that are last time's
    redraft: bool = False  # the model is to word the answer, if it cannot be filled in


class Unsent(Record, frozen=True):
    """A question that waits for its files to be read."""

    files: list[str]
    question: str


class Conversation(Record, frozen=True):
    id: str
    owner: str
    title: str
    updated: datetime
    code_approved: bool = False  # the user lets its code run where it cannot be confined
    unsent: Unsent | None = None
    routine: str = ""  # the name of the routine that it is a run of


class SavedConversation(Record, frozen=True):
    """What every export is made from, and the JSON that `footnote rerun` reads."""

    format: Literal[1, 2] = 2
    title: str
    exported: datetime
    files: list[File]
    runs: list[Run]
    write_up: WriteUp = WriteUp()
    assumptions: dict[int, list[Assumption]] | None = None  # by step; None until they are found
