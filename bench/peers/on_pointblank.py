"""Checks rules.json with pointblank on Polars, and exits 3 if a row fails."""

import sys
from typing import Any

import pointblank as pb
import polars as pl
from rules import COLUMNS, KEY, row_rules, scan


def interrogate(frame: Any) -> pb.Validate:
    """On a pandas frame, the rules that are Polars expressions are left out."""
    plan: pb.Validate = pb.Validate(frame)
    expressions: list[pl.Expr] = row_rules()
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
            expressions.append((length >= options["minLength"]).fill_null(True))
        if "maxLength" in options:
            expressions.append((length <= options["maxLength"]).fill_null(True))
    if KEY:
        plan.rows_distinct(KEY)
    for rule in expressions if isinstance(frame, pl.DataFrame) else []:
        plan.col_vals_expr(rule)
    return plan.interrogate(collect_extracts=False, collect_tbl_checked=False)


if __name__ == "__main__":
    # pointblank cannot compare decimals.
    outcome: pb.Validate = interrogate(scan().cast({pl.Decimal: pl.Float64}).collect())
    print(outcome.n_failed())
    sys.exit(0 if outcome.all_passed() else 3)
