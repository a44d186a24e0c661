"""Custom validators and notifiers, in Akad's form."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, Protocol

from troth._engines import Engine
from troth._worker import Handlers
from troth.contracts import Contract, contract_from
from troth.results import ClauseResult, ValidationResult

_RESULTS = {"PASS": "passed", "FAIL": "failed", "SKIPPED": "skipped", "ERROR": "error"}


class Validator(Protocol):
    """A rule written in Python. One that raises becomes an errored check, and the others still run."""

    def validate(self, df: Any, contract: Contract, last_modified: float | None, /) -> Iterable[ClauseResult]: ...


class Notifier(Protocol):
    """Hears of a breach or an error. One that raises is logged, and changes no verdict."""

    def notify(self, contract: Contract, result: ValidationResult, /) -> None: ...


#: A `Validator`, or a function of the frame that returns whether it is good.
ValidatorLike = Validator | Callable[[Any], Any]


def name_of(plug_in: object) -> str:
    return str(getattr(plug_in, "__name__", type(plug_in).__name__))


def _as_check(clause: Any) -> dict[str, Any]:
    status = getattr(clause.status, "value", clause.status)
    if status not in _RESULTS:
        raise ValueError(f"{status!r} is not a clause's status. Use one of {', '.join(_RESULTS)}")
    target = clause.clause_target
    return {
        "name": f"{clause.clause_type} ({target})" if target else clause.clause_type,
        "type": clause.clause_type,
        "engine": "akad",
        "field": target,
        "result": _RESULTS[status],
        "reason": clause.message or None,
        "expected": str(clause.expected),
        "observed": str(clause.observed),
    }


def _checks_of(found: Any, name: str) -> list[dict[str, Any]]:
    # NumPy's booleans are no instances of bool.
    if type(found).__name__ in ("bool", "bool_"):
        return [
            {"name": name, "result": "passed"}
            if found
            else {"name": name, "result": "failed", "reason": "It returned False"}
        ]
    if isinstance(found, ClauseResult):
        return [_as_check(found)]
    if found is None or hasattr(found, "dtype"):
        raise TypeError(f"It returned {type(found).__name__}, where True, False or a list of ClauseResult is needed")
    return [_as_check(clause) for clause in found]


class PlugIns:
    """Answers the worker's calls to one run's validators and notifiers."""

    def __init__(
        self,
        validators: Sequence[ValidatorLike],
        notifiers: Sequence[Notifier],
        engine: Engine | None,
        modified_at: datetime | None,
    ) -> None:
        self._validators = validators
        self._notifiers = notifiers
        self._engine = engine
        self._modified_at = modified_at
        self._frames: dict[str, Any] = {}

    def handlers(self) -> Handlers:
        return {"take_rows": self._take_rows, "validate": self._validate, "notify": self._notify}

    def _take_rows(self, table: str, modified_at: str | None = None, **rows: Any) -> None:
        from troth._tables import as_frame, handed_table

        self._frames[table] = as_frame(handed_table(**rows))
        self._modified_at = datetime.fromisoformat(modified_at.replace("Z", "+00:00")) if modified_at else None

    def _validate(self, index: int, table: str, contract: dict[str, Any]) -> list[dict[str, Any]]:
        validator = self._validators[index]
        frame = self._frames[table] if table in self._frames or not self._engine else self._engine.frame(table)
        try:
            if hasattr(validator, "validate"):
                modified = self._modified_at.timestamp() if self._modified_at else None
                return _checks_of(validator.validate(frame, contract_from(contract), modified), name_of(validator))
            return _checks_of(validator(frame), name_of(validator))
        except Exception as error:
            return [{"name": name_of(validator), "result": "error", "reason": f"{type(error).__name__}: {error}"}]

    def _notify(self, index: int, contract: dict[str, Any], run: dict[str, Any], status: str) -> None:
        self._notifiers[index].notify(contract_from(contract), ValidationResult(run, status))
