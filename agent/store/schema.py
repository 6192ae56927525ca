"""The database's tables. Records are kept as JSON; what is searched or raced for has a column."""

from sqlalchemy import Boolean, Column, Float, ForeignKey, Integer, MetaData, String, Table, Text

REVISION = "3"  # the newest in migrations/versions

metadata = MetaData()

store = Table(  # one row
    "store",
    metadata,
    Column("id", String, primary_key=True),
    Column("deletions", Integer, nullable=False),  # when it rises, each machine looks through its copies
)

conversations = Table(
    "conversations",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner", String, nullable=False, index=True),
    Column("title", Text, nullable=False),
    Column("updated", Float, nullable=False),
    Column("code_approved", Boolean, nullable=False, default=False),
    Column("words", Text, nullable=False, server_default=""),  # the title, to search
    Column("unsent", Text),
    Column("routine", Text, nullable=False, server_default=""),
    Column("in_routine_since", Float),
)

files = Table(
    "files",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("owner", String, nullable=False),
    Column("conversation", ForeignKey("conversations.id", ondelete="CASCADE"), index=True),
    Column("sha256", String, nullable=False, index=True),
    Column("record", Text, nullable=False),
    Column("words", Text, nullable=False, server_default=""),  # the name, to search
    Column("pending_since", Float),  # set while an upload is being read
    Column("pending_in", Integer),  # the id of the process that reads it
)

runs = Table(
    "runs",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("conversation", ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("status", String, nullable=False, index=True),
    Column("attempt", Integer, nullable=False, default=0),
    Column("version", Integer, nullable=False, default=0),
    Column("process", String),
    Column("heartbeat", Float, nullable=False),
    Column("approved_step", Integer),
    Column("words", Text, nullable=False),
    Column("plan", Text, nullable=False),
    Column("record", Text, nullable=False),
    Column("origin", String, index=True),  # the conversation whose steps the plan holds, to run them again
)

steps = Table(
    "steps",
    metadata,
    Column("run", ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("record", Text, nullable=False),
    Column("outline", Text, nullable=False, server_default=""),  # `Step.outline()`, which is quick to load
)

requests = Table(
    "requests",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("run", ForeignKey("runs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("body", Text, nullable=False),
)

write_ups = Table(
    "write_ups",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("conversation", ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("run", ForeignKey("runs.id", ondelete="CASCADE"), index=True),  # of a section; the rest has none
    Column("record", Text, nullable=False),
)

preferences = Table(
    "preferences",
    metadata,
    Column("owner", String, primary_key=True),
    Column("instructions", Text, nullable=False),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner", String, nullable=False),
    Column("expires", Float, nullable=False),
)

discarded = Table(  # deleted files' hashes and runs' ids, until their bytes are known to be erased
    "discarded",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("name", String, nullable=False),
)

replies = Table(
    "replies",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("conversation", ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("file", ForeignKey("files.id", ondelete="CASCADE"), index=True),  # none where it may be about any
    Column("key", String, nullable=False, index=True),  # a hash of the input, the instructions and the model
    Column("body", Text, nullable=False),
)
