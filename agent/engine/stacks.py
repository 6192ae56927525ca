"""Shows one owner's stacks, and keeps what they say of a file that nearly fits one."""

from collections.abc import Mapping, Sequence

from agent.core.names import unused_name
from agent.core.records import Corrections, File
from agent.engine.files import Files
from agent.engine.services import Services
from agent.reading.stacks import STACK, Member, Misfit, Stack, layouts_of
from agent.tools.stacks import stacked

__all__ = ["Misfit", "Stack", "Stacks", "with_names"]


class Stacks:
    def __init__(self, services: Services, files: Files) -> None:
        self._services, self._files = services, files

    def among(self, files: Sequence[File]) -> list[Stack]:
        """The stacks, and any lone table that others nearly fit."""
        return [stack for stack in layouts_of(files) if stack.name or stack.misfits]

    def overlap(self, stack: Stack) -> str | None:
        """A sentence on the rows that several of its files hold, if any do."""
        from agent.reading.stacking import may_overlap  # Arrow is slow to import

        if not may_overlap(stack):
            return None
        with self._services.store.explaining_disk_faults():
            return stacked(self._services.workspace(stack.files, []), stack).overlap

    def rename_column(self, misfit: Misfit, own: str, name: str) -> None:
        """Reads that column of the misfit's files under the name that the stack has for it."""
        for file, table in misfit.members:
            now = self._files.get(file.id)
            self._files.correct(file.id, with_names(now.corrections, table.part, {own: name}))

    def take_in(self, conversation: str, misfit: Misfit) -> None:
        """Stacks the misfit's files as they are. A column that a file lacks is blank in its rows."""
        files = self._files.of(conversation)
        taken = {each.name for each in layouts_of(files)} | {table.name for file in files for table in file.tables}
        self._place([*misfit.stack.members, *misfit.members], misfit.stack.name or unused_name(STACK, taken))

    def keep_apart(self, misfit: Misfit) -> None:
        self._place(misfit.members, "")

    def _place(self, members: Sequence[Member], name: str) -> None:
        for file, table in members:
            now = self._files.get(file.id)
            self._services.store.conversations.update_file(now.but(stacked=now.stacked | {table.part: name}))


def with_names(corrections: Corrections, part: str, names: Mapping[str, str]) -> Corrections:
    """The corrections, with those new names for that table's columns."""
    fix = corrections.of(part)
    return corrections.but(tables=corrections.tables | {part: fix.but(names={**fix.names, **names})})
