"""The model's citations: `$1.2M[#3.7b]` is line 7 of step 3, column b, and `12%[=#3.7/#3.8-1]` is a formula.

Pages are numbered as lines are: `#2.1` is the first page that step 2 gave, and `#0.1` the first in the prompt.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_lowercase

from agent.core.notation.numbers import DIGIT_RUN
from agent.core.records import Step

ADDRESS = re.compile(
    r"#(?P<step>\d{1,9})\.(?P<line>\d{1,5})(?P<column>[a-z]{1,2}\b)?(?:\((?P<printed>[^\s()]{1,30})\))?"
)
_CITATION = re.compile(r"[ \u00a0]?\[\^?(#\d[^\[\]\n]{0,2000}|= ?[^\[\]\n#]{0,40}#\d[^\[\]\n]{0,2000})\]")
_UNFINISHED = re.compile(r" ?\[(?:[#=][^\[\]\n]{0,2000})?\Z")
_MARKUP = re.compile(r"[\\*`|<]|\$(?=\$)|(?<![^\W_])_|_(?![^\W_])|(?<=\[)[#=^]")
_OPENING = re.compile(r"(?m)^ *(?:[#>]|(?P<item>[-+]|\d+[.)])(?= ))")


@dataclass(frozen=True)
class Address:
    step: int
    line: int
    column: int | None = None
    printed: str | None = None  # which of a page's numbers is meant

    @classmethod
    def of(cls, found: re.Match[str]) -> "Address":
        column = next((at for at in range(702) if column_letter(at) == found["column"]), None) if found[3] else None
        return cls(int(found["step"]), int(found["line"]), column, found["printed"])

    def __str__(self) -> str:
        return f"#{self.step}.{self.line}"


def column_letter(column: int) -> str:
    return ("", *ascii_lowercase)[column // 26 % 27] + ascii_lowercase[column % 26]


def split_citations(answer: str) -> tuple[str, list[tuple[int, str]]]:
    """The answer without its citations, and each of them with the place where it stood."""
    text, citations, done = "", [], 0
    for found in _CITATION.finditer(answer):
        text += answer[done : found.start()]
        citations.append((len(text), found[1]))
        done = found.end()
    return text + answer[done:], citations


def without_citations(answer: str) -> str:
    return split_citations(answer)[0]


def draft_to_show(draft: str) -> str:
    """An answer that is still arriving, which may end in half a citation, as the user sees it."""
    return _UNFINISHED.sub("", without_citations(draft))


def addresses_in(citation: str) -> Iterator[Address]:
    return map(Address.of, ADDRESS.finditer(citation))


def filled_answer(step: Step) -> str:
    """A step's `answer`, with each filled number cited to its line, and each filled text kept from being Markdown."""
    filled = len(step.grids) - 1
    lines = {row: line for line, (grid, row) in step.rows_shown.items() if grid == filled}
    parts = []
    for part in step.wording:
        text = part.text if part.row is None else _escaped(part.text)
        cited = f"\\g<0>[{Address(step.number, lines[part.row])}]" if part.row in lines else "\\g<0>"
        parts.append(re.sub(DIGIT_RUN, cited, text))
    return "".join(parts).strip()


def _escaped(text: str) -> str:
    """The text, safe from Markdown. Lines that the code joined into a list keep their bullets or numbers."""
    openings = [_OPENING.match(line) for line in text.strip().split("\n")]
    is_list = len(openings) > 1 and all(opening and opening["item"] for opening in openings)
    text = _MARKUP.sub(r"\\\g<0>", text)
    return text if is_list else _OPENING.sub(lambda sign: f"{sign[0][:-1]}\\{sign[0][-1]}", text)
