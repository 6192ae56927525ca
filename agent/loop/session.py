"""Sends one run's requests to the model, and records each of them."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages

from agent.footnotes.citations import draft_to_show
from agent.loop.fitting import RequestFitter
from agent.loop.history import Turn, size
from agent.loop.recorder import Recorder
from agent.models import Connection, TooLongError
from agent.models.chat import Model
from agent.models.window import budget_for


class ModelSession:
    def __init__(self, connection: Connection, seconds: float, instructions: str, recorder: Recorder) -> None:
        """`seconds` is the longest silence that is waited out. `instructions` are the user's standing ones."""
        self._connection, self._model = connection, Model(connection, seconds)
        self._instructions, self._recorder = instructions, recorder

    @cached_property
    def _fitter(self) -> RequestFitter:
        """Fits requests to the window. It is made on first use, since asking for the window may load a model."""
        budget = budget_for(self._connection, self._model.seconds, self._recorder.stopped)
        return RequestFitter(self._recorder.workspace, self._instructions, budget, cites=self.cites)

    @property
    def is_held_to_schema(self) -> bool:
        return self._model.needs_schema

    @cached_property
    def cites(self) -> bool:
        """Whether the model is asked to cite. It holds for the whole run, so that the prompt and results agree."""
        return not self.is_held_to_schema

    def reply(self, turn: Turn, *, must_answer: bool = False, must_call: bool = False) -> AIMessage:
        """The model's next reply. A request that the server finds too long is halved until it fits."""
        messages = self._fitter.fit(turn)
        while True:
            try:
                return self._send(messages, must_answer, must_call)
            except TooLongError:
                self._fitter.halve(messages)
                if size(shorter := self._fitter.fit(turn)) >= size(messages):
                    raise
                messages = shorter

    def _send(self, messages: Turn, must_answer: bool, must_call: bool) -> AIMessage:
        def record(sent: Sequence[BaseMessage], options: dict[str, Any]) -> None:
            self._record(self._connection.model, messages=convert_to_openai_messages(sent), **options)

        self._fitter.budget.ensure_fits(estimated := self._fitter.tokens_in(messages))
        calls_before = self._recorder.run.usage.model_calls
        reply = self._model.reply(
            messages,
            self._fitter.tools,
            must_answer=must_answer,
            must_call=must_call,
            on_request=record,
            on_text=lambda text: self._recorder.stream(draft_to_show(text)),
            stopped=self._recorder.stopped,
        )
        if reply.usage_metadata and self._recorder.run.usage.model_calls == calls_before + 1:  # else it is a sum
            self._fitter.budget.note_count(estimated, reply.usage_metadata["input_tokens"])
        return self._counted(reply)

    def look(self, jpeg: bytes, prompt: str) -> str:
        content = f"{prompt}\n[The picture shown in the step, as a JPEG of {len(jpeg):,} bytes.]"
        self._record(self._connection.vision_model, messages=[{"role": "user", "content": content}])
        return self._counted(self._model.look(jpeg, prompt, stopped=self._recorder.stopped)).text

    def _record(self, model: str | None, **request: object) -> None:
        usage = self._recorder.run.usage
        body = json.dumps({"to": self._connection.destination, "model": model, **request})
        self._recorder.save(
            request=body, model=self._connection.model, usage=usage.but(model_calls=usage.model_calls + 1)
        )

    def _counted(self, reply: AIMessage) -> AIMessage:
        if counts := reply.usage_metadata:
            usage = self._recorder.run.usage
            sent, received = usage.input_tokens + counts["input_tokens"], usage.output_tokens + counts["output_tokens"]
            self._recorder.save(usage=usage.but(input_tokens=sent, output_tokens=received))
        return reply
