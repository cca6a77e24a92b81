"""The output that a sandbox's scripts and their background processes share, so that it stays in the order written."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from .event_loop import READABLE, EventLoop
from .wire import CHUNK_BYTES

if TYPE_CHECKING:
    from .wire import HostChannel

# site/rich_results.py writes this.
_SHOWN = "/tmp/.shown"
_MOST_SHOWN_BYTES = 1 << 22
# Waiting this long before reading turns many small writes, and a short script's whole answer, into one frame.
_GATHER_SECONDS = 0.002


class Console:
    def __init__(self, channel: HostChannel, loop: EventLoop) -> None:
        self._channel = channel
        self._loop = loop
        self._order_id = 0
        self._pipes = [_open_pipe()]
        self._listen()

    def attach(self, order_id: int, is_split: bool) -> tuple[int, int]:
        """Gives the standard output and error for a process. The console keeps them open."""
        self._order_id = order_id
        if is_split and len(self._pipes) == 1:
            self._pipes.append(_open_pipe())
            self._listen()
        return self._pipes[0][1], self._pipes[is_split][1]

    def forward(self) -> int:
        return sum(self._forward_pipe(fd, is_stderr=index > 0) for index, (fd, _) in enumerate(self._pipes))

    def forward_shown(self) -> None:
        if not os.access(_SHOWN, os.R_OK):
            return
        try:
            with open(os.open(_SHOWN, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                os.unlink(_SHOWN)
                # A little past the limit, so that the host sees it passed.
                for _ in range(_MOST_SHOWN_BYTES // CHUNK_BYTES + 1):
                    if chunk := file.read(CHUNK_BYTES):
                        self._channel.send({"type": "shown", "id": self._order_id}, chunk)
        except OSError:
            return

    def _listen(self) -> None:
        for fd, _ in self._pipes:
            self._loop.watch(fd, READABLE, self._gather)

    def _gather(self, _events: int) -> None:
        for fd, _ in self._pipes:
            self._loop.forget(fd)
        self._loop.call_later(_GATHER_SECONDS, self._drain)

    def _drain(self, _events: int = 0) -> None:
        is_flooding = self.forward() >= CHUNK_BYTES // 2
        for fd, _ in self._pipes:
            self._loop.watch(fd, READABLE, self._drain if is_flooding else self._gather)

    def _forward_pipe(self, fd: int, is_stderr: bool) -> int:
        """Takes all that the pipe holds: a process can make it larger than a chunk, up to 1 MiB."""
        total = 0
        while total < 16 * CHUNK_BYTES:
            try:
                chunk = os.read(fd, CHUNK_BYTES)
            except BlockingIOError:
                break
            self._channel.send({"type": "output", "id": self._order_id, "is_stderr": is_stderr}, chunk)
            total += len(chunk)
            if len(chunk) < CHUNK_BYTES:
                break
        return total


def _open_pipe() -> tuple[int, int]:
    read_fd, write_fd = os.pipe()
    os.set_blocking(read_fd, False)
    return read_fd, write_fd
