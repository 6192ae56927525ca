"""Gives each figure in an answer its source, or its problem."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

from agent.footnotes.binding import Hold
from agent.footnotes.claims import Claim, claims_in, is_dated, is_year
from agent.footnotes.evidence import Evidence, Sources
from agent.footnotes.judging import Finding, Judge
from agent.footnotes.matching import values_as_written
from agent.footnotes.pages import PageMatch, find_on_pages, other_reading
from agent.footnotes.prose import sentences_of
from agent.footnotes.quotations import quotations_in
from agent.footnotes.sheets import Place, Sheet
from agent.footnotes.words import is_english
from agent.records import CellAddress, Figure

_RECENT = 4  # sheets in which to look for what a figure should have been
_FACT_WORDS = re.compile(
    r"(?i)\s(?:\w+\s)?(?:rows|records|columns|pages|entries|distinct|unique|different|missing|blank)"
)


def trace(answer: str, evidence: Evidence) -> list[Figure]:
    """The answer's figures and quotations, in order."""
    sources, sentences = Sources(evidence), sentences_of(answer)
    english = is_english(answer, otherwise=is_english(" ".join(evidence.user_words[-1:])))
    tracer = _Tracer(sources, {sentence: claims_in(sentence, english, sources.is_name) for sentence in sentences})
    numbers = [figure for claims in tracer.claims.values() for claim in claims if (figure := tracer.figure(claim))]
    quotations = list(quotations_in(answer, sentences, sources.pages))
    for quotation in quotations:  # a quotation speaks for the numbers in it, unless one has a problem
        inside = [figure for figure in numbers if figure.start < quotation.end and quotation.start < figure.end]
        if all(figure.traced for figure in inside):
            numbers = [*(figure for figure in numbers if figure not in inside), quotation]
    figures = (figure.but(text=answer[figure.start : figure.end]) for figure in numbers)
    return sorted(figures, key=lambda figure: figure.start)


