"""Finds the cell behind a point of a chart, by the point's labels in the data that the chart was given."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from agent.core.records import Grid
from agent.sandbox.child.cells import cell, column_cells
from agent.sandbox.child.workings.explaining import cell_of
from agent.sandbox.child.workings.following import Cells, require, same_value
from agent.sandbox.child.workings.nodes import Node, Operation
from agent.sandbox.child.workings.origins import Column, Groups, Label, Link, Summarised, Words
from agent.sandbox.child.workings.recorder import Recorder
from agent.sandbox.child.workings.rules.statistics import SIZE, statistic_named
from agent.sandbox.child.workings.words import describe

AXES = ("x", "y", "names", "labels", "values")


def point(recorder: Recorder, grid: Grid, row: int, column: int) -> Cells:
    """Raises LostError unless just one of the step's charts has such a point."""
    labels, value = grid.rows[row][: grid.label_columns], grid.rows[row][grid.label_columns]
    is_percent = grid.columns[column] == "percent" and column > grid.label_columns
    value = value if is_percent else grid.rows[row][column]
    found = []
    for plot in recorder.plots:
        with suppress(Exception):
            points = _heatmap(plot, labels[0], grid.columns[column]) if plot.name == "imshow" else _points(plot, labels)
            found += [each for each in points if same_value(each.value, value)][:1]
    require(len(found) == 1)
    if not is_percent:
        return found[0]
    slices = recorder.bind(found[0].column.values, lambda _: lambda _: found[0].column.origin)
    part = recorder.item(recorder.attribute(slices, "loc"), int(found[0].rows[0]))
    share = recorder.operate("truediv", part, recorder.method(slices, "sum"))
    recorder.literals.add(100)
    return cell_of(recorder.as_node(recorder.operate("mul", share, 100)).column())


def _points(plot: Operation, labels: list[Any]) -> Iterator[Cells]:
    """The point with those labels, for each way of reading the chart's arguments as labels and values."""
    data = plot.given(0, "data_frame")
    data = data if isinstance(data, Node) else None
    axes = [columns for axis in AXES if (columns := _columns(plot, data, plot.options.get(axis)))]
    if data and data.index is not None and len(axes) < 2:
        index = Column(pd.Series(data.index.to_flat_index()), lambda: Label(rows=Link(data.rows)))
        axes += [[index]] if axes else [[index], data.columns]
    colours = _columns(plot, data, plot.options.get("color")) if len(labels) > 1 else []
    for keys, measures in ((a[0], b) for a in axes for b in axes if a is not b):
        if plot.name == "histogram" and not (plot.options.get("x") and plot.options.get("y")):
            yield from _at(labels, [*colours, keys], None)
        for measure in measures:
            if len(measures) == 1 or str(measure.values.name) == labels[0]:
                yield from _at(labels, [*colours, keys], measure)


def _at(labels: list[Any], keys: list[Column], measure: Column | None) -> Iterator[Cells]:
    """Rows that share their labels are drawn as one bar or slice."""
    if measure is not None and not pd.api.types.is_numeric_dtype(measure.values.infer_objects()):
        return
    grouped = (keys[0] if measure is None else measure).values.groupby([key.values for key in keys])
    totals = grouped.size() if measure is None else grouped.sum()
    levels = [pd.Series(totals.index.get_level_values(level)) for level in range(len(keys))]
    wanted = labels[-len(keys) :]
    matches = [
        np.array(list(map(str, column_cells(each)))) == str(label) for each, label in zip(levels, wanted, strict=True)
    ]
    codes = grouped.ngroup().fillna(-1).to_numpy(np.intp)
    for code in np.flatnonzero(np.logical_and.reduce(matches)).tolist():
        if measure is not None and len(totals) == len(measure):
            yield cell_of(measure, int((codes == code).argmax()))
        else:
            groups = Groups(codes, totals.index, [Words(describe(key).text) for key in keys])
            statistic = SIZE if measure is None else statistic_named("sum")
            origin = Summarised(statistic, [keys[0] if measure is None else measure], groups)
            yield cell_of(Column(totals, lambda origin=origin: origin), code)  # type: ignore[misc]


def _heatmap(plot: Operation, down: Any, across: str) -> Iterator[Cells]:
    data = plot.subject
    rows, columns = ([str(cell(label)) for label in axis] for axis in data.value.axes)
    yield cell_of(data.column(columns.index(across)), rows.index(str(down)))


def _columns(plot: Operation, data: Node | None, given: Any) -> list[Column]:
    if isinstance(given, Node):
        return [given.column()]
    if given is None or data is None:
        return [] if given is None else [plot.recorder.as_node(given).column()]
    return [data.named(name) for name in (given if isinstance(given, list) else [given])]
