"""Tests data against a contract: as a call, a decorator or an assertion."""

from __future__ import annotations

import contextlib
import functools
import inspect
import logging
import os
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, cast

from troth import _worker
from troth._engines import Engine, choose_table, engine_for
from troth.contracts import ContractLike, reference_to
from troth.errors import TrothError
from troth.plug_ins import Notifier, PlugIns, ValidatorLike, name_of
from troth.results import Split, ValidationResult

if TYPE_CHECKING:
    from typing_extensions import Unpack

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger("troth")

#: Stands for an argument that was left out. None does not, since that is what a failed load returns.
OMITTED: Any = object()


class Options(TypedDict, total=False):
    """The keyword arguments of `validate` and of everything built on it. docs/testing/python.md explains each."""

    server: str | None
    tables: str | Collection[str] | None
    categories: str | Collection[str] | None
    dimensions: str | Collection[str] | None
    tags: str | Collection[str] | None
    quality_ids: str | Collection[str] | None
    filter: str | None
    filters: Mapping[str, str] | None
    metadata_only: bool
    samples: bool
    share_samples: bool
    rule_timeout: float | None
    now: datetime | None
    modified_at: datetime | None
    validators: Sequence[ValidatorLike] | None
    notify: bool | Sequence[Notifier]
    record: bool | None
    registry_url: str | None
    registry_token: str | None
    publish_url: str | None
    settings: Mapping[str, Any] | None
    config_file: str | os.PathLike[str] | None
    json_schema: str | os.PathLike[str] | None


_CATEGORIES = ("schema", "quality", "servicelevel", "custom")
_SELECTIONS = {
    "tables": "tables",
    "categories": "categories",
    "dimensions": "dimensions",
    "tags": "tags",
    "quality_ids": "qualityIds",
}
_PASSED_ON = {
    "server": "server",
    "filter": "filter",
    "filters": "filters",
    "metadata_only": "metadataOnly",
    "share_samples": "shareSamples",
    "rule_timeout": "ruleTimeoutSeconds",
    "record": "record",
    "registry_url": "registryUrl",
    "registry_token": "token",
    "publish_url": "publishUrl",
    "config_file": "configFile",
    "json_schema": "jsonSchema",
}


def refuse_unknown(options: Mapping[str, Any]) -> None:
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"{unknown[0]!r} is not an option. The options are {', '.join(Options.__annotations__)}")


def _instant(moment: datetime | None) -> str | None:
    """A time with no zone is in UTC, as everywhere in Troth."""
    return None if moment is None else moment.isoformat() + ("" if moment.tzinfo else "Z")