class _Tracer:
    def __init__(self, sources: Sources, claims: dict[Any, list[Claim]]) -> None:
        self.sources, self.claims = sources, claims
        self.judge = cache(lambda sheet: Judge(sheet, claims))

    def figure(self, claim: Claim) -> Figure | None:
        if is_dated(claim):
            return None
        findings = list(self._findings(claim))
        trusted = [finding for finding in findings if not self._doubt(finding)]
        sound = [finding for finding in trusted if not finding.is_misplaced and not finding.by_chance]
        misplaced = max((f for f in trusted if f.is_misplaced), key=lambda finding: finding.support, default=None)
        if misplaced:
            sound = [finding for finding in sound if _outweighs(finding, misplaced, claim)]
        best = max(
            sound, key=lambda finding: (finding.is_named, finding.support, _closeness(claim, finding)), default=None
        )
        if claim.tentative and not (best and best.is_named):
            return self._tentative(claim, best)
        if traced := self._traced(claim, best, misplaced):
            return traced
        if misplaced:
            return _flagged(
                claim, _misplacement(claim, misplaced), misplaced.sheet, misplaced.rightful or misplaced.place
            )
        return self._unsourced(claim, findings)

    def _findings(self, claim: Claim) -> Iterator[Finding]:
        """The latest first, as far back as the first that the wording names."""
        for sheet in self.sources.results():
            findings = self.judge(sheet).findings(claim)
            yield from findings
            if any(finding.is_named and not self._doubt(finding) for finding in findings):
                return

    def _doubt(self, finding: Finding) -> str | None:
        return self.sources.taint(finding.sheet.step).reason(finding.value)

    def _traced(self, claim: Claim, best: Finding | None, misplaced: Finding | None) -> Figure | None:
        """In order of standing: a result, a page, the user's words, a file's profile, a threshold in the code."""
        said = any(claim.states_exactly(value) for value in self._user_values(claim))
        if best and best.is_named and not (claim.is_bound and said):
            return _from_cell(claim, best)
        page = find_on_pages(claim, self.sources.pages)
        if misplaced and not best and not claim.is_bound:
            return _from_page(claim, page) if page and abs(page.amount.value) != abs(misplaced.value) else None
        if page and not (best and _step_number(best.sheet) >= (page.page.step.number if page.page.step else 0)):
            return _from_page(claim, page)
        threshold = self._setting(claim)
        if best and not (claim.is_bound and (said or threshold)):
            return _from_cell(claim, best)
        if said:
            return _figure(claim, traced=True, source="Your own words")
        if fact := self._fact(claim) if not (claim.is_bound and threshold) else None:
            return _from_cell(claim, fact)
        return threshold or self._in_text_cell(claim)

    def _user_values(self, claim: Claim) -> Iterator[float]:
        for amount in self.sources.user_amounts:
            factor = 100.0 ** (claim.amount.percent - amount.percent)
            yield from (
                (amount.sign or claim.amount.sign or 1) * r.size * amount.scale * factor for r in amount.readings
            )

    def _fact(self, claim: Claim) -> Finding | None:
        """A row count or a column's maximum, unless the wording names a cell that holds something else."""
        findings = [finding for sheet in self.sources.profiles for finding in self.judge(sheet).findings(claim)]
        findings = [finding for finding in findings if not finding.is_misplaced and not self._doubt(finding)]
        if (
            findings
            and self._named_cell(claim, Hold.DIRECT)
            and not _FACT_WORDS.match(claim.sentence.text, claim.amount.end)
        ):
            findings = [finding for finding in findings if finding.support]
        return max(findings, key=lambda finding: (finding.support, _closeness(claim, finding)), default=None)

    def _setting(self, claim: Claim) -> Figure | None:
        """A threshold that the model chose. It must read as one, or a comparison could launder any number."""
        is_round = claim.amount.readings[0].significant_digits <= 2
        if not claim.is_bound and (not is_round or self._named_cell(claim, Hold.CLAUSE)):
            return None
        for step in self.sources.steps[: -_RECENT * 2 - 1 : -1]:
            for value in self.sources.taint(step).settings:
                is_fraction = claim.amount.percent and value < 2
                sizes = (
                    [value * 100, abs(1 - value) * 100]
                    if is_fraction
                    else [value]
                    if value != 100 or claim.is_bound
                    else []
                )
                if any(claim.states_exactly(size * (claim.amount.sign or 1)) for size in sizes):
                    return _figure(claim, traced=True, step=step.number, source=f"a setting in the code, {value:g}")
        return None

    def _in_text_cell(self, claim: Claim) -> Figure | None:
        """Digits inside a label or a text cell, such as the 100 of "(100, 500]", match only as written."""
        digits = claim.amount.digits
        if claim.amount.scale != 1:
            return None
        spelled = "|".join(re.escape(form) for form in {digits, digits.replace(",", "")})
        pattern = re.compile(rf"(?<![\w.,:/-])(?:{spelled})(?:\.0+)?(?![.,:/-]?\d)" + r"\s?%" * claim.amount.percent)
        for sheet in self.sources.results():
            if sheet.kind != "grid" or digits.replace(",", "") not in sheet.text.replace(",", ""):
                continue
            for line in sheet.text.split("\n"):
                if pattern.search(line) and not self.sources.taint(sheet.step).reason(claim.amount.value):
                    return _figure(claim, traced=True, step=_step_number(sheet), source=f"“{line[:120]}”")
        return None

    def _named_cell(self, claim: Claim, hold: Hold) -> tuple[Sheet, Place] | None:
        for sheet in islice(self.sources.results(), _RECENT):
            if (place := self.judge(sheet).named_cell(claim, hold)) and not self.sources.taint(sheet.step).whole:
                return sheet, place
        return None

    def _tentative(self, claim: Claim, best: Finding | None) -> Figure | None:
        """What may be no figure at all is marked only on good grounds, either way."""
        if claim.sentence.row and (claim.sentence.header is None or claim.sentence is claim.sentence.row[0]):
            return None
        if best and not is_year(claim.amount) and (best.support or len(best.sheet.rows) == 1):
            return _from_cell(claim, best)
        if best and best.place[1] not in best.sheet.keys and claim.states_exactly(best.value):
            return _from_cell(claim, best) if is_year(claim.amount) else None
        named = self._named_cell(claim, Hold.CLAUSE if is_year(claim.amount) else Hold.DIRECT)
        after = claim.sentence.keys(claim.amount.end)[:1]
        if named and set(after) <= {",", ";", "for", "and", "in", "unit"}:
            size = abs(named[0].value(named[1]) or 0)
            if not is_year(claim.amount) or 150 <= size <= 25_000:
                return self._unsourced(claim, [])
        if best is None and not is_year(claim.amount) and (fact := self._fact(claim)) and fact.support:
            return _from_cell(claim, fact)
        return None

    def _unsourced(self, claim: Claim, findings: list[Finding]) -> Figure:
        text = claim.amount.text
        for finding in findings:
            if doubt := self._doubt(finding):
                return _flagged(claim, f"{text} {doubt}.", finding.sheet, finding.place)
        if findings:
            problem = f"{text} could be any of several cells, and the sentence names none of their rows."
            return _flagged(claim, problem, findings[0].sheet, None)
        if named := self._named_cell(claim, Hold.CLAUSE):
            sheet, place = named
            return _flagged(claim, f"No step gave {text}; {sheet.label(place)} is {sheet.shown(place)}.", sheet, place)
        return _figure(claim, traced=False, problem=f"No step or page gave {text}.")


