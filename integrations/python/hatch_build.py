"""Adds to a wheel what scripts/python-wheels.ts has planned for it: its version, extras, platform and files."""

import json
import os
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface


def _plan() -> dict[str, Any] | None:
    path = os.environ.get("TROTH_WHEEL_PLAN")
    return json.loads(Path(path).read_text("utf-8")) if path else None


class Metadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        plan = _plan() or json.loads(Path(self.root, "../../package.json").read_text("utf-8"))
        metadata.update({"version": plan["version"], "optional-dependencies": plan.get("extras", {})})


class Files(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        plan = _plan()
        if plan is None:
            raise RuntimeError(
                "Build the wheel with `npm run build:python`, or install this folder with `pip install -e`"
            )
        build_data.update(pure_python=False, tag=f"py3-none-{plan['platform']}", force_include=plan["files"])
