"""Explains a failure so that it can be mended in one try."""

import re
import traceback
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

import pandas as pd

from agent.core.display.wording import first_few
from agent.core.errors import UserError
from agent.core.evaluation import FILENAME
from agent.core.upgrades import NO_SUBTOTAL_COLUMN
from agent.sandbox.child.syntax import USE_PLOTLY, no_such_module
from agent.sandbox.child.text import cut
from agent.sandbox.protocol import Job, out_of_memory

ADVICE = {
    r"\bis_subtotal\b": NO_SUBTOTAL_COLUMN,
    r"no attribute 'append'": "pandas 3 has no append: use pd.concat([a, b]).",
    r"no attribute 'applymap'": "pandas 3 has no applymap: use DataFrame.map.",
    r"no attribute 'iteritems'": "pandas 3 has no iteritems: use items().",
    r"no attribute 'ix'": "Use .loc or .iloc.",
    r"fillna\(\).*('method'|'value')": "pandas 3 has no fillna(method=): use ffill() or bfill().",
    r"Invalid frequency|no longer supported for offsets": (
        "In pandas 3, resample and date_range take 'ME', 'QE', 'YE', 'h' and 'min'; to_period takes 'M', 'Q' and 'Y'."
    ),
    r"ChainedAssignmentError": "This changes nothing in pandas 3. Write df.loc[mask, 'a'] = … or df['a'] = ….",
    r"dtype 'str' does not support|reduction '\w+' with string dtype|agg function failed|could not convert string": (
        "A text column is in the calculation: select the numeric columns, or pass numeric_only=True."
    ),
    r"truth value of a \w+ is ambiguous": "Combine conditions with & and |, each in brackets.",
    r"Can only use \.dt accessor": "The column does not hold dates: convert it with pd.to_datetime first.",
    r"Can only use \.str accessor": "The column does not hold text: it may already be numbers or dates.",
    r"name '(plt|sns)' is not defined|matplotlib|'Figure' object has no attribute 'set_": USE_PLOTLY,
    r"TypeError: (bar|line|scatter|area|histogram|box)\(\) got an unexpected|NotImplementedError: kind=": USE_PLOTLY,
    r"PermissionError|FileNotFoundError|URLError|Operation not permitted|Permission denied": (
        "A step cannot use files or the network. The tables are already loaded ({tables}), "
        "and a table that ends the code can be downloaded."
    ),
}
NO_COLUMN = r"'DataFrame\w*' object has no|is not the name of a column"
NAMES_SHOWN = 40


def explain(error: BaseException, code: str, namespace: Mapping[str, Any], job: Job) -> str:
    if isinstance(error, UserError):
        return cut(str(error), 2_000)
    if isinstance(error, MemoryError):
        return out_of_memory(job.memory_mb)
    line, problem = _line_of(error), error.msg if isinstance(error, SyntaxError) else str(error)
    problem = f"{type(error).__name__}: {cut(problem.strip(), 700)}".removesuffix(": ")
    tables = _listing(f"{name} (also df)" if name == job.df else name for name in job.names) or "none"
    advice = [text.format(tables=tables) for sign, text in ADVICE.items() if re.search(sign, problem)]
    hint = advice[0] if advice else _hint(error, namespace, job, tables)
    source = [cut(text.strip(), 200) for text in code.split("\n")[line - 1 : line]] if line else []
    return cut("\n".join(filter(None, [problem, *(f"Line {line}: {text}" for text in source), hint])), 2_800)


def _line_of(error: BaseException) -> int | None:
    if isinstance(error, SyntaxError) and error.filename == FILENAME:
        return error.lineno
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == FILENAME]
    return lines[-1] if lines else None


def _hint(error: BaseException, namespace: Mapping[str, Any], job: Job, tables: str) -> str:
    frames = {name: value for name, value in namespace.items() if isinstance(value, pd.DataFrame)}
    columns = [str(column) for frame in frames.values() for column in frame.columns]
    tail = str(error).strip("'").rpartition(": ")[2]
    quoted = [tail] if re.search("not found: |received: ", str(error)) else re.findall(r"'([^']+)'", str(error)[:2_000])
    if isinstance(error, ModuleNotFoundError):
        return no_such_module(str(error.name).partition(".")[0])
    if isinstance(error, pd.errors.UndefinedVariableError | KeyError) or re.search(NO_COLUMN, str(error)):
        missing = [name for name in quoted if name not in columns and len(name) > 1 and "frame" not in name.lower()]
        listings = (f"Columns of {name}: {_listing(map(repr, frame.columns))}." for name, frame in frames.items())
        return " ".join([*(_suggestion(name, columns) for name in missing[:3]), *listings]).strip()
    if isinstance(error, NameError):
        nearest = _suggestion(error.name or "", [*job.names, *namespace])
        return f"{nearest} Variables do not last from one step to the next. Tables: {tables}.".strip()
    return ""


def _suggestion(wrong: str, names: Iterable[str]) -> str:
    folded = {name.casefold(): name for name in names}
    near = get_close_matches(wrong.casefold(), folded, n=1) or [name for name in folded if wrong.casefold() in name]
    return f"Did you mean {folded[near[0]]!r}?" if near else ""


def _listing(names: Iterable[str]) -> str:
    return first_few(list(names), NAMES_SHOWN)
