"""What the three Polars peers share: the rules in rules.json, and a typed scan of the data."""

import json
from typing import Any

import polars as pl

with open("rules.json", encoding="utf-8") as file:
    RULES: dict[str, Any] = json.load(file)
COLUMNS: list[dict[str, Any]] = RULES["columns"]
KEY: list[str] = RULES.get("primaryKey", [])

TYPES: dict[str, Any] = {
    "integer": pl.Int64,
    "number": pl.Float64,
    "string": pl.String,
    "boolean": pl.Boolean,
    "date": pl.Date,
    "timestamp": pl.Datetime("us"),
    "instant": pl.Datetime("us", "UTC"),
}


def scan() -> pl.LazyFrame:
    """The data, parsed into the declared types where the file is text."""
    declared: dict[str, Any] = {each["name"]: TYPES[each["type"]] for each in COLUMNS if each["type"] in TYPES}
    if RULES["format"] == "csv":
        return pl.scan_csv(RULES["path"], schema_overrides=declared, null_values=RULES.get("nullText"))
    if RULES["format"] == "json":
        return pl.scan_ndjson(RULES["path"], schema_overrides=declared)
    if RULES["format"] == "iceberg":
        return pl.scan_iceberg(RULES["path"])
    return pl.scan_parquet(RULES["path"], hive_partitioning=False)


def row_rules() -> list[pl.Expr]:
    """Expressions that are true of every good row."""
    wrong: list[pl.Expr] = [pl.sql_expr(sql) for sql in RULES.get("failures", [])]
    wrong += [eval(source) for source in RULES.get("polarsFailures", [])]
    for column in COLUMNS:
        if "mostNulls" in column:
            nulls: pl.Expr = pl.col(column["name"]).is_null()
            wrong.append(nulls & (nulls.mean() * 100 > column["mostNulls"]))
    return [~each.fill_null(False) for each in wrong]
