"""Parses the `answer` that comes with a step's code: the body of an f-string over the code's variables."""

import ast

from agent.core.errors import UserError
from agent.core.syntax_trees import parse_expression

WITHOUT_SIGN = " (shown without its sign)"  # follows the code in the label of a field such as {abs(change)}


def parse_template(template: str) -> list[ast.expr]:
    """Its text, as constants, and its fields, in order."""
    quotes = "'''" if '"""' in template else '"""'
    try:
        parsed = parse_expression(f"f{quotes}{template} {quotes}")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise UserError(f"it is not the body of an f-string ({getattr(error, 'msg', 'too complex')})") from error
    if not isinstance(parsed, ast.JoinedStr):
        raise UserError("it is not the body of an f-string")
    return parsed.values


def fields_as_code(template: str) -> str:
    """The fields' expressions, a line each, for whatever reads a step's code. A faulty template has none."""
    try:
        parts = parse_template(template) if template else []
    except UserError:
        return ""
    return "".join(f"{ast.unparse(part.value)}\n" for part in parts if isinstance(part, ast.FormattedValue))
