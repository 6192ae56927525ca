"""Finds the labels, periods and numbers typed into a step, what it does with each, and how to put another there."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import accumulate
from typing import Literal

from agent.core.answer_template import fields_as_code
from agent.core.errors import UserError
from agent.core.notation.periods import Period, period_of
from agent.core.records.base import Cell
from agent.core.syntax_trees import called_name, name_of, parse_expression, parse_or_empty

# "starts" and "ends" bound a range; "matches" looks inside text; "maps" is a dict's key.
Use = Literal["selects", "excludes", "matches", "maps", "starts", "ends", "divides", "multiplies", "adds"]
CHOOSING: frozenset[Use] = frozenset({"selects", "excludes", "matches", "starts", "ends"})
ARITHMETIC: frozenset[Use] = frozenset({"divides", "multiplies", "adds"})

_METHODS: dict[str, Use] = {
    **dict.fromkeys(("isin", "eq", "get", "xs", "get_group", "reindex", "Categorical", "filter"), "selects"),
    **dict.fromkeys(("ne", "drop"), "excludes"),
    **dict.fromkeys(("contains", "startswith", "endswith", "match", "fullmatch"), "matches"),
    **dict.fromkeys(("ge", "gt"), "starts"),
    **dict.fromkeys(("le", "lt", "between", "date_range", "period_range"), "ends"),
    **dict.fromkeys(("div", "divide", "truediv"), "divides"),
    **dict.fromkeys(("mul", "multiply"), "multiplies"),
    **dict.fromkeys(("add", "sub", "subtract"), "adds"),
}
_SIGNS: dict[str, Use] = {"==": "selects", "in": "selects", "!=": "excludes", "not in": "excludes", ">": "starts"}
_OPERATORS = {ast.Eq: "==", ast.In: "in", ast.NotEq: "!=", ast.NotIn: "not in", ast.Gt: ">", ast.GtE: ">"}
_DATE_MAKERS = frozenset({"Timestamp", "Period", "to_datetime", "datetime64", "date", "datetime"})
_DECORATION = re.compile(r"title|labels?|name|text|color_discrete_\w+|category_orders|\w+_(?:title|text)|freq|format")
_ACCESSORS = frozenset({"dt", "str", "values", "index", "loc"})
_BY_POSITION = frozenset({"iloc", "iat", "index", "columns", "values", "shape", "tolist", "to_numpy", "reset_index"})
_IN_A_QUERY = re.compile(
    rb"(?:(?P<name>`[^`]+`|\w+)\s*(?P<sign>[=!<>]=|[<>]|\bnot in\b|\bin\b)\s*)?"
    rb"""(?P<value>\[[^\]]*\]|'[^'{\n]*'|"[^"{\n]*"|(?<![\w.`])-?\d+(?:\.\d+)?(?![\w.`]))"""
)


@dataclass(frozen=True)
class Typed:
    """A value, or a list of them, at one place in the code."""

    values: tuple[Cell, ...]
    is_list: bool
    uses: frozenset[Use]
    subject: str  # the column, or part of a date, that it is compared with
    span: tuple[int, int] | None  # in the code's UTF-8 bytes; None where it cannot be rewritten
    write: Callable[[Sequence[Cell]], str]  # gives the code for other values
    variable: str = ""  # that holds it from the top of the step on
    column: str = ""  # in SQL, the stored column behind `subject`

    @property
    def periods(self) -> list[Period]:
        """Its values as periods, if they all are. A bare number needs a comparison to make it one."""
        names = [self.subject, self.variable] if self.uses & CHOOSING else [""]
        found = [next(filter(None, (period_of(value, name) for name in names)), None) for value in self.values]
        return [each for each in found if each] if all(found) else []


def typed_in_code(code: str, template: str = "") -> list[Typed]:
    """In the order of the code, which must not be indented. Titles and other decoration are left out."""
    with suppress(RecursionError):
        return sorted(_Scanner(code, template).scan(), key=lambda typed: typed.span or (len(code.encode()), 0))
    return []


def rewritten(code: str, changes: Mapping[Typed, Sequence[Cell]]) -> str:
    """The code with other values in those places."""
    source = code.encode()
    for (start, end), text in sorted(((t.span, t.write(new)) for t, new in changes.items() if t.span), reverse=True):
        source = source[:start] + text.encode() + source[end:]
    return source.decode()


