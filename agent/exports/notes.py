"""A figure's footnote in plain words, for a reader who has seen neither Footnote nor any code."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from agent.core.display import markup
from agent.core.display.columns import heading
from agent.core.display.workings import files_text, place, sentence, value_text
from agent.core.records import Figure, Source, Working
from agent.core.records.workings import COUNT
from agent.exports.document import Note
from agent.exports.prose import printable

MOST_PARTS = 4
ALARMS = {
    "unsourced": "Unsourced: this figure could not be traced to the data.",
    "unchecked": "Not checked: this figure could not be tied to one source.",
}
GIVEN = "An assumption of the analysis, not a figure from the data."
# The workings' own terms, as that reader would put them.
PLAINER = {
    r"the rows that the code picked": "a selection of rows",
    r"a number in the code": "an assumed number",
    r"the result of step \d+": "an intermediate table",
}
_MACHINERY = re.compile(r"(?i)\b(?:step|code|model|OCR|formula|df|stack)s?\b|^Line \d+:|\w\(\)")
_RENAMING = re.compile(r"\(relabelled\)$|\+ \W+ \+")  # of a label, which is no arithmetic
_REMARK = re.compile(r"The (?:highest|lowest) of |Rounded from |Ran on ")


def note_on(
    figure: Figure, number: int, working: Working | None, origin: str, *, is_named_by_code: bool = False
) -> Note:
    """`origin` names the files behind the figure's step."""
    state, where = markup.state(figure), _place(figure, working) or origin
    if state in ALARMS:
        is_helpful = figure.problem and is_plain(figure.problem) and not (figure.is_unchecked or is_named_by_code)
        problem = figure.problem if is_helpful else ""
        text, where = f"{ALARMS[state]} {problem}", ""
    elif state == "given":
        text, where = GIVEN, "an assumption"
    elif figure.page is not None:
        line = f": “{' '.join(figure.line.split())}”" if figure.line else "."
        text = f"{where}{', read from a picture' * figure.from_pixels}{line}"
    elif working:
        text = in_words(working) + (f" From {where}." if where and not any(_places(working)) else "")
    else:
        text = f"{_fact(figure, is_named_by_code)}{f', from {where}' if where else ''}."
    return Note(number, figure, working, printable(text.strip()), printable(where), markup.ALARMS.get(state, ""))


def with_pages(working: Working, pages: Mapping[str, Sequence[int]]) -> Working:
    """The working with each document's table placed on its pages, since a row's number alone would not find it."""

    def placed(source: Source) -> Source:
        if not (source.file and (own := pages.get(source.table))):
            return source
        span = f"pages {own[0]}–{own[-1]}" if own[1:] else f"page {own[0]}"
        return source.but(file=f"{source.file} ({span})")

    parts = [with_pages(part, pages) for part in working.parts]
    return working.but(sources=list(map(placed, working.sources)), parts=parts)


def in_words(working: Working) -> str:
    """Such as "12 ÷ 40. Here 12 is the count of 12 rows of claims.csv, where line is Travel; 40 is the…"."""
    parts = list(_parts(working))
    rows = {_sentence(part).removeprefix(part.label) if part.label != COUNT and part.sources else "" for part in parts}
    if not parts:
        is_exact = working.sources and working.label != COUNT
        text = _sentence(working) + (f": {value_text(working.value)}" if is_exact else "")
    elif len(rows) == 1 and all(rows) and 1 < len(parts) <= MOST_PARTS and not working.sources:
        text = f"{working.label}: {' and '.join(f'the {part.label}' for part in parts)},{rows.pop()}"
    else:
        told = parts[: MOST_PARTS if parts[MOST_PARTS + 1 :] else None]
        clauses = [f"{value_text(part.value)} is {'the ' * bool(part.sources)}{_sentence(part)}" for part in told]
        if rest := parts[len(told) :]:
            places = listed(each for part in rest for each in _places(part))
            clauses.append(f"the other {len(rest):,} values come from {places or 'the same data'}")
        text = f"{_sentence(working)}. Here {'; '.join(clauses)}"
    for note in dict.fromkeys(note for each in (working, *parts[:MOST_PARTS]) for note in each.notes):
        name, is_definition, meaning = note.partition(" = ")
        if is_definition and name in text and not _RENAMING.search(meaning):
            text += f". {heading(name)} is {meaning}"
        elif _REMARK.match(note):
            text += f". {note}"
        text = text.removesuffix(".")
    return in_plain_words(f"{text}.")


def _sentence(working: Working) -> str:
    """One row is known by its number, so how it was found is left out."""
    if working.sources and working.sources[0].row_count == 1 and working.sources[0].rows and working.label != COUNT:
        working = working.but(sources=[working.sources[0].but(filters=[])])
    return sentence(working)


def in_plain_words(text: str) -> str:
    for term, plainer in PLAINER.items():
        text = re.sub(f"(?i){term}", plainer, text)
    return text[:1].upper() + text[1:]


def listed(names: Iterable[str]) -> str:
    """Those files or pages, each once."""
    return files_text(list(dict.fromkeys(names)))


def is_plain(message: str) -> bool:
    """Whether it makes sense to someone who knows nothing of steps, code or models."""
    return not _MACHINERY.search(message)


def _parts(working: Working) -> Iterator[Working]:
    for part in working.parts:
        yield part
        yield from _parts(part)


def _places(working: Working) -> Iterator[str]:
    sources = (source for each in (working, *_parts(working)) for source in each.sources)
    return (place(source) for source in sources if not source.table.startswith("step_"))


def _place(figure: Figure, working: Working | None) -> str:
    if figure.page is not None:
        return f"{figure.file}, page {figure.page}"
    pages = [f"{each.file}, page {each.page}" for each in figure.operands if each.page]
    return listed(sorted([*(_places(working) if working else ()), *pages])) or figure.file or ""


def _fact(figure: Figure, is_named_by_code: bool) -> str:
    """The value under its label, unless that is code, as a formula's may be too."""
    is_code = is_named_by_code or re.search(r"[\[\](){}]|\w\.\w", figure.label or "")
    label = "" if is_code else (figure.label or "").replace(" · ", ", ")
    return f"{heading(label) or 'Calculated'}: {value_text(figure.value if figure.value is not None else figure.text)}"
