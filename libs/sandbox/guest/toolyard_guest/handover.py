"""How a supervisor gives a runner its order, and how the runner says that its script has ended."""

from __future__ import annotations

import _socket
import marshal
import os
import resource
import signal
import struct
from typing import TYPE_CHECKING, Any

from . import linux

if TYPE_CHECKING:
    from collections.abc import Sequence

    from .generated import SpawnOrder

FINISHED_SIGNAL = signal.SIGRTMIN
SUPERVISOR_SIGNALS = (signal.SIGCHLD, FINISHED_SIGNAL)
# Only a kernel keeps this open, out of the way of the descriptors that programs pick for themselves.
ORDERS_FD = 60
_SUPERVISOR_PID = 1
_LENGTH_BYTES = 4
_FD_SPACE = _socket.CMSG_SPACE(8 * 4)
_REPORTED = 1 << 8


def report_end(status: int) -> None:
    """As a signal's value, since a script has no descriptor left. Only a parent knows its ended children's peak."""
    children_kib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    linux.sigqueue(_SUPERVISOR_PID, FINISHED_SIGNAL, status & 0xFF | _REPORTED | children_kib << 16)


def reported_end(value: int) -> tuple[int, int] | None:
    """The status, and the peak memory of the children in bytes."""
    return (value & 0xFF, (value >> 16) * 1024) if value & _REPORTED else None


def send_with_fds(fd: int, message: object, fds: Sequence[int] = ()) -> None:
    encoded = marshal.dumps(message)  # type: ignore[arg-type]
    unwritten = len(encoded).to_bytes(_LENGTH_BYTES) + encoded
    socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, fd)
    try:
        rights = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack(f"{len(fds)}i", *fds))]
        unwritten = unwritten[socket.sendmsg([unwritten], rights) :]
    finally:
        # A socket object has a finalizer, which forks would inherit.
        socket.detach()
    while unwritten:
        unwritten = unwritten[os.write(fd, unwritten) :]


def receive_with_fds(fd: int) -> tuple[Any, tuple[int, ...]]:
    """Raises EOFError if the other end has gone."""
    socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, fd)
    try:
        length, rights, _, _ = socket.recvmsg(_LENGTH_BYTES, _FD_SPACE)
    finally:
        socket.detach()
    missing, received = int.from_bytes(length), b""
    while missing and (chunk := os.read(fd, missing)):
        received += chunk
        missing -= len(chunk)
    packed = rights[0][2] if rights else b""
    return marshal.loads(received), struct.unpack(f"{len(packed) // 4}i", packed)


def take_order() -> SpawnOrder:
    """Waits for an order, and makes its descriptors the standard streams."""
    received, fds = receive_with_fds(ORDERS_FD)
    order: SpawnOrder = received
    # A kernel's last script may have closed a standard stream, whose number one of these then has. They ascend.
    for target, source in enumerate(fds):
        if source != target:
            os.dup2(source, target)
            os.close(source)
    return order
