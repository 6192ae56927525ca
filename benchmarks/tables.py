"""Reading a table, beside pandas told exactly how to read it."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from agent.core.frames import open_frame
from agent.core.records import Corrections
from agent.reading.tables import read_tables
from agent.reading.tables.formats.delimited import read
from benchmarks.timing import Measurement, side_by_side, wall_and_cpu

SIZES = (10_000, 3_000_000)
CLEAN: dict[str, Any] = {"parse_dates": ["day"]}
EUROPEAN = CLEAN | {"sep": ";", "decimal": ",", "thousands": ".", "encoding": "cp1252", "date_format": "%d.%m.%Y"}
EUROPEAN["dtype"] = {"day": str}  # or its dots are taken for thousands


def sales(rows: int) -> dict[str, pa.Array]:
    random = np.random.default_rng(0)

    def among(values: list[str]) -> pa.Array:
        return pa.array(values).take(random.integers(len(values), size=rows))

    return {
        "order": pa.array(np.arange(1, rows + 1)),
        "day": pa.array(np.datetime64("2023-01-01") + random.integers(1095, size=rows)),
        "region": among(["Nord", "Süd", "Ost", "West"]),
        "product": among([f"Product {number}" for number in range(500)]),
        "customer": among([f"Customer {number:05}" for number in range(50_000)]),
        "units": pa.array(random.integers(1, 50, size=rows)),
        "price": pa.array(random.integers(100, 50_000, size=rows) / 100),
        "discount": pa.array(random.integers(30, size=rows) / 100),
        "revenue": pa.array(random.integers(100, 2_500_000, size=rows) / 100),
    }


def write(columns: dict[str, pa.Array], path: Path, separator: str) -> None:
    options = pyarrow.csv.WriteOptions(delimiter=separator, quoting_style="none", quoting_header="none")
    pyarrow.csv.write_csv(pa.table(columns), path, options)


def write_clean(rows: int, path: Path) -> None:
    write(sales(rows), path, ",")


def write_european(rows: int, path: Path) -> None:
    columns = sales(rows)
    columns["day"] = pc.strftime(columns["day"], "%d.%m.%Y")
    for name in ("price", "discount", "revenue"):
        text = pc.replace_substring(columns[name].cast(pa.decimal128(12, 2)).cast(pa.string()), ".", ",")
        columns[name] = pc.replace_substring_regex(text, r"(\d)(\d{3},)", r"\1.\2")
    write(columns, path, ";")
    path.write_bytes(path.read_text("utf-8").encode("cp1252"))


def peak_megabytes(code: str) -> float:
    """Started through a small process, since on Linux a child's peak begins at its parent's."""
    watcher = (
        "import resource, subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", watcher, code], cwd=Path(__file__).parents[1]))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def compare(path: Path, options: dict[str, Any], what: str, goal: str, rounds: int) -> Iterator[Measurement]:
    folder = path.with_suffix("")

    def stored() -> pd.DataFrame:
        return open_frame(read_tables(path, path.name, Corrections(), folder).tables[0].path)

    def first_drop() -> None:
        shutil.rmtree(folder)
        read_tables(path, path.name, Corrections(), folder)

    pd.testing.assert_frame_equal(stored(), pd.read_csv(path, **options))
    parse, drop, reopen, theirs = side_by_side(
        lambda: read(path, path.name, Corrections()),
        first_drop,
        stored,
        lambda: pd.read_csv(path, **options),
        rounds=rounds,
    )
    yield Measurement(f"Parse, type and profile {what}", parse, theirs, "pandas.read_csv", goal)
    yield Measurement(f"The same, and store it: {what}", drop, theirs, "pandas.read_csv")
    yield Measurement(f"Open {what} once stored", reopen, theirs, "pandas.read_csv", "10× as fast")


def command(path: Path, options: dict[str, Any], what: str, goal: str) -> Iterator[Measurement]:
    """`footnote read`, which also hashes the file and stores it and its table. A ten-line file gives its start-up."""
    short = path.with_name(f"short-{path.name}")
    with path.open("rb") as file:
        short.write_bytes(b"".join(islice(file, 10)))

    def footnote_read(file: Path) -> None:
        environment = os.environ | {"FOOTNOTE_HOME": str(path.with_name("home"))}
        program = Path(sys.executable).with_name("footnote")
        subprocess.run([program, "read", file], env=environment, check=True, capture_output=True)

    footnote_read(short)  # which sets up the home folder
    jobs = partial(footnote_read, path), partial(footnote_read, short), partial(pd.read_csv, path, **options)
    for (ours, start_up, theirs), how in zip(wall_and_cpu(*jobs), ("", ", in processor time"), strict=True):
        name = f"`footnote read` less its start-up{how}: {what}"
        yield Measurement(name, ours - start_up, theirs, "pandas.read_csv", "" if how else goal)


def our_peak(path: Path) -> float:
    return peak_megabytes(
        "from pathlib import Path; from agent.reading.tables import read_tables; "
        "from agent.core.records import Corrections; "
        f"read_tables(Path({str(path)!r}), 'clean.csv', Corrections(), Path({str(path.with_suffix('.peak'))!r}))"
    )


def growth(large: Path, rows: int, peak: float) -> Iterator[Measurement]:
    small, rival, goal = large.with_name("third.csv"), "a third of the rows", "at most 3× as much"
    write_clean(rows // 3, small)
    ours, third = side_by_side(*(partial(read, path, path.name, Corrections()) for path in (large, small)), rounds=3)
    yield Measurement(f"Growth in time, clean CSV of {rows:,} rows", ours, third, rival, goal)
    yield Measurement(f"Growth in memory, clean CSV of {rows:,} rows", peak, our_peak(small), rival, goal, "MB")


def measure() -> Iterator[Measurement]:
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            clean, european = Path(folder, "clean.csv"), Path(folder, "european.csv")
            write_clean(rows, clean)
            write_european(rows, european)
            rounds = 3 if rows > 100_000 else 21
            yield from compare(european, EUROPEAN, f"a European export of {rows:,} rows", "2× as fast", rounds)
            yield from compare(clean, CLEAN, f"a clean CSV of {rows:,} rows", "at most 1.5× the time", rounds)
            ours = our_peak(clean)
            theirs = peak_megabytes(f"import pandas; pandas.read_csv({str(clean)!r}, **{CLEAN!r})")
            what = f"Peak memory, clean CSV of {rows:,} rows"
            yield Measurement(what, ours, theirs, "pandas.read_csv", "no more", "MB")
            if rows == max(SIZES):
                yield from growth(clean, rows, ours)
                yield from command(european, EUROPEAN, f"a European export of {rows:,} rows", "0.4 of the time")
                yield from command(clean, CLEAN, f"a clean CSV of {rows:,} rows", "at most 1.2× the time")
