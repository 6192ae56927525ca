"""Finds values that are printed where the model says, but belong to another field or another item."""

from collections.abc import Sequence
from itertools import combinations

from agent.core.records.reviews import Field, Reading
from agent.tools.extraction.fields import role_of, words_in
from agent.tools.extraction.printed import Printed

Cells = dict[str, Reading]


def with_swapped_fields(cells: Cells, fields: Sequence[Field], printed: Printed) -> Cells:
    """Marks two values of one type if the caption of each fits the other's name better than its own."""
    captions = {field.name: caption_of(cells[field.name], printed, of_item=field.of_item) for field in fields}
    marked = dict(cells)
    for one, other in combinations((field for field in fields if captions[field.name]), 2):
        pairs = [(one, other), (other, one)]
        if one.type == other.type and all(_fit(a, captions[b.name]) > _fit(a, captions[a.name]) for a, b in pairs):
            for a, b in pairs:
                problem = f"It is printed as “{captions[a.name].strip()}”, so it may be swapped with {b.name}."
                marked[a.name] = cells[a.name].but(problem=problem, is_ambiguous=False)
    return marked


def with_strays(items: Sequence[Cells], fields: Sequence[Field]) -> list[Cells]:
    """Marks an item's number that stands on the line where another item begins."""
    starts = [item[fields[0].name].at for item in items]
    taken, numbers = set(starts) - {None}, {field.name for field in fields if field.type == "number"}

    def checked(name: str, cell: Reading, start: int | None) -> Reading:
        is_stray = name in numbers and start is not None and cell.at != start and cell.at in taken
        return cell.but(problem="It is printed on another item's line.") if is_stray else cell

    return [
        {name: checked(name, cell, start) for name, cell in item.items()}
        for item, start in zip(items, starts, strict=True)
    ]


def caption_of(cell: Reading, printed: Printed, *, of_item: bool = False) -> str:
    start = (cell.line or "").rfind(cell.words or "") if cell.start is None else cell.start
    if cell.at is None or start < 0:
        return ""
    return printed.heading(cell.at, start) if of_item else printed.caption(cell.at, start)


def _fit(field: Field, caption: str) -> float:
    """The share of their words that a field's name and a caption have in common. VAT is tax, and a subtotal net."""
    name, words = (
        {role} if field.type == "number" and (role := role_of(text, of_item=field.of_item)) else set(words_in(text))
        for text in (field.name, caption)
    )
    return len(name & words) / (len(name | words) or 1)
