"""The operator's parameters as options of the troth package."""

from collections.abc import Mapping
from typing import Any, cast

from troth import Options

_VALUES = {"server": "server", "schema_location": "json_schema", "filters": "filters", "metadata_only": "metadata_only"}
_LISTS = {
    "schema_name": "tables",
    "check_categories": "categories",
    "dimensions": "dimensions",
    "quality_ids": "quality_ids",
    "tags": "tags",
}
_CATEGORY_ALIASES = {"properties": "schema", "slaproperties": "servicelevel"}
_READ_BY_OPERATOR = {
    *("data_contract_file", "data_contract_str", "contract_name", "contract_version", "data", "spark", "filter"),
    *("publish_url", "publish_test_results", "config", "include_failed_samples", "notify"),
}
# Troth always reports every problem, and never fetches definitions.
_WITHOUT_EFFECT = {"all_errors", "inline_references"}


def refuse_unsupported(kwargs: Mapping[str, Any]) -> None:
    known = {*_VALUES, *_LISTS, *_READ_BY_OPERATOR, *_WITHOUT_EFFECT}
    for name, value in kwargs.items():
        if name == "ssl_verification":
            if not value:
                raise ValueError(
                    "datacontract_kwargs: ssl_verification cannot be turned off. "
                    "Point NODE_EXTRA_CA_CERTS at your certificate instead."
                )
        elif name not in known and value is not None:
            raise ValueError(f"datacontract_kwargs: {name} cannot be honoured. Supported: {', '.join(sorted(known))}.")


def _listed(value: Any) -> list[str]:
    return [item.strip() for item in (value.split(",") if isinstance(value, str) else sorted(value)) if item.strip()]


def options_for(given: Mapping[str, Any]) -> Options:
    options = {
        **{option: given[name] for name, option in _VALUES.items() if given.get(name)},
        **{option: _listed(given[name]) for name, option in _LISTS.items() if given.get(name)},
        # An empty filter is a template that went wrong, so it is passed on to be refused.
        "filter": given.get("filter"),
        "samples": bool(given.get("include_failed_samples")),
        "share_samples": bool(given.get("include_failed_samples")),
        "notify": bool(given.get("notify")),
    }
    if "categories" in options:
        options["categories"] = [_CATEGORY_ALIASES.get(name.lower(), name.lower()) for name in options["categories"]]
    return cast(Options, options)
