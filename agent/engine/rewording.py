"""Traces the words that a user typed into a write-up, as an answer's are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from agent.core.errors import FootnoteError
from agent.core.records import Figure, Passage, Run, SavedConversation
from agent.footnotes import Evidence, sentence_at, trace
from agent.footnotes.citations import split_citations
from agent.tools import Workspace


class Tracer:
    def __init__(self, saved: SavedConversation, workspace: Workspace | None = None) -> None:
        """With no workspace, the files are gone, and only the steps can be a source."""
        self._saved, self._workspace = saved, workspace

    def figures_in(self, text: str, run: Run | None) -> list[Figure]:
        """The figures in words about that answer, or about all of them.

        A sentence that stands as it was keeps its verdicts. In any other, a number that the answer cited is checked
        against that citation, unless the wording alone says what it is, or that it is something else.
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

        def verdict(figure: Figure) -> Figure:
            if before := given.get((sentence_at(text, figure), figure.text)):
                return before.but(start=figure.start, end=figure.end)
            other = cited.get(figure.start, figure)
            return other if other.traced and not figure.traced else figure

        return list(map(verdict, found))

    def _evidence(self, run: Run | None) -> Evidence:
        """The user's own text is no source, or any slip in it would vouch for itself."""
        runs = sorted(self._saved.runs, key=lambda each: each is run)  # The last steps are searched first.
        steps = [step for each in runs for step in each.steps if not step.is_outdated]
        said = [each.question for each in runs if not each.question.startswith(("/pandas", "/sql"))]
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
