"""Finds what changed between two versions of a document, however their lines and pages fall."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from agent.core.notation.number_cells import is_figure
from agent.core.records import Passage
from agent.reading.documents.highlights import ALIKE

EDGE_LINES = 3  # of a page, in which running heads and feet stand
NEAR = 20  # sentences, among which one's counterpart is looked for
ALIKE_ENOUGH = 60  # percent, for two sentences to be versions of one

_PAGE_NUMBER = re.compile(
    r"\b(?:page|seite|página) (\d{1,4})(?: ?(?:of|/|von|de|sur) ?\d+)?|^[-– ]*(\d{1,4})[-– ]*$", re.I
)
_SENTENCE_END = re.compile(r"[^\W\d]{2}[.!?;]['\")]*$|[\d%)][.;]$|[。！？]$")
_WORD = re.compile(r"(\s*)([\u3000-\u30ff\u3400-\u9fff]|[^\s\u3000-\u30ff\u3400-\u9fff]+)")
_CENTS = re.compile(r"\d[.,]\d\d(?![.,]?\d)")  # A line with an amount is an entry, however often it recurs.
_BULLETS = "•◦▪●\uf0b7\uf0a7"


class _Word(NamedTuple):
    key: str  # by which it is compared
    text: str  # with the space before it
    page: int
    opens: bool  # a sentence, a heading or a table's row


class Difference(NamedTuple):
    """A passage as each version has it. Where one lacks it, that has no text, and the page where it would stand."""

    old: Passage
    new: Passage
    figures: list[tuple[str, str]]  # each that changed, before and after
    is_moved: bool = False


def differences(old: Sequence[Passage], new: Sequence[Passage]) -> list[Difference]:
    """The sentences and rows that differ, in order. Page numbers and running heads do not count."""
    before, after = _words(old), _words(new)
    changed = [pair for stretch in _changed_stretches(before, after) for pair in _passages(before, after, *stretch)]
    changed = [
        pair
        for one, other in changed
        if _letters(before[one]) != _letters(after[other])
        for pair in _by_page(before, after, one, other)
    ]
    removed: dict[str, list[slice]] = {}
    for one, other in changed:
        if not after[other]:
            removed.setdefault(_letters(before[one]), []).append(one)
    moved = {
        other.start: places.pop(0)
        for one, other in changed
        if not before[one] and (places := removed.get(_letters(after[other])))
    }
    gone = {one.start for one in moved.values()}
    found = []
    for one, other in changed:
        if not before[one] and other.start in moved:
            found.append(Difference(_passage(old, before, moved[other.start]), _passage(new, after, other), [], True))
        elif after[other] or one.start not in gone:
            figures = _changed_figures(before[one], after[other])
            found.append(Difference(_passage(old, before, one), _passage(new, after, other), figures))
    return found


def _words(pages: Sequence[Passage]) -> list[_Word]:
    words: list[_Word] = []
    for page, lines in zip(pages, _without_running_heads(pages), strict=True):
        longest = max(map(len, lines), default=0)
        for above, line in pairwise(["", *lines]):
            is_short = 0 < len(above) < 0.7 * longest or len(above) > 150  # and so not wrapped
            starts = line[0] in _BULLETS or "  " in line or "  " in above or (is_short and not line[0].islower())
            for n, (space, text) in enumerate(_WORD.findall(line.lstrip(_BULLETS))):
                opens = (starts and not n) or not words or (_ends_sentence(words[-1]) and not text[0].islower())
                key = text if text.isascii() else unicodedata.normalize("NFKC", text).translate(ALIKE)
                words.append(_Word(key, (space if n else "\n" if starts else " ") + text, page.page, opens))
    return words


def _ends_sentence(word: _Word) -> bool:
    """Whether a word does, and is not a clause's number, such as "4.2."."""
    return bool(_SENTENCE_END.search(word.text)) and not (word.opens and is_figure(word.key))


def _without_running_heads(pages: Sequence[Passage]) -> Iterator[list[str]]:
    """Each page's lines. One that stands at the edge of most pages is kept only once, and a page's number never."""

    def edges(page: Passage, lines: list[str]) -> dict[int, str]:
        def offset(found: re.Match[str]) -> str:
            return f"\0{int(found[1] or found[2]) - page.page}"  # which is the same on every page, for a page's number

        places = (
            n for n in range(len(lines)) if min(n, len(lines) - 1 - n) < EDGE_LINES and not _CENTS.search(lines[n])
        )
        return {n: f"{2 * n < len(lines)}{_PAGE_NUMBER.sub(offset, lines[n])}" for n in places}

    texts = [page.text.split("\n") for page in pages]
    found = list(map(edges, pages, texts))
    counts, seen = Counter(key for each in found for key in set(each.values())), set()
    for lines, keys in zip(texts, found, strict=True):
        for n, key in keys.items():
            is_running = counts[key] >= 2 and 2 * counts[key] > len(pages)
            if is_running or re.search(r"\x000(?!\d)", key):
                lines[n] = "" if key in seen else _PAGE_NUMBER.sub("", lines[n]).strip()
                seen.add(key)
        yield list(filter(None, lines))


