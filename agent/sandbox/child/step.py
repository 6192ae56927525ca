"""Runs one piece of code on its tables, inside the sandbox, and gathers what it gave."""

import ast
import builtins
import re
import sys
import textwrap
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import plotly.io as pio
import pyarrow as pa

from agent.core.evaluation import FILENAME, PREDEFINED, evaluate
from agent.core.frames import open_frame, split_result
from agent.sandbox.child import adjustments, checks
from agent.sandbox.child.filling import Filling
from agent.sandbox.child.hints import explain
from agent.sandbox.child.results import OutputCollector
from agent.sandbox.child.syntax import refuse_unworkable
from agent.sandbox.protocol import Job

adjustments.install()
checks.install()


class Namespace(dict[str, Any]):
    """The code's variables. A table is opened when it is first read, which also tells us that it was used."""

    def __init__(self, job: Job, **functions: Any) -> None:
        super().__init__(PREDEFINED, **functions)
        self.job = job
        self.tables: dict[str, pd.DataFrame] = {}  # untouched, and kept alive so that the copies copy on write
        self._copies: dict[str, pd.DataFrame] = {}

    def __missing__(self, name: str) -> Any:
        table = self.job.df if name == "df" and self.job.df else name
        if table in self.job.paths:
            if table not in self.tables:
                self.tables[table] = open_frame(_file_of(table, self.job))
                self._copies[table] = self.tables[table].copy(deep=False)
                self.opened(table, self._copies[table])
            self[name] = self._copies[table]
        else:
            self[name] = vars(builtins)[name]
        return self[name]

    def opened(self, table: str, frame: pd.DataFrame) -> None:
        """Called once for each table, with the frame that the code gets."""

    def open_those_in_queries(self, code: str) -> None:
        """`query` looks for @names in a plain copy of the variables."""
        for name in {"df" if self.job.df else "", *self.job.paths} & set(re.findall(r"@(\w+)", code)):
            self[name]


def _file_of(table: str, job: Job) -> Path | pa.Buffer:
    if sys.platform == "win32" and table in job.handles:
        from agent.sandbox.child.confinement.windows import map_file

        return pa.py_buffer(map_file(job.handles[table]))
    return Path(job.paths[table])


def run(job: Job) -> tuple[dict[str, Any], list[pa.Table]]:
    """Runs the job. Returns the reply, and the result's tables in full."""
    collector = OutputCollector()
    namespace = Namespace(job, print=collector.print, display=collector.print)
    showing_charts(collector)
    code = textwrap.dedent(job.code)
    try:
        tree = ast.parse(code, FILENAME)
        if job.check_syntax:
            refuse_unworkable(tree)
        filling = Filling.of(job.template, line=code.count("\n") + 2, check_syntax=job.check_syntax)
        namespace.open_those_in_queries(code + job.template)
        checked = ast.Module([*tree.body, *filling.statements], [])
        with redirect_stdout(collector.printed), checks.checking(code, checked, namespace.tables, job) as found:
            value = named(evaluate(tree, namespace), tree)
            filling.fill(namespace)
        reply, tables = collector.finish(value, filling)
        reply["warnings"] = found
    except BaseException as error:
        reply, tables = collector.without_result(), []
        reply["error"] = explain(error, code, namespace, job)
    reply["tables_used"] = {name: len(frame) for name, frame in namespace.tables.items()}
    return reply, tables


def showing_charts(collector: OutputCollector) -> None:
    go.Figure.show = pio.show = lambda figure, *_, **__: collector.show(figure)


def named(value: object, tree: ast.Module) -> object:
    """A result such as `by_region, by_month` as a dict, so that its tables keep their names."""
    match tree.body[-1:], value:
        case [ast.Expr(ast.Tuple(parts) | ast.List(parts))], [*values] if split_result(value)[0]:
            names = [part.id for part in parts if isinstance(part, ast.Name)]
            return dict(zip(names, values, strict=True)) if len(set(names)) == len(values) else value
    return value
