import asyncio
import json
import os
import pickle
import sqlite3
import time

import duckdb
import pandas as pd
import polars as pl
import psycopg
import psycopg.rows
import psycopg2
import psycopg2.extras
import pytest
import sqlalchemy
from contracts import ORDERS, column, failures, of_columns, sql_rule

import troth

GOOD, BAD = pd.DataFrame({"id": [1], "total": [2.0]}), pd.DataFrame({"id": [1, 2], "total": [2.0, -3.0]})
AKAD = """
apiVersion: datacontract/v1
kind: DataContract
metadata: {name: sales, version: "1.0.0", owner: {team: Sales, email: sales@example.org}}
dataset: {format: parquet, location: sales.parquet}
on_breach: %s
freshness: {max_age_hours: 1}
volume: {min_rows: 2}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_result_prints_raises_and_pickles():
    result = troth.validate(BAD, ORDERS)
    assert "orders.total  is at least 0" in str(result)
    assert "&lt;!doctype html&gt;" in result._repr_html_()
    assert result.to_dict()["result"] == "failed"
    with pytest.raises(troth.DataContractBreachError, match="total is at least 0") as raised:
        result.raise_for_status()
    assert pickle.loads(pickle.dumps(raised.value)).result.failed_checks == result.failed_checks
    assert troth.validate(GOOD, ORDERS).raise_for_status().status is troth.Status.COMPLIANT


def test_a_path_or_the_contracts_server_follows_the_working_directory_and_environment(folder, monkeypatch):
    BAD.to_csv("orders.csv", index=False)
    accepted, rejected = troth.validate(folder / "orders.csv", ORDERS).split()
    assert (accepted["id"].tolist(), rejected["troth_row"].tolist()) == ([1], [2])
    server = {"server": "local", "type": "local", "format": "csv", "path": "${ORDERS_FILE}"}
    (folder / "shop.yaml").write_text(json.dumps({**ORDERS, "servers": [server]}))
    monkeypatch.setenv("ORDERS_FILE", "orders.csv")
    assert troth.validate(contract="shop.yaml").status == "BREACH"
    monkeypatch.setenv("ORDERS_FILE", "absent.csv")
    with pytest.raises(troth.DataContractEvaluationError, match=r"absent\.csv"):
        troth.validate("shop.yaml").raise_for_status()
    assert not (folder / ".troth").exists()


def test_a_contract_that_changes_is_read_again(folder):
    path = folder / "shop.yaml"
    for least, status in ((0, "COMPLIANT"), (9, "BREACH")):
        path.write_text(json.dumps(of_columns(column("id", "integer", minimum=least))))
        assert troth.validate(GOOD, path).status == status


def test_mistakes_are_refused():
    with pytest.raises(TypeError, match="The data is None"):
        troth.validate(None, ORDERS)
    with pytest.raises(TypeError, match="Series cannot be tested"):
        troth.validate(GOOD["id"], ORDERS)
    with pytest.raises(TypeError, match="Row 1"):
        troth.validate({"id": [1]}, ORDERS)
    with pytest.raises(TypeError, match="'filtre' is not an option"):
        troth.validate(GOOD, ORDERS, filtre="id > 1")
    with pytest.raises(ValueError, match="tables is empty"):
        troth.validate(GOOD, ORDERS, tables=[])
    with pytest.raises(troth.TrothError, match="requierd"):
        troth.validate(GOOD, of_columns({"name": "id", "requierd": True}))


def test_infer_check_and_diff(folder):
    contract = troth.infer(BAD, name="orders")
    path = contract.save("orders.odcs.yaml")
    with pytest.raises(FileExistsError):
        contract.save(path)
    assert troth.validate(BAD, contract) and troth.check(path)
    assert contract.schema[0].properties[1].logicalType == "number"
    broken = troth.check(contract.text.replace("required", "requierd", 1))
    assert not broken and "requierd" in broken.problems[0].message
    changes = troth.diff(ORDERS, of_columns(column("id", "integer", required=True, unique=True)))
    assert (changes.is_breaking, changes.required_bump, changes.has_required_bump) == (True, "major", False)
    assert "schema.columns.total" in str(changes)


def test_the_decorator_and_the_assertion():
    @troth.returns(ORDERS)
    def load(frame):
        return frame

    @troth.returns(ORDERS)
    async def fetch(frame):
        return frame

    assert load(GOOD) is GOOD and asyncio.run(fetch(GOOD)) is GOOD
    with pytest.raises(troth.DataContractBreachError):
        load(BAD)
    with pytest.raises(troth.DataContractBreachError):
        asyncio.run(fetch(BAD))
    troth.assert_valid(GOOD, ORDERS)
    with pytest.raises(AssertionError, match="-3"):
        troth.assert_valid(BAD, ORDERS)


class TotalIsPositive:
    def validate(self, df, contract, last_modified):
        status = troth.ClauseStatus.PASS if df["total"].sum() > 0 else troth.ClauseStatus.FAIL
        return [troth.ClauseResult("custom.sum", "total", status, message=f"{contract.metadata.name} {last_modified}")]


class Inbox(list):
    def notify(self, contract, result):
        self.append((contract.id, result.overall_status))


def test_akads_validator_with_custom_validators_and_notifiers(folder):
    BAD.to_parquet("sales.parquet")
    stamp = int(time.time())
    os.utime("sales.parquet", (stamp, stamp))
    (folder / "sales.yaml").write_text(AKAD % "fail")
    inbox = Inbox()
    with pytest.raises(troth.DataContractBreachError) as raised:
        troth.DataContractValidator("sales.yaml", extra_validators=[TotalIsPositive()], notifiers=[inbox]).validate()
    [clause] = raised.value.result.failed_clauses
    assert (clause.clause_type, clause.clause_target, clause.message) == ("custom.sum", "total", f"sales {stamp}.0")
    assert inbox == [("sales", "BREACH")]
    assert troth.DataContractValidator(contract=AKAD % "warn", notifiers=[]).validate(GOOD).is_breach


def test_a_broken_validator_takes_no_other_with_it():
    validators = [lambda df: 1 / 0, lambda df: None, lambda df: df["id"] > 0, lambda df: (df["id"] > 0).all()]
    result = troth.validate(GOOD, ORDERS, validators=[*validators, lambda df: bool(troth.validate(BAD, ORDERS))])
    assert [check.result for check in result.checks[-5:]] == ["error", "error", "error", "passed", "failed"]
    assert "ZeroDivisionError" in result.errored_checks[0].reason


def test_validate_dataframe_takes_the_datas_age():
    assert troth.validate_dataframe(BAD, AKAD % "fail", reader_last_modified=time.time()).overall_status == "COMPLIANT"
    [clause] = troth.validate_dataframe(BAD, AKAD % "fail", None, time.time() - 7200).failed_clauses
    assert clause.clause_type == "freshness"


@pytest.fixture
def postgres_url():
    url = os.environ["POSTGRES_URL"]
    with psycopg.connect(url) as connection:
        connection.execute("DROP TABLE IF EXISTS orders; CREATE TABLE orders (id int, total numeric, at timestamptz)")
        connection.execute(
            "CREATE OR REPLACE FUNCTION emptied() RETURNS int LANGUAGE sql AS 'DELETE FROM orders; SELECT 0'"
        )
    return url


CONNECTORS = {
    "psycopg": lambda url: psycopg.connect(url, row_factory=psycopg.rows.dict_row),
    "psycopg2": lambda url: psycopg2.connect(url, cursor_factory=psycopg2.extras.RealDictCursor),
}


@pytest.mark.parametrize("driver", CONNECTORS)
def test_a_load_is_tested_before_its_commit_and_the_session_is_left_as_it_was(postgres_url, driver):
    connection = CONNECTORS[driver](postgres_url)
    cursor = connection.cursor()
    cursor.execute("SET TimeZone = 'Asia/Tokyo'; INSERT INTO orders VALUES (1, -5, '2026-01-31 09:00')")
    seen = []
    contract = of_columns(column("total", "number", minimum=0), quality=[sql_rule("SELECT emptied()")])
    result = troth.validate(connection, contract, validators=[lambda df: seen.append(df) or True])
    assert [check.value for check in result.failed_checks] == [1]
    assert "read-only" in result.errored_checks[0].reason
    assert seen[0].iloc[0].tolist() == [1, -5, pd.Timestamp("2026-01-31", tz="UTC")]
    cursor.execute("INSERT INTO orders VALUES (2); SELECT 1")
    cursor.execute("SELECT current_setting('TimeZone') AS zone, count(*) AS rows FROM orders")
    assert dict(cursor.fetchone()) == {"zone": "Asia/Tokyo", "rows": 2}
    connection.rollback()
    assert troth.validate(connection, ORDERS).row_count == 0
    assert connection.info.transaction_status == 0
    connection.close()


def test_sqlalchemy_sqlite_and_duckdb_connections():
    with sqlalchemy.create_engine("sqlite://").connect() as wrapped:
        for connection in (sqlite3.connect(":memory:"), duckdb.connect(), wrapped):
            execute = getattr(connection, "exec_driver_sql", connection.execute)
            execute("CREATE TABLE orders (id INTEGER, total DOUBLE)")
            execute("BEGIN")
            execute("INSERT INTO orders VALUES (1, -1)")
            assert failures(troth.validate(connection, ORDERS)) == {"total field_minimum": []}
            execute("INSERT INTO orders VALUES (2, 1)")
            execute("ROLLBACK")
            assert troth.validate(connection, ORDERS).row_count == 0


def test_the_registry_and_the_gate_by_name():
    url, token = os.environ["SERVER_URL"], os.environ["SERVER_TOKEN"]
    registry = troth.RegistryClient(url, token)
    assert registry.publish_contract(ORDERS)["outcome"] == "published"
    with pytest.raises(troth.TrothError) as refused:
        registry.publish_contract({**of_columns(column("id")), "version": "1.1.0"})
    assert refused.value.code == "breaking-change"
    assert [each["version"] for each in registry.list_versions("shop")] == ["1.0.0"]
    assert "shop" in [each["name"] for each in registry.list_contracts()]
    assert registry.get_contract("shop").fetched and not troth.validate(BAD, registry.get_contract("shop"))
    with pytest.raises(troth.DataContractBreachError):
        troth.DataContractValidator(contract_name="shop", registry_url=url, registry_token=token).validate(BAD)
    assert [run["overall_status"] for run in registry.list_runs("shop")] == ["BREACH"]


def test_a_products_rows_come_as_frames():
    products = troth.ProductClient(os.environ["SERVER_URL"], os.environ["SERVER_TOKEN"])
    name = os.environ["PRODUCT"]
    assert name in json.dumps(products.list_products()) and name in json.dumps(products.describe(name))
    sql = f"SELECT count(*) AS n, 9007199254740993 AS big, DATE '2026-01-31' AS day FROM \"{name}\""
    assert products.query(sql)["big"].tolist() == [9007199254740993]
    frame = products.query(sql, kind="polars")
    assert frame["n"][0] > 0 and frame.schema["day"] == pl.Date
