"""A data-contract quality gate for Apache Airflow. All checking is done by the `troth` package."""

from importlib.metadata import version
from typing import Any

PACKAGE = "airflow-provider-troth"
RESULT_KEY = "datacontract_result"
RESULTS_URL_KEY = "datacontract_results_url"


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": PACKAGE,
        "name": "Troth",
        "description": "Tests data against its contract, and stops the DAG when a promise is broken.",
        "versions": [version(PACKAGE)],
        "operators": [{"integration-name": "Troth", "python-modules": ["troth_provider.operators.datacontract"]}],
        "connection-types": [
            {"connection-type": "entropydata", "hook-class-name": "troth_provider.hooks.entropy_data.EntropyDataHook"},
            {"connection-type": "troth", "hook-class-name": "troth_provider.hooks.registry.TrothRegistryHook"},
        ],
        "extra-links": ["troth_provider.links.TestResultsLink"],
    }
