"""The graph: the assistant calls tools until it answers, and an answer with untraced figures goes back once."""

import operator
from typing import Annotated, Any, Literal, TypedDict

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langsmith import tracing_context

from agent.errors import ModelError
from agent.loop.briefing import Briefing
from agent.loop.history import reply_to_call, turn_of
from agent.loop.sources import trace_answer
from agent.records import Call, Figure

MOST_ROUNDS = 14
MOST_REPEATS = 2
MOST_CALLS_AT_ONCE = 30

LAST_ROUND = "There are no more steps. Answer with what you have, and say what is missing."
REPAIR = """\
These figures in your answer do not match a result, a page or the profile:
{problems}
Correct each from the results, compute it with a tool, or drop it. Then give the whole answer again, \
without mentioning this check."""


class State(TypedDict):
    messages: Annotated[list[BaseMessage], operator.add]
    rounds: int
    repeats: int
    answer: str | None
    figures: list[Figure]


def assistant(state: State, runtime: Runtime[Briefing]) -> dict[str, Any]:
    is_stuck = state["repeats"] >= MOST_REPEATS
    must_answer = is_stuck or state["rounds"] + 1 >= MOST_ROUNDS
    nudge = [HumanMessage(LAST_ROUND)] if must_answer else []
    try:
        reply = runtime.context.reply([*state["messages"], *nudge], must_answer=must_answer)
        if must_answer and _has_calls(reply):
            cause = "kept repeating the same step" if is_stuck else f"had no answer after {MOST_ROUNDS} rounds"
            raise ModelError(f"The model {cause}, so it was stopped; try a narrower question or another model.")
    except ModelError:
        if state["answer"] is None:
            raise
        reply = AIMessage(state["answer"])  # The repair failed. The first draft, marked, beats no answer.
    return {"messages": [reply], "rounds": state["rounds"] + 1}


def tools(state: State, runtime: Runtime[Briefing]) -> dict[str, Any]:
    """Answers every call, however wrong, so that the next request is valid and the model can correct itself."""
    recorder, reply, repeats, results = runtime.context.recorder, state["messages"][-1], state["repeats"], []
    assert isinstance(reply, AIMessage)
    for place, made in enumerate(reply.tool_calls):
        call, refusal = Call(tool=made["name"], input=made["args"]), None
        if same := next(
            (step for step in recorder.run.steps if (step.tool, step.input) == (call.tool, call.input)), None
        ):
            repeats += 1
            refusal = f"Step {same.number} made this very call. Use its result, or try something else."
        elif place >= MOST_CALLS_AT_ONCE:
            refusal = f"Only {MOST_CALLS_AT_ONCE} calls are run at a time."
        results.append(reply_to_call(made["id"] or "", recorder.take_step(call, refusal=refusal)))
    for broken in reply.invalid_tool_calls:
        call = Call(tool=broken["name"] or "", input={"arguments": broken["args"]})
        step = recorder.take_step(call, refusal="The arguments are not a valid JSON object. Send the call again.")
        results.append(reply_to_call(broken["id"] or "", step))
    return {"messages": results, "repeats": repeats}


def footnotes(state: State, runtime: Runtime[Briefing]) -> dict[str, Any]:
    briefing, answer = runtime.context, state["messages"][-1].text
    figures = trace_answer(answer, briefing.recorder.workspace, briefing.pages, briefing.instructions)
    problems = [figure for figure in figures if not figure.traced]
    if not problems or state["answer"] is not None:
        return {"answer": answer, "figures": figures}
    briefing.recorder.save(caught=problems, draft="")
    listed = "\n".join(f"- {figure.text}: {figure.problem}" for figure in problems[:40])
    return {"answer": answer, "figures": figures, "messages": [HumanMessage(REPAIR.format(problems=listed))]}


def after_assistant(state: State) -> Literal["tools", "footnotes"]:
    return "tools" if _has_calls(state["messages"][-1]) else "footnotes"


def after_footnotes(state: State) -> Literal["assistant", "__end__"]:
    return "assistant" if isinstance(state["messages"][-1], HumanMessage) else "__end__"


def _has_calls(reply: BaseMessage) -> bool:
    return isinstance(reply, AIMessage) and bool(reply.tool_calls or reply.invalid_tool_calls)


graph = (
    StateGraph(State, context_schema=Briefing)
    .add_node(assistant)
    .add_node(tools)
    .add_node(footnotes)
    .add_edge(START, "assistant")
    .add_conditional_edges("assistant", after_assistant)
    .add_edge("tools", "assistant")
    .add_conditional_edges("footnotes", after_footnotes)
    .compile()
)


def answer_question(briefing: Briefing) -> tuple[str, list[Figure]]:
    start = State(messages=turn_of(briefing.recorder.run), rounds=0, repeats=0, answer=None, figures=[])
    with tracing_context(enabled=False):  # LANGSMITH_TRACING, set for some other program, would upload the run.
        end = graph.invoke(start, context=briefing)
    return end["answer"], end["figures"]
