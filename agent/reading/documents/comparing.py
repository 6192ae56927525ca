"""Finds what changed between two versions of a document."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from agent.core.records import Passage
from agent.reading.documents.sentences import Sentence, Word, key_of, sentences_of

NEAR = 200  # sentences on either side, among which one's counterpart is looked for
ALIKE_ENOUGH = 60  # percent, for two sentences to be versions of one

_Pair = tuple[Sentence | None, Sentence | None]


class Difference(NamedTuple):
    """A passage as each version has it. Where one lacks it, that has no text, and the page where it would stand."""

    old: Passage
    new: Passage
    figures: list[tuple[str, str]]  # each that changed, before and after
    is_moved: bool = False
    is_renumbered: bool = False  # and no more, since a clause was added, removed or moved


class _Stretch(NamedTuple):
    """Sentences that are the same in both versions, or those between two such stretches."""

    old: list[Sentence]
    new: list[Sentence]
    is_same: bool
    pages: tuple[int, int]  # on which it begins


def differences(old: Sequence[Passage], new: Sequence[Passage]) -> list[Difference]:
    """The sentences and rows that differ, in order."""
    before, after = sentences_of(old), sentences_of(new)
    stretches = list(_stretches(before, after))
    changed = [stretch for stretch in stretches if not stretch.is_same]
    moved = _moved(changed)
    gone, labels = set(moved.values()), _own_labels(before) & _own_labels(after)
    pairs = [(stretch, pair) for stretch in stretches for pair in _pairs(stretch, moved, gone, labels)]
    shifts = any(other in moved or not (one and other) for _, (one, other) in pairs)
    amounts = _amounts(before) | _amounts(after)
    found = []
    for stretch, (one, other) in pairs:
        is_renumbered = stretch.is_same and shifts and not amounts & {one, other}
        for was, now in _by_page(one, other, is_whole=other in moved):
            sides = _passage(old, was, stretch.pages[0]), _passage(new, now, stretch.pages[1])
            found.append(Difference(*sides, _changed_figures(was, now), other in moved, is_renumbered))
    return found


def _stretches(old: list[Sentence], new: list[Sentence]) -> Iterator[_Stretch]:
    from rapidfuzz.distance import Indel, Levenshtein

    align = Indel if len(old) * len(new) < 10**9 else Levenshtein  # which is rougher, but needs little memory
    edits = align.opcodes([each.key for each in old], [each.key for each in new])
    for is_same, group in groupby(edits, lambda edit: edit.tag == "equal"):
        first, last = (own := list(group))[0], own[-1]
        one, other = old[first.src_start : last.src_end], new[first.dest_start : last.dest_end]
        if is_same or key_of(_words(*one)) != key_of(_words(*other)):  # or they are only parted differently
            yield _Stretch(one, other, is_same, (_page_at(old, first.src_start), _page_at(new, first.dest_start)))


def _page_at(sentences: list[Sentence], at: int) -> int:
    return sentences[max(at - 1, 0)].words[-1].page if sentences else 1


def _moved(changed: list[_Stretch]) -> dict[Sentence, Sentence]:
    """For each new sentence that stood elsewhere in the old version, that one."""
    left = defaultdict(list)
    for sentence in (sentence for stretch in changed for sentence in stretch.old):
        left[sentence.key].append(sentence)
    return {each: left[each.key].pop(0) for stretch in changed for each in stretch.new if left[each.key]}


def _amounts(sentences: list[Sentence]) -> set[Sentence]:
    """Those that open with a number such as 12.50 which, with no 12.49 to follow, is no clause's."""
    numbers = {each.number for each in sentences}
    dotted = ((each, re.fullmatch(r"(\d+\.)(\d\d)", each.number)) for each in sentences)
    return {each for each, found in dotted if found and f"{found[1]}{int(found[2]) - 1}" not in numbers}


def _own_labels(sentences: list[Sentence]) -> set[str]:
    """The first cells that only one row has, as a product's code is its own and a date is not."""
    return {cell for cell, rows in Counter(each.first_cell for each in sentences).items() if cell and rows == 1}


