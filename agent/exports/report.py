"""The report: one HTML file that needs no network, in which each figure leads to its cell or page."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from plotly.offline import get_plotlyjs

from agent.core.display.charts import Plotly
from agent.core.display.columns import styles_of
from agent.core.display.workings import lines
from agent.core.errors import FootnoteError
from agent.core.records import Figure
from agent.exports.composing import compose
from agent.exports.content import ExportContent
from agent.exports.document import Chart, plain, remarks_on
from agent.exports.notes import listed
from agent.exports.templating import FOLDER, templates

POLICY = (
    "default-src 'none'; script-src {}; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"
)
# Plotly draws these with WebGL alone, for which it compiles code of its own.
WEBGL_TRACES = {"scatter3d", "surface", "splom", "parcoords"}

Location = tuple[str | None, int | None, str | None, str | None]  # file, page, words and line


@dataclass(frozen=True)
class Picture:
    """A cited page with its words highlighted, or why it cannot be shown."""

    anchor: str
    figure: Figure
    jpeg: str | None  # in base64
    problem: str | None = None


def write(content: ExportContent) -> bytes:
    document, steps = compose(content), {step.number: step for step in content.steps}
    traced = [note.figure for note in document.notes if note.figure.traced]
    exhibits = [each for finding in document.findings for each in finding.exhibits]
    charts = [each.figure for each in exhibits if isinstance(each, Chart)]
    scripts = [get_plotlyjs(), (FOLDER / "report.js").read_text("utf-8")] if charts else []
    pictures = _pictures(traced, content.picture)
    html = templates.get_template("report.html").render(
        document=document,
        saved=content.saved,
        steps=steps,
        earlier=content.earlier_steps,
        cited=document.cited,
        styles=lambda step, grid: styles_of(traced, step.number, grid),
        pictures=list(pictures.values()),
        picture_of=lambda figure: pictures.get(_location(figure)),
        workings=lambda note: lines(note.working) if note.working else [],
        listed=listed,
        plain=plain,
        remarks_on=remarks_on,
        as_json=json.dumps,
        scripts=scripts,
        policy=_policy(scripts, charts),
    )
    return html.encode()


def _location(figure: Figure) -> Location:
    return figure.file, figure.page, figure.words, figure.line


def _pictures(figures: Iterable[Figure], draw: Callable[[Figure], bytes]) -> dict[Location, Picture]:
    locations = {_location(figure): figure for figure in figures if figure.file and figure.page}
    pictures = {}
    for number, (location, figure) in enumerate(locations.items(), 1):
        try:
            pictures[location] = Picture(f"page-{number}", figure, base64.b64encode(draw(figure)).decode())
        except FootnoteError as error:  # the file may have been deleted since
            pictures[location] = Picture(f"page-{number}", figure, None, str(error))
    return pictures


def _policy(scripts: Iterable[str], charts: Iterable[Plotly]) -> str:
    """The Content Security Policy, which lets only these scripts run."""
    digests = (hashlib.sha256(script.encode()).digest() for script in scripts)
    allowed = [f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests]
    if any(trace.get("type") in WEBGL_TRACES for chart in charts for trace in chart["data"]):
        allowed.append("'unsafe-eval'")
    return POLICY.format(" ".join(allowed) or "'none'")
