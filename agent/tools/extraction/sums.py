"""Checks the sums that should tie in a document, such as net + tax = total."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

from agent.core.errors import UserError
from agent.core.notation.numbers import format_number
from agent.core.records.reviews import Field, Reading
from agent.core.syntax_trees import parse_or_empty
from agent.tools.extraction.fields import role_of, words_in
from agent.tools.extraction.printed import Printed
from agent.tools.extraction.swaps import Cells, caption_of

TOLERANCE = 0.015  # a cent of rounding
PRODUCT_TOLERANCE = 0.001  # as a share, since a unit price is printed rounded
LINES_BELOW = 7  # in which a subtotal's total is looked for
MOST_ADDED = 3

_DISCOUNT = re.compile(r"(?i)discount|rebate|rabatt|remise")
_NO_ITEM = re.compile(rf"{_DISCOUNT.pattern}|ship|deliver|freight|carriage|postage|handling|versand|\bport\b")
_ADJUSTMENT = re.compile(rf"{_NO_ITEM.pattern}|round|\brnd|servi?c|srv|\btip\b|gratuity|surcharge|\bfee")
_NO_AMOUNT = {"rate", "percent", "percentage", "pct", "days"}


@dataclass(frozen=True)
class Sum:
    """An equation over fields, with +, -, * and sum() of an item's field."""

    text: str
    sides: tuple[ast.expr, ast.expr]
    names: list[str]
    is_per_item: bool

    @classmethod
    def parse(cls, text: str, fields: Sequence[Field]) -> "Sum":
        numbers = {field.name: field for field in fields if field.type in ("number", "percent")}
        match parse_or_empty(re.sub("=+", "==", text.strip()[:300])).body:
            case [ast.Expr(ast.Compare(left, [ast.Eq()], [right]) as tree)]:
                calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
                names = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id != "sum"]
                if names and numbers.keys() >= set(names):
                    rule = cls(text.strip(), (left, right), names, not calls and any(numbers[n].of_item for n in names))
                    scope = {
                        name: Reading() for name, field in numbers.items() if rule.is_per_item or not field.of_item
                    }
                    try:
                        rule.gaps(scope, [{name: Reading() for name, field in numbers.items() if field.of_item}])
                    except LookupError:
                        pass
                    else:
                        return rule
        raise UserError(
            f'The sum {text[:80]!r} is not valid. Write such as "net + tax = total", "sum(amount) = net" or '
            f'"quantity * price = amount", over the number fields: {", ".join(numbers) or "there are none"}.'
        )

    def gaps(self, cells: Cells, items: Sequence[Cells]) -> list[tuple[float, float]]:
        """The two sides' values: as signed, and with whatever is subtracted taken without its sign."""

        def value(node: ast.expr, scope: Cells, unsigned: bool) -> float:
            match node:
                case ast.Name(name):
                    return number if isinstance(number := scope[name].value, int | float) else 0
                case ast.Constant(int(number) | float(number)) if abs(number) < 1e15:
                    return number
                case ast.Call(ast.Name("sum"), [inner], []):
                    return sum(value(inner, item, unsigned) for item in items)
                case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() as sign, right):
                    a, b = value(left, scope, unsigned), value(right, scope, unsigned)
                    return (
                        a + b
                        if isinstance(sign, ast.Add)
                        else a * b
                        if isinstance(sign, ast.Mult)
                        else a - (abs(b) if unsigned else b)
                    )
            raise LookupError

        return [(value(self.sides[0], cells, how), value(self.sides[1], cells, how)) for how in (False, True)]

    def ties(self, cells: Cells, items: Sequence[Cells]) -> bool:
        share = PRODUCT_TOLERANCE * ("*" in self.text)
        return any(abs(a - b) <= TOLERANCE + share * abs(b) for a, b in self.gaps(cells, items))

    def lacks_a_part(self, cells: Cells, items: Sequence[Cells]) -> bool:
        """A blank discount or charge is no missing part: most documents have none."""
        is_blank = any(cells[name].value is None and not _is_adjustment(name) for name in self.names if name in cells)
        return is_blank or not (items or cells.keys() >= set(self.names))

    def is_adjusted(self, cells: Cells, items: Sequence[Cells]) -> bool:
        """Whether checked cells have a gap in this sum, which something else on their page must have explained."""
        is_doubted = any(cells[name].doubt or cells[name].by_user for name in self.names if name in cells)
        return not (self.is_per_item or is_doubted or self.lacks_a_part(cells, items) or self.ties(cells, items))


