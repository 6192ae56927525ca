"""Reads each sheet of an Excel or OpenDocument workbook into a grid."""

import shutil
import struct
import tempfile
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path, PurePath
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from agent.core.display.wording import counted
from agent.core.errors import UnreadableError
from agent.core.records import Corrections
from agent.reading.tables.build import BuiltTable, build_parts
from agent.reading.tables.formats import delimited
from agent.reading.tables.formats.formulas import worked_out
from agent.reading.tables.formats.limits import MAX_SHEET_CELLS, check_cells
from agent.reading.tables.formats.sheet_formats import Address, SheetFormats, sheet_formats
from agent.reading.tables.formats.sparse import Places, compacted, ods, xls
from agent.reading.tables.formats.stored_values import as_text_columns, zero_padded
from agent.reading.tables.grid import Merge, TextGrid
from agent.reading.tables.wording import listed, quoted

_ALL_ZERO = (
    "Every figure in sheet {} is 0. If they are formulas that were saved without results, open the workbook in a "
    "spreadsheet program, save it, and add it again."
)
_NO_RESULTS = (
    "The workbook has formulas that were saved without their results, so their cells read as blank. Open it in a "
    "spreadsheet program, save it, and add it again."
)
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    ParseError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    LookupError,
)


def read(path: Path, name: str, corrections: Corrections) -> tuple[list[BuiltTable], list[str]]:
    with path.open("rb") as file:
        opening = file.read(1000)
    if (
        name.lower().endswith(".xls") and b"\0\0\0" not in opening
    ):  # text or a web page, as many systems export under that name
        return delimited.read(path, name, corrections)
    try:
        sheets, hidden, notes = _read_sheets(path, name)
    except BaseException as error:
        if not _is_damage(error):
            raise
        if _is_locked(path, name):
            raise UnreadableError(f"{name} is password-protected. Save a copy without the password.") from None
        if "limit exceeded" in str(error):
            check_cells(name, MAX_SHEET_CELLS + 1, 1, MAX_SHEET_CELLS)
        raise UnreadableError(
            f"{name} is damaged, or is not a workbook. Open it in a spreadsheet program and save it again."
        ) from None
    tables, more = build_parts(sheets, corrections)
    tables.sort(key=lambda built: built.table.sheet in hidden)  # code calls the first table df
    return tables, notes + more + [
        _ALL_ZERO.format(quoted(each.table.sheet or "")) for each in tables if _is_all_zero(each)
    ]


def _is_all_zero(built: BuiltTable) -> bool:
    extremes = [
        (column.minimum, column.maximum) for column in built.table.columns if column.type in ("integer", "number")
    ]
    return built.table.row_count > 1 and set(extremes) == {(0, 0)}


def _is_damage(error: BaseException) -> bool:
    """Whether an error means a damaged file. Calamine's panic cannot be imported, and is no Exception."""
    return isinstance(error, _DAMAGE) or type(error).__name__ == "PanicException"


def _is_locked(path: Path, name: str) -> bool:
    """Whether a workbook has a password. Calamine says so only of a file with an extension, hence the copy."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(path, Path(folder, f"copy{PurePath(name).suffix.lower()}"))
        try:
            CalamineWorkbook.from_path(copy).close()
        except BaseException as error:
            if not _is_damage(error):
                raise
            return isinstance(error, PasswordError)
    return False


def _read_sheets(path: Path, name: str) -> tuple[list[tuple[str | None, TextGrid]], list[str], list[str]]:
    """The filled sheets, the names of the hidden ones, and notes."""
    copy, moved = compacted(path, name)
    formats, spans = {}, None
    notes: list[str] = []
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            spans = ods.merged_ranges(archive) if ods.INDEX in archive.NameToInfo else None  # calamine finds none
            formats = sheet_formats(archive)
            notes += [_NO_RESULTS] * (spans is not None and ods.lacks_results(archive))
    elif stream := xls.stream_of(path):
        notes += [_NO_RESULTS] * xls.lacks_results(stream)
    sheets: list[tuple[str | None, TextGrid]] = []
    hidden, empty, cells = [], [], 0
    with CalamineWorkbook.from_object(copy or path) as workbook:
        for at, about in enumerate(workbook.sheets_metadata):
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=spans is None)
            check_cells(name, cells := cells + sheet.height * sheet.width, 1, MAX_SHEET_CELLS)
            own = formats.get(about.name, SheetFormats())
            ranges = sheet.merged_cell_ranges if spans is None else spans.get(at)
            title = f"{name}, sheet {quoted(about.name)}"
            grid = _grid_of(sheet, title, ranges or [], own, moved.get(at, Places()), notes)
            if grid.blank_rows().all():
                empty.append(about.name)
                continue
            sheets.append((about.name, grid))
            if about.visible != SheetVisibleEnum.Visible:
                hidden.append(about.name)
    notes += [f"Skipped as empty: sheet {listed(empty)}."] if empty else []
    notes += [f"Hidden in the workbook, and read all the same: sheet {listed(hidden)}."] if hidden else []
    return sheets, hidden, notes


def _with_results(
    cells: np.ndarray, rows: Sequence[int], across: Sequence[int], formats: SheetFormats, sheet: str
) -> Iterator[str]:
    """Puts in the results that formulas were saved without, and yields notes. A 0 that may be true is left alone."""
    results = worked_out(cells, rows, across, formats.formulas)
    if not formats.uncalculated and not any(results.values()):
        return
    for (row, column), result in results.items():
        down, along = bisect_left(rows, row), bisect_left(across, column)
        if row in rows[down : down + 1] and column in across[along : along + 1]:
            cells[down, along] = result
    note = f"The formulas in sheet {quoted(sheet)} were saved without their results"
    if unknown := sum(result is None for result in results.values()):
        yield (
            f"{note}, and {counted(unknown, 'cell')} that could not be worked out read as blank. "
            "Open the workbook in a spreadsheet program, save it, and add it again."
        )
    else:
        yield f"{note}, so they were worked out."


def _grid_of(
    sheet: CalamineSheet,
    name: str,
    ranges: Sequence[tuple[Address, Address]],
    formats: SheetFormats,
    places: Places,
    notes: list[str],
) -> TextGrid:
    top, left = sheet.start or (0, 0)
    rows, across = places.rows[top : top + sheet.height], places.columns[left : left + sheet.width]
    cells = np.fromiter(chain.from_iterable(sheet.to_python(preserve_errors=True)), object, len(rows) * len(across))
    cells = cells.reshape(len(rows), len(across))
    if formats.formulas:
        notes += _with_results(cells, rows, across, formats, sheet.name)
    if formats.hidden_rows:
        hidden = counted(formats.hidden_rows, "row")
        notes.append(f"Hidden or filtered out in sheet {quoted(sheet.name)}, and read all the same: {hidden}.")
    columns, stored = as_text_columns(
        zero_padded(values, formats.padded[at]) if at in formats.padded else values
        for at, values in zip(across, cells.T, strict=True)
    )
    units = {new: formats.units[at] for new, at in enumerate(across) if at in formats.units}
    merges = [
        Merge(a + 1, bisect_left(across, b), c + 1, bisect_right(across, d) - 1)
        for (a, b), (c, d) in ranges
        if b in across
    ]
    numbers = np.array(rows, np.int64) + 1
    return TextGrid(columns, numbers, name=name, stored_numbers=stored, units=units, merges=merges, letters=across)
