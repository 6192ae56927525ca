"""Decides whether a whole column is dates, and whether the day or the month comes first."""

import re
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agent.core.errors import UserError
from agent.core.notation.dates import DateFormat, date_format_of
from agent.core.records import Doubt
from agent.reading.tables.types.column_meanings import meaning_of
from agent.reading.tables.types.column_records import Locale, RawColumn, TypedColumn, as_text, as_text_in_doubt
from agent.reading.tables.types.date_arrays import FIRST_YEAR, ORDERS, Order, Timestamps, parse_dates
from agent.reading.tables.types.shapes import CellShapes, is_placeholder
from agent.reading.tables.wording import listed, quoted

DATE_FIXES = ("date", *ORDERS, "year-first")
_NO_DATE = pa.array(["0000-00-00", "0000-00-00 00:00:00", "00.00.0000", "00/00/0000"])  # as MySQL and SAP write a blank
_LIKELY_YEARS = range(2013, 2031)  # as two digits, these pass for a day and not for a month

_DATE_NAME = re.compile(r"(?i:^(day|tag)$|(?<![a-z])(?<!to.)(date|fecha|timestamp)(?![a-z])|datum$)|[a-z](?<!To)Date")
_COMPACT = range(1900_01_01, 9999_12_32)
_EXCEL_SERIALS = range(32_874, 54_789)  # 1990 to 2049
_MILLISECONDS = range(631_152_000_000, 2_524_608_000_000)  # likewise, since 1970, as JSON holds them


def read_dates(raw: RawColumn, cell_shapes: CellShapes) -> TypedColumn:
    """The column as dates; or as text, with a note or a question, if some cell does not fit or the order is open."""
    formats = [date_format_of(shape, loose=raw.fix is not None) for shape in cell_shapes.shapes]
    if raw.fix == "year-first":
        formats = [form and form.year_first() for form in formats]
    not_dates = [not (form or is_placeholder(shape)) for form, shape in zip(formats, cell_shapes.shapes, strict=True)]
    readings = parse_dates(cell_shapes, formats, _first_year(raw))
    orders = [order for order in ORDERS if raw.fix not in ORDERS or raw.fix == order]
    misfits = {order: readings[order].impossible | cell_shapes.by_cell(not_dates, bool) for order in orders}
    fitting = [order for order in orders if not misfits[order].any()]
    if not fitting:
        if zeros := pc.unique(raw.cells.filter(is_zero := pc.is_in(raw.cells, _NO_DATE))).to_pylist():
            raw = replace(raw, cells=pc.if_else(is_zero, None, raw.cells))
            typed = read_dates(raw, CellShapes.of(raw.cells, repetitive=True))
            return replace(typed, blanked=typed.blanked + zeros)
        strays = min((np.flatnonzero(cell_shapes.by_row(flags)) for flags in misfits.values()), key=len)
        if raw.fix:
            raise raw.misfit(strays, f"{raw.fix} dates" if raw.fix in ORDERS else "dates")
        note = f"{raw.title} stays text: it is dates except for {raw.cite(strays)}."
        return as_text(raw, *([note] if len(strays) * 2 <= len(raw.cells) else []))

    either = [form for form in formats if form and "first" in form.spans]
    if either and not raw.fix and _may_be_year_first(cell_shapes, formats):
        example = raw.cell(cell_shapes.rows_where([form in either for form in formats])[0])
        why = f"in dates such as {quoted(example)}, the year could come first or last. Which comes first?"
        return as_text_in_doubt(raw, why, {"Year first (26-12-31)": "year-first", "Day first (31-12-26)": "day-first"})
    differing = readings["day-first"].microseconds != readings["month-first"].microseconds
    if len(fitting) == 1 or not differing.any():
        proven = fitting[0] if either and len(fitting) == 1 else None
        return replace(_converted(raw, cell_shapes, formats, readings[fitting[0]]), locale=Locale(order=proven))
    if implied := _implied_order(raw, either):
        order, reason = implied
        typed = _converted(raw, cell_shapes, formats, readings[order])
        return replace(typed, notes=[f"Read {raw.title} {order}, {reason}.", *typed.notes])
    example = quoted(raw.cell(int(cell_shapes.by_row(differing).argmax())))
    why = f"dates such as {example} fit both day-first and month-first, and nothing in the file decides."
    return as_text_in_doubt(
        raw, f"{why} Which comes first?", {"Day first (31/12)": "day-first", "Month first (12/31)": "month-first"}
    )


