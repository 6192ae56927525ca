"""`query` and `eval`. Their text is read as Python and evaluated under the recorder, as if it had been code."""

import ast
import re
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from agent.sandbox.child.workings.nodes import Node, Operation, Origins, Rule, same_as
from agent.sandbox.child.workings.origins import Filter, Words, marked
from agent.sandbox.child.workings.rules.choices import chosen, rows_kept
from agent.sandbox.child.workings.words import filters_of, shortened

TOKEN = re.compile(r"""("[^"]*"|'[^']*')|`([^`]*)`|@(\w+)|([&|])""")
VARIABLE = "_variable_"


def variables_in(text: Any) -> list[str]:
    return re.findall(r"@(\w+)", text) if isinstance(text, str) else []


def queried(node: Node, operation: Operation) -> Origins:
    source, rows = operation.subject, rows_kept(node, operation)
    kept = marked(rows, source.height)
    with suppress(Exception):  # pandas' own syntax goes beyond Python's, and then its text must do.
        filters = filters_of(_evaluated(operation).column())
        if np.array_equal(np.logical_and.reduce([each.kept for each in filters]), kept):
            return chosen(node, source, rows, filters)
    return chosen(node, source, rows, [Filter(Words(shortened(operation.given(1, "expr"))), kept)])


def evaluated(node: Node, operation: Operation) -> Origins:
    return same_as(node, _evaluated(operation))


def _evaluated(operation: Operation) -> Node:
    recorder, quoted = operation.recorder, dict[str, str]()
    frame = recorder.live(operation.subject)

    def as_python(token: re.Match[str]) -> str:
        if token[2] is not None:
            quoted[name := f"_quoted_{len(quoted)}"] = token[2]
            return name
        return token[1] or (VARIABLE + token[3] if token[3] else {"&": " and ", "|": " or "}[token[4]])

    names = {VARIABLE + name: value for name, value in recorder.live(operation.options["local_dict"]).items()}
    result = frame
    for statement in ast.parse(TOKEN.sub(as_python, operation.given(1, "expr")).strip()).body:
        assert isinstance(statement, ast.Expr | ast.Assign)
        for name in {each.id for each in ast.walk(statement.value) if isinstance(each, ast.Name)}:
            if quoted.get(name, name) in frame.columns:
                names[name] = recorder.item(frame, quoted.get(name, name))
        result = recorder.evaluate(_ByColumn(names).visit(statement.value), names)
        if isinstance(statement, ast.Assign):
            name = ast.unparse(statement.targets[0])
            result = frame = recorder.method(frame, "assign", **{quoted.get(name, name): result})
    return recorder.as_node(result)


class _ByColumn(ast.NodeTransformer):
    """Spells `and`, `not`, `in` and `a < b < c` as whole columns need them."""

    def __init__(self, names: dict[str, Any]) -> None:
        self._names = names

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return _joined(
            ast.BitAnd() if isinstance(node.op, ast.And) else ast.BitOr(), list(map(self.visit, node.values))
        )

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return ast.UnaryOp(ast.Invert() if isinstance(node.op, ast.Not) else node.op, self.visit(node.operand))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        sides = list(map(self.visit, [node.left, *node.comparators]))
        return _joined(ast.BitAnd(), list(map(self._compared, sides, node.ops, sides[1:])))

    def _compared(self, left: ast.expr, sign: ast.cmpop, right: ast.expr) -> ast.expr:
        is_list = isinstance(right, ast.List) or isinstance(self._names.get(ast.unparse(right)), list | pd.Index)
        if not (isinstance(sign, ast.In | ast.NotIn) or is_list):
            return ast.Compare(left, [sign], [right])
        among = ast.Call(ast.Attribute(left, "isin", ast.Load()), [right], [])
        return among if isinstance(sign, ast.In | ast.Eq) else ast.UnaryOp(ast.Invert(), among)


def _joined(sign: ast.operator, parts: list[ast.expr]) -> ast.expr:
    return reduce(lambda left, right: ast.BinOp(left, sign, right), parts)


RULES: dict[str, Rule] = {"query": queried, "eval": evaluated}
