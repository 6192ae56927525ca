"""Which answers rest on which steps and files."""

from collections.abc import Sequence

from agent.records import Figure, File, Run


def runs_behind(run: Run, runs: Sequence[Run]) -> list[Run]:
    """The earlier runs whose steps this one cites or builds on, however indirectly."""
    needed, behind = _drawn_on(run), list[Run]()
    for other in reversed(runs[: [each.id for each in runs].index(run.id)]):
        if needed & _made_by(other):
            needed |= _drawn_on(other)
            behind.insert(0, other)
    return behind


def runs_using(file: File, runs: Sequence[Run], *, is_only_file: bool) -> list[Run]:
    """The runs that hold something of the file's contents, however indirectly."""
    tables, tainted, using = {table.name for table in file.tables}, set[str](), []
    for run in runs:
        named = {each.file for each in _cited(run)} | {page.file for step in run.steps for page in step.pages}
        reads = file.name in named or any(tables & step.tables_used.keys() for step in run.steps)
        # The model is given profiles and short PDFs, and may answer from them with no step or figure to show it.
        was_shown = is_only_file and run.kind == "question" and run.answer is not None and not run.steps
        if reads or was_shown or tainted & _drawn_on(run):
            tainted |= _made_by(run)
            using.append(run)
    return using


def _made_by(run: Run) -> set[str]:
    """Its steps, and the tables that they found on pages, as code names them."""
    return {f"step_{step.number}" for step in run.steps} | {t.name for step in run.steps for t in step.tables_found}


def _drawn_on(run: Run) -> set[str]:
    return {name for step in run.steps for name in step.tables_used} | {f"step_{each.step}" for each in _cited(run)}


def _cited(run: Run) -> list[Figure]:
    return [*run.figures, *(change.now for change in run.changes if change.now)]
