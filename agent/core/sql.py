"""Reads SQL with sqlglot: the tables that a query reads, and the numbers typed into it."""

import logging
import operator
from collections.abc import Callable
from contextlib import suppress

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError

from agent.core.literals import Literals
from agent.core.records.sources import Query

logging.getLogger("sqlglot").disabled = True  # Its warnings quote the query, which no log may hold.

# Where a value only chooses, orders or counts rows.
_CHOOSING = (exp.Predicate, exp.Where, exp.Having, exp.Group, exp.Order, exp.Limit, exp.Offset, exp.Fetch)
_COUNTING = (exp.Count, exp.WindowSpec, exp.DataType, exp.Interval, exp.Ntile, exp.PercentileCont, exp.PercentileDisc)
# Functions whose later arguments are settings, as the 2 in ROUND(x, 2).
_WITH_SETTINGS = (exp.Round, exp.Trunc, exp.Substring, exp.Left, exp.Right, exp.SplitPart, exp.Nullif, exp.Quantile)
_FACTORS = (exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Pow)
_ARITHMETIC: dict[type, Callable[[float, float], float]] = {
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
    exp.Div: operator.truediv,
    exp.IntDiv: operator.floordiv,
    exp.Mod: operator.mod,
    exp.Pow: operator.pow,
}


def dialect_named(name: str) -> Dialect:
    return Dialect.get_or_raise(name)


def tables_read(tree: exp.Expr) -> list[exp.Table]:
    """The tables and views in a query, without its own WITH names or functions that make rows."""
    named = {cte.alias.lower(): cte for cte in tree.find_all(exp.CTE)}

    def is_stored(table: exp.Table) -> bool:
        cte = None if table.db else named.get(table.name.lower())
        is_shadowed = (
            cte and table.find_ancestor(exp.CTE) is cte and not (cte.parent and cte.parent.args.get("recursive"))
        )
        return isinstance(table.this, exp.Identifier) and table.name.lower() != "dual" and bool(not cte or is_shadowed)

    return list(filter(is_stored, tree.find_all(exp.Table)))


def add_sql_literals(literals: Literals, sql: str, query: Query) -> Literals:
    """Adds the numbers typed into a query, sorted as those in code are."""
    with suppress(SqlglotError, ValueError, RecursionError):
        for tree in filter(None, dialect_named(query.dialect).parse(sql)):
            _visit(tree, literals, shown=True)
    return literals


def _visit(node: exp.Expr, literals: Literals, *, shown: bool) -> None:
    """Sorts the literals under a node. `shown` is whether its value can reach the result."""
    if isinstance(node, exp.Literal):
        if node.is_string:
            (literals.shown_texts if shown else literals.conditions).append(node.name)
        if (number := _constant(node)) is not None:
            literals.numbers.append(abs(number))
            (literals.shown if shown else literals.settings).append(abs(number))
        return
    is_constant = type(node) in _ARITHMETIC and (value := _constant(node)) is not None
    if shown and is_constant and value is not None:
        literals.computed.append((value, _numbers(node)))
    for child in node.iter_expressions():
        is_operand = type(node) in _ARITHMETIC and not is_constant and _constant(child) is not None
        if shown and is_operand:
            literals.operands += _numbers(child)
        is_setting = (
            isinstance(node, (*_CHOOSING, *_COUNTING))
            or (isinstance(node, exp.If | exp.Case) and child.arg_key == "this")
            or (isinstance(node, _WITH_SETTINGS) and child.arg_key != "this")
            or (isinstance(node, _FACTORS) and is_operand)
        )
        _visit(child, literals, shown=shown and not is_setting)


def _constant(node: exp.Expr) -> float | None:
    """What the expression comes to, if no data is involved."""
    with suppress(ArithmeticError, TypeError, ValueError):
        if isinstance(node, exp.Literal):
            return float(node.name) if any(map(str.isdecimal, node.name)) else None
        if isinstance(node, exp.Paren | exp.Cast | exp.Round | exp.Abs | exp.Neg):
            inner = _constant(node.this)
            return -inner if inner and isinstance(node, exp.Neg) else inner
        if type(node) in _ARITHMETIC and (right := _constant(node.expression)) is not None:
            left = _constant(node.this)
            return None if left is None else float(_ARITHMETIC[type(node)](left, right))
    return None


def _numbers(node: exp.Expr) -> list[float]:
    found = (_constant(each) for each in node.find_all(exp.Literal))
    return [abs(number) for number in found if number is not None]
