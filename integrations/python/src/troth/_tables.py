"""Rows that come from the worker or a server, as the kind of frame that the caller wants."""

from __future__ import annotations

from decimal import Decimal
from importlib.util import find_spec
from typing import Any, Literal

import pyarrow as pa

FrameKind = Literal["pandas", "polars", "arrow"]

_TYPES = {
    "boolean": pa.bool_(),
    "integer": pa.int64(),
    "float": pa.float64(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "zoned timestamp": pa.timestamp("us", "UTC"),
}


def read_parquet(path: str) -> pa.Table:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        return file.read()


def _from_text(texts: list[str | None], family: str) -> pa.Array:
    if family == "decimal":
        return pa.array([text and Decimal(text) for text in texts])
    column = pa.array(texts, pa.string())
    if family == "zoned timestamp":
        import pyarrow.compute

        # With no offset, it is in UTC.
        column = pyarrow.compute.replace_substring_regex(column, r"([T ][0-9:.]+)$", r"\1Z")
    return column.cast(_TYPES.get(family, pa.string()))


def handed_table(
    names: list[str],
    parquet: str | None = None,
    rows: list[list[str | None]] | None = None,
    types: list[str] | None = None,
) -> pa.Table:
    if parquet is not None:
        return read_parquet(parquet).rename_columns(names)
    assert rows is not None and types is not None
    return pa.table([_from_text([row[index] for row in rows], family) for index, family in enumerate(types)], names)


def as_frame(table: pa.Table, kind: FrameKind | None = None) -> Any:
    """With no kind: pandas if it is installed, then Polars, then Arrow."""
    kind = kind or ("pandas" if find_spec("pandas") else "polars" if find_spec("polars") else "arrow")
    if kind == "polars":
        import polars

        return polars.from_arrow(table)
    if kind == "pandas":
        import pandas

        frame = table.to_pandas()
        # NumPy's integers have no null, and floats would round the large ones.
        for index, column in enumerate(table.columns):
            if pa.types.is_integer(column.type) and column.null_count:
                frame.isetitem(index, pandas.arrays.ArrowExtensionArray(column))
        return frame
    if kind != "arrow":
        raise ValueError(f"A frame's kind is pandas, polars or arrow, not {kind!r}")
    return table
