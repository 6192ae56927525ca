"""Makes tables of a source's Parquet files. Files belong together if they have the same columns, or a series' names."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile

import duckdb

from agent.core.names import numbered

_PARTITION = r"[^/]*=[^/]*/"
# What differs along a series: a partition's folder, and a word with a digit or a hexadecimal id in it.
_SERIAL = re.compile(_PARTITION + r"|\b[0-9a-f]{4,}(?:-[0-9a-f]{4,}){4}|[0-9a-f]{16,}|\d+")
MOST_NAMED = 6


def create_views(connection: duckdb.DuckDBPyConnection, source: str, paths: Mapping[str, str]) -> None:
    """Creates a view for each table. `paths` are by the files' names within the source. A lone table takes its name."""
    groups, taken = _grouped(connection, paths), set[str]()
    for names in groups:
        stem = re.sub(r"\W+", "_", (groups[1:] and _shared_name(names)) or source).strip("_") or "data"
        view = next(each for each in numbered(stem) if each.lower() not in taken)
        taken.add(view.lower())
        files = f"[{', '.join(quoted(paths[name]) for name in names)}]"
        rows, comment = f"FROM read_parquet({files}, union_by_name = true)", f"{len(names):,} Parquet files"
        if len(set(map(_series, names))) > 1:  # The names may say something that the rows do not, such as a month.
            root = quoted(paths[names[0]].removesuffix(names[0]))
            rows = f"SELECT *, replace(filename, {root}, '') AS source_file {rows}"
            comment += f", named in source_file: {', '.join(names[:MOST_NAMED])}{'…' * bool(names[MOST_NAMED:])}"
        connection.execute(f'CREATE VIEW "{view}" AS {rows}')
        if names[1:]:
            connection.execute(f'COMMENT ON VIEW "{view}" IS {quoted(comment)}')
        sizes = f"SELECT {quoted(view)} AS name, sum(num_rows) AS size FROM parquet_file_metadata({files})"
        connection.execute(f'CREATE TEMP MACRO "rows in {view}"() AS TABLE {sizes}')
    every = " UNION ALL ".join(f'FROM "rows in {view}"()' for view in taken)
    connection.execute(f"CREATE TEMP MACRO parquet_sizes() AS TABLE {every}")


def _grouped(connection: duckdb.DuckDBPyConnection, paths: Mapping[str, str]) -> list[list[str]]:
    series = defaultdict(list)
    for name in paths:
        series[_series(name)].append(name)
    if len(paths) == 1:
        return list(series.values())
    listing = "SELECT file_name, list(lower(name)) FROM parquet_schema(?) WHERE type IS NOT NULL GROUP BY ALL"
    columns = {path: set(found) for path, found in connection.execute(listing, [list(paths.values())]).fetchall()}
    tables = defaultdict(list)
    for names in series.values():
        layouts = [columns[paths[name]] for name in names]
        every, shared = set.union(*layouts), set.intersection(*layouts)
        for name, own in zip(names, layouts, strict=True):  # A series may gain columns, but table1 is not table2.
            tables[frozenset(every if 2 * len(shared) >= len(every) else own)].append(name)
    return list(tables.values())


def _series(name: str) -> str:
    return _SERIAL.sub("", name)


def _shared_name(names: Sequence[str]) -> str:
    """The words that the files' paths begin with, less those that writers give to any part of a table."""
    paths = (re.sub(_PARTITION, "", name).rpartition(".")[0] for name in names)
    columns = zip(*(re.findall(r"[^\W_]+", path) for path in paths), strict=False)
    shared = (words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns))
    return "_".join(takewhile(lambda word: word not in ("part", "data"), shared))


def quoted(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))
