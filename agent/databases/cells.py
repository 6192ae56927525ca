"""Finds the totals and conditions behind one cell of a query's result, and writes queries for just its rows."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from agent.databases.joins import clauses_of, conjuncts, identifier_of, probe_of, value_columns
from agent.databases.words import condition_words, value_words


@dataclass(frozen=True)
class Derivation:
    """How a cell came about: an expression, over the rows of a SELECT that one group holds."""

    select: exp.Select
    expression: exp.Expr
    group: list[exp.Expr] | None  # the conditions that pick the cell's group; None if the result does not show them

    @property
    def totals(self) -> list[exp.Expr]:
        return _totals_in(self.expression)

    def table(self, total: exp.Expr) -> exp.Expr:
        """The table that the total takes its values from."""
        tables = [part.this for part in clauses_of(self.select)]
        aliases = [column.table for column in value_columns(total)]
        return next((table for alias in aliases for table in tables if table.alias_or_name == alias), tables[0])

    def conditions(self, total: exp.Expr) -> list[str]:
        own, tables = self.table(total), clauses_of(self.select)
        joins = [f"joined to {part.this.name or part.this.alias}" for part in tables if part.this is not own]
        tests = [test for part in tables if (on := part.args.get("on")) for test in conjuncts(on) if _is_filter(test)]
        tests += conjuncts(where.this) if (where := self.select.args.get("where")) else []
        return [*joins, *map(condition_words, [*tests, *(self.group or [])])]

    def remarks(self, total: exp.Expr) -> list[str]:
        """What a reader would not expect of the rows that go into the total."""
        remarks = []
        if isinstance(total, exp.Avg | exp.Median | exp.Count) and _counted(total) and total.find(exp.Column):
            remarks.append(f"Rows where {value_words(total.this)} is blank are left out.")
        if len(clauses_of(self.select)) > 1 and total.find(exp.AggFunc):
            remarks.append("A row counts once for each row that it is joined to.")
        return remarks

    def recount(self) -> exp.Select:
        """A query for the cell's value, and then each total with the number of rows in it."""
        counts = [part for total in self.totals for part in (total, _count_of(total))]
        return self._for_group([self.expression, *counts])

    def rows(self, total: exp.Expr) -> exp.Select:
        name = identifier_of(self.table(total))
        return self._for_group([exp.Column(this=exp.Star(), table=name)]).where(*_counted(total))

    def _for_group(self, expressions: list[exp.Expr]) -> exp.Select:
        return probe_of(self.select, expressions).where(*(test.copy() for test in self.group or []))


def derive(tree: exp.Expr, row: list[Any], position: int) -> Derivation | None:
    """`tree` is `resolved`. A column that only passes a subquery's total on is followed to it."""
    if not isinstance(tree, exp.Select) or len(tree.selects) != len(row) or tree.is_star or not clauses_of(tree):
        return None
    select, expression = tree, tree.selects[position].unalias()
    known = {each.unalias(): value for each, value in zip(tree.selects, row, strict=True)}
    while isinstance(column := unwrapped(expression), exp.Column) and (inner := _subquery(select, column.table)):
        named = {each.alias_or_name: each.unalias() for each in inner.selects}
        if column.name not in named or not clauses_of(inner):
            break
        passed = ((key, value) for key, value in known.items() if isinstance(key, exp.Column))
        known = {named[key.name]: value for key, value in passed if key.table == column.table and key.name in named}
        select, expression = inner, named[column.name]
    return Derivation(select, expression, _group(select, known))


def unwrapped(node: exp.Expr) -> exp.Expr:
    """The expression without what only rounds it, or changes its type."""
    return unwrapped(node.this) if isinstance(node, exp.Paren | exp.Cast | exp.Round | exp.Coalesce) else node


def label_of(expression: exp.Expr) -> str:
    return value_words(unwrapped(expression))


def _subquery(select: exp.Select, alias: str) -> exp.Select | None:
    table = next((part.this for part in clauses_of(select) if part.this.alias_or_name == alias), None)
    if isinstance(table, exp.Table) and not table.db:
        table = next((cte for cte in select.root().find_all(exp.CTE) if cte.alias == table.name), None)
    return table.this if table and isinstance(table.this, exp.Select) else None


def _group(select: exp.Select, known: Mapping[exp.Expr, Any]) -> list[exp.Expr] | None:
    if not (group := select.args.get("group")):
        return []
    named = {each.alias_or_name: each.unalias() for each in select.selects}
    keys = [
        named.get(key.name, key) if isinstance(key, exp.Column) and not key.table else key for key in group.expressions
    ]
    if group.args.get("all"):
        keys = [each for each in named.values() if each.find(exp.Column) and not each.find(exp.AggFunc, exp.Window)]
    if group.find(exp.Rollup, exp.Cube, exp.GroupingSets) or any(key not in known for key in keys):
        return None
    return [_has_value(key, known[key]) for key in keys]


def _has_value(key: exp.Expr, value: Any) -> exp.Expr:
    if isinstance(value, dt.datetime) and value.time() == dt.time():
        value = value.date()
    return key.is_(exp.null()) if value is None else key.eq(exp.convert(value))


def _totals_in(expression: exp.Expr) -> list[exp.Expr]:
    """None where a window or a subquery is involved, since those reach beyond the group."""
    if expression.find(exp.Window, exp.Query):
        return []
    totals = expression.find_all(exp.AggFunc, bfs=False)
    return [total.parent if isinstance(total.parent, exp.Filter | exp.WithinGroup) else total for total in totals]


def _counted(total: exp.Expr) -> list[exp.Expr]:
    """The conditions that a row meets if it goes into the total."""
    if isinstance(total, exp.Filter):
        return [total.expression.this.copy(), *_counted(total.this)]
    value = total.this
    is_plain = isinstance(value, exp.Expr) and not isinstance(value, exp.Star | exp.Distinct | exp.AggFunc | exp.Order)
    return [exp.paren(value).is_(exp.null()).not_()] if is_plain else []


def _count_of(total: exp.Expr) -> exp.Expr:
    tests = _counted(total)
    return exp.Count(this=exp.case().when(exp.and_(*tests), "1") if tests else exp.Star())


def _is_filter(test: exp.Expr) -> bool:
    """Whether a condition of a join's is about one table, and so does more than pair rows."""
    return len({column.table for column in test.find_all(exp.Column)}) == 1
