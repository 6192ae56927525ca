"""Statistical tests and fitted models. They are named, with the rows that went in, and never recomputed."""

from collections.abc import Iterator

from agent.sandbox.child.workings.nodes import Node, Operation, Origins
from agent.sandbox.child.workings.origins import Column, Link, Modelled

MODEL_LIBRARIES = {"scipy", "sklearn", "statsmodels"}
FROM_NUMPY = {"polyfit", "polyval", "corrcoef", "lstsq"}
NAMES = {
    "ttest_ind": "t-test",
    "ttest_rel": "paired t-test",
    "ttest_1samp": "one-sample t-test",
    "f_oneway": "ANOVA",
    "chi2_contingency": "chi-squared test",
    "mannwhitneyu": "Mann-Whitney test",
    "shapiro": "Shapiro-Wilk test",
    "pearsonr": "Pearson correlation test",
    "spearmanr": "Spearman correlation test",
    "polyfit": "fitted curve",
    **dict.fromkeys(["ols", "OLS", "linregress", "LinearRegression"], "linear regression"),
    **dict.fromkeys(["logit", "Logit", "LogisticRegression"], "logistic regression"),
}


def is_model(operation: Operation) -> bool:
    return operation.library in MODEL_LIBRARIES or operation.name in FROM_NUMPY


def modelled(node: Node, operation: Operation) -> Origins:
    names = [_name(each) for each in _chain(operation)]
    name = next((NAMES[name] for name in names if name in NAMES), f"{names[-1]}, from {operation.library}")
    data = [each for step in _chain(operation) for each in step.inputs if each.ndim and not _is_modelled(each)]
    inputs = [column for each in data for column in _columns(each)]
    rows = Link(data[0].rows) if operation.name == "zscore" and data[0].height == node.height else None
    return lambda _: Modelled(name, inputs, rows=rows)


def _is_modelled(node: Node) -> bool:
    return node.operation is not None and is_model(node.operation)


def _chain(operation: Operation) -> Iterator[Operation]:
    """The operation, and those of the models that it builds on."""
    yield operation
    for each in operation.inputs:
        if each.operation and _is_modelled(each):
            yield from _chain(each.operation)


def _name(operation: Operation) -> str:
    owner = getattr(operation.perform, "__self__", None)
    if owner is None or not operation.name.startswith(("fit", "from_formula")):
        return operation.name
    return (owner if isinstance(owner, type) else type(owner)).__name__


def _columns(node: Node) -> list[Column]:
    return [node.rows] if node.rows.is_itemised else node.columns
