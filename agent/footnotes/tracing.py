"""Gives each figure in an answer its source, or its problem."""

import re
from itertools import chain, pairwise

from agent.core.notation.amounts import find_amounts
from agent.core.notation.numbers import DIGIT_RUN
from agent.core.records import Figure
from agent.footnotes import figures
from agent.footnotes.candidates import Examiner
from agent.footnotes.citations import split_citations
from agent.footnotes.cited import check_citation
from agent.footnotes.claims import UNREADABLE, Claim, attach_citations, claims_in
from agent.footnotes.evidence import Evidence, Sources
from agent.footnotes.given import given, is_premise
from agent.footnotes.judging import Finding
from agent.footnotes.matrices import number_in
from agent.footnotes.prose import Sentence, sentences_of
from agent.footnotes.quotations import quotations_in
from agent.footnotes.signs import later_first
from agent.footnotes.uncited import find_source
from agent.footnotes.words import is_english, stems

MOST_FIGURES = 1_000
_RECENT_STEPS = 8  # whose settings an answer may repeat
_MOVES = re.compile(r"(?i)\b(?:rose|grew|fell|went|moved|up|down|(?:in|de)creased|dropped|climbed) from $")
_STATES_A_COUNT = re.compile(r"(?i)\b(?:holds|contains|there (?:are|were)|all|across)\s$")


def trace(answer: str, evidence: Evidence) -> list[Figure]:
    """The answer's figures and quotations in order, placed in its text as it is without its citations."""
    answer, citations = split_citations(answer)
    sources, sentences = Sources(evidence), sentences_of(answer)
    english = is_english(answer, otherwise=is_english(" ".join(evidence.user_words)))
    claims = {sentence: claims_in(sentence, english, sources.vocabulary) for sentence in sentences}
    in_order = [claim for sentence in sentences for claim in claims[sentence]]
    attach_citations(in_order, citations, answer)
    examiner = Examiner(sources, claims)
    verdicts = {claim: figure for claim in in_order[:MOST_FIGURES] if (figure := _figure(claim, examiner))}
    for one, other in pairwise(verdicts):
        if one.sentence is other.sentence and _runs_backwards(one, other, verdicts[one], verdicts[other]):
            problem = f"{verdicts[one].label} and {verdicts[other].label} are the other way round."
            verdicts[other] = verdicts[other].but(traced=False, basis=None, source=None, problem=problem)
    found = list(verdicts.values())
    found += [figures.past_limit(claim, MOST_FIGURES) for claim in in_order[MOST_FIGURES:] if not claim.tentative]
    for quotation in quotations_in(answer, sentences, sources.pages):
        inside = [figure for figure in found if figure.start < quotation.end and quotation.start < figure.end]
        if all(figure.traced or figure.is_unchecked for figure in inside):  # a quotation speaks for its numbers
            found = [*(figure for figure in found if figure not in inside), quotation]
    return sorted((f.but(text=answer[f.start : f.end]) for f in found), key=lambda figure: figure.start)


def origin_of(number: str, evidence: Evidence) -> Figure | None:
    """Where a number in code may have been copied from: the user's words, or any cell or page that rounds to it."""
    sources, sentence = Sources(evidence), Sentence(number, range(len(number)))
    claims = [Claim(amount, sentence) for amount in find_amounts(number)][:1]
    examiner = Examiner(sources, {sentence: claims})
    for claim in claims:
        claim.neighbours = claims
        cells = (each for matrix in sources.results() for each in examiner.in_matrix(claim, matrix))
        for candidate in chain(cells, examiner.on_pages(claim, sources.pages)):
            if not examiner.trust.doubt(candidate.finding.matrix, candidate.finding.place):
                return candidate.traced(claim)
        return given(claim, sources, examiner.trust, ())
    return None


def sentence_at(answer: str, figure: Figure) -> str:
    """The sentence, or the row of a table, that holds a figure of that answer."""
    holders = (each for each in sentences_of(answer) if each.offsets and figure.start <= each.offsets[-1])
    sentence = next(holders, None)
    return " | ".join(part.text for part in sentence.row or [sentence]) if sentence else figure.text


def _figure(claim: Claim, examiner: Examiner) -> Figure | None:
    if claim.amount.readings[0] is UNREADABLE:
        return figures.flagged(claim, f"{claim.amount.text} was not checked: it cannot be read as one number.")
    cited, is_final = check_citation(claim, examiner) if claim.citation else (None, False)
    if cited and cited.traced:
        return cited
    matched, is_named = (None, False) if is_final else find_source(claim, examiner)
    repeated = given(claim, examiner.sources, examiner.trust, examiner.sources.steps[: -_RECENT_STEPS - 1 : -1])
    if (
        repeated
        and is_premise(claim)
        and not (matched and is_named and claim.states_exactly(number_in(matched.value) or 0))
    ):
        return repeated
    if matched and matched.traced and (is_named or not (cited or claim.tentative)):
        return matched
    if claim.tentative:
        return _doubtful(claim, examiner)
    if not cited and _in_label(claim, examiner.sources):
        return None
    named = examiner.named_cells(claim)
    if cited or (matched and not (matched.is_unchecked and len(named) == 1)):
        return cited or matched
    return figures.unsourced(claim, named[0] if len(named) == 1 else None, repeats=repeated)


def _runs_backwards(one: Claim, other: Claim, first: Figure, second: Figure) -> bool:
    """Whether "rose from 5 to 7" starts at the later period."""
    text = one.sentence.text
    moves = _MOVES.search(text, 0, one.lead) and text[one.amount.end : other.lead] == " to "
    return bool(moves and first.traced and second.traced and later_first(first.label or "", second.label or "") > 0)


def _doubtful(claim: Claim, examiner: Examiner) -> Figure | None:
    """What may be only a turn of phrase is flagged where it states a count that the data belies."""
    if not _STATES_A_COUNT.search(claim.sentence.text, 0, claim.lead):
        return None
    counted = stems(" ".join(claim.words_after[:1]))
    for matrix in examiner.sources.profiles:
        for row, (subject, fact, _) in enumerate(matrix.rows) if matrix.kind == "facts" else ():
            if fact in ("rows", "distinct") and counted == stems(str(fact if fact == "rows" else subject)) != set():
                return figures.unsourced(claim, Finding(matrix, (row, 2)))
    return None


def _in_label(claim: Claim, sources: Sources) -> bool:
    """Whether it stands in a band that labels a result's row, as 100 does in "(100, 500]"."""
    is_edge = claim.is_bound or claim.ends_a_range or claim.hedge in ("from", "to") or claim.sentence.is_label_cell
    bands = re.findall(r"(?m)^[(\[].*[)\]]$", sources.labels) if is_edge else []
    edges = {
        float(edge) for band in bands for edge in re.findall(DIGIT_RUN, band) if "," not in edge and edge.count(".") < 2
    }
    return any(claim.states_exactly(edge + step) for edge in edges for step in (0, 1))
