"""The cells and the printed numbers that hold a figure's value, each with whatever speaks against it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from agent.core.notation.currencies import CURRENCY_NAMES
from agent.core.notation.scales import scale_name
from agent.core.records import Cell, Figure
from agent.footnotes import figures
from agent.footnotes.binding import Strength
from agent.footnotes.claims import Claim
from agent.footnotes.disputes import other_reading
from agent.footnotes.documents import NamedFiles
from agent.footnotes.evidence import Sources
from agent.footnotes.judging import Finding, Judge, are_alike
from agent.footnotes.matrices import Matrix
from agent.footnotes.pages import PageMatch, SourcePage, find_on_pages
from agent.footnotes.prose import Sentence
from agent.footnotes.signs import sign_problem
from agent.footnotes.trust import Trust
from agent.footnotes.words import EVERYDAY, MEASURES, SUPERLATIVE, stems

_RECENT_MATRICES = 4  # in which to look for what a figure should have been
_MOST_ON_PAGES = 12
_SUBJECT = re.compile(r"([A-Z][\w&]*(?: [A-Z][\w&]*)*)(?::|(?:['’]s)?(?: [a-z]+(?<!ing))(?: [a-z]+)?) ")
_PER_UNIT = re.compile(r"(?i)\bper\b|\beps\b|price|basic|diluted")


@dataclass(frozen=True)
class Candidate:
    finding: Finding
    match: PageMatch | None = None  # where it is a number on a page
    objection: Figure | None = None  # the figure, flagged, if this cannot be its source

    def traced(self, claim: Claim) -> Figure:
        if self.match:
            return figures.from_page(claim, self.match, other_reading(self.match))
        return figures.from_cell(claim, self.finding)


class Examiner:
    """Finds candidates, and checks each for its label, its file, its sign, its unit, and that it was not typed."""

    def __init__(self, sources: Sources, claims: Mapping[Sentence, Sequence[Claim]]) -> None:
        self.sources, self.claims = sources, claims
        self.trust, self.files = Trust(sources), NamedFiles(sources, claims)
        self._judges: dict[Matrix, Judge] = {}
        self._named: dict[Claim, list[Finding]] = {}

    def judge(self, matrix: Matrix) -> Judge:
        if matrix not in self._judges:
            self._judges[matrix] = Judge(matrix, self.claims)
        return self._judges[matrix]

    def in_matrix(self, claim: Claim, matrix: Matrix, *, is_cited: bool = False) -> list[Candidate]:
        return [self.examine(claim, each, is_cited) for each in self.judge(matrix).findings(claim, is_cited=is_cited)]

    def examine(self, claim: Claim, finding: Finding, is_cited: bool) -> Candidate:
        matrix, place = finding.matrix, finding.place
        if reason := self.trust.doubt(matrix, place):
            return Candidate(finding, objection=figures.laundered(claim, finding, reason))
        if finding.wanted:
            return Candidate(finding, objection=figures.misplaced(claim, finding))
        reason = (
            self._other_file(claim, self.sources.files_behind(matrix))
            or self._other_thing(claim, finding, is_cited)
            or self._part_as_whole(claim, finding)
            or _unknown_subject(claim, finding, is_cited)
            or sign_problem(claim, matrix, place)
            or self._other_unit(claim, matrix)
        )
        return Candidate(finding, objection=figures.contradicted(claim, finding, reason) if reason else None)

    def on_pages(self, claim: Claim, pages: Sequence[SourcePage], *, is_cited: bool = False) -> Iterator[Candidate]:
        named = self.files.of(claim, on_pages=True)
        matches = sorted(find_on_pages(claim, pages), key=lambda match: match.page.passage.file not in named)
        for match in matches[:_MOST_ON_PAGES]:
            table, place = match.cell
            finding = self.judge(table.matrix).weigh(claim, place, is_cited=is_cited)
            if neighbour := table.better_named(place, claim) if not finding.rightful else None:
                finding = replace(finding, rightful=neighbour)
            if finding.rightful:
                rightful = replace(match, amount=table.amounts[finding.rightful])
                yield Candidate(finding, match, figures.misplaced_on_page(claim, finding, rightful))
                continue
            reason = (
                self._other_file(claim, {match.page.passage.file}, on_pages=True)
                or sign_problem(claim, table.matrix, place, is_on_page=True)
                or _scale_left_out(claim, match)
            )
            objection = figures.on_page(figures.contradicted(claim, finding, reason), match) if reason else None
            yield Candidate(finding, match, objection)

    def named_cells(self, claim: Claim) -> list[Finding]:
        """The cells of recent results that the wording points at, whatever they hold."""
        if claim not in self._named:
            self._named[claim] = [
                Finding(matrix, place)
                for matrix in islice(self.sources.results(), _RECENT_MATRICES)
                if not (matrix.is_filled or self.trust.taint(matrix.step).whole)
                for place in self.judge(matrix).named_cells(claim)
            ]
        return self._named[claim]

    def _other_file(self, claim: Claim, files: set[str], *, on_pages: bool = False) -> str | None:
        is_named = any(
            file.rpartition(".")[0].casefold() in claim.sentence.keys(*claim.phrase) for file in files
        )  # "the ledger has 5"
        required = self.files.required(claim, on_pages=on_pages) if files and not is_named else set()
        return f"That is from {min(files)}, not {min(required)}" if required and not required & files else None

    def _other_thing(self, claim: Claim, finding: Finding, is_cited: bool) -> str | None:
        """Whether the figure is given to one row of another result, when this cell has nothing to do with that row."""
        matrix = finding.matrix
        filled = [part.text for part in matrix.step.wording if part.row is not None] if matrix.step else []
        known = "\n".join([matrix.text, matrix.code, matrix.step.printed if matrix.step else "", *filled]).casefold()
        for named in () if finding.has_row else self.named_cells(claim):
            if is_cited and not are_alike(named.value, finding.value):
                continue
            for binding in self.judge(named.matrix).things(claim).values():
                is_firm = binding.strength >= (Strength.DIRECT if is_cited else Strength.CLAUSE)
                is_known = binding.names[0].is_everyday or any(label.casefold() in known for label in binding.labels)
                if is_firm and not is_known and named.value != finding.value:
                    return f"That is not {binding.names[0].axis.name_at(named.place)}'s"
        is_a_guess = not (is_cited or finding.has_row or claim.is_of_the_whole) and claim is claim.figures[0]
        is_a_guess &= bool(matrix.step and matrix.step.tables_used)
        for binding in self.judge(self._categories).things(claim).values() if is_a_guess else ():
            is_named_here = binding.names[0] in self.judge(self._categories).names.of(claim.sentence)
            (name, *others), is_before = binding.labels, binding.names[0].end <= claim.lead
            if is_named_here and is_before and not (others or binding.is_compared or name.casefold() in known):
                return f"The step does not say that it is {name}'s"
        return None

    @cached_property
    def _categories(self) -> Matrix:
        """The values in the files' columns of text, as rows for the wording to name."""
        rows: list[list[Cell]] = [[value, 0] for values in self.sources.categories.values() for value in values]
        return Matrix("grid", ["name", "value"], rows, 1, categories=self.sources.categories)

    def _part_as_whole(self, claim: Claim, finding: Finding) -> str | None:
        """ "Total spend was 5", of one department that neither the question nor the answer is about."""
        if not (finding.lacks_row and claim.is_of_the_whole and not claim.sentence.row):
            return None
        labels = [axis.label_at(finding.place) for axis in finding.matrix.axes if not axis.of_measures]
        topic = [*self.sources.evidence.user_words[-1:], *(part.text for part in claim.sentence.context)]
        is_topic = any(label and label.casefold() in " ".join(topic).casefold() for label in labels)
        return None if is_topic or finding.has_row else "That is one row, not the total"

    def _other_unit(self, claim: Claim, matrix: Matrix) -> str | None:
        """Any mention of the written currency, in the question, the code or the data, may mean a conversion."""
        sources, step, written = self.sources, matrix.step, _currency(claim.amount.text)
        if not (written and step and step.code):
            return None
        tables = [sources.tables[name] for name in step.tables_used if name in sources.tables]
        scales = {table.scale for table in tables}
        if len(scales) == 1 and None not in scales and claim.is_unscaled and not re.search(r"[*/]", step.code):
            return None if _PER_UNIT.search(claim.sentence.labels_text) else f"The table is in {scales.pop()}s"
        columns = [column for table in tables for column in table.columns]
        held = {_currency(column.unit or "") for column in columns if column.name in step.code} - {None}
        if len(held) != 1 or written in held:
            return None
        around = [*sources.evidence.user_words, step.code, sources.labels, *(column.unit or "" for column in columns)]
        is_mentioned = re.search(CURRENCY_NAMES[written], "\n".join(around).lower())
        return None if is_mentioned else f"The data is in {held.pop()}, not {written}"


