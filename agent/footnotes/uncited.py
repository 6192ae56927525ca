"""Finds the source of a figure that has no citation: a cell that the wording names, or one beyond chance."""

import math
import re
from itertools import dropwhile

from agent.core.records import Cell, Figure
from agent.footnotes import figures
from agent.footnotes.candidates import Candidate, Examiner
from agent.footnotes.claims import Claim
from agent.footnotes.matching import distance, precision
from agent.footnotes.words import stems

# A figure's precision is its size over its last digit's: 27% has 27, and $1.55M has 155.
_TWO_DIGITS, _THREE_DIGITS, _FOUR_DIGITS = 10, 100, 1000
_FOR_A_FACT: dict[Cell, int] = {"rows": _TWO_DIGITS, "min": _FOUR_DIGITS, "max": _FOUR_DIGITS, "": _FOUR_DIGITS}
_PER_NEIGHBOUR = 10  # the precision that each value of like size in a column calls for
_COUNT_FACTS = ("rows", "columns", "pages", "tables", "distinct")


def find_source(claim: Claim, examiner: Examiner) -> tuple[Figure | None, bool]:
    """The figure, traced or flagged, or None if nothing holds its value; and whether the wording names its source."""
    found = _candidates(claim, examiner)
    against = [each for each in found if each.objection]
    sound = [each for each in found if not each.objection]
    enough = [each for each in sound if _is_enough(claim, each, examiner) and not _gives_way(claim, each, against)]
    enough = [each for each in enough if not _repeats_a_result(each, enough)]
    ranked = sorted(enough, key=lambda each: _merit(claim, each, examiner), reverse=True)
    if ranked and not any(_is_tied(claim, ranked[0], other) for other in ranked[1:]):
        return _own_if_equal(claim, ranked, examiner).traced(claim), _is_named(claim, ranked[0])
    if against and not ranked:
        return max(against, key=lambda each: each.finding.support).objection, False
    return (figures.unchecked(claim) if sound else None), False


def _candidates(claim: Claim, examiner: Examiner) -> list[Candidate]:
    """From the latest result back to the first step that has a named cell; then from the pages and the profiles."""
    sources, found = examiner.sources, list[Candidate]()
    for matrices in map(sources.matrices, reversed(sources.steps)):
        found += [candidate for matrix in matrices for candidate in examiner.in_matrix(claim, matrix)]
        if any(each.finding.is_named and each.finding.has_row and not each.objection for each in found):
            break
    found += examiner.on_pages(claim, sources.pages)
    facts = (candidate for matrix in sources.profiles for candidate in examiner.in_matrix(claim, matrix))
    return [*found, *(each for each in facts if not each.objection or each.finding.matrix.kind == "grid")]


def _is_named(claim: Claim, candidate: Candidate, asked: str = "") -> bool:
    finding = candidate.finding
    if candidate.match:
        return finding.is_named or bool(candidate.match.stems & claim.stems_near)
    if finding.matrix.kind != "facts":
        return finding.is_named
    subject, fact = (stems(str(cell)) for cell in finding.matrix.rows[finding.place[0]][:2])
    counted = stems(" ".join(claim.words_after[:2]))
    if finding.matrix.rows[finding.place[0]][1] in _COUNT_FACTS:  # "320 rows", "320 transactions", "4 regions"
        return bool((subject | fact) & counted or (fact & claim.stems_near and subject & claim.sentence.stems))
    if not fact:  # a number in a note
        return bool(subject & claim.stems_near)
    return bool(subject & (claim.sentence.stems | stems(asked)) and fact & claim.sentence.stems)


def _is_enough(claim: Claim, candidate: Candidate, examiner: Examiner) -> bool:
    """Whether the wording and the digits together leave no room for chance."""
    finding, matrix = candidate.finding, candidate.finding.matrix
    digits = _precision(claim, candidate)
    is_named = _is_named(claim, candidate, "".join(examiner.sources.evidence.user_words[-1:]))
    if digits < _TWO_DIGITS and claim.amount.is_bare and not claim.hedge and not claim.states_exactly(finding.value):
        return False  # a bare 1 is no rounding of 0.91
    if claim.tentative and matrix.kind == "facts" and _is_label(claim, examiner):
        return False
    if is_named and (candidate.match or finding.has_measure or matrix.kind == "facts"):
        return True
    if candidate.match:
        return digits >= (_TWO_DIGITS if candidate.match.stems & claim.sentence.stems else _THREE_DIGITS)
    if matrix.kind == "facts":
        fact = matrix.rows[finding.place[0]][1]
        return digits >= _FOR_A_FACT.get(fact, math.inf) and not (fact in ("min", "max") and claim.is_of_the_whole)
    if finding.names_others:
        return False
    if finding.lacks_row:
        size = abs(finding.value)
        neighbours = len(matrix.by_size[finding.place[1]].between(size / 3, size * 3))
        return digits >= max(_THREE_DIGITS, _PER_NEIGHBOUR * neighbours)
    is_fresh = finding.has_row or matrix.step_number >= examiner.sources.evidence.first_step
    is_alone = len(matrix.rows) == len(matrix.by_size) == 1 and claim.states_exactly(finding.value)
    return digits >= (_TWO_DIGITS if is_fresh else _THREE_DIGITS) or (is_fresh and is_alone)


