"""An answer's figures, and where each came from."""

from typing import Any, Literal

from pydantic import model_validator

from agent.core.notation.numbers import format_number
from agent.core.records.base import Cell, Record

# What a traced figure rests on. The last two are not data: the user's words, and a choice in the code.
Basis = Literal["result", "page", "file", "formula", "question", "setting"]
SETTING = "a setting in the code"
OWN_WORDS = "Your own words"


class CellAddress(Record, frozen=True):
    """Positions in `Step.grids`, `Grid.rows` and `Grid.columns`."""

    grid: int
    row: int
    column: int


class NumberStyle(Record, frozen=True):
    """How an answer wrote a cell's value, so that the cell can be shown alike."""

    currency: str = ""
    to_percent: int | None = None  # for a percentage: 100 if the cell holds a fraction, else 1
    decimals: int | None = None  # None where it was written in thousands or millions
    for_column: bool = False  # the other rows hold the same measure


class Figure(Record, frozen=True):
    """A number or a quotation in an answer, with its source or its problem."""

    text: str
    start: int
    end: int
    traced: bool
    kind: Literal["number", "quotation"] = "number"
    basis: Basis | None = None
    problem: str | None = None
    is_unchecked: bool = False  # it may well be right, but nothing ties it to one source
    awaits_review: int | None = None  # it has its source, but that may rest on doubtful cells of this step
    source: str | None = None  # in words: "North · revenue = 1203455.1"
    label: str | None = None  # of the source: "North · revenue"
    value: Cell = None  # that the source holds, which may be a number written as text
    step: int | None = None
    cell: CellAddress | None = None
    file: str | None = None
    page: int | None = None
    words: str | None = None  # as printed on that page, to highlight
    line: str | None = None  # the line that holds those words, to tell repeats apart
    from_pixels: bool = False
    style: NumberStyle | None = None
    formula: str | None = None  # over its operands: "x0 / x1 - 1"
    operands: list["Figure"] = []

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, fields: Any) -> Any:
        """Gives a figure that an earlier version stored the fields that it kept only in `source`."""
        match fields:
            case {"source": str(source)} if "label" not in fields and " = " in source:
                label, value = source.rsplit(" = ", 1)
                fields = {**fields, "label": label, "value": value}
        match fields:
            case {"traced": True} if "basis" not in fields:
                return {**fields, "basis": _basis_of(fields)}
        return fields

    @property
    def is_given(self) -> bool:
        """Whether it repeats the user's number or the code's setting, and so is neither right nor wrong."""
        return self.basis in ("question", "setting")

    @property
    def with_operands(self) -> list["Figure"]:
        return [self, *self.operands]


def _basis_of(fields: dict[str, Any]) -> Basis:
    source = str(fields.get("source"))
    if source.startswith((OWN_WORDS, SETTING)):
        return "question" if source.startswith(OWN_WORDS) else "setting"
    return "page" if fields.get("page") else "file" if fields.get("file") else "result"


class Change(Record, frozen=True):
    """A traced figure's source, before and after its steps ran on other files."""

    text: str  # the figure as the old answer wrote it
    label: str  # its row and column
    step: int | None = None
    old: float | None = None
    new: float | None = None
    problem: str | None = None  # why there is no new value
    now: Figure | None = None  # the new value with its source, which the next run follows
    to_percent: int | None = None  # where the answer wrote a percentage: 100 if the values are fractions, else 1

    def formatted(self, value: float) -> str:
        """Its old or its new value, in the form that the answer used."""
        return f"{format_number(value * self.to_percent)}%" if self.to_percent else format_number(value)