def _setting(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _request(options: Options) -> dict[str, Any]:
    refuse_unknown(options)
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    for name in (*_SELECTIONS, "server", "filter"):
        # An empty variable must not quietly turn into a test of something else.
        if name in given and not (given[name].strip() if isinstance(given[name], str) else given[name]):
            raise ValueError(f"{name} is empty. Leave it out to use the default")
    notify = given.get("notify", False)
    selection = {
        key: [given[name]] if isinstance(given[name], str) else list(given[name])
        for name, key in _SELECTIONS.items()
        if name in given
    }
    if unknown := [name for name in selection.get("categories", []) if name not in _CATEGORIES]:
        raise ValueError(f"{unknown[0]!r} is not a category. Choose from {', '.join(_CATEGORIES)}")
    return {
        **{
            key: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, key in _PASSED_ON.items()
            if (value := given.get(name)) is not None
        },
        "selection": selection,
        "samples": given.get("samples", True),
        "now": _instant(given.get("now")),
        "settings": {name: _setting(value) for name, value in given.get("settings", {}).items() if value is not None},
        "validators": [name_of(validator) for validator in given.get("validators", [])],
        **({"notify": notify} if isinstance(notify, bool) else {"notifiers": [name_of(each) for each in notify]}),
    }


def _split_frames(engine: Engine, splits: dict[str, Any], table: str | None) -> Split:
    name = choose_table(list(splits), table)
    if "error" in splits[name]:
        raise TrothError(f"The rows cannot be split. {splits[name]['error']}", "quarantine-unsure")
    return Split(*engine.split(name, **splits[name]))


def _split_files(request: dict[str, Any], cwd: str, table: str | None) -> Split:
    """Reads the files again, since the first run kept no rows."""
    from troth._tables import as_frame, read_parquet

    if os.getcwd() != cwd:
        raise TrothError("The working directory has changed since the test, so its files cannot be found again")
    quiet: dict[str, Any] = {"record": False, "notify": False, "notifiers": None, "publishUrl": None, "validators": []}
    selection = {**request["selection"], **({"tables": [table]} if table else {})}
    with tempfile.TemporaryDirectory(prefix="troth-") as folder:
        reply = _worker.call("test", {**request, **quiet, "selection": selection, "quarantine": folder})
        result = ValidationResult(reply["run"], reply["status"])
        for check in result.errored_checks:
            raise TrothError(f"The rows could not be split. {check.reason}", "quarantine-unsure")
        choose_table([dataset["model"] for dataset in reply["run"]["datasets"]], None)
        paths = [next(Path(folder).glob(f"*.{part}.parquet")) for part in ("accepted", "rejected")]
        return Split(*(as_frame(read_parquet(str(path))) for path in paths))


def run_test(
    data: Any, contract: Mapping[str, Any], options: Options, *, always_report: bool = False
) -> ValidationResult:
    """`contract` is a reference to one. Under `always_report`, one that cannot be read gives an ERROR result."""
    if data is None:
        raise TypeError("The data is None. To test the contract's own server, leave the data out")
    request = {**_request(options), "contract": contract, "alwaysReport": always_report}
    is_path = isinstance(data, str | os.PathLike)
    if is_path and not os.fspath(data).strip():
        raise ValueError("The data's path is empty")
    notify, modified_at = options.get("notify"), options.get("modified_at")
    with contextlib.nullcontext() if is_path or data is OMITTED else engine_for(data) as engine:
        notifiers = () if notify is None or isinstance(notify, bool) else notify
        handlers = PlugIns(options.get("validators") or (), notifiers, engine, modified_at).handlers()
        if engine is None:
            request["path"] = os.fspath(data) if is_path else None
            reply = _worker.call("test", request, handlers)
        else:
            request["held"] = engine.describe(_instant(modified_at))
            reply = _worker.call("test", request, {**handlers, **engine.handlers()}, engine.interrupt)
    for entry in reply["run"]["logs"]:
        if entry["level"] == "ERROR" and not always_report:
            log.warning("%s", entry["message"])

    splitter: Callable[[str | None], Split] | None = None
    if engine is None and not options.get("metadata_only"):
        splitter = functools.partial(_split_files, request, os.getcwd())
    elif engine is not None and reply.get("splits"):
        splitter = functools.partial(_split_frames, engine, reply["splits"])
    return ValidationResult(reply["run"], reply["status"], splitter)


def validate(data: Any = OMITTED, contract: ContractLike = OMITTED, **options: Unpack[Options]) -> ValidationResult:
    """Tests data against a contract, and returns the report. It records nothing and alerts nobody unless asked.

    troth.validate(orders, "orders.odcs.yaml").raise_for_status()

    `data` is a pandas, Polars, Arrow or PySpark frame, a DuckDB relation, a list of dicts, a dict of those by table
    name, a path or URL, a Spark session, or a database connection. With only a contract, its server is tested.
    """
    if contract is OMITTED:
        data, contract = OMITTED, data
    if contract is OMITTED:
        raise TypeError("validate() needs a contract")
    return run_test(data, reference_to(contract), {"record": bool(options.get("registry_url")), **options})


def assert_valid(data: Any, contract: ContractLike, **options: Unpack[Options]) -> ValidationResult:
    """For tests: raises `AssertionError`, with the whole report, unless the contract holds."""
    __tracebackhide__ = True
    result = validate(data, contract, **options)
    if not result:
        raise AssertionError(f"The data does not keep its contract\n\n{result}")
    return result


def returns(contract: ContractLike, **options: Unpack[Options]) -> Callable[[Function], Function]:
    """Tests what a function returns, and raises `DataContractError` in place of returning data that is not good.

    @troth.returns("orders.odcs.yaml")
    def load_orders() -> pandas.DataFrame: ...
    """
    refuse_unknown(options)
    reference_to(contract)

    def checked(data: Any) -> Any:
        validate(data, contract, **options).raise_for_status()
        return data

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            return checked(function(*args, **kwargs))

        @functools.wraps(function)
        async def awaited(*args: Any, **kwargs: Any) -> Any:
            import asyncio

            return await asyncio.to_thread(checked, await function(*args, **kwargs))

        return cast(Function, awaited if inspect.iscoroutinefunction(function) else guarded)

    return decorate
