"""The labels along one side of a matrix, and the words that name them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice

from agent.core.notation.months import month_words
from agent.core.records import Cell
from agent.footnotes.words import EVERYDAY, MEASURES, NUMBER_WORDS, TOTALS, joined, keys_of, spellings, stems

Place = tuple[int, int]  # row and column
Categories = Mapping[str, Sequence[str]]  # the files' columns, and the values that those of text hold
LEVELS = " · "  # joins the levels of a nested key
NAMELESS = re.compile(r"|value|index|label|0|level_\d")
_LEGAL_FORM = re.compile(r"(?i),? (?:ltd|limited|llc|llp|inc|co|corp|plc|gmbh|ag|sarl|s\.a|s\.l|b\.v|pty ltd)\.?$")
_PROPER_NAME = re.compile(r"([A-Z][a-z]+) [A-Z&]")
_OPENING = re.compile(r"[A-Za-z]+(?: [a-z]+){1,3}?(?= (?:to|on) )")
_YEARS = [str(year) for year in range(2000, 2051)]
_SAMPLE = 30


@dataclass(eq=False)
class Axis:
    """One way in which cells differ: by a column of row labels, or by a level of the headings."""

    heading: str
    labels: Sequence[str]  # one for each row, or for each column
    by_row: bool
    categories: Categories
    is_implied: bool = False  # drawn out of another axis's labels

    def label_at(self, place: Place) -> str:
        return self.labels[place[0] if self.by_row else place[1]]

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, label in enumerate(self.labels):
            if label:
                positions.setdefault(label, []).append(position)
        return positions

    def positions_of(self, labels: Iterable[str]) -> set[int]:
        return set().union(*(self.positions.get(label, ()) for label in labels))

    @cached_property
    def vocabulary(self) -> dict[str, list[str]]:
        """Labels by the keys that name them. The file's other categories count too: a result may hold only a few."""
        vocabulary: dict[str, list[str]] = {}
        labels = self.positions.keys() | set(self.categories.get(self.heading, ()))
        firms = self._firms()
        for name in labels - self._known if self.of_measures else labels | firms.keys():
            for key in spellings(name, self.heading):
                vocabulary.setdefault(key, []).extend(firms.get(name, [name]))
        return self._openings() | vocabulary

    def _firms(self) -> dict[str, list[str]]:
        """Labels by their names without a legal form, since prose or a ledger may call "Acme Ltd" just "Acme"."""
        firms: dict[str, list[str]] = {}
        for label in self.positions:
            if (short := _LEGAL_FORM.sub("", label)) and short not in self.positions:
                firms.setdefault(short, []).append(label)
        return firms

    def _openings(self) -> dict[str, list[str]]:
        """A statement's row goes by its opening too, as "Dividends paid to shareholders" does by "dividends paid"."""
        openings: dict[str, list[str]] = {}
        for label in self.positions if self.by_row and not self.heading else ():
            if opening := _OPENING.match(label):
                openings.setdefault(joined(keys_of(opening[0])), []).append(label)
        return openings

    @cached_property
    def telling_words(self) -> dict[str, list[str]]:
        """Measures by a word that sets them apart, as "median" does `median_order` beside `mean_order`."""
        words = {label: set(keys_of(label)) for label in islice(self.positions, 200) if label not in self._known}
        uses = Counter(key for keys in words.values() for key in keys)
        telling: dict[str, list[str]] = {}
        for label, keys in words.items() if self.of_measures else ():
            own = {key for key in keys if uses[key] == 1 and stems(key)}
            for key in (keys & MEASURES) - {"%", "value", "number"} | (own if len(own) == 1 else set()):
                telling.setdefault(key, []).append(label)
        return telling

    @cached_property
    def short_names(self) -> dict[str, str]:
        """Proper names by a first word that is theirs alone, as "Acme" is for "Acme Holdings"."""
        if len(self.positions) > _SAMPLE or self.of_measures:
            return {}
        labels = self.positions.keys() | set(self.categories.get(self.heading, ()))
        uses = Counter(word for label in labels for word in label.split())
        proper = ((found[1], label) for label in labels if (found := _PROPER_NAME.match(label)))
        taken = EVERYDAY | month_words().keys() | {"may", *NUMBER_WORDS, *keys_of(" ".join(self.categories))}
        return {word: label for word, label in proper if uses[word] == 1 and word.casefold() not in taken}

    @cached_property
    def counted(self) -> str | None:
        """What its labels are numbers of, where the heading is a plural such as `products`."""
        return keys_of(self.heading)[-1] if re.search(r"[a-z]{2}[^isu\W]s$|children$|people$", self.heading) else None

    @cached_property
    def _nouns(self) -> set[str]:
        headings = [self.heading] if self.by_row else self.categories  # a pivot's headings lose their column's name
        keys = [*keys_of(" ".join(headings)), *keys_of(next(iter(self.positions), ""))[:1]]
        return {key for key in keys if key.isalpha()}

    @cached_property
    def of_measures(self) -> bool:
        """Whether the labels are measures (mean, net_revenue), which prose rewords, or things (North)."""
        if self.is_implied:
            return False
        labels = [label for label in list(self.positions)[:_SAMPLE] if label.casefold() not in TOTALS]
        measures = sum(label not in self._known and self._is_measure(label) for label in labels)
        return 3 * measures >= len(labels) if self.by_row else measures > 0 or len(labels) < 2

    @cached_property
    def _known(self) -> set[str]:
        return {value for values in self.categories.values() for value in values}

    def is_called(self, key: str) -> bool:
        """Whether a bare number after this word is one of the labels: "tier 2", under `tier` or `pricetier`."""
        return key in self._nouns or (len(key) > 3 and any(noun.endswith(key) for noun in self._nouns))

    def _is_measure(self, label: str) -> bool:
        is_identifier = label.islower() and (not self.by_row or bool(NAMELESS.fullmatch(self.heading)))
        return is_identifier or label in self.categories or not MEASURES.isdisjoint(keys_of(label))

    def name_at(self, place: Place) -> str:
        """A bare 3 or True says nothing without its column's name."""
        label = self.label_at(place)[:80]
        is_bare = label.isdecimal() or label in ("True", "False")
        return f"{self.heading} {label}" if is_bare and not NAMELESS.fullmatch(self.heading) else label


