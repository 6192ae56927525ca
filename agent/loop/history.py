"""Earlier runs as messages, shortened to fit the model's context."""

import json
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from agent.loop.recorder import caveats
from agent.records import Run, Step

Turn = list[BaseMessage]

CHARACTERS_PER_TOKEN = 3  # Figures and code take more tokens than prose does.
MESSAGE_OVERHEAD = 60
SHORTENED_LENGTH = 300
CUT = "[Cut to fit the context.]"


def reply_to_call(call_id: str, step: Step) -> ToolMessage:
    kept = f"Kept as step_{step.number}.\n" if step.table and not step.is_outdated else ""
    return ToolMessage(kept + step.output, tool_call_id=call_id, artifact=caveats(step))


def turn_of(run: Run) -> Turn:
    """The question, each step that worked with its result, and the answer if the run is over."""
    turn: Turn = [HumanMessage(run.question)]
    for step in run.steps:
        if step.ok:
            call_id = f"step{step.number:05}"  # Mistral's servers insist on nine letters or digits.
            turn.append(AIMessage("", tool_calls=[{"id": call_id, "name": step.tool, "args": step.input}]))
            turn.append(reply_to_call(call_id, step))
    if not run.is_live:
        unanswered = "(Run by the user.)" if run.status == "done" else "(Not finished.)"
        turn.append(AIMessage(run.answer if run.is_prose and run.answer else unanswered))
    return turn


def fit(turns: Sequence[Turn], characters: int) -> Turn:
    """Shortens old output first, then leaves out whole old turns, so that no call is parted from its result."""
    *earlier, current = [list(turn) for turn in turns]
    excess = sum(map(size, turns)) - characters
    for turn in earlier:
        excess = _shorten(turn, excess)
    while excess > 0 and earlier:
        excess -= size(earlier.pop(0))
    _shorten(current, excess)
    return [message for turn in (*earlier, current) for message in turn]


def size(turn: Turn) -> int:
    return sum(MESSAGE_OVERHEAD + len(each.text) + len(json.dumps(getattr(each, "tool_calls", ""))) for each in turn)


def _shorten(turn: Turn, excess: int) -> int:
    for place, message in enumerate(turn):
        if excess > 0 and isinstance(message, ToolMessage):
            turn[place] = message.model_copy(update={"content": _cut(message.text, message.artifact or "", excess)})
            excess -= len(message.text) - len(turn[place].text)
    return excess


def _cut(output: str, ending: str, excess: int) -> str:
    """Keeps the error and warnings that end the output, and no half of a number, which would read as a whole one."""
    body = output.removesuffix(ending)
    if len(body) <= 2 * SHORTENED_LENGTH:
        return output
    kept = body[: max(SHORTENED_LENGTH, len(body) - excess - MESSAGE_OVERHEAD)]
    return f"{kept.rstrip('0123456789.,')}\n{CUT}\n{ending}".rstrip()
