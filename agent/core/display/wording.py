"""The words that the app, the terminal and the exports use for counts, steps and files."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime

from agent.core.notation.numbers import format_number
from agent.core.records import Change, File, Run, Step, Table, TableFix


def counted(number: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(names: Sequence[str], most: int, separator: str = ", ", total: int | None = None) -> str:
    """Such as "a, b and 3 more". `total` counts them all, where `names` are only the first."""
    rest = (len(names) if total is None else total) - most
    return separator.join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def moment(when: datetime) -> str:
    return f"{when.day} {when:%B %Y, %H:%M %Z}".strip()


def warnings(run: Run, steps: Iterable[Step]) -> list[tuple[int, str]]:
    """The warnings on a run's steps and on the earlier ones that it cites, each with its step's number."""
    numbers = {step.number for step in run.steps} | {figure.step for figure in run.figures}
    return [(step.number, warning) for step in steps if step.number in numbers for warning in step.warnings]


def instruction(step: Step) -> str:
    """The code that a step ran, or else what its tool was given."""
    given = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in step.input.items())
    code = step.code or step.input.get("code") or step.input.get("sql")
    return code if isinstance(code, str) else f"{step.tool}({', '.join(given)})"


def step_tags(step: Step) -> list[str]:
    ran = [step.query.stamp] if step.query else []
    return ["Run by the user"] * step.by_user + ["Failed"] * (step.error is not None) + ran


def contents(file: File) -> str:
    """What a file holds: its tables and their sizes, or its pages."""
    if file.database:
        return file.database.contents
    if file.kind == "table":
        return "; ".join(
            f"{table.name or table.part or 'table'}: {counted(table.row_count, 'row')}, "
            f"{counted(len(table.columns), 'column')}"
            for table in file.tables
        )
    return counted(file.page_count, "page") if file.kind == "pdf" else "An image"


def reading_notes(file: File, *, with_doubts: bool = True) -> list[str]:
    """What the reader assumed, what it could not settle, and what the user corrected.

    Without doubts, it also leaves out what does not tie, since a page shows both above its notes.
    """
    notes = list(file.notes)
    for table in file.tables:
        place = f"{table.name or table.part}: " if len(file.tables) > 1 else ""
        questions = [doubt.question for doubt in table.doubts]
        shown_apart = questions + [each.detail for each in table.tie_outs if not (each.ties or with_doubts)]
        notes += [place + note for note in table.notes if note not in shown_apart]
        notes += [f"{place}Not settled: {question}" for question in questions if with_doubts]
    fixes = file.corrections
    corrected = [f"{name} {value!r}" for name in ("separator", "encoding") if (value := getattr(fixes, name))]
    for part, fix in fixes.tables.items():
        corrected += [words if part in ("", "*") else f"{words} in {part}" for words in _corrected(fix)]
    return [*notes, f"Set by the user: {'; '.join(corrected)}."] if corrected else notes


def tie_out_warnings(tables: Iterable[Table]) -> list[str]:
    """What a step that reads those tables must say of the printed totals and balances that they do not add up to."""
    return [f"In {table.name}: {each.detail}" for table in tables for each in table.tie_outs if not each.ties]


def _corrected(fix: TableFix) -> list[str]:
    words = [f"{column} read as {kind}" for column, kind in fix.types.items()]
    if fix.header_row is not None:
        words.append(f"header on row {fix.header_row}" if fix.header_row else "no header")
    return words + [f"row {row} kept" for row in fix.keep_rows] + [f"row {row} set aside" for row in fix.set_aside_rows]


def difference(change: Change) -> str:
    """How far a figure moved when its steps ran again: "+1,200", "-2 points" or "Same"."""
    if change.old is None or change.new is None:
        return ""
    if change.new == change.old:
        return "Same"
    size = format_number(abs(change.new - change.old) * (change.to_percent or 1))
    unit = "" if not change.to_percent else " point" if size == "1" else " points"
    return f"{'+' if change.new > change.old else '-'}{size}{unit}"
