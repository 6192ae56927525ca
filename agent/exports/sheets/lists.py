"""A sheet of headings, paragraphs and lists, as the Answers, Workings and Sources sheets are."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from xlsxwriter.utility import quote_sheetname, xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from agent.exports.house import ACCENT, NAVY, RULE, line_count
from agent.exports.sheets.excel import HEADER, ExcelWriter, for_printing

WRAPPED = {"text_wrap": True, "valign": "top", "align": "left", "bottom": 1, "bottom_color": f"#{RULE}"}
RIGHT = {"align": "right", "indent": 1}
SIZE = 10
CHARACTER_POINTS = 5.25  # Excel measures a column in digits.
MAX_ROW_POINTS = 409


@dataclass(frozen=True)
class Link:
    """A link to a cell of this workbook."""

    sheet: str
    row: int = 0
    column: int = 0
    text: str = ""  # in place of the cell's address


@dataclass(frozen=True)
class Number:
    value: float
    spelling: str
    formula: str = ""  # that gives it. Only Footnote's own code may write one.


@dataclass
class ListSheet:
    """A sheet of titled lists, written from the top down."""

    writer: ExcelWriter
    sheet: Worksheet
    widths: Sequence[int]
    row: int = 0

    def __post_init__(self) -> None:
        self.sheet.hide_gridlines(2)
        for_printing(self.sheet).set_header("")
        for column, width in enumerate(self.widths):
            self.sheet.set_column(column, column, width)

    def line(self, text: str, folding: dict[str, Any] | None = None, **properties: Any) -> None:
        """Text across all the columns, on as many lines as it needs."""
        size, last = properties.get("font_size", SIZE), len(self.widths) - 1
        style = self.writer.style(text_wrap=True, valign="top", **properties)
        self._set_height(line_count(text, size, sum(self.widths) * CHARACTER_POINTS), size, folding)
        self.sheet.merge_range(self.row, 0, self.row, last, "", style)
        self.writer.write(self.sheet, self.row, 0, text, style)
        self.row += 1

    def heading(self, text: str, size: int = 12) -> None:
        self.row += bool(self.row)
        self.line(text, bold=True, font_size=size, font_color=f"#{NAVY}")

    def section(self, title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """A list under its title, if it has any rows."""
        if not (rows := list(rows)):
            return
        numeric = {at for row in rows for at, value in enumerate(row) if isinstance(value, Number)}
        if title:
            self.heading(title)
        self.cells(header, HEADER, spreads=True, numeric=numeric)
        for values in rows:
            self.cells(values, WRAPPED, spreads=True)

    def cells(
        self, values: Sequence[Any], properties: dict[str, Any], *, spreads: bool = False, numeric: Collection[int] = ()
    ) -> None:
        """One row. If it `spreads`, its last value takes all the columns that are left."""
        last, widths = len(values) - 1, list(self.widths)
        if spreads := spreads and last < len(widths) - 1:
            widths[last] = sum(widths[last:])
        lines = (
            line_count(value, SIZE, width * CHARACTER_POINTS)
            for value, width in zip(values, widths, strict=False)
            if isinstance(value, str)
        )
        self._set_height(max([1, *lines]), SIZE)
        if spreads:
            self.sheet.merge_range(self.row, last, self.row, len(widths) - 1, "", self.writer.style(**properties))
        for column, value in enumerate(values):
            if isinstance(value, Link):
                target = f"{quote_sheetname(value.sheet)}!{xl_rowcol_to_cell(value.row, value.column)}"
                style = self.writer.style(**properties, font_color=f"#{ACCENT}", underline=1)
                self.sheet.write_url(self.row, column, f"internal:{target}", style, value.text or target)
            elif isinstance(value, Number):
                style = self.writer.style(**properties | RIGHT, num_format=value.spelling)
                if value.formula:
                    self.sheet.write_formula(self.row, column, f"={value.formula}", style, value.value)
                else:
                    self.writer.write(self.sheet, self.row, column, value.value, style)
            elif value is None or value == "":
                self.sheet.write_blank(self.row, column, None, self.writer.style(**properties))
            else:
                side = RIGHT if column in numeric else {}
                self.writer.write(self.sheet, self.row, column, value, self.writer.style(**properties | side))
        self.row += 1

    def _set_height(self, lines: int, size: int, folding: dict[str, Any] | None = None) -> None:
        """Only desktop Excel fits a row to wrapped text by itself."""
        self.sheet.set_row(self.row, min(lines * size * 1.3 + 5, MAX_ROW_POINTS), None, folding)
