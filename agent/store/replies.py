"""The model's replies to single inputs, and the user's corrections to them, so that neither is needed twice.

Each is listed under every conversation and file that it served, and is deleted with them.
"""

import json
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Executable, delete, insert, select, update

from agent.store.database import Database
from agent.store.schema import conversations, files, replies

KEYS_AT_ONCE = 500

Places = Mapping[str, str | None]  # by key, the id of the file that it is about; None if that may be any


class Replies:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, owner: str, conversation: str, places: Places) -> dict[str, Any]:
        """Those that the owner has, from any conversation. From now on they are this one's too."""
        found, keys = dict[str, Any](), list(places)
        for start in range(0, len(keys), KEYS_AT_ONCE):
            wanted = replies.c.key.in_(keys[start : start + KEYS_AT_ONCE])
            rows = self._database.read(
                select(replies).join(conversations).where(conversations.c.owner == owner, wanted)
            )
            bodies = {row.key: json.loads(row.body) for row in rows}
            own = {row.key for row in rows if (row.conversation, row.file) == (conversation, places[row.key])}
            self.keep(conversation, places, {key: body for key, body in bodies.items() if key not in own})
            found |= bodies
        return found

    def keep(self, conversation: str, places: Places, bodies: Mapping[str, Any]) -> None:
        """Stores them, unless their file or conversation has been deleted meanwhile."""
        for file in {places[key] for key in bodies}:
            rows = [
                {"conversation": conversation, "file": file, "key": key, "body": json.dumps(body)}
                for key, body in bodies.items()
                if places[key] == file
            ]
            self._database.write(_touching(conversation, file), insert(replies).values(rows))

    def forget(self, owner: str, key: str) -> None:
        theirs = select(conversations.c.id).where(conversations.c.owner == owner)
        self._database.write(delete(replies).where(replies.c.key == key, replies.c.conversation.in_(theirs)))

    def forget_unplaced(self, conversation: str) -> None:
        """Deletes those that may be about any of the conversation's files."""
        self._database.write(delete(replies).where(replies.c.conversation == conversation, replies.c.file.is_(None)))


def _touching(conversation: str, file: str | None) -> Executable:
    """A statement that changes nothing, and finds a row only while the file, or else the conversation, is there."""
    if file:
        return update(files).where(files.c.id == file).values(owner=files.c.owner)
    return update(conversations).where(conversations.c.id == conversation).values(owner=conversations.c.owner)
