"""What every export is made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.core.records import Figure, Run, SavedConversation, Step, TableFile, Working

CitedCells = dict[tuple[int | None, int], set[tuple[int, int]]]  # rows and columns, by step and grid


@dataclass(frozen=True)
class ExportContent:
    saved: SavedConversation
    tables: Mapping[str, TableFile]  # the input tables that the steps read, by the name that code uses
    df: str | None  # which of them is `df`
    results: Mapping[str, Path]  # the steps' whole result tables, by the name that code uses
    picture: Callable[[Figure], bytes]  # a JPEG of the cited page, with the words highlighted
    earlier_steps: Sequence[Step] = ()  # of answers left out, which those exported cite or build on
    workings: Callable[[Run], Sequence[Working | None]] = lambda run: [None] * len(run.figures)  # of each figure

    @property
    def steps(self) -> list[Step]:
        """Every step, in the order in which they ran."""
        return [*self.earlier_steps, *(step for run in self.saved.runs for step in run.steps)]

    @property
    def cited_cells(self) -> CitedCells:
        cells: CitedCells = {}
        for figure in (part for run in self.saved.runs for each in run.figures for part in each.with_operands):
            if figure.traced and (cell := figure.cell):
                cells.setdefault((figure.step, cell.grid), set()).add((cell.row, cell.column))
        return cells
