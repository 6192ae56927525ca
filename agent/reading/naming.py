"""Gives each file in a conversation a name of its own, and each table a name that code can use."""

import keyword
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import PurePosixPath

from agent.core.names import unused_name
from agent.core.records import File
from agent.core.records.files import GRID, SET_ASIDE

RESERVED_NAME = re.compile(r"pd|np|px|df|step_\d+|print|len|sum|min|max|round|abs|list|dict|set|str|int|float|range")
PAGE_PART = r"p\d+(?:_\d+)?[b-z]?"  # how a document's tables are told apart: "p3", "p3_2"; "p3b" if split off "p3"


def plain_name(name: str) -> str:
    """A file's name without its folders or any unprintable character."""
    composed = unicodedata.normalize("NFC", re.split(r"[/\\]", name)[-1])
    return "".join(filter(str.isprintable, composed)).strip()[-200:]


def member_names(members: Sequence[File]) -> list[str]:
    """A name for each of an archive's members: its own, after as few of its folders as tell it from the others."""
    alike: dict[object, list[File]] = defaultdict(list)
    for file in members:
        alike[file.is_document, table_name(file, "").casefold()].append(file)
    names: dict[str, str] = {}
    for group in alike.values():
        depths = range(max(len(_folders(file)) for file in group) + 1)
        depth = max(depths, key=lambda depth: len({_folders(file)[::-1][:depth] for file in group}))
        names |= {file.id: name_with_folders(file, depth) for file in group}
    return [names[file.id] for file in members]


def name_with_folders(member: File, depth: int) -> str:
    """jan_sales.csv for jan/sales.csv, with that many of the folders that it had in its archive."""
    path = member.origin.path if member.origin else member.name
    return plain_name("_".join(path.split("/")[-depth - 1 :]))


def _folders(member: File) -> tuple[str, ...]:
    return tuple(member.origin.path.split("/")[:-1]) if member.origin else ()


def named_among(file: File, others: Sequence[File]) -> File:
    """The file with a name, and names for its tables, that none of the others has."""
    path = PurePosixPath(file.name)
    candidates = (file.but(name=f"{path.stem} ({n}){path.suffix}") if n > 1 else file for n in count(1))
    names = {other.name.casefold() for other in others}
    file = next(each for each in candidates if each.name.casefold() not in names)
    if file.is_document and _stem(file) in (stems := {_stem(other) for other in others if other.is_document}):
        file = file.but(prefix=unused_name(f"{_stem(file)}_{_extension(file)}", stems))
    taken = {table.name for other in (file, *others) for table in other.tables}
    named = []
    for table in file.tables:
        name = table_name(file, table.part)
        while any(_could_be_on_a_page(name, _prefix(other, others)) for other in others if other.is_document):
            name += f"_{_extension(file)}"
        named.append(table.but(name=table.name or unused_name(name, taken)))
        taken.add(named[-1].name)
    return file.but(tables=named)


def first_table(files: Iterable[File]) -> str | None:
    return next((table.name for file in files for table in file.tables), None)


def page_table_name(document: File, part: str, among: Sequence[File]) -> str:
    """statement_p1; or statement_pdf_p1, if another file's table could have a name of the first kind."""
    return f"{_prefix(document, among)}_{part}"


def pages_named(code: str, document: File, among: Sequence[File]) -> dict[str, int]:
    """The page of each name in the code that could be one of the document's tables, even in the wrong case."""
    ends = "|".join([SET_ASIDE, GRID, ""])
    found = re.finditer(rf"(?<![\w.'\"])({re.escape(_prefix(document, among))}_({PAGE_PART}))(?:{ends})\b", code, re.I)
    return {each[1]: page_of(each[2]) for each in found}


def page_of(part: str) -> int:
    return int(re.findall(r"\d{1,9}", part)[0])


def _prefix(document: File, among: Sequence[File]) -> str:
    prefix = _stem(document)
    while any(_could_be_on_a_page(table.name, prefix) for file in among for table in file.tables):
        prefix += f"_{_extension(document)}"
    return prefix


def _could_be_on_a_page(name: str, prefix: str) -> bool:
    return bool(re.fullmatch(f"{re.escape(prefix)}_{PAGE_PART}", name))


def _extension(file: File) -> str:
    return PurePosixPath(file.name).suffix.lower().lstrip(".")


def _stem(document: File) -> str:
    return document.prefix or table_name(document, "p1").removesuffix("_p1")


def table_name(file: File, part: str) -> str:
    """The file's stem and that part of it, as a Python name."""
    words = unicodedata.normalize("NFKC", f"{PurePosixPath(file.name).stem} {part}")
    name = "_".join("".join(letter if f"_{letter}".isidentifier() else " " for letter in words).split()) or "table"
    if not name.isidentifier():
        return f"table_{name}"
    return f"{name}_table" if keyword.iskeyword(name) or RESERVED_NAME.fullmatch(name) else name


def tables_behind(names: Iterable[str]) -> set[str]:
    """Those names, and for each that may be of a table's set-aside rows or saved grid, that table's."""
    return {name.removesuffix(suffix) for name in names for suffix in ("", SET_ASIDE, GRID)}
