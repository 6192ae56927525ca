"""Pairs new files with a saved conversation's. A series of files, such as one a month, takes any number."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from difflib import SequenceMatcher
from typing import TypeVar

from agent.core.errors import UserError
from agent.core.notation.periods import NO_YEAR, Span, first_month, period_in_name, series_name
from agent.core.records import File, SavedConversation, Table
from agent.core.records.files import unpacked
from agent.engine.rerun.data import Data, natural_order
from agent.engine.rerun.earlier import normalised, stacks_used
from agent.reading.layouts import folded
from agent.reading.stacks import layouts_of

Named = TypeVar("Named", File, Table)
Likeness = tuple[float, ...] | None  # None where two cannot be paired
_VERSION = re.compile(r"(?i)(?<![a-z])v\d+|\(\d+\)")


@dataclass
class Series:
    """Old files that new ones can join or replace, whatever their number."""

    files: list[File]
    new: list[File] = field(default_factory=list)
    is_joined: bool = False  # the old ones stay

    @property
    def reissued(self) -> dict[str, File]:
        """New versions of old files, by the old name: those of the same name, or of the same name and period."""
        editions = {_edition(old): old.name for old in self.files}
        editions = editions if len(editions) == len(self.files) else {}  # Files of one period are not one for each.
        found = {editions[key]: file for file in self.new if (key := _edition(file)) and key in editions}
        return found | {file.name: file for file in self.new if file.name in {old.name for old in self.files}}


@dataclass
class Pairing:
    pairs: dict[str, File]  # for each old file's name, a new file or the old one again
    added: list[File]  # new ones that take no file's place
    spare: list[File]  # new ones that fit nowhere
    series: list[Series]


def propose(
    saved: SavedConversation,
    new: Sequence[File],
    kept: Sequence[File] = (),
    chosen: Mapping[str, File | None] | None = None,
    joins: Callable[[Series], bool | None] = lambda series: None,
) -> Pairing:
    """Finds a place for each new file. `kept` are the old files, if they are at hand to be used again.

    `chosen` are the user's pairs, and `joins` gives their word on whether a series keeps its old files.
    """
    saved, chosen, own = normalised(saved), chosen or {}, {file.name: file for file in kept}
    stacked = {file.name for stack in stacks_used(saved).values() for file in stack.files}
    series = _series_of(saved, stacked, chosen)
    in_series = {file.name for each in series for file in each.files}
    singles = [file for file in saved.files if not (file.source or file.name in in_series or file.name in chosen)]
    new = [file for file in unpacked(new) if file.id not in {each.id for each in chosen.values() if each}]

    def likeness(old: File, file: File) -> Likeness:
        """A file of another name is rather one more for the stack, or for a series, than a single file's successor."""
        score = _file_likeness(old, file)
        rivals = (_file_likeness(member, file) for each in series for member in each.files[-20:])
        is_one_more = old.name in stacked and old.name in own and not are_named_alike(old, file)
        return None if not score or is_one_more or any(rival and rival > score for rival in rivals) else score

    pairs = _rolled(singles, _best_pairs(singles, new, likeness), own)
    pairing = Pairing({}, [], [], series)
    for file in (file for file in new if file.id not in {each.id for each in pairs.values()}):
        scores = [(score, place) for place, each in enumerate(series) if (score := _series_likeness(each, file))]
        if scores:
            series[max(scores)[1]].new.append(file)
        else:
            (pairing.added if _may_be_added(saved, stacked, file) else pairing.spare).append(file)
    pairing.pairs = {old.name: own[old.name] for old in singles if old.name in own} | pairs
    for each in series:
        each.new, can_join = in_order(each.new), all(file.name in own for file in each.files)
        each.is_joined = can_join and _joins_by_default(each)
        if can_join and each.new and (said := joins(each)) is not None:
            each.is_joined = said
        _fill(each, own, pairing)
    pairing.pairs |= {name: file for name, file in chosen.items() if file}
    return pairing


def propose_for_all(
    saved: SavedConversation, new: Sequence[File], kept: Sequence[File], chosen: Mapping[str, File], join: bool | None
) -> Pairing:
    """As `propose`, where nobody will look the pairs over: a file that fits nowhere is refused."""
    names = [file.name for file in saved.files if not file.source or file.name in chosen]
    if unknown := [name for name in chosen if name not in names]:
        raise UserError(f"The saved conversation has no file {unknown[0]}. It has {', '.join(names) or 'none'}.")
    if names and not (new or chosen):
        raise UserError(f"Give the files to use in place of {', '.join(names)}.")
    pairing = propose(saved, new, kept, chosen, lambda _: join)
    if pairing.spare:
        raise UserError(why_spare(saved, pairing.spare[0]))
    return pairing


def why_spare(saved: SavedConversation, file: File) -> str:
    names = ", ".join(old.name for old in saved.files[:12]) or "there are none"
    has_no_column = file.tables and not any(_file_likeness(old, file) for old in saved.files)
    cause = ": it has no column in common with them" if has_no_column and saved.files else ""
    return f"{file.name} has no counterpart among the old files ({names}){cause}."


def pair_files(old: Sequence[File], new: Sequence[File]) -> dict[str, File]:
    """The new file for each old one's name: by shared columns, and between equals by the likeness of names."""
    return _best_pairs(old, new, _file_likeness)


def pair_tables(old: File, new: File) -> dict[str, Table]:
    return _best_pairs(old.tables, new.tables, _table_likeness)


def are_named_alike(old: File, new: File) -> bool:
    """Whether their names share a word, or have none but their periods."""
    ours, theirs = (set(series_name(file.name).split()) for file in (old, new))
    return ours == theirs or bool(ours & theirs)


