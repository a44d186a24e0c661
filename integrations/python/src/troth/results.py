"""What a test found."""

from __future__ import annotations

import html
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from functools import cached_property
from typing import Any, Literal, NamedTuple

from troth import _worker
from troth.errors import DataContractBreachError, DataContractEvaluationError, TrothError


class _Word(str, Enum):
    def __str__(self) -> str:
        return str(self.value)


class Status(_Word):
    """A run's verdict. Each member equals its name: `result.status == "BREACH"`."""

    COMPLIANT = "COMPLIANT"
    BREACH = "BREACH"
    ERROR = "ERROR"


class ClauseStatus(_Word):
    """A check's result, in Akad's words."""

    PASS = "PASS"
    FAIL = "FAIL"
    SKIPPED = "SKIPPED"
    ERROR = "ERROR"


@dataclass
class ClauseResult:
    """A check in Akad's form, which is also what a custom validator returns."""

    clause_type: str
    clause_target: str | None
    status: ClauseStatus
    expected: Any = ""
    observed: Any = ""
    message: str = ""


@dataclass(frozen=True)
class Check:
    """One rule and what became of it."""

    key: str
    name: str
    type: str
    result: Literal["passed", "warning", "failed", "error", "skipped"]
    table: str | None
    column: str | None
    reason: str | None
    #: What was measured, such as the number of offending rows.
    value: Any
    #: Up to five offending rows: their key and the offending column.
    samples: list[dict[str, Any]] = field(repr=False)
    #: The number of each sample's row, from 1, where rows have a place.
    rows: list[int] = field(repr=False)


def _check_of(found: dict[str, Any]) -> Check:
    return Check(
        key=found["key"],
        name=found["name"],
        type=found["type"],
        result=found["result"],
        table=found["model"],
        column=found["field"],
        reason=found["reason"],
        value=(found["diagnostics"] or {}).get("value"),
        samples=found["failedSamples"] or [],
        rows=[place["row"] for place in found.get("sampleLocations", []) if place and "row" in place],
    )


class Split(NamedTuple):
    """`rejected` has two more columns: `troth_rules`, the keys of the broken checks, and `troth_reasons`."""

    accepted: Any
    rejected: Any


class ValidationResult:
    """The report of one run. It is true when the contract holds, and prints as the terminal report."""

    def __init__(self, run: dict[str, Any], status: str, splitter: Callable[[str | None], Split] | None = None) -> None:
        self.status = Status(status)
        self._run = run
        self._splitter = splitter

    @cached_property
    def checks(self) -> list[Check]:
        return [_check_of(found) for found in self._run["checks"]]

    @property
    def failed_checks(self) -> list[Check]:
        return [check for check in self.checks if check.result == "failed"]

    @property
    def errored_checks(self) -> list[Check]:
        return [check for check in self.checks if check.result == "error"]

    @property
    def is_breach(self) -> bool:
        return self.status is Status.BREACH

    @property
    def row_count(self) -> int | None:
        """Over all tables. None when no rows were read."""
        counts = [dataset["rowCount"] for dataset in self._run["datasets"] if dataset["rowCount"] is not None]
        return sum(counts) if counts else None

    @property
    def contract_name(self) -> str:
        return str(self._run["dataContractId"] or self._run.get("contractLocation", ""))

    @property
    def contract_version(self) -> str:
        return str(self._run["dataContractVersion"] or "")

    @property
    def on_breach(self) -> Literal["warn", "fail"]:
        """What the contract says a breach does to a pipeline. One that does not say means `fail`."""
        return "warn" if self._run.get("onBreach") == "warn" else "fail"

    @property
    def validated_at(self) -> datetime:
        return datetime.fromisoformat(self._run["timestampStart"].replace("Z", "+00:00"))

    def raise_for_status(self) -> ValidationResult:
        """Raises `DataContractBreachError` or `DataContractEvaluationError` unless the contract holds."""
        if self.status is Status.COMPLIANT:
            return self
        raise DataContractBreachError(self) if self.is_breach else DataContractEvaluationError(self)

    def split(self, table: str | None = None) -> Split:
        """The accepted and the rejected rows, each as the kind of frame that was tested.

        accepted, rejected = troth.validate(orders, "orders.odcs.yaml").split()

        A check of the whole table, such as its row count, rejects no row, so look at `status` too.
        """
        if self.errored_checks:
            first = self.errored_checks[0]
            message = f"No row can be accepted while a check cannot run. {first.name}: {first.reason}"
            raise TrothError(message, "quarantine-unsure")
        if self._splitter is None:
            raise TrothError("This result has no rows to split. Test a data frame or files, with their rows")
        return self._splitter(table)

    def to_dict(self) -> dict[str, Any]:
        """The JSON report."""
        return dict(_worker.call("report", {"run": self._run}))

    def render(self, format: Literal["text", "html", "markdown", "junit", "json"] = "text") -> str:
        return str(_worker.call("render", {"run": self._run, "format": format}))

    # Akad's names for the same things.

    @cached_property
    def _akad(self) -> dict[str, Any]:
        return dict(_worker.call("clauses", {"run": self._run}))

    @property
    def overall_status(self) -> Status:
        return self.status

    @property
    def clause_results(self) -> list[ClauseResult]:
        return [
            ClauseResult(**{**each, "status": ClauseStatus(each["status"])}) for each in self._akad["clause_results"]
        ]

    @property
    def failed_clauses(self) -> list[ClauseResult]:
        return [clause for clause in self.clause_results if clause.status is ClauseStatus.FAIL]

    @property
    def errored_clauses(self) -> list[ClauseResult]:
        return [clause for clause in self.clause_results if clause.status is ClauseStatus.ERROR]

    @property
    def dataset_location(self) -> str:
        return str(self._akad["dataset_location"])

    @property
    def error_message(self) -> str | None:
        message: str | None = self._akad["error_message"]
        return message

    def __bool__(self) -> bool:
        return self.status is Status.COMPLIANT

    def __repr__(self) -> str:
        return self.render().rstrip()

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles apart from the notebook's.
        problems = sum(check.result not in ("passed", "skipped") for check in self.checks)
        style = f"width:100%;height:{min(320 + 220 * problems, 720)}px;border:0;resize:vertical"
        page = html.escape(self.render("html"))
        return f'<iframe sandbox title="Data contract report" style="{style}" srcdoc="{page}"></iframe>'

    def __reduce__(self) -> tuple[Any, ...]:
        # The report travels between processes, and the data does not.
        return ValidationResult, (self._run, self.status.value)
