"""The graph: the assistant calls tools until it or a step answers. An answer with untraced figures goes back once."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypedDict

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langsmith import tracing_context

from agent.core.errors import ModelError
from agent.core.records import Call, Figure, Step
from agent.footnotes import sentence_at
from agent.footnotes.citations import filled_answer, without_citations
from agent.loop.history import reply_to_call, turns_of
from agent.loop.recorder import Recorder
from agent.loop.session import ModelSession
from agent.tools.retyping import refusal_of_retyping

MOST_ROUNDS = 14
MOST_REPEATS = 2
MOST_CALLS_AT_ONCE = 30

MALFORMED = "The arguments are not a valid JSON object. Send the call again."
TOO_MANY = f"Error: Not run. Make at most {MOST_CALLS_AT_ONCE} calls at a time."
LAST_ROUND = "There are no more steps. Answer with what you have, and say what is missing."
REPAIR = """\
These figures in your answer do not match a result, a page or the profile:
{problems}
{remedies} Then give the whole answer again, without mentioning this check."""
REMEDIES = {
    True: "Correct each and cite its address or a formula, compute it with a tool, or drop it. "
    'Word a number that was given or chosen as such: "your", "a threshold of".',
    False: "Correct each from the results and put it beside its own label, compute it with a tool, or drop it.",
}
NOT_USED = "Your `answer` was not used{because}. Mend the code if need be, or write the answer now."
MOST_PROBLEMS = 40


@dataclass(frozen=True)
class Context:
    """What the nodes work with."""

    model: ModelSession
    recorder: Recorder
    trace: Callable[[str], list[Figure]]  # finds the sources of an answer's figures


class State(TypedDict):
    messages: Annotated[list[BaseMessage], operator.add]
    rounds: int
    repeats: int  # rounds in a row that made an earlier call again
    answer: str | None  # with its citations
    is_final: bool  # a step has given the answer
    figures: list[Figure]


def assistant(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    is_stuck = state["repeats"] >= MOST_REPEATS
    must_answer = is_stuck or state["rounds"] + 1 >= MOST_ROUNDS
    # Mistral's servers refuse a user's message straight after a tool's result.
    nudge = [AIMessage("(Out of steps.)"), HumanMessage(LAST_ROUND)] if must_answer else []
    try:
        reply = runtime.context.model.reply([*state["messages"], *nudge], must_answer=must_answer)
        if state["rounds"] == 0 and _is_a_guess(reply, runtime.context):
            reply = runtime.context.model.reply(state["messages"], must_call=True)
        if must_answer and _calls(reply):
            cause = "kept repeating the same step" if is_stuck else f"had no answer after {MOST_ROUNDS} rounds"
            raise ModelError(f"The model {cause}, so it was stopped; try a narrower question or another model.")
    except ModelError:
        if state["answer"] is None:
            raise
        reply = AIMessage(state["answer"])  # The repair failed. The first draft, marked, beats no answer.
    return {"messages": [reply], "rounds": state["rounds"] + 1}


def tools(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """Answers every call, however wrong, so that the next request is valid and the model can correct itself."""
    context, recorder, is_repeating = runtime.context, runtime.context.recorder, False
    calls, steps = _calls(state["messages"][-1]), list[Step]()
    for _, call, refusal in calls[:MOST_CALLS_AT_ONCE]:
        if same := _already_made(call, recorder.steps_in_force):
            is_repeating = True
            refusal = refusal or f"Step {same.number} made this very call. Use its result, or try something else."
        refusal = refusal or refusal_of_retyping(recorder.workspace, call)
        steps.append(recorder.take_step(call, refusal=refusal))
    results = [
        reply_to_call(call[0], step, cites=context.model.cites) for call, step in zip(calls, steps, strict=False)
    ]
    if len(steps) == len(calls) and steps[-1].wording:
        figures = context.trace(answer := filled_answer(steps[-1]))
        if (objection := _objection(answer, figures, steps)) is None:
            return {"answer": without_citations(answer), "figures": figures, "is_final": True}
        ending = f"\n{NOT_USED.format(because=objection)}"
        results[-1].content, results[-1].artifact = results[-1].text + ending, results[-1].artifact + ending
    results += [ToolMessage(TOO_MANY, tool_call_id=call_id) for call_id, *_ in calls[MOST_CALLS_AT_ONCE:]]
    return {"messages": results, "repeats": state["repeats"] + 1 if is_repeating else 0}


def footnotes(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    figures = runtime.context.trace(answer := state["messages"][-1].text)
    problems = [figure for figure in figures if not figure.traced]
    if not problems or state["answer"] is not None:
        return {"answer": answer, "figures": figures}
    runtime.context.recorder.save(caught=problems, draft="")
    repair = REPAIR.format(problems=_listed(answer, problems), remedies=REMEDIES[runtime.context.model.cites])
    return {"answer": answer, "figures": figures, "messages": [HumanMessage(repair)]}


def after_tools(state: State) -> Literal["assistant", "__end__"]:
    return "__end__" if state["is_final"] else "assistant"


def after_assistant(state: State) -> Literal["tools", "footnotes"]:
    return "tools" if _calls(state["messages"][-1]) else "footnotes"


def after_footnotes(state: State) -> Literal["assistant", "__end__"]:
    return "assistant" if isinstance(state["messages"][-1], HumanMessage) else "__end__"


def _objection(answer: str, figures: Sequence[Figure], steps: Sequence[Step]) -> str | None:
    """Why an answer that was filled in cannot stand, if it cannot."""
    if not all(step.ok and not step.warnings for step in steps):
        return ", since a step failed or warned"
    if problems := [figure for figure in figures if not figure.traced]:
        return f":\n{_listed(answer, problems)}\nSo it is not final"
    return None if answer else ", since it is empty"


def _listed(answer: str, problems: Sequence[Figure]) -> str:
    text = without_citations(answer)
    lines = (f"- {each.text}, in “{sentence_at(text, each):.300}”: {each.problem}" for each in problems[:MOST_PROBLEMS])
    return "\n".join(lines)


def _is_a_guess(reply: AIMessage, context: Context) -> bool:
    """Whether a model that is poor at calling tools made figures up when it had tables to compute them from."""
    has_tables = any(not file.is_document for file in context.recorder.workspace.files)
    if _calls(reply) or not (context.model.is_held_to_schema and has_tables):
        return False
    return not all(figure.traced for figure in context.trace(reply.text))


def _calls(reply: BaseMessage) -> list[tuple[str, Call, str | None]]:
    """Each call with its id and, if it cannot be run, the reason."""
    assert isinstance(reply, AIMessage)
    sound = [(each["id"] or "", Call(tool=each["name"], input=each["args"]), None) for each in reply.tool_calls]
    broken = [
        (each["id"] or "", Call(tool=each["name"] or "", input={"arguments": each["args"]}), MALFORMED)
        for each in reply.invalid_tool_calls
    ]
    return [*sound, *broken]


def _already_made(call: Call, steps: Sequence[Step]) -> Step | None:
    """The step that made this same call. One that failed stops counting once a later step has worked."""
    wanted = call.tool, {**call.input, "purpose": ""}
    last_success = max((step.number for step in steps if step.ok), default=0)
    standing = (step for step in steps if step.ok or step.number > last_success)
    return next((step for step in standing if (step.tool, {**step.input, "purpose": ""}) == wanted), None)


graph = (
    StateGraph(State, context_schema=Context)
    .add_node(assistant)
    .add_node(tools)
    .add_node(footnotes)
    .add_edge(START, "assistant")
    .add_conditional_edges("assistant", after_assistant)
    .add_conditional_edges("tools", after_tools)
    .add_conditional_edges("footnotes", after_footnotes)
    .compile()
)


def answer_question(context: Context) -> tuple[str, list[Figure]]:
    """The answer, with any citations still in it, and its figures."""
    turn = turns_of(context.recorder.workspace, cites=context.model.cites)[-1]
    start = State(messages=turn, rounds=0, repeats=0, answer=None, is_final=False, figures=[])
    with tracing_context(enabled=False):  # LANGSMITH_TRACING, set for some other program, would upload the run.
        end = graph.invoke(start, context=context)
    return end["answer"], end["figures"]
