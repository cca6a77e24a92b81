"""Takes a fork's page faults ahead of its job, and in bulk.

A fork shares its memory with the template until it writes, and Python writes to whatever it looks at. Those faults
are most of the time of a short job. The pages are learnt from a rehearsal, never from a job.
"""

import os
import re
import resource

from . import linux

type PageRanges = list[tuple[int, int, int]]
"""Each is an address, a length and the advice that faults it in."""

_POPULATE_READ, _POPULATE_WRITE = 22, 23
_PAGE_BYTES = resource.getpagesize()
_ENTRY_BYTES = 8
_LARGEST_MAPPING_BYTES = 1 << 28
# The top byte of a pagemap entry: 0x80 is present, 0x20 from a file, 0x01 mapped only here.
_TOUCHED = re.compile(rb"(\x81+)|[\xa0\xa1]+")


def touched_pages() -> PageRanges:
    """The pages that this process has copied, and those of files that it has mapped."""
    linux.prctl(linux.PR_SET_DUMPABLE, 1, None, 0, 0)
    ranges = []
    with open("/proc/self/maps") as mappings, open("/proc/self/pagemap", "rb", buffering=0) as pagemap:
        for line in mappings.readlines():
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            if end - start > _LARGEST_MAPPING_BYTES or "[v" in line:
                continue
            first, count = start // _PAGE_BYTES, (end - start) // _PAGE_BYTES
            entries = os.pread(pagemap.fileno(), count * _ENTRY_BYTES, first * _ENTRY_BYTES)
            for run in _TOUCHED.finditer(entries[_ENTRY_BYTES - 1 :: _ENTRY_BYTES]):
                advice = _POPULATE_WRITE if run[1] else _POPULATE_READ
                ranges.append((start + run.start() * _PAGE_BYTES, len(run[0]) * _PAGE_BYTES, advice))
    return ranges


def fault_in(ranges: PageRanges) -> None:
    """This changes no content. It fails, harmlessly, for memory that the rehearsal mapped for itself."""
    for address, length, advice in ranges:
        linux.madvise_unchecked(address, length, advice)