class _Scanner:
    def __init__(self, code: str, template: str) -> None:
        self.source, self.tree = code.encode(), parse_or_empty(f"{code}\n{fields_as_code(template)}")
        self.line_starts = [0, *accumulate(map(len, (self.source + b"\n").splitlines(keepends=True)))]
        self.parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}
        self.names: dict[tuple[str, type], list[ast.Name]] = defaultdict(list)
        for node in self.parents:
            if isinstance(node, ast.Name):
                self.names[node.id, type(node.ctx)].append(node)

    def scan(self, node: ast.AST | None = None) -> Iterator[Typed]:
        match node := node or self.tree:
            case ast.keyword(str(name)) if _DECORATION.fullmatch(name) and called_name(self.parents[node]) != "drop":
                return
            case ast.JoinedStr(parts):
                children = [part.value for part in parts if isinstance(part, ast.FormattedValue)]
            case ast.Call(ast.Attribute(owner, "query" | "eval"), [ast.Constant(str()) | ast.JoinedStr() as text, *_]):
                yield from self.in_query(text)
                children = [owner]
            case ast.Attribute(owner, name) if name[0].isupper() and name_of(owner) not in ("pd", "np", "px"):
                yield Typed((name,), False, frozenset({"selects"}), "", None, _as_value)  # totals.Legal
                children = [owner]
            case ast.expr() if typed := self.typed(node):
                yield typed
                return
            case _:
                children = list(ast.iter_child_nodes(node))  # type: ignore[arg-type]
        for child in children:
            yield from self.scan(child)

    def typed(self, node: ast.expr) -> Typed | None:
        values: list[Cell] | None
        is_list, span = isinstance(node, ast.List | ast.Set | ast.Tuple), self.span(node)
        write = _as_list if is_list else _as_value
        match node, self.parents[node]:
            case ast.Tuple(), ast.Subscript() | ast.Assign([ast.Tuple()]):
                return None
            case ast.List(parts) | ast.Set(parts) | ast.Tuple(parts), _:
                values = list(map(_constant, parts))
                write = {ast.List: _as_list, ast.Set: _as_set, ast.Tuple: _as_tuple}[type(node)]
            case ast.Call(args=[_, _, _] as parts), _ if called_name(node) in _DATE_MAKERS:
                values, write = [_day([_constant(part) for part in parts])], _as_day
                first, last = self.span(parts[0]), self.span(parts[2])
                span = first and last and (first[0], last[1])
            case _:
                values = [_constant(node)]
        if not values or None in values:
            return None
        found = list(self.uses(node, frozenset()))
        subject = next((subject for _, subject in found if subject), "")
        uses = frozenset(use for use, _ in found)
        return Typed(tuple(values), is_list, uses, subject, span, write, self.variable(node))

    def in_query(self, text: ast.expr) -> Iterator[Typed]:
        """Those inside a string of pandas' own syntax."""
        start, end = self.span(text) or (0, 0)
        if not (opening := re.match(rb"""\w*("{3}|'{3}|["'])""", self.source[start:end])):
            return
        quote = "'" if opening[1].startswith(b'"') else '"'
        for found in _IN_A_QUERY.finditer(self.source, start + opening.end(), end - len(opening[1])):
            with suppress(SyntaxError, ValueError):
                value = ast.literal_eval(parse_expression(found["value"].decode()))
                sign, is_list = (found["sign"] or b"").decode(), isinstance(value, list)
                use = _SIGNS.get(sign.removesuffix("=") if sign == ">=" else sign, "ends" if sign else "adds")
                subject = (found["name"] or b"").decode().strip("`")
                values = tuple(value) if is_list else (value,)
                yield Typed(values, is_list, frozenset({use}), subject, found.span("value"), _quoting(quote, is_list))

    def span(self, node: ast.expr) -> tuple[int, int] | None:
        if (last := node.end_lineno or 0) >= len(self.line_starts):
            return None
        return self.line_starts[node.lineno - 1] + node.col_offset, self.line_starts[last - 1] + node.end_col_offset  # type: ignore[operator]

    def target(self, node: ast.AST) -> str:
        """The variable that the node is assigned to."""
        match parent := self.parents.get(node), self.parents.get(parent or node):
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)), _:
                return name
            case ast.Tuple(values), ast.Assign([ast.Tuple(names)]) if len(names) == len(values) and node in values:
                return name_of(names[values.index(node)])
        return ""

    def variable(self, node: ast.AST) -> str:
        while called_name(parent := self.parents[node]) in _DATE_MAKERS:
            if node not in getattr(parent, "args", [])[:1]:
                return ""
            node = parent
        name = self.target(node)
        statement = self.parents[parent] if isinstance(parent, ast.Tuple) else parent
        return name if statement in self.tree.body and len(self.names[name, ast.Store]) == 1 else ""

    def uses(self, node: ast.AST, followed: frozenset[str]) -> Iterator[tuple[Use, str]]:
        """What becomes of the node's value, with the column that it is compared to."""
        if name := self.target(node):
            reads = [] if name in followed else self.names[name, ast.Load]
            yield from [use for read in reads for use in self.uses(read, followed | {name})] or [("selects", "")]
            return
        match parent := self.parents.get(node):
            case ast.Compare(left, operators, others):
                place = (sides := [left, *others]).index(node)  # type: ignore[arg-type]
                use = _SIGNS.get(_OPERATORS.get(type(operators[max(place - 1, 0)]), ""), "ends")
                flipped: dict[Use, Use] = {} if place else {"starts": "ends", "ends": "starts"}
                yield self.signed(parent, flipped.get(use, use)), _subject(sides[place - 1 if place else 1])
            case ast.BinOp(_, ast.Div() | ast.FloorDiv(), right):
                yield "divides" if right is node else "multiplies", ""
            case ast.BinOp(op=operator):
                yield "multiplies" if isinstance(operator, ast.Mult) else "adds", ""
            case ast.Subscript(owner, index) if index is node:
                yield "selects", self.grouped_by(owner, frozenset()) if isinstance(_constant(node), int) else ""
            case ast.For() | ast.comprehension():
                yield "selects", ""
            case ast.Slice(lower):
                yield "starts" if lower is node else "ends", ""
            case ast.Dict(keys) if node in keys:
                if called_name(self.parents[parent]) not in ("replace", "rename", "fillna"):
                    yield "maps", ""
            case ast.Call(function, arguments) if (method := called_name(parent)) in _METHODS:
                is_first = method.endswith(("between", "range")) and arguments[:1] == [node]
                yield self.signed(parent, "starts" if is_first else _METHODS[method]), _subject(parent)
            case ast.Call(function) if function is not node and called_name(parent) in _DATE_MAKERS | {"set", "list"}:
                yield from self.uses(parent, followed)
            case ast.keyword() | ast.List() | ast.Tuple() | ast.Set() | ast.Starred():
                yield from self.uses(parent, followed)

    def grouped_by(self, node: ast.AST, followed: frozenset[str]) -> str:
        """What labels the rows of a grouped result: "month", for `m` after `m = df.groupby(df.day.dt.month).sum()`."""
        match node:
            case ast.Call(ast.Attribute(_, "groupby"), [key, *_]):
                return key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else _subject(key)
            case ast.Attribute(_, name) if name in _BY_POSITION:
                return ""
            case ast.Call(owner) | ast.Attribute(owner) | ast.Subscript(owner):
                return self.grouped_by(owner, followed)
            case ast.Name(name) if len(stores := self.names[name, ast.Store]) == 1:
                if isinstance(made := self.parents[stores[0]], ast.Assign) and name not in followed:
                    return self.grouped_by(made.value, followed | {name})
        return ""

    def signed(self, test: ast.AST, use: Use) -> Use:
        is_negated = isinstance(self.parents.get(test), ast.UnaryOp) and use in ("selects", "matches")
        return "excludes" if is_negated else use


