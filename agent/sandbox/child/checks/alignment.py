"""Warns when two Series with different labels are combined, which leaves a blank for each label that one lacks."""

import operator
from typing import Any

import pandas as pd

from agent.core.display.wording import counted
from agent.sandbox.child.checks.hooks import CheckedStep, examples, hook

SUMS = {operator.add, operator.sub}


def install() -> None:
    hook(pd.Series, "_arith_method", _check_operator)
    hook(pd.Series, "_flex_method", _check_method)


def _check_method(step: CheckedStep, result: Any, left: pd.Series, right: Any, operation: Any, **options: Any) -> None:
    if options.get("fill_value") is None and options.get("level") is None:
        _check_operator(step, result, left, right, operation)


def _check_operator(step: CheckedStep, result: Any, left: pd.Series, right: Any, operation: Any) -> None:
    if operation not in SUMS or not isinstance(right, pd.Series) or left.index.equals(right.index):
        return
    if left.index.nlevels != right.index.nlevels or _minds_blanks(step):
        return
    lone = left.index.symmetric_difference(right.index, sort=False)
    are_row_numbers = all(index.name is None and index.dtype.kind == "i" for index in (left.index, right.index))
    # A column less a filtered one is a way to work on some rows. It is a slip only if each has rows of its own.
    if len(lone) and not (are_row_numbers and len(result) == max(len(left), len(right))):
        step.warn(
            ("labels", step.line),
            f"The two Series have different labels, so the result is blank for {counted(len(lone), 'label')} "
            f"({examples(lone.to_flat_index())}), which totals skip. Use .add or .sub with fill_value=0.",
        )


def _minds_blanks(step: CheckedStep) -> bool:
    """Whether the code goes on to drop or look for the blanks. Filling them with 0 loses the figure that was there."""
    return any(node.lineno >= step.line for name in ("dropna", "isna", "notna") for node in step.mentions.get(name, ()))
