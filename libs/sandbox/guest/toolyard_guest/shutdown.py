"""Does all that a script can see of an interpreter's shutdown, without tearing down the preloaded modules.

That teardown would cost more than most jobs.
"""

import _io
import _thread
import atexit
import ctypes
import gc
import sys

from . import linux
from .memory_layout import call_on_empty_stack

_UNFLUSHED_OUTPUT = 120
_COMPRESSION_LAYER = 2
_FILE_LAYERS: dict[type, int] = {_io.TextIOWrapper: 1, _io.BufferedWriter: 3, _io.BufferedRandom: 3, _io.FileIO: 4}

_call_finalizer = ctypes.pythonapi["PyObject_CallFinalizer"]
_call_finalizer.argtypes = (ctypes.py_object,)
_call_finalizer.restype = None
_exit_in_full = ctypes.pythonapi["Py_Exit"]


def shut_down(status: int, finalizes: bool) -> int:
    """Returns the final status, or does not return if only a full shutdown will do."""
    try:
        _run_exit_hooks()
        if status < 0 or _is_ordinary():
            return status if not finalizes or _release_objects() else _UNFLUSHED_OUTPUT
    except Exception:
        # The script has replaced something that this module uses.
        pass
    return int(_exit_in_full(status))


def _is_ordinary() -> bool:
    """Only the interpreter can freeze daemon threads, release what `sys` holds, or word a stream's failure."""
    return _thread._count() == 0 and sys.excepthook is sys.__excepthook__ and _flush_standard_streams()


def _run_exit_hooks() -> None:
    threading = sys.modules.get("threading")
    if threading and (error := call_on_empty_stack(threading._shutdown)):
        sys.__excepthook__(type(error), error, error.__traceback__)
    call_on_empty_stack(atexit._run_exitfuncs)


def _release_objects() -> bool:
    # As in the interpreter, a first collection leaves owners ahead of what they own, so they are finalized first.
    gc.collect()
    for name in ("last_exc", "last_type", "last_value", "last_traceback"):
        vars(sys).pop(name, None)
    sys.stdin, sys.stdout, sys.stderr = sys.__stdin__, sys.__stdout__, sys.__stderr__
    sys.modules.pop("__main__", None)
    call_on_empty_stack(gc.collect)
    _finalize_survivors()
    is_flushed = _flush_standard_streams()
    linux.flush_c_streams(None)
    return is_flushed


def _finalize_survivors() -> None:
    """Newest first and files last, so that an archive writes its directory before its file closes.

    The template's objects are frozen, so the collector lists only the job's.
    """
    survivors = gc.get_objects()
    finalized_types = {kind for kind in set(map(type, survivors)) if hasattr(kind, "__del__")}
    if finalized_types:
        finalized = [survivor for survivor in reversed(survivors) if type(survivor) in finalized_types]
        for survivor in sorted(finalized, key=_closing_rank):
            _call_finalizer(ctypes.py_object(survivor))


def _closing_rank(survivor: object) -> int:
    """Writers come before what they write to: archives, text, compression, buffers, descriptors."""
    kind = type(survivor)
    if not issubclass(kind, _io._IOBase):
        return 0
    return _FILE_LAYERS.get(kind, _COMPRESSION_LAYER)


def _flush_standard_streams() -> bool:
    try:
        for stream in (sys.stdout, sys.stderr):
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
    except Exception:
        return False
    return True
