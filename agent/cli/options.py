"""Command-line options that several commands share."""

import glob
import os
import sys
from pathlib import Path
from typing import Annotated, get_args

import typer

from agent.core.records import ColumnFix, Corrections, TableFix

PANEL = "Corrections to how tables are read"
FIXES = get_args(ColumnFix)


def _expanded(paths: list[Path] | None) -> list[Path] | None:
    """Expands `~` and wildcards on Windows, whose shells leave that to the program."""
    if not paths or sys.platform != "win32":
        return paths
    found = []
    for path in map(os.path.expanduser, paths):
        found += sorted(glob.glob(path.replace("[", "[[]"))) or [path]  # noqa: PTH207  (it may be absolute)
    return list(map(Path, found))


Paths = Annotated[list[Path] | None, typer.Argument(metavar="[FILE...]", show_default=False, callback=_expanded)]
SomePaths = Annotated[list[Path], typer.Argument(metavar="FILE...", callback=_expanded)]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line, and nothing else.")]
Pairs = Annotated[
    list[str] | None, typer.Option("--pair", metavar="OLD=NEW", help="Use the file NEW where the saved one was OLD.")
]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a setting, such as month=2026-09.")
]
SameColumns = Annotated[
    list[str] | None, typer.Option("--column", metavar="NEW=OLD", help="Say that a column has been renamed.")
]
AbsentColumns = Annotated[
    list[str] | None, typer.Option("--blank", metavar="COLUMN", help="Stack files that lack it, with blanks.")
]
Separator = Annotated[str | None, typer.Option(help="Such as ';' or 'tab'.", rich_help_panel=PANEL)]
Encoding = Annotated[str | None, typer.Option(help="Such as cp1252.", rich_help_panel=PANEL)]
HeaderRow = Annotated[int | None, typer.Option(min=0, help="From 1; 0 if there is no header.", rich_help_panel=PANEL)]
Types = Annotated[
    list[str] | None,
    typer.Option("--type", metavar="COLUMN=TYPE", help=f"One of {', '.join(FIXES)}.", rich_help_panel=PANEL),
]
KeepRows = Annotated[
    list[int] | None, typer.Option("--keep-row", help="Put back a set-aside row.", rich_help_panel=PANEL)
]
AsideRows = Annotated[
    list[int] | None, typer.Option("--set-aside-row", help="Take a row out of its table.", rich_help_panel=PANEL)
]
SheetName = Annotated[str, typer.Option(help="Correct only this sheet.", show_default=False, rich_help_panel=PANEL)]


def corrections(
    separator: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    types: list[str] | None = None,
    keep_rows: list[int] | None = None,
    sheet: str = "*",
    aside_rows: list[int] | None = None,
) -> Corrections:
    fixes = {column: fix for column, _, fix in (each.rpartition("=") for each in types or [])}
    if "" in fixes or not set(fixes.values()) <= set(FIXES):
        raise typer.BadParameter(f"write COLUMN=TYPE, where TYPE is one of {', '.join(FIXES)}.", param_hint="--type")
    rows = {"keep_rows": keep_rows or [], "set_aside_rows": aside_rows or []}
    fix = TableFix.model_validate({"header_row": header_row, "types": fixes, **rows})
    separator = "\t" if separator in ("tab", "\\t") else separator
    return Corrections(separator=separator, encoding=encoding, tables={} if fix == TableFix() else {sheet: fix})


def pairs(given: list[str] | None) -> dict[str, Path]:
    named = assignments(given, "--pair", "OLD=NEW: a saved file's name, and the path of a new one")
    return {old: Path(new) for old, new in named.items()}


def assignments(given: list[str] | None, option: str, usage: str) -> dict[str, str]:
    parts = [each.partition("=") for each in given or []]
    if not all(name and value for name, _, value in parts):
        raise typer.BadParameter(f"write {usage}.", param_hint=option)
    return {name: value for name, _, value in parts}