def usual_sums(fields: Sequence[Field]) -> list[str]:
    """Those that the fields' names call for."""
    numbers = [field for field in fields if field.type == "number" and _NO_AMOUNT.isdisjoint(words_in(field.name))]
    names = [field.name for field in numbers if not field.of_item]
    added = "".join(f" {'-' if _DISCOUNT.search(name) else '+'} {name}" for name in filter(_is_adjustment, names))
    net, tax, total = (
        [name for name in names if role_of(name) == role and not _is_adjustment(name)]
        for role in ("net", "tax", "total")
    )
    total = ["total"] if "total" in total else total  # and not the balance that is due after a deposit
    amounts = [field.name for field in numbers if field.of_item and re.search("amount|total", field.name.lower())]
    sums = [f"{net[0]}{added} + {' + '.join(tax)} = {total[0]}"] if len(net) == len(total) == 1 and tax else []
    sums += [f"sum({amounts[0]}) = {net[0]}"] if len(amounts) == len(net) == 1 else []
    return [text for text in sums if all(name.isidentifier() for name in re.findall(r"\w+", text))]


def tied(cells: Cells, items: Sequence[Cells], sums: Sequence[Sum], printed: Printed) -> tuple[Cells, list[Cells]]:
    """The document's cells and its items', with every one marked that is part of a sum which does not tie."""
    cells, *items = ({name: cell.but(untied=None) for name, cell in row.items()} for row in (cells, *items))
    for rule in sums:
        for rows in ([cells, item] for item in items) if rule.is_per_item else [[cells, *items]]:
            scope = cells | rows[-1] if rule.is_per_item else cells
            if why := _why_untied(rule, scope, items, printed):
                for row in rows:
                    row |= {name: row[name].but(untied=why) for name in rule.names if name in row}
    return cells, items


def with_totals_checked(cells: Cells, fields: Sequence[Field], printed: Printed) -> Cells:
    """Marks a total that the page adds something to, or where the page calls only another amount its total."""
    checked = dict(cells)
    for name in (field.name for field in fields if field.type == "number" and role_of(field.name) == "total"):
        if (cell := cells.get(name)) and not cell.problem:
            if line := _later_total(cell, printed):
                checked[name] = cell.but(problem=f"It may be a subtotal: the amounts below it lead to “{line}”.")
            elif line := _other_total(cell, printed):
                checked[name] = cell.but(problem=f"It is not printed as a total, and the page has “{line}”.")
    return checked


def _is_adjustment(name: str) -> bool:
    """`total_discount` is one, and `net_after_discount` or `total_with_shipping` is not."""
    rest = [word for word in words_in(name) if not _ADJUSTMENT.search(word)]
    return len(rest) < len(words_in(name)) and (rest == ["total"] or role_of(" ".join(rest)) is None)


def _why_untied(rule: Sum, cells: Cells, items: Sequence[Cells], printed: Printed) -> str | None:
    blanks = [cells[name] for name in rule.names if name in cells and cells[name].value is None]
    if rule.ties(cells, items) or any(cell.problem for cell in blanks):
        return None
    left, right = rule.gaps(cells, items)[0]
    if rule.lacks_a_part(cells, items):  # Fair, unless the page prints the very amount that is missing.
        sizes = (number.size or 0 for number in printed.numbers_in(printed.text))
        if not (left and right and any(abs(size - abs(left - right)) <= TOLERANCE for size in sizes)):
            return None
    elif not rule.is_per_item:
        adjustments = _adjustments(rule, cells, items, printed)
        if any(_can_make(b - a, adjustments) for a, b in rule.gaps(cells, items)):
            return None
    return f"{rule.text} does not tie: {format_number(round(left, 6))} against {format_number(round(right, 6))}."


