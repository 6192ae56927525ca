"""Each conversation's write-up. A section has a row of its own, so that it is deleted with its answer."""

from sqlalchemy import delete, insert, literal, select, update

from agent.core.records.write_ups import Section, WriteUp
from agent.store.database import Database
from agent.store.schema import conversations, runs, write_ups


class WriteUps:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, conversation: str) -> WriteUp:
        own = select(write_ups).where(write_ups.c.conversation == conversation).order_by(write_ups.c.position)
        rows = self._database.read(own)
        head = next((WriteUp.model_validate_json(row.record) for row in rows if row.run is None), WriteUp())
        return head.but(sections=[Section.model_validate_json(row.record) for row in rows if row.run])

    def save(self, conversation: str, write_up: WriteUp) -> None:
        """Replaces it, leaving out any section whose answer is no longer in that conversation."""
        sections = (
            select(runs.c.conversation, runs.c.id, literal(section.model_dump_json())).where(
                runs.c.id == section.run, runs.c.conversation == conversation
            )
            for section in write_up.sections
        )
        self._database.write(
            # It changes nothing, but makes two tabs take turns, and stops if the conversation is gone.
            update(conversations).where(conversations.c.id == conversation).values(title=conversations.c.title),
            delete(write_ups).where(write_ups.c.conversation == conversation),
            insert(write_ups).values(conversation=conversation, record=write_up.but(sections=[]).model_dump_json()),
            *(insert(write_ups).from_select(["conversation", "run", "record"], each) for each in sections),
        )
