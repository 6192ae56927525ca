"""Finds the numbers typed into a step, whether its code is pandas or SQL."""

from agent.core.literals import Literals, find_literals
from agent.core.records import Step


def step_literals(step: Step) -> Literals:
    """Those in its code and in its `answer`."""
    if step.query is None:
        return find_literals(step.code or "", step.template)
    from agent.core.sql import add_sql_literals  # whose parser is slow to import

    return add_sql_literals(find_literals("", step.template), step.code or "", step.query)
