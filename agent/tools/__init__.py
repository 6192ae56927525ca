"""What the model can call. A tool's signature and docstring are its schema."""

import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from agent.core.errors import UserError
from agent.core.records import Call, File, FileKind, Outcome, Step
from agent.tools import comparing, databases, documents, extraction, labelling, summaries, tables
from agent.tools.workspace import Workspace, no_such

__all__ = ["LONG_DOCUMENT_PAGES", "TOOLS", "Workspace", "needs_model", "offered", "on_new_files", "title_of", "use"]

TITLE_LENGTH = 90
LONG_DOCUMENT_PAGES = 4
SMALL_REQUEST_TOKENS = 4000


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Outcome]
    title: str
    needs: Callable[[File], bool] | None = None  # it is offered only beside such a file
    needs_model: bool = False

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
            "parameters": {"type": "object", "properties": properties, "required": full.get("required", [])},
        }
        return {"type": "function", "function": function}


def _of_kind(*kinds: FileKind) -> Callable[[File], bool]:
    return lambda file: file.kind in kinds


def _has_text(file: File) -> bool:
    return file.kind != "table" or any(column.type == "text" for table in file.tables for column in table.columns)


def _is_long(file: File) -> bool:
    return file.page_count >= LONG_DOCUMENT_PAGES


TOOLS = {
    tool.function.__name__: tool
    for tool in (
        Tool(tables.run_query, "Run pandas"),
        Tool(tables.divide, "Divide {a} by {b}"),
        Tool(tables.describe_column, "Describe {column}", _of_kind("table")),
        Tool(tables.load_dataset, "Profile {file}", _of_kind("table")),
        Tool(databases.run_sql, "Run SQL", _of_kind("database")),
        Tool(databases.describe_source, "Look up tables {tables}", _of_kind("database")),
        Tool(documents.search_documents, "Search for “{query}”", _of_kind("pdf", "image")),
        Tool(documents.read_pages, "Read {file}, page {pages}", _of_kind("pdf")),
        Tool(comparing.compare_documents, "Compare {old} with {new}", _of_kind("pdf")),
        Tool(documents.extract_text, "Look at {file}", _of_kind("pdf", "image")),
        Tool(extraction.extract_fields, "Make a table from the documents", _of_kind("pdf", "image"), needs_model=True),
        Tool(labelling.label_rows, "Label each row with {name}", _has_text, needs_model=True),
        Tool(summaries.summarize_document, "Read all of {file}", _is_long, needs_model=True),
    )
}


def offered(files: Sequence[File], tokens: float = math.inf) -> list[dict[str, Any]]:
    """The tools that those files call for. Where a request holds only a few tokens, the least needed give way."""
    tools = [tool for tool in TOOLS.values() if not tool.needs or any(map(tool.needs, files))]
    if not (is_a_pile := sum(file.is_document for file in files) > 1):
        tools = [tool for tool in tools if tool.function is not comparing.compare_documents]
    if tokens < SMALL_REQUEST_TOKENS:
        spare = [tables.divide, tables.describe_column, *([] if is_a_pile else [extraction.extract_fields])]
        tools = [tool for tool in tools if tool.function not in spare]
    return [tool.schema for tool in tools]


def needs_model(tool: str) -> bool:
    return tool in TOOLS and TOOLS[tool].needs_model


def on_new_files(step: Step, renamed: Mapping[str, str]) -> dict[str, Any]:
    """The arguments of a step that needs a model, for other files. An extraction reads all but what it left out."""
    arguments = dict(step.input)
    if step.review and step.review.kind == "extracted":
        return arguments | {"files": [], "skip": [renamed.get(name, name) for name in step.review.left_out]}
    if step.review:
        return arguments | {"table": next((renamed.get(name, name) for name in step.tables_used), "")}
    old = step.pages[0].file if step.pages else str(arguments.get("file"))
    return arguments | {"file": renamed.get(old, old)}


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
