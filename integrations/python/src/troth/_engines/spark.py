"""Frames and tables of the caller's Spark session. Only counts and a few samples come back from the cluster."""

from __future__ import annotations

import contextlib
import threading
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from troth._engines.base import Engine, Rows, frame_named

_ZONE = "spark.sql.session.timeZone"
_zone_lock = threading.RLock()


def _by_place(frame: Any) -> Any:
    return frame.toDF(*(f"c{index}" for index in range(len(frame.columns))))


class SparkEngine(Engine):
    """With no frames, the contract's tables are the session's own."""

    def __init__(self, session: Any, frames: Mapping[str | None, Any]) -> None:
        self._session = session
        self._frames = frames
        self._tag = f"troth_{uuid.uuid4().hex}"
        self._views = {table: f"{self._tag}_{index}" for index, table in enumerate(frames)}
        self._is_remote = ".connect." in type(session).__module__

    def open(self) -> None:
        for table, view in self._views.items():
            # `split` fills this column. Without it, dropping the view would also uncache the caller's frame.
            _by_place(self._frames[table]).selectExpr("*", "0L AS troth_position").createTempView(view)

    def close(self) -> None:
        for view in self._views.values():
            self._session.catalog.dropTempView(view)

    def describe(self, modified_at: str | None = None) -> dict[str, Any]:
        frames = [
            {
                "table": table,
                "view": view,
                "location": "Spark data frame",
                "columns": [{"name": name} for name in self._frames[table].columns],
                "modifiedAt": modified_at,
            }
            for table, view in self._views.items()
        ]
        with _zone_lock:
            return {"engine": "spark", "zone": self._session.conf.get(_ZONE), **({"frames": frames} if frames else {})}

    def run(self, sql: str, max_rows: int | None) -> Rows:
        with self._tagged(), self._analysed(sql) as result:
            return result.columns, (result if max_rows is None else result.limit(max_rows)).collect()

    def interrupt(self) -> None:
        if self._is_remote:
            self._session.interruptTag(self._tag)
        else:
            self._session.sparkContext.cancelJobsWithTag(self._tag)

    def frame(self, table: str) -> Any:
        return frame_named(self._frames, table)

    def split(self, table: str, rejected: str | None = None, kept: str | None = None) -> tuple[Any, Any]:
        if not self._frames:
            return super().split(table)
        from pyspark.sql import functions

        frame = self.frame(table)
        # The checkpoint, which stays on the executors, keeps each row's number the same from query to query.
        numbered = _by_place(frame).withColumn("troth_position", functions.monotonically_increasing_id())
        numbered = numbered.localCheckpoint()
        nothing = "SELECT 0L AS troth_position, '' AS troth_rules, '' AS troth_reasons WHERE FALSE"
        with self:
            numbered.createOrReplaceTempView(frame_named(self._views, table))
            blamed = self._stored(rejected or nothing)
            judged = numbered if kept is None else numbered.join(self._stored(kept), "troth_position", "left_semi")
        own = [functions.col(f"c{index}").alias(name) for index, name in enumerate(frame.columns)]
        return (
            judged.join(blamed, "troth_position", "left_anti").select(*own),
            numbered.join(blamed, "troth_position").select(*own, "troth_rules", "troth_reasons"),
        )

    def _stored(self, sql: str) -> Any:
        with self._analysed(sql) as result:
            return result.localCheckpoint()

    @contextlib.contextmanager
    def _analysed(self, sql: str) -> Iterator[Any]:
        """Troth's SQL means times in UTC. Spark fixes the zone on analysis, which Spark Connect leaves till last."""
        with contextlib.ExitStack() as in_utc:
            in_utc.enter_context(_zone_lock)
            zone = self._session.conf.get(_ZONE)
            if zone not in ("UTC", "Etc/UTC"):
                self._session.conf.set(_ZONE, "UTC")
                in_utc.callback(self._session.conf.set, _ZONE, zone)
            result = self._session.sql(sql)
            if not self._is_remote:
                in_utc.close()
            yield result

    @contextlib.contextmanager
    def _tagged(self) -> Iterator[None]:
        owner = self._session if self._is_remote else self._session.sparkContext
        add, remove = (owner.addTag, owner.removeTag) if self._is_remote else (owner.addJobTag, owner.removeJobTag)
        add(self._tag)
        try:
            yield
        except BaseException as error:
            if not isinstance(error, Exception):
                self.interrupt()
            raise
        finally:
            remove(self._tag)
