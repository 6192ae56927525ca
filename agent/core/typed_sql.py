"""Finds the labels, periods and numbers typed into a query, as `typed_values` does for pandas."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from sqlglot import exp
from sqlglot.errors import SqlglotError

from agent.core.records.base import Cell
from agent.core.sql import dialect_named
from agent.core.typed_values import Typed, Use

_TESTS: dict[type, Use] = {
    **dict.fromkeys((exp.EQ, exp.In), "selects"),
    **dict.fromkeys((exp.Like, exp.ILike), "matches"),
    **dict.fromkeys((exp.GT, exp.GTE), "starts"),
    **dict.fromkeys((exp.LT, exp.LTE, exp.Between), "ends"),
    exp.NEQ: "excludes",
}
_DATE_PARTS = {"month": r"(?i)\bmonth\b|'%m'", "quarter": r"(?i)\bquarter\b", "year": r"(?i)\byear\b|'%Y'"}


def typed_in_sql(sql: str, dialect: str) -> list[Typed]:
    with suppress(SqlglotError, ValueError, RecursionError):
        trees = filter(None, dialect_named(dialect).parse(sql))
        return sorted((each for tree in trees for each in _scan(tree, sql, dialect)), key=lambda each: each.span or ())
    return []


def _scan(tree: exp.Expr, sql: str, dialect: str) -> Iterator[Typed]:
    def write(values: Sequence[Cell]) -> str:
        return ", ".join(exp.convert(value).sql(dialect) for value in values)

    for literal in tree.find_all(exp.Literal):
        is_list = isinstance(literal.parent, exp.In) and literal.arg_key == "expressions"
        parts = literal.parent.expressions if is_list and literal.parent else [literal]
        if parts[0] is not literal or not all(isinstance(part, exp.Literal) and "start" in part.meta for part in parts):
            continue
        span = len(sql[: parts[0].meta["start"]].encode()), len(sql[: parts[-1].meta["end"] + 1].encode())
        variable = _variable(literal)
        reads: list[exp.Expr] = [column for column in tree.find_all(exp.Column) if variable and column.name == variable]
        found = [use for node in reads or [literal] if (use := _use(node, dialect))]
        _, subject, column = next((each for each in found if each[2]), (None, "", ""))
        uses = frozenset(use for use, _, _ in found)
        yield Typed(tuple(map(_value, parts)), is_list, uses, subject, span, write, variable, column)


def _value(literal: exp.Literal) -> Cell:
    return literal.name if literal.is_string else int(literal.name) if literal.is_int else float(literal.name)


def _variable(literal: exp.Literal) -> str:
    """Its name, if it stands in a WITH that reads no table: `WITH settings AS (SELECT '2026-08' AS month)`."""
    alias, select = literal.find_ancestor(exp.Alias), literal.parent_select
    is_setting = alias and select and isinstance(select.parent, exp.CTE) and not select.find(exp.Table)
    return alias.alias if alias and is_setting and alias.this in (literal, literal.parent) else ""


def _use(node: exp.Expr, dialect: str) -> tuple[Use, str, str] | None:
    """What becomes of the value, what it is compared with, and the column behind that."""
    wrappers = (exp.Cast, exp.Paren, exp.Date, exp.TsOrDsToDate, exp.Subquery, exp.Select)
    while isinstance(node.parent, wrappers) and node.arg_key in ("this", "expressions"):
        node = node.parent
    match parent := node.parent:
        case exp.Div() | exp.IntDiv():
            return "divides" if node.arg_key == "expression" else "multiplies", "", ""
        case exp.Mul() | exp.Add() | exp.Sub():
            return "multiplies" if isinstance(parent, exp.Mul) else "adds", "", ""
        case exp.Expr() if type(parent) in _TESTS:
            use = "starts" if node.arg_key == "low" else _TESTS[type(parent)]
            use = "excludes" if isinstance(parent.parent, exp.Not) or parent.args.get("negate") else use
            other = parent.args.get("expression") if node is parent.this else parent.this
            column = other.find(exp.Column) if other else None
            parts = (name for name, pattern in _DATE_PARTS.items() if other and re.search(pattern, other.sql(dialect)))
            return use, next(parts, column.name if column else ""), column.name if column else ""
    return None
