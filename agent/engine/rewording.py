"""Traces the words that a user typed into a write-up, as an answer's are."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import pairwise

from agent.core.errors import FootnoteError
from agent.core.records import Figure, Grid, Passage, Run, SavedConversation, Step
from agent.footnotes import Evidence, sentence_at, trace
from agent.footnotes.citations import split_citations
from agent.footnotes.matrices import number_in
from agent.footnotes.words import stems
from agent.tools import Workspace

TELLING_DIGITS = 3  # Two values with fewer may be equal by chance.
_READING = re.compile(r"(?<='s): .*")  # after "That is not North's", where the value may have only code for a name
_CLAUSE_END = re.compile(r"[.,;(\n]")


class Tracer:
    def __init__(self, saved: SavedConversation, workspace: Workspace | None = None) -> None:
        """With no workspace, the files are gone, and only the steps can be a source."""
        self._saved, self._workspace = saved, workspace

    def figures_in(self, text: str, run: Run | None) -> list[Figure]:
        """The figures in words about that answer, or about all of them.

        A sentence that stands as it was keeps its verdicts. In any other, a number that the answer cited is checked
        against that citation, unless the wording alone says what it is, or that it is something else. A value that an
        answer gave must also mean what it meant there.
        """
        runs = [run] if run else self._saved.runs
        evidence, text = self._evidence(run), _as_typed(text)
        found = trace(text, evidence)
        cited = {each.start: each for each in trace(_with_citations(text, found, runs), evidence)}
        given = {
            (sentence_at(each.answer or "", figure), figure.text): figure
            for each in runs
            if not each.is_outdated
            for figure in each.figures
        }

        @cache
        def against(number: int) -> list[Figure]:
            """The verdicts of that step alone."""
            steps = [_labelled_in_words(step) for step in evidence.steps if step.number == number]
            return trace(text, replace(evidence, steps=steps, passages=(), first_step=0))

        def verdict(figure: Figure) -> Figure:
            if before := given.get((sentence_at(text, figure), figure.text)):
                return before.but(start=figure.start, end=figure.end)
            other = cited.get(figure.start, figure)
            if not figure.traced:
                return other if other.traced else figure
            return _as_it_was_meant(figure, runs, against)

        return list(map(verdict, found))

    def _evidence(self, run: Run | None) -> Evidence:
        """The user's own text is no source, or any slip in it would vouch for itself."""
        runs = sorted(self._saved.runs, key=lambda each: each is run)  # The last steps are searched first.
        steps = [step for each in runs for step in each.steps if not step.is_outdated]
        said = [each.question for each in runs if not each.is_typed_code]
        first = min((step.number for step in run.steps), default=0) if run else 0
        workspace = self._workspace
        instructions = workspace.store.conversations.instructions(workspace.owner) if workspace else ""
        return Evidence(steps, self._saved.files, self._pages, [instructions, *said], first_step=first)

    @cached_property
    def _pages(self) -> list[Passage]:
        """Those of the short documents, which the model was given whole."""
        if not self._workspace or not any(file.is_document for file in self._saved.files):
            return []
        from agent.loop.prompt import SHORT_DOCUMENT_CHARACTERS, short_documents

        try:
            return short_documents(self._workspace, SHORT_DOCUMENT_CHARACTERS)
        except FootnoteError:  # Their figures are then flagged, which is safe.
            return []


def _as_it_was_meant(figure: Figure, runs: Sequence[Run], against: Callable[[int], list[Figure]]) -> Figure:
    """The verdict of the step from which an answer took the same value. A copy elsewhere may have lost its name."""
    value = number_in(figure.value) or 0
    if len(f"{abs(value):.9g}".replace(".", "").strip("0")) < TELLING_DIGITS:
        return figure
    quoted = [
        each
        for run in runs
        for each in run.figures
        if each.traced and each.cell and math.isclose(number_in(each.value) or 0, value)
    ]
    verdicts = [each for one in quoted if one.step for each in against(one.step) if each.start == figure.start]
    if verdicts and not any(each.traced or each.is_unchecked for each in verdicts):
        return verdicts[0].but(problem=_READING.sub(".", verdicts[0].problem or ""))
    return next((each for each in verdicts if each.traced and each.label in {one.label for one in quoted}), figure)


def _labelled_in_words(step: Step) -> Step:
    """The step with each value in its answer named by the word that led to it, such as "budget", and not by code.

    Names in the answer, and values that a table holds too, are blanked, so that the table says whose each value is.
    """
    held = {cell for grid in step.grids if grid.role == "table" for row in grid.rows for cell in row}
    leads = {
        part.row: list(filter(stems, _CLAUSE_END.split(before.text)[-1].split()))[-1:]
        for before, part in pairwise(step.wording)
        if before.row is None
    }

    def in_words(grid: Grid) -> Grid:
        numbers = [None if value in held else number_in(value) for _, value in grid.rows]
        # As floats, or a round budget would be taken for a count, which no amount could be confused with.
        rows = [
            [(leads.get(at) or row)[0], None if number is None else float(number)]
            for at, (row, number) in enumerate(zip(grid.rows, numbers, strict=True))
        ]
        return grid.but(rows=rows)

    grids = [in_words(grid) if grid.role == "filled" else grid for grid in step.grids]
    return step.but(grids=grids, wording=[])


def _as_typed(text: str) -> str:
    """The text, at the same length, with nothing in it that could be taken for a citation."""
    return text.replace("[#", "(#").replace("[=", "(=").replace("[^", "(^")


def _with_citations(text: str, figures: Sequence[Figure], runs: Sequence[Run]) -> str:
    """The text with the citation that each of its numbers had in those answers."""
    citations = defaultdict(list)
    for number, citation in (each for run in runs for each in _citations(run)):
        citations[number].append(citation)
    pieces, done = [], 0
    for figure in figures:
        if own := citations.get(figure.text):
            pieces += [text[done : figure.end], f"[{own.pop(0) if own[1:] else own[0]}]"]
            done = figure.end
    return "".join([*pieces, text[done:]])


def _citations(run: Run) -> Iterator[tuple[str, str]]:
    _, citations = split_citations(run.cited_answer or "")
    for place, citation in citations:
        if figure := next((each for each in reversed(run.figures) if each.start < place), None):
            yield figure.text, citation
