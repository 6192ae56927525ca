"""Tool calls for a model that cannot make them: its reply is held to a JSON schema, and read as a call or an answer.

The request offers no tools, and earlier calls and results go as plain messages, so any chat template will do.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.messages.tool import tool_call
from langchain_core.utils.json import parse_partial_json

from agent.models.deltas import Json
from agent.models.reply_builder import ensure_valid_json, new_call_id

INSTRUCTIONS = """\
Tools
{tools}

Reply with one JSON object: either {{"tool": ..., "arguments": ...}}, whose result you will then be sent, or \
{{"answer": ...}} for the user. You have not seen the tables' rows, so never answer about them before you have a \
result.
{examples}"""


def _query(purpose: str, *lines: str) -> str:
    return json.dumps({"tool": "run_query", "arguments": {"purpose": purpose, "code": "\n".join(lines)}})


# A small model follows examples better than rules, and garbles code that it tries to fit on one line.
EXAMPLES = {
    "run_query": f"""
Examples, on a table that is not the user's:
User: How much was paid to Oslo in March?
{_query("Sum paid", "rows = df[(df['city'] == 'Oslo') & (df['day'].dt.month == 3)]", "rows['paid'].sum()")}
User: <result>8120.5</result>
{{"answer": "Oslo was paid 8,120.50 in March."}}
User: Which city was paid least, and how much?
{_query("Sum by city, sorted", "df.groupby('city')['paid'].sum().sort_values()")}
User: How many trips were late?
{_query("Count rows", "len(df[df['delay'] > 0])")}
User: What share of the pay went to Bergen?
{_query("Part over whole", "part = df[df['city'] == 'Bergen']['paid'].sum()", "part / df['paid'].sum()")}
User: How much is still owed?
{_query("One total less another", "df['billed'].sum() - df['paid'].sum()")}
User: Good morning
{{"answer": "Good morning. What would you like to know?"}}"""
}

_FENCE = re.compile(r"\A```(?:json)?\s*|\s*```\Z")


def response_format(tools: Sequence[Json], *, may_answer: bool) -> Json:
    """The option that holds a reply to a call of one of the tools, or to an answer."""
    forms = [
        _object(tool={"const": each["name"]}, arguments=_purpose_first(each["parameters"]))
        for each in _functions(tools)
    ]
    forms += [_object(answer={"type": "string"})] if may_answer else []
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": {"anyOf": forms}}}


def plain_messages(messages: Sequence[BaseMessage], tools: Sequence[Json]) -> list[BaseMessage]:
    """The conversation as it would read had every reply taken the schema's form."""
    functions = _functions(tools)
    examples = "".join(EXAMPLES.get(function["name"], "") for function in functions)
    instructions = INSTRUCTIONS.format(tools="\n".join(map(_describe, functions)), examples=examples)
    system = [message.text for message in messages if isinstance(message, SystemMessage)]
    plain: list[BaseMessage] = [SystemMessage("\n\n".join([*system, instructions]))]
    rest = (message for message in messages if not isinstance(message, SystemMessage))
    for is_reply, run in groupby(rest, key=lambda message: isinstance(message, AIMessage)):  # roles must alternate
        text = "\n\n".join(map(_as_text, run))
        plain.append(AIMessage(text) if is_reply else HumanMessage(text))
    return plain


def answer_so_far(text: str) -> str:
    """What to show of a reply that is still arriving."""
    with suppress(ValueError, TypeError, KeyError):
        answer = str(parse_partial_json(_FENCE.sub("", text))["answer"])
        return answer.encode(errors="ignore").decode()  # an emoji is escaped in two halves, which come apart
    return ""


def read_reply(reply: AIMessage) -> AIMessage | None:
    """The call or the answer that the reply holds, or None if it is in neither form."""
    try:
        written = json.loads(_FENCE.sub("", reply.text), strict=False)
        ensure_valid_json(written)
    except (ValueError, RecursionError):
        return None
    match written:
        case {"tool": str(name), "arguments": dict(arguments)}:
            call = tool_call(name=name, args=arguments, id=new_call_id())
            return AIMessage("", tool_calls=[call], usage_metadata=reply.usage_metadata)
        case {"answer": str(answer)} if answer.strip():
            return AIMessage(answer.strip(), usage_metadata=reply.usage_metadata)
    return None


def _functions(tools: Sequence[Json]) -> list[Json]:
    """The tools without `answer`, since such a model must see a result before it can word it."""
    functions = [{"description": "", "parameters": _object()} | tool["function"] for tool in tools]
    for function in functions:
        fields = {
            name: field for name, field in function["parameters"].get("properties", {}).items() if name != "answer"
        }
        function["parameters"] = function["parameters"] | {"properties": fields}
    return functions


def _purpose_first(parameters: Json) -> Json:
    """Has the model say what a step is for before it writes the code. That is also the step's title."""
    if "purpose" not in (fields := parameters.get("properties", {})):
        return parameters
    return parameters | {
        "properties": {"purpose": fields["purpose"]} | fields,
        "required": ["purpose", *parameters["required"]],
    }


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _describe(function: Json) -> str:
    return f"- {function['name']}({', '.join(function['parameters'].get('properties', ()))}): {function['description']}"


def _as_text(message: BaseMessage) -> str:
    if isinstance(message, ToolMessage):
        return f"<result>\n{message.text.replace('</result', '< /result')}\n</result>"
    if not isinstance(message, AIMessage):
        return message.text
    calls = [*message.tool_calls, *message.invalid_tool_calls]
    written = [{"tool": call["name"], "arguments": call["args"]} for call in calls] or [{"answer": message.text}]
    return "\n".join(json.dumps(each, ensure_ascii=False) for each in written)
