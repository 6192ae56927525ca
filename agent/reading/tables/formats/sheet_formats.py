"""What an .xlsx sheet shows besides its values: number formats, hidden rows, and formulas never worked out."""

import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from html import unescape
from typing import NamedTuple
from xml.etree.ElementTree import fromstring

from agent.core.notation.currencies import CURRENCY_SIGNS

Address = tuple[int, int]  # a row and a column, from 0

_BLOCK = 2**20
_BUILT_IN = {"9": "0%", "10": "0.00%"}  # the built-in currency formats follow the viewer's country, so say nothing
_HIDDEN_ROW = re.compile(rb'<row [^>]{0,200}?hidden="(?:1|true)"')
_PREFIX = re.compile(rb"<(/?)\w+:")
_CELL = re.compile(rb'<c ([^r>]*)r="([A-Z]{1,3})[0-9]+"([^>/]*)>')
_ADDRESS = re.compile(rb'\br="([A-Z]{1,3})([0-9]{1,7})"')
_ATTRIBUTE = re.compile(r'(\w+)="(\w*)"')
_FORMULA = re.compile(rb"<c ([^>]*)>\s*<f\b[^>]*?(?:/>|>([^<]*)</f>)\s*(?:<v>([^<]*)</v>)?")
_RESULT = re.compile(rb"</f>\s*<v>(?!0?\.?0*<)")
_NO_RESULT = re.compile(rb"</f>(?!\s*<v>[^<])")
_PADDED = re.compile("00+")
_CURRENCY = re.compile(rf'\[\$([^\]-]+)|(?<![\[_*])([{re.escape(CURRENCY_SIGNS)}])|"\s?([A-Z]{{3}})\s?"')


class SheetFormats(NamedTuple):
    """What a sheet's formats say about its values. Columns count from its column A."""

    units: dict[int, frozenset[str]] = {}  # with "" for numbers that have none
    padded: dict[int, int] = {}  # the digits shown, where a format such as 00000 adds leading zeros
    formulas: dict[Address, str] = {}  # those saved with no result, or all if every result is 0
    uncalculated: bool = False  # whether their results are surely missing, and no true zeros
    hidden_rows: int = 0


def sheet_formats(archive: zipfile.ZipFile) -> dict[str, SheetFormats]:
    """Each sheet's formats, by its name."""
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml"} <= set(archive.namelist()):
        return {}
    codes = _format_codes(archive)
    stale = fromstring(archive.read("xl/workbook.xml")).find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    members = sheet_members(archive)
    return {sheet: _formats_of(archive, member, codes, stale) for sheet, member in members.items() if member}


def sheet_members(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's name and its file in the archive, or "" if that is missing, in the workbook's order."""
    links = linked_members(archive, "xl/_rels/workbook.xml.rels")
    return {
        sheet.get("name", ""): next((links.get(value, "") for key, value in sheet.items() if key.endswith("}id")), "")
        for sheet in fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    }


def linked_members(archive: zipfile.ZipFile, links: str) -> dict[str, str]:
    """The archive's files, by the ids that the workbook knows them by."""
    targets = {link.get("Id", ""): link.get("Target", "") for link in fromstring(archive.read(links))}
    paths = {key: target[1:] if target.startswith("/") else f"xl/{target}" for key, target in targets.items()}
    members = {member.lower(): member for member in archive.NameToInfo}
    return {key: members.get(path.lower(), "") for key, path in paths.items()}


def xml_blocks(archive: zipfile.ZipFile, member: str, before: bytes = b"<") -> Iterator[bytes]:
    """A file of XML in pieces, cut only before a tag."""
    with archive.open(member) as file:
        rest: list[bytes] = []
        while block := file.read(_BLOCK):
            head, tag, tail = block.rpartition(before)
            if tag:
                yield b"".join([*rest, head])
                rest.clear()
            rest += [tag, tail]
        yield b"".join(rest)


def _format_codes(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each cell style's number format."""
    styles = fromstring(archive.read("xl/styles.xml"))
    own = {each.get("numFmtId", ""): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
    known = _BUILT_IN | own
    return {str(n): known.get(each.get("numFmtId", ""), "") for n, each in enumerate(styles.iterfind("{*}cellXfs/*"))}


def _formats_of(archive: zipfile.ZipFile, member: str, codes: dict[str, str], stale: bool) -> SheetFormats:
    has_formats = any(unit_of(code) or _PADDED.fullmatch(code) for code in codes.values())
    styles: Counter[tuple[bytes, bytes, bytes]] = Counter()
    missing, zeros = dict[Address, str](), dict[Address, str]()
    hidden, has_results = 0, False
    for block in xml_blocks(archive, member, before=b"<row "):
        if b"<c " not in block:
            block = _PREFIX.sub(rb"<\1", block)
        hidden += len(_HIDDEN_ROW.findall(block)) if b' hidden="' in block else 0
        if has_formats:
            styles.update(_CELL.findall(block))
        if b"<f" in block:
            has_results = has_results or _RESULT.search(block) is not None
            if not has_results or _NO_RESULT.search(block):
                for address, formula, is_zero in _formulas(block):
                    (zeros if is_zero else missing)[address] = formula
    formats = defaultdict[int, list[str]](list)
    for (before, letters, after), count in styles.items():
        attributes = dict(_ATTRIBUTE.findall((before + after).decode()))
        if attributes.get("t", "n") == "n":
            formats[column_of(letters.decode())] += [codes.get(attributes.get("s", "0"), "")] * min(count, 2)
    # A column's first number may be its heading, such as a year.
    used = {column: set(found if found[0] else found[1:]) for column, found in formats.items()}
    return SheetFormats(
        units={column: frozenset(map(unit_of, found)) for column, found in used.items()},
        padded={at: len(found[0]) for at, found in formats.items() if _PADDED.fullmatch(" ".join(set(found)))},
        formulas=missing if has_results else missing | zeros,
        uncalculated=bool(missing or (stale and zeros and not has_results)),
        hidden_rows=hidden,
    )


def _formulas(block: bytes) -> Iterator[tuple[Address, str, bool]]:
    """The formulas that have no result, or the 0 that libraries write in place of one, and whether it is that."""
    for attributes, formula, result in _FORMULA.findall(block):
        address = _ADDRESS.search(attributes)
        if address and b't="str"' not in attributes and not result.strip(b"0."):
            yield (int(address[2]) - 1, column_of(address[1].decode())), unescape(formula.decode()), bool(result)


def column_of(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper()))) - 1


def unit_of(code: str) -> str:
    """The currency or percent that a number format shows. A quoted percent sign is only printed, and so is none."""
    if "%" in re.sub(r'"[^"]*"|[\\_*].', "", code):
        return "%"
    found = _CURRENCY.search(code)
    return "".join(found.groups(""))[:5] if found else ""
