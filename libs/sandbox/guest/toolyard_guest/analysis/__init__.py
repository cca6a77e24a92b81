"""Reads a general tool's source with `ast`. None of the tool's code runs."""

import json
from typing import Any

from .description import describe
from .modules import Modules, Unusable, importable_names


def analyse(request: bytes) -> bytes:
    """Gives, for each target, a description of its function or what is wrong with it."""
    order = json.loads(request)
    modules = Modules(order["roots"])
    importable = importable_names()
    tools: list[dict[str, Any]] = []
    for target in order["targets"]:
        try:
            tools.append(describe(modules, target, order["upload_name"], importable, order.get("example")))
        except Unusable as fault:
            tools.append({"fault": str(fault)})
    return json.dumps({"tools": tools, "importable": sorted(importable | modules.top_level_names())}).encode()
