"""The questions and their answers. One function draws a run, live or saved."""

import json

import streamlit as st

from agent.engine import Engine
from agent.errors import NotFoundError
from agent.exports import wording
from agent.records import Run
from agent.ui import answers, connect, downloads, results, steps
from agent.ui.session import HERE, Session
from agent.ui.text import explained, plain

RUNS_AT_FIRST = 5
MORE_RUNS = 10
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
                st.fragment(_draw)(session.engine, run, is_last=run is runs[-1])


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
    _draw(engine, run, is_last=False)
    if not run.is_live:
        st.rerun()


def _draw(engine: Engine, run: Run, *, is_last: bool) -> None:
    with st.chat_message("user"):
        st.text(run.question)
    with st.chat_message("assistant", avatar=str(HERE / "icon.svg")), explained():
        if run.label:
            st.caption(f":material/info: {plain(run.label)}")
        with st.container():
            steps.timeline(engine, run)
        with st.container():
            results.highlights(engine, run)
        with st.container():
            answers.show(engine, run)
        with st.container(key=f"foot-{run.id}"):
            if run.is_live:
                _progress(engine, run)
            elif run.status == "done":
                _particulars(engine, run)
            else:
                _unanswered(engine, run, is_last)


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
        _what_was_sent(engine, run)


def _particulars(engine: Engine, run: Run) -> None:
    tokens = run.usage.input_tokens + run.usage.output_tokens
    facts = [run.model, tokens and wording.count(tokens, "token"), f"{run.seconds:.1f} s"]
    with st.container(horizontal=True, vertical_alignment="center"):
        if run.is_prose:
            answers.tally_line(run)
        st.caption(" · ".join(plain(fact) for fact in facts if fact), width="content")
        _what_was_sent(engine, run)
        downloads.export_menu(engine, run.conversation, run.id)


def _what_was_sent(engine: Engine, run: Run) -> None:
    if run.usage.model_calls and st.button("What was sent", key=f"sent-{run.id}", type="tertiary", size="small"):
        _requests(engine, run)


@st.dialog("What was sent to the model", width="large", position="right")
def _requests(engine: Engine, run: Run) -> None:
    requests = [json.loads(request) for request in engine.requests(run.id)]
    st.caption(f"{run.usage.input_tokens:,} tokens sent and {run.usage.output_tokens:,} received.")
    for number, request in enumerate(requests, 1):
        label = f"Request {number}, to {plain(request['model'])} on {plain(request['to'])}"
        with st.expander(label, expanded=number == len(requests)):
            for message in request["messages"]:
                calls = [
                    f"{call['function']['name']}({call['function']['arguments']})"
                    for call in message.get("tool_calls", [])
                ]
                st.caption(message["role"].capitalize())
                st.code("\n".join(filter(None, [message["content"], *calls])), language=None, wrap_lines=True)
            if "tools" in request:
                st.caption("Tools on offer")
                st.json(request["tools"], expanded=False)