def _outweighs(sound: Finding, misplaced: Finding, claim: Claim) -> bool:
    """A match that nothing names gives way to a misplaced one that is the very same number, or is newer."""
    if sound.is_named or sound.support > misplaced.support:
        return True
    if sound.sheet is misplaced.sheet:
        return True
    is_same_number = sound.value == misplaced.value and claim.amount.readings[0].significant_digits > 2
    return not is_same_number and len(sound.sheet.rows) <= 20


def _closeness(claim: Claim, finding: Finding) -> tuple[int, float]:
    """The latest step first, then the nearest value."""
    values = values_as_written(claim, finding.sheet, finding.place)
    gap = min((abs(abs(value) - abs(claim.amount.value)) for value in values), default=0)
    return _step_number(finding.sheet), -gap


def _step_number(sheet: Sheet) -> int:
    return sheet.step.number if sheet.step else 0


def _misplacement(claim: Claim, finding: Finding) -> str:
    sheet = finding.sheet
    said = f"{claim.amount.text} is {sheet.label(finding.place)}"
    if finding.rightful is None:
        return f"{said}; the result has no such value for {finding.wanted}."
    return f"{said}; {sheet.label(finding.rightful)} is {sheet.shown(finding.rightful)}."


def _figure(claim: Claim, **fields: Any) -> Figure:
    start, end = claim.span
    return Figure(text=claim.amount.text, start=start, end=end, **fields)


def _located(sheet: Sheet, place: Place | None) -> dict[str, Any]:
    cell = None if sheet.grid is None or place is None else CellAddress(grid=sheet.grid, row=place[0], column=place[1])
    return {"step": sheet.step.number if sheet.step else None, "cell": cell, "file": sheet.file}


def _flagged(claim: Claim, problem: str, sheet: Sheet, place: Place | None) -> Figure:
    return _figure(claim, traced=False, problem=problem, **_located(sheet, place))


def _from_cell(claim: Claim, finding: Finding) -> Figure:
    sheet, place = finding.sheet, finding.place
    return _figure(claim, traced=True, source=sheet.source(place), **_located(sheet, place))


def _from_page(claim: Claim, match: PageMatch) -> Figure:
    page, disputed = match.page, other_reading(match)
    return _figure(
        claim,
        traced=disputed is None,
        problem=disputed
        and f"The vision model read {match.amount.text}, but local OCR read {disputed}. Check the page.",
        source=match.source,
        step=page.step.number if page.step else None,
        file=page.passage.file,
        page=page.passage.page,
        words=match.words,
        line=page.line(match.amount.start, match.amount.end),
        from_pixels=page.passage.read_by != "text",
    )
