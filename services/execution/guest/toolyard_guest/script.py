"""Runs a file in this warm interpreter as `python file.py` would."""

import builtins
import ctypes
import os
import signal
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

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
_main_thread = _get_thread_state().contents
if sys.version_info[:2] != (3, 13) or _main_thread.recursion_limit != sys.getrecursionlimit():
    raise RuntimeError("the layout of PyThreadState must be checked for this version of Python")


def run_as_main(path: str) -> int:
    """Returns the exit status, or minus the signal that the process should die of."""
    absolute = os.path.abspath(path)
    sys.argv = [path]
    sys.orig_argv = [sys.executable, path]
    sys.path.insert(0, os.path.dirname(absolute))
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(
        __loader__=SourceFileLoader("__main__", absolute),
        __annotations__={},
        __builtins__=builtins,
        __file__=absolute,
        __cached__=None,
    )
    error = _execute(os.fsencode(absolute), vars(main))
    _flush_quietly()
    if error is None:
        return 0
    return _exit_status(error) if isinstance(error, SystemExit) else _report(error)


def _execute(path: bytes, namespace: dict[str, object]) -> BaseException | None:
    """Runs the file at the bottom of an empty stack, so that stack traces, warnings and recursion are the script's."""
    file = _open_c_file(path, b"rbe")
    if not file:
        return SystemExit(f"python: can't open file {os.fsdecode(path)!r}")
    thread = _main_thread
    frame, depth = thread.current_frame, thread.recursion_limit - thread.recursion_remaining
    error = None
    # No Python function may be called from here until the frame is back.
    thread.recursion_remaining += depth
    thread.current_frame = None
    try:
        _run_c_file(file, path, _FILE_INPUT, namespace, namespace, 1, None)
    except BaseException as raised:
        error = raised
    thread.current_frame = frame
    sys.settrace(None)
    sys.setprofile(None)
    if error and error.__traceback__:
        error.__traceback__ = error.__traceback__.tb_next
    # The depth is not taken back: the script may have lowered the limit below it.
    return error


def _flush_quietly() -> None:
    for name in ("stderr", "stdout"):
        try:
            getattr(sys, name).flush()
        except Exception:
            continue


def _exit_status(request: SystemExit) -> int:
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
    try:
        sys.excepthook(type(error), error, error.__traceback__)
    except SystemExit as request:
        return _exit_status(request)
    except BaseException as hook_error:
        hook_error.__traceback__ = hook_error.__traceback__ and hook_error.__traceback__.tb_next
        for heading, shown in (("Error in sys.excepthook:", hook_error), ("\nOriginal exception was:", error)):
            print(heading, file=sys.stderr)
            sys.__excepthook__(type(shown), shown, shown.__traceback__)
    return -signal.SIGINT if type(error) is KeyboardInterrupt else 1
