"""Conversations, and the run that answers each question."""

from datetime import datetime
from typing import Any, Literal

from agent.core.records.base import Record
from agent.core.records.figures import Change, Figure
from agent.core.records.files import File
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

    @property
    def is_live(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def is_prose(self) -> bool:
        return self.kind in ("question", "example")


class Call(Record, frozen=True):
    """A tool's name and arguments, and who wrote them."""

    tool: str
    input: dict[str, Any]
    author: Literal["model", "user", "footnote"] = "model"


class Plan(Record, frozen=True):
    """What a run is to do, saved so that any worker can do it. With no calls and no original, the model decides."""

    attended: bool = False  # someone is there to approve code
    calls: list[Call] = []
    answer: str | None = None  # a saved example's
    original: Run | None = None  # to run again
    sources: list[Step] = []  # earlier steps that the original draws on
    renamed: dict[str, str] = {}  # its files' and tables' new names
    same_files: bool = False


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

    format: Literal[1] = 1
    title: str
    exported: datetime
    files: list[File]
    runs: list[Run]
    write_up: WriteUp = WriteUp()
