"""Evaluates a step's code. Exported notebooks embed this file, so it imports nothing of Footnote's."""

import ast
import functools
import inspect
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import plotly.express as px
import plotly.graph_objects as go

FILENAME = "<step>"
PREDEFINED = {"__name__": "__main__", "pd": pd, "np": np, "px": px, "go": go}


def evaluate(tree: ast.Module, namespace: dict[str, Any], rewrite: Callable[[Any], Any] = lambda same: same) -> object:
    """Runs the code with fixed seeds. Returns its last expression, or what its last line assigned or changed."""
    body, result = tree.body, None
    match body[-1:]:
        case [ast.Expr(last)]:
            body, result = body[:-1], last
        case [ast.Assign([target, *_]) | ast.AugAssign(target) | ast.AnnAssign(target, value=ast.expr())]:
            while isinstance(target, ast.Subscript | ast.Attribute):
                target = target.value
            if "*" not in (text := ast.unparse(target)):
                result = ast.parse(text, mode="eval").body
    _fix_seeds()
    exec(compile(rewrite(ast.Module(body, [])), FILENAME, "exec"), namespace)
    value = eval(compile(rewrite(ast.Expression(result)), FILENAME, "eval"), namespace) if result else None
    match result:
        case ast.Call(ast.Attribute(ast.Name(name)), keywords=options) if any(o.arg == "inplace" for o in options):
            return namespace[name]
    return value


def _fix_seeds() -> None:
    random.seed(0)
    np.random.seed(0)
    seeds = np.random.SeedSequence(0)  # each unseeded generator must still get numbers of its own
    make = inspect.unwrap(np.random.default_rng)  # NumPy's own, though an earlier step has replaced it
    np.random.default_rng = functools.wraps(make)(lambda seed=None: make(seeds.spawn(1)[0] if seed is None else seed))
