"""Finds the numbers typed into a step's code, and what the code does with them.

The sandbox warns of typed data, the tracer refuses a typed number as a source, and a rerun refuses one from old files.
"""

import ast
import operator
import re
import statistics
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from agent.core.answer_template import fields_as_code
from agent.core.syntax_trees import called_name, name_of, parse_or_empty

# Calls whose arguments can reach their result. An argument of any other call is a setting: head(5), quantile(0.9).
_PASS_THROUGH = frozenset(
    {"print", "display", "DataFrame", "Series", "array", "asarray", "concat", "assign", "from_dict", "from_records"}
    | {"append", "extend", "insert", "update", "format", "join", "dict", "list", "tuple", "zip", "float", "int", "str"}
    | {"abs", "sum", "mean", "min", "max", "fillna", "full", "replace", "Decimal", "StringIO", "bar", "line", "pie"}
    | {"float64", "int64", "to_numeric", "read_csv", "round", "where", "clip"}
)
# Calls that give a count, whatever was typed on the way to them.
_COUNTING = frozenset({"size", "count", "value_counts", "nunique", "len"})
# Keywords whose numbers are never values, and those whose lists are never data.
_LAYOUT = {"axis", "decimals", "ndigits", "height", "width", "title", "labels"}
_LIST_SETTINGS = {"bins", "labels", "index", "columns", "percentiles", "q", "range_x", "range_y", "tickvals", "size"}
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
    """Typed numbers, without their signs, by what the code does with them."""

    numbers: list[float] = field(default_factory=list)  # all of them, whatever their use
    shown: list[float] = field(default_factory=list)  # can reach the output as they are
    shown_texts: list[str] = field(default_factory=list)  # strings that can, with any numbers in them
    operands: list[float] = field(default_factory=list)  # of arithmetic with data, on the way to the output
    computed: list[tuple[float, list[float]]] = field(default_factory=list)  # results of typed numbers alone
    settings: list[float] = field(default_factory=list)  # thresholds, quantiles, factors
    conditions: list[str] = field(default_factory=list)  # strings that hold settings, as in df.query("units > 50")
    data: list["LiteralData"] = field(default_factory=list)


@dataclass(frozen=True)
class LiteralData:
    """A list or a table that is written out in the code."""

    line: int
    numbers: list[float]
    columns: frozenset[str] = frozenset()  # known only for a table


def find_literals(code: str, template: str = "") -> Literals:
    """`template` is the step's `answer`, whose fields are code too."""
    reader = _Reader(fields_as_code(template) + textwrap.dedent(code))
    with suppress(RecursionError):
        reader.read()
    return reader.literals


