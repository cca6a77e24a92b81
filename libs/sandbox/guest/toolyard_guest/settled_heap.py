"""Prepares a template's heap so that its forks write to, and so copy, few of its pages."""

import gc

from . import linux
from .memory_layout import fill_gaps, stop_counting_references


def settle_heap() -> None:
    gc.collect()
    stop_counting_references()
    # Without this, each script's first collection would walk every page of the libraries.
    gc.freeze()
    # This one empties the lists of objects that are kept for reuse, which are gaps too.
    gc.collect()
    fill_gaps()
    # Each fork, and each exit, costs time for every page that the template has.
    linux.malloc_trim(0)
