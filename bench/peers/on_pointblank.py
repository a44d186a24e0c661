"""Checks rules.json with pointblank on Polars, and exits 3 if a row fails."""

import sys
from typing import Any

import pointblank as pb
import polars as pl
from rules import COLUMNS, KEY, row_rules, scan

# pointblank cannot compare decimals.
plan: pb.Validate = pb.Validate(scan().cast({pl.Decimal: pl.Float64}).collect())
for column in COLUMNS:
    name: str = column["name"]
    options: dict[str, Any] = column.get("options", {})
    length: pl.Expr = pl.col(name).str.len_chars()
    if column["required"]:
        plan.col_vals_not_null(name)
    if column.get("unique"):
        plan.rows_distinct(name)
    if "validValues" in column:
        plan.col_vals_in_set(name, column["validValues"])
    if "minimum" in options:
        plan.col_vals_ge(name, options["minimum"], na_pass=True)
    if "maximum" in options:
        plan.col_vals_le(name, options["maximum"], na_pass=True)
    if "pattern" in options:
        plan.col_vals_regex(name, options["pattern"], na_pass=True)
    if "minLength" in options:
        plan.col_vals_expr((length >= options["minLength"]).fill_null(True))
    if "maxLength" in options:
        plan.col_vals_expr((length <= options["maxLength"]).fill_null(True))
if KEY:
    plan.rows_distinct(KEY)
for rule in row_rules():
    plan.col_vals_expr(rule)
plan.interrogate(collect_extracts=False, collect_tbl_checked=False)
print(plan.n_failed())
sys.exit(0 if plan.all_passed() else 3)
