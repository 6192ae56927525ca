import shutil
from contextlib import suppress
from pathlib import Path

import psutil
import pymupdf
import pytest

from agent.core.errors import UnreadableError
from agent.core.frames import open_table
from agent.core.records import Corrections
from agent.reading.documents import Document, search
from agent.reading.tables import read_tables
from tests.support.documents import FEES, pdf, picture, saved
from tests.support.tables import FILES, workbook

STACKED = [["Firm", "Owed"], ["Alder", 1], ["Birch", 2], [], ["Town", "Paid"], ["Oslo", 3], ["Bern", 4]]
CONTENTS = {
    ".csv": lambda: "\n".join(",".join(map(str, row)) for row in STACKED).encode(),
    ".xlsx": lambda: workbook(STACKED),
    ".pdf": lambda: pdf(FEES),
    ".png": lambda: saved(picture(FEES)),
}
SUFFIXES = [".csv", ".xlsx", ".pdf", pytest.param(".png", marks=pytest.mark.slow)]
DAMAGE = {
    "missing": Path.unlink,
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
}


def read_whole(folder, name):
    """All that can be read from the file `original` in that folder."""
    original, cache = folder / "original", folder / "derived"
    if name.endswith((".pdf", ".png")):
        document = Document(original, name, cache)
        tables, rest = document.tables([1]), [document.index(), search([document], "1,577"), document.picture(1)]
    else:
        found = read_tables(original, name, Corrections(), cache)
        tables, rest = found.tables, found.notes
    assert tables
    return [(each.table, open_table(each.path).to_pylist()) for each in tables], rest


def cached_files(folder):
    return sorted(path for path in (folder / "derived").rglob("*") if path.is_file())


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_whatever_is_damaged_in_a_cache_is_read_again(tmp_path, suffix, damage):
    (tmp_path / "original").write_bytes(CONTENTS[suffix]())
    whole = read_whole(tmp_path, f"a{suffix}")
    files, good = cached_files(tmp_path), shutil.copytree(tmp_path / "derived", tmp_path / "good")
    for path in files:
        DAMAGE[damage](path)
        assert read_whole(tmp_path, f"a{suffix}") == whole
        shutil.copytree(good, tmp_path / "derived", dirs_exist_ok=True)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_cache_holds_no_files_name(tmp_path, suffix):
    (tmp_path / "original").write_bytes(CONTENTS[suffix]())
    read_whole(tmp_path, f"layoffs{suffix}")
    assert "layoffs" not in str(read_whole(tmp_path, f"mine{suffix}"))
    assert not any(b"layoffs" in path.read_bytes() for path in cached_files(tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize(("suffix", "old"), [(".csv", "tables-0f3a.json"), (".pdf", "pdf-2/summary.json")])
def test_what_an_earlier_version_kept_is_removed(tmp_path, suffix, old):
    (tmp_path / "original").write_bytes(CONTENTS[suffix]())
    (path := tmp_path / "derived" / old).parent.mkdir(parents=True)
    path.write_bytes(b'{"notes": ["layoffs.csv holds 2 tables"]}')
    assert "layoffs" not in str(read_whole(tmp_path, f"mine{suffix}"))
    assert not path.exists()


def test_a_table_that_may_be_in_use_is_never_replaced(tmp_path):
    (tmp_path / "original").write_bytes(CONTENTS[".csv"]())
    read_whole(tmp_path, "a.csv")
    tables = {path: path.stat().st_ino for path in cached_files(tmp_path) if path.suffix == ".arrow"}
    next(tmp_path.rglob("*.entry")).unlink()
    read_whole(tmp_path, "a.csv")
    assert tables == {path: path.stat().st_ino for path in tables}


@pytest.mark.parametrize(
    ("name", "make"),
    [
        *((f"a{suffix}", CONTENTS[suffix]) for suffix in (".csv", ".xlsx", ".pdf")),
        ("a.xls", (FILES / "sales.xls").read_bytes),
        ("a.ods", (FILES / "sales.ods").read_bytes),
        ("locked.xlsx", (FILES / "locked.xlsx").read_bytes),
        ("cut.xlsx", lambda: workbook(STACKED)[:2000]),
        ("cut.parquet", lambda: b"PAR1 and then nothing"),
        ("locked.pdf", lambda: pdf(FEES, encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="a")),
        ("cut.pdf", lambda: pdf(FEES)[:60]),
        ("page.pdf", lambda: b"<html>Please sign in</html>"),
        ("cut.png", lambda: CONTENTS[".png"]()[:2000]),
        ("report.png", CONTENTS[".pdf"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_file_stays_open_once_it_is_read_or_refused(tmp_path, name, make):
    (tmp_path / "original").write_bytes(make())
    with suppress(UnreadableError):
        read_whole(tmp_path, name)
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    opened = [file.path for each in processes if each.status() != psutil.STATUS_ZOMBIE for file in each.open_files()]
    assert not [path for path in opened if Path(path).is_relative_to(tmp_path)]
    (tmp_path / "original").unlink()
