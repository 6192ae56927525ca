"""Carries a model-made table's sources and doubts over to the answers that rest on it."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cache

from agent.core.answer_template import fields_as_code
from agent.core.display.wording import counted, instruction
from agent.core.notation.amounts import find_amounts
from agent.core.records import Cell, Figure, Run, Step
from agent.core.records.reviews import Reading, ReviewRow
from agent.core.records.steps import chain_of
from agent.core.syntax_trees import parse_or_empty
from agent.tools.reviews import load_sheet, some
from agent.tools.workspace import Workspace

_OWN_NOTE = re.compile(r"The table of step \d+ ")
# After these, a value may depend on the order of the rows, or on columns that the code does not name.
_ROW_WISE = frozenset(
    """head tail iloc iat first last nth cumsum cumcount cummax cummin shift diff pct_change rolling expanding ffill
    bfill drop_duplicates duplicated dropna isna notna value_counts nunique count merge join apply iterrows itertuples
    values to_numpy tolist""".split()  # noqa: SIM905
)
_BY_USER = " (set in review)"


def with_doubts(run: Run, workspace: Workspace) -> Run:
    """The run with its figures and notes as the tables now stand. Whatever was marked before is marked afresh."""
    steps = {step.number: step for step in workspace.steps if step.ok}
    if not any(step.review for step in steps.values()):
        return run
    used = [*run.steps, *(steps[each.step] for each in run.figures if each.step in steps)]
    sources = {each.number: each for step in used if step.ok for each in chain_of(step, workspace.steps)}
    notes = [note for note in run.notes if not _OWN_NOTE.match(note)]
    notes += filter(None, map(_note, sources.values()))
    return run.but(figures=marked_figures(run.figures, workspace), notes=notes)


def marked_figures(figures: Sequence[Figure], workspace: Workspace) -> list[Figure]:
    """The figures, each with its page if it is an extracted cell, and not checked if it may rest on a doubtful one."""
    steps = {step.number: step for step in workspace.steps if step.ok}
    if not any(step.review for step in steps.values()):
        return list(figures)

    @cache
    def origins(number: int, grid: int) -> list[ReviewRow]:
        names = review.origins if (review := steps[number].review) else []
        return load_sheet(workspace.stored(steps[number], names[grid])) if grid < len(names) else []

    @cache
    def doubts_on_pages() -> dict[tuple[str | None, float], tuple[int, str]]:
        """By file and size, the doubtful amounts and what is wrong with each."""
        doubting = (step for step in steps.values() if step.review and step.review.doubts and not step.tables_used)
        rows = ((step.number, row) for step in doubting for grid in (0, 1) for row in origins(step.number, grid))
        cells = ((number, row.file, cell) for number, row in rows for cell in row.cells.values())
        return {
            (file, abs(cell.value)): (number, f"Not checked: this is a doubtful cell of step {number}. {cell.doubt}")
            for number, file, cell in cells
            if cell.doubt and isinstance(cell.value, float)
        }

    def marked(figure: Figure) -> Figure:
        if not figure.traced or figure.is_given:
            return figure
        if figure.basis == "page":  # It is printed there, but the model may have taken it for something else.
            sizes = (each.size for amount in find_amounts(str(figure.value), english=False) for each in amount.readings)
            found = (doubts_on_pages().get((figure.file, size)) for size in sizes)
            return _doubted(figure, *next(filter(None, found), (None, None)))
        if figure.operands:
            operands = list(map(marked, figure.operands))
            doubted = next((each for each in operands if each.awaits_review), figure)
            return _doubted(figure.but(operands=operands), doubted.awaits_review, doubted.problem)
        if not (step := steps.get(figure.step or 0)):
            return figure
        if (cell := figure.cell) and step.review and step.review.kind == "extracted":
            row = origins(step.number, cell.grid)[cell.row]
            reading = row.place(step.grids[cell.grid].columns[cell.column])
            return _doubted(
                _on_page(figure, row, reading), step.number, reading.doubt and f"Not checked: {reading.doubt}"
            )
        is_own_count = step.review and step.review.kind == "extracted"
        return figure if is_own_count else _with_doubt_behind(figure, chain_of(step, workspace.steps))

    return [marked(unmarked(figure)) for figure in figures]


def unmarked(figure: Figure) -> Figure:
    """The figure as it was traced to a step's result, without a cell's page or a doubt."""
    figure = figure.but(operands=list(map(unmarked, figure.operands)))
    if figure.awaits_review:
        basis = "formula" if figure.formula else "page" if figure.page else "result"
        figure = figure.but(traced=True, basis=basis, problem=None, is_unchecked=False, awaits_review=None)
    if figure.traced and figure.cell and figure.step:
        place = dict.fromkeys(["file", "page", "words", "line"])
        source = figure.source and figure.source.removesuffix(_BY_USER)
        return figure.but(**place, basis="result", from_pixels=False, source=source) if figure.page else figure
    return figure


def _on_page(figure: Figure, row: ReviewRow, cell: Reading) -> Figure:
    place = {"file": row.file, "page": cell.page, "words": cell.words, "line": cell.line}
    source = f"{figure.source}{_BY_USER * cell.by_user}"
    return figure.but(**place, basis="page", from_pixels=cell.from_pixels, source=source)


def _doubted(figure: Figure, step: int | None, problem: str | None) -> Figure:
    if not problem:
        return figure
    return figure.but(traced=False, basis=None, problem=problem, is_unchecked=True, awaits_review=step)


def _with_doubt_behind(figure: Figure, chain: Sequence[Step]) -> Figure:
    for step, doubts in doubts_behind(chain, figure.label or ""):
        cells = counted(sum(map(len, doubts.values())), "doubtful cell")
        return _doubted(figure, step.number, f"Not checked: {figure.text} may rest on {cells} of step {step.number}.")
    return figure


def doubts_behind(chain: Sequence[Step], label: str) -> Iterator[tuple[Step, dict[str, list[Cell]]]]:
    """The columns with doubtful cells that may have gone into what is so labelled: those named, or all if none is."""
    texts = [(f"{instruction(step)}\n{fields_as_code(step.template)}") for step in chain if step.tables_used]
    written, computed = ("\n".join([label, *parts]) for parts in (texts, map(_without_display, texts)))
    for step in chain:
        if step.review:
            fields = {field.name: field for field in step.review.fields}
            names_some = any(_names(written, name) for name in fields)
            doubts = {
                name: cells
                for name, cells in step.review.doubts.items()
                if not names_some
                or _names(computed if name in fields and fields[name].type in ("text", "date") else written, name)
            }
            if doubts:
                yield step, doubts


def _names(text: str, column: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(column)}(?![^\W_])", text))


def _without_display(code: str) -> str:
    """The code, less the names that only choose which columns are shown and in what order their rows are."""
    tree = parse_or_empty(code)
    if not tree.body or any(_is_row_wise(node) for node in ast.walk(tree)):
        return code
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(slice=ast.List() as names) | ast.Subscript(slice=ast.Tuple([_, ast.List() as names])):
                names.elts = []
            case ast.Call(ast.Attribute(attr="sort_values")):
                node.args, node.keywords = [], []
    return ast.unparse(tree)


def _is_row_wise(node: ast.AST) -> bool:
    """`isna` of one named column, or `join` on a string, is not."""
    match node:
        case ast.Attribute(ast.Constant() | ast.Subscript(slice=ast.Constant()), "join" | "isna" | "notna"):
            return False
    return isinstance(node, ast.Attribute) and node.attr in _ROW_WISE


def _note(step: Step) -> str | None:
    if not (review := step.review):
        return None
    where = f", in {some(review.doubted_files)}" * (review.kind == "extracted")
    facts = [f"a model-labelled column, {review.fields[0].name}"] * (review.kind == "labelled")
    facts += [f"{counted(review.doubt_count, 'doubtful cell')} to review{where}"] * bool(review.doubts)
    facts += [f"{counted(review.corrected, 'cell')} corrected or confirmed in review"] * bool(review.corrected)
    return f"The table of step {step.number} has {'; '.join(facts)}." if facts else None
