"""How a supervisor gives a runner its order, and how the runner says that its block has ended."""

import marshal
import os
import resource
import signal
from typing import NamedTuple

from . import linux
from .wire import Message

FINISHED_SIGNAL = signal.SIGRTMIN
SUPERVISOR_SIGNALS = (signal.SIGCHLD, FINISHED_SIGNAL)
# A runner's descriptors. Only a kernel keeps them open, out of the way of those that programs pick for themselves.
ORDERS_FD, STDOUT_FD, STDERR_FD, STDIN_FD = PRIVATE_FDS = range(60, 64)
_SUPERVISOR_PID = 1
_LENGTH_BYTES = 4


class Ending(NamedTuple):
    """How a block ended. The status is minus the signal, if one killed it."""

    status: int
    cpu_ms: float
    peak_memory_bytes: int

    @classmethod
    def measured(cls, status: int, *usages: resource.struct_rusage) -> "Ending":
        cpu_seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
        return cls(status, round(cpu_seconds * 1000, 1), max(usage.ru_maxrss for usage in usages) * 1024)

    @classmethod
    def own(cls, status: int) -> "Ending":
        usages = resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)
        return cls.measured(status & 0xFF, *usages)

    def report(self) -> None:
        """As a signal's 64-bit value: the status, tenths of a millisecond, and units of 64 KiB."""
        value = self.status | min(round(self.cpu_ms * 10), 0xFFFFFFFF) << 8 | self.peak_memory_bytes >> 16 << 40
        linux.sigqueue(_SUPERVISOR_PID, FINISHED_SIGNAL, value)

    @classmethod
    def reported(cls, value: int) -> "Ending":
        return cls(value & 0xFF, (value >> 8 & 0xFFFFFFFF) / 10, value >> 40 << 16)


def send_order(fd: int, order: Message) -> None:
    encoded = marshal.dumps(order)
    unwritten = len(encoded).to_bytes(_LENGTH_BYTES) + encoded
    while unwritten:
        unwritten = unwritten[os.write(fd, unwritten) :]


def take_order() -> Message:
    """Waits for an order, and sets the standard streams up for it."""
    missing = int.from_bytes(os.read(ORDERS_FD, _LENGTH_BYTES))
    received = b""
    while missing and (chunk := os.read(ORDERS_FD, missing)):
        received += chunk
        missing -= len(chunk)
    order: Message = marshal.loads(received)
    # One pipe for both streams keeps them in the order written.
    for target, source in enumerate((STDIN_FD, STDOUT_FD, STDERR_FD if order.get("separates_streams") else STDOUT_FD)):
        os.dup2(source, target)
    return order