def _first_year(raw: RawColumn) -> int:
    """The earliest that a two-digit year can be. Nobody was born in the future, and no bond matured in 1955."""
    meaning = meaning_of(raw.name)
    return date.today().year - 99 if meaning == "birth" else 1980 if meaning == "future" else FIRST_YEAR


def _may_be_year_first(cell_shapes: CellShapes, formats: list[DateFormat | None]) -> bool:
    """Whether the first part varies as little as years do, as in 26-01-15, 26-01-16 and 26-01-17."""
    turned = [form and form.year_first() for form in formats]
    if turned == formats or any(form and form.dotted for form in formats):
        return False
    timestamps = parse_dates(cell_shapes, turned)["day-first"]
    dates = timestamps.microseconds[cell_shapes.by_cell([form is not None for form in formats], bool)]
    years, days = (pc.unique(part(pa.array(dates, pa.timestamp("us")))).to_pylist() for part in (pc.year, pc.day))
    return not timestamps.impossible.any() and len(years) * 3 <= len(days) and all(y in _LIKELY_YEARS for y in years)


def _implied_order(raw: RawColumn, formats: list[DateFormat]) -> tuple[Order, str] | None:
    if raw.table_locale is None:
        return None
    if raw.table_locale.order:
        return raw.table_locale.order, "like the table's other dates"
    if all(form.dotted for form in formats):
        return "day-first", "as dates with dots are written"
    return None


def _converted(
    raw: RawColumn, cell_shapes: CellShapes, formats: list[DateFormat | None], timestamps: Timestamps
) -> TypedColumn:
    known, notes = [form for form in formats if form], []
    present = cell_shapes.by_cell([form is not None for form in formats], bool)
    if any(form.spans.get("year", (0, 4))[1] == 2 for form in known):
        first = _first_year(raw)
        notes.append(f"In {raw.title}, read two-digit years as {first} to {first + 99}.")
    offsets = np.unique(timestamps.offsets[present]).tolist() if any(form.zone_sign for form in known) else []
    if len(offsets) > 1:
        notes.append(f"{raw.title} has times in several time zones; all were turned into UTC.")
    elif len(offsets) and (offset := int(offsets[0])):
        zone = f"UTC{'-' if offset < 0 else '+'}{abs(offset) // 60:02}:{abs(offset) % 60:02}"
        notes.append(f"{raw.title} holds clock times in {zone}.")
    if zones := sorted({form.zone_name for form in known} - {""}):
        notes.append(f"{raw.title} holds clock times as written, in {listed(zones)}.")
    ticks = timestamps.microseconds - timestamps.offsets * 60_000_000 if len(offsets) > 1 else timestamps.microseconds
    values = pa.array(cell_shapes.by_row(ticks), pa.timestamp("us"), mask=cell_shapes.by_row(~present))
    return TypedColumn(values, notes=notes, blanked=cell_shapes.placeholders())


def as_dates_if_named_so(raw: RawColumn, numbers: TypedColumn) -> TypedColumn:
    """Reads the dates that programs write as whole numbers. Only the column's name can tell them from amounts."""
    if raw.fix or numbers.unit or numbers.values.type != pa.int64() or not _DATE_NAME.search(raw.name):
        return numbers
    least, most = pc.min_max(numbers.values).as_py().values()
    if least is None:
        return numbers
    example = quoted(str(least))
    note = f"Read {raw.title} as dates, going by its name and by values such as {example}."
    if least in _COMPACT and most in _COMPACT:
        try:
            return replace(read_dates(replace(raw, fix="date"), CellShapes.of(raw.cells, True)), notes=[note])
        except UserError:
            return numbers
    if least in _MILLISECONDS and most in _MILLISECONDS:
        return TypedColumn(numbers.values.cast(pa.timestamp("ms")).cast(pa.timestamp("us")), notes=[note])
    if least in _EXCEL_SERIALS and most in _EXCEL_SERIALS:
        question = f"{raw.title} holds numbers such as {example}, which is how Excel stores dates. Are they dates?"
        doubt = Doubt(
            column=raw.name, question=question, choices={"Read as dates": "date", "Keep as numbers": "number"}
        )
        return replace(numbers, notes=[question], doubt=doubt)
    return numbers
