"""Checks rules.json with pandera on Polars, and exits 3 if a row fails."""

import sys
from typing import Any

import pandera.polars as pa
import polars as pl
from rules import COLUMNS, KEY, row_rules, scan

CHECKS: dict[str, Any] = {
    "minimum": pa.Check.ge,
    "maximum": pa.Check.le,
    "minLength": lambda least: pa.Check.str_length(min_value=least),
    "maxLength": lambda most: pa.Check.str_length(max_value=most),
    "pattern": pa.Check.str_matches,
}


def declare(column: dict[str, Any], stored: pl.DataType) -> pa.Column:
    checks: list[pa.Check] = [CHECKS[name](value) for name, value in column.get("options", {}).items()]
    if "validValues" in column:
        checks.append(pa.Check.isin(column["validValues"]))
    return pa.Column(stored, checks, nullable=not column["required"], unique=column.get("unique", False))


def schema_for(types: pl.Schema) -> pa.DataFrameSchema:
    return pa.DataFrameSchema(
        {each["name"]: declare(each, types[each["name"]]) for each in COLUMNS},
        checks=[pa.Check(lambda data, rule=rule: data.lazyframe.select(rule)) for rule in row_rules()],
        unique=KEY or None,
    )


if __name__ == "__main__":
    # On a lazy frame pandera checks only names and types.
    frame: pl.DataFrame = scan().collect()
    try:
        schema_for(frame.schema).validate(frame, lazy=True)
    except pa.errors.SchemaErrors as errors:
        print(errors.error_counts)
        sys.exit(3)