def _is_label(claim: Claim, examiner: Examiner) -> bool:
    """Whether it names a row, as "four products" does in a result by number of products."""
    return any(examiner.sources.is_name(f"{claim.amount.value:g} {noun}") for noun in claim.words_after[:1])


def _gives_way(claim: Claim, candidate: Candidate, against: list[Candidate]) -> bool:
    """Whether it only repeats a cell that the wording speaks against, as a column's maximum repeats one of its rows."""
    size, finding = abs(candidate.finding.value), candidate.finding
    is_supported = finding.has_row or (candidate.match and _is_named(claim, candidate))
    return _precision(claim, candidate) >= _THREE_DIGITS and any(
        abs(other.finding.value) == size and (not is_supported or _repeats(claim, candidate, other))
        for other in against
        if other.finding.rightful or (other.finding.wanted and not other.match)
    )


def _repeats_a_result(candidate: Candidate, others: list[Candidate]) -> bool:
    """Whether it is a profile's minimum or maximum that a step gave too. The step can show the rows behind it."""
    finding = candidate.finding
    if (
        candidate.match
        or finding.matrix.kind != "facts"
        or finding.matrix.rows[finding.place[0]][1] not in ("min", "max")
    ):
        return False
    results = (other.finding for other in others if not other.match and other.finding.matrix.grid is not None)
    return any(result.value == finding.value for result in results)


def _repeats(claim: Claim, candidate: Candidate, other: Candidate) -> bool:
    """Whether a number on a page has no word of the sentence that a table on another page lacks."""
    if not (candidate.match and other.match) or candidate.match.page is other.match.page:
        return False
    is_same_file = candidate.match.page.passage.file == other.match.page.passage.file
    return (
        is_same_file
        and not other.match.page.is_snippet
        and (candidate.match.stems & claim.sentence.stems) <= other.match.stems
    )


def _merit(claim: Claim, candidate: Candidate, examiner: Examiner) -> tuple[float, ...]:
    finding, match = candidate.finding, candidate.match
    files = {match.page.passage.file} if match else examiner.sources.files_behind(finding.matrix)
    is_on_named_page = match and re.search(rf"(?i)\b(?:page|p\.) {match.page.passage.page}\b", claim.sentence.text)
    return (
        bool(is_on_named_page or files & examiner.files.of(claim, on_pages=bool(match))),
        _is_named(claim, candidate),
        finding.matrix.kind != "facts",
        not finding.lacks_row,
        0 if match else finding.support,
        match.page.standing if match else 0,
        0 if match or finding.matrix.kind == "facts" else finding.matrix.step_number,
        0 if match else -distance(claim, finding.matrix, finding.place),
    )


def _own_if_equal(claim: Claim, ranked: list[Candidate], examiner: Examiner) -> Candidate:
    """The best, or the same value in the answer's own steps, whose filters are the ones that its words describe."""
    evidence, best = examiner.sources.evidence, ranked[0]
    if best.finding.matrix.step is None or best.match or _precision(claim, best) < _THREE_DIGITS:
        return best
    own = {step.number for step in dropwhile(lambda step: step.number != evidence.first_step, evidence.steps)}
    equals = (
        each
        for each in ranked
        if each.finding.matrix.step_number in own and math.isclose(each.finding.value, best.finding.value)
        if each is best or not (each.finding.lacks_row or each.finding.matrix.kind == "facts")
    )
    return next(equals, best)


def _is_tied(claim: Claim, best: Candidate, other: Candidate) -> bool:
    """Whether the wording cannot tell two different things apart that happen to have the same short value."""
    one, two = best.finding, other.finding
    if best.match or other.match or "facts" in (one.matrix.kind, two.matrix.kind):
        return False
    labels = [stems(each.matrix.label(each.place)) for each in (one, two)]
    is_other = not (labels[0] <= labels[1] or labels[1] <= labels[0])
    is_level = (one.support, one.lacks_row, one.is_named) == (two.support, two.lacks_row, two.is_named)
    is_same_quantity = one.value == two.value and len(f"{abs(one.value):.12g}".replace(".", "").strip("0")) > 2
    return is_other and is_level and not is_same_quantity and not (one.has_row and one.place[0] == two.place[0])


def _precision(claim: Claim, candidate: Candidate) -> float:
    if match := candidate.match:
        return claim.precision(is_exact=claim.digits_are(match.amount))
    return precision(claim, candidate.finding.matrix, candidate.finding.place)
