"""Routines: conversations with a name, whose steps are run on each month's files."""

from dataclasses import dataclass

from agent.core.errors import NotFoundError, UserError
from agent.core.records import Conversation
from agent.engine.rerun.earlier import steps_to_repeat
from agent.engine.reruns import NOTHING_TO_RUN
from agent.store import Store

NAME_CHARACTERS = 60


@dataclass(frozen=True)
class Routine:
    name: str
    runs: list[Conversation]  # the latest first


class Routines:
    """One owner's routines."""

    def __init__(self, store: Store, owner: str) -> None:
        self._store, self._conversations, self._owner = store, store.conversations, owner

    def all(self) -> list[Routine]:
        """The one that ran last comes first."""
        runs: dict[str, list[Conversation]] = {}
        for conversation in self._conversations.in_routines(self._owner):
            runs.setdefault(conversation.routine, []).append(conversation)
        return [Routine(name, conversations) for name, conversations in runs.items()]

    def named(self, name: str) -> Routine:
        if found := self._find(name):
            return found
        raise NotFoundError(f"There is no routine {name[:NAME_CHARACTERS]}.")

    def last_run(self, routine: Routine) -> str:
        """The conversation that the next run repeats: the latest, unless it was cut short and so lacks steps."""
        for conversation in routine.runs:
            runs = self._store.runs.outlines(conversation.id)
            is_whole = all(run.status in ("done", "failed") for run in runs if run.kind == "rerun")
            if is_whole and any(map(steps_to_repeat, runs)):
                return conversation.id
        raise UserError(f"No run of {routine.name} has ended. Wait for the last one, or retry it.")

    def name(self, conversation: str, name: str) -> None:
        """Makes the conversation a routine; or renames the one that it is a run of."""
        found, name = self._conversations.get(conversation, self._owner), " ".join(name.split())
        if not name or len(name) > NAME_CHARACTERS or not name.isprintable():
            raise UserError(f"Give the routine a name of up to {NAME_CHARACTERS} characters.")
        if (other := self._find(name)) and other.name != found.routine:
            raise UserError(f"There is already a routine {other.name}. Choose another name.")
        if not found.routine and not any(map(steps_to_repeat, self._store.runs.outlines(found.id))):
            raise UserError(NOTHING_TO_RUN)
        for each in reversed(self.named(found.routine).runs) if found.routine else [found]:
            self._conversations.set_routine(each.id, name)

    def forget(self, name: str) -> None:
        """Ends the routine. Its conversations stay."""
        for conversation in self.named(name).runs:
            self._conversations.set_routine(conversation.id, "")

    def _find(self, name: str) -> Routine | None:
        return next((each for each in self.all() if each.name.casefold() == name.strip().casefold()), None)