class _Reader:
    def __init__(self, code: str) -> None:
        self.code, self.tree, self.literals = code, parse_or_empty(code), Literals()
        self.nodes = list(ast.walk(self.tree))
        self.values: dict[str, list[ast.expr]] = defaultdict(list)  # assigned to each variable
        self.followed: set[tuple[str, bool]] = set()
        self.constants: dict[ast.AST, Constant | None] = {}
        for node in self.nodes:
            for name, value in _assignments(node):
                self.values[name].append(value)

    def read(self) -> None:
        self.literals.numbers += _all_numbers(self.tree)
        self.literals.data += self.data()
        for statement in self.tree.body:
            is_last = statement is self.tree.body[-1]
            if is_last or not _assignments(statement):  # a variable counts where it is used
                self.visit(statement, shown=True)
        for value in self.values.get("result", []):
            self.visit(value, shown=True)

    def data(self) -> Iterator[LiteralData]:
        not_data = set(map(_list_of_settings, self.nodes))
        for node in self.nodes:
            match node:
                case ast.Call(args=[rows, *_]) if called_name(node) in ("DataFrame", "from_records"):
                    names = [option.value for option in node.keywords if option.arg == "columns"]
                    if names and isinstance(names[0], ast.List):
                        numbers = _bare_numbers(*self.values.get(name_of(rows), [rows]))
                        yield LiteralData(node.lineno, numbers, _texts(names[0].elts))
                case ast.Call(ast.Name("dict"), [], options):
                    if columns := frozenset(str(each.arg) for each in options if isinstance(each.value, ast.List)):
                        yield LiteralData(node.lineno, _bare_numbers(*(each.value for each in options)), columns)
                case ast.Dict(keys, values) if values and all(isinstance(value, ast.List) for value in values):
                    yield LiteralData(node.lineno, _bare_numbers(node), _texts(keys))
                case ast.List([ast.Dict(keys), _, *_]):
                    yield LiteralData(node.lineno, _bare_numbers(node), _texts(keys))
                case ast.List() | ast.Tuple() | ast.Dict() if node not in not_data:
                    yield LiteralData(node.lineno, _bare_numbers(node))
                case ast.Constant(str(text)) if "StringIO" in self.code and "\n" in text.strip():
                    header, _, lines = text.strip().partition("\n")
                    numbers = list(map(float, re.findall(r"(?<![\w.])\d+(?:\.\d+)?", lines)))
                    yield LiteralData(node.lineno, numbers, frozenset(map(str.strip, re.split(r"[,;\t|]", header))))

    def visit(self, node: ast.AST, shown: bool) -> None:
        """Sorts the literals under a node. `shown` is whether its value can reach the output."""
        constant = self.constant(node)
        if constant and shown and isinstance(constant[0], float) and [abs(constant[0])] != constant[1]:
            self.literals.computed.append((constant[0], constant[1]))
        if shown and not constant and isinstance(node, ast.BinOp):
            sides = (self.constant(side) for side in (node.left, node.right))
            self.literals.operands += [leaf for side in sides if side for leaf in side[1]]
        match node:
            case ast.Constant(str(text)) if shown:
                self.literals.shown_texts.append(text)
            case ast.Constant(str(text)) if any(sign in text for sign in "<>="):
                self.literals.conditions.append(text)
            case ast.Constant() if constant:
                (self.literals.shown if shown else self.literals.settings).extend(constant[1])
            case ast.Name(name) if (name, shown) not in self.followed:
                self.followed.add((name, shown))
                for value in self.values.get(name, []):
                    self.visit(value, shown)
            case ast.FormattedValue(value):
                self.visit(value, shown)
            case ast.Call(function, arguments, keywords):
                name = name_of(function)
                is_typed_list = name == "len" and any(map(self.is_plain, arguments))
                shown = shown and (name not in _COUNTING or is_typed_list)
                self.visit(function, shown)
                if name == "round":
                    arguments = [] if _is_method(function) else arguments[:1]
                for argument in [*arguments, *(keyword.value for keyword in keywords if keyword.arg not in _LAYOUT)]:
                    self.visit(argument, shown and (name in _PASS_THROUGH or not self.is_plain(argument)))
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
            case ast.Constant() if numbers := _bare_numbers(node):
                return float(numbers[0]), [float(numbers[0])]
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
                name = name_of(function)
                inner = self.constant(arguments[0] if arguments else function.value)  # type: ignore[attr-defined]
                if inner and name in _REDUCERS and isinstance(inner[0], list):
                    return float(_REDUCERS[name](inner[0])), inner[1]
                if name in _WRAPPERS and not (name == "round" and _is_method(function)):
                    return inner
        return None


def _bare_numbers(*nodes: ast.AST) -> list[float]:
    """The numbers that stand alone or in containers, without those inside a calculation or a call."""
    numbers: list[float] = []
    for node in nodes:
        match node:
            case ast.List(parts) | ast.Tuple(parts) | ast.Dict(values=parts):
                numbers += _bare_numbers(*parts)
            case ast.Constant(value) | ast.UnaryOp(operand=ast.Constant(value)):
                numbers += [value] if isinstance(value, int | float) and not isinstance(value, bool) else []
    return numbers


def _all_numbers(tree: ast.AST) -> Iterator[float]:
    for node in ast.walk(tree):
        match node:
            case ast.Constant():
                yield from _bare_numbers(node)
            case ast.Call(ast.Attribute(attr="query" | "eval"), [ast.Constant(str(formula)), *_]):
                yield from _all_numbers(parse_or_empty(re.sub("`[^`]*`|@", "_", formula)))  # pandas' own syntax


def _list_of_settings(node: ast.AST) -> ast.expr | None:
    """The part of a node where a list is no data: an option, what a loop runs over, or values to unpack."""
    match node:
        case ast.keyword(name, value) if name in _LIST_SETTINGS:
            return value
        case ast.For(iter=value) | ast.comprehension(iter=value) | ast.Assign([ast.Tuple(), *_], value):
            return value
    return None


def _texts(nodes: Sequence[ast.expr | None]) -> frozenset[str]:
    return frozenset(str(node.value) for node in nodes if isinstance(node, ast.Constant))


def _assignments(node: ast.AST) -> list[tuple[str, ast.expr]]:
    match node:
        case ast.Assign([ast.Name(name)], value) | ast.AugAssign(ast.Name(name), _, value):
            return [(name, value)]
        case ast.Assign([ast.Tuple(names)], ast.Tuple(values)) if all(isinstance(name, ast.Name) for name in names):
            return [(name_of(name), value) for name, value in zip(names, values, strict=False)]
    return []


def _is_method(function: ast.expr) -> bool:
    return isinstance(function, ast.Attribute) and name_of(function.value) != "np"
