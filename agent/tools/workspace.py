"""What a tool may reach: one conversation's files and earlier steps."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol
from uuid import uuid4

from agent.core.callbacks import ignore
from agent.core.disk import remove
from agent.core.display.wording import tie_out_warnings
from agent.core.errors import SetupError, UserError
from agent.core.records import File, FileKind, Outcome, PageRef, Passage, Run, Step, Table, TableFile
from agent.core.stopping import Stopped, never
from agent.databases import Databases, Source
from agent.footnotes.pages import pages_of
from agent.models import Connection
from agent.reading.documents import Document
from agent.reading.library import Library
from agent.reading.naming import tables_behind
from agent.reading.stacks import Stack, stacks_of
from agent.sandbox import Sandbox
from agent.store import Store
from agent.tools.stacks import stacked, with_stacks

if TYPE_CHECKING:
    import pyarrow as pa

NAME_CHARACTERS = 300


class ToolModel(Protocol):
    """The model, as a tool can ask it: one prompt at a time, with no tools and no history, from any thread."""

    connection: Connection

    @property
    def request_tokens(self) -> int: ...

    @property
    def requests_at_once(self) -> int: ...

    def count_tokens(self, text: str) -> int: ...

    def ask(self, instructions: str, prompt: str, jpegs: Sequence[bytes], stopped: Stopped) -> str: ...


def no_model() -> ToolModel:
    raise SetupError("This step needs a model. Connect one in Settings, or set OPENAI_API_KEY.")


@dataclass
class Workspace:
    """The files, tables and earlier steps that one run's tools can use."""

    library: Library
    sandbox: Sandbox
    store: Store
    databases: Databases
    files: Sequence[File]
    runs: list[Run]  # the conversation so far, ending with the run in hand; earlier steps may be only outlines
    owner: str = ""  # decides which named sources can be opened
    stopped: Stopped = never
    look: Callable[[bytes, str], str] | None = None  # shows the vision model a picture
    model: Callable[[], ToolModel] = no_model
    allow: Callable[[int, str], None] = ignore  # returns once so many tokens, described so, may go to the model
    report: Callable[[str, int, int], None] = ignore  # is told what the step is doing, how much is done, of how much
    given_pages: Sequence[Passage] = ()  # short documents, which the prompt holds whole

    @property
    def steps(self) -> list[Step]:
        return [step for run in self.runs for step in run.steps]

    def whole(self, step: Step) -> Step:
        """The step with its cells."""
        if not any(grid.row_count and not grid.rows for grid in step.grids):
            return step
        return self.store.runs.step(self.runs[-1].conversation, step.number)[1]

    def file(self, name: str, *kinds: FileKind) -> File:
        """The file of that name; or, given no name, the only one that could be meant."""
        suitable = [file for file in self.files if file.kind in kinds]
        if not suitable:
            raise UserError(f"This conversation has no {' or '.join(kinds)} file. Add one first.")
        if not name and len(suitable) == 1:
            return suitable[0]
        aliases = [
            *((file.name, file) for file in suitable),
            *((table.name, file) for file in suitable for table in file.tables),
            *((Path(file.name).stem, file) for file in suitable),
        ]
        if matches := [(alias, file) for alias, file in aliases if alias.casefold() == name.casefold()]:
            return min(matches, key=lambda match: match[0] != name)[1]
        raise no_such(f"{' or '.join(kinds)} file", name, [file.name for file in suitable])

    def document(self, file: File) -> Document:
        return self.library.document(file, self.stopped)

    def database(self, file: File) -> Source:
        return self.databases.open(file, self.owner, self.stopped)

    def page_tables(self, file: File, pages: Sequence[int]) -> list[TableFile]:
        return self.library.page_tables(file, pages, self.files, self.stopped)

    def profiles(self) -> dict[str, Table]:
        """The files' tables, those that steps have found on pages, and the stacks."""
        tables = {name: table for name, (_, table) in self._origins().items()}
        return tables | {name: stack.table for name, stack in self.stacks.items()}

    @cached_property
    def stacks(self) -> dict[str, Stack]:
        return stacks_of(self.files)

    @property
    def df(self) -> str | None:
        """The name of the table that is also `df`."""
        return next(iter(self._origins()), None)

    def table(self, name: str) -> TableFile:
        if name in self.stacks:
            return stacked(self, self.stacks[name]).rows
        file, table = self._origins()[name]
        found = self.library.tables(file) if file.kind == "table" else self.page_tables(file, table.pages)
        if same := next((each for each in found if each.table.part == table.part), None):
            return same.but(table=same.table.but(name=name))
        raise UserError(f"{file.name} no longer holds the table {name}. Read it again.")

    def results(self, *, only_current: bool = False) -> Mapping[str, Path]:
        """The steps' whole result tables, by their names in code."""
        return _OnDemand(
            {
                name: partial(self.store.blobs.result, run.id, step.number, grid.result)
                for run in self.runs
                for step in run.steps
                for name, grid in step.tables.items()
                if grid.result and not (only_current and step.is_outdated)
            }
        )

    def run_of(self, step: Step) -> Run:
        return next(run for run in self.runs if any(each.number == step.number for each in run.steps))

    def stored(self, step: Step, name: str) -> Path:
        """An Arrow file that the step keeps."""
        return self.store.blobs.result(self.run_of(step).id, step.number, name)

    def tables(self) -> Mapping[str, Path]:
        """Every table that code can name."""
        results = self.results(only_current=True)
        paths = self.side_frames() | {name: partial(self._path_of, name) for name in (*self._origins(), *self.stacks)}
        return _OnDemand(paths | {name: partial(results.__getitem__, name) for name in results})

    def pages_behind(self, names: Iterable[str]) -> list[PageRef]:
        """The pages that those tables are printed on."""
        return [PageRef(file=file.name, page=page) for file, table in self._behind(names) for page in table.pages]

    def run_code(self, code: str, template: str = "") -> Outcome:
        read = {number.size for page in pages_of(self.steps, self.given_pages) for number in page.between(0, math.inf)}
        outcome = self.run_on(self.tables(), code, template, df=self.df, on_pages=read)
        outcome = with_stacks(self, outcome, template)
        used = self._behind(outcome.tables_read)
        if outcome.error is None and (untied := tie_out_warnings(table for _, table in used)):
            outcome = outcome.but(warnings=outcome.warnings + untied)
        return outcome.but(pages=self.pages_behind(outcome.tables_read))

    def outcome_of(self, tables: Mapping[str, "pa.Table"], code: str, template: str = "") -> Outcome:
        """Runs the code on tables that a tool has made, which so become a step's results like any other."""
        from agent.core.frames import write_table

        paths = {name: self.store.blobs.results_folder(self.runs[-1].id) / f"{uuid4().hex}.arrow" for name in tables}
        try:
            for name, table in tables.items():
                write_table(table, paths[name])
            return self.run_on(paths, code, template)
        finally:
            for path in paths.values():
                remove(path)

    def run_on(
        self,
        tables: Mapping[str, Path],
        code: str,
        template: str,
        *,
        df: str | None = None,
        on_pages: Iterable[float] = (),
    ) -> Outcome:
        """Runs the code on just those tables, and stores its results."""
        run, blobs = self.runs[-1].id, self.store.blobs
        outcome = self.sandbox.run(
            code,
            tables,
            df=df,
            keep=blobs.results_folder(run),
            template=template,
            on_pages=on_pages,
            stopped=self.stopped,
        )
        for name in filter(None, (grid.result for grid in outcome.grids)):
            blobs.keep_result(run, name)
        return outcome

    def side_frames(self) -> dict[str, Callable[[], Path]]:
        """How to get each table's saved grid and its set-aside rows, by their names in code."""
        frames = (self.library.side_frames(*origin) for origin in self._origins().values())
        return {name: find for each in frames for name, find in each.items()}

    def _behind(self, names: Iterable[str]) -> list[tuple[File, Table]]:
        wanted = tables_behind(names)
        return [origin for name, origin in self._origins().items() if name in wanted]

    def _path_of(self, name: str) -> Path:
        return self.table(name).path

    def _origins(self) -> dict[str, tuple[File, Table]]:
        """Each table that code can name, with its file. One mapping serves for both its rows and its footnotes."""
        files = {file.name: file for file in self.files}
        origins = {table.name: (file, table) for file in self.files for table in file.tables}
        for step in self.steps:
            if step.tables_found and (file := files.get(step.pages[0].file)):
                for table in step.tables_found:
                    origins.setdefault(table.name, (file, table))
        return origins


class _OnDemand(Mapping[str, Path]):
    """Maps names to files, finding each only when it is asked for, which may mean a download or a read."""

    def __init__(self, finders: Mapping[str, Callable[[], Path]]) -> None:
        self._finders = finders

    def __getitem__(self, key: str) -> Path:
        return self._finders[key]()

    def __contains__(self, key: object) -> bool:
        return key in self._finders

    def __iter__(self) -> Iterator[str]:
        return iter(self._finders)

    def __len__(self) -> int:
        return len(self._finders)


def no_such(what: str, name: str, names: Sequence[str]) -> UserError:
    name = name[:NAME_CHARACTERS]
    nearest = get_close_matches(name, [each[:NAME_CHARACTERS] for each in dict.fromkeys(names)], n=12, cutoff=0)
    return UserError(f"There is no {what} named {name!r}. Choose from: {', '.join(map(repr, nearest))}.")