def _changed_stretches(old: list[_Word], new: list[_Word]) -> Iterator[tuple[slice, slice]]:
    """The words between the sentences that both versions have. Whole sentences are far quicker to align."""
    from rapidfuzz.distance import Indel, Levenshtein

    starts = [[*(n for n, word in enumerate(words) if word.opens), len(words)] for words in (old, new)]
    one, other = ([_letters(words[a:b]) for a, b in pairwise(at)] for words, at in zip((old, new), starts, strict=True))
    align = Indel if len(one) * len(other) < 10**9 else Levenshtein  # which is rougher, but needs little memory
    for is_equal, group in groupby(align.opcodes(one, other), lambda edit: edit.tag == "equal"):
        if not is_equal:
            first, last = (edits := list(group))[0], edits[-1]
            yield (
                slice(starts[0][first.src_start], starts[0][last.src_end]),
                slice(starts[1][first.dest_start], starts[1][last.dest_end]),
            )


def _passages(old: list[_Word], new: list[_Word], one: slice, other: slice) -> Iterator[tuple[slice, slice]]:
    """Parts a changed stretch into pairs of sentences, and the sentences that only one version has."""
    from rapidfuzz import fuzz, process

    if _letters(old[one]) == _letters(new[other]):
        return
    before, after = _sentences(old, one), _sentences(new, other)
    texts = [_text(new[each]) for each in after]
    at, used = one.start, 0
    for n, sentence in enumerate(before):
        text, near = _text(old[sentence]), texts[used : used + NEAR]
        best = process.extractOne(text, near, scorer=fuzz.ratio, score_cutoff=ALIKE_ENOUGH)
        rivals = (fuzz.ratio(_text(old[each]), best[0]) > best[1] for each in before[n + 1 : n + NEAR] if best)
        if best and not any(rivals):
            match = after[used + best[2]]
            yield from _unpaired(old, new, slice(at, sentence.start), slice(after[used].start, match.start))
            yield sentence, match
            at, used = sentence.stop, used + best[2] + 1
    yield from _unpaired(
        old, new, slice(at, one.stop), slice(after[used].start if after[used:] else other.stop, other.stop)
    )


def _unpaired(old: list[_Word], new: list[_Word], one: slice, other: slice) -> Iterator[tuple[slice, slice]]:
    yield from ((each, slice(other.start, other.start)) for each in _sentences(old, one))
    yield from ((slice(one.stop, one.stop), each) for each in _sentences(new, other))


def _by_page(old: list[_Word], new: list[_Word], one: slice, other: slice) -> Iterator[tuple[slice, slice]]:
    """Parts a pair of sentences where either turns a page, so that each change is given on the page that prints it."""
    from rapidfuzz.distance import Levenshtein

    before, after = old[one], new[other]
    turns = [[n for n in range(1, len(words)) if words[n].page != words[n - 1].page] for words in (before, after)]
    cuts = {(0, 0), (len(before), len(after))}
    for edit in Levenshtein.opcodes(*([word.key for word in words] for words in (before, after))) if any(turns) else ():
        a, b = edit.src_start, edit.dest_start
        cuts |= {(n, min(b + n - a, edit.dest_end)) for n in turns[0] if a <= n < edit.src_end}
        cuts |= {(min(a + n - b, edit.src_end), n) for n in turns[1] if b <= n < edit.dest_end}
    for (a, b), (c, d) in pairwise(sorted(cuts)):
        if _letters(before[a:c]) != _letters(after[b:d]):
            yield slice(one.start + a, one.start + c), slice(other.start + b, other.start + d)


def _sentences(words: list[_Word], stretch: slice) -> list[slice]:
    starts = [n for n in range(stretch.start, stretch.stop) if words[n].opens or n == stretch.start]
    return [slice(*ends) for ends in pairwise([*starts, stretch.stop])]


def _letters(words: list[_Word]) -> str:
    """The words as they are compared: a hyphen that parts one at a line's end is no change."""
    return re.sub(r"(?<=[^\W\d])- ?(?=[^\W\d])", "", " ".join(word.key for word in words))


def _text(words: list[_Word]) -> str:
    return "".join(word.text for word in words).strip()


def _passage(pages: Sequence[Passage], words: list[_Word], place: slice) -> Passage:
    """Those words, on their page."""
    near = words[place] or words[max(place.start - 1, 0) : place.start + 1]
    return pages[near[0].page - 1 if near else 0].but(text=_text(words[place]))


def _changed_figures(old: list[_Word], new: list[_Word]) -> list[tuple[str, str]]:
    """Each figure that stands where another did."""
    from rapidfuzz.distance import Levenshtein

    one, other = ([word.key.strip(".,;:") for word in words] for words in (old, new))
    pairs = (
        (one[edit.src_pos], other[edit.dest_pos]) for edit in Levenshtein.editops(one, other) if edit.tag == "replace"
    )
    return [pair for pair in pairs if all(re.search(r"\d", text) for text in pair)]
