"""Turns a figure's workings into an Excel formula over the rows behind it.

A formula is built from function names, cell references and numbers alone, so no one's text can enter it. Its value is
worked out here as Excel would, and it is used only if that equals the figure.
"""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from xlsxwriter.utility import xl_range

from agent.core.display.workings import value_text
from agent.core.records import Source, Working
from agent.core.records.workings import COUNT
from agent.exports.content import RowsUsed

MAX_FORMULA = 8192
MOST_COMPARED = 5000  # rows; Excel counts distinct values by comparing each with all
OPERATORS: dict[type, tuple[str, Callable[[Any, Any], Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.Pow: ("^", np.power),
}
# By the words with which the workings begin.
FUNCTIONS: dict[str, dict[str, Callable[[Any], Any]]] = {
    "sum of": {"SUM": np.sum},
    "mean of": {"AVERAGE": np.mean},
    "median of": {"MEDIAN": np.median},
    "lowest": {"MIN": np.min},
    "highest": {"MAX": np.max},
    "product of": {"PRODUCT": np.prod},
    "standard deviation of": {"STDEV": lambda values: np.std(values, ddof=1), "STDEVP": np.std},
    "variance of": {"VAR": lambda values: np.var(values, ddof=1), "VARP": np.var},
}
NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?")
WORDS = {r"\|([^|]+)\|": r"ABS(\1)", r"square root of (\w+|\([^()]+\))": r"SQRT(\1)", r"\babs\(": "ABS("}


@dataclass(frozen=True)
class Term:
    """A formula or a part of one, and its value: a number, or one for each row."""

    text: str
    value: Any
    is_compound: bool = False  # it needs brackets inside another


@dataclass(frozen=True)
class Block:
    """The rows behind a value, at their place on the sheet."""

    rows: RowsUsed
    first_row: int

    def address(self, name: str) -> str:
        column = self.rows.table.column_names.index(name)
        return xl_range(self.first_row, column, self.first_row + self.rows.table.num_rows - 1, column)

    def numbers(self, name: str | None) -> Term | None:
        kind = self.rows.table[name].type if name else pa.null()
        if name is None or not (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
            return None
        return Term(self.address(name), self.rows.table[name].to_numpy().astype(float))


Blocks = Callable[[Working, Source], Block | None]


def formula_for(working: Working, blocks: Blocks) -> Term | None:
    if working.lost or not isinstance(working.value, int | float):
        return None
    if working.on_page:
        return Term(repr(float(working.value)), working.value, working.value < 0)
    candidates = _over_rows(working, blocks) if working.sources else _over_parts(working, blocks)
    with suppress(ArithmeticError, LookupError, SyntaxError, ValueError, RecursionError), np.errstate(all="ignore"):
        for term in candidates:
            for each in (term, *(_rounded(term, digits) for digits in range(6, -7, -1))):
                if math.isclose(each.value, working.value, rel_tol=1e-9, abs_tol=1e-9) and len(each.text) < MAX_FORMULA:
                    return each
    return None


def _over_rows(working: Working, find: Blocks) -> Iterator[Term]:
    label = working.label
    placed = [(source, block) for source in working.sources if (block := find(working, source))]
    if len(placed) < len(working.sources):
        return
    blocks = [block for _, block in placed if block.rows.table.num_rows]
    marked = [block for block in blocks if block.rows.marked]
    if label.startswith("count of distinct"):
        yield from (term for block in marked[:1] for term in _distinct(block))
    elif label == COUNT or label.startswith("count of"):
        for some in filter(None, [marked, blocks[:1], blocks]):  # After a join, only one table's rows are the count.
            addresses = ",".join(block.address(block.rows.table.column_names[0]) for block in some)
            yield Term(f"COUNT({addresses})", sum(block.rows.table.num_rows for block in some))
    if not (columns := [term for block in marked if (term := block.numbers(block.rows.marked))]):
        return
    if label.startswith("sum of") and len(marked) == 1:
        yield from _sum_of_products(working, marked[0])
    addresses, values = ",".join(each.text for each in columns), np.concatenate([each.value for each in columns])
    values = values[~np.isnan(values)]
    for name, compute in _functions(working).items():
        yield Term(f"{name}({addresses})", compute(values))
    if (share := re.match(r"percentile ([\d.]+) of", label)) and len(columns) == 1:
        yield Term(f"PERCENTILE({addresses},{float(share[1]) / 100!r})", np.percentile(values, float(share[1])))
    if len(values) == 1 == len(columns):
        yield Term(addresses, values[0])


def _functions(working: Working) -> dict[str, Callable[[Any], Any]]:
    return next((each for words, each in FUNCTIONS.items() if working.label.startswith(words)), {})


def _distinct(block: Block) -> Iterator[Term]:
    """COUNTIF ignores case, and reads some text as a pattern or a number, so only plain values can be counted."""
    assert block.rows.marked
    values, address = block.rows.table[block.rows.marked].to_pylist(), block.address(block.rows.marked)
    are_plain = all(type(each) is int or re.fullmatch(r"[^\W\d][\w -]{0,200}", str(each or "")) for each in values)
    if are_plain and len(values) <= MOST_COMPARED:
        yield Term(f"ROUND(SUMPRODUCT(1/COUNTIF({address},{address})),0)", len({str(each).lower() for each in values}))


def _sum_of_products(working: Working, block: Block) -> Iterator[Term]:
    """The sum of a computed column, from the columns that it was computed from, so that it follows changes to them."""
    marked = block.rows.marked or ""
    definitions = dict(note.split(" = ", 1) for note in working.notes if " = " in note)
    expression, terms = definitions.get(marked, marked), dict[str, Term]()
    names = sorted((name for name in block.rows.table.column_names if name != marked), key=len, reverse=True)

    def name_column(found: re.Match[str]) -> str:
        if term := block.numbers(found[0]):
            terms[key := f"x{len(terms)}"] = term
            return key
        return found[0]

    expression = re.sub(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)", name_column, expression)
    with suppress(LookupError, SyntaxError, ValueError):
        if terms:
            inner = _arithmetic(expression, terms)
            yield Term(f"SUMPRODUCT({inner.text})", np.sum(inner.value))


def _over_parts(working: Working, blocks: Blocks) -> Iterator[Term]:
    found = [formula_for(part, blocks) for part in working.parts]
    if not found or len(parts := [each for each in found if each]) < len(found):
        return
    if re.search(r"these [\d,]+ value", working.label):
        for name, compute in _functions(working).items():
            yield Term(f"{name}({','.join(each.text for each in parts)})", compute([each.value for each in parts]))
        return
    written = [value_text(part.value) for part in working.parts]
    unused = list(range(len(parts)))

    def name_part(number: re.Match[str]) -> str:
        """Two parts may be written alike, and then they come in order."""
        alike = [at for at, text in enumerate(written) if text == number[0]]
        if not alike:
            return number[0].replace(",", "")
        at = next((at for at in alike if at in unused), alike[0])
        unused[:] = [each for each in unused if each != at]
        return f"x{at}"

    yield _arithmetic(NUMBER.sub(name_part, working.label), {f"x{at}": each for at, each in enumerate(parts)})


def _arithmetic(words: str, terms: Mapping[str, Term]) -> Term:
    for pattern, code in WORDS.items():
        words = re.sub(pattern, code, words)

    def inner(node: ast.expr) -> Term:
        term = walk(node)
        return Term(f"({term.text})", term.value) if term.is_compound else term

    def walk(node: ast.expr) -> Term:
        match node:
            case ast.Name(name):
                return terms[name]
            case ast.Constant(int(number) | float(number)):
                return Term(f"{number:.17g}" if isinstance(number, int) else repr(number), np.float64(number))
            case ast.UnaryOp(ast.USub(), operand):
                return Term(f"-{(term := inner(operand)).text}", -term.value, is_compound=True)
            case ast.Call(ast.Name("ABS" | "SQRT" as name), [operand], []):
                return Term(
                    f"{name}({(term := walk(operand)).text})", (np.abs if name == "ABS" else np.sqrt)(term.value)
                )
            case ast.BinOp(left, sign, right):
                (symbol, compute), a, b = OPERATORS[type(sign)], inner(left), inner(right)
                return Term(f"{a.text}{symbol}{b.text}", compute(a.value, b.value), is_compound=True)
        raise ValueError(words)

    return walk(ast.parse(words.translate(str.maketrans("×÷−", "*/-")).replace("^", "**"), mode="eval").body)


def _rounded(term: Term, digits: int) -> Term:
    """As Excel rounds: a half goes away from zero."""
    size = np.floor(np.round(abs(term.value) * 10.0**digits, 6) + 0.5) / 10.0**digits
    return Term(f"ROUND({term.text},{digits})", math.copysign(size, term.value))


def sources_in(working: Working) -> Iterator[tuple[Working, Source]]:
    yield from ((working, source) for source in working.sources)
    for part in working.parts:
        yield from sources_in(part)
