"""What the model can call. A tool's signature and docstring are its schema."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from agent.core.errors import UserError
from agent.core.records import Call, File, FileKind, Outcome
from agent.tools import databases, documents, tables
from agent.tools.workspace import Workspace, no_such

__all__ = ["TOOLS", "Workspace", "offered", "title_of", "use"]

TITLE_LENGTH = 90


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Outcome]
    title: str
    needs: tuple[FileKind, ...] = ()

    @cached_property
    def arguments(self) -> type[BaseModel]:
        _workspace, *parameters = inspect.signature(self.function).parameters.values()
        fields: Any = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default) for each in parameters
        }
        config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
        return create_model(self.function.__name__, __config__=config, **fields)

    @cached_property
    def schema(self) -> dict[str, Any]:
        full = self.arguments.model_json_schema()
        properties = {
            name: {key: field[key] for key in ("type", "items") if key in field}
            for name, field in full["properties"].items()
        }
        function = {
            "name": self.function.__name__,
            "description": " ".join((self.function.__doc__ or "").split()),
            "parameters": {"type": "object", "properties": properties, "required": full["required"]},
        }
        return {"type": "function", "function": function}


TOOLS = {
    tool.function.__name__: tool
    for tool in (
        Tool(tables.run_query, "Run pandas"),
        Tool(tables.divide, "Divide {a} by {b}"),
        Tool(tables.describe_column, "Describe {column}", ("table",)),
        Tool(tables.load_dataset, "Profile {file}", ("table",)),
        Tool(databases.run_sql, "Run SQL", ("database",)),
        Tool(databases.describe_source, "Look up tables {tables}", ("database",)),
        Tool(documents.search_documents, "Search for “{query}”", ("pdf", "image")),
        Tool(documents.read_pages, "Read {file}, page {pages}", ("pdf",)),
        Tool(documents.extract_text, "Look at {file}", ("pdf", "image")),
    )
}


def offered(files: Sequence[File]) -> list[dict[str, Any]]:
    return [tool.schema for tool in TOOLS.values() if not tool.needs or any(file.kind in tool.needs for file in files)]


def title_of(call: Call) -> str:
    words = {
        name: ", ".join(map(str, value)) if isinstance(value, list) else value for name, value in call.input.items()
    }
    template = TOOLS[call.tool].title if call.tool in TOOLS else "Call an unknown tool"
    title = " ".join(str(words.get("purpose") or template.format_map(defaultdict(str, words))).split())
    return title if len(title) <= TITLE_LENGTH else f"{title[: TITLE_LENGTH - 1]}…"


def use(workspace: Workspace, call: Call) -> Outcome:
    if call.tool not in TOOLS:
        raise no_such("tool", call.tool, [schema["function"]["name"] for schema in offered(workspace.files)])
    tool = TOOLS[call.tool]
    # Models write null for "default", and give every tool a purpose, which is only the step's title.
    given = {name: value for name, value in call.input.items() if value is not None and name != "purpose"}
    try:
        arguments = tool.arguments.model_validate(given)
    except ValidationError as error:
        problems = "; ".join(f"{each['loc'][0]!s:.50}: {each['msg']}" for each in error.errors()[:5])
        raise UserError(f"Wrong arguments for {call.tool}. {problems}.") from error
    return tool.function(workspace, **arguments.model_dump())
