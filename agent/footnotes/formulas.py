"""Computes the formula that a figure cites, such as `=#3.7/#3.8-1`."""

import ast
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from agent.core.syntax_trees import parse_or_empty
from agent.footnotes.citations import ADDRESS, Address

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
_SIGNS = {"*": "×", "/": "÷", "-": "−"}


class FormulaError(Exception):
    """The message says what is wrong, for the model and the user."""


def parse(citation: str) -> tuple[str, list[Address]]:
    """The formula over x0, x1 and so on, and the address of each."""
    addresses: list[Address] = []

    def name(found: re.Match[str]) -> str:
        addresses.append(Address.of(found))
        return f"x{len(addresses) - 1}"

    formula = ADDRESS.sub(name, citation.removeprefix("=")).translate(str.maketrans("×÷−", "*/-")).replace("^", "**")
    match parse_or_empty(formula.strip()).body:
        case [ast.Expr(expression)] if len(addresses) <= 100 and len(list(ast.walk(expression))) < 600:
            return ast.unparse(expression), addresses
    raise FormulaError("its formula cannot be read")


def bare_numbers(formula: str) -> list[float]:
    nodes = ast.walk(parse_or_empty(formula))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, int | float)]


def compute(formula: str, values: Sequence[float]) -> float:
    named = {f"x{at}": value for at, value in enumerate(values)}

    def value_of(node: ast.AST) -> float:
        match node:
            case ast.Module([ast.Expr(inner)]) | ast.UnaryOp(ast.UAdd(), inner):
                return value_of(inner)
            case ast.Constant(int(number) | float(number)):
                return float(number)
            case ast.Name(name) if name in named:
                return named[name]
            case ast.UnaryOp(ast.USub(), inner):
                return -value_of(inner)
            case ast.Call(ast.Name("abs"), [inner], []):
                return abs(value_of(inner))
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return float(_OPERATORS[type(sign)](value_of(left), value_of(right)))
        raise FormulaError("a formula holds only addresses, + - * / ** and abs()")

    try:
        if math.isfinite(result := value_of(parse_or_empty(formula))):
            return result
    except (ArithmeticError, ValueError, RecursionError):
        pass
    raise FormulaError("its formula has no value")


def in_words(formula: str, labels: Sequence[str]) -> str:
    """ "[North · revenue] ÷ [South · revenue] − 1"."""
    signed = re.sub(r"(?<= )[-*/](?= )", lambda sign: _SIGNS[sign[0]], formula)
    return re.sub(r"x(\d+)", lambda name: f"[{labels[int(name[1])]}]", signed)
