"""Makes new files stand where the old ones did: with their corrections, their columns' names and their stacks."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from agent.core.names import holds_any
from agent.core.records import Corrections, File, SavedConversation, Table
from agent.core.records.files import GRID, SET_ASIDE
from agent.core.records.routines import ColumnQuestion
from agent.engine.pairing import pair_files, pair_tables
from agent.engine.rerun.earlier import stacks_used, steps_to_repeat
from agent.engine.stacks import with_names
from agent.reading.layouts import candidates_for, folded, unit_clash
from agent.reading.naming import first_table, named_among, page_table_name, tables_behind
from agent.reading.stacks import stacks_of
from agent.store import new_id


@dataclass(frozen=True)
class Choices:
    """All that the user says of a run on new files, beyond which file takes which one's place."""

    added: Sequence[File] = ()  # new files that join the others
    same_columns: Mapping[str, str] = field(default_factory=dict)  # the old name of each column that was renamed
    absent_columns: Collection[str] = ()  # old ones that new files may lack
    settings: Mapping[str, str] = field(default_factory=dict)
    redraft: bool = False  # the model is to word each answer that cannot be filled in again
    routine: str = ""  # that the new conversation is a run of


@dataclass
class Arrangement:
    """The new conversation's files, not yet stored."""

    files: list[File] = field(default_factory=list)
    pairs: dict[str, File] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)  # the new name of each old file, table and stack
    stacks: dict[str, list[str]] = field(default_factory=dict)  # the tables that each old stack must now hold
    joined: dict[str, list[File]] = field(default_factory=dict)  # the added files, by the old one that they are like
    questions: list[ColumnQuestion] = field(default_factory=list)


@dataclass
class Arranger:
    saved: SavedConversation
    choices: Choices
    read_like: Callable[[File, File], File]
    corrected: Callable[[File, Corrections], File]

    def __post_init__(self) -> None:
        steps = [step for run in self.saved.runs for step in steps_to_repeat(run)]
        self._steps, self._stacks = steps, stacks_used(self.saved)
        self._stack_of = {each.table.name: name for name, stack in self._stacks.items() for each in stack.members}
        self._read = tables_behind(name for step in steps for name in step.tables_read) | self._stack_of.keys()
        self._code = "\n".join(str(value) for step in steps for value in step.input.values())
        fixes = (fix for file in self.saved.files for fix in file.corrections.tables.values())
        said = [*(pair for fix in fixes for pair in fix.names.items()), *self.choices.same_columns.items()]
        self._synonyms = {(folded(own), folded(name)) for own, name in said}

    def arrange(self, pairs: Mapping[str, File]) -> Arrangement:
        made, placed = Arrangement(), dict[str, File]()
        for old in (old for old in self.saved.files if old.name in pairs):
            given = pairs[old.name]
            placed[given.id] = new = placed.get(given.id) or self._add(made, old, given)
            made.pairs[old.name] = new
            made.renamed |= {old.name: new.name} | {name: each.name for name, each in pair_tables(old, new).items()}
        likely = [old for old in reversed(self.saved.files) if any(each.name in self._stack_of for each in old.tables)]
        for given in self.choices.added:
            name = next(iter(pair_files(likely, [given]) or pair_files(self.saved.files, [given])), None)
            like = next((old for old in self.saved.files if old.name == name), None)
            made.joined.setdefault(like.name if like else "", []).append(self._add(made, like, given))
        made.renamed = self._all_names(made)
        made.questions = list(_merged(made.questions))
        return made

    def _add(self, made: Arrangement, old: File | None, given: File) -> File:
        new = self.read_like(given, old) if old else given
        is_kept = any(file.id == given.id for file in self.saved.files)
        unnamed = [table.but(name="") for table in new.tables]
        new = new.but(id=new_id(), tables=unnamed, namesake=None, stacked=new.stacked if is_kept else {})
        new = named_among(new.but(added=None if is_kept else datetime.now(UTC)), made.files)
        known = {table.name: table for table in old.tables} if old else {}
        for name, table in pair_tables(old, new).items() if old else ():
            stack = self._stack_of.get(name)
            model = self._stacks[stack].members[0].table if stack else known[name]
            is_settled = table.part in new.stacked or name not in self._read
            names, questions = ({}, []) if is_settled else self._matched(model, table, new, stack)
            new = self.corrected(new, with_names(new.corrections, table.part, names)) if names else new
            made.questions += questions
            if stack:
                made.stacks.setdefault(stack, []).append(table.name)
                new = new if questions else new.but(stacked=new.stacked | {table.part: stack})
        made.files.append(new)
        return new

    def _matched(
        self, known: Table, table: Table, file: File, stack: str | None
    ) -> tuple[dict[str, str], list[ColumnQuestion]]:
        """The old names of the table's renamed columns, and questions on those that the code needs and it lacks."""
        own, old = [column.name for column in table.columns], {column.name for column in known.columns}
        names, unsettled = dict[str, str](), []
        for missing in (column for column in known.columns if column.name not in own):
            key = folded(missing.name)
            free = (name for name in own if name not in old and name not in names)
            if same := next(
                (name for name in free if folded(name) == key or (folded(name), key) in self._synonyms), None
            ):
                names[same] = missing.name
            elif holds_any(self._code, [missing.name]) and missing.name not in self.choices.absent_columns:
                unsettled.append(missing)
        questions = []
        for missing in unsettled:
            likely = candidates_for(missing, known.columns, table, names)
            if (candidates := [each.name for each in likely if not unit_clash(missing, each)]) or stack:
                questions.append(ColumnQuestion(files=[file.name], missing=missing.name, candidates=candidates))
        return names, questions

    def _all_names(self, made: Arrangement) -> dict[str, str]:
        """Adds the names of tables on pages, of side frames and of stacks; and `df`, if that is no longer first."""
        renamed = dict(made.renamed)
        for step in self._steps:
            if step.pages and (new := made.pairs.get(step.pages[0].file)):
                renamed |= {table.name: page_table_name(new, table.part, made.files) for table in step.tables_found}
        renamed = {old + end: new + end for end in (SET_ASIDE, GRID) for old, new in renamed.items()} | renamed
        holders = {each.table.name: name for name, stack in stacks_of(made.files).items() for each in stack.members}
        for name, tables in made.stacks.items():
            renamed[name] = next((holders[table] for table in tables if table in holders), name)
        df = renamed.get(first_table(self.saved.files) or "")
        return renamed | {"df": df} if df and df != first_table(made.files) else renamed


def _merged(questions: Sequence[ColumnQuestion]) -> Iterator[ColumnQuestion]:
    """Each question once, however many files raise it."""
    files: dict[tuple[str, ...], list[str]] = {}
    for question in questions:
        files.setdefault((question.missing, *question.candidates), []).extend(question.files)
    for (missing, *candidates), names in files.items():
        yield ColumnQuestion(files=list(dict.fromkeys(names)), missing=missing, candidates=candidates)
