"""Draws what a step gave: a table, charts, text or passages."""

from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import streamlit as st

from agent.core.display import wording
from agent.core.display.fences import shown_output
from agent.core.records import CellAddress, Run, Step
from agent.engine import Engine
from agent.ui import comparison, downloads
from agent.ui.opening import Opened, open_drawer
from agent.ui.tables import ROWS_SENT_AT_ONCE, part, show_table
from agent.ui.text import plain
from agent.ui.viewer import page_button

if TYPE_CHECKING:
    from agent.core.display.units import Units

CHART_TOOLS = {"displaylogo": False, "displayModeBar": True, "modeBarButtons": [["toImage", "resetScale2d"]]}
PICTURE_SCALE = 3  # A saved picture must stay sharp on a slide or on paper.
TALL_TEXT_LINES = 18


def highlights(engine: Engine, run: Run) -> None:
    """Draws what shows outside the panels: every chart, the last step's tables, and the warnings that matter."""
    done = [step for step in run.steps if step.ok]
    last_table = next((step for step in reversed(done) if step.table), None)
    cited = {figure.step for figure in run.figures}
    for step in done:
        key = f"result-{run.id}-{step.number}"
        if step is done[-1] and not run.is_prose and not run.changes:
            outcome(engine, run, step, key)
        else:
            _charts(engine, run, step, key)
            if step is last_table:
                _tables(engine, run, step, key)
        if step is done[-1] or step is last_table or step.charts or step.number in cited:
            warn(step)


def outcome(engine: Engine, run: Run, step: Step, key: str) -> None:
    """Draws all that the step gave."""
    if step.tool == "compare_documents" and step.ok:
        comparison.show(engine, run, step, key)
        return
    if step.tool == "search_documents" and step.passages:
        for place, passage in enumerate(step.passages):
            page_button(engine, run, passage, f"{key}-found-{place}")
            st.text(" ".join(passage.text.split()))
        for note in step.notes:
            st.caption(plain(note))
        return
    has_output = step.ok and not step.review
    for text in filter(None, [step.printed, step.value] if step.code else [shown_output(step)] * has_output):
        is_tall = text.count("\n") > TALL_TEXT_LINES
        st.code(text, language=None, wrap_lines=not step.code, height=360 if is_tall else "content")
    for position, grid in enumerate(step.grids):
        if grid.role == "value" and step.code:
            _workings_button(run, step, position, key)
    _charts(engine, run, step, key)
    if step.table and (step.code or step.review):
        _tables(engine, run, step, key)


def warn(step: Step) -> None:
    for warning in step.warnings:
        st.warning(plain(warning), icon=":material/warning:")


def chart(step: Step, position: int, units: "Units", key: str, title: str | None = None) -> None:
    figure = _figure(step.charts[position], units, title)
    picture = {"scale": PICTURE_SCALE, "filename": downloads.file_stem(title or step.title)}
    config = CHART_TOOLS | {"toImageButtonOptions": picture}
    st.plotly_chart(figure, key=key, config=config, height=figure.layout.height, alt=title or step.title)


def _charts(engine: Engine, run: Run, step: Step, key: str) -> None:
    for place in range(len(step.charts)):
        chart(step, place, _units(engine, run, step), f"{key}-chart-{place}")
    for note in step.notes if step.charts else []:
        st.caption(plain(note))


@lru_cache(maxsize=32)
def _figure(chart: str, units: "Units", title: str | None) -> Any:
    from plotly.graph_objects import Figure

    from agent.core.display.charts import styled

    return Figure(styled(chart, units, title), skip_invalid=True)


def _units(engine: Engine, run: Run, step: Step) -> "Units":
    return _units_once(run.id, step.number, step.seconds, len(run.figures), engine, run, step)


@st.cache_resource(show_spinner=False, max_entries=64)
def _units_once(run: str, step: int, seconds: float, figures: int, _engine: Engine, _run: Run, _step: Step) -> "Units":
    """Worked out again only when the step or its answer's figures change."""
    from agent.core.display.units import Units

    return Units(_step, _run.steps, _run.figures, _engine.files.of(_run.conversation))


def _tables(engine: Engine, run: Run, step: Step, key: str) -> None:
    for position, grid in enumerate(step.tables.values()):
        if position and not grid.result:  # An earlier version kept only the first table whole.
            st.html(part("table")(grid))
            continue
        path, place = engine.result(run.conversation, step.number, position), f"-{position}" if position else ""
        styles = _units(engine, run, step).of_grid(position)
        with st.container(gap="xxsmall"):
            rows = show_table(
                path,
                f"{key}-table{place}",
                grid.label_columns,
                styles,
                partial(_open, run, step, position),
                grid.doubts,
            )
            with st.container(horizontal=True, vertical_alignment="center"):
                about = [f"Step {step.number}", plain(grid.name), wording.counted(rows, "row")]
                st.caption(" · ".join(filter(None, about)), width="content")
                downloads.table_buttons(path, grid.name or step.title, grid, styles, f"{key}{place}")
                if rows > ROWS_SENT_AT_ONCE:  # Streamlit reports no clicks on a table that it loads in parts.
                    _workings_button(run, step, position, key)
                else:
                    st.caption(f"Click a cell {'to review it' if step.review else 'for its workings'}", width="content")


def _workings_button(run: Run, step: Step, position: int, key: str) -> None:
    if st.button(
        "Workings", f"{key}-workings-{position}", icon=":material/account_tree:", type="tertiary", size="small"
    ):
        open_drawer(Opened(run, step=step.number, grid=position))


def _open(run: Run, step: Step, position: int, row: int, column: int) -> None:
    open_drawer(Opened(run, step=step.number, grid=position, cell=CellAddress(grid=position, row=row, column=column)))
