"""Puts a file in the place of the one whose name it came with."""

from collections.abc import Sequence

from agent.core.records import File, Run, Step
from agent.engine.rereading import outdated
from agent.reading.naming import named_among
from agent.store import Store, new_id


def put_in_place(store: Store, owner: str, conversation: str, old: File, new: File, using: Sequence[Run]) -> File:
    """Gives the new file the old one's id, names and place, and erases the old. `using` are the runs that used that."""
    listing = store.conversations
    names = {table.part: table.name for table in old.tables}
    if old.tables and new.tables and not names.keys() & {table.part for table in new.tables}:
        names = {new.tables[0].part: old.tables[0].name} if len(old.tables) == 1 else {}
    tables = [table.but(name=names.get(table.part, "")) for table in new.tables]
    others = [file for file in listing.files(conversation) if file.id not in (old.id, new.id)]
    file = named_among(
        new.but(id=old.id, name=old.name, tables=tables, namesake=None, prefix=old.prefix, stacked=old.stacked), others
    )
    _mark(store, conversation, old, {run.id for run in using})  # first, so that no crash leaves them looking current
    listing.add_file(replaced := old.but(id=new_id()), owner, None, is_pending=True)  # so that its bytes are erased
    listing.update_file(file)
    listing.delete_file(new.id)
    store.delete_files([replaced])
    return file


def _mark(store: Store, conversation: str, old: File, using: set[str]) -> None:
    def rests_on_a_file(step: Step) -> bool:
        return bool(step.tables_used or step.pages or step.query)

    store.runs.stop(*using, *(run.id for run in store.runs.outlines(conversation) if run.is_live))
    for run in (run for run in store.runs.of(conversation) if run.id in using):
        steps = [
            step.but(tables_found=[]) if step.pages and step.pages[0].file == old.name else step for step in run.steps
        ]
        store.runs.amend(outdated(run.but(steps=steps), f"{old.name} was replaced", rests_on_a_file))
