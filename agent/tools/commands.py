"""Slash commands: the tools, called by the user with no model."""

import re
from typing import Any

from agent.core.errors import UserError
from agent.core.notation.numbers import digits_pattern
from agent.core.records import Call

MOST_PAGES = 2000
ARGUMENT_CHARACTERS = 1000  # of anything but code
NUMBER = rf"[-+]?{digits_pattern('.')}(?:[eE][-+]?\d{{1,2}})?"
FILE = r""""[^"]+"|'[^']+'|.+?\.[A-Za-z]{2,8}(?=\s)|\S+"""  # a name with spaces ends at its extension, or is quoted

# Each command's tool, its usage, and the pattern that names its arguments.
COMMANDS = {
    "pandas": ("run_query", "CODE", r"(?P<code>.+)"),
    "sql": ("run_sql", "QUERY", r"(?P<sql>.+)"),
    "tables": ("describe_source", "[NAMES]", r"(?P<tables>.*)"),
    "describe": ("describe_column", "COLUMN", r"(?P<column>.+)"),
    "load": ("load_dataset", "FILE", r"(?P<file>.*)"),
    "text": ("extract_text", "FILE [PAGE]", r"(?P<file>.*?)(?:\s+(?P<page>\d{1,9}))?"),
    "search": ("search_documents", "WORDS", r"(?P<query>.+)"),
    "read": ("read_pages", "FILE PAGES", r"(?P<file>.*?)(?:^|\s)(?P<pages>\d{1,9}(?:[-–, ]+\d{1,9}){0,99})"),
    "compare": ("compare_documents", "OLD NEW", rf"(?P<old>{FILE})\s+(?P<new>.+)"),
    "divide": ("divide", "A B", rf"(?P<a>{NUMBER})(?:\s+by\s+|\s*/\s*|\s+)(?P<b>{NUMBER})"),
}
USAGE = [f"/{name} {usage}" for name, (_, usage, _) in COMMANDS.items()]


def parse_command(question: str) -> Call:
    name, *rest = question.split(maxsplit=1)
    if (command := COMMANDS.get(name[1:].lower())) is None:
        raise UserError(f"There is no command {name[:40]}. The commands are {', '.join(USAGE)}.")
    tool, usage, pattern = command
    given = "".join(rest)
    if tool not in ("run_query", "run_sql") and len(given) > ARGUMENT_CHARACTERS:
        raise UserError(f"{name} takes at most {ARGUMENT_CHARACTERS:,} characters. Write it as {name} {usage}.")
    if (match := re.fullmatch(pattern, given, re.DOTALL)) is None:
        raise UserError(f"Write it as {name} {usage}.")
    arguments = {key: _value(key, text) for key, text in match.groupdict().items() if text is not None}
    return Call(tool=tool, input=arguments, author="user")


def _value(key: str, text: str) -> Any:
    match key:
        case "pages":
            spans = [(int(first), int(last or first)) for first, last in re.findall(r"(\d+)(?: *[-–] *(\d+))?", text)]
            return [page for first, last in spans for page in range(first, last + 1)[:MOST_PAGES]][:MOST_PAGES]
        case "tables":
            return re.findall(r"[^\s,]+", text)
        case "page":
            return int(text)
        case "a" | "b":
            return float(text.replace(",", ""))
        case "file" | "column" | "old" | "new":
            return text.strip("\"' ")
    return text
