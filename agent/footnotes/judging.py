"""Weighs a cell that holds a figure's value against the labels that the wording gives the figure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from agent.footnotes.axes import Axis, Place, is_total
from agent.footnotes.binding import LINKS, Binder, Binding, Strength
from agent.footnotes.claims import Claim
from agent.footnotes.matching import could_be_written, places_for, stands_for
from agent.footnotes.matrices import Matrix
from agent.footnotes.names import Name, Names
from agent.footnotes.prose import Sentence
from agent.footnotes.words import stems, word_set

_MOST_WEIGHED = 12  # cells, for one figure in one matrix
_OPPOSED = (["mean"], ["median"], ["spend"], ["budget"])  # one such word is enough to tell two measures apart
_DIFFERENCES = word_set("higher lower more less over under above below short ahead behind")


@dataclass(frozen=True)
class Finding:
    """A cell that holds a figure's value, and what the wording says of it."""

    matrix: Matrix
    place: Place
    support: int = 0  # how much of the wording points at it
    has_row: bool = False  # the wording names what it is of, such as North
    lacks_row: bool = False  # it is of one thing among several, and the wording does not say which
    has_measure: bool = False  # the wording names what it measures, or it could be no other measure
    names_others: bool = False  # the wording names other rows, and not this one
    wanted: str = ""  # the row or column that the wording gives the figure to instead
    rightful: Place | None = None  # that cell, if there is one

    @property
    def is_named(self) -> bool:
        is_clear = not (self.wanted or self.lacks_row or self.names_others)
        return is_clear and (self.has_row or (self.has_measure and self.support > 0))

    @property
    def value(self) -> float:
        return self.matrix.value(self.place) or 0


