from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import troth
from troth.validation import OMITTED, run_test

from troth_provider import RESULT_KEY, RESULTS_URL_KEY
from troth_provider.arguments import options_for, refuse_unsupported
from troth_provider.compat import AirflowException, BaseHook, BaseOperator, mask_secret
from troth_provider.config_fields import is_secret, refuse_unknown
from troth_provider.connections import Fields, server_fields
from troth_provider.hooks.entropy_data import DEFAULT_HOST, EntropyDataHook, publish_url_at
from troth_provider.hooks.registry import TrothRegistryHook
from troth_provider.links import TestResultsLink
from troth_provider.report import Report, broken_checks, check_line, for_xcom, log_lines

# Left out, each of these has a default. If an empty template fell back on it, the gate would test something else.
_SELECTORS = ("contract_version", "server", "schema_name", "server_conn_id")


def _contract_of(options: Mapping[str, Any]) -> dict[str, Any]:
    if options.get("contract_name"):
        if options.get("data_contract_file") or options.get("data_contract_str"):
            raise ValueError("Name the contract in one way only: by contract_name, or by its file or text")
        version = {"version": options["contract_version"]} if options.get("contract_version") else {}
        return {"name": options["contract_name"], **version}
    if options.get("contract_version"):
        raise ValueError("contract_version needs contract_name")
    if options.get("data_contract_file"):
        return {"location": str(options["data_contract_file"])}
    if options.get("data_contract_str"):
        return {"text": options["data_contract_str"]}
    raise ValueError("data_contract_file, data_contract_str and contract_name all rendered as empty")


def _data_of(options: Mapping[str, Any]) -> Any:
    spark = options.get("spark")
    if spark is None:
        return options.get("data", OMITTED)
    if "data" in options:
        raise ValueError("Give spark or data, not both")
    return spark() if callable(spark) else spark


