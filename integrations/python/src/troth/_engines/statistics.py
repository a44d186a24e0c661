"""What NumPy can say about a column many times faster than SQL. The worker decides what any of it proves."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

_MOST_REPEATS = 10_000


def statistics_of(column: pa.ChunkedArray) -> dict[str, Any] | None:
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
    slots = [
        np.frombuffer(chunk.buffers()[1], dtype, len(chunk), chunk.offset * dtype.itemsize)
        for chunk in column.chunks
        if len(chunk)
    ]
    lows, highs = [part.min().item() for part in slots], [part.max().item() for part in slots]
    has_nan = any(low != low for low in lows)
    if has_nan:
        lows = [low for part in slots if (low := np.fmin.reduce(part).item()) == low]
        highs = [high for part in slots if (high := np.fmax.reduce(part).item()) == high]
    bounds = {"range": [repr(min(lows)), repr(max(highs))]} if lows else {}
    return {"nullCount": column.null_count, "mayHoldNaN": has_nan, **bounds}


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
