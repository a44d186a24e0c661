"""Contracts themselves: writing one from data, checking one, and comparing two."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from troth import _worker
from troth._engines import engine_for


class _Section(dict[str, Any]):
    """A part of a contract's document, whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"The contract has no {name!r} here")
        return _with_attributes(self[name])


def _with_attributes(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_attributes(item) for item in value]
    return _Section(value) if isinstance(value, dict) else value


@dataclass(frozen=True, repr=False)
class Contract:
    """A contract in memory. It prints as its text, and its document's keys are attributes: `contract.metadata.name`."""

    id: str
    version: str
    document: dict[str, Any]
    text: str
    #: From `infer`: what needs a person's attention.
    notes: list[str] = field(default_factory=list)
    #: It came from a URL or a registry, so its variables are not expanded and its hosts get no credentials.
    fetched: bool = False

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        with open(path, "w" if overwrite else "x", encoding="utf-8", newline="\n") as file:
            file.write(self.text)
        return Path(path)

    def __getattr__(self, name: str) -> Any:
        return getattr(_Section(self.__dict__.get("document", {})), name)

    def __repr__(self) -> str:
        return self.text


#: A path, a URL, the contract's text, its document, or a `Contract`.
ContractLike = str | os.PathLike[str] | Mapping[str, Any] | Contract


def contract_from(described: Mapping[str, Any]) -> Contract:
    return Contract(**{"text": json.dumps(described["document"], indent=2, ensure_ascii=False), **described})


def reference_to(contract: ContractLike) -> dict[str, Any]:
    if isinstance(contract, Contract):
        return {"text": contract.text, "fetched": contract.fetched}
    if isinstance(contract, Mapping):
        return {"text": json.dumps(dict(contract), indent=1, default=str)}
    if isinstance(contract, str) and "\n" in contract:
        return {"text": contract}
    if isinstance(contract, str | os.PathLike):
        return {"location": os.fspath(contract)}
    raise TypeError(f"A contract is a path, a URL, YAML text, a dict or a Contract, not {type(contract).__name__}")


def infer(
    data: Any,
    *,
    name: str | None = None,
    format: Literal["odcs", "akad"] = "odcs",
    tables: Sequence[str] | None = None,
    strictness: Literal["loose", "normal", "strict"] | None = None,
) -> Contract:
    """Profiles every row, and writes a starter contract that the data passes.

    troth.infer(orders, name="orders").save("orders.odcs.yaml")

    `data` is anything that `validate` takes. With a connection, `tables` names the tables.
    """
    names = [tables] if isinstance(tables, str) else tables or (list(data) if isinstance(data, Mapping) else None)
    params = {"name": name, "as": format, "tables": names, "strictness": strictness}
    if isinstance(data, str | os.PathLike):
        return contract_from(_worker.call("infer", {**params, "path": os.fspath(data)}))
    with engine_for(data) as engine:
        described = _worker.call("infer", {**params, "held": engine.describe()}, engine.handlers(), engine.interrupt)
    return contract_from(described)


@dataclass(frozen=True)
class Change:
    is_breaking: bool
    #: Such as `schema.columns.total.type`.
    path: str
    message: str
    affected_consumers: list[str]


@dataclass(frozen=True, repr=False)
class ContractDiff:
    """What changed for consumers. It prints as `troth diff` does."""

    changes: list[Change]
    required_bump: Literal["none", "patch", "minor", "major"]
    has_required_bump: bool
    text: str

    @property
    def is_breaking(self) -> bool:
        return any(change.is_breaking for change in self.changes)

    def __repr__(self) -> str:
        return self.text.rstrip()


def diff(old: ContractLike, new: ContractLike) -> ContractDiff:
    """Compares two versions of a contract. Loosening a guarantee is breaking, and tightening one is not."""
    found = _worker.call("diff", {"old": reference_to(old), "new": reference_to(new)})
    changes = [
        Change(each["severity"] == "BREAKING", each["path"], each["message"], each.get("affected_consumers", []))
        for each in found["changes"]
    ]
    return ContractDiff(changes, found["version"]["requiredBump"], found["version"]["hasRequiredBump"], found["text"])


@dataclass(frozen=True)
class Problem:
    severity: Literal["error", "warning"]
    code: str
    message: str
    line: int | None
    hint: str | None


@dataclass(frozen=True, repr=False)
class ContractCheck:
    """What is wrong with a contract's text. It is true when the contract is valid, and prints as `troth check` does."""

    is_valid: bool
    problems: list[Problem]
    text: str

    def __bool__(self) -> bool:
        return self.is_valid

    def __repr__(self) -> str:
        return self.text.rstrip()


def check(contract: ContractLike, *, strict: bool = False) -> ContractCheck:
    """Finds every problem in a contract, and reads no data. Under `strict`, a warning makes it invalid too."""
    found = _worker.call("check", {"contract": reference_to(contract), "strict": strict})
    problems = [
        Problem(each["severity"], each["code"], each["message"], each["place"].get("line"), each.get("hint"))
        for each in found["problems"]
    ]
    return ContractCheck(found["isValid"], problems, found["text"])
