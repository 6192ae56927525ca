"""One run's dealings with the model: what it is told, and a record of every request."""

import json
from dataclasses import dataclass

from langchain_core.messages import AIMessage, SystemMessage, convert_to_openai_messages

from agent import tools
from agent.loop.history import CHARACTERS_PER_TOKEN, Turn, fit, size, turn_of
from agent.loop.prompt import short_documents, system_prompt
from agent.loop.recorder import Recorder
from agent.models import Connection, TooLongError
from agent.models.chat import Model


@dataclass(init=False, eq=False)  # LangGraph wants its context to be one.
class Briefing:
    def __init__(self, recorder: Recorder, connection: Connection) -> None:
        services, workspace = recorder.services, recorder.workspace
        self.recorder, self._connection = recorder, connection
        self._model = Model(connection, services.settings.model_seconds)
        self.instructions = services.store.conversations.instructions(recorder.claim.owner)
        workspace.given_pages = pages = short_documents(services.library, workspace.files, connection.context_tokens)
        self._system = system_prompt(workspace.files, pages, self.instructions, connection.context_tokens)
        self._tools = tools.offered(workspace.files)
        self._earlier = [turn_of(run) for run in workspace.runs[:-1]]
        self._room = connection.context_tokens * CHARACTERS_PER_TOKEN - len(self._system + json.dumps(self._tools))

    def reply(self, turn: Turn, *, must_answer: bool) -> AIMessage:
        """The context's size is a guess, so a history that the server finds too long is halved until it fits."""
        history = fit([*self._earlier, turn], self._room)
        try:
            return self._send([SystemMessage(self._system), *history], must_answer)
        except TooLongError:
            self._room = size(history) // 2
            if fit([*self._earlier, turn], self._room) == history:
                raise
        return self.reply(turn, must_answer=must_answer)

    def _send(self, messages: Turn, must_answer: bool) -> AIMessage:
        self._record(self._connection.model, messages=convert_to_openai_messages(messages), tools=self._tools)
        on_text, stopped = self.recorder.stream, self.recorder.stopped
        return self._counted(
            self._model.reply(messages, self._tools, must_answer=must_answer, on_text=on_text, stopped=stopped)
        )

    def look(self, jpeg: bytes, prompt: str) -> str:
        content = f"{prompt}\n[The picture shown in the step, as a JPEG of {len(jpeg):,} bytes.]"
        self._record(self._connection.vision_model, messages=[{"role": "user", "content": content}])
        return self._counted(self._model.look(jpeg, prompt, stopped=self.recorder.stopped)).text

    def _record(self, model: str | None, **request: object) -> None:
        usage = self.recorder.run.usage
        body = json.dumps({"to": self._connection.destination, "model": model, **request})
        self.recorder.save(
            request=body, model=self._connection.model, usage=usage.but(model_calls=usage.model_calls + 1)
        )

    def _counted(self, reply: AIMessage) -> AIMessage:
        if counts := reply.usage_metadata:
            usage = self.recorder.run.usage
            sent, received = usage.input_tokens + counts["input_tokens"], usage.output_tokens + counts["output_tokens"]
            self.recorder.save(usage=usage.but(input_tokens=sent, output_tokens=received))
        return reply
