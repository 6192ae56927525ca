"""Works out plain formulas that a program saved without results: numbers, cells, + - * /, SUM and ROUND."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

import numpy as np

from agent.reading.tables.formats.sheet_formats import Address, column_of

_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_CELL = re.compile(r"([A-Z]{1,3})([0-9]{1,7})")
_MOST_READ = 5_000_000  # cells, for all of a sheet's formulas together


class _UnknownError(Exception):
    """The formula needs more than is worked out here."""


class _Sheet:
    def __init__(
        self, cells: np.ndarray, rows: Sequence[int], columns: Sequence[int], formulas: Mapping[Address, str]
    ) -> None:
        self.cells, self.formulas, self.left = cells, formulas, _MOST_READ
        self.rows, self.columns = ({old: new for new, old in enumerate(each)} for each in (rows, columns))
        self.results: dict[Address, float | None] = {}

    def result(self, address: Address) -> float | None:
        if address not in self.results:
            self.results[address] = None  # which is what a formula finds if it leads back to itself
            code = self.formulas[address].replace("$", "").replace(":", "@").upper().strip()
            try:
                value = float(f"{self._value(ast.parse(code, mode='eval').body):.15g}")
            except (_UnknownError, SyntaxError, ArithmeticError, RecursionError, MemoryError, ValueError):
                return None
            self.results[address] = value if math.isfinite(value) else None
        return self.results[address]

    def _value(self, node: ast.expr) -> float:
        match node:
            case ast.Constant(int(number) | float(number)):
                return float(number)
            case ast.Name(name) if type(value := self._cell(_address(name)) or 0) in (int, float):
                return float(value)
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._value(operand))
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._value(left), self._value(right))
            case ast.Call(ast.Name("SUM"), parts):
                return math.fsum(map(self._sum, parts))
            case ast.Call(ast.Name("ROUND"), [value_node, places]):
                step = Decimal(1).scaleb(-int(self._value(places)))
                return float(Decimal(f"{self._value(value_node):.15g}").quantize(step, ROUND_HALF_UP))
        raise _UnknownError

    def _sum(self, node: ast.expr) -> float:
        match node:
            case ast.BinOp(ast.Name(first), ast.MatMult(), ast.Name(last)):
                (top, left), (bottom, right) = _address(first), _address(last)
                if top > bottom or left > right:
                    raise _UnknownError
                cells = (self._cell((row, at)) for row in range(top, bottom + 1) for at in range(left, right + 1))
                return math.fsum(cell for cell in cells if type(cell) in (int, float))
        return self._value(node)

    def _cell(self, address: Address) -> Any:
        self.left -= 1
        if self.left < 0 or (address in self.formulas and self.result(address) is None):
            raise _UnknownError
        if address in self.formulas:
            return self.results[address]
        row, column = self.rows.get(address[0]), self.columns.get(address[1])
        return None if row is None or column is None else self.cells[row, column]


def _address(name: str) -> Address:
    if not (found := _CELL.fullmatch(name)):
        raise _UnknownError
    return int(found[2]) - 1, column_of(found[1])


def worked_out(
    cells: np.ndarray, rows: Sequence[int], columns: Sequence[int], formulas: Mapping[Address, str]
) -> dict[Address, float | None]:
    """Each formula's result, or None. `rows` and `columns` say where in the sheet the `cells` lie."""
    sheet = _Sheet(cells, rows, columns, formulas)
    return {address: sheet.result(address) for address in formulas}
