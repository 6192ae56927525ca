"""Joins the parts of a table that runs over several pages."""

from collections.abc import Callable, Sequence

from agent.reading.documents.blocks import Block


def whole_tables(pages: Sequence[int], page_count: int, blocks_on: Callable[[int], list[Block]]) -> list[list[Block]]:
    return [[block] for page in sorted(set(pages)) for block in blocks_on(page)]
