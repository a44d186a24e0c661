import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from jinja2 import Environment
from jinja2.nativetypes import NativeEnvironment
from troth import _worker

from troth_provider.compat import AirflowException
from troth_provider.operators.datacontract import DataContractTestOperator
from troth_provider.report import LARGEST_XCOM, for_xcom

ODCS = """
apiVersion: v3.1.0
kind: DataContract
id: orders
version: 1.0.0
status: active
servers: [{server: local, type: local, format: csv, path: orders.csv}]
schema:
  - name: orders
    properties: [{name: id, logicalType: integer}]
    quality: [%s]
"""
AKAD = """
apiVersion: datacontract/v1
kind: DataContract
metadata: {name: orders, version: "1.0.0", owner: {team: Sales, email: sales@example.org}}
dataset: {format: parquet, location: absent.parquet}
on_breach: %s
volume: {min_rows: 5}
"""
HOLDS = ODCS % "{metric: rowCount, mustBe: 2}"
ENDLESS = ODCS % "{type: sql, query: 'SELECT sum(hash(range)) FROM range(100000000000000)', mustBe: 0}"


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    (tmp_path / "orders.csv").write_text("id\n1\n2\n")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def xcom():
    return {}


def operator(contract=HOLDS, **options):
    return DataContractTestOperator(task_id="gate", data_contract_str=contract, **options)


def execute(gate, xcom):
    return gate.execute({"ti": SimpleNamespace(xcom_push=lambda key, value: xcom.update({key: value}))})


def test_report_has_no_nulls(xcom):
    assert execute(operator(), xcom) == xcom["datacontract_result"]
    assert xcom["datacontract_result"]["result"] == "passed"
    assert ": null" not in json.dumps(xcom)


def test_warning_fails_only_if_asked(xcom):
    contract = ODCS % "{metric: rowCount, mustBe: 3, severity: warning}"
    assert execute(operator(contract), {})["result"] == "warning"
    with pytest.raises(AirflowException, match="result 'warning'"):
        execute(operator(contract, fail_on_warning=True), xcom)
    assert xcom["datacontract_result"]["result"] == "warning"


def test_on_breach_warn_forgives_a_breach_but_not_an_error():
    assert execute(operator(AKAD % "warn", data="orders.csv"), {})["result"] == "failed"
    with pytest.raises(AirflowException, match="result 'failed'"):
        execute(operator(AKAD % "fail", data="orders.csv"), {})
    with pytest.raises(AirflowException, match=r"absent\.parquet"):
        execute(operator(AKAD % "warn"), {})


def test_on_breach_warn_does_not_forgive_an_error_beside_a_breach(xcom):
    contract = AKAD % "warn" + "business_rules: [{name: broken, expression: 'id > \"text\" + 1'}]"
    with pytest.raises(AirflowException, match="result 'error'"):
        execute(operator(contract, data="orders.csv"), xcom)
    assert {"failed", "error"} <= xcom["datacontract_result"]["checkCounts"].keys()


def test_named_parameters_win_over_kwargs():
    kwargs = {"check_categories": {"schema"}, "server": "absent", "spark": None}
    report = execute(operator(server="local", datacontract_kwargs=kwargs), {})
    assert {check["category"] for check in report["checks"]} == {"schema"}


def test_refusals():
    with pytest.raises(ValueError, match="duckdb_connection"):
        operator(datacontract_kwargs={"duckdb_connection": object()})
    with pytest.raises(ValueError, match="data_contract_file"):
        operator(None)
    with pytest.raises(ValueError, match="path is empty"):
        execute(operator(data=""), {})
    with pytest.raises(ValueError, match="'qualty' is not a category"):
        execute(operator(check_categories=["schema", "qualty"]), {})


def test_a_contract_that_cannot_be_read_still_leaves_a_report(xcom):
    with pytest.raises(AirflowException, match="result 'error'"):
        execute(operator(None, data_contract_file="absent.yaml"), xcom)
    assert "absent.yaml" in xcom["datacontract_result"]["checks"][0]["reason"]


@pytest.mark.parametrize("name", ["server", "schema_name", "contract_version", "server_conn_id"])
@pytest.mark.parametrize("environment", [Environment(), NativeEnvironment()])
def test_a_template_that_renders_empty_does_not_select_the_default(name, environment):
    gate = operator(**{name: "{% if false %}x{% endif %}"})
    setattr(gate, name, environment.from_string(getattr(gate, name)).render())
    with pytest.raises(ValueError, match=f"{name} is empty"):
        execute(gate, {})


def test_publishes_through_an_entropydata_connection(xcom, monkeypatch):
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            run = json.loads(self.rfile.read(int(self.headers["content-length"])))
            seen.append((self.path, self.headers["x-api-key"], run["dataContractId"]))
            self.send_response(200)
            self.send_header("location-html", "https://example.org/run")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        host = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv(
            "AIRFLOW_CONN_ED", json.dumps({"conn_type": "entropydata", "host": host, "password": "k3y!"})
        )
        execute(operator(entropy_data_conn_id="ed"), xcom)
    assert seen == [("/api/test-results", "k3y!", "orders")]
    assert xcom["datacontract_results_url"] == "https://example.org/run"


def test_contract_by_name_from_a_registry(xcom, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_REGISTRY", os.environ["REGISTRY_CONNECTION"])
    report = execute(operator(None, contract_name="shop", registry_conn_id="registry", data=os.environ["ORDERS"]), xcom)
    assert (report["dataContractId"], report["result"]) == ("shop", "passed")
    assert xcom["datacontract_results_url"].startswith(json.loads(os.environ["REGISTRY_CONNECTION"])["host"])


def test_secrets_stay_out_of_the_process_and_a_kill_ends_it():
    gate = operator(ENDLESS, config={"postgres_password": "very-secret"})

    def look_then_kill():
        time.sleep(3)
        process = Path(f"/proc/{_worker._running_worker().process.pid}")
        visible = (process / "cmdline").read_bytes() + (process / "environ").read_bytes()
        gate.on_kill()
        return process, visible

    with ThreadPoolExecutor() as pool:
        killing = pool.submit(look_then_kill)
        with pytest.raises(AirflowException, match="no report"):
            execute(gate, {})
    process, visible = killing.result()
    assert b"very-secret" not in visible
    assert not process.exists()


def test_xcom_is_bounded_and_keeps_the_failures():
    passed = [{"type": "t", "result": "passed", "name": "n" * 200, "implementation": "x" * 900}] * 5000
    failed = {"type": "t", "result": "failed", "reason": "a\0" * 9000, "failedSamples": [{"id": None}]}
    report = for_xcom({"result": "failed", "checks": [*passed, failed], "logs": [{"message": "m" * 999}] * 999})
    assert len(json.dumps(report)) <= LARGEST_XCOM
    assert (report["truncated"], report["checkCounts"]) == (True, {"passed": 5000, "failed": 1})
    assert report["checks"][0]["failedSamples"] == [{"id": None}]
    assert "\0" not in report["checks"][0]["reason"]
