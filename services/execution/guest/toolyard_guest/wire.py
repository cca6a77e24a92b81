"""Frames between the executor and the sandbox: two lengths, a JSON object and raw bytes."""

import json
import os
import struct
from collections import deque
from typing import Any

type Message = dict[str, Any]
type Frame = tuple[Message, bytes]

CHUNK_BYTES = 1 << 16
_DECODER = json.JSONDecoder()
_LENGTHS = struct.Struct(">II")


class Channel:
    """Holds a bare descriptor, since a socket object would have a finalizer that forks inherit."""

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self.received: deque[Frame] = deque()
        self._incoming = bytearray()
        self._outgoing = bytearray()

    def send(self, message: Message, body: bytes = b"") -> None:
        """Frames wait for `flush`, so that a short job's whole answer wakes the executor once."""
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

    def receive(self) -> Frame:
        while not self.received:
            self.flush()
            self.read_available()
        return self.received.popleft()
