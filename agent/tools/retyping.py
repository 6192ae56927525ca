"""Refuses code in which the model has typed a table out of documents, since nothing would check each value's place."""

import math
import re

from agent.core.literals import find_literals
from agent.core.records import Call
from agent.footnotes.pages import pages_of
from agent.tools.workspace import Workspace

MOST_FIGURES = 12
MOST_DOCUMENTS = 3

RETYPED = (
    "Not run: the code types in {} figures from documents. Use extract_fields, whose table is checked cell by cell, "
    "or the tables that read_pages gives."
)
TYPED_DOUBT = "Not run: the code types in {}, a doubtful cell of step {}. Read it from step_{} instead."


def refusal_of_retyping(workspace: Workspace, call: Call) -> str | None:
    """Why the call is not run, if it is not. Arithmetic on a few figures from a few documents is fine."""
    code = call.input.get("code")
    if call.tool != "run_query" or not isinstance(code, str) or not any(file.is_document for file in workspace.files):
        return None
    literals = find_literals(code)
    in_texts = (number for text in literals.shown_texts for number in re.findall(r"\d[\d,]*\.\d\d\b", text))
    typed = {*literals.numbers, *(number for data in literals.data for number in data.numbers)}
    typed = {size for size in typed | {float(text.replace(",", "")) for text in in_texts} if _is_telling(size)}
    for step in workspace.steps:
        cells = (cell for cells in step.review.doubts.values() for cell in cells) if step.review else ()
        if doubtful := {abs(cell) for cell in cells if isinstance(cell, float)} & typed:
            return TYPED_DOUBT.format(min(doubtful), step.number, step.number)
    files: dict[float, str] = {}
    for page in pages_of(workspace.steps, workspace.given_pages) if len(typed) > MOST_DOCUMENTS else ():
        files |= {number.size: page.passage.file for number in page.between(0, math.inf) if number.size in typed}
    is_a_table = len(files) > MOST_FIGURES or len(set(files.values())) > MOST_DOCUMENTS
    return RETYPED.format(len(files)) if is_a_table else None


def _is_telling(size: float) -> bool:
    """Small whole numbers, round ones and years stand on most pages, and in most code."""
    if size != round(size, 0):
        return True
    return size > 31 and size not in (100, 360, 365, 1e3, 1e6, 1e9) and not 1990 <= size <= 2050
