"""Tells the host of changes in a folder as they happen."""

from __future__ import annotations

import os
import struct
from typing import TYPE_CHECKING, Literal

from . import linux
from .event_loop import READABLE, EventLoop
from .wire import CHUNK_BYTES

if TYPE_CHECKING:
    from .wire import HostChannel

_EVENT = struct.Struct("iIII")
# inotify's masks. A move counts as a removal and a creation.
_CHANGES: dict[int, Literal["created", "written", "removed", "overflow"]] = {
    0x100 | 0x80: "created",
    0x2: "written",
    0x200 | 0x40: "removed",
    0x4000: "overflow",
}


class Watch:
    def __init__(self, channel: HostChannel, loop: EventLoop, order_id: int, folder: str) -> None:
        self._channel, self._loop, self._order_id = channel, loop, order_id
        self._fd = linux.inotify_init(os.O_CLOEXEC)
        try:
            linux.inotify_add_watch(self._fd, os.fsencode(folder), sum(_CHANGES))
        except OSError as error:
            os.close(self._fd)
            raise OSError(error.errno, os.strerror(error.errno or 0)) from None
        loop.watch(self._fd, READABLE, self._forward)

    def _forward(self, _events: int) -> None:
        events, at = os.read(self._fd, CHUNK_BYTES), 0
        while at < len(events):
            _, mask, _, length = _EVENT.unpack_from(events, at)
            at += _EVENT.size + length
            name = os.fsdecode(events[at - length : at].rstrip(b"\0"))
            for change in (change for bits, change in _CHANGES.items() if mask & bits):
                self._channel.send({"type": "changed", "id": self._order_id, "path": name, "change": change})

    def close(self) -> None:
        self._loop.forget(self._fd)
        os.close(self._fd)
