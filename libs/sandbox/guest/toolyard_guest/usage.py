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
        self._first_status_fd = -1
        self._cpu_seconds = self._reaped_elsewhere = 0.0

    def add_reaped_elsewhere(self, cpu_seconds: float) -> None:
        self._reaped_elsewhere += cpu_seconds

    def prepare_for_first_child(self) -> None:
        """Finding a process's file takes longer than reading it, and can be done before a script waits."""
        with suppress(OSError):
            self._first_status_fd = os.open(f"/proc/{_FIRST_CHILD}/status", os.O_RDONLY)

    def peak_memory_bytes(self, pid: int) -> int:
        with suppress(OSError):
            is_prepared = pid == _FIRST_CHILD and self._first_status_fd >= 0
            status = os.pread(self._first_status_fd, 4096, 0) if is_prepared else _read(f"/proc/{pid}/status")
            return _status_bytes(status, b"\nVmHWM:")
        return 0

    def has_had_one_process(self) -> bool:
        """Most sandboxes only ever have one but the supervisor, and listing /proc would cost more than a script."""
        return int(os.pread(self._load_fd, 128, 0).rpartition(b" ")[2]) <= _FIRST_CHILD

    def cpu_ms(self) -> float:
        """Of all processes so far but the supervisor, running or ended."""
        reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = reaped.ru_utime + reaped.ru_stime + self._reaped_elsewhere
        is_alone = self.has_had_one_process()
        for pid in [_FIRST_CHILD] if is_alone else other_pids():
            with suppress(OSError):
                seconds += time.clock_gettime(~pid << 3 | _PROCESS_CPU_CLOCK)
                if not is_alone:
                    # The time of the children that it has waited for.
                    fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
                    seconds += sum(map(int, fields[13:15])) * _TICK_SECONDS
        # A process that is reaped during the count can be missed.
        self._cpu_seconds = max(self._cpu_seconds, seconds)
        return round(self._cpu_seconds * 1000, 1)


def private_memory_bytes(pid: int) -> int:
    return _status_bytes(_read(f"/proc/{pid}/status"), b"\nRssAnon:")


def _status_bytes(status: bytes, label: bytes) -> int:
    """A process that has ended has no such line."""
    return int((status.partition(label)[2] or b"0").split(maxsplit=1)[0]) * 1024


def other_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and name != "1"]


def _read(path: str) -> bytes:
    fd = os.open(path, os.O_RDONLY)
    try:
        return os.read(fd, 4096)
    finally:
        os.close(fd)