class DataContractTestOperator(BaseOperator):
    """
    Tests data against its contract, pushes the report to XCom, and fails the task if the contract does not hold.

    :param data_contract_file: The contract's path or URL.
    :param data_contract_str: The contract's text.
    :param contract_name: The contract's name in a Troth registry.
    :param contract_version: With ``contract_name``. Defaults to the current version.
    :param server: One of the contract's servers. Defaults to the first.
    :param schema_name: One of the contract's tables. Defaults to all.
    :param check_categories: Any of ``schema``, ``quality``, ``servicelevel`` and ``custom``.
    :param filter: A SQL condition. Only the rows that meet it are tested.
    :param data: A file, folder, glob or URL to test in place of the server's data.
    :param spark: A Spark session, or a function that returns one. The contract's tables are tested on its cluster.
    :param server_conn_id: The connection that holds the server's credentials.
    :param entropy_data_conn_id: An ``entropydata`` connection to publish the run through.
    :param registry_conn_id: A ``troth`` connection. The run is recorded in that registry.
    :param config: Config fields, such as ``postgres_schema``. They win over the connections.
    :param publish_url: Where to post the run.
    :param results_web_url: What the Test Results button opens. Defaults to the recorded or published run's page.
    :param include_failed_samples: Put a few offending rows in the report.
    :param fail_on_warning: Also fail the task on a warning.
    :param notify: Send the contract's alerts.
    :param datacontract_kwargs: More options, such as ``tags`` or ``filters``. Named parameters win over them.
    :param troth_command: Has no effect, since the provider brings its own Troth.
    """

    template_fields: Sequence[str] = (
        "data_contract_file",
        "data_contract_str",
        "contract_name",
        "contract_version",
        "server",
        "schema_name",
        "filter",
        "data",
        "server_conn_id",
        "entropy_data_conn_id",
        "registry_conn_id",
        "publish_url",
        "results_web_url",
    )
    template_fields_renderers = {"data_contract_str": "yaml", "filter": "sql"}  # noqa: RUF012
    operator_extra_links = (TestResultsLink(),)
    ui_color = "#8bd0c0"

    def __init__(
        self,
        *,
        data_contract_file: str | None = None,
        data_contract_str: str | None = None,
        contract_name: str | None = None,
        contract_version: str | None = None,
        server: str | None = None,
        schema_name: str | None = None,
        check_categories: Collection[str] | None = None,
        filter: str | None = None,
        data: str | None = None,
        spark: Any = None,
        server_conn_id: str | None = None,
        entropy_data_conn_id: str | None = None,
        registry_conn_id: str | None = None,
        config: Mapping[str, Any] | None = None,
        publish_url: str | None = None,
        results_web_url: str | None = None,
        include_failed_samples: bool = False,
        fail_on_warning: bool = False,
        notify: bool = True,
        datacontract_kwargs: Mapping[str, Any] | None = None,
        troth_command: str | Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if data_contract_file is None and data_contract_str is None and contract_name is None:
            raise ValueError("Give data_contract_file, data_contract_str or contract_name")
        refuse_unsupported(datacontract_kwargs or {})
        self.data_contract_file = data_contract_file
        self.data_contract_str = data_contract_str
        self.contract_name = contract_name
        self.contract_version = contract_version
        self.server = server
        self.schema_name = schema_name
        self.check_categories = check_categories
        self.filter = filter
        self.data = data
        self.spark = spark
        self.server_conn_id = server_conn_id
        self.entropy_data_conn_id = entropy_data_conn_id
        self.registry_conn_id = registry_conn_id
        self.config = config
        self.publish_url = publish_url
        self.results_web_url = results_web_url
        self.include_failed_samples = include_failed_samples
        self.fail_on_warning = fail_on_warning
        self.notify = notify
        self.datacontract_kwargs = datacontract_kwargs
        # Noted now, since with native rendering an empty template becomes None.
        self._selectors = [name for name in _SELECTORS if getattr(self, name) is not None]

    def execute(self, context: Any) -> Report:
        for name in self._selectors:
            if getattr(self, name) in (None, ""):
                raise ValueError(f"{name} is empty. Correct its template, or leave it out to use the default.")
        options = self._options()
        settings = self._settings(options)
        chosen: troth.Options = {
            **options_for(options),
            "settings": settings,
            "publish_url": self._publish_url(options, settings),
        }
        try:
            run = run_test(_data_of(options), _contract_of(options), chosen, always_report=True).to_dict()
        except troth.WorkerError as error:
            raise AirflowException(f"The test ended with no report. {error}") from error
        for level, line in log_lines(run):
            self.log.log(level, "%s", line)
        report = for_xcom(run)
        context["ti"].xcom_push(key=RESULT_KEY, value=report)
        if url := self.results_web_url or run.get("resultsUrl"):
            context["ti"].xcom_push(key=RESULTS_URL_KEY, value=url)
        self._enforce(run)
        return report

    def on_kill(self) -> None:
        troth.shutdown()

    def _options(self) -> dict[str, Any]:
        named = {name: getattr(self, name) for name in (*self.template_fields, "check_categories", "spark")}
        named.update(include_failed_samples=self.include_failed_samples or None, notify=self.notify)
        return {
            **(self.datacontract_kwargs or {}),
            **{name: value for name, value in named.items() if value is not None},
        }

    def _settings(self, options: Mapping[str, Any]) -> Fields:
        config = {**(options.get("config") or {}), **(self.config or {})}
        refuse_unknown(config)
        settings: Fields = {
            **(server_fields(BaseHook.get_connection(self.server_conn_id)) if self.server_conn_id else {}),
            **(EntropyDataHook(self.entropy_data_conn_id).config_fields() if self.entropy_data_conn_id else {}),
            **(TrothRegistryHook(self.registry_conn_id).config_fields() if self.registry_conn_id else {}),
            **config,
        }
        for name, value in settings.items():
            if value and is_secret(name):
                mask_secret(str(value))
        if settings:
            self.log.info("Config fields: %s", ", ".join(sorted(settings)))
        return settings

    def _publish_url(self, options: Mapping[str, Any], settings: Fields) -> str | None:
        if options.get("publish_url"):
            return str(options["publish_url"])
        if self.entropy_data_conn_id or options.get("publish_test_results"):
            return publish_url_at(settings.get("entropy_data_host", DEFAULT_HOST))
        return None

    def _enforce(self, run: Report) -> None:
        result = run["result"]
        if result == "passed" or (result == "warning" and not self.fail_on_warning):
            return
        # `warn` forgives bad data, but not a gate that could not check it.
        if result == "failed" and run.get("onBreach") == "warn" and not self.fail_on_warning:
            self.log.warning("The contract is breached. It says on_breach: warn, so the task succeeds.")
            return
        broken = broken_checks(run)
        summary = (
            f"The data contract test ended with result '{result}' ({len(broken)} of {len(run['checks'])} checks failed)"
        )
        raise AirflowException("\n".join([summary, *map(check_line, broken[:3])]))
