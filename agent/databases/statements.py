"""Parses a query, and refuses all but one SELECT. The engine's read-only transaction is the second guard."""

import re
from collections.abc import Iterator

from sqlglot import TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from agent.core.errors import UserError
from agent.core.sql import dialect_named

MOST_CHARACTERS = 100_000
ONLY_SELECT = "Footnote only reads: a query must be one SELECT, which may begin with WITH."
_NOT_READING = (exp.DML, exp.DDL, exp.Drop, exp.Command, exp.Into, exp.Lock, exp.Hint, exp.NextValueFor)

# Functions that a read-only transaction lets through, though they reach files, other sessions or other servers, or run
# SQL that was never parsed. For a file's engine, confinement does this job.
_FUNCTIONS = {
    "postgres": r"dblink\w*|lo_\w+|lo(read|write)|set_config|(query|cursor)_to_xml\w*|ts_(stat|rewrite)|crosstab\d?"
    r"|connectby|http(_\w+)?|(next|set)val|pg_(read|ls|file|terminate|cancel|reload|rotate|advisory|try|notify|logical"
    r"|replication|create|drop|copy|switch|promote|backup|start|stop|stat_reset|stat_file|stat_statements_reset)\w*",
    "mysql": r"load_file|sys_\w+|(get|release)_lock|(next|set)val|spider_\w+",
    "trino": r"(raw_|native_)?query|procedure|sheet",
    "snowflake": r"system\$\w+|get_(presigned_url|stage_location)|build_\w+_url",
    "bigquery": r"external_query",
    "databricks": r"read_\w+|java_method|(try_)?reflect|http_request|secret|remote_query",
    "tsql": r"open(rowset|query|datasource)|xp_\w+|fn_(xe_|trace_|get_audit|dump_)\w*|dm_os_\w*file\w*",
}
# SQL Server needs no semicolon between statements, so `SELECT 1 DELETE FROM t` is two.
_TSQL_STATEMENTS = re.compile(
    r"insert|update|delete|merge|drop|create|alter|truncate|exec|execute|grant|revoke|deny|shutdown|kill|backup|restore"
    r"|dbcc|reconfigure|checkpoint|commit|rollback|waitfor|use|set|declare|begin",
    re.IGNORECASE,
)


def parse_select(sql: str, dialect_name: str) -> tuple[exp.Query, str]:
    """The query's tree, and the text to send, which is the query as written less a closing semicolon."""
    if len(sql) > MOST_CHARACTERS or "\0" in sql:
        raise UserError(f"A query can have at most {MOST_CHARACTERS:,} characters, none of them NUL.")
    dialect = dialect_named(dialect_name)
    try:
        tokens = dialect.tokenize(sql)
        while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
            tokens.pop()
        statements = dialect.parser().parse(tokens, sql)
    except (SqlglotError, RecursionError) as error:
        raise UserError(f"This cannot be read as a SELECT{_where(error)}. {ONLY_SELECT}") from error
    if len(statements) > 1:
        raise UserError(f"That is more than one statement. {ONLY_SELECT}")
    tree = statements[0] if statements else None
    if not isinstance(tree, exp.Query) or tree.find(*_NOT_READING):
        raise UserError(f"That would write, lock or change a setting, or is no query. {ONLY_SELECT}")
    if dialect_name == "mysql" and re.search(r"/\*M?!", sql):
        raise UserError("The server would run what is inside /*! */. Take that comment out.")
    words = (sql[token.start : token.end + 1] for token in tokens)
    if dialect_name == "tsql" and any(map(_TSQL_STATEMENTS.fullmatch, words)):
        raise UserError(f"That is more than one statement. {ONLY_SELECT}")
    for name in _called(tree):
        if name and re.fullmatch(_FUNCTIONS.get(dialect_name, ""), name, re.IGNORECASE):
            raise UserError(f"{name} reaches beyond the source's tables, so a query cannot use it.")
    return tree, sql[: tokens[-1].end + 1]


def _called(tree: exp.Query) -> Iterator[str]:
    for node in tree.walk():
        if isinstance(node, exp.Func):
            yield node.name if isinstance(node, exp.Anonymous | exp.AnonymousAggFunc) else node.sql_name()
        elif isinstance(node, exp.Dot):  # PostgreSQL reads (x).f as f(x).
            yield node.name


def _where(error: Exception) -> str:
    if not (isinstance(error, ParseError) and error.errors):
        return ""
    first = error.errors[0]
    return f", at “{first['highlight']:.40}” on line {first['line']}"
