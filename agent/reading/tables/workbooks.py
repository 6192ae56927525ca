"""Reads each sheet of an Excel or OpenDocument workbook into a grid."""

import zipfile
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from agent.errors import UnreadableError
from agent.reading.tables import delimited
from agent.reading.tables.build import Built
from agent.reading.tables.grid import Grid, Merge
from agent.reading.tables.limits import MAX_SHEET_CELLS, check_cells, check_unpacked
from agent.reading.tables.parts import build_parts
from agent.reading.tables.stored import spelled_columns
from agent.reading.tables.wording import listed, quoted
from agent.records import Corrections


def read(path: Path, name: str, corrections: Corrections) -> tuple[list[Built], list[str]]:
    with path.open("rb") as file:
        opening = file.readline(1000)
    if name.lower().endswith(".xls") and not opening.startswith((b"PK", b"\xd0\xcf")):  # as many systems export
        if opening.lstrip(b"\xef\xbb\xbf ").startswith(b"<"):
            raise UnreadableError(f"{name} is a web page or XML under Excel's extension. Open it and save it as .xlsx.")
        if b"\t" in opening:
            return delimited.read(path, name, corrections)
    try:
        sheets, notes = _read_sheets(path, name)
    except PasswordError:
        raise UnreadableError(f"{name} is password-protected. Save a copy without the password.") from None
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        if "limit exceeded" in str(error):
            check_cells(name, MAX_SHEET_CELLS + 1, 1, MAX_SHEET_CELLS)
        raise UnreadableError(
            f"{name} is damaged, or is not a workbook. Open it in a spreadsheet program and save it again."
        ) from None
    tables, more = build_parts(sheets, corrections)
    return tables, notes + more


def _read_sheets(path: Path, name: str) -> tuple[list[tuple[str | None, Grid]], list[str]]:
    has_merges = True
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_unpacked(name, sum(member.file_size for member in archive.infolist()))
            has_merges = "content.xml" not in archive.namelist()  # calamine has none for OpenDocument
    shown: list[tuple[str | None, Grid]] = []
    hidden, empty, cells = {}, [], 0
    with CalamineWorkbook.from_path(path) as workbook:
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=has_merges)
            check_cells(name, cells := cells + sheet.height * sheet.width, 1, MAX_SHEET_CELLS)
            grid = _grid_of(sheet, f"{name}, sheet {quoted(about.name)}", has_merges)
            if grid.blank_rows().all():
                empty.append(about.name)
            elif about.visible == SheetVisibleEnum.Visible:
                shown.append((about.name, grid))
            else:
                hidden[about.name] = grid
    notes = [f"Skipped as empty: sheet {listed(empty)}."] if empty else []
    notes += [f"Hidden in the workbook, and read all the same: sheet {listed(list(hidden))}."] if hidden else []
    return [*shown, *hidden.items()], notes  # hidden last, since the first table is the one that code calls df


def _grid_of(sheet: CalamineSheet, name: str, has_merges: bool) -> Grid:
    top, left = sheet.start or (0, 0)
    columns, stored = spelled_columns(zip(*sheet.to_python(preserve_errors=True), strict=True))
    ranges = sheet.merged_cell_ranges if has_merges else []
    merges = [Merge(a + 1, b - left, c + 1, d - left) for (a, b), (c, d) in ranges if b >= left]
    return Grid.of(columns, top + 1, name=name, stored_numbers=stored, merges=merges)
