"""Each kind of frame in memory: its columns as Arrow, with no copy where it has that layout, and its rows by place."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from troth._engines import is_a
from troth._engines.objects import Column, column_of

Places = NDArray[np.int64]
Added = Mapping[str, pa.ChunkedArray]


class Frame(ABC):
    label: str

    def __init__(self, data: Any) -> None:
        self.data = data

    def __len__(self) -> int:
        return len(self.data)

    @abstractmethod
    def columns(self) -> list[tuple[str, Column]] | None:
        """None when it has whichever columns are asked of it."""

    @abstractmethod
    def take(self, places: Places, added: Added) -> Any:
        """These rows, with more columns, as the caller's kind of frame."""


class _Pandas(Frame):
    label = "pandas data frame"

    def __init__(self, data: Any) -> None:
        # A later change to the caller's columns must not reach `split`.
        super().__init__(data.copy(deep=False))

    def columns(self) -> list[tuple[str, Column]]:
        index = self.data.index
        levels = [
            (name, index.get_level_values(level))
            for level, name in enumerate(index.names)
            if name is not None and name not in self.data.columns
        ]
        return [(str(name), self._column(values)) for name, values in (*levels, *self.data.items())]

    @staticmethod
    def _column(series: Any) -> Column:
        from pandas.api.types import infer_dtype

        dtype = series.dtype
        if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
            numbers = series.to_numpy()
            # pandas gives a column that holds nothing the type float.
            is_empty = dtype.kind == "f" and len(numbers) > 0 and np.isnan(numbers[0]) and np.isnan(numbers).all()
            return Column(pa.nulls(len(numbers)) if is_empty else pa.array(numbers))
        values = dtype.categories if dtype.name == "category" else series
        if values.dtype != object or infer_dtype(values, skipna=True) == "string":
            try:
                converted = pa.array(series, from_pandas=True)
                # These would be read as the integers that store them.
                if not getattr(converted.type, "extension_name", "").startswith("pandas."):
                    return Column(converted)
            except (pa.ArrowException, UnicodeError, TypeError):
                pass
        return column_of(series.tolist(), text_is_typed=True)

    def take(self, places: Places, added: Added) -> Any:
        return self.data.iloc[places].assign(**{name: values.to_pandas().array for name, values in added.items()})


class _Polars(Frame):
    label = "Polars data frame"

    def __init__(self, data: Any) -> None:
        self._is_lazy = is_a(data, "polars", "LazyFrame")
        super().__init__(data.collect() if self._is_lazy else data.clone())

    def columns(self) -> list[tuple[str, Column]]:
        import polars

        # Arrow has no type for these. The newest level leaves text as it is.
        foreign = [name for name, dtype in self.data.schema.items() if dtype == polars.Object or "Int128" in str(dtype)]
        table = (self.data.drop(foreign) if foreign else self.data).to_arrow(compat_level=polars.CompatLevel.newest())
        return [
            (name, column_of(self.data[name].to_list(), text_is_typed=True) if name in foreign else Column(table[name]))
            for name in self.data.columns
        ]

    def take(self, places: Places, added: Added) -> Any:
        import polars

        rows = self.data[places].with_columns(polars.Series(name, values) for name, values in added.items())
        return rows.lazy() if self._is_lazy else rows


class _Arrow(Frame):
    label = "Arrow table"

    def columns(self) -> list[tuple[str, Column]]:
        return [(name, Column(values)) for name, values in zip(self.data.column_names, self.data.columns, strict=True)]

    def take(self, places: Places, added: Added) -> Any:
        # Arrow cannot take rows of its view types.
        plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
        fields = [field.with_type(plain.get(field.type, field.type)) for field in self.data.schema]
        rows = self.data.cast(pa.schema(fields, self.data.schema.metadata)).take(places)
        rows = rows.drop_columns([name for name in added if name in rows.column_names])
        for name, values in added.items():
            rows = rows.append_column(name, values)
        return rows


class _Relation(_Arrow):
    label = "DuckDB relation"

    def take(self, places: Places, added: Added) -> Any:
        import duckdb

        return duckdb.from_arrow(super().take(places, added))


class _Records(Frame):
    label = "rows in memory"

    def __init__(self, data: Sequence[Any]) -> None:
        for number, row in enumerate(data, 1):
            if not isinstance(row, Mapping):
                raise TypeError(
                    f"Row {number} is of the type {type(row).__name__}. A list must hold a dict for each row"
                )
        super().__init__(list(data))

    def columns(self) -> list[tuple[str, Column]] | None:
        if not self.data:
            return None
        keys = dict.fromkeys(key for row in self.data for key in row)
        return [(str(key), column_of([row.get(key) for row in self.data], text_is_typed=False)) for key in keys]

    def take(self, places: Places, added: Added) -> Any:
        texts = {name: values.to_pylist() for name, values in added.items()}
        return [
            {**self.data[place], **{name: values[index] for name, values in texts.items()}}
            for index, place in enumerate(places)
        ]


def frame_of(data: Any) -> Frame:
    """A lazy frame, a relation or a stream is evaluated here, once, so that every check sees the same rows."""
    if is_a(data, "pandas", "DataFrame"):
        return _Pandas(data)
    if is_a(data, "polars", "DataFrame") or is_a(data, "polars", "LazyFrame"):
        return _Polars(data)
    if isinstance(data, list | tuple):
        return _Records(data)
    if is_a(data, "duckdb", "DuckDBPyRelation"):
        return _Relation(pa.table(data))
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        return _Arrow(data if isinstance(data, pa.Table) else pa.table(data))
    raise TypeError(
        f"{type(data).__name__} cannot be tested. Pass a pandas, Polars, Arrow or PySpark frame, a DuckDB relation, "
        "a list of dicts, a path or a connection"
    )
