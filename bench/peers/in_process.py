"""Times troth.validate and its peers on one frame in a warm process. Arguments: pandas or polars, rows, and verdict."""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import on_dataframely
import on_pandera
import on_pointblank
import pandera.errors
import polars as pl
import troth
from rules import COLUMNS, KEY, scan

#: Tests the frame, and says whether it is good.
Test = Callable[[], bool]


def pandera_test(schema: Any, frame: Any) -> Test:
    def test() -> bool:
        try:
            schema.validate(frame, lazy=True)
        except pandera.errors.SchemaErrors:
            return False
        return True

    return test


def pandera_on_pandas(frame: Any) -> Test:
    """Without the rules across columns."""
    import pandera.pandas as pa

    def declare(column: dict[str, Any]) -> pa.Column:
        checks: list[pa.Check] = [on_pandera.CHECKS[name](value) for name, value in column.get("options", {}).items()]
        checks += [pa.Check.isin(column["validValues"])] if "validValues" in column else []
        return pa.Column(checks=checks, nullable=not column["required"], unique=column.get("unique", False))

    return pandera_test(pa.DataFrameSchema({each["name"]: declare(each) for each in COLUMNS}, unique=KEY or None), frame)


def great_expectations(frame: Any) -> Test:
    """Without the rules across columns."""
    import great_expectations as gx
    from great_expectations import expectations as expect

    context: Any = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset: Any = context.data_sources.add_pandas("frames").add_dataframe_asset("table")
    batch: Any = asset.add_batch_definition_whole_dataframe("whole").get_batch({"dataframe": frame})
    wanted: list[Any] = [expect.ExpectCompoundColumnsToBeUnique(column_list=KEY)] if KEY else []
    for column in COLUMNS:
        name: str = column["name"]
        options: dict[str, Any] = column.get("options", {})
        if column["required"]:
            wanted.append(expect.ExpectColumnValuesToNotBeNull(column=name))
        if column.get("unique"):
            wanted.append(expect.ExpectColumnValuesToBeUnique(column=name))
        if "validValues" in column:
            wanted.append(expect.ExpectColumnValuesToBeInSet(column=name, value_set=column["validValues"]))
        if "pattern" in options:
            wanted.append(expect.ExpectColumnValuesToMatchRegex(column=name, regex=options["pattern"]))
        for kind, least, most in (
            (expect.ExpectColumnValuesToBeBetween, "minimum", "maximum"),
            (expect.ExpectColumnValueLengthsToBeBetween, "minLength", "maxLength"),
        ):
            if least in options or most in options:
                wanted.append(kind(column=name, min_value=options.get(least), max_value=options.get(most)))
    suite: Any = gx.ExpectationSuite(name="rules", expectations=wanted)
    return lambda: bool(batch.validate(suite, result_format="BOOLEAN_ONLY").success)


def contenders(library: str, table: pl.DataFrame) -> dict[str, Test]:
    frame: Any = table if library == "polars" else table.to_pandas()
    tests: dict[str, Test] = {
        "troth": lambda: bool(troth.validate(frame, "contract.json")),
        "pointblank": lambda: on_pointblank.interrogate(frame).all_passed(),
    }
    if library == "pandas":
        return {**tests, "pandera": pandera_on_pandas(frame), "GX": great_expectations(frame)}
    schema: Any = on_dataframely.schema_for(frame.schema)
    return {
        **tests,
        "pandera": pandera_test(on_pandera.schema_for(frame.schema), frame),
        "dataframely is_valid": lambda: schema.is_valid(frame),
        "dataframely filter": lambda: len(schema.filter(frame)[1]) == 0,
    }


def median_seconds(name: str, test: Test, is_good: bool) -> float:
    """After one call that is not timed. A wrong verdict is no result."""
    times: list[float] = []
    while len(times) < 2 or (sum(times[1:]) < 1 and len(times) < 200):
        start: float = time.perf_counter()
        if test() != is_good:
            raise SystemExit(f"{name} gave the wrong verdict")
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


library, rows, verdict = sys.argv[1:]
whole: pl.LazyFrame = scan().cast({pl.Decimal: pl.Float64})
table: pl.DataFrame = (whole if rows == "all" else whole.head(int(rows))).collect()
seconds: dict[str, float] = {
    name: median_seconds(name, test, verdict == "clean") for name, test in contenders(library, table).items()
}
ratio: float = min(taken for name, taken in seconds.items() if name != "troth") / seconds["troth"]
cells: list[str] = [f"{name} {taken * 1000:.1f} ms" for name, taken in seconds.items()]
print(" | ".join([f"{len(table)} rows", *cells, f"ratio {ratio:.2f}"]))