def _adjustments(rule: Sum, cells: Cells, items: Sequence[Cells], printed: Printed) -> list[float]:
    """The discounts and charges that may explain a gap in the sum.

    Those are any that are printed between its parts and have no field in it, and any that it counts although they are
    printed elsewhere: a discount above the net amount has been taken off already.
    """
    own = {name: cells[name] for name in rule.names if name in cells}
    parts = [cell.at for name, cell in own.items() if cell.at is not None and not _is_adjustment(name)]
    lines = [item[name].at for item in items for name in rule.names if name in item]
    parts += sorted(at for at in lines if at is not None)[-1:]
    span, places = range(min(parts, default=0), max(parts, default=0) + 1), {*parts, *(c.at for c in own.values())}
    asked = {_kind(name.replace("_", " ")) for name in own if _is_adjustment(name)}
    between = (amount for at in span if at not in places for amount in _amounts(printed, at))
    known = _NO_ITEM if lines else _ADJUSTMENT  # Under the last item, a service or a fee may be one that was skipped.
    return [
        *(size for caption, size in between if known.search(caption) and _kind(caption) not in asked),
        *(abs(cell.value) for cell in own.values() if isinstance(cell.value, float) and cell.at not in {None, *span}),
    ]


def _kind(caption: str) -> str | None:
    """Which adjustment the words name, if any."""
    return found[0].casefold() if (found := _ADJUSTMENT.search(caption)) else None


def _later_total(cell: Reading, printed: Printed) -> str | None:
    if cell.at is None or not isinstance(cell.value, int | float):
        return None
    start, passed = (cell.start or 0) + 1, list[tuple[str, float]]()
    is_called_net = role_of(caption_of(cell, printed)) == "net"
    for at in range(cell.at, min(cell.at + LINES_BELOW, len(printed.lines))):
        for caption, size in _amounts(printed, at, start if at == cell.at else 0):
            gap = size - abs(cell.value)
            # What is left to pay after a payment is lower too, and is no total.
            sizes = [
                each
                for words, each in passed
                if gap > 0 or _ADJUSTMENT.search(words) or (is_called_net and role_of(words) == "tax")
            ]
            if abs(gap) > 0.005 and role_of(caption) == "total" and _can_make(gap, sizes):
                return " ".join(printed.lines[at].text.split())
            passed.append((caption, size))
    return None


def _other_total(cell: Reading, printed: Printed) -> str | None:
    """The cash that was handed over, say, is printed right beside the total."""
    if cell.at is None or not isinstance(cell.value, int | float):
        return None
    near = range(max(cell.at - LINES_BELOW, 0), min(cell.at + LINES_BELOW, len(printed.lines)))
    totals = {size: at for at in near for caption, size in _amounts(printed, at) if role_of(caption) == "total"}
    if not totals or any(abs(size - abs(cell.value)) < 0.005 for size in totals):
        return None
    return " ".join(printed.lines[totals[max(totals)]].text.split())


def _amounts(printed: Printed, at: int, start: int = 0) -> Iterator[tuple[str, float]]:
    """The caption and the size of each amount on that line."""
    for number in printed.numbers_in(printed.lines[at].text):
        if number.size and number.start >= start and number.unit != "%":
            yield printed.caption(at, number.start), number.size


def _can_make(gap: float, sizes: Sequence[float]) -> bool:
    """Whether a few of those amounts, each added or taken off, come to the gap."""
    return any(
        abs(sum(sign * size for sign, size in zip(signs, some, strict=True)) - gap) < 0.005
        for count in range(1, MOST_ADDED + 1)
        for some in combinations(sizes[:10], count)
        for signs in product((1, -1), repeat=count)
    )
