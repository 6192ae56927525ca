"""What every export is made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agent.core.records import Figure, File, SavedConversation, Source, Step, TableFile, Working

if TYPE_CHECKING:
    import pyarrow as pa

    from agent.exports.outline import Outline

CitedCells = dict[tuple[int | None, int], set[tuple[int, int]]]  # rows and columns, by step and grid


@dataclass(frozen=True)
class RowsUsed:
    """The rows behind a value: their numbers in the file, and then only the columns that it used."""

    table: "pa.Table"
    marked: str | None  # the one that was summed or picked


@dataclass(frozen=True)
class ExportContent:
    saved: SavedConversation
    tables: Mapping[str, TableFile]  # the input tables that the steps read, by the name that code uses
    df: str | None  # which of them is `df`
    results: Mapping[str, Path]  # the steps' whole result tables, by the name that code uses
    picture: Callable[[Figure], bytes]  # a JPEG of the cited page, with the words highlighted
    earlier_steps: Sequence[Step] = ()  # of answers left out, which those exported cite or build on
    outline: "Outline | None" = None  # with none, every answer as it was given
    workings: Callable[[Sequence[Figure]], Sequence[Working | None]] = lambda figures: [None] * len(figures)
    files_behind: Callable[[Step], Sequence[File]] = lambda step: ()
    rows: Callable[[Working, Source], RowsUsed] | None = None  # only if the user asked for them

    @property
    def steps(self) -> list[Step]:
        """Every step, in the order in which they ran."""
        own = (step for run in self.saved.runs for step in run.steps)
        return sorted([*self.earlier_steps, *own], key=lambda step: step.number)


def name_in_step(stack: str, step: Step) -> str:
    """Its name among `tables`, if files have joined or left the stack since that step."""
    return f"{stack}_in_step_{step.number}"
