"""Which answers rest on which steps and files."""

from collections.abc import Sequence

from agent.records import File, Run


def runs_behind(run: Run, runs: Sequence[Run]) -> list[Run]:
    """The earlier runs whose steps this one cites or builds on, however indirectly."""
    needed, behind = _steps_drawn_on(run), list[Run]()
    for other in reversed(runs):
        if other.id != run.id and needed & _numbers(other):
            needed |= _steps_drawn_on(other)
            behind.insert(0, other)
    return behind


def runs_using(file: File, runs: Sequence[Run]) -> list[Run]:
    """The runs that hold something of the file's contents, however indirectly."""
    tables, tainted, using = {table.name for table in file.tables}, set[int](), []
    for run in runs:
        reads = any(
            tables & step.tables_used.keys()
            or file.name in (step.input.get("file"), *(page.file for page in step.pages))
            for step in run.steps
        )
        if reads or tainted & _steps_drawn_on(run) or any(figure.file == file.name for figure in run.figures):
            tainted |= _numbers(run)
            using.append(run)
    return using


def _numbers(run: Run) -> set[int]:
    return {step.number for step in run.steps}


def _steps_drawn_on(run: Run) -> set[int]:
    names = [name.removeprefix("step_") for step in run.steps for name in step.tables_used]
    return {int(name) for name in names if name.isdecimal()} | {figure.step for figure in run.figures if figure.step}
