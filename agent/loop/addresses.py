"""Puts an address before each line and page that the model reads, so that it can cite them."""

from collections.abc import Callable, Sequence

from agent.core.display.fences import opening_tag
from agent.core.records import Grid, Passage, Step
from agent.footnotes.citations import Address, column_letter
from agent.tools.documents import quoted


def addressed(step: Step) -> str:
    """The step's output with an address on each line that holds a value, and a letter on each column."""
    if step.passages or not (step.ok and (step.grids or step.printed)):
        is_in_notes = step.tool == "summarize_document"  # It gives notes on its pages, and not their text.
        return addressed_pages(step.output, step.number, step.passages, opening_tag if is_in_notes else quoted)
    lines = step.output.split("\n")
    for number, line in enumerate(lines, 1):
        grid, row = step.rows_shown.get(number, (0, None))
        if row == -1:
            lines[number - 1] = _lettered(line, step.grids[grid])
        elif any(map(str.isdecimal, line)) and not line.startswith("Warning: "):
            lines[number - 1] = f"{Address(step.number, number)} {line}"
    return "\n".join(lines)


def addressed_pages(text: str, step: int, passages: Sequence[Passage], shown: Callable[[Passage], str] = quoted) -> str:
    """The text with an address before each passage that it quotes. Several may be from one page."""
    done = ""
    for number, passage in enumerate(passages, 1):
        before, found, after = text.partition(shown(passage))
        if found:
            done, text = f"{done}{before}{Address(step, number)} {found}", after
    return done + text


def _lettered(header: str, grid: Grid) -> str:
    if len(grid.columns) - grid.label_columns < 2:
        return header
    return " | ".join(f"{column_letter(at)}:{name}" for at, name in enumerate(header.split(" | ")))
