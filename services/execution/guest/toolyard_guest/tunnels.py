"""Carries the job's TCP connections over the executor's socket.

Each side sends a connection's next chunk only when the last has been taken, so a slow one holds up no other.
"""

import _socket
import errno
import struct
from contextlib import suppress

from .connect_calls import ConnectCall, is_served_in_sandbox
from .wire import CHUNK_BYTES, Channel, Message

_RESOLVER = ("127.0.0.53", 53)
_LOOPBACK_PREFIXES = ("127.", "::ffff:127.")
_MOST_TUNNELS = 256
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class _Tunnel:
    def __init__(self, socket: _socket.socket) -> None:
        self.socket = socket
        self.unwritten = b""
        self.awaits_executor = False
        self.has_job_ended = False
        self.has_server_ended = False


class Tunnels:
    def __init__(self, channel: Channel, listener_fd: int | None) -> None:
        self.has_loopback_rules = False
        self.is_available = listener_fd is not None
        self._channel = channel
        self._listener_fds = [] if listener_fd is None else [listener_fd]
        self._asked: dict[int, ConnectCall] = {}
        self._open: dict[int, _Tunnel] = {}
        self._count = 0

    def read_fds(self) -> list[int]:
        ready = (it for it in self._open.values() if not it.awaits_executor and not it.has_job_ended)
        return [*self._listener_fds, *(it.socket.fileno() for it in ready)]

    def write_fds(self) -> list[int]:
        return [it.socket.fileno() for it in self._open.values() if it.unwritten]

    def is_sending(self) -> bool:
        return any(it.awaits_executor for it in self._open.values())

    def pump(self, readable: list[int], writable: list[int]) -> None:
        for number, tunnel in list(self._open.items()):
            try:
                if tunnel.socket.fileno() in readable:
                    self._read(number, tunnel)
                if tunnel.socket.fileno() in writable:
                    self._write(number, tunnel)
            except OSError:
                self._close(number)
        if self._listener_fds and self._listener_fds[0] in readable:
            with suppress(OSError):
                self._take_call(ConnectCall(self._listener_fds[0]))

    def obey(self, order: Message, body: bytes) -> None:
        number, event = order["id"], order["event"]
        if call := self._asked.pop(number, None):
            try:
                if event != "opened":
                    return call.fail(getattr(errno, order.get("error", ""), errno.ECONNREFUSED))
                self._open[number] = _Tunnel(call.connect_to_supervisor())
            except OSError as error:
                self._send(number, "closed")
                with suppress(OSError):
                    call.fail(error.errno or errno.ECONNREFUSED)
        elif tunnel := self._open.get(number):
            if event == "taken":
                tunnel.awaits_executor = False
            elif event == "data":
                tunnel.unwritten += body
            elif event == "end":
                tunnel.has_server_ended = True
                with suppress(OSError):
                    tunnel.socket.shutdown(_socket.SHUT_WR)
            else:
                tunnel.socket.setsockopt(_socket.SOL_SOCKET, _socket.SO_LINGER, _RESET_ON_CLOSE)
                tunnel.has_job_ended = tunnel.has_server_ended = True
            self._close_if_ended(number, tunnel)
        return None

    def _take_call(self, call: ConnectCall) -> None:
        destination = call.tcp_destination()
        if not destination or self._stays_inside(*destination):
            return call.go_ahead()
        if len(self._asked) + len(self._open) >= _MOST_TUNNELS:
            return call.fail(errno.EMFILE)
        self._count += 1
        self._asked[self._count] = call
        return self._channel.send(
            {"type": "connect", "id": self._count, "address": destination[0], "port": destination[1]}
        )

    def _stays_inside(self, address: str, port: int) -> bool:
        if (address, port) == _RESOLVER or not (
            address.startswith(_LOOPBACK_PREFIXES) or address in ("::1", "::", "0.0.0.0")
        ):
            return False
        return not self.has_loopback_rules or is_served_in_sandbox(port)

    def _read(self, number: int, tunnel: _Tunnel) -> None:
        chunk = tunnel.socket.recv(4 * CHUNK_BYTES)
        self._send(number, "data" if chunk else "end", chunk)
        tunnel.awaits_executor, tunnel.has_job_ended = bool(chunk), not chunk
        self._close_if_ended(number, tunnel)

    def _write(self, number: int, tunnel: _Tunnel) -> None:
        tunnel.unwritten = tunnel.unwritten[tunnel.socket.send(tunnel.unwritten) :]
        if not tunnel.unwritten:
            self._send(number, "taken")

    def _close_if_ended(self, number: int, tunnel: _Tunnel) -> None:
        if tunnel.has_job_ended and tunnel.has_server_ended:
            self._close(number)

    def _close(self, number: int) -> None:
        self._open.pop(number).socket.close()
        self._send(number, "closed")

    def _send(self, number: int, event: str, body: bytes = b"") -> None:
        self._channel.send({"type": "tunnel", "id": number, "event": event}, body)
