"""The rows that were found to be totals, and those that may be."""

from dataclasses import dataclass, field
from typing import NamedTuple

from agent.reading.tables.structure.arithmetic import Tie
from agent.reading.tables.structure.report import Figures, Line


class Total(NamedTuple):
    """A row that is, or may be, worked out from others."""

    line: Line
    rows: range  # those that it covers
    tie: Tie | None
    expected: Figures  # what they add up to


@dataclass
class Totals:
    found: dict[int, Total] = field(default_factory=dict)  # by row; these leave the table
    doubtful: dict[int, Total] = field(default_factory=dict)  # these stay, unless the user says otherwise
    counted: set[int] = field(default_factory=set)  # rows with a total's or a balance's label that a total adds in
