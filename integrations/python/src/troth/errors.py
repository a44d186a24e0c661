"""The exceptions that Troth raises."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from troth.results import Check, ValidationResult

_MOST_LISTED = 10


class TrothError(Exception):
    """A failure that you can act on. `code` is stable, such as `contract-invalid`; the message is for people."""

    def __init__(self, message: str, code: str = "usage") -> None:
        super().__init__(message)
        self.code = code


class WorkerError(TrothError):
    """The process that plans and judges could not start, or ended during a call. The next call starts another."""

    def __init__(self, message: str, code: str = "worker-stopped") -> None:
        super().__init__(message, code)


class DataContractError(TrothError):
    """The contract does not hold. `result` has the whole report."""

    def __init__(self, result: ValidationResult, summary: str, code: str, checks: list[Check]) -> None:
        lines = [f"  {check.name}: {check.reason}" for check in checks[:_MOST_LISTED]]
        super().__init__("\n".join([summary, *lines]), code)
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.result,)


class DataContractBreachError(DataContractError):
    """The data breaks the contract."""

    def __init__(self, result: ValidationResult) -> None:
        failed = result.failed_checks
        count = f"{len(failed)} check{'' if len(failed) == 1 else 's'}"
        summary = f'Contract "{result.contract_name}" breached: {count} failed'
        super().__init__(result, summary, "contract-breached", failed)


class DataContractEvaluationError(DataContractError):
    """Nothing was found broken, but not everything could be checked."""

    def __init__(self, result: ValidationResult) -> None:
        summary = f'Contract "{result.contract_name}" could not be checked'
        super().__init__(result, summary, "contract-unchecked", result.errored_checks)
