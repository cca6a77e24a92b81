"""Carries out the orders about files, a part at a time, so that a large transfer holds up no process."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from .event_loop import EventLoop
from .watches import Watch
from .working_folder import WorkingFolder, describe_entry

if TYPE_CHECKING:
    from .generated import Answer, CollectOrder, ListOrder, WatchOrder, WriteOrder
    from .wire import HostChannel

# The host's files.ts holds the guest to these two.
_PART_BYTES = 1 << 20
_FRAME_BYTES = 1 << 10

type _Frames = Iterator[tuple[Answer, bytes]]


class FileOrders:
    def __init__(self, channel: HostChannel, loop: EventLoop, working_folder: str) -> None:
        self.failed_uploads: set[int] = set()
        self._channel = channel
        self._loop = loop
        self._folder = WorkingFolder(working_folder)
        self._paused: dict[int, _Frames] = {}
        self._watches: dict[int, Watch] = {}

    def write(self, order: WriteOrder, content: bytes) -> None:
        if order["id"] in self.failed_uploads:
            return
        try:
            self._folder.write(order, content)
        except (OSError, ValueError) as error:
            self.failed_uploads.add(order["id"])
            self._fail(order["id"], error, order["path"])

    def end_upload(self, number: int) -> None:
        self.failed_uploads.discard(number)
        self._channel.send({"type": "done", "id": number})

    def collect(self, order: CollectOrder) -> None:
        self._send_part(order["id"], self._folder.collect(order["id"], order["selection"]))

    def list(self, order: ListOrder) -> None:
        self._send_part(order["id"], _listing(order["id"], order["path"]))

    def watch(self, order: WatchOrder) -> None:
        try:
            self._watches[order["id"]] = Watch(self._channel, self._loop, order["id"], order["path"])
        except (OSError, ValueError) as error:
            self._fail(order["id"], error, order["path"])
        else:
            self._channel.send({"type": "done", "id": order["id"]})

    def resume(self, number: int) -> None:
        if frames := self._paused.pop(number, None):
            self._send_part(number, frames)

    def cancel(self, number: int) -> None:
        self._paused.pop(number, None)
        if watch := self._watches.pop(number, None):
            watch.close()

    def _send_part(self, number: int, frames: _Frames) -> None:
        sent_bytes = 0
        try:
            for answer, body in frames:
                self._channel.send(answer, body)
                sent_bytes += _FRAME_BYTES + len(body)
                if sent_bytes >= _PART_BYTES and answer["type"] != "collected":
                    self._paused[number] = frames
                    self._channel.send({"type": "paused", "id": number})
                    return
        except (OSError, ValueError) as error:
            self._fail(number, error, getattr(error, "filename", None) or "")

    def _fail(self, number: int, error: Exception, path: str) -> None:
        reason = getattr(error, "strerror", None) or str(error)[:200]
        self._channel.send({"type": "failed", "id": number, "reason": reason, "path": path[:4096]})


def _listing(number: int, folder: str) -> _Frames:
    for name in sorted(os.listdir(folder)):
        with suppress(FileNotFoundError):
            status = os.lstat(path := os.path.join(folder, name))
            yield describe_entry(number, name, status, os.readlink(path) if stat.S_ISLNK(status.st_mode) else ""), b""
    yield {"type": "collected", "id": number, "left_out": []}, b""
