"""What every engine does for the worker."""

from __future__ import annotations

import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from datetime import date, time
from typing import Any, TypeVar

from troth._worker import Handlers
from troth.errors import TrothError

#: The names of a result's columns, and its rows.
Rows = tuple[Sequence[str], Sequence[Sequence[Any]]]

Result = TypeVar("Result")


def interruptibly(work: Callable[[], Result], interrupt: Callable[[], None]) -> Result:
    """Runs `work` on another thread. On this one, a driver would hold back Ctrl-C and Airflow's timeouts."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name="troth-statement", daemon=True)
    try:
        thread.start()
        return outcome.result()
    finally:
        while thread.is_alive() and not outcome.done():
            interrupt()
            thread.join(0.05)


def _as_text(value: Any) -> str | None:
    """Values travel as text, so that no big integer or decimal is rounded on the way."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, bytes | bytearray | memoryview):
        return f"\\x{value.hex()}"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float):
        return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(repr(value), repr(value))
    return json.dumps(value, default=str) if isinstance(value, dict | list | tuple) else str(value)


def choose_table(names: Sequence[str], wanted: str | None) -> str:
    if wanted is None and len(names) == 1:
        return names[0]
    if wanted is not None and wanted in names:
        return wanted
    raise TrothError(f"Name the table to split, as in split({names[0]!r}). The tables are {', '.join(names)}")


def frame_named(frames: Mapping[str | None, Any], table: str) -> Any:
    """A frame with no name is the table under test."""
    for name in (table, *(name for name in frames if name and name.lower() == table.lower()), None):
        if name in frames:
            return frames[name]
    raise TrothError(f"No frame is named {table}")


class Engine(ABC):
    """Open inside a `with` block, after which the caller's session is as it was."""

    def __enter__(self) -> Engine:
        try:
            self.open()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def describe(self, modified_at: str | None = None) -> dict[str, Any]:
        """`CallerData` of src/python/caller-source.ts."""

    @abstractmethod
    def run(self, sql: str, max_rows: int | None) -> Rows: ...

    @abstractmethod
    def interrupt(self) -> None:
        """Stops the running statement, from another thread."""

    def handlers(self) -> Handlers:
        return {"query": self._query}

    def frame(self, table: str) -> Any:
        raise TrothError("A connection has no frames")

    def split(self, table: str, rejected: str | None = None, kept: str | None = None) -> tuple[Any, Any]:
        """Runs the queries of src/engines/caller/split-queries.ts."""
        raise TrothError("Rows are split in data frames and files. In a database, use the SQL in the report")

    def _query(self, sql: str, max_rows: int | None = None) -> dict[str, Any]:
        names, rows = self.run(sql, max_rows)
        return {"names": list(names), "rows": [[_as_text(value) for value in row] for row in rows]}
