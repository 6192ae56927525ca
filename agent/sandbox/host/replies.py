"""Reads a step's reply, trusting none of it."""

import sys
from pathlib import Path
from typing import IO, Annotated
from uuid import uuid4

from pydantic import BaseModel, Field

from agent.core.records.steps import Grid, Outcome, WordingPart
from agent.core.records.workings import Working
from agent.sandbox.host.chart_safety import harmless_chart
from agent.sandbox.protocol import (
    OUTPUT_LIMIT,
    REPLY_BYTES,
    TABLE_COLUMNS,
    TABLES,
    WORKINGS_BYTES,
    BadReplyError,
    Job,
    receive,
)

Text = Annotated[str, Field(max_length=25_000)]
Message = Annotated[str, Field(max_length=3_000)]
Fields = Annotated[list[tuple[Text, Message, Message | None]], Field(max_length=TABLE_COLUMNS, min_length=1)]
CELLS = 100_000


class Reply(BaseModel, extra="forbid"):
    output: Annotated[str, Field(max_length=OUTPUT_LIMIT)] = ""
    rows_shown: Annotated[dict[int, tuple[int, int]], Field(max_length=OUTPUT_LIMIT)] = {}
    wording: Annotated[list[WordingPart], Field(max_length=1_000)] = []
    error: Message | None = None
    printed: Text = ""
    value: Text | None = None
    warnings: Annotated[list[Message], Field(max_length=20)] = []
    notes: Annotated[list[Message], Field(max_length=50)] = []
    grids: Annotated[list[Grid], Field(max_length=50)] = []
    charts: Annotated[list[str], Field(max_length=10)] = []
    tables_used: dict[str, Annotated[int, Field(ge=0, lt=2**53)]] = {}
    fields: Annotated[list[Fields], Field(max_length=TABLES)] = []  # of each table that follows


class WorkingsReply(BaseModel):
    error: Message | None = None
    workings: list[Working | None] = []


def read_workings(stream: IO[bytes], job: Job) -> list[Working | None] | str:
    """Reads the workings of each of the job's targets, or why there are none."""
    reply = WorkingsReply.model_validate_json(receive(stream, WORKINGS_BYTES))
    if reply.error:
        return reply.error
    if len(reply.workings) != len(job.targets) or not all(_is_of_own_tables(each, job) for each in reply.workings):
        raise BadReplyError
    return reply.workings


def _is_of_own_tables(working: Working | None, job: Job) -> bool:
    """A source may name only a table that the job had, and never a path."""
    return working is None or (
        all(each.table in job.paths and each.selection and not each.selection.held for each in working.sources)
        and all(_is_of_own_tables(part, job) for part in working.parts)
    )


def read_reply(stream: IO[bytes], job: Job, keep: Path) -> Outcome:
    """Reads a reply, and saves its tables in `keep`. Raises ValueError if malformed, and EOFError if cut short."""
    reply = Reply.model_validate_json(receive(stream, REPLY_BYTES))
    cells = sum(len(grid.rows) * max(len(grid.columns), 1) for grid in reply.grids)
    if cells > CELLS or not all(map(_is_well_formed, reply.grids)) or not reply.tables_used.keys() <= job.paths.keys():
        raise BadReplyError
    tables = [at for at, grid in enumerate(reply.grids) if grid.role == "table"]
    if len(tables) != len(reply.fields) or not _points_at_rows(reply):
        raise BadReplyError
    charts, grids = [harmless_chart(chart) for chart in reply.charts], list(reply.grids)
    for at, fields in zip(tables, reply.fields, strict=True):
        from agent.sandbox.transfer import receive_table

        receive_table(stream, fields, path := keep / f"{uuid4().hex}.arrow")  # never reused, so no copy goes stale
        grids[at] = grids[at].but(result=path.name)
    return Outcome(**{**dict(reply), "code": job.code, "charts": charts, "grids": grids})


def _points_at_rows(reply: Reply) -> bool:
    sizes = dict(enumerate(len(grid.rows) for grid in reply.grids))
    filled = sum(len(grid.rows) for grid in reply.grids[-1:] if grid.role == "filled")
    return (
        all(-1 <= row < sizes.get(grid, -1) for grid, row in reply.rows_shown.values())
        and all(part.row is None or 0 <= part.row < filled for part in reply.wording)
        and sum(len(part.text) for part in reply.wording) <= CELLS
    )


def _is_well_formed(grid: Grid) -> bool:
    width = len(grid.columns)
    return (
        grid.result is None
        and len(grid.name) <= 100
        and 0 <= grid.label_columns <= width <= TABLE_COLUMNS
        and len(grid.rows) <= grid.row_count < 2**53
        and all(len(row) == width for row in grid.rows)
        and all(abs(cell) <= sys.float_info.max for row in grid.rows for cell in row if isinstance(cell, int | float))
    )
