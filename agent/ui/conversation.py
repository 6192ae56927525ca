"""The questions and their answers. One function draws a run, live or saved."""

import time
from collections.abc import Iterator
from itertools import count

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from agent.core.display import wording
from agent.core.errors import NotFoundError, SetupError
from agent.core.records import Run
from agent.engine import Engine
from agent.ui import answers, cards, connect, downloads, drawer, mending, results, sent, steps
from agent.ui.session import HERE, Session
from agent.ui.text import explained, plain

RUNS_AT_FIRST = 5
MOST_RUNS = 8
MORE_RUNS = 10
SCROLL_TO_END = 'document.querySelector(".stMain")?.scrollTo(0, 1e9)'
POLL_SECONDS = 0.1
WAIT_SECONDS = 0.4  # for news, within a poll; a click waits this long at most
DRAFT_WAIT_SECONDS = 0.1
SENDING_SECONDS = 0.06  # lets the answer reach the screen before the whole page is redrawn


def recent_runs(session: Session) -> list[Run]:
    """The latest few runs, so that a long conversation costs no more to redraw than a short one."""
    most = MOST_RUNS + session.earlier_shown
    return session.engine.runs(session.conversation, most + 1) if session.conversation else []


def show(session: Session, runs: list[Run]) -> None:
    top = _top(session, runs)
    with st.container(key="drawer"):
        drawer.show(session.engine, session.conversation)
    with st.container():
        if top:
            st.button(
                "Show earlier answers", icon=":material/expand_less:", type="tertiary", on_click=_more, args=[session]
            )
    files = session.files()
    for before, run in list(zip([None, *runs], runs, strict=False))[top:]:
        attached = cards.attached(files, run, before)
        with st.container(key=f"run-{run.id}"):
            if run.is_live:
                st.fragment(_follow, run_every=POLL_SECONDS)(session.engine, run, attached, count())
            else:
                st.fragment(_finished)(session.engine, run, attached, is_last=run is runs[-1])
    # The text changes with each new question, so the script runs once for each.
    st.html(f"<script>/* {runs[-1].id} */ {SCROLL_TO_END}</script>", unsafe_allow_javascript=True)


def _top(session: Session, runs: list[Run]) -> int:
    """The index of the first run to draw. It changes seldom, since a browser rebuilds whatever moves."""
    ids = [run.id for run in runs]
    if session.top_run not in ids[-MOST_RUNS - session.earlier_shown :]:
        session.top_run = ids[-RUNS_AT_FIRST - session.earlier_shown :][0]
    return ids.index(session.top_run)


def _more(session: Session) -> None:
    session.earlier_shown += MORE_RUNS
    session.top_run = None


def _follow(engine: Engine, run: Run, attached: str, polls: Iterator[int]) -> None:
    """Draws a live run and then waits. Streamlit drops what it has not yet sent when the next poll begins."""
    is_poll = next(polls) > 0  # The first call is part of drawing the page, which must not wait.
    try:
        with _draw(engine, run := engine.run(run.id), attached):
            if run.is_live:
                _progress(engine, run)
        if not run.is_live:
            time.sleep(SENDING_SECONDS)
            st.rerun()  # ends the polling
        if is_poll:
            _await_news(engine, run)
    except NotFoundError:  # deleted in another tab
        st.rerun()
    except SetupError:
        if is_poll:
            st.rerun()  # The page waits out an outage, with the answer so far still on it.
        raise


def _await_news(engine: Engine, run: Run) -> None:
    """Returns when a step or the run ends, or else in a moment. Each redraw costs the browser dearly."""

    def stage(run: Run) -> object:
        return run.is_live, sum(step.state == "ended" for step in run.steps)

    seen, deadline = stage(run), time.monotonic() + (DRAFT_WAIT_SECONDS if run.draft else WAIT_SECONDS)
    while stage(run) == seen and (left := deadline - time.monotonic()) > 0:
        run = engine.watch(run, left)


def _finished(engine: Engine, run: Run, attached: str, *, is_last: bool) -> None:
    with _draw(engine, run, attached), explained():
        if run.status != "done":
            (st.error if run.status == "failed" else st.info)(plain(run.error))
        if run.kind == "rerun":
            with st.container(), explained():
                mending.show(engine, run)
        if run.status == "done":
            _particulars(engine, run)
        else:
            _ways_to_go_on(engine, run, is_last)


def _draw(engine: Engine, run: Run, attached: str) -> DeltaGenerator:
    """Draws a run, and gives the place under it. Each part has a container, so that none moves."""
    with st.chat_message("user"), st.container(gap="xxsmall"):
        st.text(run.question)
        if attached:
            st.caption(attached)
    with st.chat_message("assistant", avatar=str(HERE / "icon.svg")):
        if run.label:
            st.caption(f":material/info: {plain(run.label)}")
        for show_part in (steps.timeline, results.highlights, answers.show, steps.review_buttons):
            with st.container(), explained():
                show_part(engine, run)
        with st.container():
            downloads.offer_write_up(run)
        return st.container(key=f"foot-{run.id}")


def _progress(engine: Engine, run: Run) -> None:
    if run.status == "queued":
        doing = engine.why_waiting(run.id)
    elif run.steps and run.steps[-1].state != "ended":
        doing = "Waiting for your approval" if run.steps[-1].state == "waiting" else "Running a step"
    elif run.caught:
        doing = f"Sent back to the model, to mend {wording.counted(len(run.caught), 'figure')}"
    else:
        doing = "Draft: its figures are not checked yet" if run.draft else "Working"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Stop", icon=":material/stop:", key=f"stop-{run.id}", size="small", on_click=engine.stop, args=[run.id]
        )
        st.caption(f":shimmer[{doing}]")


def _ways_to_go_on(engine: Engine, run: Run, is_last: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Retry", icon=":material/refresh:", key=f"retry-{run.id}"):
            engine.retry(run.id)
            st.rerun()
        if is_last and run.kind == "question" and engine.connection() is None:
            connect.button(engine)
        sent.button(engine, run)


def _particulars(engine: Engine, run: Run) -> None:
    tokens = run.usage.input_tokens + run.usage.output_tokens
    facts = [run.model, tokens and wording.counted(tokens, "token"), f"{run.seconds:.1f} s"]
    with st.container(horizontal=True, vertical_alignment="center"):
        if run.is_prose:
            answers.tally_line(run)
        st.caption(" · ".join(plain(fact) for fact in facts if fact), width="content")
        can_ask_again = run.is_outdated and (run.kind == "question" or run.question.startswith("/"))
        if can_ask_again and st.button("Ask again", f"again-{run.id}", icon=":material/refresh:", size="small"):
            engine.ask(run.conversation, run.question, attended=True)
            st.rerun()
        sent.button(engine, run)
        downloads.export_menu(engine, run.conversation, run.id)
