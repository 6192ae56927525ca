"""Queries a server: on a new connection each time, in a read-only transaction, and cancelled there if given up."""

import math
import re
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, quote_plus

import sqlalchemy
from sqlalchemy import URL, Connection, NullPool, event
from sqlalchemy.exc import NoSuchModuleError

from agent.core.errors import FootnoteError, SetupError, StoppedError, UserError
from agent.core.stopping import Stopped, in_background, wait_for
from agent.databases.engines import MARIADB, MYSQL, POSTGRESQL, SERVERS, TRINO, Engine

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")
CONNECT_SECONDS = 10
CANCEL_SECONDS = 5
ERROR_CHARACTERS = 1000
_SECRET_OPTION = re.compile(r"pass|pwd|token|secret|key|credential|odbc_connect|headers", re.IGNORECASE)
_FILE_GRANT = re.compile(r"GRANT (?:[A-Z_ ]+, ?)*(FILE|ALL PRIVILEGES)(?:, ?[A-Z_ ]+)* ON \*\.\* ")


class Server:
    def __init__(self, name: str, url: URL) -> None:
        self._name, self._url = name, url
        self.engine = SERVERS[url.get_backend_name()]  # MySQL or MariaDB is settled on connecting
        self._pool = self._create_pool()

    def run(self, statements: Sequence[str], seconds: float, stopped: Stopped) -> list["pa.Table"]:
        return self.call(lambda connection: [_fetch(connection, each) for each in statements], seconds, stopped)

    def call(self, work: Callable[[Connection], T], seconds: float, stopped: Stopped) -> T:
        """What `work` gives. Raises TimeoutError when the time is up."""
        session = _Session(self._pool)
        future = in_background(lambda: self._in_session(session, work, seconds))
        try:
            if not wait_for(future, stopped, seconds):
                raise (
                    TimeoutError if session.is_open else self._unreachable(f"it gave no answer in {seconds:g} seconds")
                )
        finally:
            if not future.done():
                wait([in_background(lambda: session.cancel_until(future.done))], CANCEL_SECONDS * session.is_open)
        return future.result()

    def _in_session(self, session: "_Session", work: Callable[[Connection], T], seconds: float) -> T:
        connection = None
        try:
            connection = self._pool.connect().execution_options(no_parameters=True)
            if self.engine in (MYSQL, MARIADB):
                self.engine = MARIADB if getattr(connection.dialect, "is_mariadb", False) else MYSQL
            self._check_account(connection)
            session.begin(connection, self.engine, seconds)
            try:
                return work(connection)
            except FootnoteError:  # The result was too large, and the server would go on sending it.
                session.abandon_result()
                raise
        except (FootnoteError, StoppedError):
            raise
        except Exception as error:  # Drivers share no class of error. The cause is dropped, since it may quote the URL.
            reason = self._in_words(error)
            raise (UserError(reason) if session.is_open else self._unreachable(reason)) from None
        finally:
            with suppress(Exception):
                if connection is not None:
                    connection.close()

    def _check_account(self, connection: Connection) -> None:
        powers = list(connection.exec_driver_sql(self.engine.powers).scalars()) if self.engine.powers else []
        if self.engine in (MYSQL, MARIADB):
            powers = [found[1] for grant in powers if (found := _FILE_GRANT.match(grant))]
        if powers:
            raise SetupError(
                f"The account for {self._name} can read the server's files or run programs there: it has {powers[0]}. "
                "Footnote will not run a model's SQL with it. Use an account that can only SELECT."
            )

    def _create_pool(self) -> sqlalchemy.Engine:
        has_timeout = self.engine in (POSTGRESQL, MYSQL, MARIADB) and "connect_timeout" not in self._url.query
        options = {"connect_timeout": CONNECT_SECONDS} if has_timeout else {}
        try:
            return sqlalchemy.create_engine(self._url, poolclass=NullPool, connect_args=options)
        except (ImportError, NoSuchModuleError):
            driver = self._url.drivername.partition("+")[2]
            package = self.engine.package if driver in ("", self.engine.driver.partition("+")[2]) else driver
            raise SetupError(
                f"{self._name} needs a driver for {self.engine.name}. Install it with `pip install {package}`."
            ) from None
        except Exception as error:
            raise self._unreachable(self._in_words(error)) from None

    def _unreachable(self, reason: str) -> SetupError:
        reason = " ".join(reason.split()).rstrip(".?")
        return SetupError(f"Footnote cannot connect to {self._name}: {reason}. Check the source's URL.")

    def _in_words(self, error: Exception) -> str:
        cause = getattr(error, "orig", None) or error
        match cause.args:
            case (int(), str(text)):  # MySQL's number and message
                pass
            case _:
                text = str(getattr(cause, "message", None) or cause)
        options = (
            value
            for name, values in self._url.normalized_query.items()
            if _SECRET_OPTION.search(name)
            for value in values
        )
        for secret in filter(None, [self._url.password, *options]):
            for spelling in (str(secret), quote(str(secret), safe=""), quote_plus(str(secret))):
                text = text.replace(spelling, "***")
        text = re.sub(r"LINE 1: .*\n *\^", "", text) if "CURSOR FOR" in text else text
        return text.strip()[:ERROR_CHARACTERS] or type(cause).__name__


class _Session:
    """One connection's transaction, which another thread can cancel."""

    def __init__(self, pool: sqlalchemy.Engine) -> None:
        self.is_open, self._pool = False, pool
        self._is_given_up = threading.Event()
        self._cancel = ""
        self._cursor: Any = None

    def begin(self, connection: Connection, engine: Engine, seconds: float) -> None:
        seconds = math.ceil(seconds) + 1  # so that Footnote's own limit, with its advice, comes first
        if engine.time_limit:
            connection.exec_driver_sql(engine.time_limit.format(seconds=seconds, milliseconds=seconds * 1000)).close()
        for statement in engine.read_only:
            connection.exec_driver_sql(statement)
        if engine is TRINO:
            _begin_on_trino(connection)
        if engine.cancel:
            self._cancel = engine.cancel.format(session=int(connection.exec_driver_sql(engine.session_id).scalar_one()))
        event.listen(connection, "before_cursor_execute", self._note_cursor)
        self.is_open = True

    def cancel(self) -> None:
        with suppress(Exception):  # The server's own time limit is what remains.
            if self._cancel:
                with self._pool.connect() as other:
                    other.exec_driver_sql(self._cancel)
            elif self._cursor:
                self._cursor.cancel()

    def abandon_result(self) -> None:
        self.cancel()
        with suppress(Exception):  # It reports the cancellation.
            self._cursor.close()

    def cancel_until(self, has_ended: Callable[[], bool]) -> None:
        """Tries again and again, since a query that has not yet reached the server cannot be cancelled."""
        self._is_given_up.set()
        for attempt in range(1, 12):
            if has_ended():
                return
            self.cancel()
            time.sleep(0.02 * 1.6**attempt)

    def _note_cursor(self, _connection: Connection, cursor: Any, *_: object) -> None:
        self._cursor = cursor
        if self._is_given_up.is_set():
            raise StoppedError


def _begin_on_trino(connection: Connection) -> None:
    """Its client follows only a transaction that it began itself, and has no option to make that read only."""
    import trino.transaction

    trino.transaction.START_TRANSACTION = "START TRANSACTION READ ONLY"
    connection.connection.start_transaction()


def _fetch(connection: Connection, statement: str) -> "pa.Table":
    from agent.core.query_results import fetch_table

    result = connection.exec_driver_sql(statement, execution_options={"stream_results": True})
    return fetch_table(list(result.keys()), result.fetchmany)
