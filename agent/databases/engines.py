"""What differs from one database engine to the next: its dialect, its driver, and how a session is made safe."""

from dataclasses import dataclass, replace

EXTRA = "'.[databases]'"


@dataclass(frozen=True)
class Engine:
    name: str
    dialect: str  # sqlglot's name for its SQL
    driver: str = ""  # SQLAlchemy's name, for a URL that gives none
    package: str = EXTRA  # that pip installs for it
    time_limit: str = ""  # holds even if Footnote dies; it has {seconds} or {milliseconds}
    read_only: tuple[str, ...] = ()  # begins the transaction, and has the server read quotes as the parser did
    powers: str = ""  # gives a row for each of the account's rights over the server's files and programs
    session_id: str = ""
    cancel: str = ""  # ends the query of that {session}, from another connection


POSTGRESQL_POWERS = """
WITH roles AS (SELECT oid, rolname, rolsuper FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER'))
SELECT CASE WHEN rolsuper THEN 'SUPERUSER' ELSE rolname::text END FROM roles
WHERE rolsuper OR rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')
UNION ALL
SELECT DISTINCT 'EXECUTE on ' || proname FROM pg_proc, roles
WHERE proname IN ('pg_read_file', 'pg_read_binary_file', 'pg_ls_dir', 'lo_import', 'lo_export', 'pg_file_write')
  AND pronamespace = 'pg_catalog'::regnamespace AND prolang <> (SELECT oid FROM pg_language WHERE lanname = 'sql')
  AND has_function_privilege(roles.oid, pg_proc.oid, 'EXECUTE')"""

MYSQL_READ_ONLY = (
    "SET SESSION sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '')",
    "SET SESSION TRANSACTION READ ONLY",  # CREATE and DROP would end the transaction, and then run outside it.
    "START TRANSACTION READ ONLY",
)

POSTGRESQL = Engine(
    "PostgreSQL",
    "postgres",
    "postgresql+psycopg",
    time_limit="SET LOCAL statement_timeout = {milliseconds}",
    read_only=(
        "SET TRANSACTION READ ONLY",
        "SET LOCAL standard_conforming_strings = on",
        "SET LOCAL cursor_tuple_fraction = 1",  # plans for the whole result
    ),
    powers=POSTGRESQL_POWERS,
    session_id="SELECT pg_backend_pid()",
    cancel="SELECT pg_cancel_backend({session})",
)
MYSQL = Engine(
    "MySQL",
    "mysql",
    "mysql+pymysql",
    time_limit="SET SESSION max_execution_time = {milliseconds}",
    read_only=MYSQL_READ_ONLY,
    powers="SHOW GRANTS",  # information_schema would leave out what comes through a role
    session_id="SELECT CONNECTION_ID()",
    cancel="KILL QUERY {session}",
)
MARIADB = replace(MYSQL, name="MariaDB", time_limit="SET SESSION max_statement_time = {seconds}")
TRINO = Engine("Trino", "trino", "trino", time_limit="SET SESSION query_max_run_time = '{milliseconds}ms'")

# By the start of a URL. The last four have never been run.
SERVERS = {
    "postgresql": POSTGRESQL,
    "postgres": POSTGRESQL,
    "mysql": MYSQL,
    "mariadb": MARIADB,
    "trino": TRINO,
    "snowflake": Engine(
        "Snowflake",
        "snowflake",
        "snowflake",
        "snowflake-sqlalchemy",
        time_limit="ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = {seconds}",
        session_id="SELECT CURRENT_SESSION()",
        cancel="SELECT SYSTEM$CANCEL_ALL_QUERIES({session})",
    ),
    "bigquery": Engine("BigQuery", "bigquery", "bigquery", "sqlalchemy-bigquery"),
    "databricks": Engine(
        "Databricks",
        "databricks",
        "databricks",
        "databricks-sqlalchemy",
        time_limit="SET STATEMENT_TIMEOUT = {seconds}",
    ),
    "mssql": Engine(
        "SQL Server",
        "tsql",
        "mssql+pyodbc",
        "pyodbc",
        powers="SELECT name FROM (VALUES ('sysadmin'), ('bulkadmin')) roles(name) WHERE IS_SRVROLEMEMBER(name) = 1 "
        "UNION ALL SELECT permission_name FROM fn_my_permissions(NULL, 'SERVER') "
        "WHERE permission_name IN ('CONTROL SERVER', 'ADMINISTER BULK OPERATIONS')",
    ),
}

FILES = {
    "sqlite": Engine("SQLite", "sqlite"),
    "duckdb": Engine("DuckDB", "duckdb"),
    "parquet": Engine("Parquet", "duckdb"),
}
