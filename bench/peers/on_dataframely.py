"""Checks rules.json with dataframely, and exits 3 if a row fails."""

import sys
from typing import Any

import dataframely as dy
import polars as pl
from rules import COLUMNS, KEY, row_rules, scan

OPTIONS: dict[str, str] = {
    "minimum": "min",
    "maximum": "max",
    "minLength": "min_length",
    "maxLength": "max_length",
    "pattern": "regex",
}


def declare(column: dict[str, Any], stored: pl.DataType) -> dy.Column:
    options: dict[str, Any] = {OPTIONS[name]: value for name, value in column.get("options", {}).items()}
    options |= {"nullable": not column["required"], "primary_key": column["name"] in KEY}
    if column.get("unique"):
        options["unique"] = True
    if "validValues" in column:
        options["check"] = lambda values: values.is_in(column["validValues"])
    if column.get("isUnicode") and "max_length" in options:  # dataframely counts bytes
        most: int = options.pop("max_length")
        options["check"] = lambda values: values.str.len_chars() <= most
    match column["type"]:
        case "integer":
            return dy.Integer(**options)
        case "number" if isinstance(stored, pl.Decimal):
            return dy.Decimal(stored.precision, stored.scale, **options)
        case "number":
            return dy.Float(**options)
        case "string":
            return dy.String(**options)
        case "boolean":
            return dy.Bool(**options)
        case "date":
            return dy.Date(**options)
        case "timestamp" | "instant":
            return dy.Datetime(time_zone=stored.time_zone, time_unit=stored.time_unit, **options)
    return dy.Any(check=lambda values: values.is_not_null())


def schema_for(types: pl.Schema) -> Any:
    members: dict[str, Any] = {each["name"]: declare(each, types[each["name"]]) for each in COLUMNS}
    members |= {f"rule{index}": dy.rule()(lambda _, rule=rule: rule) for index, rule in enumerate(row_rules())}
    return type("Table", (dy.Schema,), members)


if __name__ == "__main__":
    frame: pl.LazyFrame = scan()
    _, failures = schema_for(frame.collect_schema()).filter(frame)
    counts: dict[str, int] = failures.counts()
    print(counts)
    sys.exit(3 if counts else 0)
