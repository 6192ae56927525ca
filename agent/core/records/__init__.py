"""Plain, frozen data: one set of records serves the store, the pages, the API and `--json`."""

# Every name here is imported to be exported.
# ruff: noqa: F401
# mypy: implicit-reexport

from agent.core.records.base import Cell, Record
from agent.core.records.figures import Basis, CellAddress, Change, Figure, NumberStyle
from agent.core.records.files import (
    Column,
    ColumnFix,
    ColumnType,
    Corrections,
    Doubt,
    File,
    FileKind,
    SetAsideRow,
    Table,
    TableFile,
    TableFix,
)
from agent.core.records.runs import Call, Conversation, Plan, Run, RunKind, SavedConversation, Status, Unsent, Usage
from agent.core.records.steps import Grid, Outcome, PageRef, Passage, Step, WordingPart
from agent.core.records.workings import RowSelection, Source, Working
