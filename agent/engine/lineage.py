"""Which answers rest on which steps and files."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import compress

from agent.core.names import holds_any
from agent.core.records import Figure, File, Run, Step, Table
from agent.reading.naming import tables_behind

# Capitalised words in a row, or one in the middle of a sentence.
_PROPER_NAME = re.compile(r"[A-ZÀ-Þ][\w&'-]+(?: [A-ZÀ-Þ][\w&'-]+)+|(?<=[a-z,] )[A-ZÀ-Þ]\w{3,}")
_SHORTEST_NAME = 4


def steps_behind(run: Run, runs: Sequence[Run]) -> list[Step]:
    """The steps of earlier runs that this one cites or builds on, however indirectly."""
    needed, behind = _drawn_on(run), list[Step]()
    earlier = runs[: [each.id for each in runs].index(run.id)]
    for step in reversed([step for other in earlier for step in other.steps]):
        if needed & _made_by([step]):
            needed = (needed - _made_by([step])) | tables_behind(step.tables_read)
            behind.insert(0, step)
    return behind


def files_used(files: Sequence[File], runs: Sequence[Run], earlier: Sequence[Step] = ()) -> list[File]:
    """The files that these runs and steps read or cite, each with only those of its tables."""
    steps = [*earlier, *(step for run in runs for step in run.steps)]
    figures = [figure for run in runs for figure in run.cited]
    read = tables_behind(name for step in steps for name in step.tables_read)
    named = {figure.file for figure in figures} | {page.file for step in steps for page in step.pages}
    named |= {step.query.source if step.query else str(step.input.get("source")) for step in steps}
    used = []
    for file in files:
        cited = "\n".join(figure.source or "" for figure in figures if figure.file == file.name)
        tables = [table.but(end_rows={}) for table in file.tables if table.name in read or _is_named(table, cited)]
        if tables or file.name in named:
            on_pages = (table for step in steps for table in step.tables_found if step.pages[0].file == file.name)
            parts = {"*", *(table.part for table in (*tables, *on_pages))}
            fixes = {part: fix for part, fix in file.corrections.tables.items() if part in parts}
            used.append(file.but(tables=tables, corrections=file.corrections.but(tables=fixes)))
    return used


def runs_using(file: File, runs: Sequence[Run], names: Collection[str], others: Collection[str]) -> list[Run]:
    """The runs that may hold something of the file's contents, however indirectly.

    `names` are found in it alone, and `others` only in the conversation's other files.
    """
    tainted, using = set[str](), []
    for run in runs:
        if files_used([file], [run]) or tainted & _drawn_on(run) or _may_repeat_prompt(run, file, names, others):
            tainted |= _made_by(run.steps)
            using.append(run)
    return using


def runs_using_tables(file: File, tables: Sequence[Table], runs: Sequence[Run], others: Sequence[File]) -> list[Run]:
    """The runs that rest on those of the file's tables, by a step or by what the model was told of them."""
    rest = [table for table in file.tables if table not in tables]
    names = names_in(file.but(tables=list(tables)))
    elsewhere = {name for other in (*others, *([file.but(tables=rest)] if rest else [])) for name in names_in(other)}

    def cites_profile(figure: Figure) -> bool:
        if figure.file != file.name or figure.page:
            return False
        named = [table for table in (*tables, *rest) if _is_named(table, figure.source or "")]
        return any(table in tables for table in named) or (not named and file.kind == "table")

    tainted, using = {table.name for table in tables}, []
    for run in runs:
        read = _drawn_on(run) | tables_behind(name for step in run.steps for name in step.tables_read)
        from_prompt = file.kind == "table" and _may_repeat_prompt(run, file, names - elsewhere, elsewhere - names)
        if tainted & read or any(map(cites_profile, run.cited)) or from_prompt:
            tainted |= _made_by(step for step in run.steps if step.tables_used)
            using.append(run)
    return using


def _is_named(table: Table, text: str) -> bool:
    return holds_any(text, [table.name, *(column.name for column in table.columns)])


def names_in(file: File, pages: Iterable[str] = ()) -> set[str]:
    """The names that the model is given with a file, before any step: in its profile, or on those pages."""
    notes = [*file.notes, *(note for table in file.tables for note in table.notes)]
    names = {file.name, *(name for text in (*notes, *pages) for name in _PROPER_NAME.findall(text))}
    for table in file.tables:
        names |= {table.name, *(value for each in table.columns if each.type == "text" for value in each.values)}
        words = [column.type == "text" for column in table.columns]
        names |= {str(cell) for row in table.end_rows.values() for cell in compress(row, words) if cell}
    return {name for name in names if len(name) >= _SHORTEST_NAME}


def _may_repeat_prompt(run: Run, file: File, names: Collection[str], others: Collection[str]) -> bool:
    """Whether the model may have answered from the file's profile or pages, which no step or figure would show."""
    is_the_models = run.kind == "question" or (run.is_prose and run.model)
    if not is_the_models or (run.files_shown is not None and file.id not in run.files_shown):
        return False
    written = "\n".join([run.answer or "", *(str(step.input) for step in run.steps)])
    from_elsewhere = "\n".join([run.question, *(step.output for step in run.steps if step.ok)])
    if holds_any(written, (name for name in names if name not in from_elsewhere)):
        return True
    has_other_source = (
        any(step.tables_used or step.pages or step.query for step in run.steps)
        or any(figure.step or figure.file for figure in run.figures)
        or (holds_any(f"{run.question}\n{written}", others) and not holds_any(run.question, names))
    )
    return run.answer is not None and not has_other_source


def _made_by(steps: Iterable[Step]) -> set[str]:
    """The steps' results, and the tables that they found on pages, as code names them."""
    made = ((f"step_{step.number}", *step.tables, *(table.name for table in step.tables_found)) for step in steps)
    return {name for names in made for name in names}


def _drawn_on(run: Run) -> set[str]:
    """What the run takes from files and from other runs."""
    taken = tables_behind(name for step in run.steps for name in step.tables_read)
    taken |= {f"step_{each.step}" for each in run.cited}
    return taken - _made_by(run.steps)
