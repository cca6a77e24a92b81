"""Runs a file in this warm interpreter as `python file.py` would."""

import builtins
import ctypes
import os
import signal
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

from .memory_layout import call_on_empty_stack

_FILE_INPUT = 257

_open_c_file = ctypes.PyDLL(None).fopen
_open_c_file.restype = ctypes.c_void_p
_run_c_file = ctypes.pythonapi["PyRun_FileExFlags"]
_run_c_file.restype = ctypes.py_object
_run_c_file.argtypes = (
    ctypes.c_void_p,
    ctypes.c_char_p,
    ctypes.c_int,
    ctypes.py_object,
    ctypes.py_object,
    ctypes.c_int,
    ctypes.c_void_p,
)


def run_as_main(path: str, search_path: list[str], last_path: list[str]) -> int:
    """Returns the exit status, or minus the signal that the process should die of."""
    sys.path[:] = [*search_path, *sys.path, *last_path]
    return run_in(new_main(), path)


def new_main() -> ModuleType:
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__annotations__={}, __builtins__=builtins)
    return main


def run_in(main: ModuleType, path: str) -> int:
    absolute = os.path.abspath(path)
    sys.argv = [path]
    sys.orig_argv = [sys.executable, path]
    vars(main).update(__loader__=SourceFileLoader("__main__", absolute), __file__=absolute, __cached__=None)
    error = _execute(os.fsencode(absolute), vars(main))
    _flush_quietly()
    if error is None:
        return 0
    return exit_status(error) if isinstance(error, SystemExit) else _report(error)


def _execute(path: bytes, namespace: dict[str, object]) -> BaseException | None:
    """The interpreter's own reader deals with coding lines, byte-order marks and syntax errors."""
    file = _open_c_file(path, b"rbe")
    if not file:
        return SystemExit(f"python: can't open file {os.fsdecode(path)!r}")
    error = call_on_empty_stack(_run_c_file, file, path, _FILE_INPUT, namespace, namespace, 1, None)
    sys.settrace(None)
    sys.setprofile(None)
    return error


def _flush_quietly() -> None:
    for name in ("stderr", "stdout"):
        try:
            getattr(sys, name).flush()
        except Exception:
            continue


def exit_status(request: SystemExit) -> int:
    if request.code is None:
        return 0
    if isinstance(request.code, int):
        return request.code & 0xFF if -(2**63) <= request.code < 2**63 else 0xFF
    try:
        print(request.code, file=sys.stderr or sys.__stderr__)
    except Exception:
        return 1
    return 1


def _report(error: BaseException) -> int:
    sys.last_exc = sys.last_value = error
    sys.last_type, sys.last_traceback = type(error), error.__traceback__
    hook_error = call_on_empty_stack(sys.excepthook, type(error), error, error.__traceback__)
    if isinstance(hook_error, SystemExit):
        return exit_status(hook_error)
    if hook_error is not None:
        for heading, shown in (("Error in sys.excepthook:", hook_error), ("\nOriginal exception was:", error)):
            print(heading, file=sys.stderr)
            sys.__excepthook__(type(shown), shown, shown.__traceback__)
    return -signal.SIGINT if type(error) is KeyboardInterrupt else 1
