"""Reads where a source is: a server's URL, or a file or folder, however that is written."""

import re
from pathlib import Path
from urllib.parse import unquote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from agent.core.errors import SetupError, UnreadableError
from agent.databases.engines import FILES, SERVERS

SIGNATURES = {"sqlite": rb"SQLite format 3\0", "duckdb": rb".{8}DUCK", "parquet": rb"PAR1"}
LOGS = {"sqlite": ("-wal", "-shm", "-journal"), "duckdb": (".wal",), "parquet": ()}
MOST_FILES = 20_000
EXAMPLE = "postgresql://USER:PASSWORD@HOST/DATABASE"


def parse_location(text: str) -> URL | Path:
    """No error repeats the text, which may hold a password."""
    if not (scheme := re.match(r"(\w+)(\+\w+)?://", text := text.strip().strip('"'))):
        if "://" in text or re.search(r"(?i)(password|pwd)\s*=|:[^\\/].*@", text):
            raise SetupError(f"That is neither a path nor a SQLAlchemy URL, such as {EXAMPLE}.")
        return Path(text).expanduser()
    if (kind := scheme[1].lower()) in (*FILES, "file"):
        path = text[scheme.end() :].partition("?")[0]
        path = path if kind == "file" else path.removeprefix("/")
        return Path(re.sub(r"^file:(//)?|^/(?=[A-Za-z]:)", "", unquote(path) if "file:" in text else path)).expanduser()
    if kind not in SERVERS:
        known = ", ".join([*SERVERS, "sqlite", "duckdb"])
        raise SetupError(f"Footnote cannot keep a {kind}:// source read only. A URL can begin with {known}.")
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    if url is None or "@" in f"{url.host}{url.database}":
        raise SetupError(f"That URL cannot be read. Write it as {EXAMPLE}, with any @ in the password as %40.")
    return url.set(drivername=url.drivername.lower() if scheme[2] else SERVERS[kind].driver)


def shown(location: URL | Path) -> str:
    """The location without its account, password or options."""
    if isinstance(location, Path):
        return str(location)
    return URL.create(location.get_backend_name(), None, None, *location[3:6]).render_as_string()


def format_of(path: Path) -> str | None:
    """Which engine's file it is, by its first bytes. A folder is one of Parquet files."""
    try:
        if path.is_dir():
            return "parquet"
        if not path.is_file():
            raise SetupError("There is no file or folder at that source's path. Check it in Settings.")
        with path.open("rb") as file:
            start = file.read(16)
    except (OSError, ValueError) as error:
        raise SetupError(f"That source's path cannot be opened: {getattr(error, 'strerror', error)}.") from error
    return next((kind for kind, signature in SIGNATURES.items() if re.match(signature, start, re.DOTALL)), None)


def files_at(path: Path, kind: str) -> dict[str, Path]:
    """All that a query may read, by name: the file and then its logs, or a folder's Parquet files."""
    if not (path := path.resolve()).is_dir():
        logs = (path.with_name(path.name + ending) for ending in LOGS[kind])
        return {file.name: file for file in (path, *logs) if file.exists()}
    found = {}
    for file in path.rglob("*"):
        parts = file.relative_to(path).parts
        if file.name == "_delta_log" or file.name.endswith(".metadata.json"):
            raise UnreadableError(
                "That folder holds a Delta or Iceberg table, whose files include rows that were deleted. "
                "Reach it through Trino, or export it as plain Parquet."
            )
        is_hidden = any(part.startswith((".", "_")) and "=" not in part for part in parts)  # such as _temporary
        if file.suffix.lower() in (".parquet", ".parq", ".pq") and not is_hidden and file.is_file():
            found["/".join(parts)] = file
        if len(found) > MOST_FILES:
            raise UnreadableError(f"That folder has over {MOST_FILES:,} Parquet files. Choose one inside it.")
    if not found:
        raise UnreadableError("That folder has no Parquet files. Drop other kinds of file into the chat.")
    return dict(sorted(found.items()))
