"""Runs one provider's operator with JSON parameters, and prints its XCom report and how long `execute` took."""

import importlib
import json
import os
import sys
import time
from types import SimpleNamespace

from airflow.sdk.exceptions import AirflowException

package, parameters = sys.argv[1:]
operator = importlib.import_module(f"{package}.operators.datacontract").DataContractTestOperator(
    task_id="gate", **json.loads(parameters)
)
pushed = {}
started = time.perf_counter()
cpu_before = sum(os.times()[:4])
try:
    operator.execute({"ti": SimpleNamespace(xcom_push=lambda key, value: pushed.update({key: value}))})
    raised = False
except AirflowException:
    raised = True
# A child's processor time is counted only once it has ended.
if "troth" in sys.modules:
    sys.modules["troth"].shutdown()
times = {"seconds": time.perf_counter() - started, "cpuSeconds": sum(os.times()[:4]) - cpu_before}
print(json.dumps({**times, "raised": raised, "report": pushed["datacontract_result"]}))
