"""Gathers what an answer may draw on, and says how much of each document was read."""

from collections.abc import Sequence
from itertools import groupby

from agent.core.records import Figure
from agent.footnotes import Evidence, trace
from agent.tools import Workspace


def trace_answer(answer: str, workspace: Workspace, instructions: str = "") -> list[Figure]:
    said = [run.question for run in workspace.runs if not run.is_typed_code]
    current = [step for step in workspace.steps if not step.is_outdated]
    latest = max((step.number for run in workspace.runs[:-1] for step in run.steps), default=0)
    first = min((step.number for step in workspace.runs[-1].steps), default=latest)
    evidence = Evidence(current, workspace.files, workspace.given_pages, [instructions, *said], workspace.whole, first)
    return trace(answer, evidence)


def coverage(workspace: Workspace) -> list[str]:
    """A note for each document of which this answer read only some pages."""
    notes = []
    reads = [step for step in workspace.runs[-1].steps if step.tool not in ("search_documents", "compare_documents")]
    for file in workspace.files:
        pages = sorted({each.page for step in reads for each in step.passages if each.file == file.name})
        if 0 < len(pages) < file.page_count and all(page.file != file.name for page in workspace.given_pages):
            notes.append(
                f"Read {'pages' if pages[1:] else 'page'} {_spans(pages)} of {file.page_count} in {file.name}."
            )
    return notes


def _spans(pages: Sequence[int]) -> str:
    spans = [[page for _, page in span] for _, span in groupby(enumerate(pages), lambda each: each[1] - each[0])]
    return ", ".join(f"{span[0]}–{span[-1]}" if span[1:] else str(span[0]) for span in spans)
