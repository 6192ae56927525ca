"""Finds a join that repeats the rows being summed, by the tables' keys and, where those do not settle it, by asking."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.merge_subqueries import merge_subqueries
from sqlglot.optimizer.qualify import qualify

from agent.core.errors import FootnoteError
from agent.core.records.sources import SourceTable

FirstRow = Callable[[str], Sequence[Any]]  # runs a query; the row is empty if it gave none
ROW = "footnote_row"
REMEDY = "Aggregate the other table before joining, or filter with EXISTS."


def resolved(tree: exp.Query, dialect: str, catalog: Sequence[SourceTable]) -> exp.Query:
    """A copy in which each column names its table, and subqueries that only filter or join are merged in."""
    named = {table.name.lower() for table in tree.find_all(exp.Table)}
    schema: dict[str, Any] = {}
    for table in catalog:
        if table.name.lower() in named and table.columns:
            columns = schema.setdefault(exp.to_identifier(table.name, quoted=True).sql(dialect), {})
            columns |= {exp.to_identifier(each.name, quoted=True).sql(dialect): "unknown" for each in table.columns}
    with suppress(SqlglotError, RecursionError):
        options: dict[str, Any] = {"validate_qualify_columns": False, "quote_identifiers": False}
        return merge_subqueries(qualify(tree.copy(), dialect=dialect, schema=schema, **options))
    return tree.copy()


def join_warnings(tree: exp.Query, dialect: str, catalog: Sequence[SourceTable], first_row: FirstRow) -> list[str]:
    """`tree` is `resolved`."""
    warnings: list[str] = []
    for select in tree.find_all(exp.Select):
        if select.args.get("joins") and select.args.get("from_"):
            join = _Join(select, dialect, catalog, first_row)
            warnings += filter(None, map(join.warning, _totals(select)))
    return list(dict.fromkeys(warnings))


def clauses_of(select: exp.Select) -> list[exp.Expr]:
    """Its FROM and each JOIN, whose `this` is the table."""
    return list(filter(None, [select.args.get("from_"), *(select.args.get("joins") or [])]))


def identifier_of(table: exp.Expr) -> exp.Expr:
    """What the query calls the table: its alias, or else its name."""
    return table.args["alias"].this if table.alias else table.this


def conjuncts(condition: exp.Expr) -> list[exp.Expr]:
    """The tests that AND joins in a condition."""
    condition = condition.unnest()
    return list(condition.flatten()) if isinstance(condition, exp.And) else [condition]


def probe_of(select: exp.Select, expressions: Sequence[exp.Expr]) -> exp.Select:
    """A query for those expressions over all the rows that the SELECT joins and filters."""
    kept = {name: select.copy().args.get(name) for name in ("from_", "joins", "laterals", "where")}
    return _with_names(exp.Select(expressions=[each.copy() for each in expressions], **kept), select)


def _with_names(probe: exp.Select, select: exp.Select) -> exp.Select:
    """Gives the probe the WITH names that the SELECT can use."""
    named, is_recursive = list[exp.Expr](), False
    scope: exp.Expr | None = select
    while scope:
        if clause := scope.args.get("with_"):
            named, is_recursive = clause.expressions + named, is_recursive or bool(clause.args.get("recursive"))
        scope = scope.parent
    probe.set("with_", exp.With(expressions=[each.copy() for each in named], recursive=is_recursive) if named else None)
    return probe


def _totals(select: exp.Select) -> Iterator[exp.Expr]:
    for total in select.find_all(exp.Sum, exp.Avg):
        if (
            total.parent_select is select
            and not isinstance(total.this, exp.Distinct)
            and not total.this.find(exp.AggFunc)
        ):
            yield total


def value_columns(total: exp.Expr) -> list[exp.Column]:
    """The columns whose values are added up, without those that only choose rows."""
    nodes = total.walk(prune=lambda node: isinstance(node, exp.Predicate | exp.Query) or _is_condition(node))
    return [node for node in nodes if isinstance(node, exp.Column) and not _is_condition(node)]


def _is_condition(node: exp.Expr) -> bool:
    return isinstance(node.parent, exp.If | exp.Case) and node.arg_key == "this"


@dataclass
class _Join:
    """One SELECT's tables, and how they are joined."""

    select: exp.Select
    dialect: str
    catalog: Sequence[SourceTable]
    first_row: FirstRow

    def __post_init__(self) -> None:
        joins = self.select.args["joins"]
        self.tables: dict[str, exp.Expr] = {part.this.alias_or_name: part.this for part in clauses_of(self.select)}
        where = self.select.args.get("where")
        conditions = [each for each in (*(join.args.get("on") for join in joins), where and where.this) if each]
        self.equalities = [test for each in conditions for test in conjuncts(each) if isinstance(test, exp.EQ)]
        self.only_filter = {join.this.alias_or_name for join in joins if join.kind in ("SEMI", "ANTI")}
        self._answers: dict[str, Sequence[Any]] = {}

    def warning(self, total: exp.Expr) -> str | None:
        """A product of two tables' columns, such as quantity × price, is sound if either's rows appear once."""
        columns = [column for column in value_columns(total) if column.table in self.tables]
        aliases = list(dict.fromkeys(column.table for column in columns))
        if not aliases or any(self._is_never_repeated(alias, ask=False) for alias in aliases):
            return None
        table = self.tables[aliases[0]]
        name = table.name if isinstance(table, exp.Table) else aliases[0]
        subject = f"the {'sum' if isinstance(total, exp.Sum) else 'mean'} of {columns[0].name}"
        try:
            if any(self._is_never_repeated(alias, ask=True) for alias in aliases):
                return None
            counts = [self._count_rows(alias, total) for alias in aliases]
        except FootnoteError:
            return f"The join may repeat rows of {name} in {subject}, and that could not be checked. {REMEDY}"
        if any(joined == distinct for joined, distinct in counts):
            return None
        joined, distinct = counts[0]
        return (
            f"The join repeats rows of {name}: {distinct:,} of them became {joined:,}, "
            f"so {subject} counts some more than once. {REMEDY}"
        )

    def _is_never_repeated(self, alias: str, *, ask: bool) -> bool:
        """Whether each of its rows meets at most one row of every other table."""
        reached = {alias, *self.only_filter}
        while others := [other for other in self.tables if other not in reached]:
            unique = next((other for other in others if self._is_unique(other, reached, ask=ask)), None)
            if unique is None:
                return False
            reached.add(unique)
        return True

    def _is_unique(self, alias: str, reached: set[str], *, ask: bool) -> bool:
        """Whether the table has at most one row for the values that it is joined on."""
        keys = [
            own
            for equality in self.equalities
            for own, other in ((equality.left, equality.right), (equality.right, equality.left))
            if isinstance(own, exp.Column) and own.table == alias
            if {column.table for column in other.find_all(exp.Column)} <= reached
        ]
        table = self.tables[alias]
        if not ask:
            known = (each for each in self.catalog if isinstance(table, exp.Table) and _is_same(each, table))
            primary = {name.lower() for each in known for name in each.primary_key}
            return bool(primary) and primary <= {key.name.lower() for key in keys}
        if not isinstance(table.this, exp.Identifier | exp.Query) or isinstance(table, exp.Lateral):
            return False  # such as UNNEST, which cannot be asked apart from the join
        probe = exp.select(exp.Count(this=exp.Star()).as_("n")).from_(table.copy()).having("COUNT(*) > 1").limit(1)
        return not self._ask(_with_names(probe.group_by(*(key.copy() for key in keys)), self.select))

    def _count_rows(self, alias: str, total: exp.Expr) -> Sequence[Any]:
        """How many joined rows go into the total, and from how many of that table's rows."""
        table = self.tables[alias]
        name = identifier_of(table)
        number = exp.Window(this=exp.RowNumber(), order=exp.Order(expressions=[exp.Subquery(this=exp.select("1"))]))
        if self.dialect not in ("tsql", "snowflake", "databricks"):  # which insist on an order
            number.set("order", None)
        numbered = exp.select(exp.Column(this=exp.Star(), table=name.copy()), number.as_(ROW)).from_(table.copy())
        row = exp.Column(this=exp.to_identifier(ROW), table=name.copy())
        probe = probe_of(self.select, [exp.Count(this=row), exp.Count(this=exp.Distinct(expressions=[row.copy()]))])
        for part in clauses_of(probe):
            if part.this.alias_or_name == alias:
                part.set("this", numbered.subquery(name.copy()))
        conditions = [total.parent.expression.this] if isinstance(total.parent, exp.Filter) else []
        return self._ask(probe.where(exp.paren(total.this).is_(exp.null()).not_(), *conditions))

    def _ask(self, probe: exp.Select) -> Sequence[Any]:
        if (sql := probe.sql(self.dialect, comments=False)) not in self._answers:
            self._answers[sql] = self.first_row(sql)
        return self._answers[sql]


def _is_same(known: SourceTable, table: exp.Table) -> bool:
    with_names = (cte.alias.lower() for cte in table.root().find_all(exp.CTE))
    is_named = (known.name.lower(), known.schema_name.lower()) == (table.name.lower(), table.db.lower())
    return is_named and table.name.lower() not in with_names
