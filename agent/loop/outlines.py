"""The outlines of long documents, from which the model can go straight to the right pages."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from agent.core.display.fences import without_closing_tags
from agent.core.errors import FootnoteError
from agent.loop.tokens import within
from agent.tools import LONG_DOCUMENT_PAGES, Workspace

MOST_DOCUMENTS = 4
FEWEST_HEADINGS = 4
OUTLINE_CHARACTERS = 3000

Heading = tuple[int, str, int]  # its level, words and page


def describe_outlines(workspace: Workspace, tokens: int) -> str:
    """Those of the longest documents that the prompt does not hold whole, in about that many tokens."""
    given = {page.file for page in workspace.given_pages}
    long = [file for file in workspace.files if file.page_count >= LONG_DOCUMENT_PAGES and file.name not in given]
    long, parts = sorted(long, key=lambda file: -file.page_count)[:MOST_DOCUMENTS], []
    for file in long:
        with suppress(FootnoteError):  # A step that reads it will give the reason.
            headings = workspace.document(file).outline()
            if text := within(tokens // len(long), partial(_listed, headings), OUTLINE_CHARACTERS):
                parts.append(f"\n\n<outline file={file.name!r}>\n{without_closing_tags(text)}\n</outline>")
    return "".join(parts)


def _listed(headings: Sequence[Heading], characters: int) -> str:
    """The lowest levels give way first, and then every other heading, so that the outline still spans the whole."""
    lines = [(level, f"{' ' * (level - 1)}{title} (p. {page})\n") for level, title, page in headings]
    while sum(len(line) for _, line in lines) > characters:
        deepest = max(level for level, _ in lines)
        higher = [each for each in lines if each[0] < deepest]
        lines = higher if len(higher) >= FEWEST_HEADINGS else lines[:-1:2]
    return "".join(line for _, line in lines).rstrip()
