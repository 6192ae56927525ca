"""Writes one result table as a CSV that Excel opens right, and in which no text becomes a formula."""

import codecs
import io
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from agent.core.display.columns import FLOAT_NOISE
from agent.core.records.reviews import RowDoubts
from agent.exports.result_table import plain_table

# Where the list separator is a semicolon, Excel also starts a cell after each one and each line break, quoted or not.
FORMULA_START = r"""^([\s\p{Z}]*[=+\-@＝＋－＠]|[\t\r])|([;\r\n]"*)(=|[+\-@]\S)"""
SIGNED_NUMBER = r"^[+\-][0-9]*[.,]?[0-9][0-9.,]*(%|[eE][+\-]?[0-9]+)?$"
ARROW_ABBREVIATES = 1e10  # to 1.2e+10, which Excel shows and saves again with three digits


def write(source: Path | pa.Table, doubts: RowDoubts | None = None) -> bytes:
    table = plain_table(source, doubts)
    names = _escape_formulas(pa.array(table.column_names, pa.string())).to_pylist()
    columns = [_for_csv(column) for column in table.columns]
    sink = io.BytesIO()
    sink.write(codecs.BOM_UTF8)  # without it, Excel reads the machine's own code page
    csv.write_csv(pa.table(columns, names=names), sink, csv.WriteOptions(eol="\r\n"))
    return sink.getvalue()


def _for_csv(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_duration(column.type):
        return _as_pandas_prints(column)  # "3 days", not its microseconds
    if pa.types.is_floating(column.type):
        column = _without_noise(column)
        if pc.any(pc.greater_equal(pc.abs(column), ARROW_ABBREVIATES)).as_py():
            return _as_pandas_prints(column)  # which also keeps Excel from taking -inf for a formula
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return _escape_formulas(column)
    return column


def _without_noise(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """14213.63 for 14213.630000000001. A value that is not within rounding error of a short one keeps its digits."""
    values = column.to_numpy()
    sizes = np.abs(values)
    # A difference carries the error of the larger amounts that it came from.
    noise = np.maximum(sizes * 2e-15, np.minimum(sizes * FLOAT_NOISE, FLOAT_NOISE))
    if (largest := sizes[np.isfinite(sizes)].max(initial=0)) >= 10:  # Beside amounts, 5.7e-14 is nothing.
        noise = np.maximum(noise, FLOAT_NOISE / 10)
    cleaned = values
    with np.errstate(all="ignore"):
        # A running balance gathers the error of every row before it, so a column of cents is judged as a whole.
        if not (np.abs(values - values.round(2)) > (gathered := np.maximum(noise, min(largest * 1e-12, 1e-5)))).any():
            noise = gathered
        for decimals in (6, 2):
            short = values.round(decimals) + 0.0  # which turns -0 into 0
            cleaned = np.where(np.abs(values - short) <= noise, short, cleaned)
    return pa.chunked_array([pa.array(cleaned, from_pandas=True)])


def _as_pandas_prints(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return _escape_formulas(pa.array(column.to_pandas().astype("str")))


def _escape_formulas(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Puts an apostrophe before whatever a spreadsheet would run."""
    risky = pc.match_substring_regex(texts, FORMULA_START)
    if not pc.any(risky).as_py():
        return texts
    risky = pc.and_not(risky, pc.match_substring_regex(texts, SIGNED_NUMBER))
    return pc.if_else(risky, pc.replace_substring_regex(texts, FORMULA_START, r"\2'\1\3"), texts)
