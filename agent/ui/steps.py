"""A panel for each tool step: its code, its result, and what went wrong."""

from typing import Literal

import streamlit as st

from agent.core.display import wording
from agent.core.records import Run, Step
from agent.engine import Engine
from agent.ui import results
from agent.ui.opening import Opened, open_drawer
from agent.ui.text import explained, plain
from agent.ui.viewer import page_button, show_page, show_page_being_read

MOST_PAGE_BUTTONS = 10
REVIEWED = "reviewed step"


def timeline(engine: Engine, run: Run) -> None:
    for step in run.steps:
        key = f"step-{run.id}-{step.number}"
        with st.expander(_label(step), key=key, icon=_icon(run, step), type="step", on_change="rerun") as panel:
            st.caption(_about(step))
            if panel.open:
                _details(engine, run, step, key)
    for step in run.steps if run.is_live else ():
        if step.state == "waiting":
            (_ask_about_cost if step.cost else _ask_approval)(engine, run, step)
        elif step.state == "running" and (at := step.progress):
            st.progress(at.done / max(at.total, 1), plain(f"{at.doing}: {at.done:,} of {at.total:,}"))
        if step.state == "running" and step.tool == "read_pages":
            show_page_being_read(engine, run, step)


def review_buttons(engine: Engine, run: Run) -> None:
    """A way into each table that the model made here, or that keeps a figure here in doubt."""
    earlier = {figure.awaits_review for figure in run.figures} - {step.number for step in run.steps}
    steps = [*(engine.step(run.conversation, number) for number in filter(None, earlier)), *run.steps]
    for step in steps if not run.is_live else ():
        if (review := step.review) and not step.is_outdated:
            what = "the labels" if review.kind == "labelled" else "the table"
            label = f"Review {wording.counted(review.doubt_count, 'doubtful cell') if review.doubts else what}"
            kind: Literal["primary", "secondary"] = "primary" if review.doubts else "secondary"
            if st.button(label, f"review-{run.id}-{step.number}", icon=":material/fact_check:", type=kind):
                open_drawer(Opened(run, step=step.number, memory={REVIEWED: step}))


def workings(step: Step) -> None:
    st.code(
        wording.instruction(step), "sql" if step.tool == "run_sql" else "python", line_numbers=True, wrap_lines=True
    )
    if step.template:
        st.caption("Its answer, whose fields in braces are code too:")
        st.code(step.template, language=None, wrap_lines=True)
    results.warn(step)


def _label(step: Step) -> str:
    if step.error and (at := step.progress):  # It was cut short, and Retry carries on from there.
        return f"{plain(step.title)} &nbsp; :gray-badge[Stopped at {at.done:,} of {at.total:,}]"
    marks = [f":gray[{step.seconds:.2f} s]"] if step.state == "ended" else []
    marks += [":blue-badge[Yours]"] * step.by_user + [":red-badge[Failed]"] * (step.error is not None)
    marks += [f":orange-badge[{wording.counted(len(step.warnings), 'warning')}]"] * bool(step.warnings)
    return " &nbsp; ".join([plain(step.title), *marks])


def _icon(run: Run, step: Step) -> str:
    if step.state != "ended":
        return "spinner" if run.is_live else ":material/stop_circle:"
    return ":material/error:" if step.error else ":material/warning:" if step.warnings else ":material/check_circle:"


def _about(step: Step) -> str:
    used = [f"{name} ({wording.counted(rows, 'row')})" for name, rows in step.tables_used.items()]
    facts = [step.query.stamp] if step.query else [f"used {', '.join(used)}"] if used else []
    return plain(" · ".join([f"Step {step.number}", step.tool, *facts]))


def _details(engine: Engine, run: Run, step: Step, key: str) -> None:
    workings(step)
    if step.error:
        st.error(plain(step.error), icon=":material/error:")
    with st.container(), explained():  # A result that cannot be fetched must not take the editor, and its text, away.
        results.outcome(engine, run, step, key)
        if step.tool == "extract_text" and step.pages:
            with st.container(width=360):
                show_page(engine, run.conversation, step.pages[0].file, step.pages[0].page)
    with st.container(horizontal=True, gap="xsmall"):
        for place, ref in enumerate([] if step.review else step.pages[:MOST_PAGE_BUTTONS]):
            page_button(engine, run, ref, f"{key}-page-{place}")
    if (step.code or step.tool in ("run_query", "run_sql")) and not run.is_live:
        _editor(engine, run, step, key)


def _editor(engine: Engine, run: Run, step: Step, key: str) -> None:
    if st.toggle("Edit the SQL" if step.tool == "run_sql" else "Edit the code", key=f"{key}-editing"):
        with st.form(f"{key}-editor", border=False):
            code = st.text_area("Code", wording.instruction(step), height="content", key=f"code-{key}")
            label = "Run in this step's place" if engine.reruns.can_mend(run) else "Run as a new step"
            if st.form_submit_button(label, type="primary", icon=":material/play_arrow:"):
                with explained():
                    engine.edit(run.conversation, step.number, code)
                    st.rerun()


def _ask_about_cost(engine: Engine, run: Run, step: Step) -> None:
    st.info(plain(step.cost), icon=":material/upload:")
    st.button(
        "Send it",
        f"approve-{run.id}-{step.number}",
        type="primary",
        on_click=engine.approve,
        args=(run.id, step.number),
    )


def _ask_approval(engine: Engine, run: Run, step: Step) -> None:
    st.warning(
        "Code cannot be confined where Footnote runs, so this could read any file there or reach the network. "
        "Read it first.",
        icon=":material/gpp_maybe:",
    )
    workings(step)
    with st.container(horizontal=True):
        for label, whole in (("Run this step", False), ("Run all steps in this conversation", True)):
            if st.button(label, key=f"approve-{run.id}-{step.number}-{whole}"):
                engine.approve(run.id, step.number, whole_conversation=whole)