def _pairs(
    stretch: _Stretch, moved: dict[Sentence, Sentence], gone: Collection[Sentence], labels: Collection[str]
) -> list[_Pair]:
    """The stretch's sentences that changed, each with its counterpart if it has one."""
    if stretch.is_same:
        return [(one, other) for one, other in zip(stretch.old, stretch.new, strict=True) if one.number != other.number]
    old = [each for each in stretch.old if each not in gone]
    was = _counterparts(old, [each for each in stretch.new if each not in moved], labels)
    now, places = {one: other for other, one in was.items()}, {each: n for n, each in enumerate(stretch.new)}
    pairs: list[tuple[float, _Pair]] = [(n, (moved.get(each) or was.get(each), each)) for each, n in places.items()]
    place = -1
    for one in old:  # What was removed goes after what it followed.
        place = places[now[one]] if one in now else place
        pairs += [] if one in now else [(place + 0.5, (one, None))]
    return [pair for _, pair in sorted(pairs, key=lambda each: each[0])]


def _counterparts(old: list[Sentence], new: list[Sentence], labels: Collection[str]) -> dict[Sentence, Sentence]:
    """The old version of each new sentence that has one: the row with its label, or else the most alike."""
    from rapidfuzz import fuzz, process

    labelled = {each.first_cell: each for each in old if each.first_cell in labels}
    found = {each: labelled[each.first_cell] for each in new if each.first_cell in labelled}
    keys, scored = [each.key for each in old], []
    for n, other in enumerate(new):
        start = max(n - NEAR, 0)
        alike = process.extract(other.key, keys[start : n + NEAR], scorer=fuzz.ratio, score_cutoff=ALIKE_ENOUGH)
        scored += [(score, old[start + at], other) for _, score, at in alike]
    taken = set(found.values())
    for _, one, other in sorted(scored, key=lambda each: -each[0]):
        if one not in taken and other not in found and not (one.first_cell in labels or other.first_cell in labels):
            found[other] = one
            taken.add(one)
    return found


def _by_page(
    one: Sentence | None, other: Sentence | None, *, is_whole: bool
) -> Iterator[tuple[list[Word], list[Word]]]:
    """Parts a pair where either turns a page, so that each change is given on the page that prints it."""
    from rapidfuzz.distance import Levenshtein

    before, after = (_words(each) if each else [] for each in (one, other))
    turns = [[n for n in range(1, len(words)) if words[n].page != words[n - 1].page] for words in (before, after)]
    if is_whole or not any(turns):
        yield before, after
        return
    cuts = {(0, 0), (len(before), len(after))}
    for edit in Levenshtein.opcodes([word.key for word in before], [word.key for word in after]):
        a, b = edit.src_start, edit.dest_start
        cuts |= {(n, min(b + n - a, edit.dest_end)) for n in turns[0] if a <= n < edit.src_end}
        cuts |= {(min(a + n - b, edit.src_end), n) for n in turns[1] if b <= n < edit.dest_end}
    parts = ((before[a:c], after[b:d]) for (a, b), (c, d) in pairwise(sorted(cuts)))
    yield from ((was, now) for was, now in parts if key_of(was) != key_of(now))


def _words(*sentences: Sentence) -> list[Word]:
    """Their words, each clause's number among them."""
    numbered = (
        [Word(each.number, each.number, each.words[0].page)] * bool(each.number) + each.words for each in sentences
    )
    return [word for words in numbered for word in words]


def _passage(pages: Sequence[Passage], words: list[Word], page_if_none: int) -> Passage:
    page = words[0].page if words else page_if_none
    return pages[page - 1].but(text="".join(word.text for word in words).strip())


def _changed_figures(old: list[Word], new: list[Word]) -> list[tuple[str, str]]:
    """Each figure that stands where another did."""
    from rapidfuzz.distance import Levenshtein

    one, other = ([word.key.strip(".,;:") for word in words] for words in (old, new))
    edits = (edit for edit in Levenshtein.editops(one, other) if edit.tag == "replace")
    pairs = ((one[edit.src_pos], other[edit.dest_pos]) for edit in edits)
    return [pair for pair in pairs if all(re.search(r"\d", text) for text in pair)]
