"""Sends one run's requests to the model, and records each of them."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages

from agent.core.settings import Settings
from agent.core.stopping import Stopped
from agent.footnotes.citations import draft_to_show
from agent.loop.fitting import RequestFitter
from agent.loop.history import Turn, size
from agent.loop.recorder import Recorder
from agent.loop.tokens import count_tokens
from agent.models import Connection, TooLongError
from agent.models.chat import Model
from agent.models.traits import traits_of
from agent.models.window import Budget, budget_for

REQUESTS_AT_ONCE = 12
LOCAL_REQUESTS_AT_ONCE = 2  # More would only queue, and be taken for silence.


class ModelSession:
    count_tokens = staticmethod(count_tokens)

    def __init__(self, connection: Connection, settings: Settings, instructions: str, recorder: Recorder) -> None:
        """`instructions` are the user's standing ones."""
        self.connection, self._model = connection, Model(connection, settings.model_seconds)
        self._settings, self._instructions, self._recorder = settings, instructions, recorder

    @cached_property
    def _budget(self) -> Budget:
        """It is found on first use, since asking for the window may load a model."""
        return budget_for(self.connection, self._model.seconds, self._recorder.stopped)

    @cached_property
    def _fitter(self) -> RequestFitter:
        return RequestFitter(self._recorder.workspace, self._instructions, self._budget, cites=self.cites)

    @property
    def request_tokens(self) -> int:
        return self._budget.tokens

    @property
    def requests_at_once(self) -> int:
        is_local = (traits_of(self.connection).runs_on or self.connection.kind) in ("builtin", "ollama", "lmstudio")
        return self._settings.requests_at_once or (LOCAL_REQUESTS_AT_ONCE if is_local else REQUESTS_AT_ONCE)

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
            self._record(self.connection.model, messages=convert_to_openai_messages(sent), **options)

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
        return self.ask("", prompt, [jpeg], self._recorder.stopped)

    def ask(self, instructions: str, prompt: str, jpegs: Sequence[bytes], stopped: Stopped) -> str:
        """The reply to a tool's own request."""
        pictures = (f"[The picture shown in the step, as a JPEG of {len(jpeg):,} bytes.]" for jpeg in jpegs)
        texts = {"system": instructions, "user": "\n".join([prompt, *pictures])}
        messages = [{"role": role, "content": text} for role, text in texts.items() if text]
        self._record(self.connection.vision_model if jpegs else self.connection.model, messages=messages)
        return self._counted(self._model.ask(instructions, prompt, jpegs, stopped=stopped)).text

    def _record(self, model: str | None, **request: object) -> None:
        body = json.dumps({"to": self.connection.destination, "model": model, **request})
        with self._recorder.lock:
            usage = self._recorder.run.usage
            usage = usage.but(model_calls=usage.model_calls + 1)
            self._recorder.save(request=body, model=self.connection.model, usage=usage)

    def _counted(self, reply: AIMessage) -> AIMessage:
        if counts := reply.usage_metadata:
            with self._recorder.lock:
                usage = self._recorder.run.usage
                sent, got = usage.input_tokens + counts["input_tokens"], usage.output_tokens + counts["output_tokens"]
                self._recorder.save(usage=usage.but(input_tokens=sent, output_tokens=got))
        return reply
