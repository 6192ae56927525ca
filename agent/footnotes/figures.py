"""Makes the Figure for each verdict on a number, with its source or its problem in words."""

import re
from typing import Any

from agent.core.notation.currencies import CURRENCY
from agent.core.records import Basis, Figure, NumberStyle
from agent.core.records.figures import OWN_WORDS, SETTING
from agent.footnotes import formulas
from agent.footnotes.axes import Place
from agent.footnotes.claims import Claim
from agent.footnotes.judging import Finding
from agent.footnotes.matching import percent_factor
from agent.footnotes.matrices import Matrix
from agent.footnotes.pages import PageMatch


def from_question(claim: Claim, words: str) -> Figure:
    return _traced(claim, "question", source=f"{OWN_WORDS}: {words}", label=None)


def from_setting(claim: Claim, value: float, step: int) -> Figure:
    return _traced(claim, "setting", source=f"{SETTING} = {value:.12g}", label=SETTING, value=value, step=step)


def from_cell(claim: Claim, finding: Finding) -> Figure:
    matrix, place = finding.matrix, finding.place
    basis: Basis = "file" if matrix.file else "result"
    return _traced(
        claim, basis, style=_style(claim, finding), **source_fields(matrix, place), **_located(matrix, place)
    )


def from_page(claim: Claim, match: PageMatch, disputed: str | None) -> Figure:
    """`disputed` is what local OCR read in its place."""
    figure = on_page(_traced(claim, "page", source=match.source, label=match.label, value=match.amount.text), match)
    problem = f"The vision model read {match.amount.text}, but local OCR read {disputed}. Check the page."
    return figure.but(traced=False, basis=None, problem=problem) if disputed else figure


def from_formula(claim: Claim, formula: str, value: float, operands: list[Figure]) -> Figure:
    operands = [each.but(text=str(each.value), start=0, end=0, style=None) for each in operands]
    return _traced(claim, "formula", **formula_fields(formula, value, operands))


def on_page(figure: Figure, match: PageMatch) -> Figure:
    return figure.but(**match.page.citation(match.words, match.amount.start, match.amount.end))


def misplaced(claim: Claim, finding: Finding) -> Figure:
    """Flags a value from the wrong cell, and points at the cell that should have been quoted."""
    matrix, rightful = finding.matrix, finding.rightful
    instead = _reading(matrix, rightful) if rightful else f"the result has no such value for {finding.wanted}"
    problem = f"{claim.amount.text} is {_name(matrix, finding.place)}; {instead}."
    return flagged(claim, problem, **_located(matrix, rightful or finding.place))


def misplaced_on_page(claim: Claim, finding: Finding, rightful: PageMatch) -> Figure:
    figure = on_page(misplaced(claim, finding), rightful)
    in_prose = f"The page has {claim.amount.text} for something else; for this it has {rightful.amount.text}."
    return figure if rightful.is_in_table else figure.but(problem=in_prose)


def contradicted(claim: Claim, finding: Finding, reason: str) -> Figure:
    problem = f"{reason}: {_reading(finding.matrix, finding.place)}."
    return flagged(claim, problem, **_located(finding.matrix, finding.place))


def laundered(claim: Claim, finding: Finding, reason: str) -> Figure:
    return flagged(claim, f"{claim.amount.text} {reason}.", **_located(finding.matrix, finding.place))


def unsourced(claim: Claim, named: Finding | None, repeats: Figure | None = None) -> Figure:
    """Flags a number with no source. `named` is the cell that was meant, and `repeats` what it only repeats."""
    problem = f"No step{'' if named else ' or page'} gave {claim.amount.text}"
    if repeats:
        origin = "the question" if repeats.basis == "question" else "a setting in the code"
        problem = f"{claim.amount.text} only repeats {origin}, and no step gave it"
    if named is None:
        return flagged(claim, f"{problem}.")
    return flagged(claim, f"{problem}; {_reading(named.matrix, named.place)}.", **_located(named.matrix, named.place))


def unchecked(claim: Claim) -> Figure:
    problem = f"Not checked: the wording does not say which value {claim.amount.text} is, so a match may be chance."
    return flagged(claim, problem, is_unchecked=True)


def past_limit(claim: Claim, limit: int) -> Figure:
    return flagged(claim, f"Not checked: only an answer's first {limit:,} numbers are.", is_unchecked=True)


def flagged(claim: Claim, problem: str, **fields: Any) -> Figure:
    return _figure(claim, traced=False, problem=problem, **fields)


def source_fields(matrix: Matrix, place: Place) -> dict[str, Any]:
    """The fields of a Figure that give its source, in words and as data."""
    return {"source": matrix.source(place), "label": matrix.label(place), "value": matrix.cell(place)}


def formula_fields(formula: str, value: float, operands: list[Figure]) -> dict[str, Any]:
    label = formulas.in_words(formula, [each.label or each.text for each in operands])
    fields = {"source": f"{label} = {value:.12g}", "label": label, "value": value}
    return {**fields, "formula": formula, "operands": operands, "step": operands[0].step}


def _style(claim: Claim, finding: Finding) -> NumberStyle | None:
    """How the answer wrote a cell that holds a plain number, if it gave it a currency or a percent sign."""
    amount, matrix = claim.amount, finding.matrix
    currency = re.search(CURRENCY, amount.text) if amount.currency else None
    if isinstance(matrix.cell(finding.place), str) or not (currency or amount.text.endswith("%")):
        return None
    is_as_held = amount.scale == 1 and not claim.hedge and not claim.scales
    decimals = len(f"{amount.readings[0].last_digit:.10f}".rstrip("0").partition(".")[2])
    return NumberStyle(
        currency=currency[0] if currency else "",
        to_percent=percent_factor(amount, finding.value),
        decimals=decimals if is_as_held else None,
        for_column=not any(axis.by_row and axis.of_measures for axis in matrix.axes) and len(matrix.keys) > 0,
    )


def _name(matrix: Matrix, place: Place) -> str:
    """As a person would say it: "South's revenue"."""
    *row, column = matrix.names_at(place) or [matrix.label(place)]
    has_column = any(not axis.by_row and axis.label_at(place) for axis in matrix.axes)
    if not (row and has_column):
        return matrix.label(place)
    return f"{' · '.join(row)} in {column}" if column.isdecimal() else f"{' · '.join(row)}'s {column}"


def _reading(matrix: Matrix, place: Place) -> str:
    return f"{_name(matrix, place)} is {matrix.shown(place)}"


def _located(matrix: Matrix, place: Place) -> dict[str, Any]:
    return {"step": matrix.step.number if matrix.step else None, "cell": matrix.address(place), "file": matrix.file}


def _traced(claim: Claim, basis: Basis, **fields: Any) -> Figure:
    return _figure(claim, traced=True, basis=basis, **fields)


def _figure(claim: Claim, **fields: Any) -> Figure:
    start, end = claim.span
    return Figure(text=claim.amount.text, start=start, end=end, **fields)
