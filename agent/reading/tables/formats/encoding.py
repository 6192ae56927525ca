"""Names the encoding of a text file."""

import codecs
import io
import re
from pathlib import Path
from typing import NamedTuple

import chardet
import numpy as np

from agent.core.errors import UnreadableError, UserError
from agent.reading.tables.wording import quoted

_BLOCK = 2**16
_ENOUGH = 2**14
_ERA = chardet.EncodingEra.MODERN_WEB
# £ or € as Windows writes them. Chardet goes by words, so it takes a sign that is in no word for a letter such as Ł.
_LONE_SIGN = re.compile(rb"(?<![A-Za-z\x80-\xff])[\xa3\x80](?![A-Za-z.\x80-\xff])")


class FileScan(NamedTuple):
    """What one pass over a text file's bytes shows."""

    sample: bytes  # the file's first lines, and its first lines that are not ASCII wherever they lie
    has_quotes: bool
    most_lines: int  # counts CR and LF apart


def scan_file(path: Path) -> FileScan:
    """Counts lines, and samples those that are not ASCII: chardet would take seconds over the rest, to no use."""
    with path.open("rb") as file:
        sample = bytearray(file.read(2**12) + file.readline(_BLOCK))
        has_quotes, wide = b'"' in sample, b"\0" in sample
        lines = _line_ends(sample) + 1
        while block := file.read(_BLOCK * 4) + file.readline(_BLOCK):
            has_quotes = has_quotes or b'"' in block
            lines += _line_ends(block)
            if len(sample) < _ENOUGH and not wide and not block.isascii():
                accented = (line for line in io.BytesIO(block) if not line.isascii())
                while len(sample) < _ENOUGH and (line := next(accented, None)):
                    sample += line
    return FileScan(bytes(sample), has_quotes, lines)


def _line_ends(block: bytes | bytearray) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) - ord("\n") <= ord("\r") - ord("\n")))


def encoding_of(sample: bytes, name: str, chosen: str | None) -> str:
    encoding = chosen or chardet.detect(sample, encoding_era=_ERA, prefer_superset=not sample.isascii())["encoding"]
    if encoding is None:
        raise UnreadableError(f"{name} is not text: it is damaged, or another kind of file under the wrong extension.")
    try:
        "".encode(encoding)
        codec = codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise UserError(f"{quoted(encoding)} is not a known encoding. Try utf-8, cp1252 or utf-16.") from None
    if not chosen and not codec.startswith("utf") and (sign := _LONE_SIGN.search(sample)):
        codec = codec if sign[0].decode(codec, "replace") == sign[0].decode("cp1252") else "cp1252"
    return "utf-8-sig" if codec in ("ascii", "utf-8") else codec


def undecodable(name: str, encoding: str) -> UnreadableError:
    return UnreadableError(
        f"{name} is not all {encoding.removesuffix('-sig')} text. Give its encoding, or save it again as UTF-8."
    )
