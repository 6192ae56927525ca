"""Reads a whole column as numbers, if it is numbers, and decides under which decimal mark."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agent.core.notation.currencies import WRITTEN_WITH_A_POINT
from agent.core.notation.dates import date_format_of
from agent.core.notation.number_cells import NumberFormat, number_format_of, parse_number
from agent.core.notation.numbers import DECIMAL_MARKS
from agent.core.notation.scales import scale_name, scale_named
from agent.core.records import ColumnFix
from agent.reading.tables.types.column_meanings import meaning_of
from agent.reading.tables.types.column_records import Locale, RawColumn, TypedColumn, as_text, as_text_in_doubt
from agent.reading.tables.types.shapes import CellShapes, is_placeholder, strings
from agent.reading.tables.wording import joined, listed, quoted

FIXED_MARKS = {"decimal-point": ".", "decimal-comma": ","}
_ZERO = re.compile(r"\D*0([.,]09*)?\D*")  # as a shape
_MARK_NAMES = {".": "a decimal point", ",": "a decimal comma"}
_NUMBERS_OR_TEXT: dict[str, ColumnFix] = {"Read as numbers": "number", "Keep as text": "text"}


def read_numbers(raw: RawColumn, cell_shapes: CellShapes) -> TypedColumn:
    """The column as numbers; or as text, with a note or a question, if some cell does not fit or the mark is open."""
    marks = [FIXED_MARKS[raw.fix]] if raw.fix in FIXED_MARKS else DECIMAL_MARKS
    misfits = {
        mark: [not (number_format_of(s, mark, True) or is_placeholder(s)) for s in cell_shapes.shapes] for mark in marks
    }
    fitting = [mark for mark in marks if not any(misfits[mark])]
    if not raw.fix and (text := _unless_suffixes_are_clear(raw, cell_shapes, bool(fitting))):
        return text
    if not fitting:
        strays = min((cell_shapes.rows_where(flags) for flags in misfits.values()), key=len)
        if raw.fix:
            raise raw.misfit(strays, "numbers")
        if _are_serial_dates(cell_shapes, misfits["."]):
            why = (
                f"it mixes dates such as {quoted(raw.cell(strays[0]))} with five-digit numbers, which is how Excel "
                "stores dates. Read them all as dates?"
            )
            return as_text_in_doubt(raw, why, {"Read as dates": "date", "Keep as text": "text"})
        return as_text(raw, f"{raw.title} stays text: it is numbers except for {raw.cite(strays)}.")

    if not raw.fix and _may_be_crores(raw, cell_shapes, fitting[0]):
        why = "does Cr stand for credit, or for crore?"
        return as_text_in_doubt(raw, why, {"Credit": "number", "Crore: keep as text": "text"})

    marked = [not is_placeholder(shape) and ("." in shape or "," in shape) for shape in cell_shapes.shapes]
    if len(fitting) == 1 or not any(marked) or raw.stored_numbers:
        proven = any(marked) and not raw.stored_numbers
        return _converted(raw, cell_shapes, fitting[0], [], Locale(decimal=fitting[0] if proven else None))

    example = raw.cell(cell_shapes.rows_where(marked)[0])
    if mark := _implied_mark(raw, example, cell_shapes):
        plain = raw.printed or (mark == "." and "," not in example)
        role = "starts the decimals" if mark in example else "separates thousands"
        note = f"Read {raw.title} with {_MARK_NAMES[mark]}: in {quoted(example)}, the mark {role}."
        return _converted(raw, cell_shapes, mark, [] if plain else [note], Locale())
    why = (
        f"in {quoted(example)}, the mark could separate thousands or decimals, and nothing in the file decides. "
        "Does it use a decimal point or a decimal comma?"
    )
    return as_text_in_doubt(
        raw, why, {"Decimal point (1,234.5)": "decimal-point", "Decimal comma (1.234,5)": "decimal-comma"}
    )


def _are_serial_dates(cell_shapes: CellShapes, misfits: list[bool]) -> bool:
    shapes = zip(cell_shapes.shapes, misfits, strict=True)
    return all(
        date_format_of(shape) if misfit else shape == "99999" or is_placeholder(shape) for shape, misfit in shapes
    )


def _formats(cell_shapes: CellShapes, mark: str) -> list[NumberFormat | None]:
    """Each shape's format. Where only credits are marked, as on a card's statement, they are the negative ones."""
    formats = [number_format_of(shape, mark, True) for shape in cell_shapes.shapes]
    sides = {
        form.side
        for form, shape in zip(formats, cell_shapes.shapes, strict=True)
        if form and not _ZERO.fullmatch(shape)
    }
    if sides == {"", "cr"}:
        return [form._replace(negative=True) if form and form.side else form for form in formats]
    return formats


def _may_be_crores(raw: RawColumn, cell_shapes: CellShapes, mark: str) -> bool:
    """Whether nothing shows Cr to mean credit: capitals, a debit, a balance, or cents on marked and plain amounts."""
    forms = [form for form in _formats(cell_shapes, mark) if form]
    if {form.side for form in forms} - {""} != {"cr"} or any("CR" in shape for shape in cell_shapes.shapes):
        return False
    have_cents = all(form.places == 2 for form in forms if form.side)
    is_a_statement = have_cents and any(form.places and not form.side for form in forms)
    return not is_a_statement and meaning_of(raw.name) != "balance"


def _unless_suffixes_are_clear(raw: RawColumn, cell_shapes: CellShapes, all_fit: bool) -> TypedColumn | None:
    """The column as text where letters after its digits may be no scale or flags: seat 12K, 5m of cable, 10 d."""
    forms = [
        form for s in cell_shapes.shapes if (form := number_format_of(s, ".", True) or number_format_of(s, ",", True))
    ]
    scales, flags = {form.scale for form in forms}, {form.flags for form in forms}
    if not any(scales | flags) or any(form.unit for form in forms):
        return None
    are_units = scales - {""} == {"m"} or ("" not in flags and bool(flags & {"s", "d"}))
    are_short = "" not in scales and not any(re.search(r"\d[.,\d]\d", shape) for shape in cell_shapes.shapes)
    if are_units or meaning_of(raw.name) == "code" or (are_short and not all_fit):
        return as_text(raw)
    if are_short and meaning_of(raw.name) is None:
        why = f"in {quoted(raw.cells.drop_null()[0].as_py())}, does the letter stand for thousands or millions?"
        return as_text_in_doubt(raw, why, _NUMBERS_OR_TEXT)
    return None


def _implied_mark(raw: RawColumn, example: str, cell_shapes: CellShapes) -> str | None:
    """The decimal mark of cells such as 1,234: what other columns prove, else what the currency or format implies."""
    if raw.table_locale is None:
        return None
    if raw.table_locale.decimal:
        return raw.table_locale.decimal
    units = _units(cell_shapes, ".")
    if units == {"%"}:  # 12,345% is not twelve thousand percent
        return "," if "," in example else "."
    # A program that writes 12.500 would write 980.000, so beside a bare 980 the dot may well mark thousands.
    meaning, has_bare = meaning_of(raw.name), bool({"9", "99", "999"} & set(cell_shapes.shapes))
    if "." in example and not units and (meaning == "count" or (has_bare and meaning != "rate")):
        return None
    return "." if units & WRITTEN_WITH_A_POINT and "," in example else raw.usual_decimal


def _units(cell_shapes: CellShapes, mark: str) -> set[str]:
    return {form.unit for form in _formats(cell_shapes, mark) if form and form.unit}


def _converted(raw: RawColumn, cell_shapes: CellShapes, mark: str, notes: list[str], locale: Locale) -> TypedColumn:
    formats = _formats(cell_shapes, mark)
    units = _units(cell_shapes, mark)
    currencies = sorted(units - {"%"})
    partly_percents = "%" in units and _has_other_than_percents(cell_shapes, formats)
    if not raw.fix:
        if any(codes := [bool(form and form.code) for form in formats]):
            example = quoted(raw.cell(cell_shapes.rows_where(codes)[0]))
            return as_text(raw, f"{raw.title} stays text, so that codes such as {example} keep every digit.")
        if len(currencies) > 1:
            why = f"it mixes the currencies {listed(currencies)}, which cannot be added up."
            return as_text_in_doubt(raw, f"{why} Drop the signs and read it as numbers?", _NUMBERS_OR_TEXT)
        if partly_percents and not raw.printed:
            why = "only some of its numbers are percents. Read it as numbers, with 12% as 0.12 and 12 as 12?"
            return as_text_in_doubt(raw, why, _NUMBERS_OR_TEXT)
    values = parse_numbers(cell_shapes, formats, mark)
    if values.type == "double" and not pc.all(pc.is_finite(values), min_count=0).as_py():
        return as_text(raw, f"{raw.title} stays text: some of its numbers are too large to hold.")
    unit = min(units) if len(units) == 1 else None
    if partly_percents:
        notes = [*notes, f"{raw.title} mixes percents with other numbers; its percents are fractions (12% is 0.12)."]
        unit = currencies[0] if len(currencies) == 1 else None
    elif len(units) > 1:
        notes = [*notes, mixed_currencies(raw.name, sorted(units))]
    notes = [*notes, *_suffix_notes(raw, [form for form in formats if form])]
    return TypedColumn(values, unit, notes, locale=locale, blanked=cell_shapes.placeholders(), decimal=mark)


def _suffix_notes(raw: RawColumn, formats: list[NumberFormat]) -> Iterator[str]:
    if sides := {form.side.upper(): "negative" if form.negative else "positive" for form in formats if form.side}:
        yield f"In {raw.title}, read {joined([f'{side} as {sign}' for side, sign in sorted(sides.items())])}."
    if scales := sorted({form.scale for form in formats} - {""}):
        yield f"In {raw.title}, read {joined([f'{s} as {scale_name(scale_named(s))}s' for s in scales])}."
    if flags := sorted({form.flags for form in formats} - {""}):
        yield f"In {raw.title}, left out the flags after some figures: {listed(flags)}."


def figures_in(cells: pa.ChunkedArray, decimal: str | None) -> np.ndarray:
    """The value of each cell that is a number, and NaN for the others. `decimal` serves if the cells do not decide."""
    cell_shapes = CellShapes.of(cells, repetitive=False)
    readings = {mark: _formats(cell_shapes, mark) for mark in DECIMAL_MARKS}
    thousands = "," if any("." in shape for shape in cell_shapes.shapes) else "."
    mark = max(readings, key=lambda mark: (sum(map(bool, readings[mark])), mark == (decimal or thousands)))
    formats = [form and form._replace(whole=False) for form in readings[mark]]
    return parse_numbers(cell_shapes, formats, mark).to_numpy(zero_copy_only=False).astype(float)


def mixed_currencies(name: str, currencies: list[str]) -> str:
    return f"{quoted(name)} mixes the currencies {listed(currencies)}, so its sum has no meaning."


def _has_other_than_percents(cell_shapes: CellShapes, formats: list[NumberFormat | None]) -> bool:
    """Whether any number is no percent. A bare zero is the same either way."""
    return any(s and s.unit != "%" and shape != "0" for s, shape in zip(formats, cell_shapes.shapes, strict=True))


def parse_numbers(cell_shapes: CellShapes, formats: Sequence[NumberFormat | None], decimal: str) -> pa.Array:
    """Every row's value, given each shape's format. Cells with none are blank."""
    known = [form for form in formats if form]
    present = cell_shapes.by_cell([form is not None for form in formats], bool)
    whole = all(form.whole for form in known)
    scientific = any(form.exponent for form in known)
    if any(form.scale or (scientific and (form.unit or form.side or form.flags)) for form in known):
        cells = strings(cell_shapes.offsets, cell_shapes.data).to_pylist()
        values = np.array([float(f"{parse_number(cell, decimal, True) or 0:.15g}") for cell in cells])
    else:
        values = _magnitudes(cell_shapes, present, decimal, scientific, pa.int64() if whole else pa.float64())
        if any(form.negative for form in known):
            values = np.abs(values) * cell_shapes.by_cell([-1 if s and s.negative else 1 for s in formats], np.int8) + 0
        if places := [form.places for form in known if form.unit == "%"]:
            percent = cell_shapes.by_cell([bool(s and s.unit == "%") for s in formats], bool)
            values = np.where(percent, np.round(values / 100, max(places) + 2), values)
    return pa.array(
        cell_shapes.by_row(values), mask=None if len(known) == len(formats) else ~cell_shapes.by_row(present)
    )


def _magnitudes(
    cell_shapes: CellShapes, present: np.ndarray, decimal: str, scientific: bool, kind: pa.DataType
) -> np.ndarray:
    """Deletes all but digits and decimal marks from the whole column at once, and lets Arrow parse what is left."""
    wanted = f"0123456789{decimal}{'eE+-' if scientific else ''}".encode()
    unwanted = bytes(set(range(256)) - set(wanted))
    lengths = cell_shapes.by_cell(
        [len(shape.encode().translate(None, unwanted)) for shape in cell_shapes.shapes], np.int64
    )
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    cells = strings(offsets, cell_shapes.data.translate(bytes.maketrans(b",", b"."), unwanted))
    if present.all():
        return cells.cast(kind).to_numpy()
    values = np.zeros(len(present), kind.to_pandas_dtype())
    values[present] = cells.filter(present).cast(kind).to_numpy()
    return values
