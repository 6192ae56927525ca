"""Works out the numbers of a Word file's clauses and list items, which the file does not store."""

import re
from collections import defaultdict
from collections.abc import Iterator
from string import ascii_lowercase
from typing import Any

from docx.oxml.ns import nsmap, qn

_LEVELS = 9
_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl", 10: "x", 9: "ix"}
_ROMAN |= {5: "v", 4: "iv", 1: "i"}


def setting(element: Any, path: str) -> str | None:
    """The value of a property: "" if it is there with none, and None if it is not there."""
    found = None if element is None else element.find(path, nsmap)
    return None if found is None else found.get(qn("w:val"), "")


class Numbering:
    """Counts a document's numbered paragraphs, which it must be given in order."""

    def __init__(self, document: Any) -> None:
        parts = [each.target_part for each in document.part.rels.values() if each.reltype.endswith("/numbering")]
        self._lists = {each.get(qn("w:numId")): each for part in parts for each in part.element.iterfind(qn("w:num"))}
        self._schemes = {
            each.get(qn("w:abstractNumId")): each
            for part in parts
            for each in part.element.iterfind(qn("w:abstractNum"))
        }
        self._styles = {each.get(qn("w:styleId")): each for each in document.styles.element.iterfind(qn("w:style"))}
        self._counts: dict[str | None, dict[int, int]] = defaultdict(dict)  # by scheme, then by level
        self._begun: set[tuple[Any, int]] = set()

    def heading_level(self, paragraph: Any) -> int:
        """From 1, or 0 for a paragraph that is no heading."""
        level = int(self._inherited(paragraph, "w:pPr/w:outlineLvl") or _LEVELS)
        return level + 1 if level < _LEVELS else 0

    def next_label(self, paragraph: Any) -> tuple[str, int]:
        """Such as "4.2", "(b)" or a bullet, and the item's depth; or "" for a paragraph that is in no list."""
        own = self._lists.get(self._inherited(paragraph, "w:pPr/w:numPr/w:numId"))
        if own is None:
            return "", 0
        level = min(int(self._inherited(paragraph, "w:pPr/w:numPr/w:ilvl") or 0), _LEVELS - 1)
        counts = self._counts[setting(own, "w:abstractNumId")]
        restart = setting(own, f"w:lvlOverride[@w:ilvl='{level}']/w:startOverride")
        if restart and (own, level) not in self._begun:
            counts[level] = int(restart)
        else:
            counts[level] = counts[level] + 1 if level in counts else self._start(own, level)
        self._begun.add((own, level))
        for deeper in range(level + 1, _LEVELS):
            counts.pop(deeper, None)

        def number(mark: re.Match[str]) -> str:
            at = int(mark[1]) - 1
            is_legal = self._of_level(own, level, "w:isLgl") is not None  # which writes every level in digits
            form = None if is_legal else self._of_level(own, at, "w:numFmt")
            return _written(counts.setdefault(at, self._start(own, at)), form or "decimal")

        if self._of_level(own, level, "w:numFmt") == "bullet":
            return "•", level + 1
        return re.sub(r"%([1-9])", number, self._of_level(own, level, "w:lvlText") or ""), level

    def _start(self, own: Any, level: int) -> int:
        return int(self._of_level(own, level, "w:start") or 0)

    def _of_level(self, own: Any, level: int, name: str) -> str | None:
        path = f"w:lvl[@w:ilvl='{level}']/{name}"
        changed = setting(own, f"w:lvlOverride/{path}")
        return setting(self._schemes.get(setting(own, "w:abstractNumId")), path) if changed is None else changed

    def _inherited(self, paragraph: Any, path: str) -> str | None:
        values = (setting(each, path) for each in self._with_styles(paragraph))
        return next((value for value in values if value is not None), None)

    def _with_styles(self, paragraph: Any) -> Iterator[Any]:
        yield paragraph
        name, seen = setting(paragraph, "w:pPr/w:pStyle"), set()
        while name in self._styles and name not in seen:
            seen.add(name)
            yield self._styles[name]
            name = setting(self._styles[name], "w:basedOn")


def _written(number: int, form: str) -> str:
    if form.endswith("Letter") and 0 < number < 1000:
        text = ascii_lowercase[(number - 1) % 26] * ((number + 25) // 26)
    elif form.endswith("Roman") and 0 < number < 4000:
        text = ""
        for size, letters in _ROMAN.items():
            times, number = divmod(number, size)
            text += letters * times
    else:
        text = f"{number:02}" if form == "decimalZero" else str(number)
    return text.upper() if form.startswith("upper") else text
