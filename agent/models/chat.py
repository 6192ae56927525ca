"""Asks the model for a reply, or to look at a picture. A model that fails to call its tools is held to a schema."""

import base64
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.messages.ai import add_usage

from agent.core.callbacks import ignore
from agent.core.errors import ModelError
from agent.core.stopping import Stopped, never
from agent.models import schema_calls
from agent.models.connection import Connection
from agent.models.deltas import Json
from agent.models.errors import CannotCallToolsError
from agent.models.failures import cannot_call_tools, cannot_see
from agent.models.reply_builder import writes_a_call
from agent.models.request import Request
from agent.models.traits import traits_of

OnRequest = Callable[[Sequence[BaseMessage], Json], None]

_CODE = re.compile(r"```|\b(?:df|pd|px)[.\[]|\w\[['\"].+?['\"]\]\.\w+\(|\.groupby\(")
_MAY_SHOW_CODE = SystemMessage("Answer with code only if the user asked to see code. It then needs no result.")


class Model:
    """A language model behind a connection. `seconds` is the longest silence that is waited out."""

    def __init__(self, connection: Connection, seconds: float) -> None:
        self.connection = connection
        self.seconds = seconds
        self._traits = traits_of(connection)

    @property
    def needs_schema(self) -> bool:
        """Whether its replies are held to a schema from the start, as it has missed more calls than it made."""
        return self._traits.missed_calls > 0

    def reply(
        self,
        messages: Sequence[BaseMessage],
        tools: Sequence[Json],
        *,
        must_answer: bool = False,
        must_call: bool = False,
        on_request: OnRequest = ignore,
        on_text: Callable[[str], None] = ignore,
        stopped: Stopped = never,
    ) -> AIMessage:
        """The model's next message, which holds an answer or calls of `tools`.

        `on_request` gets each request's messages and options. `on_text` gets the whole text so far, which starts afresh
        after a retry. `must_answer` forbids calls, and `must_call` answers, but a stubborn model may still give one.
        """
        offered: list[Json] = [tool if "function" in tool else {"type": "function", "function": tool} for tool in tools]
        names = [tool["function"]["name"] for tool in offered]
        request = Request(self.connection, self.seconds, messages, on_text, stopped, names)
        prompt = _Prompt(request, offered, must_answer, must_call, on_request)
        if not offered:
            return prompt.send({})
        if self.needs_schema:
            return prompt.send_with_schema()
        try:
            reply = prompt.send_with_tools()
        except CannotCallToolsError:
            reply = prompt.send_with_schema()
            self._traits.missed_calls += 1
            return reply
        if _has_calls(reply):
            self._traits.missed_calls -= 1
        elif must_call:
            return self._ask_again(prompt, reply, tolerated=CannotCallToolsError)
        elif not must_answer and isinstance(messages[-1], HumanMessage) and _CODE.search(reply.text):
            # Code that was not run. Only the model can say whether the user asked to see it.
            return self._ask_again(prompt, reply, _MAY_SHOW_CODE, tolerated=ModelError)
        return reply

    def _ask_again(
        self, prompt: "_Prompt", first: AIMessage, *extra: BaseMessage, tolerated: type[ModelError]
    ) -> AIMessage:
        """Asks under the schema. The first reply stands, and counts as no miss, unless the model now makes a call."""
        try:
            second = prompt.send_with_schema(*extra)
        except tolerated:
            return first
        self._traits.missed_calls += _has_calls(second)
        kept = second if _has_calls(second) else first
        return kept.model_copy(update={"usage_metadata": add_usage(first.usage_metadata, second.usage_metadata)})

    def look(self, jpeg: bytes, prompt: str, *, stopped: Stopped = never) -> AIMessage:
        """The vision model's reply to a prompt about a picture."""
        return self.ask("", prompt, [jpeg], stopped=stopped)

    def ask(
        self, instructions: str, prompt: str, jpegs: Sequence[bytes] = (), *, stopped: Stopped = never
    ) -> AIMessage:
        """The reply to one prompt, with no tools and no history. With pictures, it is the vision model's."""
        to, message = self.connection, HumanMessage(prompt)
        if jpegs:
            if not to.can_see:
                raise cannot_see(to.vision_model, "it is a text model").error
            urls = (f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" for jpeg in jpegs)
            images: list[str | Json] = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
            to, message = to.but(model=to.vision_model), HumanMessage([*images, {"type": "text", "text": prompt}])
        messages = [SystemMessage(instructions), message] if instructions else [message]
        return Request(to, self.seconds, messages, ignore, stopped, has_image=bool(jpegs)).send({})


@dataclass
class _Prompt:
    """All that is sent for one reply, with the tools either offered natively or described by a JSON schema."""

    request: Request
    tools: Sequence[Json]
    must_answer: bool
    must_call: bool
    on_request: OnRequest

    def send(self, options: Json, **changes: Any) -> AIMessage:
        request = replace(self.request, **changes)
        self.on_request(request.messages, options)
        return request.send(options)

    def send_with_tools(self) -> AIMessage:
        if not self.must_answer:
            return self.send({"tools": self.tools})
        # The tools stay, so that the cached start of the prompt does; but some servers ignore `tool_choice`.
        reply = self.send({"tools": self.tools, "tool_choice": "none"})
        return self.send({}) if _has_calls(reply) else reply

    def send_with_schema(self, *extra: BaseMessage) -> AIMessage:
        def show(text: str) -> None:
            self.request.on_text(schema_calls.answer_so_far(text))

        messages = schema_calls.plain_messages([*self.request.messages, *extra], self.tools)
        form = schema_calls.response_format([] if self.must_answer else self.tools, may_answer=not self.must_call)
        show("")
        reply = self.send({"response_format": form}, messages=messages, on_text=show, tool_names=())
        if read := schema_calls.read_reply(reply):
            return read
        if reply.text.startswith("{") or writes_a_call(reply.text, self.request.tool_names):
            raise cannot_call_tools(self.request.connection.model, "nor did it keep to a JSON schema").error
        return reply  # its server ignored the schema, and it answered in prose


def _has_calls(reply: AIMessage) -> bool:
    return bool(reply.tool_calls or reply.invalid_tool_calls)
