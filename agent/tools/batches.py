"""Work that takes many model calls: small requests side by side, each reply checked in code and kept by its input."""

import hashlib
import json
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from agent.core.display.wording import counted
from agent.core.errors import ModelError
from agent.core.records import File
from agent.core.stopping import POLL_SECONDS, check_stop, in_background, wait_for
from agent.models import CannotSeeError, CutOffError, RateLimitError, TooLongError
from agent.tools.workspace import Workspace

T = TypeVar("T")
R = TypeVar("R")

PICTURE_TOKENS = 1500
SMALLEST_ROOM = 150  # tokens
RECAP_TOKENS = 250
FAILURES_IN_A_ROW = 3  # after which the fault is taken to be the server's, and not one input's
RATE_LIMIT_PAUSE = 15  # seconds, where the server names none
RATE_LIMIT_PATIENCE = 900  # seconds without a reply

TOGETHER = "\nThe inputs come as a JSON object. Reply with one that has the same keys, and nothing else."
UNUSABLE = "The model was asked twice, and gave no usable reply."


@dataclass(frozen=True)
class Input:
    """One thing to ask about. Inputs from different files never share a request."""

    text: str
    file: File | None = None  # None where it may come from any of the conversation's
    pictures: tuple[int, ...] = ()  # pages of that file

    @property
    def file_id(self) -> str | None:
        return self.file.id if self.file else None


Check = Callable[[Sequence[Input], Sequence[Any]], list[bool]]  # says which of one request's replies can be used
Recap = Callable[[Sequence[Any]], str]  # words the replies so far, to follow the instructions


