"""Draws answers, files and checks in a terminal. Text from files and models is never markup or an escape code."""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.prompt import Confirm, Prompt
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from agent.core.display.fences import shown_output
from agent.core.display.markup import ALARMS, describe, state, tally, worst_state
from agent.core.display.wording import counted
from agent.core.display.workings import lines as lines_of
from agent.core.errors import NotFoundError
from agent.core.records import Doubt, File, Run, Step
from agent.core.records.files import unpacked
from agent.engine import Engine
from agent.engine.connections import Check
from agent.engine.explaining import FigureJson, workings_in
from agent.engine.rerun.comparing import as_text
from agent.engine.schemas import FileJson

STEP_LINES = 25
COLOURS = {"given": "dim", "traced": "green", "unchecked": "bold yellow", "unsourced": "bold red"}

out, err = Console(highlight=False), Console(stderr=True, highlight=False)


def say(text: object, style: str = "", *, indent: int = 0, console: Console = out) -> None:
    console.print(Text(re.sub("(?m)^", " " * indent, _printable(text)), style), soft_wrap=True)


def follow(engine: Engine, run: Run, *, quietly: bool, titled: bool) -> Run:
    """Shows each step as it ends, and then the answer. Even quietly, it asks for approvals."""
    if titled and not quietly:
        say(f"\n{run.question}", "bold")
    shown, asked = set[int](), set[int]()
    while True:
        # A step that is run again may yet be marked as not repeatable.
        is_settled = not (run.kind == "rerun" and run.is_live)
        for step in run.steps:
            if step.state == "waiting" and step.number not in asked:
                asked.add(step.number)
                _ask_approval(engine, run, step)
            elif step.state == "ended" and step.number not in shown and is_settled and not quietly:
                shown.add(step.number)
                show_step(step, whole=not run.is_prose)
        if not run.is_live:
            break
        run = engine.watch(run)
    if not quietly:
        show_answer(run)
    return run


def show_code(code: str, console: Console = out, language: str = "python") -> None:
    syntax = Syntax(_printable(code), language, theme="ansi_dark", word_wrap=True)
    console.print(Padding(syntax, (0, 0, 0, 2), expand=False))


def show_step(step: Step, *, whole: bool) -> None:
    say(f"Step {step.number}: {step.title} ({step.seconds:.2f} s)", "bold cyan" if step.ok else "bold red")
    if step.tool in ("run_query", "run_sql") and step.code:
        show_code(step.code, language="sql" if step.query else "python")
    warnings = [f"Warning: {warning}" for warning in step.warnings]
    lines = [line for line in shown_output(step).splitlines() if line not in warnings]
    if not whole and len(lines) > STEP_LINES:
        lines[STEP_LINES:] = [f"… {len(lines) - STEP_LINES} more lines; --json has them all."]
    say("\n".join(lines), "" if whole else "dim", indent=2)
    for warning in warnings:
        say(warning, "yellow", indent=2)
    out.print()


def show_answer(run: Run) -> None:
    if run.label:
        say(run.label, "italic")
    if run.error:
        say(run.error, "red", console=err)
    elif run.is_prose:
        _show_prose(run)
    for change in run.changes:
        say(as_text(change), "" if change.new is not None else "yellow")
    for note in run.notes:
        say(note, "dim")
    if run.model:
        calls, tokens = run.usage.model_calls, run.usage.input_tokens + run.usage.output_tokens
        say(f"{run.model} · {counted(calls, 'call')} · {tokens:,} tokens · {run.seconds:.1f} s", "dim")
    say(f"Conversation {run.conversation}", "dim")


def explain(engine: Engine, conversation: str, answer: str | None, *, as_json: bool, attended: bool) -> None:
    """Shows the workings of each figure in that answer, or in the conversation's last."""
    answers = [run for run in engine.runs(conversation) if run.status == "done" and answer in (None, run.id)]
    if not answers:
        raise NotFoundError("That conversation has no such finished answer.")
    workings, figures = workings_in(engine, conversation), answers[-1].figures
    if attended and (steps := workings.unapproved_for(figures)):
        for step in steps:
            _show_unconfined(step)
        with suppress(EOFError):
            workings.is_approved = Confirm.ask("Run it again?", default=False, console=err)
    if not (figures or as_json):
        say("That answer has no figures.")
    for number, (figure, found) in enumerate(zip(figures, workings.of_figures(figures), strict=True), 1):
        if as_json:
            print(FigureJson.of(figure, found).model_dump_json(), flush=True)
            continue
        say(f"[{number}] {figure.text}: {describe(figure)}", "bold")
        for depth, line in lines_of(found.working) if found.working else [(0, found.reason)]:
            say(line, "" if found.working else "dim", indent=4 + 2 * depth)


