"""Tables that the model made: what they hold, where each cell came from, and which cells are in doubt."""

from typing import Literal

from agent.core.records.base import Cell, Record

FieldType = Literal["text", "number", "percent", "date"]

CREDIT = "is a credit, so it may be meant as negative."


class Field(Record, frozen=True):
    """A column that the model fills."""

    name: str
    type: FieldType = "text"
    hint: str = ""
    of_item: bool = False  # each item has its own, where otherwise the document has one


class Reading(Record, frozen=True):
    """One cell: its value, where that is printed, and whatever speaks against it."""

    value: Cell = None
    page: int | None = None
    words: str | None = None  # as printed, to highlight
    line: str | None = None  # that holds those words
    at: int | None = None  # that line's position in the document
    start: int | None = None  # a number's position in its line
    part: int = 0  # which of a long document's requests gave it
    unit: str | None = None  # the currency that is printed with it
    from_pixels: bool = False
    problem: str | None = None
    is_ambiguous: bool = False  # the problem lies in the document, so the model is not asked again
    untied: str | None = None  # a sum that it belongs to, and that does not tie
    caution: str | None = None  # on what the user typed, until they confirm it
    original: "Reading | None" = None  # the model's, if the user has set or confirmed this one

    @property
    def by_user(self) -> bool:
        return self.original is not None

    @property
    def doubt(self) -> str | None:
        return self.caution if self.by_user else self.problem or self.untied


class ReviewRow(Record, frozen=True):
    """A document, one of its items, or a distinct value with its label."""

    key: str  # the same wherever the same input is met, so that a correction can follow it
    file: str | None = None
    page: int | None = None  # only where each page is a document of its own
    cells: dict[str, Reading]

    def place(self, column: str | None = None) -> Reading:
        """That column's cell, or else the first that is printed, always with a page."""
        cell = self.cells.get(column or "") or next((cell for cell in self.cells.values() if cell.words), Reading())
        return cell.but(page=cell.page or self.page or 1)


class RowDoubts(Record, frozen=True):
    """Which rows of a computed table come from doubtful cells. It is shown and exported as one more column."""

    heading: str
    column: int = 0  # that names each row's documents
    by_value: dict[str, str] = {}  # the mark, by that column's value
    otherwise: str = ""

    def of(self, value: object) -> str:
        return self.by_value.get(str(value or ""), self.otherwise)


class Review(Record, frozen=True):
    """What a step keeps so that the tables which the model made can be checked and corrected."""

    kind: Literal["extracted", "labelled"]
    model: str
    fields: list[Field]
    sums: list[str] = []  # such as "net + tax = total"
    labels: list[str] = []  # those allowed, if the choice was closed
    labelled: list[str] = []  # the columns that a label was judged from
    left_out: list[str] = []  # the conversation's documents that were not read
    remarks: list[str] = []  # on how the work went
    sheets: list[str] = []  # the store's names for the lists of `ReviewRow`
    origins: list[str] = []  # likewise, for those that give the pages of its first tables' rows
    doubts: dict[str, list[Cell]] = {}  # the values of the doubtful cells, by column
    doubted_files: list[str] = []
    corrected: int = 0  # cells that the user has set or confirmed

    @property
    def doubt_count(self) -> int:
        return sum(map(len, self.doubts.values()))
