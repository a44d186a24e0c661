"""The caller's own database connection. A test sees its uncommitted rows, and leaves its state as it found it."""

from __future__ import annotations

import contextlib
import functools
import math
import re
from collections.abc import Sequence
from typing import Any

from troth._engines.base import Engine, Rows, interruptibly


class _Connection(Engine):
    dialect: str

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._undo = contextlib.ExitStack()

    def close(self) -> None:
        self._undo.close()

    def describe(self, modified_at: str | None = None) -> dict[str, Any]:
        return {"engine": self.dialect}

    def interrupt(self) -> None:
        self._connection.interrupt()

    def run(self, sql: str, max_rows: int | None = None) -> Rows:
        with self._cursor() as cursor:
            cursor.execute(sql)
            if cursor.description is None:
                return [], []
            names = [column[0] for column in cursor.description]
            return names, cursor.fetchall() if max_rows is None else cursor.fetchmany(max_rows)

    def _cursor(self) -> contextlib.AbstractContextManager[Any]:
        """Gives rows as tuples, whatever the connection's own row factory."""
        raise NotImplementedError

    def _row(self, sql: str) -> Sequence[Any]:
        return self.run(sql)[1][0]


class _Postgres(_Connection):
    dialect = "postgres"

    def open(self) -> None:
        is_idle = self._connection.info.transaction_status == 0
        if not is_idle:
            self.run("SAVEPOINT troth_caller")
            self._undo.callback(self.run, "ROLLBACK TO SAVEPOINT troth_caller; RELEASE SAVEPOINT troth_caller")
        elif self._connection.autocommit:
            self.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
            self._undo.callback(self.run, "ROLLBACK")
        else:
            self._undo.callback(self._connection.rollback)
            self.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def run(self, sql: str, max_rows: int | None = None) -> Rows:
        # The driver fetches a whole result at once.
        limited = sql if max_rows is None else f"SELECT * FROM (\n{sql}\n) AS troth_rows LIMIT {max_rows}"
        return interruptibly(functools.partial(super().run, limited), self.interrupt)

    def interrupt(self) -> None:
        self._connection.cancel()

    def _cursor(self) -> Any:
        if hasattr(self._connection, "row_factory"):
            return self._connection.cursor(row_factory=lambda _: tuple)
        from importlib import import_module

        return self._connection.cursor(cursor_factory=import_module("psycopg2.extensions").cursor)


class _MySql(_Connection):
    dialect = "mysql"

    def open(self) -> None:
        is_maria = "MariaDB" in self._row("SELECT version()")[0]
        limit = "max_statement_time" if is_maria else "max_execution_time"
        for name in ("time_zone", "sql_mode", "sql_select_limit", "optimizer_switch", limit):
            self.run(f"SET @troth_{name} = @@SESSION.{name}")
            self._undo.callback(self.run, f"SET SESSION {name} = @troth_{name}, @troth_{name} = NULL")
        # Starting a transaction would commit the caller's.
        if self._connection.server_status & 1:
            self.run("SAVEPOINT troth_caller")
            self._undo.callback(self.run, "ROLLBACK TO SAVEPOINT troth_caller")
        else:
            self.run("START TRANSACTION READ ONLY")
            self._undo.callback(self.run, "ROLLBACK")

    def run(self, sql: str, max_rows: int | None = None) -> Rows:
        if max_rows is None:
            return super().run(sql)
        super().run(f"SET sql_select_limit = {max_rows}")
        try:
            return super().run(sql, max_rows)
        finally:
            super().run("SET sql_select_limit = 18446744073709551615")

    def interrupt(self) -> None:
        """The server ends a statement when its time is up."""

    def _cursor(self) -> Any:
        from importlib import import_module

        return self._connection.cursor(import_module("pymysql.cursors").Cursor)


def _search(pattern: str, text: str | None) -> bool | None:
    return None if text is None else re.search(pattern, text) is not None


class _SampleDeviation:
    """By Welford's method."""

    count, mean, squares = 0, 0.0, 0.0

    def step(self, value: float | None) -> None:
        if value is not None:
            self.count += 1
            before = value - self.mean
            self.mean += before / self.count
            self.squares += before * (value - self.mean)

    def finalize(self) -> float | None:
        return math.sqrt(self.squares / (self.count - 1)) if self.count > 1 else None


class _Sqlite(_Connection):
    dialect = "sqlite"

    def open(self) -> None:
        self._undo.callback(self.run, f"PRAGMA query_only = {self._row('PRAGMA query_only')[0]}")
        self.run("PRAGMA query_only = 1")
        # SQLite will not replace a function while one of the caller's cursors is open.
        if not self.run("SELECT 1 FROM pragma_function_list WHERE name = 'troth_search'")[1]:
            self._connection.create_function("troth_search", 2, _search, deterministic=True)
            self._connection.create_aggregate("troth_deviation", 1, _SampleDeviation)
        self._undo.callback(setattr, self._connection, "text_factory", self._connection.text_factory)
        self._connection.text_factory = lambda data: data.decode(errors="replace")
        self.run("SAVEPOINT troth_caller")
        self._undo.callback(self.run, "RELEASE troth_caller")

    def _cursor(self) -> Any:
        cursor = self._connection.cursor()
        cursor.row_factory = None
        return contextlib.closing(cursor)


class _DuckDb(_Connection):
    dialect = "duckdb"

    def open(self) -> None:
        for name in ("TimeZone", "search_path"):
            value = self._row(f"SELECT current_setting('{name}')")[0].replace("'", "''")
            self._undo.callback(self.run, f"SET {name} = '{value}'")

    def run(self, sql: str, max_rows: int | None = None) -> Rows:
        return interruptibly(functools.partial(super().run, sql, max_rows), self.interrupt)

    def _cursor(self) -> Any:
        # Its cursors are other connections, which would not see the caller's transaction.
        return contextlib.nullcontext(self._connection)


_BY_DRIVER: dict[str, type[_Connection]] = {
    "psycopg": _Postgres,
    "psycopg2": _Postgres,
    "pymysql": _MySql,
    "sqlite3": _Sqlite,
    "duckdb": _DuckDb,
}


def connection_engine(connection: Any) -> Engine:
    if hasattr(connection, "exec_driver_sql"):
        connection = connection.connection
    # SQLAlchemy wraps the driver's connection.
    connection = getattr(connection, "driver_connection", connection)
    for kind in type(connection).__mro__:
        driver = kind.__module__.partition(".")[0].lstrip("_")
        if driver in _BY_DRIVER and not kind.__name__.startswith("Async"):
            return _BY_DRIVER[driver](connection)
    raise TypeError(
        f"Connections of {type(connection).__module__} cannot be used. Pass one of {', '.join(_BY_DRIVER)}, "
        "or name the server in the contract"
    )