def _unknown_subject(claim: Claim, finding: Finding, is_cited: bool) -> str | None:
    """ "HR spent 5", of another department's row, where the data has no HR for the wording to be held against."""
    matrix, sentence = finding.matrix, claim.sentence
    subject = _SUBJECT.fullmatch(sentence.text, 0, claim.lead)
    if not (subject and finding.lacks_row) or finding.has_row or claim.hedge in ("from", "to"):
        return None
    if not is_cited and len(claim.amount.digits) < 3:  # It is left unchecked anyway, as a chance match.
        return None
    labels = [axis.label_at(finding.place) for axis in matrix.axes if axis.by_row and not axis.of_measures]
    is_mentioned = stems(" ".join(labels)) & stems(" ".join(part.text for part in (sentence, *sentence.context)))
    known = stems(" ".join([matrix.text, matrix.code, *matrix.categories, *MEASURES, *EVERYDAY]))
    is_unknown = (words := stems(subject[1])) and not words & known and not re.match(f"(?i){SUPERLATIVE}", subject[1])
    return f"The result has no row for {subject[1]}" if is_unknown and any(labels) and not is_mentioned else None


def _scale_left_out(claim: Claim, match: PageMatch) -> str | None:
    """ "$1,577", of a table that is stated in millions."""
    scales = {match.amount.scale} - {1} or (match.page.scales if match.is_in_table else set())
    is_per_unit = _PER_UNIT.search(f"{match.label} {claim.sentence.labels_text}") or re.search(r"\.\d\d$", match.words)
    if claim.amount.currency and claim.is_unscaled and match.scale == 1 and scales and not is_per_unit:
        return f"The page is in {scale_name(max(scales)) or 'larger unit'}s" if claim.digits_are(match.amount) else None
    return None


def _currency(text: str) -> str | None:
    return next((sign for sign, names in CURRENCY_NAMES.items() if re.search(names, text.lower())), None)
