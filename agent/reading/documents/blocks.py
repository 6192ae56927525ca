"""The tables on one page, as grids of text."""

from bisect import bisect
from dataclasses import dataclass

from agent.reading.documents.words import Sheet, Word, lines_of, spelled


@dataclass(frozen=True)
class Block:
    page: int
    number: int
    rows: list[list[str]]


def blocks_on(page: int, sheet: Sheet, rulings: list[list[list[float]]]) -> list[Block]:
    blocks = []
    for number, (xs, ys) in enumerate(rulings, 1):
        cells: list[list[list[Word]]] = [[[] for _ in xs[1:]] for _ in ys[1:]]
        for word in sheet.words:
            if xs[0] <= word.x < xs[-1] and ys[0] <= word.y < ys[-1]:
                cells[bisect(ys, word.y) - 1][bisect(xs, word.x) - 1].append(word)
        blocks.append(Block(page, number, [[" ".join(map(spelled, lines_of(c))) for c in row] for row in cells]))
    return blocks
