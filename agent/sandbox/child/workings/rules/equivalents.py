"""Pandas' compound operations, written in terms of simpler ones. `pivots.py` runs this module under the recorder."""

from typing import Any

import pandas as pd


def value_counts(data: Any, within: list[Any], keys: list[Any], normalize: bool, dropna: bool) -> Any:
    counts = data.groupby([*within, *keys], dropna=dropna, observed=False).size()
    if not normalize:
        return counts
    return counts / (counts.groupby(level=list(range(len(within)))).transform("sum") if within else counts.sum())


def average(values: Any, weights: Any) -> Any:
    return values.mean() if weights is None else (values * weights).sum() / weights.sum()


def dot(values: Any, weights: Any) -> Any:
    return (values * weights).sum()


def rows_where(data: Any, keys: list[Any], labels: tuple[Any, ...]) -> Any:
    """The rows behind one column of a pivot."""
    for key, label in zip(keys, labels, strict=True):
        data = data[(key.loc[data.index] if isinstance(key, pd.Series) else data[key]) == label]
    return data


def aggregate(data: Any, keys: list[Any], column: Any, function: Any) -> Any:
    """One column of a pivot; or, with no keys, its total."""
    data = data.groupby(keys) if keys else data
    data = data if column is None else data[column]
    if keys or (isinstance(function, str) and function != "size"):
        return data.agg(function)
    return len(data) if function == "size" else function(data)


def share(part: Any, whole: Any) -> Any:
    return part / whole
