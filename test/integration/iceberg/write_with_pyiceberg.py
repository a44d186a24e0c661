"""Writes Iceberg tables with PyIceberg, and prints the path of each one's metadata."""

import datetime as dt
import decimal
import json
import os
import sys
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.transforms import TruncateTransform

folder = sys.argv[1]
catalog = SqlCatalog("test", uri="sqlite:///:memory:", warehouse=f"file://{folder}")
catalog.create_namespace("shop")


def rows(*ids: int) -> pa.Table:
    return pa.table({"id": ids, "city": [f"city {id % 2}" for id in ids]})


orders = catalog.create_table("shop.orders", rows(1).schema)
orders.append(rows(1, 2, 2, 3))
first = orders.current_snapshot()
orders.update_spec().add_field("id", TruncateTransform(10)).commit()
orders.append(rows(4, 15))
orders.delete("id = 2")
orders.update_schema().rename_column("city", "town").commit()

at = dt.datetime(2026, 1, 31, 9, 30, 0, 123456)
typed = pa.table({
    "id": [2**60 + 1], "at": [at], "zoned": [at.replace(tzinfo=dt.timezone.utc)], "clock": [at.time()], "flag": [True],
    "amount": [decimal.Decimal("1.50")], "key": pa.array([uuid.UUID(int=1).bytes], pa.uuid()), "bytes": pa.array([b"ab"], pa.binary(2)),
})  # fmt: skip
catalog.create_table("shop.typed", typed.schema).append(typed)
catalog.create_table("shop.empty", rows(1).schema)

os.mkdir(f"{folder}/outside")
pq.write_table(rows(7, 8), f"{folder}/outside/a.parquet")
added = catalog.create_table("shop.added", rows(1).schema)
added.add_files([f"file://{folder}/outside/a.parquet"])
added.update_schema().rename_column("city", "town").commit()

catalog.create_table("shop.again", rows(1).schema).append(rows(1))
catalog.drop_table("shop.again")
catalog.create_table("shop.again", rows(1).schema)

print(json.dumps({"metadata": orders.metadata_location[7:], "first": str(first.snapshot_id), "firstAt": first.timestamp_ms}))
