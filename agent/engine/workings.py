"""Finds the workings of figures and result cells, by running their steps again."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from agent.core.display.workings import files_text, sentence, value_text
from agent.core.errors import FootnoteError, NotFoundError, UserError
from agent.core.records import Cell, CellAddress, Figure, Source, Step, Table, TableFile, Working
from agent.core.records.steps import chain_of
from agent.engine.services import Services
from agent.footnotes.formulas import in_words
from agent.reading.stacks import Stack
from agent.sandbox import Replay, Target
from agent.tools import Workspace, query_workings
from agent.tools.doubts import unmarked
from agent.tools.reviews import origins_of
from agent.tools.stacks import as_it_was, stacked

# Steps that are not pandas explain the cells of their own results.
SUPPLIERS: dict[str, Callable[[Workspace, Step, CellAddress], Working | None]] = {"run_sql": query_workings.workings}
# The facts of a profile, as code. An extreme is left out: the figure may mean the one row or all that were compared.
FACTS = {"blanks": "isna().sum()", "distinct": "nunique()"}
ROWS_LISTED = 10_000

NO_TRAIL = "No workings are known for this value."
OUTDATED = "A file was corrected after this step ran, so its rows are no longer as the step had them."
UNAPPROVED = (
    "Finding the workings runs the step's code again, and code cannot be confined where Footnote runs. "
    "Approve it in the app, or see `footnote doctor`."
)
NOT_ON_THIS_SERVER = "Workings need code to be confined on the web server, where it is not. Tell whoever runs Footnote."
LOST = "The trail is lost here. No rows are listed, since some of them could pass for all."


@dataclass(frozen=True)
class Found:
    working: Working | None = None
    reason: str = NO_TRAIL  # why there is none


Wanted = tuple[int | None, Target]  # in that step; with none, in the tables alone


class Workings:
    """The workings of one conversation's values."""

    def __init__(self, services: Services, workspace: Workspace, *, is_approved: bool = False) -> None:
        self._services, self._workspace = services, workspace
        self.is_approved = is_approved  # the user lets code run where it cannot be confined

    def of_figures(self, figures: Sequence[Figure]) -> list[Found]:
        """Each step is run once, however many of the figures come from it."""
        figures = [unmarked(figure) if figure.awaits_review and not figure.page else figure for figure in figures]
        wanted = [[self._wanted(each) for each in figure.operands or [figure]] for figure in figures]
        found = self._explain([each for some in wanted for each in some if each])
        results = [[found[each] if each else Found() for each in some] for some in wanted]
        return [
            _finished(_formula(figure, parts) if figure.formula else parts[0]) if figure.traced else Found()
            for figure, parts in zip(figures, results, strict=True)
        ]

    def of_cell(self, step: int, cell: CellAddress) -> Found:
        wanted = step, self._target(self._step(step), cell)
        return _finished(self._explain([wanted])[wanted])

    def unapproved_for(self, figures: Sequence[Figure]) -> list[Step]:
        numbers = {each.step for figure in figures for each in figure.with_operands if each.step and self._wanted(each)}
        return list({step.number: step for number in sorted(numbers) for step in self.unapproved(number)}.values())

    def unapproved(self, number: int) -> list[Step]:
        """The steps whose code a person must read before that one's workings can be found."""
        if self.is_approved or self._services.settings.allow_unconfined or self._services.broker:
            return []
        ours = {step.number for run in self._workspace.runs if run.kind == "example" for step in run.steps}
        steps = [step for step in self._chain(self._step(number)) if not (step.by_user or step.number in ours)]
        steps = [step for step in steps if _is_pandas(step) or step.template]
        return [] if not steps or self._services.sandbox.protection().confined else steps

    def _wanted(self, figure: Figure) -> Wanted | None:
        is_gone = figure.step and all(step.number != figure.step for step in self._workspace.steps)
        if figure.basis not in ("result", "file") or is_gone:
            return None
        if figure.step and figure.cell:
            return figure.step, self._target(self._step(figure.step), figure.cell)
        if fact := self._fact(figure):
            return None, Target(expression=fact, value=figure.value)
        if not figure.step or figure.value is None:
            return None
        label, filled = figure.label or "", (grid for grid in self._step(figure.step).grids if grid.role == "filled")
        is_field = any(row[0] == label for grid in filled for row in grid.rows)
        return figure.step, Target(expression=label if is_field else "", written=str(figure.value), label=label)

    def _fact(self, figure: Figure) -> str | None:
        """Code for a figure that is a table's size, or a fact in a column's profile."""
        *names, fact = (figure.label or "").split(" · ")
        own = {table.name for file in self._workspace.files if file.name == figure.file for table in file.tables}
        tables = {name: table for name, table in self._workspace.profiles().items() if name in own or not figure.file}
        if fact == "rows":
            sizes = {name: each.row_count for name, each in tables.items() if figure.file or names == [name]}
            if figure.step and names == ["result"]:
                sizes = {name: grid.row_count for name, grid in self._step(figure.step).tables.items()}
            alike = [name for name, size in sizes.items() if size == figure.value]
            return f"len({alike[0]})" if len(alike) == 1 else None
        columns = [(name, each.name) for name, table in tables.items() for each in table.columns if each.name in names]
        if figure.file and fact in FACTS and len(columns) == 1:
            return f"{columns[0][0]}[{columns[0][1]!r}].{FACTS[fact]}"
        return None

    def _target(self, step: Step, cell: CellAddress) -> Target:
        if not (0 <= cell.grid < len(step.grids) and 0 <= cell.row < (grid := step.grids[cell.grid]).row_count):
            raise NotFoundError("That result is no longer here.")
        if grid.role != "filled":
            return Target(cell.grid, cell.row, cell.column)
        expression, value = grid.rows[cell.row]
        return Target(expression=str(expression), value=value)

    def _explain(self, wanted: Sequence[Wanted]) -> dict[Wanted, Found]:
        targets = defaultdict[int | None, list[Target]](list)
        for number, target in dict.fromkeys(wanted):
            targets[number].append(target)
        found: dict[Wanted, Found] = {}
        for number, some in targets.items():
            try:
                with self._services.store.explaining_disk_faults():
                    results = list(map(Found, self._in_step(number, some)))
            except FootnoteError as error:
                results = [Found(reason=str(error))] * len(some)
            found |= {(number, target): result for target, result in zip(some, results, strict=True)}
        return found

    def _in_step(self, number: int | None, targets: Sequence[Target]) -> list[Working | None]:
        if number is None:
            return [self._of_fact(target) for target in targets]
        chain = self._runnable(step := self._step(number))
        if _is_pandas(step):
            names = [name for each in chain for name in each.tables_used]
            return self._replay(list(map(self._replay_of, chain)), targets, names, chain)
        fields, table = [each for each in targets if each.expression], next(iter(step.tables), None)
        replays = [Replay(f"result = {table}\nNone", None, [], [])]
        filled = iter(self._replay(replays, fields, [table]) if fields and table else ())
        return [
            next(filled, None)
            if each.expression
            else None
            if each.written
            else self._supplied(step, CellAddress(grid=each.grid, row=each.row, column=each.column))
            for each in targets
        ]

    def _of_fact(self, target: Target) -> Working | None:
        """Its code names one table, which may be a step's result."""
        name = re.split(r"[\[)]", target.expression.removeprefix("len("))[0]
        step = self._results.get(name)
        chain = self._runnable(self._workspace.whole(step)) if step and _is_pandas(step) else []
        names = [name, *(table for each in chain for table in each.tables_used)]
        return self._replay([*map(self._replay_of, chain), Replay("", None, [], [])], [target], names)[0]

    def _runnable(self, step: Step) -> list[Step]:
        """The step's chain, unless it would not give the same result or may not be run here."""
        chain, services = self._chain(step), self._services
        if any(each.is_outdated for each in chain):
            raise UserError(OUTDATED)
        # A team's code is meant for its workers, so nobody's approval lets it loose on the web server.
        if services.broker and not (services.settings.allow_unconfined or services.sandbox.protection().confined):
            raise UserError(NOT_ON_THIS_SERVER)
        if self.unapproved(step.number):
            raise UserError(UNAPPROVED)
        return chain

    def _replay(
        self, replays: list[Replay], targets: Sequence[Target], names: list[str], chain: Sequence[Step] = ()
    ) -> list[Working | None]:
        """A stack is as the chain's steps had it, whichever files have joined it since."""
        workspace = self._workspace
        stacks = {name: as_it_was(workspace, name, held) for step in chain for name, held in step.stacked.items()}
        tables = {name: stacked(workspace, stack).rows for name, stack in stacks.items()}
        files = self._file_names | {name: _files_of(stack) for name, stack in stacks.items()}
        tables |= {name: self._table(name) for name in names if name not in tables}
        found = self._services.sandbox.explain(replays, targets, {name: each.path for name, each in tables.items()})
        return [working and self._placed(working, tables, files) for working in found]

    def _supplied(self, step: Step, cell: CellAddress) -> Working | None:
        working = SUPPLIERS[step.tool](self._workspace, step, cell) if step.tool in SUPPLIERS else None
        rows = step.grids[cell.grid].rows
        is_right = working and (cell.row >= len(rows) or _agree(working.value, rows[cell.row][cell.column]))
        return working if is_right else None

    def _placed(self, working: Working, tables: dict[str, TableFile], files: dict[str, str]) -> Working:
        """Adds what the sandbox cannot know: each source's file, and its rows' numbers there."""
        from agent.engine.rows import Rows

        def place(source: Source) -> Source:
            assert source.selection
            held, origin = tables[source.table], self._results.get(source.table)
            file = f"the result of step {origin.number}" if origin else files.get(source.table)
            source = source.but(file=file, sheet=held.table.sheet, selection=source.selection.but(held=held))
            return source.but(rows=Rows.of(source).numbers(ROWS_LISTED))

        working = working.but(sources=list(map(place, working.sources)))
        match working:
            case Working(sources=[Source(rows=[row], column=str(column)) as only]) if only.table in self._results:
                step = self._workspace.whole(self._results[only.table])
                if column == working.label and step.table and column in step.table.columns:
                    cell = CellAddress(grid=0, row=row - 1, column=step.table.columns.index(column))
                    if supplied := self._supplied(step, cell):
                        return supplied.but(value=working.value, notes=[*working.notes, *supplied.notes])
        parts = [self._placed(part, tables, files) for part in working.parts]
        return working.but(parts=parts, recomputed=working.recomputed and all(part.recomputed for part in parts))

    def _replay_of(self, step: Step) -> Replay:
        df = next((name for name in self._workspace.profiles() if name in step.tables_used), None)
        grids = [[grid.row_count, grid.rows] for grid in step.grids if grid.role != "filled"]
        return Replay(step.code or "", df, grids, list(step.tables))

    def _chain(self, step: Step) -> list[Step]:
        """The step, after the pandas steps whose results it builds on."""
        _, *earlier = chain_of(step, list(filter(_is_pandas, self._workspace.steps)))
        return [*map(self._workspace.whole, reversed(earlier)), step]

    def _table(self, name: str) -> TableFile:
        workspace, stub = self._workspace, Table(name=name, row_count=0, columns=[])
        if name in self._results:
            origins = origins_of(workspace, name)  # Extracted rows are each on a page, of a file of their own.
            stub = stub.but(pages=[1] if origins else [])
            return TableFile(table=stub, path=workspace.results()[name], origins=origins)
        if name in workspace.profiles():
            return workspace.table(name)
        if find := workspace.side_frames().get(name):  # Its column `row` has the file's numbers.
            return TableFile(table=stub, path=(path := find()), origins=path)
        raise NotFoundError(f"The table {name} is no longer in this conversation.")

    def _step(self, number: int) -> Step:
        if step := next((step for step in self._workspace.steps if step.number == number), None):
            return self._workspace.whole(step)
        raise NotFoundError(f"Step {number} is no longer in this conversation.")

    @cached_property
    def _results(self) -> dict[str, Step]:
        return {name: step for step in self._workspace.steps for name in step.tables}

    @cached_property
    def _file_names(self) -> dict[str, str]:
        found = {table.name: step.pages[0].file for step in self._workspace.steps for table in step.tables_found}
        found |= {name: _files_of(stack) for name, stack in self._workspace.stacks.items()}
        return found | {table.name: file.name for file in self._workspace.files for table in file.tables}


