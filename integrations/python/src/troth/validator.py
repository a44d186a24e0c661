"""A pipeline's gate, with Akad's names and arguments."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any, Literal

from troth.contracts import ContractLike, reference_to
from troth.plug_ins import Notifier, ValidatorLike
from troth.results import ValidationResult
from troth.validation import OMITTED, Options, log, refuse_unknown, run_test, validate

if TYPE_CHECKING:
    from typing_extensions import Unpack


class DataContractValidator:
    """Loads a contract, tests the data, records the run, alerts, and raises if the contract says so.

    DataContractValidator(contract_name="orders", registry_url="https://troth.example.com").validate()

    Give exactly one of `contract_path`, `contract_name` and `contract`. `notifiers` replaces the channels that the
    contract and the settings name, so `[]` sends nothing. `on_breach` overrides the contract's.
    """

    def __init__(
        self,
        contract_path: str | os.PathLike[str] | None = None,
        contract_name: str | None = None,
        registry_url: str | None = None,
        extra_validators: Sequence[ValidatorLike] | None = None,
        notifiers: Sequence[Notifier] | None = None,
        *,
        contract: ContractLike | None = None,
        contract_version: str | None = None,
        registry_token: str | None = None,
        on_breach: Literal["warn", "fail"] | None = None,
        options: Options | None = None,
    ) -> None:
        if sum(source is not None for source in (contract_path, contract_name, contract)) != 1:
            raise ValueError("Give exactly one of contract_path, contract_name and contract")
        if contract_version is not None and contract_name is None:
            raise ValueError("contract_version needs contract_name")
        if on_breach not in (None, "warn", "fail"):
            raise ValueError(f"on_breach is warn or fail, not {on_breach!r}")
        refuse_unknown(options or {})
        given = contract_path if contract is None else contract
        version = {"version": contract_version} if contract_version else {}
        self._reference = {"name": contract_name, **version} if given is None else reference_to(given)
        self._on_breach = on_breach
        self._options: Options = {
            "registry_url": registry_url,
            "registry_token": registry_token,
            "validators": extra_validators,
            "notify": True if notifiers is None else notifiers,
            **(options or {}),
        }

    def validate(self, data: Any = OMITTED, **options: Unpack[Options]) -> ValidationResult:
        """Tests `data`, or the contract's own server. The contract is loaded anew each time."""
        result = run_test(data, self._reference, {**self._options, **options})
        if (self._on_breach or result.on_breach) == "fail":
            return result.raise_for_status()
        if not result:
            log.warning(
                "Contract %s: %s. It says to warn, so the pipeline goes on", result.contract_name, result.status
            )
        return result


def validate_dataframe(
    df: Any,
    contract: ContractLike,
    extra_validators: Sequence[ValidatorLike] | None = None,
    reader_last_modified: float | datetime | None = None,
) -> ValidationResult:
    """Akad's name for `validate`. `reader_last_modified`, in seconds since 1970, is what a freshness rule sees."""
    modified = reader_last_modified
    if isinstance(modified, int | float):
        modified = datetime.fromtimestamp(modified, timezone.utc)
    return validate(df, contract, validators=extra_validators, modified_at=modified)
