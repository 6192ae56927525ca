"""Carries a write-up over to the next run of its conversation, so that nothing old in it passes as new.

Each figure in the user's words is given its new value. Words that may no longer be true, such as a month or "rose",
are held back until the user has read them again.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from agent.core.notation.numbers import DIGIT_RUN
from agent.core.records import Figure, Run, SavedConversation, Step
from agent.core.records.write_ups import Section, Wording
from agent.engine.rewording import Tracer
from agent.engine.services import Services
from agent.exports.outline import Text
from agent.footnotes import formulas
from agent.footnotes.axes import LEVELS
from agent.footnotes.collecting import step_facts, step_matrices
from agent.footnotes.figures import formula_fields, source_fields
from agent.footnotes.matrices import number_in
from agent.footnotes.wording import stale_words

NO_VALUE = "___"


def carry_write_up(
    services: Services, saved: SavedConversation, conversation: str, runs: Mapping[str, str], *, has_new_settings: bool
) -> None:
    """`runs` gives the id of each old run's successor, which must be in the conversation already, as must its files."""
    steps, old_runs = [step for run in saved.runs for step in run.steps], {run.id: run for run in saved.runs}
    tracer, write_up = Tracer(saved), saved.write_up
    files = services.store.conversations.files(conversation)
    is_unchanged = {file.sha256 for file in files} == {file.sha256 for file in saved.files}
    is_unchanged &= not has_new_settings and not any(file.source for file in files)

    def carried(wording: Wording, run: Run | None) -> Wording:
        if wording.earlier is not None or is_unchanged:
            return wording
        figures = [_with_table_name(each, steps) for each in tracer.figures_in(wording.text, run)]
        followed = [name for each in figures if each.traced for name in re.split(f"{LEVELS}|: ", each.label or "")]
        return wording.but(earlier=figures, stale=stale_words(wording.text, steps, saved.files, followed))

    def section(old: Section) -> Section:
        run = old_runs.get(old.run)
        return old.but(
            run=runs[old.run],
            heading=old.heading and carried(old.heading, run),
            text=old.text and carried(old.text, run),
            titles={key: carried(title, run) for key, title in old.titles.items()},
        )

    title, summary = (each and carried(each, None) for each in (write_up.title, write_up.summary))
    sections = [section(each) for each in write_up.sections if each.run in runs]
    services.store.write_ups.save(conversation, write_up.but(title=title, summary=summary, sections=sections))


def refreshed(wording: Wording, run: Run | None, saved: SavedConversation, tracer: Tracer) -> Text:
    """Words that were written for earlier files, with the figures of these."""
    steps = {step.number: step for each in saved.runs for step in each.steps if step.ok and not step.is_outdated}
    stopped = {(each.step, each.label) for one in saved.runs for each in one.changes if each.new is None}
    text, done, lost, computed = "", 0, [], {}
    for old in wording.earlier or []:
        if old.is_given or old.start < done:
            continue
        new = _followed(old, steps) if old.traced and (old.step, old.label) not in stopped else None
        written = _rewritten(old, new) if new else None
        text += wording.text[done : old.start]
        if new and new.formula and written:  # Its wording alone could not lead back to the formula.
            computed[len(text)] = new.but(text=written, start=len(text), end=len(text) + len(written))
        text, done = text + (written or NO_VALUE), old.end
        lost += [old.text] * (written is None)
    text += wording.text[done:]
    figures = [computed.get(each.start, each) for each in tracer.figures_in(text, run)]
    doubts = [f"{', '.join(f'“{word}”' for word in wording.stale[:5])} may no longer be true"] * bool(wording.stale)
    doubts += [f"nothing takes the place of {'; '.join(lost[:5])}"] * bool(lost)
    doubts += ["a figure in it no longer agrees with its words"] * (not doubts and not all(f.traced for f in figures))
    doubt = f"You wrote this for the last run. It has the new figures, but is left out, since {', and '.join(doubts)}."
    return Text(text, figures, doubt=doubt if doubts else "")


def _with_table_name(figure: Figure, steps: Sequence[Step]) -> Figure:
    """Labels it as a formula's operands are, since each of a step's tables may have a cell with the same label."""
    grids = next((step.grids for step in steps if step.number == figure.step), [])
    name = grids[figure.cell.grid].name if figure.cell and figure.cell.grid < len(grids) else ""
    return figure.but(label=f"{name}: {figure.label}") if name and figure.traced else figure


def _followed(old: Figure, steps: Mapping[int, Step]) -> Figure | None:
    """The figure's source in the step as it is now, if one value there has its label."""
    if old.formula:
        operands = [each for operand in old.operands if (each := _followed(operand, steps))]
        try:
            value = formulas.compute(old.formula, [number_in(each.value) or 0 for each in operands])
        except formulas.FormulaError:
            return None
        return old.but(**formula_fields(old.formula, value, operands)) if len(operands) == len(old.operands) else None
    found = list(_labelled(old, steps[old.step])) if old.step and old.step in steps and old.page is None else []
    return found[0] if len({each.value for each in found}) == 1 else None


def _labelled(old: Figure, step: Step) -> Iterator[Figure]:
    for matrix in (*step_matrices(step, {}), step_facts(step)):
        name = step.grids[matrix.grid].name if matrix.grid is not None else ""
        for place in matrix.between(0, math.inf):
            if old.label == (f"{name}: " if name else "") + matrix.label(place):
                yield old.but(cell=matrix.address(place), **source_fields(matrix, place))


def _rewritten(old: Figure, new: Figure) -> str | None:
    """The new value, written as the old one was: in its currency, scale and decimals."""
    before, now = number_in(old.value), number_in(new.value)
    digits = re.search(DIGIT_RUN, old.text)
    if now == before:
        return old.text
    if not (before and now is not None and digits and re.fullmatch(r"[\d,]+(\.\d+)?", digits[0])):
        return None
    if not (size := float(digits[0].replace(",", ""))) or now * before < 0:  # "Over by" cannot turn to "under by".
        return None
    scale, decimals = 10 ** round(math.log10(size / abs(before))), len(digits[0].partition(".")[2])
    return f"{old.text[: digits.start()]}{abs(now) * scale:,.{decimals}f}{old.text[digits.end() :]}"
