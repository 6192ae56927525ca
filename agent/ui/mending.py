"""What can be done under a run on new files: mend a step that was stopped, or have the answer worded."""

import streamlit as st

from agent.core.display import wording
from agent.core.records import Run, Step
from agent.engine import Engine
from agent.ui.rerun import setting_fields
from agent.ui.text import plain


def show(engine: Engine, run: Run) -> None:
    if not engine.reruns.can_mend(run):
        return
    stopped = [step for step in run.steps if not step.ok and step.tool in ("run_query", "run_sql")]
    if stopped and run.status == "failed":
        with st.container(border=True, gap="small"):
            _mend(engine, run, stopped[0])
    elif run.status == "done" and run.changes and not run.is_prose and engine.connection():
        about = "One call to the model, which is told what moved"
        if st.button("Write the answer", f"redraft-{run.id}", icon=":material/edit_note:", size="small", help=about):
            engine.reruns.redraft(run)
            st.rerun()


def _mend(engine: Engine, run: Run, step: Step) -> None:
    key = f"mend-{run.id}-{run.version}"
    st.markdown(f"**Mend step {step.number}**, {plain(step.title)}")
    if settings := [each for each in engine.reruns.settings(run) if step.number in each.steps]:
        with st.form(f"{key}-settings", border=False):
            given = setting_fields(settings, key)
            if st.form_submit_button("Run with these settings", type="primary"):
                engine.reruns.change_settings(run, given or {each.name: each.value for each in settings})
                st.rerun()
    if engine.connection() and st.button("Have the model update the step", f"{key}-model", icon=":material/build:"):
        engine.reruns.update_by_model(run, step.number)
        st.rerun()
    with st.expander("Change the code", type="compact"), st.form(f"{key}-code", border=False):
        code = st.text_area("Code", wording.instruction(step), height="content", key=f"code-{key}")
        st.caption("If it is right as it stands, run it unchanged.")
        if st.form_submit_button("Run this code", icon=":material/play_arrow:"):
            engine.edit(run.conversation, step.number, code)
            st.rerun()
