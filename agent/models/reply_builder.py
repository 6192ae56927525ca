"""Puts a streamed reply together, and refuses one that is cut, empty, or a call written as text."""

import json
import re
from collections.abc import Collection
from uuid import uuid4

from langchain_core.messages import AIMessage, UsageMetadata
from langchain_core.messages.tool import invalid_tool_call, tool_call

from agent.models.connection import Connection
from agent.models.deltas import CallDelta, Delta, Json
from agent.models.errors import CutOffError
from agent.models.failures import Failure, cannot_call_tools, declined, try_again_or_another

MOST_CHARACTERS = 400_000  # far above any answer: a model that gets here is going round in circles

_THOUGHT_TAGS = ("<think>", "<thinking>", "<thought>")
_THOUGHT_END = re.compile(r"</(?:think|thinking|thought)>")
_LIMIT_REASONS = ("length", "max_tokens", "model_length", "max_output_tokens", "incomplete")
_FILTER_REASONS = ("content_filter", "safety", "recitation", "refusal")
_BROKEN_REASONS = re.compile(r"error|abort|cancel|fail|malformed|insufficient")


class ReplyBuilder:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._model = connection, connection.model
        self._size = 0
        self._written = self._reasoning = self._finish_reason = ""
        self._details: list[Json] = []
        self._items: list[Json] = []
        self._calls: list[CallDelta] = []
        self._usage: UsageMetadata | None = None

    @property
    def text(self) -> str:
        return _without_thoughts(self._written)

    def add(self, delta: Delta) -> None:
        for call in delta.calls:
            self._add_to_call(call)
        for detail in delta.reasoning_details:
            self._add_detail(detail)
        self._written += delta.text
        self._reasoning += delta.reasoning_content
        self._items += [delta.item] if delta.item else []
        self._usage = delta.usage or self._usage  # some servers repeat a running total
        # A gateway may add a "stop" of its own.
        if delta.finish_reason and self._finish_reason not in _LIMIT_REASONS + _FILTER_REASONS:
            self._finish_reason = delta.finish_reason.lower()
        self._size += max(len(delta.written), 1)
        if self._size > MOST_CHARACTERS:
            raise Failure(f"{self._model} kept writing without end: {try_again_or_another(self._connection)}.")

    def finish(self, tools: Collection[str], used_ids: Collection[str | None]) -> AIMessage:
        self._ensure_whole()
        text = self.text.strip()
        if not self._calls and writes_a_call(text, tools):
            raise cannot_call_tools(self._model, "it wrote the call as text")
        message = AIMessage(text, usage_metadata=self._usage)
        taken = {*used_ids, ""}
        for call in self._calls:
            call_id = new_call_id() if call.id in taken else call.id
            taken.add(call_id)
            name, arguments = _tool_name(call.name), _parse(call.arguments or "{}")
            if arguments is None:
                error = "The arguments are not a valid JSON object."
                message.invalid_tool_calls.append(
                    invalid_tool_call(name=name, args=call.arguments, id=call_id, error=error)
                )
            else:
                message.tool_calls.append(tool_call(name=name, args=arguments, id=call_id))
            if call.extras:
                message.additional_kwargs.setdefault("call_extras", {})[call_id] = call.extras
        kept = {"reasoning_content": self._reasoning, "reasoning_details": self._details, "items": self._items}
        message.additional_kwargs |= {name: value for name, value in kept.items() if value}
        return message

    def _ensure_whole(self) -> None:
        if self._finish_reason in _FILTER_REASONS:
            raise declined(self._model)
        if self._finish_reason in _LIMIT_REASONS:
            raise Failure(
                f"The reply from {self._model} was cut off at its length limit: "
                f"ask for less at once, or {self._connection.advise('give the model a longer context')}.",
                kind=CutOffError,
            )
        if not self._finish_reason or _BROKEN_REASONS.search(self._finish_reason):
            raise Failure(f"The reply from {self._model} was cut off before its end: try again.", tries=3)
        if self._finish_reason == "tool_calls" and not self._calls:
            raise Failure(f"{self._model} began a tool call that never arrived: try again.", tries=3)
        if not self._calls and not self.text.strip():
            raise Failure(f"{self._model} sent an empty reply: {try_again_or_another(self._connection)}.", tries=3)

    def _add_to_call(self, delta: CallDelta) -> None:
        if not (delta.id or delta.name or delta.arguments or delta.extras):
            return
        call = next((call for call in reversed(self._calls) if delta.index in (call.index, None)), None)
        if call is None or _starts_new_call(delta, call):
            call = CallDelta(delta.index, delta.id)
            self._calls.append(call)
        if delta.name != call.name:  # some servers repeat the name in every delta
            call.name += delta.name
        call.arguments += delta.arguments
        call.extras |= delta.extras

    def _add_detail(self, detail: Json) -> None:
        """Joins the parts of a block of OpenRouter's reasoning, since its signature holds only for the whole."""
        last = self._details[-1] if self._details else {}
        text = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if text and all(detail.get(key) == last.get(key) for key in ("type", "index")):
            joined = (last.get(text) or "") + (detail.get(text) or "")
            last |= {key: value for key, value in detail.items() if value} | {text: joined}
        else:
            self._details.append(detail)


