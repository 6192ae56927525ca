"""Each command of `footnote`, and its arguments."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from agent.cli import options, terminal
from agent.cli.batch import BatchLine, read_batch
from agent.cli.rerunning import Request, is_sound, run_again
from agent.core.disk import replacing
from agent.core.errors import FootnoteError, UserError, in_words
from agent.core.records import Corrections, File
from agent.core.settings import load_settings
from agent.engine import Engine
from agent.engine.doctor import check_everything
from agent.engine.exporting import FORMATS
from agent.engine.reruns import Choices
from agent.engine.schemas import AnswerJson, FileJson
from agent.engine.uploads import plain_name
from agent.engine.writing import Writing, concerns
from agent.web.access import check_login

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def main(context: typer.Context) -> None:
    """Ask your files. Every number comes with a footnote. With no command, starts the app."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # Windows would pipe in a code page.
    if context.invoked_subcommand is None:
        serve()


@app.command()
def serve(
    files: options.Paths = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8501,
    host: str = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open the app in a browser.")] = True,
    local: Annotated[bool, typer.Option("--local", help="Download and use the built-in model.")] = False,
) -> None:
    """Start the app and the API, with these files loaded."""
    from agent.cli import serving

    with _exit_on_error():
        serving.serve(files or [], host, port, open_browser=browser, local=local)


@app.command()
def ask(
    question: Annotated[str | None, typer.Argument(show_default=False)] = None,
    files: options.Paths = None,
    batch: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="JSON Lines: id, question, files.")
    ] = None,
    conversation: Annotated[str | None, typer.Option(help="Continue the conversation with this id.")] = None,
    sources: Annotated[
        list[str] | None, typer.Option("--source", metavar="NAME", help="Bring in a database from the settings.")
    ] = None,
    as_json: options.AsJson = False,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header_row: options.HeaderRow = None,
    types: options.Types = None,
    keep_rows: options.KeepRows = None,
    aside_rows: options.AsideRows = None,
    sheet: options.SheetName = "*",
) -> None:
    """Answer a question, with steps and footnotes."""
    if (question is None) == (batch is None) or (batch and conversation):
        raise typer.BadParameter("give a question, or --batch alone.")
    corrections = options.corrections(separator, encoding, header_row, types, keep_rows, sheet, aside_rows)
    lines = read_batch(batch) if batch else [BatchLine(question=question or "", files=files or [])]
    with _engine() as engine:
        engine.warm_up()
        answers = _answers(engine, lines, sources or [], conversation, corrections, as_json, titled=bool(batch))
        _print_and_exit(answers, as_json)


@app.command()
def read(
    files: options.SomePaths,
    as_json: options.AsJson = False,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header_row: options.HeaderRow = None,
    types: options.Types = None,
    keep_rows: options.KeepRows = None,
    aside_rows: options.AsideRows = None,
    sheet: options.SheetName = "*",
) -> None:
    """Show how files are read. Never calls a model, and keeps nothing."""
    corrections = options.corrections(separator, encoding, header_row, types, keep_rows, sheet, aside_rows)
    with _engine() as engine:
        _print_and_exit((_read(engine, path, corrections, as_json) for path in files), as_json)


