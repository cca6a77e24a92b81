"""What the guest can do with a tool's source, other than run it as a script."""

import importlib
import os
import sys
from collections.abc import Callable

from .. import GUEST_FOLDER
from ..script import exit_status
from .call import call
from .introspect import introspect
from .problem import Problem

# The executor reads this: the word `value` or a kind of problem, a line break, and the JSON or the message.
_RESULT_FILE = "/tmp/.result"


def _analyse(_script: str, request: bytes) -> bytes:
    """Loaded only when it is needed, to keep templates small."""
    sys.path[0] = GUEST_FOLDER
    analysis: bytes = importlib.import_module("toolyard_guest.analysis").analyse(request)
    return analysis


_TASKS: dict[str, Callable[[str, bytes], bytes]] = {"call": call, "introspect": introspect, "analyse": _analyse}


def run_task(name: str, script: str) -> int:
    """The task's input is the standard input. Returns the exit status."""
    own_pid = os.getpid()
    sys.argv = [script]
    sys.path.insert(0, os.getcwd())
    try:
        status, result = 0, b"value\n" + _TASKS[name](script, sys.stdin.buffer.read())
    except Problem as problem:
        status, result = 1, f"{problem.kind}\n{problem}".encode(errors="backslashreplace")
    except SystemExit as request:
        return exit_status(request)
    # A child that the tool forked returns here too.
    if os.getpid() == own_pid:
        with open(_RESULT_FILE, "wb", buffering=0) as file:
            file.write(result)
    return status
