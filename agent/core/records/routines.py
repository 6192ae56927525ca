"""What running an analysis again must know: the values typed into its steps, and what the user is asked."""

from datetime import date
from typing import Literal

from agent.core.records.base import Cell, Record

AssumptionKind = Literal[
    "fact",
    "cell",
    "present",
    "matched",
    "complete",
    "leading",
    "shown",
    "period",
    "column",
    "copied",
]


class Assumption(Record, frozen=True):
    """Values typed into a step, and what made them right on the old files. It holds no other value of those files.

    fact: the value is the table's `measure`, such as its row count or a column's sum.
    cell: it is the result of `step` that has the label `measure`.
    present: the column holds it. matched: some text in the column holds one of them.
    complete: the column holds no others, but for `others` many.
    leading: they have the highest `measure`, or with `is_lowest` the lowest.
    shown: `step` gave it, on a line that opens with `measure`. period: it lies within `span`, or at its end.
    column: the values are the column's type and unit.
    copied: nothing in new files can confirm it, for the reason in `measure`.
    """

    kind: AssumptionKind
    values: list[Cell]
    table: str = ""  # a file's table or a stack; "" for a step's result
    series: str | None = None  # only those of a stack's files that are named alike
    step: int | None = None
    grid: int = 0
    column: str = ""
    measure: str = ""
    is_lowest: bool = False
    others: int = 0
    span: tuple[date, date] | None = None
    is_chosen: bool = False  # the user has set this period, so it need only be in the data
    only_documents: bool = False  # it holds as long as the documents are the same
    proposal: list[Cell] = []  # what the new files suggest in their place, once it has been found not to hold

    @property
    def is_of_values(self) -> bool:
        """Whether it is about values that stand in the code."""
        return bool(self.values) and self.kind != "column"


class Setting(Record, frozen=True):
    """A value in the steps' code that can be changed by its name."""

    name: str
    value: str
    steps: list[int]
    proposal: str | None = None


class ColumnQuestion(Record, frozen=True):
    """Asks about a column that some files lack, and that others of their layout have."""

    files: list[str]
    missing: str
    candidates: list[str] = []  # their own columns that it may be, the likeliest first

    @property
    def text(self) -> str:
        files = self.files[0] + (f" and {len(self.files) - 1} more" if self.files[1:] else "")
        if self.candidates:
            return f"Is {self.candidates[0]} in {files} the same as {self.missing}?"
        return f"There is no column {self.missing} in {files}. Should it be left blank there?"
