"""Turns a conversation and the user's choices into what will be sent: which answers, tables and charts, and the words.

It is quick, since the page draws it at every change. `composing.py` adds what takes time, such as workings.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from agent.core.display import markup
from agent.core.display.charts import Plotly, is_number, title_of, value_letter
from agent.core.display.columns import heading
from agent.core.display.fences import shown_output
from agent.core.display.wording import counted
from agent.core.records import Cell, Figure, File, Grid, Run, SavedConversation, Step
from agent.core.records.write_ups import Section, Wording

MOST_NAMED = 5
_A_FILE = re.compile(
    r"(?i)\b(?:slides|powerpoint|pptx|docx|write (?:\w+ )?up|write-up|(?:an?|as|to|into) (?:\w+ ){0,2}?"
    r"(?:(?<!by )(?<!the )(?:memo|excel|xlsx|workbook|spreadsheet|slide|presentation|deck)|word (?:doc\w*|file)))\b"
)
# A closing sentence about Footnote's own buttons means nothing to the reader of a memo.
_ABOUT_THE_APP = re.compile(r"(?:^|(?<=[.!?]) +|\n)[^.!?\n\d]*(?:Write it up|Click a figure)[^\n\d]*\s*\Z")


@dataclass(frozen=True)
class Text:
    """Words with their figures."""

    text: str
    figures: Sequence[Figure] = ()
    is_markdown: bool = False
    is_edited: bool = False
    doubt: str = ""  # why words that were written for earlier files may no longer be true
    held_back: "Text | None" = None  # such words, which wait for the user to accept them


@dataclass(frozen=True)
class Exhibit:
    """A table or a chart."""

    key: str  # finds it again after its step has run on other files
    kind: Literal["table", "chart"]
    step: Step
    position: int  # among the step's grids, or its charts
    title: Text
    is_shown: bool


@dataclass(frozen=True)
class Part:
    """One answer's place in the write-up."""

    run: Run
    is_included: bool
    heading: Text
    body: Text
    exhibits: list[Exhibit]

    @property
    def shown(self) -> list[Exhibit]:
        return [each for each in self.exhibits if each.is_shown]

    @property
    def figures(self) -> list[Figure]:
        """Those that show the units of its tables. The user's come last, and so prevail."""
        return [*self.run.figures, *self.body.figures]

    @property
    def texts(self) -> list[Text]:
        return [self.heading, self.body, *(each.title for each in self.shown)]


@dataclass(frozen=True)
class Outline:
    title: Text
    summary: Text
    parts: list[Part]

    @property
    def included(self) -> list[Part]:
        return [part for part in self.parts if part.is_included]

    @property
    def texts(self) -> list[Text]:
        return [self.title, self.summary, *(text for part in self.included for text in part.texts)]


Trace = Callable[[Wording, Run | None], Text]  # traces the user's words, for that answer or for the whole


def untraced(wording: Wording, run: Run | None) -> Text:
    return Text(wording.text)


def outline_of(saved: SavedConversation, trace: Trace = untraced, only: Run | None = None) -> Outline:
    """With `only`, that answer alone, as the user has edited it."""
    write_up, steps = saved.write_up, [step for run in saved.runs for step in run.steps]
    chosen = {section.run: section for section in write_up.sections}
    places = {run: place for place, run in enumerate(chosen)}
    runs = [only] if only else [run for run in saved.runs if run.status == "done" or run.changes]
    parts: list[Part] = []
    listings = {run.id for run in runs if _lists_rows(run, saved.files)}
    has_findings = any(run.steps and run.id not in listings for run in runs)
    for run in sorted(runs, key=lambda run: places.get(run.id, len(places))):
        section = chosen.get(run.id) or Section(run=run.id)
        if section.is_included is None and run.id in listings and has_findings:
            section = section.but(is_included=False)
        taken = {each.key for part in parts if part.is_included for each in part.shown}
        parts.append(_part(run, section.but(is_included=True) if only else section, steps, taken, trace))
    # A conversation that was never renamed goes by its first question, which is no title.
    is_named = saved.runs and not only and " ".join(saved.runs[0].question.split())[:60] not in saved.title
    first = next((part.heading for part in parts if part.is_included), Text(saved.title))
    title = Text(saved.title) if is_named else replace(first, is_edited=False, held_back=None)
    if not is_named and sum(part.is_included for part in parts) > 1:
        title = Text("Summary of findings")
    if only:
        return Outline(title, Text(""), parts)
    summary = _worded(write_up.summary, Text("", is_markdown=True), None, trace)
    return Outline(_worded(write_up.title, title, None, trace), summary, parts)


