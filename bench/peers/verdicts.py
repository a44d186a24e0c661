"""Prints the verdicts of Soda 3, Soda 4 or Great Expectations: a list for each folder, with one for each check."""

import json
import logging
import sys
from pathlib import Path
from typing import Any

tool, checks_file, *folders = sys.argv[1:]
checks: list[Any] = json.loads(Path(checks_file).read_text())
logging.disable(logging.CRITICAL)


def database_in(folder: str) -> str:
    import duckdb

    path = f"{folder}/{tool}.duckdb"
    with duckdb.connect(path) as connection:
        for table in ("parcels", "depots"):
            connection.execute(f"CREATE OR REPLACE TABLE {table} AS FROM '{folder}/{table}.parquet'")
    return path


def sodacl(folder: str) -> list[str]:
    from soda.scan import Scan

    source = json.dumps({"data_source ds": {"type": "duckdb", "path": database_in(folder)}})

    def verdict(document: Any) -> str:
        scan = Scan()
        scan.disable_telemetry()
        scan.set_data_source_name("ds")
        scan.add_configuration_yaml_str(source)
        scan.add_sodacl_yaml_str(json.dumps(document))
        return {0: "passed", 1: "warning", 2: "failed"}.get(scan.execute(), "error")

    return [verdict(document) for document in checks]


def soda(folder: str) -> list[str]:
    from soda_core.common.yaml import ContractYamlSource, DataSourceYamlSource
    from soda_core.contracts.contract_verification import ContractVerificationSession

    source = json.dumps({"name": "ds", "type": "duckdb", "connection": {"database": database_in(folder)}})

    def verdict(document: Any) -> str:
        result = ContractVerificationSession.execute(
            contract_yaml_sources=[ContractYamlSource.from_str(json.dumps(document))],
            data_source_yaml_sources=[DataSourceYamlSource.from_str(source)],
        )
        outcomes = {check.outcome.name for each in result.contract_verification_results for check in each.check_results}
        names = {"NOT_EVALUATED": "error", "FAILED": "failed", "WARN": "warning", "PASSED": "passed"}
        return next((word for name, word in names.items() if name in outcomes), "error")

    return [verdict(document) for document in checks]


def expectations(folder: str) -> list[str]:
    import great_expectations as gx
    import pandas as pd
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("frames").add_dataframe_asset("parcels")
    frame = pd.read_parquet(f"{folder}/parcels.parquet")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    # LIKE patterns and queries run only on a database.
    url = f"sqlite:///{folder}/parcels.sqlite"
    frame.to_sql("parcels", url, if_exists="replace", index=False)
    table = context.data_sources.add_sqlite("database", connection_string=url).add_table_asset("parcels", "parcels")
    sql_batch = table.add_batch_definition_whole_table("all").get_batch()

    def verdict(suite: Any) -> str:
        written = suite["expectations"][0]
        needs_sql = "like_pattern" in written["type"] or "unexpected_rows" in written["type"]
        result = (sql_batch if needs_sql else batch).validate(ExpectationConfiguration(**written).to_domain_obj())
        return "passed" if result.success else "failed"

    return [verdict(suite) for suite in checks]


run = {"sodacl": sodacl, "soda": soda, "expectations": expectations}[tool]
verdicts = [run(folder) for folder in folders]
Path(f"{checks_file}.out").write_text(json.dumps(verdicts))
