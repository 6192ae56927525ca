"""Pairs new files with a saved conversation's, and plans its runs on them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from agent.core.errors import UserError
from agent.core.records import File, Plan, Run, SavedConversation, Table
from agent.core.records.files import GRID, SET_ASIDE
from agent.reading.naming import first_table, page_table_name

Named = TypeVar("Named", File, Table)
Likeness = tuple[float, ...] | None  # None where two cannot be paired


def pair_files(old: Sequence[File], new: Sequence[File]) -> dict[str, File]:
    """The new file for each old one's name: by shared columns, and between equals by the likeness of names."""
    return _best_pairs(old, new, _file_likeness)


def pair_every_file(old: Sequence[File], new: Sequence[File], chosen: Mapping[str, File]) -> dict[str, File]:
    """The pairs that the user chose, and one for each of the other new files."""
    names = [file.name for file in old]
    if unknown := [name for name in chosen if name not in names]:
        raise UserError(f"The saved conversation has no file {unknown[0]}. It has {', '.join(names) or 'none'}.")
    pairs = {**chosen, **pair_files([file for file in old if file.name not in chosen], new)}
    if spare := [file.name for file in new if file not in pairs.values()]:
        raise UserError(f"{spare[0]} has no counterpart among the saved files: {', '.join(names) or 'there are none'}.")
    if names and not pairs:
        raise UserError(f"Give the files to use in place of {', '.join(names)}.")
    return pairs


def plan_reruns(saved: SavedConversation, pairs: Mapping[str, File]) -> Iterator[tuple[Run, Plan]]:
    """A plan for each run that has a step or a figure to repeat. `pairs` are as named in the new conversation."""
    renamed = _new_names(saved, pairs)
    same_files = all(
        old.name in pairs and not old.source and _reading(old) == _reading(pairs[old.name]) for old in saved.files
    )
    for place, run in enumerate(saved.runs):
        if run.changes or any(step.ok for step in run.steps) or any(each.step or each.file for each in run.figures):
            sources = [step.but(charts=[]) for earlier in saved.runs[:place] for step in earlier.steps if step.ok]
            yield (
                run,
                Plan(original=run, sources=sources, renamed=renamed, same_files=same_files and not run.is_outdated),
            )


def _new_names(saved: SavedConversation, pairs: Mapping[str, File]) -> dict[str, str]:
    """Maps each old file's and table's name to its counterpart's, and `df` too if that is no longer first."""
    steps = [step for run in saved.runs for step in run.steps if step.ok and step.pages]
    renamed: dict[str, str] = {}
    for old in saved.files:
        if new := pairs.get(old.name):
            on_pages = [table for step in steps if step.pages[0].file == old.name for table in step.tables_found]
            renamed[old.name] = new.name
            renamed |= {name: each.name for name, each in _best_pairs(old.tables, new.tables, _table_likeness).items()}
            renamed |= {table.name: page_table_name(new, table.part, [*pairs.values()]) for table in on_pages}
    renamed = {old + end: new + end for end in (SET_ASIDE, GRID) for old, new in renamed.items()} | renamed
    df = renamed.get(first_table(saved.files) or "")
    return renamed | {"df": df} if df and df != first_table(pairs.values()) else renamed


def _best_pairs(
    old: Sequence[Named], new: Sequence[Named], likeness: Callable[[Named, Named], Likeness]
) -> dict[str, Named]:
    scored = [(score, a.name, place) for a in old for place, b in enumerate(new) if (score := likeness(a, b))]
    places: dict[str, int] = {}
    for _, name, place in sorted(scored, key=lambda each: each[0], reverse=True):
        if name not in places and place not in places.values():
            places[name] = place
    return {name: new[place] for name, place in places.items()}


def _file_likeness(old: File, new: File) -> Likeness:
    if old.kind != new.kind and not (old.is_document and new.is_document):
        return None
    return _shared(old.tables, new.tables), old.kind == new.kind, SequenceMatcher(None, old.name, new.name).ratio()


def _table_likeness(old: Table, new: Table) -> Likeness:
    """Scores two tables as a pair. A sheet keeps its name or, if that is a month's, its columns."""
    likeness = old.part == new.part, _shared([old], [new])
    return likeness if any(likeness) else None


def _shared(old: Sequence[Table], new: Sequence[Table]) -> float:
    a, b = ({column.name.casefold() for table in tables for column in table.columns} for tables in (old, new))
    return len(a & b) / (len(a | b) or 1)


def _reading(file: File) -> object:
    return file.sha256, file.corrections, file.reader_version
