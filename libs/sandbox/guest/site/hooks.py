"""Every interpreter in the sandbox runs this as it starts.

It adds a tool's packages and `display`, and adapts libraries as they load.
"""

import builtins
import os
import sys
from _frozen_importlib_external import PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_ADAPTED = {"matplotlib.backend_bases", "matplotlib.text", "IPython.core.display_functions"}
_rich_results: "dict[str, Any]" = {"__name__": "rich_results", "__file__": __file__.replace("hooks", "rich_results")}


def _load(name: str) -> "Any":
    """Most programs show nothing, and should not pay for compiling this."""
    if name not in _rich_results:
        exec(SourceFileLoader("rich_results", _rich_results["__file__"]).get_code("rich_results") or "", _rich_results)
    return _rich_results[name]


def display(*values: object, **options: object) -> None:
    """Shows tables, images and HTML as the results of this run."""
    _load("display")(*values, **options)


class _AdaptingLoader(SourceFileLoader):
    def exec_module(self, module: "ModuleType") -> None:
        super().exec_module(module)
        _load("adapt")(module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: "Sequence[str] | None" = None, _target: object = None, /) -> "ModuleSpec | None":
        spec = PathFinder.find_spec(name, path) if name in _ADAPTED else None
        if spec and spec.origin:
            spec.loader = _AdaptingLoader(name, spec.origin)
        return spec


def _load_own_packages() -> None:
    """Not by a variable such as PYTHONUSERBASE, which a child with an environment of its own would lose."""
    guest = __file__.removesuffix("/site/hooks.py")
    # A template does this later, once it is confined.
    if sys.orig_argv[1:] != [f"{guest}/start.py"] and os.listdir("/opt/packages"):
        module: dict[str, Any] = {}
        exec(SourceFileLoader("own", f"{guest}/toolyard_guest/own_packages.py").get_code("own") or "", module)
        module["load_own_packages"]()


sys.meta_path.insert(0, _Finder())
vars(builtins)["display"] = display
_load_own_packages()
