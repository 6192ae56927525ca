"""The questions and their answers. One function draws a run, live or saved."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from agent.engine import Engine
from agent.errors import NotFoundError
from agent.exports import wording
from agent.records import Run
from agent.ui import answers, connect, downloads, results, sent, steps
from agent.ui.session import HERE, Session
from agent.ui.text import explained, plain

RUNS_AT_FIRST = 5
MORE_RUNS = 10
SCROLL_TO_END = 'document.querySelector(".stMain")?.scrollTo(0, 1e9)'
POLL_SECONDS = 0.1
WAIT_SECONDS = 0.25  # for a change, within a poll; a click waits this long at most


def recent_runs(session: Session) -> list[Run]:
    """One more than are drawn, if there are more. So a long conversation costs no more to redraw than a short one."""
    return session.engine.runs(session.conversation, _most(session) + 1) if session.conversation else []


def show(session: Session, runs: list[Run]) -> None:
    if len(runs) > _most(session):
        runs = runs[1:]
        st.button(
            "Show earlier answers", icon=":material/expand_less:", type="tertiary", on_click=_more, args=[session]
        )
    for run in runs:
        with st.container(key=f"run-{run.id}"):
            if run.is_live:
                st.fragment(_follow, run_every=POLL_SECONDS)(session.engine, [run])
            else:
                st.fragment(_finished)(session.engine, run, is_last=run is runs[-1])
    # The text changes with each new question, so the script runs once for each.
    st.html(f"<script>/* {runs[-1].id} */ {SCROLL_TO_END}</script>", unsafe_allow_javascript=True)


def _most(session: Session) -> int:
    return RUNS_AT_FIRST + session.earlier_shown


def _more(session: Session) -> None:
    session.earlier_shown += MORE_RUNS


def _follow(engine: Engine, latest: list[Run]) -> None:
    """Streamlit calls this again with the same list, which so carries the last snapshot from poll to poll."""
    is_first = len(latest) == 1
    try:
        run = latest[-1] if is_first else engine.watch(latest[-1], WAIT_SECONDS)
    except NotFoundError:  # deleted in another tab
        st.rerun()
    latest[1:] = [run]
    with _draw(engine, run):
        if not run.is_live:
            st.rerun()  # ends the polling
        _progress(engine, run)


def _finished(engine: Engine, run: Run, *, is_last: bool) -> None:
    with _draw(engine, run), explained():
        if run.status == "done":
            _particulars(engine, run)
        else:
            _unanswered(engine, run, is_last)


def _draw(engine: Engine, run: Run) -> DeltaGenerator:
    """Gives the place under the answer. Each part has a container, so that none moves when another appears."""
    with st.chat_message("user"):
        st.text(run.question)
    with st.chat_message("assistant", avatar=str(HERE / "icon.svg")):
        if run.label:
            st.caption(f":material/info: {plain(run.label)}")
        for show_part in (steps.timeline, results.highlights, answers.show):
            with st.container(), explained():
                show_part(engine, run)
        return st.container(key=f"foot-{run.id}")


def _progress(engine: Engine, run: Run) -> None:
    if run.status == "queued":
        doing = f"Waiting for a turn: number {engine.place_in_queue(run.id)} in the queue"
    elif run.steps and run.steps[-1].state != "ended":
        doing = "Waiting for your approval" if run.steps[-1].state == "waiting" else "Running a step"
    elif run.caught:
        doing = f"Sent back to the model, to mend {wording.count(len(run.caught), 'figure')}"
    else:
        doing = "Draft: its figures are not checked yet" if run.draft else "Working"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Stop", icon=":material/stop:", key=f"stop-{run.id}", size="small", on_click=engine.stop, args=[run.id]
        )
        st.caption(f":shimmer[{doing}]")


def _unanswered(engine: Engine, run: Run, is_last: bool) -> None:
    say = st.error if run.status == "failed" else st.info
    say(plain(wording.why_unanswered(run)))
    with st.container(horizontal=True, vertical_alignment="center"):
        if is_last and st.button("Retry", icon=":material/refresh:", key=f"retry-{run.id}"):
            engine.retry(run.id)
            st.rerun()
        if is_last and run.kind == "question" and engine.connection() is None:
            connect.button(engine)
        sent.button(engine, run)


def _particulars(engine: Engine, run: Run) -> None:
    tokens = run.usage.input_tokens + run.usage.output_tokens
    facts = [run.model, tokens and wording.count(tokens, "token"), f"{run.seconds:.1f} s"]
    with st.container(horizontal=True, vertical_alignment="center"):
        if run.is_prose:
            answers.tally_line(run)
        st.caption(" · ".join(plain(fact) for fact in facts if fact), width="content")
        sent.button(engine, run)
        downloads.export_menu(engine, run.conversation, run.id)
