"""Databases: what a conversation knows of one, the tables in it, and what a query did."""

from datetime import datetime

from agent.core.records.base import Record


class Database(Record, frozen=True):
    """What is kept of a database in a conversation. Its address and password never are."""

    engine: str  # as users know it: "PostgreSQL"
    dialect: str  # sqlglot's name for its SQL
    table_count: int = 0
    source: str | None = None  # its name in the settings; None for a dropped file

    @property
    def contents(self) -> str:
        return f"{self.engine}, {self.table_count:,} table{'s' * (self.table_count != 1)}"


class SourceColumn(Record, frozen=True):
    name: str
    type: str  # as the engine spells it
    comment: str = ""


class Key(Record, frozen=True):
    columns: list[str]
    references: str = ""  # the table that a foreign key points at; "" for the primary key
    referenced_columns: list[str] = []


class SourceTable(Record, frozen=True):
    """A table or a view, as its database's catalog describes it."""

    name: str
    schema_name: str = ""  # "" where a query needs none
    comment: str = ""
    estimated_rows: int | None = None
    columns: list[SourceColumn] = []
    keys: list[Key] = []

    @property
    def full_name(self) -> str:
        return f"{self.schema_name}.{self.name}" if self.schema_name else self.name

    @property
    def primary_key(self) -> list[str]:
        return next((key.columns for key in self.keys if not key.references), [])


class Query(Record, frozen=True):
    """Where and when a step's SQL ran."""

    source: str  # the database's name in the conversation
    dialect: str
    ran: datetime
    tables: list[str] = []  # those that it read

    @property
    def stamp(self) -> str:
        return f"Ran on {self.source} at {self.ran:%Y-%m-%d %H:%M:%S %Z}"
