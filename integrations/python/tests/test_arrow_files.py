"""Arrow IPC as pyarrow and Polars write it must be read as the same table in memory is."""

from datetime import date, datetime, time, timezone
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.feather
import pytest
from contracts import column, of_columns

import troth

TABLE = pa.concat_tables(
    [
        pa.table(
            {
                "big": pa.array([2**64 - 1, None, 0], pa.uint64()),
                "text": ['a "quoted" text of more than twelve bytes\n', "é😀", None],
                "kind": pa.array(["x", None, "yy"]).dictionary_encode(),
                "price": [Decimal("-0.05"), Decimal("123456789012345678.90"), None],
                "single": pa.array([0.1, float("nan"), float("inf")], pa.float32()),
                "day": [date(1969, 12, 31), None, date(2026, 1, 31)],
                "clock": [time(9, 30, 0, 5), None, time(0)],
                "nano": pa.array([-1, 1, None], pa.timestamp("ns")),
                "instant": pa.array(
                    [datetime(2026, 1, 31, tzinfo=timezone.utc), None, None], pa.timestamp("ms", "CET")
                ),
                "flag": [True, None, False],
                "raw": [b"\x00\xff", None, b""],
                "lines": [[{"sku": "a", "count": 1}, None], [], None],
                "nothing": pa.nulls(3),
            }
        )
    ]
    * 2
)
WRITERS = {
    "lz4": lambda path: pyarrow.feather.write_feather(TABLE, path, compression="lz4"),
    "zstd": lambda path: pyarrow.feather.write_feather(TABLE, path, compression="zstd"),
    "polars": lambda path: pl.from_arrow(TABLE).write_ipc(path),
    "polars stream": lambda path: pl.from_arrow(TABLE).write_ipc_stream(path, compression="lz4"),
}
CONTRACT = of_columns(*(column(name, required=True, unique=True) for name in TABLE.column_names))


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_gives_the_counts_and_samples_of_its_table(writer, tmp_path):
    WRITERS[writer](tmp_path / "table.arrow")
    expected, found = troth.validate(TABLE, CONTRACT), troth.validate(tmp_path / "table.arrow", CONTRACT)
    assert found.errored_checks == []
    assert found.checks == expected.checks