def _files_of(stack: Stack) -> str:
    return files_text([file.name for file in stack.files])


def _is_pandas(step: Step) -> bool:
    return step.code is not None and step.query is None


def _agree(a: Cell, b: Cell) -> bool:
    return math.isclose(a, b, rel_tol=1e-9) if isinstance(a, int | float) and isinstance(b, int | float) else a == b


def _formula(figure: Figure, operands: Sequence[Found]) -> Found:
    """The workings of arithmetic that the answer cited, which was computed again when it was traced."""
    if not any(found.working or each.page for each, found in zip(figure.operands, operands, strict=True)):
        return operands[0]
    parts = [found.working or _without_trail(each) for each, found in zip(figure.operands, operands, strict=True)]
    label = re.sub(r"[\[\]]", "", in_words(figure.formula or "", [value_text(part.value) for part in parts]))
    recomputed, lost = all(part.recomputed or part.on_page for part in parts), any(part.lost for part in parts)
    parts = [part for at, part in enumerate(parts) if part not in parts[:at]]
    return Found(Working(label=label, value=figure.value, recomputed=recomputed, lost=lost, parts=parts))


def _without_trail(operand: Figure) -> Working:
    if operand.page is None:
        return Working(label=operand.label or "a value", value=operand.value, lost=True)
    return Working(label=f"{operand.label} in {operand.file}, page {operand.page}", value=operand.value, on_page=True)


def _finished(found: Found) -> Found:
    return Found(_without_rows(found.working)) if found.working and found.working.lost else found


def _without_rows(working: Working) -> Working:
    """What is known of a value whose trail is lost in part: the words, and no rows."""
    notes = [*working.notes, *[LOST] * (working.lost and not working.parts)]
    return working.but(label=sentence(working), sources=[], notes=notes, parts=list(map(_without_rows, working.parts)))
