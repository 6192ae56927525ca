"""The Jupyter notebook: one file that carries its tables and works every result out again."""

import base64
import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import nbformat
import pyarrow as pa
from nbformat import NotebookNode, v4

from agent.core.display import markup
from agent.core.errors import UserError
from agent.core.frames import as_table, open_table, split_result
from agent.core.records import Run, Step
from agent.exports.content import ExportContent, name_in_step
from agent.exports.templating import templates

MAX_TABLES_MB = 350  # packed; a browser cannot hold a longer notebook in one string
METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}
FOLDED = {"jupyter": {"source_hidden": True}, "cellView": "form"}  # as JupyterLab and Colab each spell it


def write(content: ExportContent) -> bytes:
    cells = [
        _text_cell("opening", content.saved),
        v4.new_code_cell(_setup(), metadata=FOLDED),
        v4.new_code_cell(_tables(content), metadata=FOLDED),
        *_conversation_cells(content),
    ]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return nbformat.writes(v4.new_notebook(cells=cells, metadata=METADATA)).encode()


def _setup() -> str:
    """The source of `in_notebook.py`, with the code that it imports from Footnote in place of those imports."""
    own = re.sub(r"(?m)^from agent\..*\n", "", (files("agent.exports") / "in_notebook.py").read_text("utf-8"))
    evaluation = (files("agent.core") / "evaluation.py").read_text("utf-8")
    return "\n\n".join([own, inspect.getsource(split_result), inspect.getsource(as_table), evaluation])


def _tables(content: ExportContent) -> str:
    """The code that loads the tables. Names reach it only as string literals, and rows only as base64."""
    paths = {name: table.path for name, table in content.tables.items()}
    worked_out = {name for step in content.steps if _is_runnable(step) for name in step.tables}
    used = {name for step in content.steps for name in step.tables_used}
    paths |= {name: content.results[name] for name in content.results if name in used - worked_out}
    lines = ["# The tables, as Footnote read them (Arrow, compressed, in base64)."]
    for name, path in paths.items():
        lines.append(f'tables[{name!a}] = unpack("{_pack(path)}")')
        if sum(map(len, lines)) > MAX_TABLES_MB * 2**20:
            raise UserError(
                f"These tables come to over {MAX_TABLES_MB} MB even when packed, more than Jupyter can open. "
                "Export the report or the workbook instead."
            )
    if content.df is not None:
        lines.append(f'tables["df"] = tables[{content.df!a}]')
    return "\n".join(lines)


def _pack(path: Path) -> str:
    table, sink = open_table(path), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)
    return base64.b64encode(sink.getvalue()).decode()


def _conversation_cells(content: ExportContent) -> Iterator[NotebookNode]:
    if earlier := content.earlier_steps:
        yield _text_cell("question", "Steps from earlier answers", None)
        for step in earlier:
            yield from _step_cells(step, content)
    for run in content.saved.runs:
        yield _text_cell("question", run.question, run.label)
        for step in run.steps:
            yield from _step_cells(step, content)
        if (outcome := _text_cell("outcome", run, _answer(run))).source:
            yield outcome


def _is_runnable(step: Step) -> bool:
    return step.ok and bool(step.code) and not step.query  # A notebook has no password, so it carries the result.


def _step_cells(step: Step, content: ExportContent) -> Iterator[NotebookNode]:
    yield _text_cell("step_heading", step, _is_runnable(step))
    if _is_runnable(step):
        opening = " ".join(["%%step", str(step.number), *list(step.tables)[1:]])
        earlier = [f"{name} = {own}" for name in step.stacked if (own := name_in_step(name, step)) in content.tables]
        yield v4.new_code_cell(
            "\n".join([opening, *earlier, textwrap.dedent(step.code or "")]), outputs=list(_saved_outputs(step))
        )


def _saved_outputs(step: Step) -> Iterator[NotebookNode]:
    """What the step gave in Footnote, so that the notebook can be read before it is run."""
    if step.printed:
        yield v4.new_output("stream", text=step.printed)
    for grid in step.grids:
        if grid.role == "table":
            yield v4.new_output("display_data", {"text/plain": step.output, "text/html": _html("table", grid)})
    if step.value is not None:
        yield v4.new_output("display_data", {"text/plain": step.value})
    for chart in map(json.loads, step.charts):
        yield v4.new_output("display_data", {"application/vnd.plotly.v1+json": chart, "text/plain": "A chart"})


def _answer(run: Run) -> str:
    """The answer's HTML with its marks as [1], since without a style sheet they would read as powers."""
    html = markup.render_answer(run.answer, run.figures) if run.answer and run.is_prose else ""
    return re.sub(r"<a [^>]*>([^<]*)<sup>([^<]*)</sup></a>", r"\1 <small>[\2]</small>", html)


def _text_cell(macro: str, *arguments: object) -> NotebookNode:
    return v4.new_markdown_cell(_html(macro, *arguments))


def _html(macro: str, *arguments: object) -> str:
    """One line of HTML with no sign of mathematics, which Markdown and MathJax therefore leave alone."""
    html = str(getattr(templates.get_template("notebook.html").module, macro)(*arguments)).strip()
    html = re.sub(r"(?<=>)\n+(?=<)", "", html)
    html = re.sub(r"[\r\n$\\`]", lambda sign: f"&#{ord(sign[0])};", html)
    return html and f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
