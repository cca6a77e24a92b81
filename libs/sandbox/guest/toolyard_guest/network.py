"""Makes streams of TCP connections: those that processes ask for, and those that the host makes to a server inside."""

from __future__ import annotations

import errno
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from .connect_calls import ConnectCall, connect_inside, is_served_in_sandbox
from .event_loop import READABLE, EventLoop
from .streams import Streams

if TYPE_CHECKING:
    from .generated import ConnectOrder, SetNetworkOrder, StreamOrder
    from .wire import HostChannel

_RESOLVER = ("127.0.0.53", 53)
_LOOPBACK_PREFIXES = ("127.", "::ffff:127.")


class Network:
    def __init__(self, channel: HostChannel, loop: EventLoop, streams: Streams, most_streams: int) -> None:
        self._channel = channel
        self._loop = loop
        self._streams = streams
        self._most_streams = most_streams
        self._is_listening = self._reaches_host_loopback = False
        self._dialling: dict[int, ConnectCall] = {}
        self._last_id = 0

    def listen(self, listener_fd: int | None) -> None:
        """Takes over a descriptor that reports calls of `connect`."""
        if listener_fd is not None:
            self._is_listening = True
            self._loop.watch(listener_fd, READABLE, lambda events: self._take_call(listener_fd, events))

    def configure(self, order: SetNetworkOrder) -> None:
        self._reaches_host_loopback = order["reach"] == "loopback"
        if order["reach"] == "nothing" or self._is_listening:
            self._channel.send({"type": "done", "id": order["id"]})
        else:
            reason = "this host does not allow a seccomp listener"
            self._channel.send({"type": "failed", "id": order["id"], "reason": reason})

    def connect(self, order: ConnectOrder) -> None:
        try:
            fd = connect_inside(order["port"])
        except OSError as error:
            self._channel.send({"type": "failed", "id": order["id"], "reason": str(error.strerror)})
        else:
            self._channel.send({"type": "done", "id": order["id"]})
            self._streams.add(order["stream"], "connection", fd, fd)

    def obey(self, order: StreamOrder, body: bytes) -> None:
        number = order["id"]
        if not (call := self._dialling.pop(number, None)):
            return self._streams.obey(order, body)
        try:
            if order["event"] != "opened":
                return call.fail(getattr(errno, order.get("error", ""), errno.ECONNREFUSED))
            fd = call.connect_to_supervisor()
            self._streams.add(number, "connection", fd, fd)
        except OSError as error:
            self._channel.send({"type": "stream", "id": number, "event": "closed"})
            with suppress(OSError):
                call.fail(error.errno or errno.ECONNREFUSED)
        return None

    def _take_call(self, listener_fd: int, events: int) -> None:
        if not events & READABLE:
            # Every process that it reported on has ended.
            self._loop.forget(listener_fd)
            os.close(listener_fd)
            return
        with suppress(OSError):
            call = ConnectCall(listener_fd)
            destination = call.tcp_destination()
            if not destination or self._stays_inside(*destination):
                call.go_ahead()
            elif len(self._dialling) + len(self._streams) >= self._most_streams:
                call.fail(errno.EMFILE)
            else:
                self._last_id -= 1
                self._dialling[self._last_id] = call
                address, port = destination
                self._channel.send({"type": "dial", "id": self._last_id, "address": address, "port": port})

    def _stays_inside(self, address: str, port: int) -> bool:
        is_local = address.startswith(_LOOPBACK_PREFIXES) or address in ("::1", "::", "0.0.0.0")
        if (address, port) == _RESOLVER or not is_local:
            return False
        return not self._reaches_host_loopback or is_served_in_sandbox(port)
