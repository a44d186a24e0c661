"""Frames in memory, read in place by a DuckDB of Troth's own that can reach no file and no variable."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Mapping
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from troth import _worker
from troth._engines.base import Engine, Rows, frame_named, interruptibly
from troth._engines.frames import Frame, frame_of
from troth._engines.objects import Column, as_mixed
from troth._engines.statistics import repeated_values, table_statistics

#: `ecmaMatchFunction` of src/sql/duckdb/dialect.ts.
_MATCHER = "troth_ecma_matches"
#: DuckDB gives each batch to one thread.
_BATCH_ROWS = 1 << 16


def _match(texts: pa.ChunkedArray, patterns: pa.ChunkedArray) -> pa.Array:
    matched = _worker.call("match", {"pattern": patterns[0].as_py(), "texts": texts.to_pylist()})
    return pa.array(matched, pa.bool_())


class _Database:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.has_matcher = False
        self.root = duckdb.connect(
            config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, "temp_directory": ""}
        )
        self.root.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_external_access = false")
        # DuckDB turns its progress bar on in a notebook.
        self._shows_progress = self.root.execute("SELECT current_setting('enable_progress_bar')").fetchall()[0][0]

    def connect(self) -> duckdb.DuckDBPyConnection:
        with self.lock:
            connection = self.root.cursor()
        if self._shows_progress:
            connection.execute("SET enable_progress_bar = false")
        return connection

    def add_matcher(self) -> None:
        with self.lock:
            if not self.has_matcher:
                # The types that DuckDB declares for these differ from release to release.
                root: Any = self.root
                root.create_function(_MATCHER, _match, ["VARCHAR", "VARCHAR"], "BOOLEAN", type="arrow")
                self.has_matcher = True


#: By process. A forked child has none of its parent's engine's threads, so it neither uses that engine nor closes it.
_databases: dict[int, _Database] = {}


def _database() -> _Database:
    return _databases.get(os.getpid()) or _databases.setdefault(os.getpid(), _Database())


class _Stream:
    """Hides that it is a pyarrow table, to which DuckDB would hand its filters."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.to_reader(_BATCH_ROWS).__arrow_c_stream__()

    def __arrow_c_schema__(self) -> object:
        return self._table.schema.__arrow_c_schema__()


@functools.lru_cache(maxsize=1024)
def _sql_type(kind: pa.DataType) -> str | None:
    """None when DuckDB cannot read it, or would round it."""
    with _database().connect() as connection:
        try:
            connection.register("probe", _Stream(pa.schema([("value", kind)]).empty_table()))
            name = str(connection.sql("FROM probe").types[0])
        except (duckdb.Error, pa.ArrowException):
            return None
    return None if pa.types.is_timestamp(kind) and kind.unit == "ns" and not name.endswith("_NS") else name


def _readable(column: Column) -> Column:
    values = column.values
    if _sql_type(values.type) is not None:
        return column
    if pa.types.is_float16(values.type):
        return Column(values.cast(pa.float32()))
    if pa.types.is_timestamp(values.type):
        try:
            return Column(values.cast(pa.timestamp("us", values.type.tz)))
        except pa.ArrowInvalid:
            pass
    return as_mixed(values.to_pylist())


class _View:
    """A frame as DuckDB sees it, with its columns named c0, c1 and so on."""

    def __init__(self, name: str, frame: Frame) -> None:
        self.name = name
        self.frame = frame
        named = frame.columns()
        self._names = None if named is None else [name for name, _ in named]
        self._columns = [_readable(column) for _, column in named or []]
        arrays = [column.values for column in self._columns] or [pa.nulls(len(frame))]
        self.table = pa.table(arrays, [f"c{index}" for index in range(len(arrays))])

    def describe(self) -> dict[str, Any]:
        columns = [
            {
                "name": name,
                "type": _sql_type(column.values.type),
                "isMixed": column.is_mixed,
                "zone": getattr(column.values.type, "tz", None),
                "statistics": statistics,
            }
            for name, column, statistics in zip(
                self._names or [], self._columns, table_statistics(self.table), strict=False
            )
        ]
        known = None if self._names is None else columns
        return {"view": self.name, "location": self.frame.label, "columns": known, "rowCount": len(self.frame)}


class EmbeddedEngine(Engine):
    def __init__(self, frames: Mapping[str | None, Any]) -> None:
        self._given = frames
        self._views = {
            table: _View(f"troth_frame{index}", frame_of(data)) for index, (table, data) in enumerate(frames.items())
        }
        self._connection: duckdb.DuckDBPyConnection | None = None

    def open(self) -> None:
        self._connection = self._connect()

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def describe(self, modified_at: str | None = None) -> dict[str, Any]:
        frames = [{"table": table, "modifiedAt": modified_at, **view.describe()} for table, view in self._views.items()]
        return {"engine": "frames", "frames": frames}

    def handlers(self) -> _worker.Handlers:
        return {**super().handlers(), "repeated_values": self._repeated_values}

    def run(self, sql: str, max_rows: int | None) -> Rows:
        return interruptibly(lambda: self._run(sql, max_rows), self.interrupt)

    def _run(self, sql: str, max_rows: int | None) -> Rows:
        assert self._connection is not None
        self._prepare_for(sql)
        if max_rows is None:
            result = self._connection.execute(sql)
            return [column[0] for column in result.description], result.fetchall()
        # A rule may give a value of any type, and not all of them convert to Python's.
        relation = self._connection.sql(sql).limit(max_rows)
        texts = ", ".join(f"#{index + 1}::VARCHAR" for index in range(len(relation.columns)))
        return relation.columns, relation.project(texts).fetchall()

    def interrupt(self) -> None:
        assert self._connection is not None
        self._connection.interrupt()

    def frame(self, table: str) -> Any:
        frame = frame_named(self._views, table).frame
        # A stream has been read to its end by now.
        return frame.data if frame.label == "Arrow table" else frame_named(self._given, table)

    def split(self, table: str, rejected: str | None = None, kept: str | None = None) -> tuple[Any, Any]:
        frame: Frame = frame_named(self._views, table).frame
        nothing = "SELECT 1 AS troth_position, '' AS troth_rules, '' AS troth_reasons LIMIT 0"
        with self._connect() as connection:
            blamed = self._fetch(connection, rejected or nothing).sort_by("troth_position")
            is_accepted = np.full(len(frame), kept is None)
            if kept is not None:
                is_accepted[self._fetch(connection, kept).column(0).to_numpy() - 1] = True
        places = blamed["troth_position"].to_numpy().astype(np.int64) - 1
        is_accepted[places] = False
        reasons = {name: blamed[name] for name in ("troth_rules", "troth_reasons")}
        return frame.take(np.flatnonzero(is_accepted), {}), frame.take(places, reasons)

    def _connect(self) -> duckdb.DuckDBPyConnection:
        connection = _database().connect()
        for view in self._views.values():
            connection.register(view.name, _Stream(view.table))
        return connection

    @staticmethod
    def _prepare_for(sql: str) -> None:
        if _MATCHER in sql:
            _database().add_matcher()

    def _fetch(self, connection: duckdb.DuckDBPyConnection, sql: str) -> pa.Table:
        self._prepare_for(sql)
        return interruptibly(lambda: connection.sql(sql).to_arrow_table(), connection.interrupt)

    def _repeated_values(self, sql: str) -> list[str] | None:
        assert self._connection is not None
        return repeated_values(self._fetch(self._connection, sql).column(0))