class Judge:
    """Judges figures against one matrix. A cited figure is faulted only where the wording leaves no doubt."""

    def __init__(self, matrix: Matrix, claims: Mapping[Sentence, Sequence[Claim]]) -> None:
        self.matrix, self.names = matrix, Names(matrix, claims)
        self._things = [axis for axis in matrix.axes if not axis.of_measures]
        self._measures = [axis for axis in matrix.axes if axis.of_measures]
        self._bindings: dict[Claim, dict[Axis, Binding]] = {}

    def findings(self, claim: Claim, *, is_cited: bool = False) -> list[Finding]:
        places = places_for(claim, self.matrix, lambda: self._rows_named(claim))
        if len(places) > _MOST_WEIGHED:
            named = self._rows_named(claim)
            places = sorted(places, key=lambda place: place[0] not in named)[:_MOST_WEIGHED]
        return [self.weigh(claim, place, is_cited=is_cited) for place in places]

    def things(self, claim: Claim) -> dict[Axis, Binding]:
        """The things that the wording gives the figure to. "Other" or "Yes" in passing names none."""
        if claim not in self._bindings:
            found = {axis: self._bind(claim, axis, plain=False) or self._bind(claim, axis) for axis in self._things}
            self._bindings[claim] = {
                axis: binding
                for axis, binding in found.items()
                if binding and (binding.strength == Strength.DIRECT or not binding.names[0].is_everyday)
            }
        return self._bindings[claim]

    def named_cells(self, claim: Claim) -> list[Place]:
        """The cells that the figure could be, in the one row and the columns that the wording names in its clause."""
        found = {axis: self._bind(claim, axis) for axis in self._measures} | self.things(claim)
        bound = {axis: binding for axis, binding in found.items() if binding and not binding.is_compared}
        rows = self._positions(bound, by_row=True)
        if len(rows) != 1 or all(binding.strength == Strength.CARRIED for binding in bound.values()):
            return []
        places = [(rows[0], column) for column in self._positions(bound, by_row=False)]
        return [place for place in places if could_be_written(claim, self.matrix, place)]

    def weigh(self, claim: Claim, place: Place, *, is_cited: bool = False) -> Finding:
        things, labels = self.things(claim), {axis.label_at(place) for axis in self.matrix.axes}
        agreeing = {axis: binding for axis, binding in things.items() if axis.label_at(place) in binding.labels}
        measures = {axis: self._measure(claim, axis, place) for axis in self._measures if axis.label_at(place)}
        named = [axis for axis, binding in measures.items() if binding and axis.label_at(place) in binding.labels]
        own_words = stems(" ".join(axis.label_at(place) for axis in measures))
        shared = len(own_words & claim.stems_near)
        mentioned = [axis for axis in self._things if axis.label_at(place) in self._mentioned(claim, axis)]
        support = 4 * (len(agreeing) + len(named)) + 2 * shared + len(mentioned)
        support += bool(own_words & claim.sentence.stems)

        wrong = {
            axis: binding
            for axis, binding in things.items()
            if axis not in agreeing and not (binding.names[0].is_everyday and binding.labels & labels)
            if self._is_other_thing(claim, place, axis, is_cited, bool(named or shared))
        } or {
            axis: binding
            for axis, binding in measures.items()
            if binding and axis not in named and self._is_other_measure(claim, place, axis, binding, is_cited)
        }
        if wrong:
            wanted = " · ".join(min(binding.labels) for binding in wrong.values())
            return Finding(self.matrix, place, support, wanted=wanted, rightful=self._instead(place, agreeing | wrong))

        vouching = {axis: binding for axis, binding in agreeing.items() if not binding.is_compared}
        columns = [at for at in self._positions(vouching, by_row=False) if self._is_like(claim, place, at)]
        unnamed = [
            axis
            for axis in self._things
            if axis not in vouching and not is_total(own := axis.label_at(place)) and own
            if len(self._rivals(axis, vouching)) > 1
        ]
        return Finding(
            self.matrix,
            place,
            support,
            has_row=bool(vouching),
            lacks_row=bool(unnamed) or (len(self.matrix.rows) > 1 and not (self.matrix.keys or self.matrix.is_a_list)),
            has_measure=bool(named or shared) or (len(columns) == 1 and not any(axis.by_row for axis in measures)),
            names_others=any(self._names_only_others(claim, place, axis) for axis in [*unnamed, *measures]),
        )

    def _is_other_thing(self, claim: Claim, place: Place, axis: Axis, is_cited: bool, has_measure: bool) -> bool:
        binding, own = self.things(claim)[axis], axis.label_at(place)
        if not own:  # such as a difference, beside a value for each region
            return not (is_cited or has_measure) and binding.strength > Strength.CARRIED
        if binding.strength > Strength.CARRIED:
            return True
        if is_total(own):
            return not (is_cited or binding.is_compared or claim is not claim.figures[0])
        if not is_cited:
            return True
        rightful = self._instead(place, {axis: binding})
        is_spent = rightful and any(stands_for(other, self.matrix, rightful) for other in claim.figures)
        return not (is_spent or binding.is_compared or self._is_in_sentence(claim, axis, own))

    def _is_other_measure(self, claim: Claim, place: Place, axis: Axis, binding: Binding, is_cited: bool) -> bool:
        """Prose words its measures freely, so a loose name counts only for a measure that could be confused."""
        rightful = self._instead(place, {axis: binding})
        if rightful is None or stands_for(claim, self.matrix, rightful):
            return False
        own, theirs = stems(axis.label_at(place)), stems(" ".join(binding.labels))
        name = claim.sentence.keys(binding.names[0].start, binding.names[0].end)
        is_alike = are_alike(self.matrix.value(place), self.matrix.value(rightful))
        is_telling = not binding.names[0].is_partial or (name[:1] in _OPPOSED and is_alike)
        is_plain = binding.strength == Strength.DIRECT and is_telling
        if is_cited:
            return is_plain and not stems(" ".join(name)) & own and _DIFFERENCES.isdisjoint(claim.words_after[:2])
        words = self.names.other_words(claim.sentence, claim.phrase[0], claim.lead)
        nearest = stems(" ".join(claim.sentence.keys(claim.phrase[0], claim.lead)[-3:]))
        scope = nearest if binding.strength == Strength.DIRECT else claim.stems_near | claim.sentence.stems
        has_own_words = binding.strength == Strength.CARRIED and not (LINKS | {","}).issuperset(words)
        if (own - theirs) & scope or has_own_words:
            return False
        return is_plain or is_alike

    def _measure(self, claim: Claim, axis: Axis, place: Place) -> Binding | None:
        """The nearest name of a measure that the figure could be: a percentage is no revenue."""
        others = {other.label_at(place) for other in self.matrix.axes if other is not axis}

        def is_possible(name: Name) -> bool:
            if axis.label_at(place) in name.labels:
                return True
            rival = self._instead(place, {axis: Binding([name], Strength.CARRIED)})
            return bool(rival and could_be_written(claim, self.matrix, rival, place) and not name.labels <= others)

        def names_in(sentence: Sentence) -> list[Name]:
            return list(filter(is_possible, self.names.of(sentence, axis)))

        return Binder(claim, names_in, self.names.other_words).binding()

    def _bind(self, claim: Claim, axis: Axis, *, plain: bool = True) -> Binding | None:
        """Without `plain`, names that are everyday words too are passed over."""

        def names_in(sentence: Sentence) -> list[Name]:
            return [name for name in self.names.of(sentence, axis) if plain or sentence.row or not name.is_everyday]

        return Binder(claim, names_in, self.names.other_words).binding()

    def _is_like(self, claim: Claim, place: Place, column: int) -> bool:
        other = (place[0], column)
        is_too_small = claim.amount.currency and not are_alike(self.matrix.value(place), self.matrix.value(other))
        return other == place or (could_be_written(claim, self.matrix, other, place) and not is_too_small)

    def _rivals(self, axis: Axis, bound: Mapping[Axis, Binding]) -> set[str]:
        """Up to two of its labels that are still in question, given what was named on the other axes."""
        labels: set[str] = set()
        for position in self._positions(bound, by_row=axis.by_row):
            if len(labels := labels | {axis.labels[position]}) > 1:
                break
        return labels

    def _is_in_sentence(self, claim: Claim, axis: Axis, label: str) -> bool:
        return any(label in name.labels for name in self.names.of(claim.sentence, axis))

    def _names_only_others(self, claim: Claim, place: Place, axis: Axis) -> bool:
        """Whether the wording speaks of other rows on that axis, and nowhere of this one."""
        own, sentence = axis.label_at(place), claim.sentence
        if axis.of_measures:
            rivals = islice(axis.positions, _MOST_WEIGHED) if axis.by_row and not self.matrix.is_a_list else ()
            return not stems(own) & sentence.stems and any(stems(label) & claim.stems_near for label in rivals)
        names = [name for part in (sentence, *sentence.earlier[:1]) for name in self.names.of(part, axis)]
        return own not in self._mentioned(claim, axis) and not all(name.is_everyday for name in names)

    def _mentioned(self, claim: Claim, axis: Axis) -> set[str]:
        parts = [*claim.sentence.with_labels, *claim.sentence.context]
        return {label for part in parts for name in self.names.of(part, axis) for label in name.labels}

    def _rows_named(self, claim: Claim) -> set[int]:
        bound = {axis: binding for axis, binding in self.things(claim).items() if axis.by_row}
        return set(self._positions(bound, by_row=True)) if bound else set()

    def _instead(self, place: Place, wrong: Mapping[Axis, Binding]) -> Place | None:
        """The cell with these labels in place of its own, and otherwise as like it as can be."""
        found = list(place)
        for at, by_row in enumerate((True, False)):
            if any(axis.by_row == by_row for axis in wrong):
                kept = [axis for axis in self.matrix.axes if axis.by_row == by_row and axis not in wrong]
                positions = list(islice(self._positions(wrong, by_row=by_row), 200))
                if not positions:
                    return None
                likeness = [sum(axis.labels[p] == axis.labels[place[at]] for axis in kept) for p in positions]
                found[at] = place[at] if place[at] in positions else positions[likeness.index(max(likeness))]
        instead = (found[0], found[1])
        return instead if self.matrix.value(instead) is not None else None

    def _positions(self, bindings: Mapping[Axis, Binding], *, by_row: bool) -> Sequence[int]:
        """The rows, or the columns, that bear the bound labels."""
        sets = [axis.positions_of(binding.labels) for axis, binding in bindings.items() if axis.by_row == by_row]
        if sets:
            return sorted(set.intersection(*sets))
        return (
            range(len(self.matrix.rows)) if by_row else [at for at in self.matrix.by_size if at not in self.matrix.keys]
        )


def are_alike(one: float | None, other: float | None) -> bool:
    """Whether two values are near enough in size to be mistaken for each other."""
    small, large = sorted((abs(one or 0), abs(other or 0)))
    return large <= 10 * small