def _starts_new_call(delta: CallDelta, call: CallDelta) -> bool:
    """Whether the delta starts a new call.

    Ollama and Gemini may number every call 0, or none at all. Others repeat the name, or vary the id, within one.
    """
    if not (delta.name and call.name):
        return False
    arguments = delta.arguments.strip()
    if delta.id and delta.id != call.id:
        return delta.name != call.name or (bool(call.arguments) and arguments[:1] in ("", "{"))
    is_complete = call.arguments.rstrip().endswith("}") and _parse(call.arguments) is not None
    return is_complete and (delta.name != call.name or bool(arguments))


def _parse(arguments: str) -> Json | None:
    try:
        value = json.loads(arguments)
        value = json.loads(value) if isinstance(value, str) else value  # some servers encode twice
        ensure_valid_json(value)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def ensure_valid_json(value: object) -> None:
    """Raises ValueError for what Python reads but JSON or UTF-8 forbids, such as NaN."""
    json.dumps(value, allow_nan=False, ensure_ascii=False).encode()


def new_call_id() -> str:
    return uuid4().hex[:9]  # Mistral takes no other length


def _tool_name(name: str) -> str:
    """The name without the model's own markup, which some servers leave around it."""
    return name.removeprefix("functions.").partition("<|")[0].strip() or "unnamed"


def _without_thoughts(text: str) -> str:
    """What follows the model's thinking. The opening tag may be missing, because the chat template wrote it."""
    if end := _THOUGHT_END.search(text):
        return text[end.end() :].lstrip()
    text = text.lstrip()
    return "" if any(text.startswith(tag) or tag.startswith(text) for tag in _THOUGHT_TAGS) else text


def writes_a_call(text: str, tools: Collection[str]) -> bool:
    """Whether the text holds a call of one of the tools, written out and not made."""
    if not tools:
        return False
    name = "(?:{})".format("|".join(map(re.escape, tools)))
    markup = r"<\|?tool.call|\[TOOL_(?:CALLS|REQUEST)\]|<\|python_tag\|>|<function=|to=functions\."
    forms = (
        rf"(?:{markup}).{{0,80}}{name}",
        rf"""["'](?:name|tool|function)["']\s*:\s*["']{name}["']\s*(?:}}|,\s*["'](?:arguments|parameters|args)\b)""",
        rf"(?:\A|\n)\[?{name}\(\w+=.*\)\]?\s*(?:```)?\Z",
    )
    return any(re.search(form, text, re.DOTALL) for form in forms)
