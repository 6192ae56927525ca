"""Fills a step's `answer` in from its variables, and keeps each value so that it can be cited."""

import ast
import datetime as dt
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from agent.core.answer_template import WITHOUT_SIGN, parse_template
from agent.core.errors import UserError
from agent.core.evaluation import FILENAME
from agent.core.notation.numbers import format_number
from agent.core.records import Cell, Grid, WordingPart
from agent.sandbox.child.cells import cell
from agent.sandbox.child.syntax import refuse_unworkable

MOST_FIELDS = 300
MOST_CHARACTERS = 20_000
_BLANK = re.compile(r"(?<![\w-])-?(?:nan|inf|NaN|NaT|<NA>)(?![\w-])")
_CONVERSIONS = {ord("s"): str, ord("r"): repr, ord("a"): ascii}


@dataclass
class Filling:
    """An answer as it is filled in, or the reason why it cannot be."""

    parts: list[ast.expr] = field(default_factory=list)
    wording: list[WordingPart] = field(default_factory=list)
    values: list[list[Cell]] = field(default_factory=list)  # each with the expression that gave it
    problem: str | None = None

    @classmethod
    def of(cls, template: str, *, line: int, check_syntax: bool) -> "Filling":
        """`line` is the number that the template goes by in warnings."""
        try:
            filling = cls(parse_template(template) if template else [])
            for node in (node for part in filling.parts for node in ast.walk(part) if isinstance(node, ast.expr)):
                node.lineno, node.end_lineno, node.col_offset, node.end_col_offset = line, line, 0, 0
            if len(filling.statements) > MOST_FIELDS:
                raise UserError(f"it has over {MOST_FIELDS} fields")
            if check_syntax:
                refuse_unworkable(ast.Module(filling.statements, []))
        except UserError as error:
            return cls(problem=str(error).removesuffix("."))
        return filling

    @property
    def statements(self) -> list[ast.stmt]:
        """The fields as if they were the code's last lines."""
        return [ast.copy_location(ast.Expr(part), part) for part in self.parts if isinstance(part, ast.FormattedValue)]

    @property
    def grid(self) -> Grid | None:
        rows = self.values
        grid = Grid(role="filled", columns=["label", "value"], rows=rows, row_count=len(rows), label_columns=1)
        return grid if rows else None

    def fill(self, namespace: dict[str, Any]) -> None:
        namespace.setdefault("plural", plural)
        for part in self.parts:
            if not isinstance(part, ast.FormattedValue):
                self.wording.append(WordingPart(text=ast.literal_eval(part)))
                continue
            try:
                self._fill_field(part, namespace)
            except Exception as error:  # The step's result stands, and the model can word the answer from it.
                cause = error if isinstance(error, UserError) else f"raised {type(error).__name__}: {error}"
                self.wording, self.problem = [], f"{{{ast.unparse(part.value):.200}}} {cause!s:.300}"
                return

    def _is_last(self, part: ast.expr) -> bool:
        """Whether the field follows the answer's last full stop, as a remark that is not always needed does."""
        rest = self.parts[self.parts.index(part) + 1 :]
        is_at_end = all(isinstance(each, ast.Constant) and not str(each.value).strip() for each in rest)
        return is_at_end and bool(re.search(r"(?:[.!?] +|\n\n)$", "".join(each.text for each in self.wording)))

    def _fill_field(self, part: ast.FormattedValue, namespace: dict[str, Any]) -> None:
        def evaluate(node: ast.expr) -> Any:
            return eval(compile(ast.Expression(node), FILENAME, "eval"), namespace)

        match part.value:
            case ast.Call(ast.Name("abs"), [inner], []):  # The sign is kept, to hold the wording's direction to.
                shown, label = abs(value := evaluate(inner)), ast.unparse(inner) + WITHOUT_SIGN
            case ast.UnaryOp(ast.USub(), inner):
                shown, label = -(value := evaluate(inner)), ast.unparse(inner) + WITHOUT_SIGN
            case expression:
                shown, label = (value := evaluate(expression)), ast.unparse(expression)
        if part.conversion in _CONVERSIONS:
            shown = _CONVERSIONS[part.conversion](shown)
        text = format(shown, evaluate(part.format_spec)) if part.format_spec else _plain(shown)
        may_be_empty = isinstance(part.value, ast.IfExp) or (isinstance(part.value, ast.Name) and self._is_last(part))
        if cell(value) is None or _BLANK.search(text) or not (text.strip() or may_be_empty):
            raise UserError("is blank or infinite")
        if len(text) + sum(len(each.text) for each in self.wording) > MOST_CHARACTERS:
            raise UserError(f"makes the answer longer than {MOST_CHARACTERS:,} characters")
        row = [cell(label), text if isinstance(cell(value), str) else cell(value)]
        if row not in self.values:
            self.values.append(row)
        self.wording.append(WordingPart(text=text, row=self.values.index(row)))


def plural(count: float, one: str, many: str | None = None) -> str:
    """The word that goes with a count: `plural(n, "book")`, or `plural(n, "is", "are")`."""
    return one if count == 1 else many or f"{one}s"


def _plain(value: Any) -> str:
    """A value that was given no format, as a sentence would have it."""
    if isinstance(value, pd.DataFrame | pd.Series | dict):
        raise UserError("is a table, not a value")
    if isinstance(value, list | tuple | pd.Index | pd.api.extensions.ExtensionArray) or np.ndim(value):
        return ", ".join(map(_plain, value))
    if isinstance(value, float | np.floating) and np.isfinite(value):
        short = f"{value:.15g}"  # as it is, if the code has rounded it
        return short if len(short.partition(".")[2]) <= 4 and "e" not in short else format_number(float(value))
    return str(cell(value) if isinstance(value, dt.datetime) else value)
