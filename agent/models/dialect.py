"""langchain-openai's chat model, taught the ways in which compatible servers differ from OpenAI's."""

import json
import os
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import langsmith
import openai
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from agent.models.endpoint import client_for

Json = dict[str, Any]

# For the whole process, the graph included: a variable left by another project must not send anyone's data away.
langsmith.configure(enabled=False)
for retired_switch in ("LANGCHAIN_TRACING", "LANGCHAIN_HANDLER"):
    os.environ.pop(retired_switch, None)  # with tracing off, these make every call fail


@lru_cache(maxsize=16)
def chat_for(base_url: str, api_key: SecretStr, model: str, responses_api: bool) -> ChatOpenAI:
    client = client_for(base_url, api_key)
    return _Chat(
        model=model,
        base_url=base_url,
        api_key=SecretStr(client.api_key),
        root_client=client,
        client=_Completions(client),
        async_client="unused",
        openai_proxy=None,
        use_responses_api=responses_api,
        store=False if responses_api else None,
        output_version="responses/v1",
        require_finish_signal=False,  # `Draft` judges every ending
    )


@dataclass
class _Completions:
    """Streams plain JSON. The SDK's typed chunks are slower, and print warnings about any that bend the protocol."""

    client: openai.OpenAI

    def create(self, *, timeout: float, **body: Any) -> openai.Stream[object]:
        return self.client.post(
            "/chat/completions",
            body=body,
            options={"timeout": timeout},
            cast_to=object,
            stream=True,
            stream_cls=openai.Stream[object],
        )


class _Chat(ChatOpenAI):
    def _get_request_payload(self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any) -> Json:
        echoes_reasoning = kwargs.pop("reasoning_content", False)
        messages = [_fit_to_send(message) for message in self._convert_input(input_).to_messages()]
        payload = super()._get_request_payload(messages, stop=stop, **kwargs)
        for message, sent in zip(messages, payload.get("messages", []), strict=False):
            # DeepSeek wants its reasoning back with each call, and Gemini its signature.
            kept = message.additional_kwargs
            if echoes_reasoning and "reasoning_content" in kept:
                sent["reasoning_content"] = kept["reasoning_content"]
            for call in sent.get("tool_calls", []):
                call |= kept.get("call_extras", {}).get(call["id"], {})
            sent["content"] = sent["content"] or ""  # some chat templates fail on null
        return payload

    def _convert_chunk_to_generation_chunk(
        self, chunk: Json, default_chunk_class: type, base_generation_info: Json | None
    ) -> ChatGenerationChunk | None:
        """Hands calls on as they came: the base class drops those with no index, and fields it does not know."""
        choice = (chunk.get("choices") or [{}])[0]
        delta = choice.get("delta") or choice.get("message") or {}
        bare = {"delta": {"content": _text_of(delta.get("content"))}, "finish_reason": choice.get("finish_reason")}
        piece = super()._convert_chunk_to_generation_chunk({**chunk, "choices": [bare]}, AIMessageChunk, None)
        if piece:
            piece.message.additional_kwargs |= {
                "reasoning_content": delta.get("reasoning_content") or "",
                "refusal": delta.get("refusal") or "",
                "call_pieces": [_call_piece(call) for call in delta.get("tool_calls") or []],
            }
        return piece


def _text_of(content: str | list[Json] | None) -> str:
    """Mistral's reasoning models send a list of parts, with their thinking among them."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""


def _call_piece(call: Json) -> Json:
    function = call.get("function") or {}
    arguments = function.get("arguments")
    return {
        "slot": call.get("index"),
        "id": call.get("id"),
        "name": function.get("name"),
        "args": arguments if isinstance(arguments, str | None) else json.dumps(arguments),
        "extras": {"extra_content": call["extra_content"]} if call.get("extra_content") else {},
    }


def _fit_to_send(message: BaseMessage) -> BaseMessage:
    """Servers refuse a history that holds a call with broken JSON or an odd name."""
    if not isinstance(message, AIMessage):
        return message
    calls = [*message.tool_calls, *({**call, "args": {}} for call in message.invalid_tool_calls)]
    named = [{**call, "name": re.sub(r"[^\w-]", "_", str(call["name"]), flags=re.ASCII)[:64]} for call in calls]
    return message.model_copy(update={"tool_calls": named, "invalid_tool_calls": []})
