"""Waits for descriptors and deadlines. asyncio would make every template, and so every fork, larger."""

import select
import time
from collections.abc import Callable

READABLE, WRITABLE = select.POLLIN, select.POLLOUT


class EventLoop:
    def __init__(self) -> None:
        self._poll = select.poll()
        self._handlers: dict[int, Callable[[int], object]] = {}
        self._deadlines: dict[Callable[[], object], float] = {}

    def watch(self, fd: int, events: int, handler: Callable[[int], object]) -> None:
        """Replaces what was asked for this descriptor. The handler gets the events, which may include a hang-up."""
        if events:
            self._poll.register(fd, events)
            self._handlers[fd] = handler
        else:
            self.forget(fd)

    def forget(self, fd: int) -> None:
        if self._handlers.pop(fd, None):
            self._poll.unregister(fd)

    def call_later(self, seconds: float, callback: Callable[[], object]) -> None:
        self._deadlines.setdefault(callback, time.monotonic() + seconds)

    def run_once(self) -> None:
        timeout_ms = max(min(self._deadlines.values()) - time.monotonic(), 0) * 1000 if self._deadlines else None
        for fd, events in self._poll.poll(timeout_ms):
            if handler := self._handlers.get(fd):
                handler(events)
        for callback, deadline in list(self._deadlines.items()):
            if deadline <= time.monotonic():
                del self._deadlines[callback]
                callback()
