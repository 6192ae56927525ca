"""Closes the blank stretches in a workbook's sheets before calamine reads them.

Calamine takes 32 bytes for every cell of a sheet's bounding box, so one stray cell far down can cost gigabytes. Each
format's module measures its sheets, and can write one again with its cells moved together. Values are never touched.
"""

import io
import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path

from agent.reading.tables.formats.limits import check_spread, check_unpacked
from agent.reading.tables.formats.sparse import ods, xls, xlsb, xlsx
from agent.reading.tables.formats.sparse.extent import Extent, Places

__all__ = ["Places", "compacted", "ods", "xls"]


def compacted(path: Path, name: str) -> tuple[io.BytesIO | None, dict[int, Places]]:
    """A copy to read instead if a sheet is mostly blank, and where its cells were, by the sheet's position."""
    if stream := xls.stream_of(path):
        extents = xls.measure(stream)
        places = _checked(extents, name, path)
        return xls.rewritten(path, stream, places) if places else None, places
    if not zipfile.is_zipfile(path):
        return None, {}
    with zipfile.ZipFile(path) as archive:
        check_unpacked(name, sum(member.file_size for member in archive.infolist()), path.stat().st_size)
        kind = next((kind for kind in (xlsx, xlsb, ods) if kind.INDEX in archive.NameToInfo), None)
        if kind and (places := _checked(kind.measure(archive), name, path)):
            return _copy(archive, kind.rewritten(archive, places)), places
    return None, {}


def _checked(extents: list[Extent], name: str, path: Path) -> dict[int, Places]:
    check_spread(name, sum(each.cells for each in extents), sum(each.stored for each in extents))
    check_unpacked(name, sum(each.text for each in extents), path.stat().st_size)
    return {at: each.places for at, each in enumerate(extents) if each.places}


def _copy(archive: zipfile.ZipFile, changed: dict[str, Iterable[bytes]]) -> io.BytesIO:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for member in archive.NameToInfo:
            with archive.open(member) as old, copy.open(member, "w", force_zip64=True) as new:
                if member in changed:
                    new.writelines(changed[member])
                else:
                    shutil.copyfileobj(old, new)
    content.seek(0)
    return content
