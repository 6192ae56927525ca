"""Tells the model which files a stack is made of."""

from collections.abc import Iterator

from agent.core.display.wording import counted
from agent.core.records import Table
from agent.reading.stacks import SOURCE_FILE, Member, Stack
from agent.reading.tables.wording import joined, quoted, shortened


def describe_members(stack: Stack, characters: int) -> str:
    """Each file's name and rows, and then the reader's notes, in about that many characters."""
    lines = [
        f"`{stack.name}` is {len(stack.files)} files of one layout, one under the other, with each row's file in "
        f"{SOURCE_FILE}. They may be periods, or different things such as a budget and its actuals. "
        "Each is also a table:"
    ]
    room = characters - len(lines[0])
    listed = list(map(_line, stack.members))
    total = len(listed)
    while listed[2:] and sum(map(len, listed)) + len(listed) > room:
        del listed[len(listed) // 2]  # The first and the last say most about a series.
    lines += [*listed, f"({total - len(listed)} more in between)"] if len(listed) < total else listed
    room -= sum(map(len, listed)) + len(listed)
    for note in _notes(stack):
        if (room := room - len(note) - 1) < 0:
            return "\n".join([*lines, "`load_dataset` gives a file's other notes."])
        lines.append(note)
    return "\n".join(lines)


def _line(member: Member) -> str:
    file, table = member
    dates = [f"; {each.minimum} to {each.maximum}" for each in table.columns if "date" in each.type and each.minimum]
    sheet = f", sheet {quoted(table.part)}" if table.part else ""
    return f"- `{table.name}` ({quoted(file.name, 200)}{sheet}): {counted(table.row_count, 'row')}{''.join(dates[:1])}"


def _notes(stack: Stack) -> Iterator[str]:
    """Each note once, however many files have it. Open questions and failed tie-outs come first."""
    holders: dict[str, list[str]] = {}
    urgent = {note for member in stack.members for note in _urgent(member.table)}
    for _, table in stack.members:
        for note in table.notes:
            holders.setdefault(note, []).append(table.name)
    for note in sorted(holders, key=lambda note: note not in urgent):
        names = "each" if len(holders[note]) == len(stack.members) else joined(holders[note])
        yield f"Note on {names}: {shortened(' '.join(note.split()), 600)}"


def _urgent(table: Table) -> list[str]:
    return [*(doubt.question for doubt in table.doubts), *(each.detail for each in table.tie_outs if not each.ties)]
