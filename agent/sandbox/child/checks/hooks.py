"""Hooks checks into pandas calls, and holds what they need to know about the step that is running."""

import ast
import functools
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import pandas as pd

from agent.core.evaluation import FILENAME
from agent.core.syntax_trees import called_name, name_of
from agent.sandbox.child.text import value_text

EXAMPLES = 3


@dataclass
class CheckedStep:
    """The running step as the checks see it: its code, its tables, and the warnings so far."""

    code: str
    tree: ast.Module
    tables: Mapping[str, pd.DataFrame]  # those read so far, untouched
    line: int = 0  # of the call being checked
    direct: bool = False  # whether the code made that call itself, and not through pandas
    counts: Counter[object] = field(default_factory=Counter)
    warnings: dict[object, str] = field(default_factory=dict)  # by subject, so that a loop warns once
    harmless: set[object] = field(default_factory=set)  # subjects known to be harmless
    state: dict[object, Any] = field(default_factory=dict)  # what a check remembers from one call to the next

    def warn(self, subject: object, message: str) -> None:
        self.warnings.setdefault(subject, f"Line {self.line}: {message}")

    @functools.cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    @functools.cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    @functools.cached_property
    def mentions(self) -> Mapping[str, list[ast.expr]]:
        """The nodes that give each name, as a variable, an attribute, text, or part of an `eval` formula."""
        places = defaultdict(list)
        for node in (node for node in self.nodes if isinstance(node, ast.expr) and name_of(node)):
            is_formula = isinstance(node, ast.Constant) and called_name(self.parents[node]) == "eval"
            for name in re.findall(r"`[^`]+`|\w+", name_of(node)) if is_formula else [name_of(node)]:
                places[name.strip("`")].append(node)
        return dict(places)

    @functools.cached_property
    def tokens(self) -> set[object]:
        """What is written in the code: its constants, its attributes, and the values inside its `query` strings."""
        tokens: set[object] = {node.attr for node in self.nodes if isinstance(node, ast.Attribute)}
        for value in (node.value for node in self.nodes if isinstance(node, ast.Constant)):
            tokens.add(value)
            if isinstance(value, str):
                for _, text, number in re.findall(r"""(["'])(.*?)\1|\b(\d+)\b""", value):
                    tokens.add(int(number) if 0 < len(number) < 20 else text)
        return tokens

    def columns_named(self, name: Hashable) -> list[pd.Series]:
        """That column, whole, from each table that has one."""
        return [table[name] for table in self.tables.values() if name in table.columns]

    def passes_option(self, option: str) -> bool:
        """Whether the code itself gives that option on the current line."""
        return any(self._spans_line(self.parents[n]) for n in self.nodes if getattr(n, "arg", None) == option)

    def _spans_line(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Call) and node.lineno <= self.line <= (node.end_lineno or 0)

    def leads_to(self, calls: set[str], methods: set[str]) -> bool:
        """Whether one of `methods` is applied to the result of the current call, or to the name that it was given."""

        def holds_call(node: ast.AST) -> bool:
            return any(called_name(part) in calls and self._spans_line(part) for part in ast.walk(node))

        names = {ast.unparse(n.targets[0]) for n in self.nodes if isinstance(n, ast.Assign) and holds_call(n.value)}
        return any(
            holds_call(node.value) or (node.lineno > self.line and ast.unparse(node.value).startswith(tuple(names)))
            for node in self.nodes
            if isinstance(node, ast.Attribute) and node.attr in methods
        )


current: CheckedStep | None = None


def hook(owner: object, name: str, check: Callable[..., None]) -> None:
    """Calls `check(step, result, *arguments)` whenever the step's own code leads pandas to call `owner.name`."""
    member = getattr(owner, name)
    original = member.__get__ if isinstance(member, property) else member

    @functools.wraps(original)
    def hooked(*arguments: Any, **options: Any) -> Any:
        global current
        result = original(*arguments, **options)
        if (step := current) and (line := _calling_line(caller := sys._getframe(1))):
            step.line, step.direct = line, caller.f_code.co_filename == FILENAME
            current = None  # a check uses pandas too
            try:
                with suppress(Exception):  # advice must never break a step that works
                    check(step, result, *arguments, **options)
            finally:
                current = step
        return result

    setattr(owner, name, property(hooked) if isinstance(member, property) else hooked)


def _calling_line(frame: FrameType | None) -> int | None:
    """The step's line that led to this call, or None if another library, such as Plotly, made it."""
    while frame and frame.f_globals.get("__name__", "").startswith(("pandas.", __name__)):
        frame = frame.f_back
    return frame.f_lineno if frame and frame.f_code.co_filename == FILENAME else None


def examples(values: pd.Series | pd.Index) -> str:
    """The first few distinct values, listed for a warning."""
    distinct = pd.Series(values[:1_000]).drop_duplicates()
    shown = ["a blank" if pd.isna(value) is True else value_text(value, 1)[:60] for value in distinct.iloc[:EXAMPLES]]
    return ", ".join(shown) + (", …" if len(distinct) > EXAMPLES else "")


def column_name(values: object) -> str:
    name = getattr(values, "name", None)
    return "the column" if name is None else repr(name)
