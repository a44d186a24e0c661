import math
import random
from datetime import date, datetime, timezone
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from contracts import ORDERS, column, failures, odcs, of_columns, sql_rule, table

import troth

ROWS = [{"id": 1, "total": 5.0}, {"id": 2, "total": -1.0}, {"id": 3, "total": 2.0}, {"id": 3, "total": None}]
KINDS = {
    "pandas": (pd.DataFrame, lambda frame: frame["id"].tolist()),
    "polars": (pl.DataFrame, lambda frame: frame["id"].to_list()),
    "lazy": (pl.LazyFrame, lambda frame: frame.collect()["id"].to_list()),
    "arrow": (pa.Table.from_pylist, lambda frame: frame["id"].to_pylist()),
    "relation": (lambda rows: duckdb.from_arrow(pa.Table.from_pylist(rows)), lambda frame: frame.pl()["id"].to_list()),
    "records": (list, lambda rows: [row["id"] for row in rows]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_frame_is_judged_and_split_into_its_own_kind(kind):
    make, ids = KINDS[kind]
    frame = make(ROWS)
    result = troth.validate(frame, ORDERS)
    assert (result.status, result.row_count, bool(result)) == ("BREACH", 4, False)
    assert failures(result) == {"id field_unique": [4], "total field_minimum": [2]}
    accepted, rejected = result.split()
    assert (type(accepted), type(rejected)) == (type(frame), type(frame))
    assert (ids(accepted), ids(rejected)) == ([1], [2, 3, 3])
    assert [ids(part) for part in troth.validate(make(ROWS[:1]), ORDERS).split()] == [[1], []]


def test_rejected_rows_keep_their_index_and_say_why():
    frame = pd.DataFrame(ROWS, index=list("abbd"))
    result = troth.validate(frame, ORDERS, filter="id > 1")
    frame["total"] = 0
    accepted, rejected = result.split()
    assert accepted.empty
    assert rejected.loc["d", "troth_rules"] == "orders__id__field_unique"
    assert rejected["troth_reasons"].tolist() == ["total is at least 0", "id is unique", "id is unique"]
    assert rejected["total"].tolist()[:2] == [-1, 2]


def test_no_row_is_accepted_while_a_check_cannot_run():
    result = troth.validate(ROWS, of_columns(column("id"), quality=[sql_rule("SELECT nothing FROM orders")]))
    assert result.status == "ERROR"
    with pytest.raises(troth.TrothError, match="No row can be accepted"):
        result.split()


@pytest.mark.parametrize(
    ("kind", "values", "rows"),
    [
        ("integer", [1, "x", 3], [2]),
        ("integer", [1, True, 2.5, 3.0, None, math.nan, "7"], [2, 3, 7]),
        ("string", ["a", 1, date(2026, 1, 1), b"a", object(), pd.NA], [2, 3, 4, 5]),
        ("number", [1, 2.5, Decimal("0.1"), math.inf, np.float32(1)], [4]),
        ("date", [date(2026, 1, 1), datetime(2026, 1, 2), datetime(2026, 1, 2, 3), "2026-01-04", "soon"], [3, 5]),
        ("timestamp", [datetime(2026, 1, 1), datetime(2026, 1, 1, tzinfo=timezone.utc), 5], [3]),
        ("array", [[1], np.array([2]), {"a": 1}, (3,)], [3]),
    ],
)
def test_mixed_objects_fail_the_type_check_by_row(kind, values, rows):
    contract = of_columns(column("a", kind))
    for data in (pd.DataFrame({"a": pd.Series(values, dtype=object)}), [{"a": value} for value in values]):
        assert failures(troth.validate(data, contract)) == {"a field_type": rows}


@pytest.mark.parametrize("zone", [None, "UTC", "America/St_Johns", "-03:30"])
@pytest.mark.parametrize("unit", ["s", "ns"])
def test_midnight_timestamps_are_dates(zone, unit):
    times = pd.to_datetime(["2026-01-31 00:00", "2026-02-01 00:00", None, "2026-02-01 09:30"])
    frame = pd.DataFrame({"day": times.as_unit(unit).tz_localize(zone)})
    contract = of_columns(column("day", "date", minimum="2026-02-01"))
    assert failures(troth.validate(frame, contract)) == {"day field_type": [4], "day field_minimum": [1]}


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_a_nanosecond_past_midnight_is_no_date(zone):
    frame = pd.DataFrame({"day": pd.to_datetime(["2026-01-31 00:00:00.000000001"]).tz_localize(zone)})
    assert failures(troth.validate(frame, of_columns(column("day", "date")))) == {"day field_type": [1]}


def test_pandas_types():
    frame = pd.DataFrame(
        {
            "id": [1, 2, 2],
            "big": pd.array([2**53, 2**53 + 1, None], dtype="Int64"),
            "holed": [1, None, 3.5],
            "size": pd.Categorical(["S", "XL", None], categories=["S", "XL", "unused"]),
            "empty": np.nan,
            "month": pd.period_range("2026-01", periods=3, freq="M"),
            7: [1j, 2j, 3j],
        }
    ).set_index("id")
    contract = of_columns(
        column("id", "integer", unique=True),
        column("big", "integer", required=True, maximum=2**53),
        column("holed", "integer"),
        column("size", "string", maxLength=1),
        column("empty", "string"),
        column("month", "integer"),
    )
    assert failures(troth.validate(frame, contract)) == {
        "id field_unique": [3],
        "big field_required": [3],
        "big field_maximum": [2],
        "holed field_type": [3],
        "size field_max_length": [2],
        "month field_type": [1, 2, 3],
    }


def test_types_that_duckdb_lacks_are_still_exact():
    wide = pa.table({"a": pa.array([Decimal(10**45), None], pa.decimal256(50)), "b": np.float16([1, 3])})
    contract = of_columns(column("a", required=True), column("b", "number", maximum=2))
    assert failures(troth.validate(wide, contract)) == {"a field_required": [2], "b field_maximum": [2]}
    foreign = pl.DataFrame({"a": pl.Series([1, None], dtype=pl.Int128), "b": pl.Series([1, 3], dtype=pl.Object)})
    assert failures(troth.validate(foreign, contract)) == {"a field_required": [2], "b field_maximum": [2]}


def test_a_declared_column_must_not_repeat():
    frame = pd.DataFrame([[1, 2, -3]], columns=["id", "total", "total"])
    assert "more than one column named total" in troth.validate(frame, ORDERS).errored_checks[0].reason
    assert troth.validate(pd.DataFrame([[-1, 1, 2]], columns=["TOTAL", "id", "total"]), ORDERS)


def test_empty_data_passes():
    for data in ([], pd.DataFrame(ROWS).head(0), pl.DataFrame(ROWS).head(0), pd.DataFrame(columns=["id", "total"])):
        assert troth.validate(data, ORDERS).status == "COMPLIANT"


@pytest.mark.parametrize("seed", range(25))
def test_counts_agree_with_python_whatever_the_statistics_prove(seed):
    pick = random.Random(seed)
    kind = pick.choice([pa.int8(), pa.int64(), pa.float32(), pa.float64()])
    is_float = pa.types.is_floating(kind)
    pool = [-2, 0, 1, 7, None, *([0.1, -0.0, math.nan, math.inf] if is_float else [])]
    pool = pick.sample(pool, pick.randint(1, 4))
    chunks = [pa.array([pick.choice(pool) for _ in range(pick.randint(1, 4))], kind)[1:] for _ in range(3)]
    values = pa.chunked_array(chunks)
    low, high = pick.choice([-2, 0, 0.1, 1]), pick.choice([0, 0.1, 7])
    rounded = (lambda bound: float(np.float32(bound))) if kind == pa.float32() else (lambda bound: bound)
    present = [value for value in values.to_pylist() if value is not None and not math.isnan(value)]
    contract = of_columns(column("a", "number", required=True, unique=True, minimum=low, exclusiveMaximum=high))
    counts = {check.type: check.value or 0 for check in troth.validate(pa.table({"a": values}), contract).checks}
    assert counts == {
        "field_is_present": 0,
        "field_type": present.count(math.inf),
        "field_required": len(values) - len(present),
        "field_unique": sum(present.count(value) > 1 for value in set(present)),
        "field_minimum": sum(value < rounded(low) for value in present),
        "field_maximum": sum(value >= rounded(high) for value in present),
    }


@pytest.mark.parametrize("repeats", [3, 30_000])
def test_rows_keep_their_numbers_across_batches(repeats):
    ids, totals = np.arange(300_000), np.ones(300_000)
    ids[-repeats:] = ids[:repeats]
    totals[[70_000, 250_000]] = -1
    result = troth.validate(pl.DataFrame({"id": ids, "total": totals}), ORDERS)
    assert [check.value for check in result.failed_checks] == [repeats, 2]
    assert failures(result)["total field_minimum"] == [70_001, 250_001]
    accepted, rejected = result.split()
    assert len(rejected) == 2 * repeats + 2
    assert troth.validate(accepted, ORDERS)


@pytest.mark.parametrize("kinds", [50, 20_000])
def test_patterns_count_rows_whether_values_are_few_or_many(kinds):
    codes = [None if row % 97 == 0 else f"{'ab'[row % 7 == 0]}{row % kinds}" for row in range(20_000)]
    contract = of_columns(column("code", "string", required=True, pattern="^a", maxLength=2))
    result = troth.validate(pl.DataFrame({"code": codes}), contract)
    assert {check.type: check.value for check in result.failed_checks} == {
        "field_required": codes.count(None),
        "field_regex": sum(code[0] == "b" for code in codes if code),
        "field_max_length": sum(len(code) > 2 for code in codes if code),
    }
    assert failures(result)["code field_regex"] == [8, 15, 22, 29, 36]


def test_tables_by_name_with_a_foreign_key():
    reference = {"name": "customer", "relationships": [{"to": "customers.id"}]}
    contract = odcs(table(reference), table(column("id"), name="customers"))
    orders, customers = pd.DataFrame({"customer": [1, 9]}), pl.DataFrame({"id": [1]})
    result = troth.validate({"orders": orders, "customers": customers}, contract)
    assert result.split("orders").rejected["customer"].tolist() == [9]
    with pytest.raises(troth.TrothError, match="Name the table"):
        result.split()
    with pytest.raises(troth.TrothError, match="several tables"):
        troth.validate(orders, contract)
    assert (
        "No data was given for customers" in troth.validate(orders, contract, tables="orders").errored_checks[0].reason
    )


def test_a_contracts_sql_reads_only_the_declared_frames(tmp_path):
    (tmp_path / "other.csv").write_text("a\n1\n")
    queries = [
        f"SELECT count(*) FROM '{tmp_path}/other.csv'",
        f"SELECT count(*) FROM read_csv('{tmp_path}/other.csv')",
        f"COPY (SELECT 1) TO '{tmp_path}/written.csv'",
        "SELECT count(*) FROM ROWS",
        "SELECT 0; DROP VIEW orders",
    ]
    result = troth.validate(ROWS, of_columns(column("id"), quality=[sql_rule(query) for query in queries]))
    assert [check.reason.startswith("The query was not run") for check in result.errored_checks] == [True] * 5
    assert not (tmp_path / "written.csv").exists()


def test_sensitive_values_stay_out_of_the_report():
    secret = {**column("ssn", "string", unique=True, maxLength=3), "classification": "restricted"}
    contract = of_columns(secret, quality=[sql_rule("SELECT max(CAST(ssn AS INTEGER)) FROM orders")])
    result = troth.validate(pd.DataFrame({"ssn": ["078-05-1120"] * 2}), contract)
    assert (len(result.failed_checks), len(result.errored_checks)) == (2, 1)
    assert "078-05" not in result.render("json") + repr(result)
