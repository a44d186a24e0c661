"""What NumPy can say about a column many times faster than SQL. The worker decides what any of it proves."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

_MOST_REPEATS = 10_000
#: So many numbers are still in the processor's cache for a second pass.
_CACHED_ROWS = 1 << 17


def _statistics_of(column: pa.ChunkedArray) -> dict[str, Any] | None:
    """`ColumnStatistics` of src/engines/caller/caller.ts. The slots of nulls are read too, which can only widen it."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        # The dictionary may hold nulls of its own, which Arrow does not count.
        return None if any(chunk.dictionary.null_count for chunk in column.chunks) else {"nullCount": column.null_count}
    if pa.types.is_union(kind) or pa.types.is_run_end_encoded(kind) or isinstance(kind, pa.BaseExtensionType):
        return None
    is_float = pa.types.is_floating(kind)
    if not (is_float or pa.types.is_integer(kind)) or len(column) == 0:
        return {"nullCount": column.null_count}
    letter = "f" if is_float else "i" if pa.types.is_signed_integer(kind) else "u"
    dtype = np.dtype(f"{letter}{kind.byte_width}")
    lows, highs, has_nan = [], [], False
    for chunk in filter(len, column.chunks):
        slots = np.frombuffer(chunk.buffers()[1], dtype, len(chunk), chunk.offset * dtype.itemsize)
        for start in range(0, len(slots), _CACHED_ROWS):
            part = slots[start : start + _CACHED_ROWS]
            low, high = part.min().item(), part.max().item()
            if low != low:
                low, high, has_nan = np.fmin.reduce(part).item(), np.fmax.reduce(part).item(), True
            if low == low:
                lows.append(low)
                highs.append(high)
    bounds = {"range": [repr(min(lows)), repr(max(highs))]} if lows else {}
    return {"nullCount": column.null_count, "mayHoldNaN": has_nan, **bounds}


def table_statistics(table: pa.Table) -> list[dict[str, Any] | None]:
    if table.num_rows < _CACHED_ROWS:
        return [_statistics_of(column) for column in table.columns]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(_statistics_of, table.columns))


def repeated_values(column: pa.ChunkedArray) -> list[str] | None:
    """The values of a column of integers that occur more than once. None when they are many."""
    if len(column) == 0:
        return []
    values = np.concatenate([chunk.to_numpy() for chunk in column.chunks])
    values.sort()
    repeats = values[1:][values[1:] == values[:-1]]
    if len(repeats) > _MOST_REPEATS:
        return None
    return [str(value) for value in dict.fromkeys(repeats.tolist())]
