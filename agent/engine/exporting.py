"""Gathers what an export may hold: its answers, and only the files, tables and steps that they used."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo

from agent import exports
from agent.core.errors import FootnoteError, UserError
from agent.core.names import holds_any
from agent.core.records import Figure, File, Run, SavedConversation, Source, Step, Table, TableFile, Working
from agent.engine.lineage import files_used, steps_behind
from agent.engine.services import Services
from agent.engine.workings import Workings
from agent.engine.writing import traced_outline
from agent.exports import FORMATS, load_saved, table_csv, table_workbook
from agent.exports.content import RowsUsed, name_in_step
from agent.exports.outline import Outline
from agent.reading.stacks import SOURCE_FILE
from agent.tools import Workspace
from agent.tools.stacks import as_it_was, stacked

__all__ = ["FORMATS", "export", "load_saved", "table_csv", "table_workbook"]

WITHHELD = "The reason is left out, since it names data that this export does not hold."


def export(
    services: Services,
    saved: SavedConversation,
    suffix: str,
    answer: Run | None,
    owner: str,
    *,
    rows: bool = False,
    zone: tzinfo | None = None,
) -> bytes:
    """The write-up or the whole conversation; or that one answer, with the earlier steps that it rests on.

    `rows` adds those behind the figures to a workbook. Times are in that zone, or else in this machine's.
    """
    if answer and answer not in saved.runs:
        raise UserError("That is not a finished answer in this conversation.")
    whole = _in_zone(saved, zone)
    answer = whole.runs[saved.runs.index(answer)] if answer else None
    workspace = services.workspace(whole.files, whole.runs, owner)
    outline = traced_outline(services, whole, owner, answer) if FORMATS[suffix].is_written_up else None
    saved, earlier = _part_to_send(whole, answer, outline)

    def picture(figure: Figure) -> bytes:
        document = workspace.document(workspace.file(figure.file or "", "pdf", "image"))
        return document.picture(figure.page or 1, words=figure.words, line=figure.line)

    def workings(figures: Sequence[Figure]) -> list[Working | None]:
        is_approved = services.store.conversations.get(whole.runs[0].conversation, owner).code_approved
        return [each.working for each in Workings(services, workspace, is_approved=is_approved).of_figures(figures)]

    def files_behind(step: Step) -> list[File]:
        [run] = (each for each in whole.runs if any(own.number == step.number for own in each.steps))
        earlier = run.but(id="earlier", steps=[each for each in run.steps if each.number < step.number])
        alone = run.but(steps=[step], figures=[], changes=[])
        return files_used(
            whole.files, [alone], steps_behind(alone, [*whole.runs[: whole.runs.index(run)], earlier, alone])
        )

    steps = [*earlier, *(step for run in saved.runs for step in run.steps)]
    read = {name for step in steps for name in step.tables_used}
    with services.store.explaining_disk_faults():
        tables = {name: workspace.table(name) for name in workspace.profiles() if name in read}
        for name, find in workspace.side_frames().items():
            if name in read and name not in tables:
                tables[name] = TableFile(table=Table(name=name, row_count=0, columns=[]), path=find())
        tables |= _stacks_read(workspace, steps) if suffix == ".ipynb" else {}
        df = workspace.df if workspace.df in tables else None
        content = exports.ExportContent(
            saved, tables, df, workspace.results(), picture, earlier, outline, workings, files_behind
        )
        data = exports.export(replace(content, rows=_rows_used) if rows else content, suffix)
    if outline:
        _remember(services, whole.runs[0].conversation, suffix, rows)
    return data


def _part_to_send(
    whole: SavedConversation, answer: Run | None, outline: Outline | None
) -> tuple[SavedConversation, list[Step]]:
    """The answers to export with only the files that they used, and the steps of other answers that they rest on."""
    saved, left_out = whole, {each.run for each in whole.write_up.sections if each.is_included is False}
    left_out |= {
        part.run.id
        for part in (outline.parts if outline else ())
        if part.run.kind == "command" and not part.is_included
    }
    if answer:
        sections = [each.but(is_included=None) for each in whole.write_up.sections if each.run == answer.id]
        write_up = whole.write_up.but(title=None, summary=None, sections=sections)
        saved = whole.but(title=answer.question[:100], runs=[answer], write_up=write_up)
    elif outline and left_out:
        saved = whole.but(runs=[run for run in whole.runs if any(part.run is run for part in outline.included)])
    if outline and not saved.runs:
        raise UserError("There is no answer to export. Ask a question, or tick one under Write it up.")
    own = {step.number for run in saved.runs for step in run.steps}
    behind = {step.number: step for run in saved.runs for step in steps_behind(run, whole.runs)}
    earlier = [behind[number] for number in sorted(behind.keys() - own)]
    files = files_used(saved.files, saved.runs, earlier)
    unused = _labels(saved.files) - _labels(files)
    saved = saved.but(files=files, runs=[_run_without(run, unused) for run in saved.runs])
    return saved, [_step_without(step, unused) for step in earlier]


def _stacks_read(workspace: Workspace, steps: Sequence[Step]) -> dict[str, TableFile]:
    """Each stack as the last of the steps had it, and as any earlier step did that had other files in it."""
    latest = {name: held for step in steps for name, held in step.stacked.items()}
    read = [(step, name, held) for step in steps for name, held in step.stacked.items()]
    return {
        name if held == latest[name] else name_in_step(name, step): stacked(
            workspace, as_it_was(workspace, name, held)
        ).rows
        for step, name, held in read
    }


def _in_zone(saved: SavedConversation, zone: tzinfo | None) -> SavedConversation:
    def local(step: Step) -> Step:
        return step.but(query=step.query.but(ran=step.query.ran.astimezone(zone))) if step.query else step

    runs = [run.but(steps=list(map(local, run.steps))) for run in saved.runs]
    return saved.but(exported=saved.exported.astimezone(zone), runs=runs)


def _rows_used(working: Working, source: Source) -> RowsUsed:
    """A source's rows, in only the columns that were computed on or filtered by."""
    from agent.engine.rows import Rows

    rows = Rows.of(source)
    words = "\n".join([source.column or "", *source.filters, *(note for note in working.notes if " = " in note)])
    used = [name for name in rows.table.column_names if name == SOURCE_FILE or holds_any(words, [name])]
    page = rows.page()
    places = page.column_names[: len(rows.place_columns)]
    names = [*places, *(name for name in used if name != rows.marked), *filter(None, [rows.marked])]
    table = page.select(names)
    return RowsUsed(table if places else table.add_column(0, "No. of row", [range(1, len(rows) + 1)]), rows.marked)


def _remember(services: Services, conversation: str, suffix: str, rows: bool) -> None:
    """Notes the format, so that a routine can offer the same again. A full disk must not cost the user the file."""
    with suppress(FootnoteError):
        before = services.store.write_ups.get(conversation)
        formats = list(dict.fromkeys([*before.exports, suffix]))
        if (now := before.but(exports=formats, rows=rows if suffix == ".xlsx" else before.rows)) != before:
            services.store.write_ups.save(conversation, now)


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
    review = step.review and step.review.but(left_out=[name for name in step.review.left_out if name not in labels])
    return step.but(error=_withheld(step.error, labels), review=review, notes=notes, output=output)


def _withheld(message: str | None, labels: Collection[str]) -> str | None:
    return WITHHELD if message and holds_any(message, labels) else message
