"""An answer with its marks. A click on a figure opens its source."""

import streamlit as st

from agent.core.display.markup import ANSWER_CSS, describe, render_answer, tally, worst_state
from agent.core.records import Change, Run
from agent.engine import Engine
from agent.ui.opening import Opened, open_drawer
from agent.ui.tables import part
from agent.ui.text import plain

DRAFT_CSS = ".answer.draft { opacity: 0.62; font-style: italic; }"
# The HTML comes from `render_answer`, which escapes all that the model wrote.
SCRIPT = """
export default ({ data, parentElement, setTriggerValue }) => {
  const answer = parentElement.querySelector(".answer");
  answer.classList.toggle("draft", data.draft);
  if (answer.shown !== data.html) answer.innerHTML = answer.shown = data.html;  // else focus would be lost
  answer.onclick = (event) => {
    const mark = event.target.closest("a.figure");
    if (!mark) return;
    event.preventDefault();
    setTriggerValue("figure", Number(mark.dataset.figure));
    let wasOpen = false;  // The drawer cannot give focus back to something inside a shadow root.
    new MutationObserver((_, watcher) => {
      const isOpen = Boolean(document.querySelector("[role=dialog]"));
      if (wasOpen && !isOpen) { watcher.disconnect(); mark.focus(); }
      wasOpen = isOpen;
    }).observe(document.body, { childList: true, subtree: true });
  };
};
"""


def show(engine: Engine, run: Run) -> None:
    if text := run.draft if run.is_live else run.is_prose and run.answer:
        _prose(run, text)
    if run.changes:
        st.html(part("changes")(run.but(changes=_without_reasons_in_error(run))))
    flagged = [(n, each) for n, each in enumerate(run.figures, 1) if not each.traced]
    if (waiting := [f"[{n}]" for n, each in flagged if each.awaits_review and not each.page])[1:]:
        st.warning(plain(f"{' '.join(waiting)} Not checked: these may rest on doubtful cells."), icon=":material/help:")
        flagged = [(n, each) for n, each in flagged if f"[{n}]" not in waiting]
    if problems := [plain(f"[{n}] {describe(each)}") for n, each in flagged]:
        say = st.warning if worst_state(run.figures) == "unchecked" else st.error
        say("\n\n".join(problems), icon=":material/report:")
    for note in run.notes:
        st.caption(plain(note))


def tally_line(run: Run) -> None:
    if run.is_outdated:
        st.badge("Out of date", icon=":material/history:", color="orange")
    elif (state := worst_state(run.figures)) == "given":
        st.caption(tally(run.figures), width="content")
    elif state == "traced":
        st.badge(tally(run.figures), icon=":material/check:", color="green")
    else:
        st.badge(tally(run.figures), icon=":material/report:", color="orange" if state == "unchecked" else "red")


def _without_reasons_in_error(run: Run) -> list[Change]:
    """The run's changes. The error under them says why a step failed, so each of its figures need not."""
    told = {step.number for step in run.steps if step.error and step.error in (run.error or "")}
    return [
        each.but(problem=f"Step {each.step} failed.") if each.step in told and each.new is None else each
        for each in run.changes
    ]


def _prose(run: Run, text: str) -> None:
    component = st.components.v2.component(
        "answer", html='<div class="answer"></div>', css=ANSWER_CSS + DRAFT_CSS, js=SCRIPT
    )
    data = {"html": render_answer(text, [] if run.is_live else run.figures), "draft": run.is_live}
    clicked = component(key=f"answer-{run.id}", data=data, on_figure_change=lambda: None).get("figure")
    if isinstance(clicked, int) and 0 < clicked <= len(run.figures):
        open_drawer(Opened(run, run.figures[clicked - 1]))
