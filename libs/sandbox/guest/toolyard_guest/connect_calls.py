"""The job's calls of `connect`, which the kernel holds until the supervisor has answered them.

Nothing here is a guard. A call that goes ahead finds no route, and the executor decides about all the others.
"""

import _socket
import ctypes
import errno
import fcntl
import os
import struct
from contextlib import closing, suppress

from . import linux, seccomp

_RECEIVE, _ANSWER, _REPLACE_FD = 0xC0502100, 0xC0182101, 0x40182103
_CALL = struct.Struct("QI4x16xi4xQQ24x")
_GO_AHEAD = _AT_THIS_NUMBER = 1
_CONNECT = seccomp.call_number("connect")
_ADDRESS_PLACES = {_socket.AF_INET: slice(4, 8), _socket.AF_INET6: slice(8, 24)}


class ConnectCall:
    """Its methods raise OSError if the caller has been interrupted or has died."""

    def __init__(self, listener_fd: int) -> None:
        record = bytearray(_CALL.size)
        fcntl.ioctl(listener_fd, _RECEIVE, record)
        self._listener_fd = listener_fd
        self._id, self._pid, self._fd, self._address_at, _ = _CALL.unpack(record)

    def tcp_destination(self) -> tuple[str, int] | None:
        try:
            if not os.getxattr(f"/proc/{self._pid}/fd/{self._fd}", "system.sockprotoname").startswith(b"TCP"):
                return None
            with open(f"/proc/{self._pid}/mem", "rb", buffering=0) as memory:
                address = os.pread(memory.fileno(), 24, self._address_at)
            family = int.from_bytes(address[:2], "little")
            return _socket.inet_ntop(family, address[_ADDRESS_PLACES[family]]), int.from_bytes(address[2:4])
        except (OSError, KeyError, ValueError, OverflowError):
            return None

    def go_ahead(self) -> None:
        self._answer(0, _GO_AHEAD)

    def fail(self, error: int) -> None:
        self._answer(-error, 0)

    def connect_to_supervisor(self) -> int:
        """Swaps the caller's socket for a connected one, and returns the other end's descriptor."""
        with open(f"/proc/{self._pid}/fdinfo/{self._fd}") as info:
            flags = int(info.read().partition("flags:")[2].split()[0], 8)
        theirs, ours = _tcp_pair()
        try:
            theirs.setblocking(not flags & os.O_NONBLOCK)
            replacement = struct.pack(
                "QIIII", self._id, _AT_THIS_NUMBER, theirs.fileno(), self._fd, flags & os.O_CLOEXEC
            )
            fcntl.ioctl(self._listener_fd, _REPLACE_FD, replacement)
            self._answer(0, 0)
        finally:
            theirs.close()
        return ours.detach()

    def _answer(self, error: int, flags: int) -> None:
        fcntl.ioctl(self._listener_fd, _ANSWER, struct.pack("QqiI", self._id, 0, error, flags))


def _tcp_pair() -> tuple[_socket.socket, _socket.socket]:
    """A socketpair would not do: clients set TCP's options."""
    server, client = _socket.socket(), _socket.socket()
    for end in (server, client):
        end.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
    server.bind(("127.0.0.1", 0))
    server.listen()
    _connect_unreported(client, server.getsockname()[1])
    accepted, _ = server._accept()  # type: ignore[attr-defined]
    server.close()
    return client, _socket.socket(fileno=accepted)


def connect_inside(port: int) -> int:
    """Connects to a server on the sandbox's loopback, and returns the descriptor. Many listen on ::1 alone."""
    for family in _ADDRESS_PLACES:
        with suppress(OSError), closing(_socket.socket(family)) as client:
            client.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
            client.setblocking(False)
            # On the loopback a refusal is known at once. A server whose backlog is full takes the connection later.
            with suppress(BlockingIOError):
                _connect_unreported(client, port)
            if not client.getsockopt(_socket.SOL_SOCKET, _socket.SO_ERROR):
                return client.detach()
    raise ConnectionRefusedError(errno.ECONNREFUSED, "no server listens on this port")


def _connect_unreported(client: _socket.socket, port: int) -> None:
    """The supervisor would otherwise wait for its own answer."""
    loopback = _socket.inet_pton(client.family, "127.0.0.1" if client.family == _socket.AF_INET else "::1")
    head = struct.pack("<H2s", client.family, port.to_bytes(2)).ljust(_ADDRESS_PLACES[client.family].start, b"\0")
    address = ctypes.create_string_buffer(head + loopback, 28)
    linux.syscall(_CONNECT, client.fileno(), ctypes.addressof(address), len(address), seccomp.UNREPORTED, 0)


def is_served_in_sandbox(port: int) -> bool:
    """By trying to take the port, since reading /proc/net/tcp takes milliseconds."""
    for family in _ADDRESS_PLACES:
        try:
            with closing(_socket.socket(family)) as probe:
                probe.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
                probe.bind(("", port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
    return False
