"""Prepares a template's heap so that its forks write to, and so copy, few of its pages."""

import ctypes
import gc
from types import CodeType

from . import linux

# These three are CPython's own, for the version in environment.yml.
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


def settle_heap() -> None:
    gc.collect()
    _stop_counting_references()
    # Without this, each job's first collection would walk every page of the libraries.
    gc.freeze()
    # This one empties the lists of objects that are kept for reuse, which are gaps too.
    gc.collect()
    _fill_gaps()
    # Each fork, and each exit, costs time for every page that the template has.
    linux.malloc_trim(0)


def _stop_counting_references() -> None:
    """Merely using an object writes to its count, unless it is immortal, as None is."""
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


def _fill_gaps() -> None:
    """A job's objects would otherwise be strewn over the gaps between the template's, a page for each."""
    for size in _BLOCK_SIZES:
        for _ in range(_MOST_GAPS):
            in_use, _, next_pool = _PoolHeader.from_address(_allocate(size) & -_POOL_BYTES)
            # Pools with room form a ring, whose head is not at a pool's address. This one is the last, and new.
            if next_pool % _POOL_BYTES and in_use & 0xFFFFFFFF <= _BLOCKS_OF_THIS_LOOP:
                break
