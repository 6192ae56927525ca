"""Reads and rewrites a step's code: its typed values, and the line that points it at this time's files."""

import ast
import re
import textwrap
from collections.abc import Mapping, Sequence

from agent.core.answer_template import fields_as_code
from agent.core.records import Call, Cell
from agent.core.syntax_trees import called_name, name_of, parse_or_empty
from agent.core.typed_values import Typed, rewritten, typed_in_code
from agent.reading.stacks import SOURCE_FILE

_ARGUMENTS = {"run_query": "code", "run_sql": "sql"}
_MARK = "  # this time's files"


def code_of(call: Call) -> str:
    """What will run. A saved step's own record of its code is not to be trusted."""
    return textwrap.dedent(str(call.input.get(_ARGUMENTS.get(call.tool, ""), "")))


def template_of(call: Call) -> str:
    return template if isinstance(template := call.input.get("answer"), str) else ""


def with_code(call: Call, code: str) -> Call:
    return call.but(input=call.input | {_ARGUMENTS[call.tool]: code})


def typed_in(call: Call, dialect: str | None) -> list[Typed]:
    if call.tool == "run_sql":
        from agent.core.typed_sql import typed_in_sql  # whose parser is slow to import

        return typed_in_sql(code_of(call), dialect or "")
    return typed_in_code(code_of(call), template_of(call)) if call.tool == "run_query" else []


def with_values(call: Call, changes: Mapping[Typed, Sequence[Cell]]) -> Call:
    return with_code(call, rewritten(code_of(call), changes)) if changes else call


def pointed_at(call: Call, used: Sequence[str], renamed: Mapping[str, str]) -> Call:
    """The call with a first line that gives the new tables the names that its code knows them by."""
    aliases, code = _without_aliases(code_of(call))
    source = f"{code}\n{fields_as_code(template_of(call))}"
    names = {node.id for node in ast.walk(parse_or_empty(source)) if isinstance(node, ast.Name)}
    names |= set(re.findall(r"@(\w+)", source))
    olds = {name: name for name in used} | ({"df": "df"} if renamed.get("df") in map(renamed.get, used) else {})
    news = {name: renamed.get(old, old) for name, old in (olds | aliases).items() if name in names}
    news = {name: new for name, new in news.items() if name != new}
    return with_code(call, f"{', '.join(news)} = {', '.join(news.values())}{_MARK}\n{code}" if news else code)


def with_stack_for(call: Call, tables: Sequence[str], stack: str) -> Call | None:
    """The call with the stack in the place of a `pd.concat` of all its tables, if that is its only use of them."""
    code = code_of(call)
    nodes = list(ast.walk(parse_or_empty(code)))
    names = [node.id for node in nodes if isinstance(node, ast.Name)]
    for node in nodes:
        match node:
            case ast.Call(args=[ast.List(parts)], keywords=options) if called_name(node) == "concat":
                is_plain = {option.arg for option in options} <= {"ignore_index", "sort"}
                is_all = sorted(map(name_of, parts)) == sorted(tables) == sorted(n for n in names if n in tables)
                if is_plain and is_all and stack not in names and (text := ast.get_source_segment(code, node)):
                    return with_code(call, code.replace(text, f'{stack}.drop(columns="{SOURCE_FILE}")'))
    return None


def _without_aliases(code: str) -> tuple[dict[str, str], str]:
    first, _, rest = code.partition("\n")
    if found := re.fullmatch(rf"([\w, ]+) = ([\w, ]+){_MARK}", first):
        return dict(zip(found[1].split(", "), found[2].split(", "), strict=False)), rest
    return {}, code
