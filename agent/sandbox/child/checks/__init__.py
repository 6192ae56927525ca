"""Warnings on code that runs but probably misleads."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import pandas as pd

from agent.sandbox.child.checks import alignment, blanks, dates, filters, hooks, joins, retyped, text_amounts
from agent.sandbox.protocol import Job

MOST_WARNINGS = 8


def install() -> None:
    """Hooks the checks into pandas, for the whole process. Only a worker may call it."""
    for check in (joins, blanks, dates, filters, alignment, text_amounts):
        check.install()


@contextmanager
def checking(code: str, tree: ast.Module, tables: Mapping[str, pd.DataFrame], job: Job) -> Iterator[list[str]]:
    """Checks the step that runs in the block. Yields a list that holds the warnings afterwards."""
    found: list[str] = []
    hooks.current = step = hooks.CheckedStep(code, tree, tables)
    try:
        yield found
    finally:
        hooks.current = None
    with suppress(Exception):  # advice must never break a step that works
        if job.names:
            retyped.check(step, set(job.on_pages))
        filters.check_row_by_row(step)
    found += [text[:1_000] for subject, text in step.warnings.items() if subject not in step.harmless][:MOST_WARNINGS]
