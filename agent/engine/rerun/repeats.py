"""Plans each saved step on the new files: its call, pointed at them, and what it must be checked for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from agent import tools
from agent.core.notation.periods import series_name
from agent.core.records import Call, File, Plan, Run, SavedConversation, Step
from agent.core.records.routines import Assumption
from agent.core.records.runs import Repeat
from agent.engine.pairing import are_named_alike, in_order
from agent.engine.rerun.arranging import Arrangement
from agent.engine.rerun.code import pointed_at, typed_in, with_values
from agent.engine.rerun.earlier import steps_to_repeat
from agent.reading.stacks import Stack, layouts_of

_NAMING_ARGUMENTS = ("file", "table", "old", "new")


@dataclass
class Planner:
    saved: SavedConversation  # with its edits in, and its assumptions found
    new: Arrangement

    def plans(self, repeats: Sequence[Repeat]) -> Iterator[tuple[Run, Plan]]:
        """A plan for each run that has a step or a figure to repeat."""
        old = {file.sha256 for file in self.saved.files if not file.source}
        kept = [] if self._same_files else [file.name for file in self.new.files if file.sha256 in old]
        shared = Plan(renamed=self.new.renamed, kept=kept, relabelled=dict(self._file_names))
        for place, run in enumerate(self.saved.runs):
            numbers = {step.number for step in steps_to_repeat(run)}
            cited = [each for figure in run.cited for each in figure.with_operands if each.step or each.file]
            if not (numbers or run.changes or cited):
                continue
            needed = {each.step for each in cited} | {each.step for each in run.changes}
            divides = any(step.tool == "divide" for step in run.steps)
            earlier = (step for other in self.saved.runs[:place] for step in other.steps if step.ok)
            plan = shared.but(
                original=run.but(steps=[step.but(charts=step.charts * self._same_files) for step in run.steps]),
                sources=[step.but(charts=[]) for step in earlier if divides or step.number in needed],
                same_files=self._same_files and not run.is_outdated,
                repeats=[repeat for repeat in repeats if repeat.number in numbers],
            )
            yield run, plan

    def repeats(self) -> list[Repeat]:
        return [self._repeat(step) for run in self.saved.runs for step in steps_to_repeat(run)]

    @cached_property
    def _same_files(self) -> bool:
        pairs = self.new.pairs
        is_each_same = all(
            old.name in pairs and not old.source and _reading(old) == _reading(pairs[old.name])
            for old in self.saved.files
        )
        return is_each_same and not self.new.joined

    @cached_property
    def _same_documents(self) -> bool:
        old, new = ({f.sha256 for f in files if f.is_document} for files in (self.saved.files, self.new.files))
        return old == new if old else self._same_files

    @cached_property
    def _file_names(self) -> dict[str, str]:
        """The new name of each file, where there is no doubt that it plays the same part."""
        pairs = ((old, self.new.pairs[old.name]) for old in self.saved.files if old.name in self.new.pairs)
        return {old.name: new.name for old, new in pairs if old.name != new.name and are_named_alike(old, new)}

    def _repeat(self, step: Step) -> Repeat:
        renamed = self.new.renamed
        source = self._source_of(step)
        dialect = step.query.dialect if step.query else source and source.database and source.database.dialect
        repeat = Repeat(
            number=step.number,
            call=self._call(step, dialect or None),
            dialect=dialect or None if step.tool == "run_sql" else None,
            tables=[renamed.get(name, name) for name in step.tables_used],
            stacks={renamed[name]: self.new.stacks[name] for name in step.stacked if name in self.new.stacks},
            assumptions=list(self._assumptions(step)),
        )
        if unpaired := [name for name in step.tables_used if name not in renamed and not name.startswith("step_")]:
            refusal = f"It uses the table {unpaired[0]}, and none of the new files has a table to take its place."
            return repeat.but(refusal=refusal)
        if (name := step.query.source if step.query else source and source.name) and name not in renamed:
            return repeat.but(refusal=f"It queries {name}, and none of the new files is a database to take its place.")
        return repeat

    def _source_of(self, step: Step) -> File | None:
        name = step.query.source if step.query else step.input.get("source")
        return next((file for file in self.saved.files if file.database and file.name == name), None)

    def _call(self, step: Step, dialect: str | None) -> Call:
        renamed = self.new.renamed
        if tools.needs_model(step.tool) and step.ok:
            return Call(tool=step.tool, input=tools.on_new_files(step, renamed))
        names = {key: value for key in _NAMING_ARGUMENTS if isinstance(value := step.input.get(key), str)}
        names |= {"source": source.name} if (source := self._source_of(step)) else {}
        call = Call(tool=step.tool, input=step.input | {key: renamed.get(name, name) for key, name in names.items()})
        if isinstance(skipped := step.input.get("skip"), list):  # of an extraction that failed last time
            return call.but(input=call.input | {"skip": [renamed.get(str(name), name) for name in skipped]})
        if step.tool != "run_query":
            return call
        files = self._file_names
        naming = (each for each in typed_in(call, dialect) if any(value in files for value in each.values))
        call = with_values(call, {each: [files.get(str(value), value) for value in each.values] for each in naming})
        return pointed_at(call.but(input=call.input | {"purpose": step.title}), list(step.tables_used), renamed)

    def _assumptions(self, step: Step) -> Iterator[Assumption]:
        """The step's, under the new names. On the same files, only what stopped it last time is checked again."""
        members = {name: len(tables) for name, tables in self.new.stacks.items()}
        is_grown = any(members.get(name) != len(tables) for name, tables in step.stacked.items())
        is_same = self._same_files and step.ok and not (step.is_outdated or is_grown)
        for each in (self.saved.assumptions or {}).get(step.number, []):
            is_unlisted = each.kind == "copied" and not self.saved.files  # An export omits a file that was only copied.
            if (is_unlisted or not is_same) and not (each.only_documents and self._same_documents and step.ok):
                values = [self._file_names.get(str(value), value) for value in each.values]
                series = self._series.get(each.series, each.series)
                yield each.but(table=self.new.renamed.get(each.table, each.table), values=values, series=series)
        yield from self._outgrown_lists(step)

    @cached_property
    def _series(self) -> Mapping[str | None, str]:
        return {series_name(name): series_name(file.name) for name, file in self.new.pairs.items()}

    def _outgrown_lists(self, step: Step) -> Iterator[Assumption]:
        """Code that names the last file of a series, or every one, would leave out those that have joined it."""
        for layout in self._layouts:
            gained = [file for old in layout.files for file in self.new.joined.get(old.name, [])]
            named = {each.file.name for each in layout.members if each.table.name in step.tables_used}
            alike = [old for old in layout.files if gained and series_name(old.name) == series_name(gained[0].name)]
            alike = alike or (layout.files if len({series_name(old.name) for old in layout.files}) == 1 else [])
            is_last = alike[1:] and in_order(alike)[-1].name in named
            if gained and (is_last or len(named) == len(layout.files) > 1) and not step.stacked:
                reason = f"Its code names its files one by one, so it would leave out {gained[-1].name}."
                yield Assumption(kind="copied", values=[], measure=reason)

    @cached_property
    def _layouts(self) -> list[Stack]:
        return layouts_of(self.saved.files) if self.new.joined else []


def _reading(file: File) -> object:
    return file.sha256, file.corrections, file.reader_version