def concerns(outline: Outline) -> list[str]:
    """What the user should know before sending it."""
    figures = {id(figure): figure for text in outline.texts for figure in text.figures if not figure.traced}
    found = []
    for state, alarm in markup.ALARMS.items():
        if texts := [figure.text for figure in figures.values() if markup.state(figure) == state]:
            named = "; ".join(texts[:MOST_NAMED]) + "; …" * bool(texts[MOST_NAMED:])
            found.append(f"{counted(len(texts), 'figure')} will be marked as {alarm}: {named}")
    if any(text.held_back for text in outline.texts):
        found.append(
            "Some of your words from the last run may no longer be true, and are left out until you accept them."
        )
    for part in outline.included:
        name, run = part.heading.text[:60], part.run
        found += [f"“{name}” is out of date: a file was corrected since."] * run.is_outdated
        found += [f"“{name}” has a figure with no new value."] * any(each.new is None for each in run.changes)
        steps = {each.step for each in part.figures} | {each.step.number for each in part.shown}
        found += [f"“{name}”: {each}" for step in run.steps if step.number in steps for each in step.warnings]
    return found


def asks_for_a_file(run: Run) -> bool:
    """Whether the user asked for a memo, slides or a workbook, or the model took them to."""
    return run.kind in ("question", "search") and bool(
        _A_FILE.search(run.question) or "Write it up" in (run.answer or "")
    )


def _lists_rows(run: Run, files: Sequence[File]) -> bool:
    """Whether it is a command that only gave a file's rows with all their columns: a look at the data."""
    if run.kind != "command" or any(step.charts for step in run.steps):
        return False
    own = [{column.name for column in table.columns} for file in files for table in file.tables if table.columns[2:]]
    grids = (grid for step in run.steps for grid in step.tables.values())
    return any(names <= set(grid.columns[grid.label_columns :]) for grid in grids for names in own)


def _part(run: Run, section: Section, steps: Sequence[Step], taken: set[str], trace: Trace) -> Part:
    exhibits = [
        replace(
            each,
            title=_worded(section.titles.get(each.key), each.title, run, trace),
            is_shown=section.shown.get(each.key, each.is_shown and each.key not in taken),
        )
        for each in _exhibits(run, steps)
    ]
    places = {key: place for place, key in enumerate(section.order)}
    exhibits.sort(key=lambda each: places.get(each.key, len(places)))
    is_finding = run.kind != "search" and bool(run.steps or run.figures or not asks_for_a_file(run))
    return Part(
        run,
        is_finding if section.is_included is None else section.is_included,
        _worded(section.heading, Text(_heading(run, exhibits)), run, trace),
        _worded(section.text, _answer(run, exhibits), run, trace, is_markdown=True),
        exhibits,
    )


def _worded(wording: Wording | None, default: Text, run: Run | None, trace: Trace, is_markdown: bool = False) -> Text:
    if wording is None:
        return default
    own = replace(trace(wording, run), is_markdown=is_markdown or default.is_markdown, is_edited=True)
    return replace(default, held_back=own) if own.doubt else own


def _answer(run: Run, exhibits: Sequence[Exhibit]) -> Text:
    if run.is_prose and run.answer:
        return Text(_ABOUT_THE_APP.sub("", run.answer).rstrip(), run.figures, is_markdown=True)
    return Text(output_of(run) if not (run.changes or exhibits) else "")


def output_of(run: Run) -> str:
    """What a command gave, as text."""
    return shown_output(run.steps[-1]) if run.steps else run.answer or ""


