"""Finds cells that were pasted into a message from a spreadsheet."""

import csv
import io
import re
from collections.abc import Collection, Iterator

from agent.core.names import numbered
from agent.ui.uploads import Upload

# Excel puts a picture of the cells on the clipboard too, and the chat's input would attach that in their place.
SCRIPT = """<script>
window.footnotePastesCells ??= !addEventListener("paste", (event) => {
  const isCells = /\\t|\\n./.test(event.clipboardData.getData("text/plain").trim());
  const hasOnlyPictures = [...event.clipboardData.files].every((file) => file.type.startsWith("image/"));
  if (isCells && hasOnlyPictures && event.clipboardData.types.includes("text/html")) event.stopPropagation();
}, { capture: true });
</script>"""

# A spreadsheet quotes a cell that has a line break in it.
_ROW = re.compile(r'(?:(?:(?<=\t)|^)"(?:[^"]|"")*+"(?=\t|$)|[^\n])*+\n?', re.MULTILINE)


def split_off_cells(message: str, names: Collection[str]) -> tuple[str, list[Upload]]:
    """The message's own words, and a file for each block of cells in it, by a name that is not among those."""
    if message.lstrip().startswith("/") or "\t" not in message:
        return message.strip(), []
    rows = list(filter(None, _ROW.findall(message.replace("\r\n", "\n"))))
    unused = (name for stem in numbered("pasted") if (name := f"{stem}.tsv") not in names)
    uploads, words = [], rows.copy()
    for block in _blocks(rows):
        words[block] = [""] * len(rows[block])
        uploads.append(Upload(next(unused), io.BytesIO("".join(rows[block]).encode(errors="replace"))))
    return "".join(words).strip(), uploads


def _blocks(rows: list[str]) -> Iterator[slice]:
    """Each run of rows that tabs part, unless the tabs only indent them."""
    start = 0
    for end, row in enumerate([*rows, ""]):
        if "\t" not in row:
            filled = [
                sum(bool(cell.strip()) for cell in cells) for cells in csv.reader(rows[start:end], delimiter="\t")
            ]
            if len(filled) > 1 and max(filled) > 1:
                yield slice(start, end)
            start = end + 1
