"""Adds sign-ins, search by title and file name, steps' outlines, and what unfinished uploads and deletions need."""

import json
import re
import time
from collections.abc import Callable
from typing import Any

from alembic import op
from sqlalchemy import Column, Float, ForeignKey, Integer, MetaData, Row, String, Table, Text, select, text

from agent.core.upgrades import without_subtotal_filters
from agent.store.search import searchable

revision = "3"
down_revision = "2"

# This note named the file as whoever first added those bytes had called it, who may have been another owner.
STACKED_TABLES = re.compile(r'^.*?(?:, sheet (".*"))?(?= holds \d+ tables, one under the other)')


def upgrade() -> None:
    op.create_table(
        "sign_ins",
        Column("id", String, primary_key=True),
        Column("owner", String, nullable=False),
        Column("expires", Float, nullable=False),
    )
    op.create_table("discarded", Column("position", Integer, primary_key=True), Column("name", String, nullable=False))
    op.create_table(
        "write_ups",
        Column("position", Integer, primary_key=True),
        Column("conversation", String, ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False, index=True),
        Column("run", String, ForeignKey("runs.id", ondelete="CASCADE"), index=True),
        Column("record", Text, nullable=False),
    )
    op.create_table(
        "replies",
        Column("position", Integer, primary_key=True),
        Column("conversation", String, ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False, index=True),
        Column("file", String, ForeignKey("files.id", ondelete="CASCADE"), index=True),
        Column("key", String, nullable=False, index=True),
        Column("body", Text, nullable=False),
    )
    op.add_column("conversations", Column("words", Text, nullable=False, server_default=""))
    op.add_column("conversations", Column("unsent", Text))
    op.add_column("conversations", Column("routine", Text, nullable=False, server_default=""))
    op.add_column("conversations", Column("in_routine_since", Float))
    op.add_column("files", Column("pending_in", Integer))
    op.add_column("files", Column("words", Text, nullable=False, server_default=""))
    op.add_column("files", Column("pending_since", Float))
    op.add_column("runs", Column("origin", String))
    op.add_column("steps", Column("outline", Text, nullable=False, server_default=""))
    op.create_index("ix_runs_origin", "runs", ["origin"])

    _update_each("conversations", lambda row: {"words": searchable(row.title)})
    _update_each("files", _file)
    _update_each("runs", _run)
    _update_each("steps", _step)
    op.execute(text("UPDATE runs SET plan = '{}' WHERE origin NOT IN (SELECT id FROM conversations)"))


def _file(row: Row[Any]) -> dict[str, Any]:
    file = json.loads(row.record)
    for part in (file, *file["tables"]):
        part["notes"] = [STACKED_TABLES.sub(_without_a_name, note) for note in part["notes"]]
    pending_since = time.time() if row.id.startswith("held") else None
    return {"record": json.dumps(file), "words": searchable(file["name"]), "pending_since": pending_since}


def _without_a_name(note: re.Match[str]) -> str:
    return f"Sheet {note[1]}" if note[1] else "The file"


def _run(row: Row[Any]) -> dict[str, Any]:
    plan = without_subtotal_filters(json.loads(row.plan))
    original = plan.get("original")
    changes = {"words": searchable(row.words), "origin": original and original["conversation"]}
    return changes | {"plan": "{}" if row.status == "done" else json.dumps(plan)}


def _step(row: Row[Any]) -> dict[str, Any]:
    step = without_subtotal_filters(json.loads(row.record))
    outline = step | {"grids": [grid | {"rows": []} for grid in step["grids"]], "charts": []}
    return {"record": json.dumps(step), "outline": json.dumps(outline)}


def _update_each(name: str, changes: Callable[[Row[Any]], dict[str, Any]]) -> None:
    """Updates a table a row at a time, since all the steps of a store may not fit in memory."""
    connection = op.get_bind()
    table = Table(name, MetaData(), autoload_with=connection)
    for key in connection.execute(select(*table.primary_key)).all():
        this = [column == value for column, value in zip(table.primary_key, key, strict=True)]
        row = connection.execute(select(table).where(*this)).one()
        connection.execute(table.update().where(*this).values(changes(row)))
