"""Checks a figure against the line, the page or the formula that the model cited for it."""

from collections.abc import Iterator

from agent.core.notation.amounts import find_amounts
from agent.core.notation.numbers import format_number
from agent.core.records import Figure
from agent.footnotes import figures, formulas
from agent.footnotes.axes import Place, is_total
from agent.footnotes.binding import Strength
from agent.footnotes.candidates import Candidate, Examiner
from agent.footnotes.citations import Address, addresses_in
from agent.footnotes.claims import Claim
from agent.footnotes.collecting import step_facts
from agent.footnotes.formulas import FormulaError
from agent.footnotes.judging import Finding
from agent.footnotes.matching import stands_for
from agent.footnotes.matrices import Matrix
from agent.footnotes.signs import direction_of, later_first, sign_problem
from agent.footnotes.trust import CONSTANTS

_TELLING_DIGITS = 4  # two cells of one step that agree in as many are the same quantity


def check_citation(claim: Claim, examiner: Examiner) -> tuple[Figure, bool]:
    """The figure, traced or flagged; and whether that is final, as it is not where the address may be a slip."""
    if claim.citation.startswith("="):
        try:
            return _from_formula(claim, examiner), True
        except FormulaError as error:
            return figures.flagged(claim, f"{claim.amount.text} was not checked: {error}.").but(
                is_unchecked=True
            ), False
    addresses = list(addresses_in(claim.citation))
    found = [candidate for address in addresses for candidate in _candidates(claim, address, examiner)]
    is_less = direction_of(claim) < 0  # "8,000 under budget" is the variance, though the budget is 8,000 too

    def merit(each: Candidate) -> tuple[bool, bool, int]:
        return not each.objection, is_less and each.finding.has_row and each.finding.value < 0, each.finding.support

    if best := max(found, key=merit, default=None):
        return best.objection or best.traced(claim), True
    cells = [cell for address in addresses for cell in _cells(address, examiner)]
    nearest = min(cells, key=lambda cell: abs(abs(cell.value) - abs(claim.amount.value)), default=None)
    return figures.unsourced(claim, nearest), False


def _candidates(claim: Claim, address: Address, examiner: Examiner) -> list[Candidate]:
    if page := examiner.sources.page_at(address):
        return list(examiner.on_pages(claim, [page], is_cited=True))
    found = [
        examiner.examine(claim, examiner.judge(cell.matrix).weigh(claim, cell.place, is_cited=True), is_cited=True)
        for cell in _cells(address, examiner)
        if stands_for(claim, cell.matrix, cell.place)
    ]
    filled = [each for each in found if each.finding.matrix.is_filled]
    if filled and not filled[0].objection:
        return _in_results(claim, filled[0].finding, examiner) or filled
    return filled or found


def _in_results(claim: Claim, filled: Finding, examiner: Examiner) -> list[Candidate]:
    """The cells of the step's result that a filled value was taken from. Their labels are the better check."""
    assert filled.matrix.step
    results = [matrix for matrix in examiner.sources.matrices(filled.matrix.step) if not matrix.is_filled]
    same = [
        candidate
        for matrix in results
        for candidate in examiner.in_matrix(claim, matrix, is_cited=True)
        if filled.matrix.kind == "text" or abs(candidate.finding.value - filled.value) <= abs(filled.value) * 1e-12
    ]
    digits = len(f"{abs(filled.value):.12g}".replace(".", "").lstrip("0"))
    if digits >= _TELLING_DIGITS:
        return same
    is_alone = len(filled.matrix.between(abs(filled.value), abs(filled.value))) == 1  # else it could be another's
    named = [each for each in same if each.finding.is_named and (each.finding.has_row or is_alone)]
    has_fitting = any(each.finding.support and not each.objection for each in same)  # so another may be chance
    misplaced = [each for each in same if each.finding.rightful and digits > 1 and not has_fitting]
    return [each for each in named if not each.objection] or misplaced


def _cells(address: Address, examiner: Examiner) -> Iterator[Finding]:
    """The cells on that line. Those of a line of plain text are found by their values."""
    if not (step := examiner.sources.step(address.step)):
        return
    matrices = examiner.sources.matrices(step)
    grid, row = step.rows_shown.get(address.line, (None, -1))
    matrix = next((matrix for matrix in matrices if grid is not None and matrix.grid == grid and row >= 0), None)
    columns = [at for at in matrix.by_size if matrix.value((row, at)) is not None] if matrix else []
    if matrix and columns:
        yield from (Finding(matrix, (row, at)) for at in ([address.column] if address.column in columns else columns))
        return
    line = "".join(step.output.split("\n")[address.line - 1 : address.line])
    amounts = list(find_amounts(str(matrix.rows[row][-1]) if matrix and matrix.is_filled else line))
    if matrix and matrix.is_filled:  # A number in a text that the code joined is none of the answer's other values.
        matrices = [each for each in matrices if each is not matrix]
    for amount in amounts[address.column :][:1] or amounts if address.column is not None else amounts:
        for source in [*matrices, step_facts(step)]:
            yield from (Finding(source, place) for place in source.rounding_to(amount)[:20])