class Batch:
    """The requests of one tool call."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.model = workspace, workspace.model()
        self.room = self.model.request_tokens  # for the inputs of one request, and its instructions
        self.can_see = self.model.connection.can_see
        self.reused = 0  # inputs that cost nothing
        self._at_once = self.model.requests_at_once
        self._ended = threading.Event()
        self._paused_until = self._last_reply = time.monotonic()

    @property
    def recap_tokens(self) -> int:
        return min(self.room // 5, RECAP_TOKENS)

    def run(self, work: Callable[[], T]) -> T:
        """Does the work; and again, with less room or no pictures, if the model turns out to need that."""
        try:
            while True:
                self.reused = 0
                try:
                    return work()
                except (TooLongError, CutOffError):
                    if self.room < SMALLEST_ROOM:
                        raise
                except CannotSeeError:
                    if not self.can_see:
                        raise
                    self.can_see = False
        finally:
            self._ended.set()

    def ask(
        self,
        doing: str,
        instructions: str,
        inputs: Sequence[Input],
        check: Check,
        together: int = 1,
        recap: Recap | None = None,
    ) -> list[Any]:
        """The model's JSON for each input, or the ModelError that says why there is none.

        Up to `together` inputs share a request. One whose reply fails the check is sent once more. With a `recap`,
        a sample of each file's inputs goes first, and the other requests are told of its replies, so that they agree.
        """
        workspace, conversation = self.workspace, self.workspace.runs[-1].conversation
        instructions += TOGETHER * (together > 1)
        keys = [self._key(instructions, each) for each in inputs]
        pairs = list(zip(keys, inputs, strict=True))
        distinct = dict(sorted(pairs, key=lambda pair: pair[0]) if recap else pairs)  # By hash, the first are a sample.
        places = {key: each.file_id for key, each in distinct.items()}
        found = workspace.store.replies.take(workspace.owner, conversation, places)
        self.reused += sum(key in found for key in keys)
        for most in (together, max(together // 5, 1)):
            missing = {key: each for key, each in distinct.items() if key not in found}
            room = self.room - self.model.count_tokens(instructions) - self.recap_tokens * bool(recap)
            groups = self._groups(missing, most, room)
            self._state_cost(instructions, groups)
            for wave in _samples_first(groups) if recap else [groups]:
                told = _recaps(recap, distinct, found) if recap else {}
                for group, reply in self._replies(doing, instructions, told, wave, is_keyed=together > 1):
                    if isinstance(reply, ModelError):
                        found |= dict.fromkeys(group, reply)
                        continue
                    usable = zip(group, reply, check(list(group.values()), reply), strict=True)
                    kept = {key: each for key, each, is_usable in usable if is_usable}
                    workspace.store.replies.keep(conversation, places, kept)
                    found |= kept
        return [found.get(key, ModelError(UNUSABLE)) for key in keys]

    def side_by_side(self, doing: str, work: Callable[[T], R], waiting: deque[T]) -> Iterator[tuple[T, Future[R]]]:
        """Each item with its finished work, as they finish. Whoever empties `waiting` calls the rest off."""
        running, done, total = dict[Future[R], T](), 0, len(waiting)
        while waiting or running:
            is_paused = time.monotonic() < self._paused_until
            self.workspace.report("Waiting out the provider's rate limit" if is_paused else doing, done, total)
            while waiting and len(running) < self._at_once:
                item = waiting.popleft()
                running[in_background(partial(copy_context().run, work, item))] = item
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                done += 1
                yield running.pop(future), future
            check_stop(self.workspace.stopped)

    def _replies(
        self,
        doing: str,
        instructions: str,
        told: dict[str | None, str],
        groups: Sequence[dict[str, Input]],
        *,
        is_keyed: bool,
    ) -> Iterator[tuple[dict[str, Input], list[Any] | ModelError]]:
        """Each group with its replies. An error that ends the work is raised only when those under way are in."""
        waiting, failures, fatal = deque(groups), 0, None
        for group, future in self.side_by_side(doing, partial(self._send, instructions, told, is_keyed), waiting):
            if not isinstance(error := future.exception(), ModelError):
                failures = 0
                yield group, future.result()
                continue
            failures += 1
            if isinstance(error, TooLongError | CutOffError):
                self.room = min(self.room, self._tokens(instructions, group) * 2 // 3)
            is_general = isinstance(error, TooLongError | CutOffError | CannotSeeError | RateLimitError)
            if is_general or failures >= FAILURES_IN_A_ROW:
                fatal = fatal or error
                waiting.clear()
            yield group, error
        if fatal:
            raise fatal

    def _send(
        self, instructions: str, told: dict[str | None, str], is_keyed: bool, group: dict[str, Input]
    ) -> list[Any]:
        first, *_ = inputs = list(group.values())
        instructions += told.get(first.file_id, "")
        document = self.workspace.document(first.file) if first.file and first.pictures else None
        jpegs = [document.picture(page) for page in first.pictures] if document else []
        if not is_keyed:
            return [_object_in(self._patiently(instructions, first.text, jpegs))]
        texts = {str(number): each.text for number, each in enumerate(inputs, 1)}
        reply = _object_in(self._patiently(instructions, json.dumps(texts, ensure_ascii=False), jpegs))
        return [reply.get(number) for number in texts]

    def _patiently(self, instructions: str, prompt: str, jpegs: list[bytes]) -> str:
        """Sends one request. At a rate limit, all requests pause, and fewer go at once from then on."""
        while True:
            while (left := self._paused_until - time.monotonic()) > 0:
                wait_for(Future(), self._ended.is_set, left)
            try:
                reply = self.model.ask(instructions, prompt, jpegs, self._ended.is_set)
            except RateLimitError as error:
                now, pause = time.monotonic(), error.seconds or RATE_LIMIT_PAUSE
                if now + pause > self._last_reply + RATE_LIMIT_PATIENCE:
                    raise
                if now > self._paused_until:
                    self._at_once = max(self._at_once // 2, 1)
                self._paused_until = max(self._paused_until, now + pause)
            else:
                self._last_reply = time.monotonic()
                return reply

    def _groups(self, inputs: dict[str, Input], most: int, room: int) -> list[dict[str, Input]]:
        groups, last = list[dict[str, Input]](), dict[str | None, tuple[dict[str, Input], int]]()
        for key, each in inputs.items():
            file, size = each.file_id, self.model.count_tokens(each.text) + 6
            group, used = last.get(file, ({}, 0))
            if not group or len(group) >= most or used + size > room:
                groups.append(group := {})
                used = 0
            group[key] = each
            last[file] = group, used + size
        return groups

    def _state_cost(self, instructions: str, groups: Sequence[dict[str, Input]]) -> None:
        if not groups:
            return
        tokens, to = sum(self._tokens(instructions, group) for group in groups), self.model.connection
        pictures = sum(len(each.pictures) for group in groups for each in group.values())
        size = f"about {round(tokens, -2):,} tokens" + f", including {counted(pictures, 'picture')}" * bool(pictures)
        model = to.vision_model if pictures else to.model
        self.workspace.allow(
            tokens, f"This sends {size}, in {counted(len(groups), 'request')}, to {model} on {to.destination}."
        )
        self._last_reply = time.monotonic()

    def _tokens(self, instructions: str, group: dict[str, Input]) -> int:
        count = self.model.count_tokens
        return count(instructions) + sum(
            count(each.text) + PICTURE_TOKENS * len(each.pictures) for each in group.values()
        )

    def _key(self, instructions: str, each: Input) -> str:
        to = self.model.connection
        seen = [to.vision_model, each.file.sha256, each.pictures] if each.file and each.pictures else to.model
        return key_of(to.base_url, seen, instructions, each.text)


def _samples_first(groups: Sequence[dict[str, Input]]) -> list[list[dict[str, Input]]]:
    """Each file's first group, and then all the others."""
    firsts = {next(iter(group.values())).file_id: at for at, group in reversed(list(enumerate(groups)))}
    places = set(firsts.values())
    return [[group for at, group in enumerate(groups) if (at in places) == is_first] for is_first in (True, False)]


def _recaps(recap: Recap, inputs: dict[str, Input], found: dict[str, Any]) -> dict[str | None, str]:
    """One for each file, since nothing from one file may sway the replies about another."""
    replies = defaultdict[str | None, list[Any]](list)
    for key, reply in found.items():
        if not isinstance(reply, ModelError):
            replies[inputs[key].file_id].append(reply)
    return {file: recap(own) for file, own in replies.items()}


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _object_in(reply: str) -> dict[str, Any]:
    """The JSON object in a reply, whatever stands around it; empty if there is none. Decimals stay as written."""
    with suppress(ValueError, RecursionError):
        decoder = json.JSONDecoder(parse_float=str, parse_constant=str, strict=False)
        found, _ = decoder.raw_decode(reply, reply.index("{"))
        json.dumps(found, ensure_ascii=False).encode()  # half of a surrogate pair could not be stored
        return found
    return {}
