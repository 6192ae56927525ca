"""Runs a step again under the recorder, after the steps that it builds on, and explains the values asked for."""

import ast
import re
import textwrap
from collections.abc import Mapping
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from agent.core.answer_template import WITHOUT_SIGN
from agent.core.evaluation import FILENAME, evaluate
from agent.core.frames import split_result
from agent.core.notation.amounts import find_amounts
from agent.core.records import Grid, Working
from agent.sandbox.child.cells import cell, leaves, named_parts
from agent.sandbox.child.filling import Filling, plural
from agent.sandbox.child.results import OutputCollector
from agent.sandbox.child.step import Namespace, named, showing_charts
from agent.sandbox.child.text import value_text
from agent.sandbox.child.workings import charts
from agent.sandbox.child.workings.explaining import cell_of, explain
from agent.sandbox.child.workings.following import Cells, require, same_value
from agent.sandbox.child.workings.nodes import ARRAYS, LABELLED, Node, Origins, replaced
from agent.sandbox.child.workings.origins import Column, Copied, Label, Link, Stored, Unknown
from agent.sandbox.child.workings.recorder import Recorder
from agent.sandbox.child.workings.rewriting import RECORDER
from agent.sandbox.protocol import Job, Replay, Target

DIFFERS = "The step gave another result when it was run again, so no workings can be trusted."
TOO_LONG = "The step has too many operations to follow, or needs too much memory for it."


def run(job: Job) -> dict[str, Any]:
    """Gives the reply to a job that asks for workings."""
    recorder, results = Recorder(), dict[str, Node]()
    try:
        for asked in job.replays:
            step = Replayed(recorder, job, Replay(**asked), results)
            if not step.is_as_before:
                return {"error": DIFFERS}
            results |= step.tables
    except BaseException as error:
        return {"error": TOO_LONG if isinstance(error, MemoryError) else DIFFERS}
    return {"workings": [step.workings(Target(**target)) for target in job.targets]}


class Replayed:
    """A step that has been run under the recorder."""

    def __init__(self, recorder: Recorder, job: Job, replay: Replay, results: Mapping[str, Node]) -> None:
        self._recorder, self._collector = recorder, OutputCollector()
        self._printed: list[Any] = []
        names = _Variables(replace(job, df=replay.df), recorder, results, print=self._print, display=self._print)
        names.open_those_in_queries(replay.code + "".join(str(target.get("expression")) for target in job.targets))
        showing_charts(self._collector)
        tree = ast.parse(textwrap.dedent(replay.code), FILENAME)
        with redirect_stdout(self._collector.printed):
            value = named(evaluate(tree, names, recorder.rewrite), tree)
        names.setdefault("plural", plural)
        reply, _ = self._collector.finish(value, Filling())
        self._names, self._grids = names, [Grid.model_construct(**grid) for grid in reply["grids"]]
        self._text = f"{reply['printed']}\n{reply['value'] or ''}"
        self.is_as_before = [[grid.row_count, grid.rows] for grid in self._grids] == replay.grids
        found, rest = split_result(value)
        frames = [self._held(part) for _, part in found if not isinstance(part, go.Figure)]
        self._shown = [*frames, *([] if rest is None else [self._held(rest)]), *self._printed]
        self.tables = dict(zip(replay.tables, frames, strict=False))

    def workings(self, target: Target) -> Working | None:
        with suppress(Exception), redirect_stdout(self._collector.printed):
            return explain(self._cells(target))
        return None

    def _print(self, *values: object, **options: Any) -> None:
        self._printed += [self._held(each) for each in values if isinstance(each, LABELLED) or named_parts(each)]
        numbers = [node for each in values if (node := self._recorder.node(each)) and not node.ndim]
        text = " ".join(value_text(each) for each in values if not isinstance(each, ARRAYS))
        self._recorder.written += [(text, node) for node in numbers if not isinstance(node.value, str)]
        self._collector.print(*values, **options)

    def _held(self, value: Any) -> Any:
        """A table as its node; anything else as the list of its values' nodes, in the order of its grid."""
        if isinstance(value, LABELLED):
            return self._recorder.node(value) or Node(value, lambda _: lambda _: Unknown())
        value = replaced(value, lambda part: list(self._recorder.iterate(part)) if _is_array(part) else part)
        return [self._recorder.node(leaf) for _, leaf in islice(leaves(value, ()), 2_000)]

    def _cells(self, target: Target) -> Cells:
        if target.expression:
            expression = ast.parse(target.expression.removesuffix(WITHOUT_SIGN), mode="eval").body
            value = self._recorder.evaluate(expression, self._names)
            if target.written:
                return self._written(target, value if isinstance(value, str) else self._listed(value))
            require(same_value(value, target.value))
            return cell_of(self._recorder.as_node(value).column())
        if target.written:
            return self._written(target, self._text)
        grid = self._grids[target.grid]
        if grid.role == "chart":
            return charts.point(self._recorder, grid, target.row, target.column)
        if isinstance(shown := self._shown[target.grid], list):
            require(target.column == 1)
            return cell_of(shown[target.row].column())
        return cell_of(_table_column(shown, target.column - grid.label_columns, target.column), target.row)

    def _listed(self, values: Any) -> str:
        """A list of values as an answer shows it."""
        return ", ".join(self._recorder.text((each, -1, "")) for each in self._recorder.iterate(values))

    def _written(self, target: Target, shown: str) -> Cells:
        """The number that was put into the text as the target has it. Between equal ones, its label must decide."""
        wanted = next(iter(find_amounts(target.written)))
        half = wanted.readings[0].last_digit * wanted.scale * 0.51

        def times_in(text: str) -> int:
            return sum(abs(each.value) == abs(wanted.value) for each in find_amounts(text))

        def fits(value: Any) -> bool:
            sizes = [abs(value) * factor for factor in (1, 100, wanted.scale)] if _is_number(value) else []
            return any(abs(size - abs(wanted.value)) <= half for size in sizes)

        found = [(text, node) for text, node in self._recorder.written if fits(node.value) and text.strip() in shown]
        found = [(text, node) for text, node in found if times_in(text)]
        require(len(found) >= times_in(shown))  # or one of them got there unrecorded, and may be the one meant
        words = re.findall(r"\w+", "" if target.expression else target.label)
        nodes = {node for _, node in found}
        nodes = nodes if len(nodes) == 1 else {node for text, node in found if all(word in text for word in words)}
        require(len(nodes) == 1)
        return cell_of(nodes.pop().column())


class _Variables(Namespace):
    """Records each table as it is opened. An earlier step's result leads on to that step's operations."""

    def __init__(self, job: Job, recorder: Recorder, results: Mapping[str, Node], **functions: Any) -> None:
        super().__init__(job, **functions, **{RECORDER: recorder})
        self._recorder, self._results = recorder, results

    def opened(self, table: str, frame: pd.DataFrame) -> None:
        self._recorder.bind(frame, partial(self._origins, table))

    def _origins(self, table: str, node: Node) -> Origins:
        if (result := self._results.get(table)) is None:
            return lambda _: Stored(table)
        return lambda at: Copied([Link(_table_column(result, at - (node.width - result.width), at))])


def _table_column(result: Node, position: int, level: int) -> Column:
    """A column of a result table, where a negative position is that level of its index."""
    if position >= 0:
        return result.column(position)
    labels = pd.Series(result.value.index.get_level_values(level))
    return Column(labels, lambda: Label(rows=Link(result.rows)))


def _is_array(value: Any) -> bool:
    return isinstance(value, ARRAYS) and value.ndim == 1


def _is_number(value: Any) -> bool:
    return isinstance(cell(value), int | float)
