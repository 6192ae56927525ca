"""The two things that the model can be asked of a run on new files: to update a step, and to word the answer."""

import json
from collections.abc import Sequence
from typing import cast

from langchain_core.messages import AIMessage, HumanMessage

from agent.core.display.fences import without_closing_tags
from agent.core.errors import ModelError
from agent.core.records import Call
from agent.loop.history import turns_of
from agent.loop.session import ModelSession
from agent.tools import Workspace

UPDATE = """\
This {tool} call answered the question on earlier files:
{arguments}
On the new files it was stopped: {reason}
Send it again, mended for the new files. Derive from the data whatever was typed in. Keep the names of its variables, \
and the labels and shape of its result, so that old figures can be set beside new."""
REDRAFT = """\
Those steps have run again, on new files.{earlier} What moved since the last run:
{moved}
Answer the question for the new files, from the results above alone. Say in words what has changed, \
but quote no old figure: the user sees those beside the new ones."""
EARLIER = " The answer on the old files was:\n<old>\n{}\n</old>\n"
MOST_LINES = 60


def updated_call(workspace: Workspace, call: Call, reason: str) -> Call:
    request = UPDATE.format(tool=call.tool, arguments=json.dumps(call.input, ensure_ascii=False), reason=reason)
    reply = _ask(workspace, request, must_call=True)
    made = next((each for each in reply.tool_calls if each["name"] == call.tool), None)
    if made is None:
        raise ModelError("The model did not update the step. Try again, or change it yourself.")
    kept = {key: value for key, value in call.input.items() if key in ("purpose", "source", "answer")}
    return Call(tool=call.tool, input=kept | {key: value for key, value in made["args"].items() if value})


def redraft(workspace: Workspace, earlier: str | None, moved: Sequence[str]) -> str:
    """The new answer, with its citations."""
    old = EARLIER.format(without_closing_tags(earlier)) if earlier else ""
    request = REDRAFT.format(earlier=old, moved="\n".join(f"- {line}" for line in moved[:MOST_LINES] if line))
    if not (text := _ask(workspace, request, must_answer=True).text.strip()):
        raise ModelError("The model wrote no answer. Try again.")
    return text


def _ask(workspace: Workspace, request: str, **how: bool) -> AIMessage:
    model = cast(ModelSession, workspace.model())
    # Mistral's servers refuse a user's message straight after a tool's result.
    turn = [*turns_of(workspace, cites=model.cites)[-1], AIMessage("(Run again by the user.)"), HumanMessage(request)]
    return model.reply(turn, **how)
