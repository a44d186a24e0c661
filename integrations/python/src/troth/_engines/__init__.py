"""The engines that run the worker's statements where the caller's data already is."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

from troth._engines.base import Engine, choose_table

__all__ = ["Engine", "choose_table", "engine_for", "is_a"]


def is_a(value: object, module: str, name: str) -> bool:
    """`isinstance` that imports nothing. A library that is not loaded has no instances."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def _is_spark(value: object, name: str) -> bool:
    return any(kind.__module__.startswith("pyspark.sql") and kind.__name__ == name for kind in type(value).__mro__)


def engine_for(data: Any) -> Engine:
    frames: dict[str | None, Any] = dict(data) if isinstance(data, Mapping) else {None: data}
    if not frames:
        raise ValueError("The dict of frames is empty")
    on_spark = [_is_spark(frame, "DataFrame") for frame in frames.values()]
    if _is_spark(data, "SparkSession") or all(on_spark):
        from troth._engines.spark import SparkEngine

        return SparkEngine(next(iter(frames.values())).sparkSession, frames) if all(on_spark) else SparkEngine(data, {})
    if any(on_spark):
        raise TypeError("Spark frames cannot be tested together with frames of another kind")
    if any(hasattr(type(data), method) for method in ("cursor", "exec_driver_sql")):
        from troth._engines.connections import connection_engine

        return connection_engine(data)
    from troth._engines.embedded import EmbeddedEngine

    return EmbeddedEngine(frames)
