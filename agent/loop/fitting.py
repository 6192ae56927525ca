"""Puts a request together from the rules, the files and the conversation, within the model's budget of tokens."""

import json

from langchain_core.messages import SystemMessage

from agent import tools
from agent.loop.addresses import addressed_pages
from agent.loop.history import MESSAGE_TOKENS, Turn, fit, size, turns_of
from agent.loop.outlines import describe_outlines
from agent.loop.prompt import describe_files, describe_sources, rules, short_documents
from agent.loop.tokens import count_tokens
from agent.models.window import Budget

FILES_SHARE = 0.6  # of the room that the rules and tools leave; the rest is for the conversation
PAGES_SHARE = 0.6  # of the files' share
CATALOGS_SHARE = 0.6  # likewise, at most
OUTLINES_SHARE = 0.25  # likewise
LEAST_FOR_FILES = 200  # tokens


class RequestFitter:
    def __init__(self, workspace: tools.Workspace, instructions: str, budget: Budget, *, cites: bool) -> None:
        self.budget, self.tools = budget, tools.offered(workspace.files, budget.tokens)
        self._workspace, self._rules = workspace, rules(workspace.files, instructions, cites=cites)
        self._cites, self._earlier = cites, turns_of(workspace, cites=cites)[:-1]
        self._tool_tokens = count_tokens(json.dumps(self.tools))
        self._fixed_tokens = self._tool_tokens + MESSAGE_TOKENS + count_tokens(self._rules)
        self._room = budget.tokens - self._fixed_tokens  # for the files and the conversation
        self._describe_files(int(self._room * FILES_SHARE))

    def fit(self, turn: Turn) -> Turn:
        """The messages to send. History is cut before the files are, so that the prompt's start stays cached."""
        self._room = min(self._room, self.budget.tokens - self._fixed_tokens)
        while True:
            for_files = count_tokens(self._files)
            history = fit([*self._earlier, turn], self._room - for_files)
            if size(history) + for_files <= self._room or self._files_room == LEAST_FOR_FILES:
                return [SystemMessage(f"{self._rules}\n\n{self._files}"), *history]
            self._describe_files(min(self._files_room, for_files) * 2 // 3)

    def tokens_in(self, messages: Turn) -> int:
        """The size of the whole request, the tools included."""
        return size(messages) + self._tool_tokens

    def halve(self, refused: Turn) -> None:
        """Halves the room that the files and the history had in a request that was refused."""
        self._room = (self.tokens_in(refused) - self._fixed_tokens) // 2

    def _describe_files(self, tokens: int) -> None:
        workspace = self._workspace
        self._files_room = tokens = max(tokens, LEAST_FOR_FILES)
        catalogs = describe_sources(workspace, int(tokens * CATALOGS_SHARE))
        tokens -= count_tokens(catalogs)
        workspace.given_pages = short_documents(workspace, int(tokens * PAGES_SHARE))
        outlines = describe_outlines(workspace, int(tokens * OUTLINES_SHARE))
        tokens -= count_tokens(outlines)
        self._files = describe_files(workspace.files, workspace.given_pages, workspace.runs[-1].question, tokens)
        if self._cites:
            self._files = addressed_pages(self._files, 0, workspace.given_pages)
        self._files += outlines + catalogs