def in_order(files: Sequence[File]) -> list[File]:
    """By the time that they cover, and else by name. Months with no year start after their longest gap."""
    ends = {file.id: span[1] if (span := _span(file)) else date.min for file in files}
    months = {end.month for end in ends.values() if date.min.year < end.year <= NO_YEAR + 1}
    first = first_month(months)

    def place(file: File) -> tuple[int, list[str]]:
        end = ends[file.id]
        return (end.month - first) % 12 if end.year <= NO_YEAR + 1 else end.toordinal(), natural_order(file.name)

    return sorted(files, key=place)


def _series_of(saved: SavedConversation, stacked: set[str], chosen: Mapping[str, File | None]) -> list[Series]:
    """Files of one layout that are named alike, and the documents that a table was made from."""
    groups = [
        files
        for files, size in _named_alike(saved.files)
        if (files[0].name in stacked and (files[1:] or size == 1)) or files[2:]
    ]
    for step in (step for run in saved.runs for step in run.steps if step.review and step.review.kind == "extracted"):
        groups.append([file for file in saved.files if file.name in {page.file for page in step.pages}])
    series, taken = [], set(chosen)
    for files in groups:
        if free := [file for file in files if file.name not in taken]:
            series.append(Series(in_order(free)))
            taken |= {file.name for file in free}
    return series


def _named_alike(files: Sequence[File]) -> list[tuple[list[File], int]]:
    """The files by layout and name, each set with the number of files in its layout."""
    groups = []
    for layout in layouts_of(files):
        names = {file.name: series_name(file.name) for file in layout.files}
        for name in dict.fromkeys(names.values()):
            groups.append(([file for file in layout.files if names[file.name] == name], len(names)))
    return groups


def _rolled(singles: Sequence[File], pairs: dict[str, File], own: Mapping[str, File]) -> dict[str, File]:
    """Keeps two months in their order: after July and August come August and September."""
    for files, _ in _named_alike(singles):
        new = [pairs[file.name] for file in files if file.name in pairs]
        names = {file.name for file in files}
        if files[1:] and not names >= {file.name for file in new}:
            kept = [own[file.name] for file in in_order(files) if file.name in own] if len(new) < len(files) else []
            if len(pool := [*kept, *in_order(new)][-len(files) :]) == len(files):
                pairs |= {old.name: file for old, file in zip(in_order(files), pool, strict=True)}
    return pairs


def _joins_by_default(series: Series) -> bool:
    """A few more periods join. As many files as before, or files that are not one for each period, replace."""
    spans = [span for file in series.files if (span := _span(file))]
    is_by_period = len({end for _, end in spans}) > len(spans) / 2 or not spans
    is_reissued = len(series.reissued) == len(series.new)
    is_fewer = len(series.new) < len(series.files) and not series.files[0].is_document
    return not series.new or (is_fewer and (is_by_period or is_reissued))


def _fill(series: Series, own: Mapping[str, File], pairing: Pairing) -> None:
    """A new file takes the place of its old version. As many new tables as old take their places in order."""
    pairs = series.reissued
    if series.is_joined:
        pairs = {old.name: own[old.name] for old in series.files} | pairs
    elif len(pairs) < len(series.new) == len(series.files) and not series.files[0].is_document:
        pairs = {old.name: file for old, file in zip(series.files, series.new, strict=True)}
    pairing.pairs |= pairs
    pairing.added += [file for file in series.new if file.id not in {each.id for each in pairs.values()}]


def _may_be_added(saved: SavedConversation, stacked: set[str], file: File) -> bool:
    """An export leaves out a file that the model only copied from. Its step then says why it cannot run."""
    if file.is_document or not saved.files:
        steps = (step for run in saved.runs for step in run.steps if step.tool == "run_query")
        is_copied = any(not step.tables_used for step in steps) or any(
            each.only_documents for some in (saved.assumptions or {}).values() for each in some
        )
        return is_copied and not any(old.is_document for old in saved.files)
    return any(_shared(old.tables, file.tables) >= 0.3 for old in saved.files if old.name in stacked)


def _edition(file: File) -> object:
    """What "costs 2026-07 v2.csv" shares with "costs 2026-07.csv". None if its name gives no period with a year."""
    period = period_in_name(file.name)
    numbers = tuple(re.findall(r"\d+", _VERSION.sub("", file.name)))  # a day or a branch's number makes another file
    return (series_name(file.name), period.start, numbers) if period and period.has_year else None


def _span(file: File) -> Span | None:
    return next((span for table in file.tables[:1] for span in Data(table, [file]).spans.values()), None)


def _series_likeness(series: Series, file: File) -> Likeness:
    score = _file_likeness(series.files[-1], file)
    return score if score and (file.is_document or score[0] >= 0.3) else None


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
    fixes, shared = old.corrections, _shared(old.tables, new.tables)
    may_read_alike = (
        fixes.separator or fixes.encoding or any(fix.header_row is not None for fix in fixes.tables.values())
    )
    if old.tables and not (shared or may_read_alike):
        return None
    names = SequenceMatcher(None, old.name, new.name).ratio()
    return shared, series_name(old.name) == series_name(new.name), old.kind == new.kind, names


def _table_likeness(old: Table, new: Table) -> Likeness:
    """Scores two tables as a pair. A sheet keeps its name or, if that is a month's, its columns."""
    likeness = old.part == new.part, _shared([old], [new])
    return likeness if any(likeness) else None


def _shared(old: Sequence[Table], new: Sequence[Table]) -> float:
    a, b = ({folded(column.name) for table in tables for column in table.columns} for tables in (old, new))
    return len(a & b) / (len(a | b) or 1)
