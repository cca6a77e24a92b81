"""Loads a typed tool's source as a module."""

import marshal
import os
import sys
from types import ModuleType

from .problem import run_tool_code

_BYTECODE_FILE = "/tmp/.tool.pyc"
_BYTECODE_HEADER_BYTES = 16


def read_source(script: str) -> str:
    """The source came as JSON text, so it is UTF-8 whatever its coding line says."""
    with open(script, "rb", buffering=0) as file:
        return file.read().decode().removeprefix("\ufeff")


def load_tool(script: str, failure_kind: str) -> ModuleType:
    """It is not `__main__`, so a test block at its end does not run. Pydantic looks annotations up by its name."""
    path = os.path.abspath(script)
    module = sys.modules["tool"] = ModuleType("tool")
    module.__file__ = path
    if os.access(_BYTECODE_FILE, os.F_OK):
        with open(_BYTECODE_FILE, "rb", buffering=0) as file:
            code = marshal.loads(file.read()[_BYTECODE_HEADER_BYTES:])
    else:
        code = run_tool_code("parse", script, lambda: compile(read_source(script), path, "exec", dont_inherit=True))
    run_tool_code(failure_kind, script, exec, code, vars(module))
    return module
