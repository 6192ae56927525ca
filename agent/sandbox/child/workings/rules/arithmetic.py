"""Operations that work out each cell from one cell of each operand, and how each is put into words."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from agent.sandbox.child.workings.nodes import (
    ARRAYS,
    Node,
    Operation,
    Origins,
    Rule,
    counterpart,
    nodes_in,
    plain,
)
from agent.sandbox.child.workings.origins import (
    BOTH,
    COMPARISON,
    EITHER,
    POWER,
    PRODUCT,
    SUM,
    WHOLE,
    CellByCell,
    Column,
    Computed,
    Link,
    Origin,
    Typed,
    Words,
    one_cell,
    same_row,
)
from agent.sandbox.child.workings.rules.joins import looked_up
from agent.sandbox.child.workings.words import MOST_LISTED, describe, literal, said

WORDINGS = {
    EITHER: {"or": "{0} or {1}", "xor": "either {0} or {1}"},
    BOTH: {"and": "{0} and {1}"},
    COMPARISON: {
        "eq": "{0} is {1}",
        "ne": "{0} is not {1}",
        "gt": "{0} is over {1}",
        "ge": "{0} is at least {1}",
        "lt": "{0} is under {1}",
        "le": "{0} is at most {1}",
        "between": "{0} is from {1} to {2}",
        "isin": "{0} is one of {1}",
        "isna": "{0} is blank",
        "notna": "{0} is not blank",
        "invert": "not {0}",
        "str.contains": "{0} contains {1}",
        "str.startswith": "{0} starts with {1}",
        "str.endswith": "{0} ends with {1}",
        "str.match": "{0} matches {1}",
        "isclose": "{0} is close to {1}",
    },
    SUM: {"add": "{0} + {1}", "sub": "{0} − {1}", "radd": "{1} + {0}", "rsub": "{1} − {0}"},
    PRODUCT: {
        "mul": "{0} × {1}",
        "truediv": "{0} ÷ {1}",
        "rmul": "{1} × {0}",
        "rtruediv": "{1} ÷ {0}",
        "floordiv": "{0} ÷ {1}, rounded down",
        "mod": "the remainder of {0} ÷ {1}",
    },
    POWER: {"pow": "{0} ^ {1}", "neg": "−{0}"},
    WHOLE: {
        "abs": "|{0}|",
        "sqrt": "square root of {0}",
        "cut": "band of {0}",
        "qcut": "band of {0}",
        "floor": "{0} rounded down",
        "ceil": "{0} rounded up",
        "select": "a value chosen by conditions",
        "dt.to_period": "{0}",
        "dt.strftime": "{0}",
        "dt.date": "{0}",
        "dt.normalize": "{0}",
        "str.strip": "{0}",
        "str.lower": "{0} in lower case",
        "str.upper": "{0} in upper case",
        "str.len": "length of {0}",
        "dt.days": "{0} in days",
        "days": "{0} in days",
        "dt.day_name": "weekday of {0}",
        "str[]": "part of {0}",
        "fillna": "{0} (blanks as {1})",
        "clip": "{0} (within limits)",
        "replace": "{0} (some values replaced)",
        "where": "{0} if {1}",
        "mask": "{0} unless {1}",
        "numpy.where": "{1} if {0}, else {2}",
        "map": "{0} (relabelled)",
        "round": "{0} (rounded)",
    },
}
ALIASES = {
    "subtract": "sub",
    "multiply": "mul",
    "div": "truediv",
    "divide": "truediv",
    "rdiv": "rtruediv",
    "power": "pow",
    "absolute": "abs",
    "fabs": "abs",
    "isnull": "isna",
    "isnan": "isna",
    "notnull": "notna",
    "logical_and": "and",
    "logical_or": "or",
    "logical_not": "invert",
    "around": "round",
}
RETYPING = {"astype", "float", "int", "format", "pos", "to_numeric", "to_datetime", "Timestamp", "convert_dtypes"}
RETYPING |= {"infer_objects", "float64", "int64", "nan_to_num"}
RESTATING = {*RETYPING, "round", "fillna", "replace", "clip", "where", "mask", "abs"}
FOR_DATES = {" is over ": " is after ", " is under ": " is before ", " is at least ": " is on or after "}
FOR_DATES |= {" is at most ": " is on or before "}
_WORDING = {name: (wording, binding) for binding, some in WORDINGS.items() for name, wording in some.items()}


def is_elementwise(operation: Operation) -> bool:
    name, subject = ALIASES.get(operation.name, operation.name), next(nodes_in(operation.arguments), None)
    has_only_scalars = subject is not None and all(not each.ndim for each in operation.inputs)
    is_of_labels = subject is not None and isinstance(subject.value, pd.DatetimeIndex | pd.PeriodIndex)
    return (
        name in _WORDING
        or name in RETYPING
        or name.partition(".")[0] in ("dt", "str", "cat")
        or isinstance(operation.perform, np.ufunc)
        or has_only_scalars
        or is_of_labels
    )


def computed(node: Node, operation: Operation) -> Origins:
    name = ALIASES.get(operation.name, operation.name)
    name = "numpy.where" if (name, operation.library) == ("where", "numpy") else name
    given = [*operation.arguments, *operation.options.values()]
    if name == "select":
        given = list(operation.inputs)

    def origin(position: int) -> Origin:
        operands = [_operand(node, position, operation, each, at) for at, each in enumerate(given)]
        wording, binding = _wording(name, operands)
        compute = partial(_on_one_cell, operation, operands)
        return Computed(name, wording, operands, compute, binding, restates=name in RESTATING)

    return origin


def applied(node: Node, operation: Operation) -> Origins:
    """`map` and `apply`. A function is called again, under the recorder, on the one cell or row in question."""
    recorder, source = operation.recorder, operation.subject
    function = operation.given(1, "func", operation.options.get("arg"))
    if isinstance(function, dict) and any(nodes_in(function)):
        function = recorder.as_node(recorder.call(pd.Series, recorder.live(function)))
    if isinstance(function, Node):
        return looked_up(node, operation, function)
    if not callable(function):
        return computed(node, operation)
    extra = recorder.live(operation.options.get("args", ()))
    is_whole = operation.name == "apply" and source.ndim == 2
    is_by_row = operation.is_across

    def cell(position: int, row: int) -> Link:
        key: Any = (row, position) if source.ndim == 2 else row
        if is_whole:
            key = row if is_by_row else (slice(None), position if node.ndim == 2 else row)
        argument = recorder.item(recorder.attribute(recorder.live(source), "iloc"), key)
        result = recorder.call(function, argument, *extra)
        if node.ndim == 2 and is_whole:
            return Link(recorder.as_node(result).column(), same_row(position if is_by_row else row))
        return Link(operation.column_returned(result))

    rows = Link(source.rows) if is_by_row or not is_whole else None
    is_own = rows is not None and rows.is_itemised
    return lambda position: CellByCell(partial(cell, position), is_own, rows=rows)


def repeated(node: Node, operation: Operation) -> Origins:
    """`duplicated`, whose cells are conditions on whole rows."""
    subset = plain(operation.given(1, "subset")) if operation.subject.ndim == 2 else None
    subject = "{0}" if operation.subject.ndim == 1 else "the row" if subset is None else literal(said(subset))
    wording = f"{subject} is {'a repeat' if operation.options.get('keep', 'first') else 'repeated'}"
    return lambda _: Computed("duplicated", wording, [Link(operation.subject.rows)], bool, COMPARISON)


def _wording(name: str, operands: list[Link]) -> tuple[str, int]:
    if name in RETYPING:
        return "{0}", WHOLE
    wording, binding = _WORDING.get(name, (f"{name.rpartition('.')[2].replace('_', ' ')} of {{0}}", WHOLE))
    if any(f"{{{at}}}" in wording for at in range(len(operands), 3)):
        return f"{name} of {{0}}", WHOLE
    if binding == COMPARISON and operands[0].column.values.dtype.kind == "M":
        for plain_words, for_dates in FOR_DATES.items():
            wording = wording.replace(plain_words, for_dates)
    return wording, binding


def _operand(node: Node, position: int, operation: Operation, given: Any, at: int) -> Link:
    """Leads from each cell of the result's column to the operand's cell that went into it."""
    is_whole_list = at > 0 and operation.name in ("isin", "cut", "qcut")
    if isinstance(given, dict) and node.ndim == 2:  # an option for each column
        given = given.get(node.value.columns[position], 0)
    if not isinstance(given, Node) or is_whole_list:
        column = Column.of_one(plain(given), Typed()) if is_whole_list else operation.column_for(given)
        if isinstance(given, Node) and given.height > MOST_LISTED:
            column.words = Words(f"{given.height:,} values of {describe(given.column()).text}")
        return Link(column, same_row(0, node.height) if node.ndim else None)
    if node.ndim == 2 and given.ndim == 1 and operation.options.get("axis") not in (0, "index"):
        row = position if given.index is None else given.index.get_loc(node.value.columns[position])
        return Link(given.column(), same_row(row, node.height))
    return given.link(counterpart(node, position, given) if given.width > 1 else given.column(), node)


def _on_one_cell(operation: Operation, operands: list[Link], *values: Any) -> Any:
    """Performs the operation on one value from each operand."""
    given = [
        value if link.column.is_scalar else one_cell(np.nan if value is None else value)
        for link, value in zip(operands, values, strict=True)
    ]
    count = len(operation.arguments)
    options = dict(zip(operation.options, given[count:], strict=True))
    options = {name: value for name, value in options.items() if name not in ("axis", "level")}
    result = operation.perform(*given[:count], **options)
    return np.ravel(np.asarray(result, object))[0] if isinstance(result, ARRAYS) else result


RULES: dict[str, Rule] = {"map": applied, "apply": applied, "duplicated": repeated}
