"""The Settings page: the model, sources, standing instructions, protection, and how a question is answered."""

import streamlit as st

from agent.engine import Engine
from agent.engine.doctor import check_sandbox
from agent.ui import connect, sidebar, sources
from agent.ui.session import open_page
from agent.ui.text import explained

GLOSSARY = "Write for a finance director. “Net sales” is revenue less returns. Our year starts in April."


def drawing(engine: Engine) -> str:
    edges = [f"{source} {'-.->' if is_choice else '-->'} {to}" for source, to, is_choice in engine.graph_edges()]
    return "\n".join(["flowchart LR", "__start__([question])", "__end__([answer])", *edges])


session = open_page("Settings")
engine = session.engine
sidebar.show(session)
st.title("Settings", anchor=False)

st.header("Model", anchor=False)
with st.container(), explained():
    connect.panel(engine)

st.header("Sources", anchor=False)
with st.container(), explained():
    sources.panel(engine)

st.header("Instructions", anchor=False)
with st.form("instructions", border=False):
    instructions = st.text_area(
        "A persona or a house glossary, given to the model with every question",
        engine.instructions(),
        key="glossary",  # With max_chars, the browser would throw a longer paste away without a word.
        placeholder=GLOSSARY,
    )
    if st.form_submit_button("Save instructions"):
        with explained():
            engine.set_instructions(instructions)
            st.toast("Saved", icon=":material/check:")

st.header("Protection", anchor=False)
connect.show_checks([check_sandbox(engine)])

st.header("How a question is answered", anchor=False)
st.caption("The assistant calls tools until it can answer. An answer with an untraced figure is sent back once.")
st.mermaid_chart(drawing(engine), alt="The assistant calls tools in a loop, and its answer passes through footnotes.")
