"""A document as lines, split into sections that each fit one request."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from textwrap import wrap
from typing import NamedTuple

from agent.core.display.fences import without_closing_tags
from agent.core.records import Passage
from agent.tools.batches import PICTURE_TOKENS

LONGEST_LINE = 400  # characters
LINE_TOKENS = 5  # for its number and its end


class Line(NamedTuple):
    page: int
    text: str
    from_pixels: bool


@dataclass(frozen=True)
class Section:
    """Some of a document's lines. Those of the pages in `pictures` are not sent as text."""

    lines: Sequence[Line]  # all the document's
    span: range
    pictures: tuple[int, ...] = ()

    @property
    def pages(self) -> list[int]:
        return list(dict.fromkeys(self.lines[at].page for at in self.span))

    def text(self, *, numbered: bool) -> str:
        """The section as the model sees it, fenced as data."""
        pages = []
        for page, places in groupby(self.span, lambda at: self.lines[at].page):
            lines = (f"L{at + 1}: " * numbered + without_closing_tags(self.lines[at].text) for at in places)
            body = "[Attached as a picture.]" if page in self.pictures else "\n".join(lines)
            pages.append(f"<page number={page}>\n{body}\n</page>")
        return "\n".join(pages)


def lines_of(passages: Iterable[Passage]) -> list[Line]:
    """The pages' lines. A page with no text has one that is empty, so that it can still go as a picture."""
    return [
        Line(passage.page, piece, passage.read_by != "text")
        for passage in passages
        for line in passage.text.splitlines() or [""]
        for piece in (wrap(line, LONGEST_LINE) if len(line) > LONGEST_LINE else [line])
    ]


def sections_of(
    lines: Sequence[Line], room: int, count: Callable[[str], int], *, sees: bool = False, starts: Collection[int] = ()
) -> list[Section]:
    """Sections of at most `room` tokens, which end with a page unless that is too long by itself.

    With `sees`, scans go as pictures. A section that is half full ends before any page in `starts`.
    """
    sections, first, used, pictures = [], 0, 0, list[int]()
    for page, group in groupby(range(len(lines)), lambda at: lines[at].page):
        places = list(group)
        is_picture = sees and lines[places[0]].from_pixels
        sizes = [PICTURE_TOKENS] if is_picture else [count(lines[at].text) + LINE_TOKENS for at in places]
        for at, size in zip(places, sizes, strict=False):
            is_top = at == places[0]
            is_full = used + (sum(sizes) if is_top else size) > room or (is_top and page in starts and used > room / 2)
            if used and is_full:
                sections.append(Section(lines, range(first, at), tuple(pictures)))
                first, used, pictures = at, 0, []
            used += size
        pictures += [page] * is_picture
    return [*sections, Section(lines, range(first, len(lines)), tuple(pictures))]
