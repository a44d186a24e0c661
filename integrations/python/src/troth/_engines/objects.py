"""A column of Python objects as Arrow: typed when they are of one kind, and otherwise each as JSON."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pyarrow as pa

_KINDS: list[tuple[Any, str]] = [
    (bool | np.bool_, "boolean"),
    (timedelta | np.timedelta64, "duration"),
    (int | np.integer, "integer"),
    (float | np.floating, "float"),
    (str, "text"),
    (Decimal, "decimal"),
    (datetime, "timestamp"),
    (date, "date"),
    (time, "time"),
    (bytes, "bytes"),
]


class Column(NamedTuple):
    values: pa.Array | pa.ChunkedArray
    #: Each value is JSON text, so that the worker can judge it by itself.
    is_mixed: bool = False


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating | np.datetime64):
        return bool(value != value)
    if isinstance(value, Decimal):
        return value.is_nan()
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _kind_of(kind: type) -> str:
    return next((name for kinds, name in _KINDS if issubclass(kind, kinds)), "other")


def _json(value: Any, is_nested: bool = False) -> str:
    if isinstance(value, str):
        return json.dumps(value)
    if _is_missing(value):
        return "null"
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64):
        return str(int(value))
    if isinstance(value, float | np.floating | Decimal):
        return str(value).replace("inf", "Infinity")
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{json.dumps(str(key))}:{_json(item, True)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return "[" + ",".join(_json(item, True) for item in value) + "]"
    is_time = isinstance(value, date | time | np.datetime64)
    text = json.dumps(value.isoformat() if isinstance(value, date | time) else str(value))
    if is_nested or isinstance(value, UUID):
        return text
    # Neither is JSON, so neither can pass for a string.
    return f"<{text}>" if is_time else f"<{type(value).__name__} {text}>"


def _converts_exactly(values: Sequence[Any], kind: str) -> bool:
    """Arrow would drop nanoseconds and a time's zone, and take a time with no zone for one that has."""
    if kind not in ("timestamp", "time"):
        return kind != "other"
    present = [value for value in values if value is not None]
    zones = {value.tzinfo for value in present}
    is_uniform = zones == {None} or (kind == "timestamp" and len(zones) == 1)
    return is_uniform and not any(getattr(value, "nanosecond", 0) for value in present)


def as_mixed(values: Sequence[Any]) -> Column:
    return Column(pa.array([None if _is_missing(value) else _json(value) for value in values], pa.large_string()), True)


def column_of(values: Sequence[Any], *, text_is_typed: bool) -> Column:
    """Unless `text_is_typed`, text is read as a JSON file's is, and so may stand for a date."""
    types = set(map(type, values))
    if not types <= {int, str, bool, date, type(None)}:
        values = [None if _is_missing(value) else value for value in values]
        types = set(map(type, values))
    kinds = {_kind_of(kind) for kind in types - {type(None)}}
    if not kinds:
        return Column(pa.nulls(len(values)))
    kind = kinds.pop()
    if kinds or not _converts_exactly(values, kind) or (kind == "text" and not text_is_typed):
        return as_mixed(values)
    try:
        return Column(pa.array(values))
    except (pa.ArrowException, OverflowError, UnicodeError, TypeError):
        return as_mixed(values)
