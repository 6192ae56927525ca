"""Conversations, their files, and each owner's custom instructions."""

import os
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

import psutil
from sqlalchemy import ColumnElement, Row, delete, desc, exists, insert, or_, select, update
from sqlalchemy.exc import IntegrityError

from agent.core.errors import NotFoundError
from agent.core.records import Conversation, File, Unsent
from agent.store.database import Database
from agent.store.schema import conversations, files, preferences, runs
from agent.store.search import as_key, searchable

TITLE_LENGTH = 100


def new_id() -> str:
    return uuid4().hex


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, owner: str) -> str:
        conversation = new_id()
        self._database.write(insert(conversations).values(id=conversation, owner=owner, title="", updated=time.time()))
        return conversation

    def get(self, conversation: str, owner: str) -> Conversation:
        mine = conversations.c.id == as_key(conversation), conversations.c.owner == owner
        if rows := self._database.read(select(conversations).where(*mine)):
            return _conversation(rows[0])
        raise NotFoundError("There is no such conversation. It may have been deleted.")

    def search(self, owner: str, words: str, limit: int) -> list[Conversation]:
        """The newest conversations that hold every word, in the title, a file's name, a question or an answer."""
        query = select(conversations).where(conversations.c.owner == owner)
        for word in searchable(words).split():
            inside = (
                exists().where(part.c.conversation == conversations.c.id, part.c.words.contains(word, autoescape=True))
                for part in (files, runs)
            )
            query = query.where(or_(conversations.c.words.contains(word, autoescape=True), *inside))
        return [
            _conversation(row)
            for row in self._database.read(query.order_by(conversations.c.updated.desc()).limit(limit))
        ]

    def rename(self, conversation: str, title: str) -> None:
        title = " ".join(title.replace("\0", "").split())[:TITLE_LENGTH]
        self._set(conversation, title=title, words=searchable(title))

    def set_routine(self, conversation: str, name: str) -> None:
        """Makes the conversation the latest run of that routine; or, given "", of none."""
        self._set(conversation, routine=name, in_routine_since=time.time() if name else None)

    def in_routines(self, owner: str) -> list[Conversation]:
        """The runs of all the owner's routines, the latest first."""
        query = select(conversations).where(conversations.c.owner == owner, conversations.c.routine != "")
        return [_conversation(row) for row in self._database.read(query.order_by(desc("in_routine_since")))]

    def set_unsent(self, conversation: str, unsent: Unsent | None) -> None:
        self._set(conversation, unsent=unsent and unsent.model_dump_json())

    def approve_code(self, conversation: str) -> None:
        self._set(conversation, code_approved=True)

    def delete(self, conversation: str) -> None:
        self._database.write(delete(conversations).where(conversations.c.id == conversation))

    def files(self, conversation: str) -> list[File]:
        return self._files(files.c.conversation == conversation)

    def unattached_files(self, owner: str) -> list[File]:
        return self._files(files.c.owner == owner, files.c.conversation.is_(None), files.c.pending_since.is_(None))

    def file(self, file: str, owner: str) -> tuple[File, str | None]:
        """The file and its conversation, if it has one."""
        if rows := self._database.read(select(files).where(files.c.id == as_key(file), files.c.owner == owner)):
            return File.model_validate_json(rows[0].record), rows[0].conversation
        raise NotFoundError("There is no such file. It may have been deleted.")

    def add_file(self, file: File, owner: str, conversation: str | None, *, is_pending: bool = False) -> None:
        values = {"id": file.id, **_file_columns(file)}
        pending = {"pending_since": time.time(), "pending_in": os.getpid()} if is_pending else {}
        self._database.write(insert(files).values(owner=owner, conversation=conversation, **values, **pending))

    def add_file_once(self, file: File, owner: str) -> File:
        with suppress(IntegrityError):  # Another process was quicker.
            self.add_file(file, owner, None)
        return file

    def update_file(self, file: File) -> None:
        self._database.write(update(files).where(files.c.id == file.id).values(_file_columns(file)))

    def delete_file(self, file: str) -> None:
        self._database.write(delete(files).where(files.c.id == file))

    def files_like(self, prefix: str, *, but: str) -> list[File]:
        """The files whose ids begin with `prefix`, and not with `but`."""
        return self._files(files.c.id.startswith(prefix), ~files.c.id.startswith(but))

    def abandoned_uploads(self, seconds: float) -> list[File]:
        """Those that have been pending for that long or, on one machine, whose process has died."""
        return [
            File.model_validate_json(row.record)
            for row in self._database.read(select(files).where(files.c.pending_since.is_not(None)))
            if row.pending_since < time.time() - seconds
            or (self._database.is_local and row.pending_in and not psutil.pid_exists(row.pending_in))
        ]

    def shares_bytes(self, file: File) -> bool:
        twins = select(files.c.id).where(files.c.sha256 == file.sha256, files.c.id != file.id)
        return bool(self._database.read(twins.limit(1)))

    def blob_names(self) -> set[str]:
        return {row[0] for row in self._database.read(select(files.c.sha256).union(select(runs.c.id)))}

    def instructions(self, owner: str) -> str:
        rows = self._database.read(select(preferences.c.instructions).where(preferences.c.owner == owner))
        return rows[0].instructions if rows else ""

    def set_instructions(self, owner: str, instructions: str) -> None:
        values = {"owner": owner, "instructions": instructions.replace("\0", "")}
        if not self._database.write(update(preferences).where(preferences.c.owner == owner).values(values)):
            self._database.write(insert(preferences).values(values))

    def _files(self, *which: ColumnElement[bool]) -> list[File]:
        rows = self._database.read(select(files.c.record).where(*which).order_by(files.c.position))
        return [File.model_validate_json(row.record) for row in rows]

    def _set(self, conversation: str, **values: object) -> None:
        self._database.write(update(conversations).where(conversations.c.id == conversation).values(**values))


def _file_columns(file: File) -> dict[str, str]:
    return {"sha256": file.sha256, "record": file.model_dump_json(), "words": searchable(file.name)}


def _conversation(row: Row[Any]) -> Conversation:
    updated, unsent = datetime.fromtimestamp(row.updated, UTC), row.unsent and Unsent.model_validate_json(row.unsent)
    return Conversation(**{**row._asdict(), "updated": updated, "unsent": unsent})
