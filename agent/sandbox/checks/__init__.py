"""Warnings on code that runs but probably misleads."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pandas as pd

from agent.sandbox.checks import watch


def install() -> None:
    pass


@contextmanager
def watching(code: str, tree: ast.Module, tables: Mapping[str, pd.DataFrame], offered: bool) -> Iterator[list[str]]:
    yield []
