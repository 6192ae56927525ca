"""Reads tables as people really save them. Importing this is cheap: Arrow loads when a file is first parsed."""

from agent.reading.tables.describe import describe_tables
from agent.reading.tables.files import READER_VERSION, SUFFIXES, TablesRead, check_applied, read_grid, read_tables

__all__ = ["READER_VERSION", "SUFFIXES", "TablesRead", "check_applied", "describe_tables", "read_grid", "read_tables"]
