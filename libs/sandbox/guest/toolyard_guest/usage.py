"""Measures a sandbox's processes from outside them, so that none can understate what it has used."""

import os
import resource
import time
from contextlib import suppress

_TICK_SECONDS = 1 / os.sysconf("SC_CLK_TCK")
_PROCESS_CPU_CLOCK = 2
_FIRST_CHILD = 2


class Usage:
    def __init__(self) -> None:
        self._load_fd = os.open("/proc/loadavg", os.O_RDONLY)
        self._cpu_seconds = self._reaped_elsewhere = 0.0

    def add_reaped_elsewhere(self, cpu_seconds: float) -> None:
        self._reaped_elsewhere += cpu_seconds

    def cpu_ms(self) -> float:
        """Of all processes so far but the supervisor, running or ended."""
        reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = reaped.ru_utime + reaped.ru_stime + self._reaped_elsewhere
        # Most sandboxes only ever have one, and listing /proc would cost more than that process's script.
        is_alone = int(os.pread(self._load_fd, 128, 0).rpartition(b" ")[2]) <= _FIRST_CHILD
        for pid in [_FIRST_CHILD] if is_alone else other_pids():
            with suppress(OSError):
                seconds += time.clock_gettime(~pid << 3 | _PROCESS_CPU_CLOCK)
                if not is_alone:
                    # The time of the children that it has waited for.
                    fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
                    seconds += sum(map(int, fields[13:15])) * _TICK_SECONDS
        # A process that is reaped during the count can be missed.
        self._cpu_seconds = max(self._cpu_seconds, seconds)
        return self._cpu_seconds * 1000


def peak_memory_bytes(pid: int) -> int:
    return _status_bytes(pid, b"\nVmHWM:")


def private_memory_bytes(pid: int) -> int:
    return _status_bytes(pid, b"\nRssAnon:")


def _status_bytes(pid: int, label: bytes) -> int:
    with suppress(OSError, IndexError):
        return int(_read(f"/proc/{pid}/status").partition(label)[2].split(maxsplit=1)[0]) * 1024
    return 0


def other_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and name != "1"]


def _read(path: str) -> bytes:
    fd = os.open(path, os.O_RDONLY)
    try:
        return os.read(fd, 4096)
    finally:
        os.close(fd)
