"""Gathers what an export may hold: its answers, and only the files, tables and steps that they used."""

from collections.abc import Collection, Sequence

from agent import exports
from agent.core.errors import UserError
from agent.core.records import Figure, File, Run, SavedConversation, Step, Table, TableFile, Working
from agent.engine.lineage import files_used, holds_any, steps_behind
from agent.engine.services import Services
from agent.engine.workings import Workings
from agent.exports import FORMATS, load_saved, table_csv, table_workbook

__all__ = ["FORMATS", "export", "load_saved", "table_csv", "table_workbook"]

WITHHELD = "The reason is left out, since it names data that this export does not hold."


def export(services: Services, saved: SavedConversation, suffix: str, answer: Run | None, owner: str) -> bytes:
    """The whole conversation, or that one answer with the earlier steps that it rests on."""
    workspace, earlier = services.workspace(saved.files, saved.runs, owner), list[Step]()
    if answer:
        if answer not in saved.runs:
            raise UserError("That is not a finished answer in this conversation.")
        saved, earlier = saved.but(title=answer.question[:100], runs=[answer]), steps_behind(answer, saved.runs)
    files = files_used(saved.files, saved.runs, earlier)
    unused = _labels(saved.files) - _labels(files)
    saved = saved.but(files=files, runs=[_run_without(run, unused) for run in saved.runs])
    earlier = [_step_without(step, unused) for step in earlier]

    def picture(figure: Figure) -> bytes:
        document = workspace.document(workspace.file(figure.file or "", "pdf", "image"))
        return document.picture(figure.page or 1, words=figure.words, line=figure.line)

    def workings(run: Run) -> list[Working | None]:
        return [each.working for each in Workings(services, workspace).of_figures(run.figures)]

    steps = [*earlier, *(step for run in saved.runs for step in run.steps)]
    read = {name for step in steps for name in step.tables_used}
    with services.store.explaining_disk_faults():
        tables = {name: workspace.table(name) for name in workspace.profiles() if name in read}
        for name, find in workspace.side_frames().items():
            if name in read and name not in tables:
                tables[name] = TableFile(table=Table(name=name, row_count=0, columns=[]), path=find())
        df = workspace.df if workspace.df in tables else None
        content = exports.ExportContent(saved, tables, df, workspace.results(), picture, earlier, workings)
        return exports.export(content, suffix)


def _labels(files: Sequence[File]) -> set[str]:
    """The names of these files, their tables and their columns, which a message about a mistyped one may list."""
    tables = [table for file in files for table in file.tables]
    columns = {repr(column.name) for table in tables for column in table.columns}
    return {file.name for file in files} | {table.name for table in tables} | columns


def _run_without(run: Run, labels: Collection[str]) -> Run:
    def figure_without(figure: Figure) -> Figure:
        return figure.but(problem=_withheld(figure.problem, labels))

    steps = [_step_without(step, labels) for step in run.steps]
    return run.but(
        steps=steps,
        answer=steps[-1].output if run.kind == "command" and run.answer else run.answer,
        error=_withheld(run.error, labels),
        figures=list(map(figure_without, run.figures)),
        cited_answer=None,
        caught=[],
        files_shown=None,
    )


def _step_without(step: Step, labels: Collection[str]) -> Step:
    output = step.output
    for message in (step.error, *step.notes):
        if message and holds_any(message, labels):
            output = output.replace(message, WITHHELD if message == step.error else "")
    notes = [note for note in step.notes if not holds_any(note, labels)]
    return step.but(error=_withheld(step.error, labels), notes=notes, output=output)


def _withheld(message: str | None, labels: Collection[str]) -> str | None:
    return WITHHELD if message and holds_any(message, labels) else message