def _from_formula(claim: Claim, examiner: Examiner) -> Figure:
    formula, addresses = formulas.parse(claim.citation)
    said = {abs(amount.value) / part for amount in examiner.sources.user_amounts for part in (1, 100**amount.percent)}
    if typed := [number for number in formulas.bare_numbers(formula) if number not in CONSTANTS | said]:
        raise FormulaError(f"its formula holds {format_number(typed[0])}, which is not an address")
    operands = [_operand(claim, address, examiner) for address in addresses]
    value = formulas.compute(formula, [each.finding.value for each in operands])
    figure = figures.from_formula(claim, formula, value, [_as_operand(claim, each) for each in operands])

    scales = frozenset(scale for each in operands for scale in each.finding.matrix.scales) | _divisors(formula)
    is_percent = claim.amount.percent and (
        100 in formulas.bare_numbers(formula) or ("/" not in formula and any(map(_is_in_points, operands)))
    )
    result = Matrix("grid", ["label", "value"], [["%" * is_percent, value]], 1, scales=scales, is_formula=True)
    place: Place = (0, 1)
    if not stands_for(claim, result, place):
        reason: str | None = f"The formula does not give {claim.amount.text}"
    else:
        agreement = direction_of(claim) * _comparison(claim, operands, examiner)
        reason = (
            "It is the other way round" if agreement < 0 else None if agreement else sign_problem(claim, result, place)
        )
        reason = reason or _other_row(claim, operands, examiner)
    problem = f"{reason}: {figure.label} is {format_number(value)}."
    return figure.but(traced=False, basis=None, source=None, problem=problem) if reason else figure


def _operand(claim: Claim, address: Address, examiner: Examiner) -> Candidate:
    if page := examiner.sources.page_at(address):
        if not (match := page.find(address.printed or "")):
            raise FormulaError("a formula gives a page's number as it is printed, in brackets after the address")
        return Candidate(Finding(match.cell[0].matrix, match.cell[1]), match)
    cells = [cell for cell in _cells(address, examiner) if cell.place[1] not in cell.matrix.keys]
    if len({cell.value for cell in cells}) != 1:
        raise FormulaError(f"its formula names a line with {'several values, but no column' if cells else 'no value'}")
    if reason := examiner.trust.doubt(cells[0].matrix, cells[0].place):
        raise FormulaError(f"{format_number(cells[0].value)} {reason}")
    return Candidate(cells[0])


def _as_operand(claim: Claim, operand: Candidate) -> Figure:
    """Its label names its table too, where the step has several: a formula may take the same cell of two."""
    figure, matrix = operand.traced(claim), operand.finding.matrix
    name = matrix.step.grids[matrix.grid].name if matrix.step and matrix.grid is not None else ""
    return figure.but(label=f"{name}: {figure.label}") if name else figure


def _divisors(formula: str) -> set[float]:
    """A formula that divides by a million gives millions."""
    return {number for number in formulas.bare_numbers(formula) if number >= 1000}


def _is_in_points(operand: Candidate) -> bool:
    """Whether it holds a percentage as 27, not as 0.27."""
    return abs(operand.finding.value) > 1 or isinstance(operand.finding.matrix.cell(operand.finding.place), str)


def _comparison(claim: Claim, operands: list[Candidate], examiner: Examiner) -> float:
    """Of two cells, by how much the one that the wording is about exceeds the other; 0 if that cannot be told."""
    cells = list({(each.finding.matrix, each.finding.place): each.finding for each in operands}.values())
    if len(cells) != 2:
        return 0
    one, other = cells
    named = [examiner.judge(cell.matrix).weigh(claim, cell.place, is_cited=True).has_row for cell in cells]
    order = later_first(one.matrix.label(one.place), other.matrix.label(other.place)) or named[0] - named[1]
    are_outflows = one.value < 0 and other.value < 0  # which "grow" as they go down
    return 0 if are_outflows else order * (one.value - other.value)


def _other_row(claim: Claim, operands: list[Candidate], examiner: Examiner) -> str | None:
    """Whether the wording gives the figure to a row that the formula leaves out."""
    used = {axis.label_at(each.finding.place) for each in operands for axis in each.finding.matrix.axes}
    for cell in (each.finding for each in operands):
        for axis, binding in examiner.judge(cell.matrix).things(claim).items():
            own = axis.label_at(cell.place)
            is_firm = binding.strength > Strength.CARRIED or (claim is claim.figures[0] and not binding.is_compared)
            if is_firm and own and not is_total(own) and not binding.names[0].is_everyday and not used & binding.labels:
                return f"The formula has nothing of {min(binding.labels)}"
    return None
