"""Shows and corrects the cells of a table that the model made, and marks the answers that a correction outdates."""

import threading
from collections.abc import Callable, Sequence
from itertools import takewhile

from agent.core.disk import remove
from agent.core.errors import NotFoundError, UserError
from agent.core.frames import open_table
from agent.core.records import Figure, Outcome, Run, Step
from agent.core.records.reviews import Field, Reading, ReviewRow
from agent.core.records.steps import chain_of
from agent.engine.engine import Engine
from agent.engine.rereading import outdated
from agent.loop.recorder import with_caveats
from agent.tools.doubtful_rows import with_doubtful_rows
from agent.tools.doubts import with_doubts
from agent.tools.extraction.tables import extracted_tables, retied, typed_by_user
from agent.tools.labelling import encoded_values, labelled_tables
from agent.tools.reviews import keep_correction, load_sheet

_ONE_AT_A_TIME = threading.Lock()  # so that two tabs do not undo each other's corrections


class Reviewer:
    """One step's tables: the documents and their items, or the distinct values with their labels."""

    def __init__(self, engine: Engine, conversation: str, number: int) -> None:
        self._engine, self._conversation, self._number = engine, engine.conversation(conversation).id, number
        self._load()

    def correct(self, sheet: int, row: int, column: str, text: str) -> None:
        """Sets a cell to what the user typed. An empty text makes it blank."""
        field, text = self._field(column), " ".join(text.replace("\0", "").split())

        def typed(row: ReviewRow, _: str) -> Reading:
            old = row.cells[column]
            if self.review.kind == "extracted":
                new = typed_by_user(self._workspace, row, field, text)
            else:
                known = {label.casefold(): label for label in self.review.labels}
                new = Reading(value=known.get(text.casefold(), text) or None)
            return (old.but(caution=None) if new.value == old.value else new).but(original=old.original or old)

        self._change(sheet, row, [column], typed)

    def confirm(self, sheet: int, row: int, columns: Sequence[str]) -> None:
        """Takes those cells as right."""
        self._change(sheet, row, columns, lambda row, name: _users(row.cells[name]))

    def negate(self, sheet: int, row: int, columns: Sequence[str]) -> None:
        """Gives those amounts the other sign, as for a credit note."""

        def negated(row: ReviewRow, name: str) -> Reading:
            cell = _users(row.cells[name])
            return cell.but(value=-cell.value) if isinstance(cell.value, float) else cell

        self._change(sheet, row, columns, negated)

    def undo(self, sheet: int, row: int, column: str) -> None:
        """Gives a cell the model's value again."""
        self._change(sheet, row, [column], lambda row, name: row.cells[name].original or row.cells[name])

    def value_in_row(self, row: int) -> int | None:
        """Which of the distinct values a row of the labelled table holds, if any."""
        rows = open_table(self._engine.result(self._conversation, self._number))
        return encoded_values(rows, self.review.labelled).indices[row].as_py()

    def _field(self, column: str) -> Field:
        if field := next((field for field in self.review.fields if field.name == column), None):
            return field
        raise UserError(f"{column.strip()} was not filled in by the model, so it cannot be corrected here.")

    def _load(self) -> None:
        engine, runs = self._engine, self._engine.services.store.runs
        run_id, self.step = runs.step(self._conversation, self._number)
        if not self.step.review:
            raise NotFoundError(f"Step {self._number} has no table that the model made.")
        self.review, self._runs = self.step.review, runs.outlines(self._conversation)
        upto = [*takewhile(lambda run: run.id != run_id, self._runs), engine.run(run_id)]
        self._workspace = engine.services.workspace(engine.files.of(self._conversation), upto, engine.owner)
        self.sheets = [load_sheet(self._workspace.stored(self.step, name)) for name in self.review.sheets]

    def _change(self, sheet: int, at: int, columns: Sequence[str], new: Callable[[ReviewRow, str], Reading]) -> None:
        with _ONE_AT_A_TIME, self._engine.services.store.explaining_disk_faults():
            self._load()
            if any(run.is_live for run in self._runs):
                raise UserError("An answer is being worked out from these tables. Wait for it, or stop it.")
            if self.step.is_outdated:
                raise UserError("The table that these labels belong to has been corrected. Ask for them again.")
            old, before = self.sheets[sheet][at], self.step
            self.sheets[sheet][at] = row = old.but(cells=old.cells | {name: new(old, name) for name in columns})
            step = with_caveats(before.but(**dict(self._outcome(row))))
            for field in (field for field in self.review.fields if field.name in columns):
                keep_correction(self._workspace, row, field)
            changed = [name for name in columns if row.cells[name].value != old.cells[name].value]
            self._amend(step, {(sheet, at, name) for name in changed})
            for name in [*self.review.sheets, *(grid.result for grid in before.grids if grid.result)]:
                remove(self._workspace.stored(before, name))
            self._load()

    def _outcome(self, row: ReviewRow) -> Outcome:
        workspace, review, step = self._workspace, self.review, self.step
        if review.kind == "extracted":
            return extracted_tables(workspace, review, retied(workspace, review, self.sheets, row.file or "", row.page))
        rows = open_table(self._engine.result(self._conversation, step.number)).drop_columns(review.fields[0].name)
        return labelled_tables(workspace, review, self.sheets, rows).but(
            tables_used=step.tables_used, stacked=step.stacked, pages=step.pages
        )

    def _amend(self, step: Step, changed: set[tuple[int, int, str]]) -> None:
        """Stores the step. Answers that used a changed value are out of date, and the others are marked afresh."""
        store, cause = self._engine.services.store, f"a cell of step {step.number} was corrected"
        stored = store.runs.of(self._conversation)
        runs = [run.but(steps=[step if each.number == step.number else each for each in run.steps]) for run in stored]
        workspace = self._engine.services.workspace(self._workspace.files, runs, self._engine.owner)
        steps = workspace.steps if changed else []
        stale = {each.number for each in steps if step.number in (one.number for one in chain_of(each, steps)[1:])}

        def is_stale(figure: Figure) -> bool:
            if figure.awaits_review == step.number and figure.page and not figure.cell:
                return any(self.sheets[sheet][at].file == figure.file for sheet, at, _ in changed)
            if figure.step != step.number or not (cell := figure.cell):
                return figure.step in stale
            if self.review.kind == "labelled":
                return bool(changed)
            return (cell.grid, cell.row, step.grids[cell.grid].columns[cell.column]) in changed

        def amended(run: Run) -> Run:
            has_stale_step = any(each.number in stale and not each.is_outdated for each in run.steps)
            if has_stale_step or any(is_stale(each) for figure in run.cited for each in figure.with_operands):
                warning = f"A cell of step {step.number} was corrected after this step ran. Run it again."
                run = outdated(run, cause, lambda each: each.number in stale, warning)
            steps = [each if each.is_outdated else with_doubtful_rows(each, workspace) for each in run.steps]
            run = run.but(steps=steps)
            marked = with_doubts(run, workspace)
            return run.but(notes=marked.notes) if run.is_outdated else marked

        for old, run in reversed(list(zip(stored, runs, strict=True))):  # the step last, in case of a crash
            if (run := amended(run)) != old:
                store.runs.amend(run)


def _users(cell: Reading) -> Reading:
    return cell.but(original=cell.original or cell, caution=None)
