"""Sets up `%%step`, which runs a cell as Footnote ran it: on untouched tables, with fixed seeds."""

import ast
import base64
import textwrap
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pyarrow as pa
from IPython.core.getipython import get_ipython
from IPython.display import display

from agent.core.evaluation import PREDEFINED, evaluate
from agent.core.frames import as_table, split_result

tables: dict[str, pd.DataFrame] = {}  # by name: the files' tables, "df", and the results "step_1", "step_2"…


def unpack(packed: str) -> pd.DataFrame:
    return pa.ipc.open_stream(base64.b64decode(packed)).read_pandas()


def run_step(line: str, code: str) -> None:
    """`line` has the step's number, then the names of its tables after the first."""
    number, *other_names = line.split()
    copies = {id(table): table.copy(deep=False) for table in tables.values()}  # `df` is one table's second name
    names = {name: copies[id(table)] for name, table in tables.items()}
    found, rest = split_result(evaluate(ast.parse(textwrap.dedent(code)), names | PREDEFINED))
    frames = [as_table(part) for _, part in found if not isinstance(part, go.Figure)]
    for name, frame in zip([f"step_{number}", *other_names], frames, strict=False):
        tables[name] = pa.table({title: pa.array(column) for title, column in frame.items()}).to_pandas()
    for label, part in [*found, ("", rest)]:
        show(label, part)


def show(label: str, result: Any) -> None:
    if label:
        print(f"{label}:")
    if result is not None:
        with pd.option_context("display.float_format", "{:.15g}".format):
            display(result.item() if isinstance(result, np.number | np.bool_) else result)


if int(pd.__version__.split(".")[0]) < 3:  # Before it, one step's changes reach the next, and blanks become "nan".
    raise RuntimeError(
        f"These steps need pandas 3, and would give other figures on pandas {pd.__version__}. "
        'Run %pip install --upgrade "pandas>=3", restart the kernel, and run all cells again.'
    )
pd.options.plotting.backend = "plotly"
if shell := get_ipython():
    shell.register_magic_function(run_step, "cell", "step")
