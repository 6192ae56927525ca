"""Answers whose figures are marked {+right} or {-wrong}, and the evidence to trace them against.

{?right} is right too, but its wording names another row or no cell, so it needs a citation to be traced.
"""

import re
from pathlib import Path

from agent.core.records import Corrections, File, Grid, PageRef, Passage, Step
from agent.footnotes import Evidence, trace
from agent.footnotes.citations import without_citations
from agent.reading.tables import read_tables


def unmarked(answer):
    """Its text, and the (start, end, is right) of each marked figure."""
    text, spans = "", []
    for at, part in enumerate(re.split(r"\{([-+?][^{}]+)\}", answer)):
        if at % 2:
            start = len(without_citations(text))
            spans.append((start, start + len(part) - 1, part[0] == "+"))
        text += part[at % 2 :]
    return text, spans


def misses(answer, evidence):
    """Each right figure that is not traced, wrong one that is not flagged, and unmarked one that is flagged."""
    text, spans = unmarked(answer)
    others, found = trace(text, evidence), []
    for start, end, is_right in spans:
        here = [figure for figure in others if figure.start < end and start < figure.end]
        others = [figure for figure in others if figure not in here]
        if not here or any(figure.traced != is_right for figure in here):
            verdict = "; ".join(figure.problem or figure.source for figure in here) or "not taken for a figure"
            found.append(f"{'right' if is_right else 'wrong'} {without_citations(text)[start:end]}: {verdict}")
    return found + [f"unmarked {figure.text}: {figure.problem}" for figure in others if not figure.traced]


def result(columns, *rows, number=1, code="df", **fields):
    """A step that gave this table, whose first column labels its rows."""
    grid = Grid(columns=columns, rows=[list(row) for row in rows], row_count=len(rows), label_columns=1)
    shown = {line: (0, line - 2) for line in range(1, len(rows) + 2)}
    fields = {"grids": [grid], "rows_shown": shown, "tables_used": {"sales": 5000}, **fields}
    return Step(number=number, tool="run_query", input={"code": code}, title="", code=code, **fields)


def reading(text, *, page=1, number=1, tool="read_pages", **fields):
    """A step that read this page of report.pdf."""
    passages, pages = (
        [Passage(file="report.pdf", page=page, text=text, **fields)],
        [PageRef(file="report.pdf", page=page)],
    )
    return Step(number=number, tool=tool, input={}, title="", passages=passages, pages=pages)


class Desk:
    """Reads files with the real reader, and runs code on them in the real sandbox."""

    def __init__(self, sandbox, folder):
        self.sandbox, self.folder = sandbox, folder
        self.outcomes = {}

    def evidence(self, path, codes, question=""):
        folder = self.folder / path.name
        folder.mkdir(exist_ok=True)
        (read,) = read_tables(path, path.name, Corrections(), folder).tables
        table = read.table.but(name=path.stem)
        file = File(id="1", name=path.name, kind="table", sha256="", size=0, tables=[table])
        steps = [self._step(number, code, path.stem, read.path) for number, code in enumerate(codes, 1)]
        return Evidence(steps, [file], [], [question])

    def _step(self, number, code, name, path: Path):
        if (name, code) not in self.outcomes:
            self.outcomes[name, code] = self.sandbox.run(code, {name: path}, df=name, keep=self.folder)
        return Step(number=number, tool="run_query", input={"code": code}, title="", **dict(self.outcomes[name, code]))
