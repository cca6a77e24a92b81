"""Puts files into the working folder, and finds the ones that the job made or changed."""

import os
import stat
import time
from collections.abc import Iterator

from .wire import CHUNK_BYTES, Channel, Message

# File times can be as coarse as a clock tick. Dating a placed file back makes any later write show.
_BACKDATE_NS = 20_000_000


class WorkingFolder:
    """The process's current directory."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._placed: dict[str, tuple[int, int, int]] = {}

    def write(self, order: Message, content: bytes) -> None:
        """A file that is not `returned` is left out of the results unless the job changes it."""
        path: str = order["path"]
        if not order["append"]:
            if (folder := os.path.dirname(path)) and not os.access(folder, os.F_OK):
                os.makedirs(folder)
            # An earlier block may have left a link or a pipe by this name.
            if os.access(path, os.F_OK, follow_symlinks=False):
                os.unlink(path)
        fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o755 if order["executable"] else 0o644)
        try:
            unwritten = memoryview(content)
            while unwritten:
                unwritten = unwritten[os.write(fd, unwritten) :]
            if order["returned"]:
                self._placed.pop(path, None)
            else:
                moment = time.time_ns() - _BACKDATE_NS
                os.utime(fd, ns=(moment, moment))
                self._placed[path] = _version(os.fstat(fd))
        finally:
            os.close(fd)

    def send_changes(self, channel: Channel, limits: Message) -> None:
        """Files past a limit are named but not sent. The executor checks the limits again."""
        sent_files = sent_bytes = 0
        left_out: dict[str, list[str]] = {}
        only = limits.get("only")
        for path, status in _regular_file(only) if only else self._changed_files(left_out):
            if status.st_size > limits["file_bytes"]:
                left_out.setdefault("file_bytes", []).append(path)
            elif sent_files == limits["files"]:
                left_out.setdefault("files", []).append(path)
            elif sent_bytes + status.st_size > limits["total_bytes"]:
                left_out.setdefault("total_bytes", []).append(path)
            else:
                _send_file(channel, path, status)
                sent_files += 1
                sent_bytes += status.st_size
        summary = [{"limit": limit, "count": len(paths), "first": paths[0]} for limit, paths in left_out.items()]
        channel.send({"type": "collected", "left_out": summary})

    def _changed_files(self, left_out: dict[str, list[str]]) -> Iterator[tuple[str, os.stat_result]]:
        os.chmod(self._path, 0o700)
        folders = [""]
        while folders:
            folder = folders.pop()
            subfolders = []
            for name in sorted(os.listdir(folder or ".")):
                path = folder + name
                try:
                    status = os.lstat(path)
                except OSError:
                    left_out.setdefault("path_length", []).append(path[:200])
                    continue
                if stat.S_ISDIR(status.st_mode) and name != "__pycache__":
                    # The job may have made it unreadable.
                    os.chmod(path, 0o700)
                    subfolders.append(path + "/")
                elif stat.S_ISREG(status.st_mode) and self._placed.get(path) != _version(status):
                    yield path, status
            folders += reversed(subfolders)


def _regular_file(path: str) -> list[tuple[str, os.stat_result]]:
    try:
        status = os.lstat(path)
    except OSError:
        return []
    return [(path, status)] if stat.S_ISREG(status.st_mode) else []


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _send_file(channel: Channel, path: str, status: os.stat_result) -> None:
    if not status.st_mode & stat.S_IRUSR:
        os.chmod(path, 0o600)
    fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        channel.send({"type": "file", "path": path})
        remaining = status.st_size
        while chunk := os.read(fd, min(remaining, 4 * CHUNK_BYTES)):
            remaining -= len(chunk)
            channel.send({"type": "content"}, chunk)
    finally:
        os.close(fd)
