"""Parses a step's code, and reads names from its syntax tree."""

import ast
import textwrap
import threading
import warnings
from contextlib import suppress
from typing import cast

_PARSING = threading.RLock()


def parse_expression(code: str) -> ast.expr:
    return cast(ast.Expression, _parse(code, "eval")).body


def _parse(code: str, mode: str = "exec") -> ast.AST:
    """`ast.parse`, without its warnings and one thread at a time: Python 3.11 raises SystemError if two meet in it."""
    with _PARSING, warnings.catch_warnings(action="ignore"):
        return ast.parse(code, mode=mode)


def parse_or_empty(code: str) -> ast.Module:
    """The code's tree, as the sandbox would parse it. Code that cannot be parsed gives an empty one."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return cast(ast.Module, _parse(textwrap.dedent(code)))
    return ast.Module([], [])


def name_of(node: ast.AST) -> str:
    """The name that a variable, an attribute or a string gives, or "" for any other node."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name) | ast.Constant(str(name)):
            return name
    return ""


def called_name(node: ast.AST) -> str:
    """The name of the function or method that a call calls, or "" for any other node."""
    return name_of(node.func) if isinstance(node, ast.Call) else ""
