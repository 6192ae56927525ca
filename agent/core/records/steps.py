"""Tool steps, and the evidence that they leave."""

import re
from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import model_validator

from agent.core.records.base import Cell, Record
from agent.core.records.files import Table
from agent.core.records.reviews import Review, RowDoubts
from agent.core.records.sources import Query


class Grid(Record, frozen=True):
    """Values with their labels: the first rows of a table, or the numbers in any other object."""

    # "table" and "value" are the step's result, and "filled" holds the values in its `answer`.
    role: Literal["table", "value", "printed", "chart", "filled"] = "table"
    name: str = ""  # of a table, where the code gave several
    columns: list[str]
    rows: list[list[Cell]]
    row_count: int  # of the whole table, which may be longer than `rows`
    label_columns: int = 0  # how many leading columns were the index
    result: str | None = None  # the store's name for the whole table
    doubts: RowDoubts | None = None

    def with_doubts(self) -> Self:
        """The grid with a last column that marks its doubtful rows, if it has any."""
        if not (doubts := self.doubts) or doubts.heading in self.columns:
            return self
        rows = [[*row, doubts.of(dict(enumerate(row)).get(doubts.column))] for row in self.rows]
        return self.but(columns=[*self.columns, doubts.heading], rows=rows)


class WordingPart(Record, frozen=True):
    """A piece of a step's `answer`: the model's own text, or a value that the sandbox filled in."""

    text: str
    row: int | None = None  # of that value, in the "filled" grid


class PageRef(Record, frozen=True):
    file: str
    page: int


class Passage(PageRef, frozen=True):
    """Text from a page, as the model was given it."""

    text: str
    read_by: Literal["text", "ocr", "vision"] = "text"
    second_reading: str | None = None  # local OCR's text, to check the vision model's against


class Outcome(Record, frozen=True):
    """What a tool gave."""

    output: str = ""  # as the model sees it: bounded, and saying where it was cut
    error: str | None = None
    warnings: list[str] = []
    code: str | None = None  # the pandas or SQL that ran
    query: Query | None = None  # where and when, if it was on a database
    printed: str = ""
    value: str | None = None  # a result that is neither table nor chart, as text
    grids: list[Grid] = []
    rows_shown: dict[int, tuple[int, int]] = {}  # the grid and row on each line of `output`, from 1; a header is row -1
    wording: list[WordingPart] = []  # the step's `answer`, if it could be filled in
    charts: list[str] = []  # Plotly JSON
    notes: list[str] = []  # such as how much of a large result a chart shows
    tables_used: dict[str, int] = {}  # row counts, by name
    stacked: dict[str, list[str]] = {}  # for each stack among those, the tables that it was made of
    tables_found: list[Table] = []
    passages: list[Passage] = []
    pages: list[PageRef] = []  # found, read or computed on, best first
    review: Review | None = None  # if the model made its tables

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, fields: Any) -> Any:
        """Moves `result` to its table, from where an earlier version stored it."""
        match fields:
            case {"result": str(name), "grids": [dict(first), *others]}:
                return {**fields, "grids": [{**first, "result": name}, *others]}
        return fields

    @property
    def tables_read(self) -> list[str]:
        """The tables that it used, by name or in a stack."""
        return [*self.tables_used, *(name for names in self.stacked.values() for name in names)]

    @property
    def table(self) -> Grid | None:
        return next((grid for grid in self.grids if grid.role == "table"), None)


class StepProgress(Record, frozen=True):
    doing: str
    done: int
    total: int


class Step(Outcome, frozen=True):
    """One call of a tool, and what it gave."""

    number: int  # counts through the whole conversation
    tool: str
    input: dict[str, Any]
    title: str
    state: Literal["running", "waiting", "ended"] = "ended"  # "waiting" is for the user's approval
    cost: str | None = None  # what it would send to the model, if it waits for that to be approved
    progress: StepProgress | None = None  # of long work, until it ends
    seconds: float = 0
    by_user: bool = False
    is_outdated: bool = False  # a table behind it has since been corrected

    @property
    def ok(self) -> bool:
        return self.state == "ended" and self.error is None

    @property
    def template(self) -> str:
        """The `answer` that came with its code, before it was filled in."""
        return template if isinstance(template := self.input.get("answer"), str) else ""

    @property
    def tables(self) -> dict[str, Grid]:
        """Its result tables by their names in later code: `step_3`, then such as `step_3_by_region` or `step_3_2`."""
        tables: dict[str, Grid] = {}
        for position, grid in enumerate((grid for grid in self.grids if grid.role == "table"), 1):
            words = re.findall(r"[a-z\d]+", grid.name.lower())[:6] if position > 1 else []
            name = "_".join(["step", str(self.number), *words])
            while name in tables:
                name += f"_{position}"
            tables[name] = grid
        return tables

    def outline(self) -> Self:
        """The step without its cells and charts, which are nearly all of its size."""
        return self.but(grids=[grid.but(rows=[]) for grid in self.grids], charts=[])


def chain_of(step: Step, steps: Sequence[Step]) -> list[Step]:
    """The step, and then those of `steps` whose results it builds on, the latest first."""
    chain, names = [step], set(step.tables_used)
    for earlier in sorted(steps, key=lambda each: -each.number):
        if earlier.number < step.number and names & earlier.tables.keys():
            chain.append(earlier)
            names |= earlier.tables_used.keys()
    return chain
