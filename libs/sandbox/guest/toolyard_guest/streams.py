"""Carries connections, pipes and terminals over the host's socket."""

from __future__ import annotations

import _socket
import errno
import os
import struct
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Literal

from .event_loop import READABLE, WRITABLE, EventLoop
from .wire import CHUNK_BYTES

if TYPE_CHECKING:
    from .generated import StreamOrder
    from .wire import HostChannel

_RESET_ON_CLOSE = struct.pack("ii", 1, 0)
_END_OF_INPUT = b"\x04"

type Kind = Literal["connection", "pipes", "terminal"]


class _Stream:
    """A connection and a terminal have one descriptor for both directions. -1 stands for a direction that has ended."""

    def __init__(self, kind: Kind, read_fd: int, write_fd: int) -> None:
        self.kind, self.read_fd, self.write_fd = kind, read_fd, write_fd
        self.fds = {read_fd, write_fd} - {-1}
        self.unwritten = b""
        self.awaits_host = False


class Streams:
    def __init__(self, channel: HostChannel, loop: EventLoop) -> None:
        self._channel = channel
        self._loop = loop
        self._open: dict[int, _Stream] = {}

    def __len__(self) -> int:
        return len(self._open)

    def add(self, number: int, kind: Kind, read_fd: int, write_fd: int) -> None:
        """Takes over the descriptors."""
        stream = self._open[number] = _Stream(kind, read_fd, write_fd)
        for fd in stream.fds:
            os.set_blocking(fd, False)
        self._update(number, stream)

    def fd_of(self, number: int) -> int | None:
        stream = self._open.get(number)
        return min(stream.fds) if stream else None

    def has_delivered_dialled(self) -> bool:
        """Whether the host has taken all that was sent on the connections that processes have made."""
        for number, stream in list(self._open.items()):
            if number < 0:
                self._pump(number, stream)
        return not any(stream.awaits_host for number, stream in self._open.items() if number < 0)

    def obey(self, order: StreamOrder, body: bytes) -> None:
        number = order["id"]
        if not (stream := self._open.get(number)):
            return
        match order["event"]:
            case "taken":
                stream.awaits_host = False
            case "data":
                stream.unwritten += body
                self._write(number, stream)
            case "end":
                self._end_writing(stream)
            case "closed":
                if stream.kind == "connection" and "error" in order:
                    with closing(_socket.socket(fileno=os.dup(min(stream.fds)))) as socket:
                        socket.setsockopt(_socket.SOL_SOCKET, _socket.SO_LINGER, _RESET_ON_CLOSE)
                stream.read_fd = stream.write_fd = -1
        self._update(number, stream)

    def _pump(self, number: int, stream: _Stream) -> None:
        if stream.read_fd >= 0 and not stream.awaits_host:
            self._read(number, stream)
        if stream.unwritten:
            self._write(number, stream)
        self._update(number, stream)

    def _read(self, number: int, stream: _Stream) -> None:
        try:
            chunk = os.read(stream.read_fd, 4 * CHUNK_BYTES)
        except BlockingIOError:
            return
        except OSError as error:
            # This is how a terminal says that no process has it open any more.
            if error.errno != errno.EIO:
                stream.read_fd = stream.write_fd = -1
                return
            chunk = b""
        self._channel.send({"type": "stream", "id": number, "event": "data" if chunk else "end"}, chunk)
        stream.awaits_host = bool(chunk)
        if not chunk:
            stream.read_fd = -1
            if stream.kind == "terminal":
                stream.write_fd = -1

    def _write(self, number: int, stream: _Stream) -> None:
        try:
            stream.unwritten = stream.unwritten[os.write(stream.write_fd, stream.unwritten) :]
        except BlockingIOError:
            return
        except OSError:
            # Nothing reads this any more. What the other end has sent can still be read.
            stream.unwritten = b""
            if stream.kind == "connection":
                stream.write_fd = -1
        if not stream.unwritten:
            self._channel.send({"type": "stream", "id": number, "event": "taken"})

    def _end_writing(self, stream: _Stream) -> None:
        fd, stream.write_fd = stream.write_fd, -1
        with suppress(OSError):
            if stream.kind == "terminal":
                os.write(fd, _END_OF_INPUT)
            elif stream.kind == "connection":
                with closing(_socket.socket(fileno=os.dup(fd))) as socket:
                    socket.shutdown(_socket.SHUT_WR)

    def _update(self, number: int, stream: _Stream) -> None:
        """Waits for what the stream can take next, and closes what it no longer needs."""
        for fd in list(stream.fds):
            events = READABLE * (fd == stream.read_fd and not stream.awaits_host)
            events |= WRITABLE * (fd == stream.write_fd and bool(stream.unwritten))
            self._loop.watch(fd, events, lambda _: self._pump(number, stream))
            if fd not in (stream.read_fd, stream.write_fd):
                stream.fds.remove(fd)
                os.close(fd)
        if not stream.fds and number in self._open:
            del self._open[number]
            self._channel.send({"type": "stream", "id": number, "event": "closed"})