@app.command()
def explain(
    conversation: str,
    answer: Annotated[str | None, typer.Option(help="The answer with this id, in place of the last.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Show the arithmetic and the rows behind each figure of an answer. Never calls a model."""
    with _engine() as engine:
        terminal.explain(engine, conversation, answer, as_json=as_json, attended=_is_attended())


@app.command()
def export(
    conversation: str,
    to: Annotated[Path, typer.Option(dir_okay=False, help=f"Ends in {', '.join(FORMATS)}.")],
    answer: Annotated[str | None, typer.Option(help="Only the answer with this id.")] = None,
    rows: Annotated[bool, typer.Option("--rows", help="Add the rows behind the figures, with formulas.")] = False,
) -> None:
    """Write a conversation as a memo, slides, a workbook, a report, a notebook, or the JSON that `rerun` reads."""
    if rows and to.suffix.lower() != ".xlsx":
        raise typer.BadParameter("only a workbook (.xlsx) can hold rows and formulas.", param_hint="--rows")
    _check_format(to)
    with _engine() as engine:
        _export(engine, conversation, to, answer, rows=rows)
    terminal.say(f"Wrote {to}")


@app.command()
def rerun(
    saved: Annotated[str, typer.Argument(metavar="SAVED.json|ROUTINE")],
    files: options.Paths = None,
    pairs: options.Pairs = None,
    settings: options.Settings = None,
    as_proposed: Annotated[
        bool, typer.Option("--as-proposed", help="Take the new files' proposal for each other setting.")
    ] = False,
    columns: options.SameColumns = None,
    absent: options.AbsentColumns = None,
    join: Annotated[
        bool | None, typer.Option("--add/--replace", help="Add new files to a routine's series, or replace it.")
    ] = None,
    redraft: Annotated[
        bool, typer.Option("--redraft", help="Have the model word each answer that cannot be filled in again.")
    ] = False,
    to: Annotated[list[Path] | None, typer.Option(dir_okay=False, help="Export the answers. Repeatable.")] = None,
    as_json: options.AsJson = False,
    types: options.Types = None,
) -> None:
    """Run exported steps, or a routine's, on these files. Exits with 1 if a figure could not be given."""
    choices = Choices(
        same_columns=options.assignments(columns, "--column", "NEW=OLD, with a column's new name and its old one"),
        absent_columns=absent or [],
        settings=options.assignments(settings, "--set", "NAME=VALUE"),
        redraft=redraft,
    )
    request = Request(saved, files or [], options.pairs(pairs), options.corrections(types=types), join, as_proposed)
    for path in to or []:
        _check_format(path)
    with _engine() as engine:
        runs = run_again(engine, request, choices, as_json=as_json, attended=_is_attended())
        for path in to or [] if runs else []:
            had_rows = path.suffix.lower() == ".xlsx" and engine.saved(runs[0].conversation).write_up.rows
            _export(engine, runs[0].conversation, path, rows=had_rows)
            terminal.say(f"Wrote {path}", console=terminal.err if as_json else terminal.out)
        raise typer.Exit(not is_sound(engine, runs))


@app.command()
def doctor() -> None:
    """Check the model, the sandbox and storage, and say how to mend each."""
    with _engine() as engine:
        terminal.show_checks(checks := [*check_everything(engine), *check_login(engine.settings)])
    raise typer.Exit(not all(check.ok for check in checks))


@app.command()
def worker() -> None:
    """Carry out a team's questions on this machine. Needs FOOTNOTE_BROKER_URL."""
    from agent.engine.worker import work

    with _engine() as engine:
        raise typer.Exit(work(engine))


@contextmanager
def _exit_on_error() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (FootnoteError, OSError) as error:
        terminal.say(error, "red", console=terminal.err)
        raise typer.Exit(1) from error


@contextmanager
def _engine() -> Iterator[Engine]:
    with _exit_on_error(), closing(Engine.open(load_settings())) as engine:
        yield engine


def _print_and_exit(results: Iterable[AnswerJson | FileJson], as_json: bool) -> None:
    failed = False
    for result in results:
        failed |= result.error is not None
        if as_json:
            print(result.model_dump_json(), flush=True)
        elif isinstance(result, FileJson):
            terminal.show_file(result)
        elif result.conversation is None:
            terminal.say(result.error, "red", console=terminal.err)
    raise typer.Exit(failed)


def _answers(
    engine: Engine,
    lines: Iterable[BatchLine | AnswerJson],
    sources: list[str],
    conversation: str | None,
    corrections: Corrections,
    as_json: bool,
    *,
    titled: bool,
) -> Iterator[AnswerJson]:
    stored: dict[object, list[File]] = {}  # so that a large file is not hashed again for each line
    for line in lines:
        if isinstance(line, AnswerJson):
            yield line
            continue
        key = tuple(line.files), (*sources, *line.sources)
        try:
            with (
                nullcontext(stored[key]) if key in stored else engine.files.pending(line.files, corrections) as files,
                engine.sources.pending([] if key in stored else key[1]) as databases,
            ):
                run = engine.ask_about([*files, *databases], line.question, conversation, attended=_is_attended())
            stored[key] = engine.files.of(run.conversation)
        except Exception as error:  # One bad file must not cost a batch its other answers.
            yield AnswerJson(id=line.id, error=in_words(error))
            continue
        terminal.show_doubts(files)
        run = terminal.follow(engine, run, quietly=as_json, titled=titled)
        yield AnswerJson.of(run).but(id=run.id if line.id is None else line.id)


def _read(engine: Engine, path: Path, corrections: Corrections, whole: bool) -> FileJson:
    rows, pages = (None, None) if whole else (3, 10)
    try:
        with engine.files.pending([path], corrections) as [file]:
            return FileJson.of(engine, file, most_rows=rows, most_pages=pages).but(id=None)
    except Exception as error:
        return FileJson(file=plain_name(path.name), error=in_words(error))


def _check_format(to: Path) -> None:
    if to.suffix.lower() not in FORMATS:
        raise typer.BadParameter(f"it must end in one of {', '.join(FORMATS)}.", param_hint="--to")


def _export(engine: Engine, conversation: str, to: Path, answer: str | None = None, *, rows: bool) -> None:
    content = engine.export(conversation, to.suffix.lower(), answer, rows=rows)
    for concern in concerns(Writing(engine, conversation).outline(answer)):
        terminal.say(concern, "yellow", console=terminal.err)
    try:
        with replacing(to) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise UserError(f"{to} cannot be written: {error.strerror}. Close it, or choose another path.") from error


def _is_attended() -> bool:
    """Whether someone is at the terminal to approve code."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))
