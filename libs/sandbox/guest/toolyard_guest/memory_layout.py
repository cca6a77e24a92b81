"""Every trick that rests on the layout of CPython's memory. Under an interpreter unknown to it, each is off."""

import ctypes
import gc
import operator
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

# These three are CPython's own.
_IMMORTAL = 0xFFFFFFFF
_POOL_BYTES = 1 << 14
_BLOCK_SIZES = range(16, 513, 16)

_PoolHeader = ctypes.c_size_t * 3
_CODE_PARTS = ("co_consts", "co_names", "co_name", "co_qualname", "co_filename")
_MOST_GAPS = 50_000
_BLOCKS_OF_THIS_LOOP = 4

_allocate = ctypes.pythonapi["PyObject_Malloc"]
_allocate.argtypes = (ctypes.c_size_t,)
_allocate.restype = ctypes.c_size_t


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
IS_KNOWN = (
    sys.version_info[:2] == (3, 13)
    # Debug and free-threaded builds have other headers and allocators.
    and not sys.abiflags
    and _thread.recursion_limit == sys.getrecursionlimit()
    and ctypes.c_uint32.from_address(id(None)).value == _IMMORTAL
)
if not IS_KNOWN:
    # What is written to this stand-in changes nothing.
    _thread = _ThreadState()


def call_on_empty_stack(function: Callable[..., object], *arguments: Any) -> BaseException | None:
    """Calls as the interpreter itself would, from the main thread, and returns what was raised.

    The guest's own frames are hidden, so that stack traces, warnings and the recursion limit are the script's alone.
    """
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


def stop_counting_references() -> None:
    """Merely using an object writes to its count, unless it is immortal, as None is."""
    if not IS_KNOWN:
        return
    counts = (ctypes.c_size_t * (1 << 56)).from_address(0)
    pending = gc.get_objects()
    while pending:
        found = []
        for candidate in pending:
            if counts[slot := id(candidate) >> 3] < _IMMORTAL >> 1:
                counts[slot] = _IMMORTAL
                found.append(candidate)
        pending = gc.get_referents(*found)
        # The collector knows nothing of these.
        pending += [getattr(it, part) for it in found if type(it) is CodeType for part in _CODE_PARTS]
        pending += [key for it in found if type(it) is dict for key in it]


def fill_gaps() -> None:
    """A script's objects would otherwise be strewn over the gaps between the template's, a page for each."""
    for size in _BLOCK_SIZES if IS_KNOWN else ():
        for _ in range(_MOST_GAPS):
            in_use, _, next_pool = _PoolHeader.from_address(_allocate(size) & -_POOL_BYTES)
            # Pools with room form a ring, whose head is not at a pool's address. This one is the last, and new.
            if next_pool % _POOL_BYTES and in_use & 0xFFFFFFFF <= _BLOCKS_OF_THIS_LOOP:
                break
