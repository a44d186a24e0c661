"""Clients for a Troth server: its registry, and the data products that it serves."""

from __future__ import annotations

import os
import tempfile
import warnings
from collections.abc import Collection
from datetime import datetime
from typing import TYPE_CHECKING, Any

from troth import _worker
from troth.contracts import Contract, ContractLike, contract_from, reference_to

if TYPE_CHECKING:
    from troth._tables import FrameKind


class _Client:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        """The defaults are `TROTH_REGISTRY_URL` and `TROTH_TOKEN`."""
        self._access = {"registryUrl": url, "token": token}

    def _call(self, method: str, **params: Any) -> Any:
        return _worker.call("client", {"method": method, **self._access, **params})


class RegistryClient(_Client):
    """Contracts and their runs. With no URL anywhere, it uses the local store in `TROTH_HOME`."""

    def get_contract(self, name: str, version: str | None = None) -> Contract:
        return contract_from(self._call("getContract", name=name, version=version))

    def get_contract_version(self, name: str, version: str) -> Contract:
        return self.get_contract(name, version)

    def publish_contract(self, contract: ContractLike, *, force: bool = False, dry_run: bool = False) -> dict[str, Any]:
        """Raises `TrothError` for a version that exists with other content, or a breaking change without `force`."""
        return dict(self._call("publish", contract=reference_to(contract), force=force, dryRun=dry_run))

    def list_contracts(self) -> list[dict[str, Any]]:
        return list(self._call("listContracts"))

    def list_versions(self, name: str) -> list[dict[str, Any]]:
        """Newest first."""
        return list(self._call("listVersions", name=name))

    def list_runs(
        self, contract: str | None = None, *, statuses: Collection[str] | None = None, limit: int = 50
    ) -> list[dict[str, Any]]:
        """Newest first."""
        wanted = {"contract": contract, "statuses": statuses and list(statuses), "limit": limit}
        return list(self._call("listRuns", filter={key: value for key, value in wanted.items() if value}))


class ProductClient(_Client):
    """The data products of a server.

    ProductClient("https://troth.example.com").query("SELECT * FROM orders", kind="polars")
    """

    def list_products(self) -> list[dict[str, Any]]:
        return list(self._call("listProducts"))

    def describe(self, product: str) -> dict[str, Any]:
        return dict(self._call("describeProduct", product=product))

    def query(self, sql: str, *, as_of: str | int | datetime | None = None, kind: FrameKind | None = None) -> Any:
        """Runs one SELECT over the products. `as_of` is a table version, a product version or a time.

        The rows come as `kind`. The default is pandas if it is installed, then Polars, then Arrow.
        """
        from troth._tables import as_frame, read_parquet

        moment = as_of.isoformat() if isinstance(as_of, datetime) else None if as_of is None else str(as_of)
        with tempfile.TemporaryDirectory(prefix="troth-") as folder:
            path = os.path.join(folder, "rows.parquet")
            if masked := self._call("query", sql=sql, asOf=moment, path=path)["masked"]:
                warnings.warn(f"These columns are null, since the token may not read them: {masked}", stacklevel=2)
            return as_frame(read_parquet(path), kind)
