"""Earlier runs as messages, shortened to fit the model's context."""

import json
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from agent.records import Run, Step

Turn = list[BaseMessage]

CHARACTERS_PER_TOKEN = 3  # Figures and code take more tokens than prose does.
MESSAGE_OVERHEAD = 60
SHORTENED_LENGTH = 300


def reply_to_call(call_id: str, step: Step) -> ToolMessage:
    kept = f"Kept as step_{step.number}.\n" if step.table else ""
    return ToolMessage(kept + step.output, tool_call_id=call_id)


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


def fit(turns: Sequence[Turn], tokens: int, fixed_characters: int) -> list[BaseMessage]:
    """Shortens old output first, then leaves out whole old turns, so that no call is parted from its result."""
    *earlier, current = [list(turn) for turn in turns]
    excess = sum(map(_size, [*earlier, current])) + fixed_characters - tokens * CHARACTERS_PER_TOKEN
    for turn in earlier:
        excess = _shorten(turn, excess)
    while excess > 0 and earlier:
        excess -= _size(earlier.pop(0))
    _shorten(current, excess)
    return [message for turn in (*earlier, current) for message in turn]


def _shorten(turn: Turn, excess: int) -> int:
    for place, message in enumerate(turn):
        if excess > 0 and isinstance(message, ToolMessage) and len(message.text) > 2 * SHORTENED_LENGTH:
            kept = message.text[: max(SHORTENED_LENGTH, len(message.text) - excess - MESSAGE_OVERHEAD)]
            turn[place] = ToolMessage(f"{kept}\n[Cut to fit the context.]", tool_call_id=message.tool_call_id)
            excess -= len(message.text) - len(turn[place].text)
    return excess


def _size(turn: Turn) -> int:
    return sum(MESSAGE_OVERHEAD + len(each.text) + len(json.dumps(getattr(each, "tool_calls", ""))) for each in turn)
