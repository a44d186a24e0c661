"""Compares a PostgreSQL table with a Parquet file, on datacompy's fastest backend."""

import sys

import polars as pl
from datacompy import PolarsCompare

url, table, path, key, expected = sys.argv[1:]
stored = pl.read_database_uri(f"SELECT * FROM {table}", url)
compare = PolarsCompare(pl.read_parquet(path), stored, join_columns=key)
changed = len(compare.intersect_rows) - compare.count_matching_rows()
found = changed + len(compare.df1_unq_rows) + len(compare.df2_unq_rows)
if found != int(expected):
    sys.exit(f"Found {found} differences")
