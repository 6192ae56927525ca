"""Writes one result table as a CSV that Excel opens right, and in which no text becomes a formula."""

import codecs
import io
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from agent.exports.result_table import plain_table

# Where the list separator is a semicolon, Excel also starts a cell after each one and each line break, quoted or not.
FORMULA_START = r"""^([\s\p{Z}]*[=+\-@＝＋－＠]|[\t\r])|([;\r\n]"*)(=|[+\-@]\S)"""
SIGNED_NUMBER = r"^[+\-][0-9]*[.,]?[0-9][0-9.,]*(%|[eE][+\-]?[0-9]+)?$"
ARROW_ABBREVIATES = 1e10  # to 1.2e+10, which Excel shows and saves again with three digits


def write(source: Path | pa.Table) -> bytes:
    table = plain_table(source)
    names = _escape_formulas(pa.array(table.column_names, pa.string())).to_pylist()
    columns = [_for_csv(column) for column in table.columns]
    sink = io.BytesIO()
    sink.write(codecs.BOM_UTF8)  # without it, Excel reads the machine's own code page
    csv.write_csv(pa.table(columns, names=names), sink, csv.WriteOptions(eol="\r\n"))
    return sink.getvalue()


def _for_csv(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_duration(column.type):
        return _as_pandas_prints(column)  # "3 days", not its microseconds
    if pa.types.is_floating(column.type) and pc.any(pc.greater_equal(pc.abs(column), ARROW_ABBREVIATES)).as_py():
        return _as_pandas_prints(column)  # which also keeps Excel from taking -inf for a formula
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return _escape_formulas(column)
    return column


def _as_pandas_prints(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return _escape_formulas(pa.array(column.to_pandas().astype("str")))


def _escape_formulas(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Puts an apostrophe before whatever a spreadsheet would run."""
    risky = pc.match_substring_regex(texts, FORMULA_START)
    if not pc.any(risky).as_py():
        return texts
    risky = pc.and_not(risky, pc.match_substring_regex(texts, SIGNED_NUMBER))
    return pc.if_else(risky, pc.replace_substring_regex(texts, FORMULA_START, r"\2'\1\3"), texts)
