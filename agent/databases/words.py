"""Puts the parts of a SELECT into words, for a reader who knows no SQL."""

import re

from sqlglot import exp

_TOTALS: dict[type, str] = {
    exp.Sum: "sum",
    exp.Avg: "mean",
    exp.Median: "median",
    exp.Min: "lowest",
    exp.Max: "highest",
    exp.Stddev: "standard deviation",
}
_SIGNS: dict[type, str] = {exp.Add: "+", exp.Sub: "−", exp.Mul: "×", exp.Div: "÷"}
# For numbers, and for dates.
_COMPARISONS: dict[type, tuple[str, str]] = {
    exp.EQ: ("is", "is"),
    exp.NEQ: ("is not", "is not"),
    exp.GT: ("is over", "is after"),
    exp.GTE: ("is at least", "is on or after"),
    exp.LT: ("is under", "is before"),
    exp.LTE: ("is at most", "is on or before"),
}
_PATTERNS = {"{}": "is", "{}%": "starts with", "%{}": "ends with", "%{}%": "contains"}
_NEGATIVES = {"starts with": "does not start with", "ends with": "does not end with", "contains": "does not contain"}


def value_words(node: exp.Expr) -> str:
    """Such as "sum of quantity × price". What has no plainer wording stays SQL."""
    match node:
        case exp.Column():
            return node.name
        case exp.Subquery() if isinstance(node.this, exp.Select) and len(node.this.selects) == 1:
            return f"({_select_words(node.this)})"
        case exp.Literal():
            return node.name
        case exp.Cast() | exp.TimeStrToTime() | exp.DateStrToDate():
            return value_words(node.this)
        case exp.Paren():
            return f"({value_words(node.this)})"
        case exp.Filter():
            return f"{value_words(node.this)} where {condition_words(node.expression.this)}"
        case exp.Distinct():
            return f"distinct {', '.join(map(value_words, node.expressions))}"
        case exp.Count():
            return (
                "count of rows"
                if isinstance(node.this, exp.Star | exp.Literal | None)
                else f"count of {value_words(node.this)}"
            )
        case exp.Case() if len(node.args["ifs"]) == 1 and not node.this:
            branch, other = node.args["ifs"][0], node.args.get("default")
            chosen = f"{value_words(branch.args['true'])} where {condition_words(branch.this)}"
            return f"{chosen}, else {value_words(other)}" if other else chosen
    if type(node) in _TOTALS and not node.expressions:
        return f"{_TOTALS[type(node)]} of {value_words(node.this)}"
    if type(node) in _SIGNS:
        return f"{value_words(node.this)} {_SIGNS[type(node)]} {value_words(node.expression)}"
    return _as_sql(node)


def condition_words(node: exp.Expr, *, negated: bool = False) -> str:
    """Such as "region is North" or "day is on or after 2026-01-01"."""
    negated ^= bool(node.args.get("negate"))
    is_ = "is not" if negated else "is"
    match node:
        case exp.Paren():
            return condition_words(node.this, negated=negated)
        case exp.Not():
            return condition_words(node.this, negated=not negated)
        case exp.Column():
            return f"{node.name} {is_} true"
        case exp.Is():
            state = "blank" if isinstance(node.expression, exp.Null) else _as_sql(node.expression).lower()
            return f"{value_words(node.this)} {is_} {state}"
        case exp.In() if node.expressions:
            return f"{value_words(node.this)} {is_} one of {', '.join(map(value_words, node.expressions))}"
        case exp.In() if query := node.args.get("query"):
            return f"{value_words(node.this)} {is_} among {value_words(query)}"
        case exp.Between():
            low, high = value_words(node.args["low"]), value_words(node.args["high"])
            return f"{value_words(node.this)} {is_} from {low} to {high}"
        case exp.Like() | exp.ILike() if node.expression.is_string:
            word = (pattern := node.expression.name).strip("%")
            if not re.search(r"[%_\\]", word) and (verb := _PATTERNS.get(pattern.replace(word, "{}"))):
                return f"{value_words(node.this)} {_NEGATIVES.get(verb, is_) if negated else verb} {word}"
        case exp.And() | exp.Or() if not negated:
            parts = (
                f"({condition_words(part)})" if isinstance(part, exp.Connector) else condition_words(part)
                for part in node.flatten()
            )
            return f" {node.key} ".join(parts)
    if type(node) in _COMPARISONS and not negated:
        other = value_words(node.expression)
        verb = _COMPARISONS[type(node)][bool(re.match(r"\d{4}-\d\d", other))]
        return f"{value_words(node.this)} {verb} {other}"
    return f"not ({_as_sql(node)})" if negated != bool(node.args.get("negate")) else _as_sql(node)


def _select_words(select: exp.Select) -> str:
    """Such as "mean of amount in orders, where region is North", for a subquery that is no more than that."""
    clauses, source = {name for name, clause in select.args.items() if clause}, select.args.get("from_")
    if not (source and isinstance(source.this, exp.Table) and clauses <= {"expressions", "from_", "where"}):
        return _as_sql(select)
    chosen = f", where {condition_words(where.this)}" if (where := select.args.get("where")) else ""
    return f"{value_words(select.selects[0].unalias())} in {source.this.name}{chosen}"


def _as_sql(node: exp.Expr) -> str:
    """The SQL without the table names and aliases that resolving it added."""
    plain = node.transform(lambda part: exp.column(part.this.copy()) if isinstance(part, exp.Column) else part)
    for alias in list(plain.find_all(exp.Alias)):
        if alias.alias.startswith("_col_") or alias.alias == alias.this.name:
            alias.replace(alias.this)
    for table in plain.find_all(exp.Table):
        if table.alias == table.name:
            table.set("alias", None)
    return plain.sql(comments=False)
