"""For each kind of pandas operation, where the cells of its result came from."""

from agent.sandbox.child.workings.nodes import Node, Origins, Rule
from agent.sandbox.child.workings.origins import Link, Unknown
from agent.sandbox.child.workings.rules import (
    arithmetic,
    choices,
    grouping,
    joins,
    models,
    moves,
    pivots,
    queries,
    statistics,
    windows,
)

RULES: dict[str, Rule] = {
    name: rule
    for module in (arithmetic, moves, choices, joins, queries, statistics, windows, pivots)
    for name, rule in module.RULES.items()
}


def derive(node: Node) -> Origins:
    """The origins of an object's columns, by the rule for the operation that made it."""
    if (operation := node.operation) is None:
        return lambda _: Unknown()
    if models.is_model(operation):
        return models.modelled(node, operation)
    owner = operation.arguments[0] if operation.arguments else None
    if isinstance(owner, Node) and isinstance(owner.value, windows.WINDOWS):
        return windows.rolling(node, operation)
    if isinstance(owner, Node) and isinstance(owner.value, grouping.GROUPED):
        return grouping.RULES.get(operation.name, grouping.aggregated)(node, operation)
    if rule := RULES.get(operation.name):
        return rule(node, operation)
    if arithmetic.is_elementwise(operation):
        return arithmetic.computed(node, operation)
    subject = operation.subject
    has_same_rows = node.index is not None and subject.index is not None and node.index.equals(subject.index)
    return lambda _: Unknown(rows=Link(subject.rows) if has_same_rows else None)
