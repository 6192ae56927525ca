"""The JSON that the HTTP API and `--json` share. Every key is always present."""

from typing import Any, Self

from agent.core.records import (
    Change,
    Column,
    Doubt,
    Figure,
    File,
    PageRef,
    Record,
    Run,
    SetAsideRow,
    Status,
    TableFile,
    Usage,
)
from agent.core.records.files import TieOut
from agent.core.records.sources import Query, SourceTable
from agent.engine.engine import Engine


class StepJson(Record, frozen=True):
    number: int
    tool: str
    title: str
    input: dict[str, Any]
    ok: bool
    output: str
    warnings: list[str]
    seconds: float
    pages: list[PageRef]
    tables_used: dict[str, int]
    query: Query | None


class AnswerJson(Record, frozen=True):
    id: Any
    conversation: str | None = None
    status: Status = "failed"
    waiting: str | None = None
    error: str | None = None
    answer: str | None = None
    draft: str = ""
    label: str | None = None
    notes: list[str] = []
    generated_code: str = ""
    intermediate_steps: list[StepJson] = []
    figures: list[Figure] = []
    changes: list[Change] = []
    model: str | None = None
    usage: Usage = Usage()
    seconds: float = 0

    @classmethod
    def of(cls, run: Run) -> Self:
        code = [step.code or "" for step in run.steps if step.ok and step.tool == "run_query"]
        steps = [StepJson(**dict(step), ok=step.ok) for step in run.steps]
        return cls(**dict(run), generated_code="\n\n".join(code), intermediate_steps=steps)


class TableJson(Record, frozen=True):
    name: str
    file: str = ""  # in an archive, the member that holds it
    sheet: str | None
    page: int | None
    pages: list[int]
    row_count: int
    columns: list[Column]
    rows: list[list[Any]]
    cells: list[list[str]] | None
    scale: str | None
    doubts: list[Doubt]
    set_aside: list[SetAsideRow]
    tie_outs: list[TieOut]

    @classmethod
    def of(cls, found: TableFile, most_rows: int | None) -> Self:
        from agent.core.frames import open_table

        table, data = found.table, open_table(found.path).slice(0, most_rows)
        typed = zip(data.columns, table.columns, strict=True)
        columns = [(values.cast("date32") if column.type == "date" else values).to_pylist() for values, column in typed]
        return cls(
            **dict(table), page=next(iter(table.pages), None), rows=[list(row) for row in zip(*columns, strict=True)]
        )


class UploadJson(Record, frozen=True):
    id: str
    file: str
    size: int


class MemberJson(Record, frozen=True):
    file: str
    page_count: int


class FileJson(Record, frozen=True):
    file: str
    id: str | None = None
    error: str | None = None
    notes: list[str] = []
    page_count: int = 0
    pages: list[str] = []
    tables: list[TableJson] = []
    catalog: list[SourceTable] = []
    members: list[MemberJson] = []  # of an archive or a mail, in the order of `pages` and `tables`

    @classmethod
    def of(cls, engine: Engine, file: File, *, most_rows: int | None = None, most_pages: int | None = None) -> Self:
        if file.members:
            parts = [cls.of(engine, each, most_rows=most_rows, most_pages=most_pages) for each in file.members]
            notes = [f"{part.file}: {note}" for part in parts for note in part.notes if note not in file.notes]
            return cls(
                file=file.name,
                id=file.id,
                notes=[*file.notes, *notes],
                page_count=sum(part.page_count for part in parts),
                pages=[page for part in parts for page in part.pages],
                tables=[table for part in parts for table in part.tables],
                catalog=[table for part in parts for table in part.catalog],
                members=[MemberJson(file=part.file, page_count=part.page_count) for part in parts],
            )
        pages = range(1, file.page_count + 1)[:most_pages]
        found = engine.files.tables(file.id, pages)
        prefix = "{}: " if len(found) > 1 else ""
        return cls(
            file=file.name,
            id=file.id,
            notes=[
                *file.notes,
                *(prefix.format(each.table.name) + note for each in found for note in each.table.notes),
            ],
            catalog=engine.sources.tables(file.id) if file.database else [],
            page_count=file.page_count,
            pages=[engine.files.passage(file.id, page).text for page in pages],
            tables=[TableJson.of(each, most_rows).but(file=file.name) for each in found],
        )
