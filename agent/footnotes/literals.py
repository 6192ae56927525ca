"""Tells the numbers typed into code that reach its output from those that only steer it."""

import ast
import operator
import statistics
import warnings
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from agent.footnotes.amounts import find_amounts

# Calls that hand their arguments on. An argument of any other call is a setting: head(5), quantile(0.9).
_CARRIERS = frozenset(
    {"print", "display", "DataFrame", "Series", "array", "asarray", "concat", "assign", "from_dict", "from_records"}
    | {"append", "extend", "insert", "update", "format", "join", "dict", "list", "tuple", "zip", "float", "int", "str"}
    | {"abs", "sum", "mean", "min", "max", "fillna", "full", "replace", "Decimal", "StringIO", "bar", "line", "pie"}
    | {"float64", "int64", "to_numeric", "read_csv", "round", "where", "clip"}
)
_LAYOUT = frozenset(
    {"axis", "decimals", "ndigits", "height", "width", "title", "labels"}
)  # keywords that hold no value
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
}
_REDUCERS: dict[str, Callable[[list[float]], float]] = {"sum": sum, "mean": statistics.fmean, "min": min, "max": max}
_WRAPPERS = frozenset({"Series", "array", "list", "float", "abs", "round"})

# What a piece of code comes to when no data is involved, and the typed numbers that it was made from.
Constant = tuple[float | list[float], list[float]]


@dataclass
class Literals:
    typed: list[float] = field(default_factory=list)  # can reach the output as they are
    spelled: list[float] = field(default_factory=list)  # likewise, inside text
    operands: list[float] = field(default_factory=list)  # of arithmetic with data, on the way to the output
    worked: list[tuple[float, list[float]]] = field(default_factory=list)  # arithmetic on typed numbers alone
    settings: list[float] = field(default_factory=list)  # thresholds, quantiles, factors


def literals_of(code: str) -> Literals:
    literals = Literals()
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        _Reader(ast.parse(code), literals).read()
    return literals


class _Reader:
    def __init__(self, tree: ast.Module, literals: Literals) -> None:
        self.tree, self.literals = tree, literals
        self.values: dict[str, list[ast.expr]] = defaultdict(list)
        self.followed: set[tuple[str, bool]] = set()
        self.constants: dict[ast.AST, Constant | None] = {}
        for node in ast.walk(tree):
            for name, value in _assignments(node):
                self.values[name].append(value)

    def read(self) -> None:
        for statement in self.tree.body:
            is_last = statement is self.tree.body[-1]
            if is_last or not _assignments(statement):  # a variable counts where it is used
                self.visit(statement, shown=True)
        for value in self.values.get("result", []):
            self.visit(value, shown=True)

    def visit(self, node: ast.AST, shown: bool) -> None:
        constant = self.constant(node)
        if constant and shown and isinstance(constant[0], float) and [abs(constant[0])] != constant[1]:
            self.literals.worked.append((constant[0], constant[1]))
        if shown and not constant and isinstance(node, ast.BinOp):
            sides = (self.constant(side) for side in (node.left, node.right))
            self.literals.operands += [leaf for side in sides if side for leaf in side[1]]
        match node:
            case ast.Constant(str(text)) if shown:
                self.literals.spelled += [abs(amount.value) for amount in find_amounts(text)]
            case ast.Constant(str(text)):
                if any(sign in text for sign in "<>="):  # df.query("units > 50")
                    self.literals.settings += [abs(amount.value) for amount in find_amounts(text)]
            case ast.Constant() if constant:
                (self.literals.typed if shown else self.literals.settings).extend(constant[1])
            case ast.Name(name) if (name, shown) not in self.followed:
                self.followed.add((name, shown))
                for value in self.values.get(name, []):
                    self.visit(value, shown)
            case ast.FormattedValue(value):
                self.visit(value, shown)
            case ast.Call(function, arguments, keywords):
                self.visit(function, shown)
                name = _name_of(function)
                if name == "round":
                    arguments = [] if _is_method(function) else arguments[:1]
                for argument in [*arguments, *(keyword.value for keyword in keywords if keyword.arg not in _LAYOUT)]:
                    self.visit(argument, shown and (name in _CARRIERS or not self.is_plain(argument)))
            case ast.Subscript(value, index):
                self.visit(value, shown)
                if not isinstance(index, ast.Constant):
                    self.visit(index, shown=False)
            case ast.BinOp(left, ast.Mult() | ast.Div() | ast.FloorDiv() | ast.Pow() | ast.Mod(), right) if (
                not constant
            ):
                for side in (left, right):
                    self.visit(side, shown and not self.constant(side))
            case ast.Dict(_, values):
                for value in values:
                    self.visit(value, shown)
            case _:
                for child in ast.iter_child_nodes(node):
                    self.visit(child, shown and not isinstance(node, ast.Compare))

    def is_plain(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Constant | ast.List | ast.Tuple) or self.constant(node) is not None

    def constant(self, node: ast.AST) -> Constant | None:
        if node not in self.constants:
            self.constants[node] = None  # ends a loop such as x = x + 1
            with suppress(ArithmeticError, TypeError, ValueError):
                self.constants[node] = self.fold(node)
        return self.constants[node]

    def fold(self, node: ast.AST) -> Constant | None:
        match node:
            case ast.Constant(int(number) | float(number)) if not isinstance(number, bool):
                return float(number), [float(number)]
            case ast.Name(name) if len(self.values.get(name, [])) == 1:
                return self.constant(self.values[name][0])
            case ast.UnaryOp(ast.USub(), operand) if (inner := self.constant(operand)) and isinstance(inner[0], float):
                return -inner[0], inner[1]
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                a, b = self.constant(left), self.constant(right)
                if a and b and isinstance(a[0], float) and isinstance(b[0], float):
                    return float(_ARITHMETIC[type(sign)](a[0], b[0])), list(dict.fromkeys(a[1] + b[1]))
            case ast.List(items) | ast.Tuple(items) if items:
                parts = [part for item in items if (part := self.constant(item))]
                numbers = [part[0] for part in parts if isinstance(part[0], float)]
                if len(numbers) == len(items):
                    return numbers, list(dict.fromkeys(leaf for part in parts for leaf in part[1]))
            case ast.Call(function, arguments) if arguments or isinstance(function, ast.Attribute):
                name = _name_of(function)
                inner = self.constant(arguments[0] if arguments else function.value)  # type: ignore[attr-defined]
                if inner and name in _REDUCERS and isinstance(inner[0], list):
                    return float(_REDUCERS[name](inner[0])), inner[1]
                if name in _WRAPPERS and not (name == "round" and _is_method(function)):
                    return inner
        return None


def _assignments(node: ast.AST) -> list[tuple[str, ast.expr]]:
    match node:
        case ast.Assign([ast.Name(name)], value) | ast.AugAssign(ast.Name(name), _, value):
            return [(name, value)]
        case ast.Assign([ast.Tuple(names)], ast.Tuple(values)) if all(isinstance(name, ast.Name) for name in names):
            return [(_name_of(name), value) for name, value in zip(names, values, strict=False)]
    return []


def _is_method(function: ast.expr) -> bool:
    return isinstance(function, ast.Attribute) and _name_of(function.value) != "np"


def _name_of(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