def show_file(reading: FileJson) -> None:
    if reading.error:
        say(reading.error, "red", console=err)
        return
    say(reading.file + (f" ({reading.page_count} pages)" if reading.page_count > 1 else ""), "bold")
    for note in reading.notes:
        say(f"Note: {note}", "yellow", indent=2)
    for text in reading.pages[:1]:
        say("\n".join(text.splitlines()[:STEP_LINES]), "dim", indent=2)
    for stored in reading.catalog:
        say(f"{stored.full_name}: {', '.join(column.name for column in stored.columns)}", indent=2)
    for table in reading.tables:
        say(f"\n{table.name}: {table.row_count:,} rows × {len(table.columns)} columns", "bold cyan")
        columns = Table("Column", "Type", "Blanks", "First values", box=box.SIMPLE_HEAD)
        for place, column in enumerate(table.columns):
            first_values = " | ".join(str(row[place]) for row in table.rows[:3])
            cells = column.name, " ".join(filter(None, [column.type, column.unit])), f"{column.blanks:,}", first_values
            columns.add_row(*(Text(_printable(cell)[:200]) for cell in cells))
        out.print(columns)
        for doubt in table.doubts:
            say(_how_to_settle(doubt), "yellow", indent=2)


def show_doubts(files: Iterable[File]) -> None:
    for file in unpacked(files):
        for note in file.left_out:
            say(note, "yellow", console=err)
        for doubt in (doubt for table in file.tables for doubt in table.doubts):
            say(f"{file.name}: {_how_to_settle(doubt)}", "yellow", console=err)


def show_checks(checks: Iterable[Check]) -> None:
    for check in checks:
        say(f"{'ok' if check.ok else '!!'}  {check.name}: {check.detail}", "" if check.ok else "yellow")


def _show_unconfined(step: Step) -> None:
    say("This machine cannot confine code. Read it before it runs:", "bold yellow", console=err)
    show_code(step.code or step.input.get("code", ""), err)
    if step.template:
        say("Its answer, whose fields in braces are code too:", "bold yellow", console=err)
        say(step.template, indent=2, console=err)


def _ask_approval(engine: Engine, run: Run, step: Step) -> None:
    if step.cost:
        say(step.cost, "bold yellow", console=err)
    else:
        _show_unconfined(step)
    question, choices = ("Send it?", ["yes", "no"]) if step.cost else ("Run it?", ["yes", "all", "no"])
    try:
        choice = Prompt.ask(question, choices=choices, default="no", console=err)
    except EOFError:
        choice = "no"
    if choice == "no":
        engine.stop(run.id)
    else:
        engine.approve(run.id, step.number, whole_conversation=choice == "all")


def _how_to_settle(doubt: Doubt) -> str:
    options = " or ".join(f"--type {quoted(f'{doubt.column}={fix}')}" for fix in doubt.choices.values())
    if doubt.rows:
        options = " or ".join(
            " ".join(f"--{way}-row {row}" for row in doubt.rows[:20]) for way in doubt.choices.values()
        )
    return f"{doubt.question} Settle it with {options}."


def quoted(argument: str) -> str:
    """Quotes one argument for this system's shell. Windows' Command Prompt knows no single quotes."""
    return subprocess.list2cmdline([argument]) if sys.platform == "win32" else shlex.quote(argument)


def _show_prose(run: Run) -> None:
    answer, marked, done = run.answer or "", Text(), 0
    for number, figure in enumerate(run.figures, 1):
        marked.append(_without_false_marks(answer[done : figure.end]))
        alarm = ALARMS.get(state(figure), "").upper()
        marked.append(*((f"[{number} {alarm}]", COLOURS[state(figure)]) if alarm else (f"[{number}]", "cyan")))
        done = figure.end
    out.print(marked.append(_without_false_marks(answer[done:]) + "\n"), soft_wrap=True)
    for number, figure in enumerate(run.figures, 1):
        say(f"[{number}] {figure.text}: {describe(figure)}", "dim" if figure.traced else COLOURS[state(figure)])
    say(tally(run.figures), COLOURS[worst_state(run.figures)])


def _without_false_marks(text: str) -> str:
    """Spaces out any "[1]" that the model wrote, so that it cannot pass for a footnote's mark."""
    return re.sub(r"\[(\d+)\]", r"[ \1 ]", _printable(text))


def _printable(text: object) -> str:
    """The text with control codes and direction overrides replaced."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", str(text).replace("\r\n", "\n"))