def axes_of(heading: str, labels: list[str], categories: Categories, *, by_row: bool) -> Iterator[Axis]:
    """One for each level of the labels."""
    return (Axis(heading, level, by_row, categories) for level in _levels(labels) if any(level))


def implied_axes(axis: Axis, fewest: int) -> Iterator[Axis]:
    """The categories and years inside keys such as `north_rate` or `by["North"]`, where there are at least so many."""
    columns = [_spaced(name) for name in axis.categories if "_" in name]
    texts = list(map(_spaced, axis.labels)) if len(axis.labels) <= 10 * _SAMPLE else []
    for column in columns:  # in `monthly_charges`, Monthly is not the plan
        texts = [text.replace(column, " ") for text in texts]
    categories = {**axis.categories, "year": _YEARS} if any("<20" in text for text in texts) else axis.categories
    for heading, values in categories.items():
        implied = [_category_in(text, values) for text in texts]
        if len(set(implied) - {""}) >= fewest:
            yield Axis(heading, implied, axis.by_row, categories, is_implied=True)


def owner_axes(rows: Sequence[Sequence[Cell]], categories: Categories) -> Iterator[Axis]:
    """In {"top_region": "North", "top_revenue": 5}, the 5 is North's, since their keys open alike."""
    names = [(keys_of(str(key)), value) for key, value in rows if isinstance(value, str)]
    owners = ["" if isinstance(value, str) else _owner(keys_of(str(key)), names) for key, value in rows]
    for heading, values in categories.items():
        if any(labels := [owner if owner in values else "" for owner in owners]):
            yield Axis(heading, labels, True, categories, is_implied=True)


def _owner(keys: list[str], names: Sequence[tuple[list[str], str]]) -> str:
    """The one name whose key shares the most with these, the first word among it."""
    shared = [(len(set(keys) & set(other)), name) for other, name in names if other[:1] == keys[:1] != []]
    nearest = {name for count, name in shared if count == max(shared)[0]}
    return nearest.pop() if len(nearest) == 1 else ""


def is_total(label: str) -> bool:
    return joined(keys_of(label)) in TOTALS


def _category_in(words: str, values: Sequence[str]) -> str:
    """The one category that a key's words name. `north_vs_south` has none."""
    found = [value for value in values if value.casefold() not in EVERYDAY and _spaced(value) in words]
    longest = max(found, key=len, default="")
    return longest if all(value in longest for value in found) else ""


@lru_cache(maxsize=4096)
def _spaced(label: str) -> str:
    return f" {' '.join(keys_of(label))} "


def _levels(labels: list[str]) -> list[list[str]]:
    if not any(LEVELS in label for label in labels):
        return [labels]
    parts = [label.split(LEVELS, 5) for label in labels]
    return [[part[level] if level < len(part) else "" for part in parts] for level in range(max(map(len, parts)))]
