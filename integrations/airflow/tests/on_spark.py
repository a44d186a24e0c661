from types import SimpleNamespace

import pytest
from spark_session import session
from test_operator import ODCS

from troth_provider.compat import AirflowException
from troth_provider.operators.datacontract import DataContractTestOperator


def test_the_contracts_tables_are_those_of_the_spark_session():
    session().range(3).createTempView("orders")
    context = {"ti": SimpleNamespace(xcom_push=lambda key, value: None)}

    def execute(rows, **options):
        contract = ODCS % f"{{metric: rowCount, mustBe: {rows}}}"
        return DataContractTestOperator(task_id="gate", data_contract_str=contract, **options).execute(context)

    assert execute(3, datacontract_kwargs={"spark": session()})["datasets"][0]["location"] == "Spark table orders"
    with pytest.raises(AirflowException, match="result 'failed'"):
        execute(2, spark=session)
