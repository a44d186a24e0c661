"""Data contracts that stop bad data before anyone reads it.

    import troth

    troth.validate(frame, "orders.odcs.yaml").raise_for_status()

Importing this package starts no process and imports no data-frame library.
"""

from troth._worker import shutdown
from troth.clients import ProductClient, RegistryClient
from troth.contracts import Change, Contract, ContractCheck, ContractDiff, Problem, check, diff, infer
from troth.errors import (
    DataContractBreachError,
    DataContractError,
    DataContractEvaluationError,
    TrothError,
    WorkerError,
)
from troth.plug_ins import Notifier, Validator
from troth.results import Check, ClauseResult, ClauseStatus, Split, Status, ValidationResult
from troth.validation import Options, assert_valid, returns, validate
from troth.validator import DataContractValidator, validate_dataframe

__all__ = [
    "Change",
    "Check",
    "ClauseResult",
    "ClauseStatus",
    "Contract",
    "ContractCheck",
    "ContractDiff",
    "DataContractBreachError",
    "DataContractError",
    "DataContractEvaluationError",
    "DataContractValidator",
    "Notifier",
    "Options",
    "Problem",
    "ProductClient",
    "RegistryClient",
    "Split",
    "Status",
    "TrothError",
    "ValidationResult",
    "Validator",
    "WorkerError",
    "assert_valid",
    "check",
    "diff",
    "infer",
    "returns",
    "shutdown",
    "validate",
    "validate_dataframe",
]
