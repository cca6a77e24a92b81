"""Frames between the host and the guest: two lengths, a JSON object and raw bytes."""

from __future__ import annotations

import json
import os
import struct
from collections import deque
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .generated import Answer, Order

    type HostChannel = Channel[Order, Answer]

CHUNK_BYTES = 1 << 16
_DECODER = json.JSONDecoder()
_LENGTHS = struct.Struct(">II")


class Channel[Incoming, Outgoing]:
    """Holds a bare descriptor, since a socket object would have a finalizer that forks inherit."""

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self.received: deque[tuple[Incoming, bytes]] = deque()
        self._incoming = bytearray()
        self._outgoing = bytearray()

    def send(self, message: Outgoing, body: bytes = b"") -> None:
        """Frames wait for `flush`, so that a short script's whole answer wakes the host once."""
        encoded = json.dumps(message).encode()
        self._outgoing += _LENGTHS.pack(len(encoded), len(body)) + encoded + body
        if len(self._outgoing) >= CHUNK_BYTES:
            self.flush()

    def flush(self) -> None:
        while self._outgoing:
            del self._outgoing[: os.write(self.fd, self._outgoing)]

    def read_available(self) -> None:
        """Reads once into `received`. When the other side has gone there is nothing left to do, so it exits."""
        data = os.read(self.fd, CHUNK_BYTES)
        if not data:
            os._exit(0)
        incoming = self._incoming
        incoming += data
        while len(incoming) >= _LENGTHS.size:
            message_bytes, body_bytes = _LENGTHS.unpack_from(incoming)
            body_start = _LENGTHS.size + message_bytes
            end = body_start + body_bytes
            if len(incoming) < end:
                return
            message = _DECODER.raw_decode(incoming[_LENGTHS.size : body_start].decode())[0]
            self.received.append((message, bytes(incoming[body_start:end])))
            del incoming[:end]

    def receive(self) -> tuple[Incoming, bytes]:
        while not self.received:
            self.flush()
            self.read_available()
        return self.received.popleft()
