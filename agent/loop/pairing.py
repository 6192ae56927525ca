"""Pairs new files with a saved conversation's, and plans its runs on them."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from agent.library import table_prefix
from agent.records import File, Plan, Run, SavedConversation, Table


def pair_files(old: Sequence[File], new: Sequence[File]) -> dict[str, File]:
    """The new file for each old one's name: by shared columns, and between equals by the likeness of names."""
    scored = [(_likeness(a, b), a.name, b) for a in old for b in new if (a.kind == "table") == (b.kind == "table")]
    pairs: dict[str, File] = {}
    for _, name, file in sorted(scored, key=lambda each: each[0], reverse=True):
        if name not in pairs and file not in pairs.values():
            pairs[name] = file
    return pairs


def plan_reruns(saved: SavedConversation, pairs: Mapping[str, File]) -> Iterator[tuple[Run, Plan]]:
    """A plan for each run that has a step or a figure to repeat. `pairs` are as named in the new conversation."""
    steps = [step for run in saved.runs for step in run.steps if step.ok]
    renamed: dict[str, str] = {}
    for old in saved.files:
        if new := pairs.get(old.name):
            renamed[old.name] = new.name
            renamed |= {table.name: _counterpart(table, new.tables).name for table in old.tables if new.tables}
            on_pages = [
                table for step in steps for table in step.tables_found if step.pages and step.pages[0].file == old.name
            ]
            renamed |= {table.name: f"{table_prefix(new)}_{table.part}" for table in on_pages}
    same_files = all(old.name in pairs and _reading(old) == _reading(pairs[old.name]) for old in saved.files)
    for place, run in enumerate(saved.runs):
        if any(step.ok for step in run.steps) or any(figure.step for figure in run.figures):
            sources = [step.but(charts=[]) for earlier in saved.runs[:place] for step in earlier.steps if step.ok]
            yield run, Plan(original=run, sources=sources, renamed=renamed, same_files=same_files)


def _likeness(old: File, new: File) -> tuple[float, float]:
    return _shared(old.tables, new.tables), SequenceMatcher(None, old.name, new.name).ratio()


def _counterpart(table: Table, candidates: Sequence[Table]) -> Table:
    return max(candidates, key=lambda other: (other.part == table.part, _shared([table], [other])))


def _shared(old: Sequence[Table], new: Sequence[Table]) -> float:
    a, b = ({column.name.casefold() for table in tables for column in table.columns} for tables in (old, new))
    return len(a & b) / (len(a | b) or 1)


def _reading(file: File) -> object:
    return file.sha256, file.corrections
