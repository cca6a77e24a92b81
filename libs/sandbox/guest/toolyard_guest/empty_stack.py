"""Hides the guest's own frames, so that stack traces, warnings and the recursion limit are the script's alone."""

import ctypes
import operator
import sys
from collections.abc import Callable
from typing import Any


class _ThreadState(ctypes.Structure):
    """The start of PyThreadState, as in CPython 3.13's cpython/pystate.h."""

    _fields_ = (
        ("_links", ctypes.c_void_p * 4),
        ("_status", ctypes.c_int * 3),
        ("recursion_remaining", ctypes.c_int),
        ("recursion_limit", ctypes.c_int),
        ("_tracing", ctypes.c_int * 4),
        ("current_frame", ctypes.c_void_p),
    )


_get_thread_state = ctypes.pythonapi["PyThreadState_Get"]
_get_thread_state.restype = ctypes.POINTER(_ThreadState)
_thread = _get_thread_state().contents
if sys.version_info[:2] != (3, 13) or _thread.recursion_limit != sys.getrecursionlimit():
    raise RuntimeError("the layout of PyThreadState must be checked for this version of Python")


def call_on_empty_stack(function: Callable[..., object], *arguments: Any) -> BaseException | None:
    """Calls as the interpreter itself would, from the main thread, and returns what was raised."""
    frame = _thread.current_frame
    error = None
    # The depth is not taken back afterwards: the script may lower the limit below it.
    _thread.recursion_remaining = _thread.recursion_limit
    _thread.current_frame = None
    try:
        # Through C, since a direct call of a Python function would link it to this frame.
        operator.call(function, *arguments)
    except BaseException as raised:
        error = raised
    _thread.current_frame = frame
    if error is not None and error.__traceback__:
        error.__traceback__ = error.__traceback__.tb_next
    return error
