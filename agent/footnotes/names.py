"""Where a sentence names a matrix's rows and columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from agent.footnotes.axes import Axis
from agent.footnotes.claims import Claim
from agent.footnotes.matrices import Matrix
from agent.footnotes.prose import Sentence
from agent.footnotes.words import EVERYDAY, joined, key_of, keys_of, word_set

AND = re.compile(r"\s?(?:,|,?\s?(?:and|or|und|oder|et|y|e|vs\.?|versus|&|/))\s?(?:(?:the|in|for)\s)?")
_LONE_CAPITALISED = re.compile(r"\b[A-Z][a-z]{2,}\b(?! [A-Z&])")
_POINTERS = {"former": -2, "latter": -1}
_ONLY_AS_CAPITALS = word_set("a s % may sat sun wed")
_COUNTING = word_set("top bottom first last step page q")


@dataclass(frozen=True)
class Name:
    start: int
    end: int
    axis: Axis
    labels: frozenset[str]  # several where it is ambiguous: "March" in a result that spans years
    is_everyday: bool = False
    is_partial: bool = False  # only one word of the label


class Names:
    """The longest name wins: "North East" is neither North nor East."""

    def __init__(self, matrix: Matrix, claims: Mapping[Sentence, Sequence[Claim]]) -> None:
        self.matrix, self.claims = matrix, claims
        self._column_keys = {joined(keys_of(name)) for name in matrix.categories}
        self._found: dict[Sentence, list[Name]] = {}

    def of(self, sentence: Sentence, axis: Axis | None = None) -> list[Name]:
        if sentence not in self._found:
            self._found[sentence] = self._search(sentence)
            self._found[sentence] = sorted(
                self._found[sentence] + self._pointers(sentence), key=lambda name: name.start
            )
        return [name for name in self._found[sentence] if axis in (None, name.axis)]

    def other_words(self, sentence: Sentence, start: int, end: int | None) -> list[str]:
        """The words in a span that are no part of any name."""
        names, end = self.of(sentence), len(sentence.text) if end is None else end
        words = ((key, at) for key, at, _ in sentence.words if start <= at < end)
        return [key for key, at in words if not any(name.start <= at < name.end for name in names)]

    def _search(self, sentence: Sentence) -> list[Name]:
        found = [
            Name(start, end, axis, frozenset(axis.vocabulary[key]), key in EVERYDAY or len(key) == 1)
            for axis in self.matrix.axes
            for key, spans in sentence.phrases.items()
            if key in axis.vocabulary
            for start, end in spans
        ]
        found += [
            Name(*word.span(), axis, frozenset([axis.short_names[word[0]]]))
            for word in _LONE_CAPITALISED.finditer(sentence.text)
            for axis in self.matrix.axes
            if word[0] in axis.short_names
        ]
        exact = {(name.axis, name.start) for name in found}
        found += [
            Name(start, end, axis, frozenset(axis.telling_words[key]), key in EVERYDAY, is_partial=True)
            for axis in self.matrix.axes
            for key, start, end in sentence.words
            if key in axis.telling_words and (axis, start) not in exact
        ]
        found = [name for name in found if not sentence.text.endswith("per ", 0, name.start)]  # "5 per order"
        # In "monthly charges", the name of a column, Monthly is not the plan.
        columns = [span for key in self._column_keys & sentence.phrases.keys() for span in sentence.phrases[key]]
        found = [name for name in found if name.axis.of_measures or not _is_part_of(name, columns)]
        names: list[Name] = []
        for name in sorted(found, key=lambda name: (name.start, -name.end)):
            rival = names[-1] if names and names[-1].end > name.start else None
            if not self._reads_as_name(name, sentence, names):
                continue
            if rival and name.end - name.start > rival.end - rival.start:
                names.pop()
            elif rival and (rival.start, rival.end) != (name.start, name.end):
                continue
            names.append(_proper(name, sentence))
        return names

    def _reads_as_name(self, name: Name, sentence: Sentence, before: list[Name]) -> bool:
        """A number names a row only where it is plainly a label: a year, a table's first cell, "Stores 3 and 4"."""
        text = sentence.text
        words = text[name.start : name.end]
        is_counted = name.axis.counted in sentence.keys(name.end)[:1]  # "2 products", where the rows go by `products`
        if words.isalpha() and key_of(words).startswith("<"):
            return is_counted or words in name.labels
        if not words[0].isdecimal():
            is_article = words == "A" and name.start == 0 and re.match(r" (?!has|is|and)[a-z]", text[1:])
            return (words not in _ONLY_AS_CAPITALS and not is_article) or words == text
        if not words.isdecimal():
            claims = self.claims.get(sentence, ())
            return not any(c.amount.start < name.end and name.start < c.amount.end and not c.tentative for c in claims)
        if any(label != words and text.startswith(label, name.start) for label in name.labels):  # "65+"
            return True
        if words == text:
            return bool(sentence.row) and (sentence.header is None or sentence in sentence.row[:2])
        continues_list = before and before[-1].axis is name.axis and AND.fullmatch(text, before[-1].end, name.start)
        return bool(
            is_counted
            or (len(words) == 4 and words[:2] in ("19", "20"))
            or (name.start == 0 and text[name.end : name.end + 1] == ":")
            or any(name.axis.is_called(key) for key in sentence.keys(0, name.start)[-1:] if key not in _COUNTING)
            or (continues_list and not any(c.amount.start == name.start for c in self.claims.get(sentence, ())))
        )

    def _pointers(self, sentence: Sentence) -> list[Name]:
        """ "The former" and "the latter" stand for the last two names before them."""
        pointers = []
        for key, start, end in sentence.words:
            if key in _POINTERS:
                before = [name for earlier in sentence.earlier[:1] for name in self.of(earlier)]
                before += [name for name in self._found[sentence] if name.end <= start]
                things = [name for name in before if not name.axis.of_measures] or before
                pair = [name for name in things if name.axis is things[-1].axis][-2:]
                if len(pair) == 2:
                    pointers.append(replace(pair[_POINTERS[key]], start=start, end=end))
        return pointers


def _is_part_of(name: Name, spans: list[tuple[int, int]]) -> bool:
    return any(start <= name.start and name.end <= end and end - start > name.end - name.start for start, end in spans)


def _proper(name: Name, sentence: Sentence) -> Name:
    """Inside a sentence, a capital shows that "Other" or "B" is meant as a name."""
    words = sentence.text[name.start : name.end]
    is_proper = name.start > 0 and words[0].isupper() and words.casefold() not in ("total", "all", "i")
    return replace(name, is_everyday=False) if is_proper else name