def _subject(node: ast.AST) -> str:
    match node:
        case ast.Subscript(slice=ast.Constant(str(name))) | ast.Name(name):
            return name
        case ast.Attribute(owner, name):
            return _subject(owner) if name in _ACCESSORS else name
        case ast.Call(ast.Attribute(ast.Name("pd" | "np")) | ast.Name(), [owner, *_]):
            return _subject(owner)
        case ast.Call(ast.Attribute(owner)) | ast.Subscript(owner):
            return _subject(owner)
    return ""


def _constant(node: ast.AST) -> Cell:
    match node:
        case ast.Constant(bool()):
            return None
        case ast.Constant(str(value) | int(value) | float(value)):
            return value if isinstance(value, str) or abs(value) < 1e300 else None
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))) if value < 1e300:
            return -value
    return None


def _day(parts: list[Cell]) -> str | None:
    with suppress(TypeError, ValueError, OverflowError):
        return date(*parts).isoformat()  # type: ignore[arg-type]
    return None


def _as_value(values: Sequence[Cell]) -> str:
    return json.dumps(values[0], ensure_ascii=False)  # which is Python too, for text and numbers


def _as_list(values: Sequence[Cell]) -> str:
    return json.dumps(list(values), ensure_ascii=False)


def _as_set(values: Sequence[Cell]) -> str:
    return f"{{{_as_list(values)[1:-1]}}}"


def _as_tuple(values: Sequence[Cell]) -> str:
    return f"({_as_list(values)[1:-1]},)"


def _as_day(values: Sequence[Cell]) -> str:
    day = date.fromisoformat(str(values[0]))
    return f"{day.year}, {day.month}, {day.day}"


def _quoting(quote: str, is_list: bool) -> Callable[[Sequence[Cell]], str]:
    def write(values: Sequence[Cell]) -> str:
        if unsafe := [value for value in values if re.search(r"""["'\\{}\n]""", str(value))]:
            raise UserError(f"{unsafe[0]} cannot stand inside a query's text. Change the step's code instead.")
        text = ", ".join(f"{quote}{value}{quote}" if isinstance(value, str) else str(value) for value in values)
        return f"[{text}]" if is_list else text

    return write
