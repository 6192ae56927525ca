"""Earlier runs as messages, shortened to fit the model's context."""

import json
from collections.abc import Sequence
from functools import partial
from itertools import chain

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from agent.core.records import Run, Step
from agent.loop.addresses import addressed
from agent.loop.recorder import caveats
from agent.loop.tokens import count_tokens, within
from agent.tools import Workspace

Turn = list[BaseMessage]

MESSAGE_TOKENS = 8  # what a chat template writes around a message
CALL_TOKENS = 20
SHORTENED_LENGTH = 300
MOST_NAMED = 30  # files
CUT = "[Cut to fit the context.]"


def reply_to_call(call_id: str, step: Step, *, cites: bool) -> ToolMessage:
    kept = f"Kept as {', '.join(step.tables)}.\n" if step.tables and not step.is_outdated else ""
    return ToolMessage(kept + (addressed(step) if cites else step.output), tool_call_id=call_id, artifact=caveats(step))


def turns_of(workspace: Workspace, *, cites: bool) -> list[Turn]:
    """A turn for each run. A question that brought new files into the conversation names them."""
    turns, known = [], None
    for run in workspace.runs:
        shown = run.files_shown
        new = [file.name for file in workspace.files if shown and known is not None and file.id in set(shown) - known]
        note = f"\n\n(Added with this question: {', '.join(map(repr, new[:MOST_NAMED]))})" if new else ""
        turns.append(_turn_of(run, run.question + note, cites))
        known = known if shown is None else set(shown)
    return turns


def _turn_of(run: Run, question: str, cites: bool) -> Turn:
    """The question, each step that worked with its result, and the answer if the run is over."""
    turn: Turn = [HumanMessage(question)]
    for step in run.steps:
        if step.ok:
            call_id = f"step{step.number:05}"  # Mistral's servers insist on nine letters or digits.
            turn.append(AIMessage("", tool_calls=[{"id": call_id, "name": step.tool, "args": step.input}]))
            turn.append(reply_to_call(call_id, step, cites=cites))
    if not run.is_live:
        unanswered = "(Run by the user.)" if run.status == "done" else "(Not finished.)"
        turn.append(AIMessage((run.cited_answer or run.answer) if run.is_prose and run.answer else unanswered))
    return turn


def fit(turns: Sequence[Turn], tokens: int) -> Turn:
    """Shortens old output, then leaves out old turns, then does the same to the steps of the last turn.

    No call is parted from its result. The last question and the newest step stay, even if they do not fit.
    """
    *earlier, (question, *steps) = turns
    # A turn that could never fit would take all those before it along.
    earlier = [turn for turn in earlier if size([*map(_shortest, turn), question]) <= tokens]
    excess = sum(map(size, [*earlier, turns[-1]])) - tokens
    earlier, excess = _reduce(earlier, excess, keep=0)
    rounds, _ = _reduce(_rounds(steps), excess, keep=1)
    return [*chain(*earlier), question, *chain(*rounds)]


def size(turn: Turn) -> int:
    """The messages' size in tokens."""
    return sum(map(_size_of, turn))


def _size_of(message: BaseMessage) -> int:
    calls = [
        json.dumps([call["name"], call["args"]], ensure_ascii=False) for call in getattr(message, "tool_calls", [])
    ]
    reasoning = message.additional_kwargs.get("reasoning_content", "")
    return MESSAGE_TOKENS + CALL_TOKENS * len(calls) + count_tokens("".join([message.text, reasoning, *calls]))


def _rounds(messages: Turn) -> list[Turn]:
    """Each reply of the model with what answered it."""
    rounds: list[Turn] = []
    for message in messages:
        if isinstance(message, AIMessage) or not rounds:
            rounds.append([])
        rounds[-1].append(message)
    return rounds


def _reduce(parts: Sequence[Turn], excess: int, *, keep: int) -> tuple[list[Turn], int]:
    """Shortens parts, then drops the oldest but never the last `keep`. Gives them and the excess that is left."""
    old, kept = [list(part) for part in parts[: len(parts) - keep]], [list(part) for part in parts[len(parts) - keep :]]
    for part in old:
        excess = _shorten(part, excess)
    could_give = sum(size(part) - size([*map(_shortest, part)]) for part in kept)
    while excess > could_give and old:
        excess -= size(old.pop(0))
    for part in kept:
        excess = _shorten(part, excess)
    return old + kept, excess


def _shorten(turn: Turn, excess: int) -> int:
    for place, message in enumerate(turn):
        if excess > 0:
            turn[place] = _shortened(message, count_tokens(message.text) - excess)
            excess -= _size_of(message) - _size_of(turn[place])
    return excess


def _shortest(message: BaseMessage) -> BaseMessage:
    return _shortened(message, 0)


def _shortened(message: BaseMessage, tokens: int) -> BaseMessage:
    if not isinstance(message, ToolMessage):
        return message
    output = within(tokens, partial(_cut, message.text, message.artifact or ""), len(message.text))
    return message.model_copy(update={"content": output})


def _cut(output: str, ending: str, characters: int) -> str:
    """Shortens a step's output, keeping its closing error and warnings, and never half of a number."""
    body = output.removesuffix(ending)
    if len(body) <= max(2 * SHORTENED_LENGTH, characters):
        return output
    kept = body[: max(SHORTENED_LENGTH, characters)]
    return f"{kept.rstrip('0123456789.,')}\n{CUT}\n{ending}".rstrip()
