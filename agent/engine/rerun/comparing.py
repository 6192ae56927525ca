"""Sets each figure of the last answer beside its new value, and notes what the figures would not show."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from agent.core.records import Cell, Change, Figure, File, Run, Step
from agent.footnotes import follow, follow_fact, follow_formula, new_rows
from agent.footnotes.following import changed_winners, follow_label, follow_result
from agent.reading.tables.wording import joined

NO_VALUE_LAST_TIME = "This figure had no value in the last run, and has none now."
BEFORE_LAST = "Where the last run could not give a figure, its old value is the last that was given."
_MOST_NAMED = 8
_MOST_WINNERS = 6


@dataclass
class Comparison:
    old: Mapping[int, Step]
    new: Mapping[int, Step]
    files: Sequence[File]
    renamed: Mapping[str, str] = field(default_factory=dict)  # the files' and tables' new names
    relabelled: Mapping[str, Cell] = field(default_factory=dict)
    changed: Collection[int] = ()  # the steps whose code is no longer the same

    def of_run(self, original: Run) -> list[Change]:
        """A run on new files that had no words has only its changes, whose new values are now the old ones."""
        if is_command(original):
            both = (step.number for step in original.steps[-1:] if step.number in self.old.keys() & self.new.keys())
            return [each for n in both for each in follow_result(self.old[n], self.new[n], self.relabelled)]
        changes = [self.of_figure(figure) for figure in original.figures if figure.traced and not figure.is_given]
        changes += [] if original.wording else list(map(self._again, original.changes))
        return list({(each.step, each.label, each.old): each for each in changes}.values())

    def of_figure(self, figure: Figure) -> Change:
        if figure.formula:
            return follow_formula(figure, list(map(self.of_figure, figure.operands)))
        if figure.step is None and figure.page is None:
            return follow_fact(figure, self.files, self.renamed)
        new = self.new.get(figure.step or 0)
        change = follow(figure, self.old.get(figure.step or 0), new, self.relabelled)
        is_lost_by_edit = change.new is None and figure.step in self.changed
        return (new and new.ok and is_lost_by_edit and follow_label(change, new)) or change

    def notes(self, original: Run) -> list[str]:
        """The winners that have changed, and the rows that a cited table has gained."""
        figures = [each for figure in original.cited for each in figure.with_operands if each.traced and each.step]
        numbers = {step.number for step in original.steps[-1:]} | {each.step or 0 for each in figures}
        both = sorted(n for n in numbers if n in self.old and n in self.new and self.new[n].ok)
        notes = [note for n in both for note in changed_winners(figures, self.old[n], self.new[n])][:_MOST_WINNERS]
        for (number, grid), figure in {(each.step, each.cell.grid): each for each in figures if each.cell}.items():
            if number in both and (rows := new_rows(figure, self.old[number], self.new[number])):
                named, table = joined(rows, most=_MOST_NAMED), self.old[number].grids[grid].name
                gained = ("new rows" if rows[1:] else "a new row") + (f" in {table}" if table else "")
                notes.append(f"Step {number} has {gained}: {named}.")
        was_missed = not original.wording and any(
            each.new is None and each.old is not None for each in original.changes
        )
        return [*notes, BEFORE_LAST] if was_missed else notes

    def _again(self, change: Change) -> Change:
        if change.now:
            return self.of_figure(change.now)
        blank = change.but(problem=NO_VALUE_LAST_TIME)
        if (new := self.new.get(change.step or 0)) and new.error:
            return blank.but(problem=f"Step {new.number} failed: {new.error.strip().splitlines()[0]}")
        return (new and follow_label(blank, new)) or blank


def is_command(run: Run) -> bool:
    """Whether its answer is a step's result as it stands, with no words."""
    return run.question.startswith("/") and not run.is_prose


def as_text(change: Change) -> str:
    old = change.text if change.old is None else change.formatted(change.old)
    now = change.problem or "" if change.new is None else f"now {change.formatted(change.new)}"
    return f"{change.label}: was {old}, {now}"