def _heading(run: Run, exhibits: Sequence[Exhibit]) -> str:
    own = [step for step in run.steps if step.ok and step.input.get("purpose")]
    cited = [step for step in own if any(figure.step == step.number for figure in run.figures)]
    if own:
        return (cited or own)[-1].title
    if run.question.startswith("/") and run.steps:
        return exhibits[0].title.text if exhibits else run.steps[-1].title
    return " ".join(run.question.split())


def _exhibits(run: Run, steps: Sequence[Step]) -> Iterator[Exhibit]:
    """The run's charts and tables, and the earlier tables that it cites.

    A table is shown if it is quoted, charted or the last result. One that was only on the way may hold every row.
    """
    sources = (each for figure in run.cited if figure.traced for each in figure.with_operands)
    cited = {(each.step, each.cell.grid) for each in sources if each.cell}
    own = [step for step in run.steps if step.ok]
    plotted = {column for step in own for grid in step.grids if grid.role == "chart" for column in _numbers(grid)}
    last = max((step.number for step in own if step.code or step.grids), default=0)
    wanted = {last} | {
        step.number
        for step in own
        for position, grid in enumerate(step.grids)
        if (step.number, position) in cited or (grid.role == "table" and plotted & _numbers(grid))
    }
    for step in own:
        for position, chart in enumerate(step.charts):
            title = Text(_chart_title(json.loads(chart)) or step.title)
            yield Exhibit(f"{step.number}/chart/{position}", "chart", step, position, title, True)
    for step in own:
        for position, grid in enumerate(step.grids):
            if grid.role == "table":
                yield _table(step, position, step.number in wanted)
            elif grid.role == "value" and (len(grid.rows) > 1 or not run.is_prose):
                yield _table(step, position, step.number in wanted and not run.is_prose and not run.changes)
    for step in (step for step in steps if all(step.number != each.number for each in run.steps)):
        tables = (at for at, grid in enumerate(step.grids) if grid.role == "table" and (step.number, at) in cited)
        yield from (_table(step, position, True) for position in tables)


def _numbers(grid: Grid) -> set[frozenset[Cell]]:
    """The numbers in each of its columns."""
    columns = list(zip(*grid.rows, strict=True))[grid.label_columns :]
    return {found for cells in columns if (found := frozenset(filter(is_number, cells)))}


def _table(step: Step, position: int, is_shown: bool) -> Exhibit:
    grid = step.grids[position]
    names = [each.name for each in step.grids if each.role == "table"]
    is_alone = len(names) <= 1 or grid.role != "table"
    has_purpose = step.input.get("purpose") or step.tool not in ("run_query", "run_sql")
    if grid.name and names.count(grid.name) == 1:
        key, title = f"={grid.name}", heading(grid.name)
    elif is_alone:
        key, title = grid.role, step.title if has_purpose else _by_columns(grid)
    else:
        key, title = str(position), _shared_label(grid) or _by_columns(grid)
    return Exhibit(f"{step.number}/table/{key}", "table", step, position, Text(title), is_shown)


def _shared_label(grid: Grid) -> str:
    """The name that all its rows hold in one column, as a department's table does."""
    columns = ({*column} for column in zip(*grid.rows, strict=True)) if len(grid.rows) > 1 else ()
    return next((name for cells in columns if len(cells) == 1 and isinstance(name := cells.pop(), str)), "")


def _by_columns(grid: Grid) -> str:
    """Such as "Revenue by region"."""
    first = dict(zip(grid.columns, grid.rows[0] if grid.rows else (), strict=False))
    measures = [name for name in list(first)[max(grid.label_columns, 1) :] if type(first[name]) in (int, float)]
    if grid.role == "value" or not measures:
        return "Result"
    return heading(f"{measures[0] if len(measures) == 1 else 'figures'} by {grid.columns[0]}")


def _chart_title(chart: Plotly) -> str:
    layout, is_sideways = chart["layout"], any(value_letter(trace) == "x" for trace in chart["data"])
    is_grid = any("z" in trace for trace in chart["data"])
    names = [title_of(layout.get(f"{letter}axis", {})) for letter in ("xy" if is_sideways else "yx")]
    return title_of(layout) or (
        heading(" by ".join(names)) if all(names) and not is_grid and "value" not in names else ""
    )
