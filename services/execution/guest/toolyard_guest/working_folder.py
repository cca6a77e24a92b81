"""Puts files into the working folder, and finds the ones that the job made or changed."""

import importlib
import os
import stat
import time
from collections.abc import Iterator

from .mapped_files import MappedFiles
from .secret_search import holds_secret
from .wire import CHUNK_BYTES, Channel, Message

# File times can be as coarse as a clock tick. Dating a placed file back makes any later write show.
_BACKDATE_NS = 20_000_000

type _Entry = tuple[str, os.stat_result]
type _LeftOut = dict[str, list[str]]


class WorkingFolder:
    """The process's current directory."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._mapped = MappedFiles(path)
        self._placed: dict[str, tuple[int, ...]] = {}

    def write(self, order: Message, content: bytes) -> None:
        """A file that is not `returned` is left out of the results unless the job changes it."""
        path: str = order["path"]
        kind = order.get("kind", "file")
        if not order["append"]:
            if kind != "removed" and (folder := os.path.dirname(path)) and not os.access(folder, os.F_OK):
                os.makedirs(folder)
            _make_way(path, kind, order["executable"])
        if kind == "removed":
            if not order["returned"]:
                self._placed.pop(path, None)
            return
        if kind == "folder":
            os.makedirs(path, exist_ok=True)
        elif kind == "link":
            os.symlink(order["target"], path)
        else:
            # Also if this fails, it is no longer the file that was there.
            self._placed.pop(path, None)
            _append(path, content, order["executable"])
        if order["returned"]:
            self._placed[path] = ()
        elif not path.startswith("/"):
            moment = time.time_ns() - _BACKDATE_NS
            os.utime(path, ns=(moment, moment), follow_symlinks=False)
            self._placed[path] = _version(os.lstat(path))

    def send(self, channel: Channel, wanted: Message) -> None:
        """Files past a limit are named but not sent. The executor checks the limits again.

        For results, only changed files are wanted. For another sandbox, folders, links and removals are too.
        """
        sent_files = sent_bytes = 0
        left_out: _LeftOut = {}
        is_transfer, secrets = wanted.get("transfer"), wanted.get("secrets")
        mapped = self._mapped.changed() if is_transfer == "changes" and self._placed else set()
        if is_transfer == "changes" or wanted.get("removals"):
            for path in list(self._placed):
                if not path.startswith("/") and _is_gone(path, as_file=not is_transfer):
                    channel.send({"type": "file", "path": path, "kind": "removed"})
                    del self._placed[path]
        for path, status in _entry_at(wanted["only"]) if "only" in wanted else self._entries(left_out):
            is_file = stat.S_ISREG(status.st_mode)
            is_unchanged = self._placed.get(path) == _version(status) and path not in mapped
            if not (is_file or is_transfer) or (is_transfer != "all" and is_unchanged):
                continue
            if is_file and not status.st_mode & stat.S_IRUSR:
                os.chmod(path, 0o600)
            if status.st_size > wanted["file_bytes"]:
                left_out.setdefault("file_bytes", []).append(path)
            elif sent_files == wanted["files"]:
                left_out.setdefault("files", []).append(path)
            elif sent_bytes + status.st_size > wanted["total_bytes"]:
                left_out.setdefault("total_bytes", []).append(path)
            elif secrets and (any(it in path for it in secrets) or (is_file and holds_secret(path, secrets))):
                left_out.setdefault("secret", []).append(path)
            else:
                _send_entry(channel, path, status)
                if is_transfer == "changes":
                    # A container is asked again after each job.
                    self._placed[path] = _version(status)
                sent_files += 1
                sent_bytes += status.st_size if is_file else 0
        summary = [{"limit": limit, "count": len(paths), "first": paths[0]} for limit, paths in left_out.items()]
        channel.send({"type": "collected", "left_out": summary})

    def _entries(self, left_out: _LeftOut) -> Iterator[_Entry]:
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
                if stat.S_ISDIR(status.st_mode):
                    if name == "__pycache__":
                        continue
                    # The job may have made it unreadable.
                    os.chmod(path, 0o700)
                    subfolders.append(path + "/")
                yield path, status
            folders += reversed(subfolders)


def _make_way(path: str, kind: str, is_executable: bool) -> None:
    """An earlier block may have left a link or a pipe by this name."""
    if not os.access(path, os.F_OK, follow_symlinks=False):
        return
    mode = os.lstat(path).st_mode
    if stat.S_ISREG(mode) and kind == "file":
        # In place, since a container's Python may hold it open.
        os.chmod(path, 0o755 if is_executable else 0o644)
        os.truncate(path, 0)
    elif not stat.S_ISDIR(mode):
        os.unlink(path)
    elif kind == "removed":
        importlib.import_module("shutil").rmtree(path)


def _append(path: str, content: bytes, is_executable: bool) -> None:
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o755 if is_executable else 0o644)
    try:
        unwritten = memoryview(content)
        while unwritten:
            unwritten = unwritten[os.write(fd, unwritten) :]
    except OSError:
        # A part of a file must not pass for the job's own change to it.
        os.unlink(path)
        raise
    finally:
        os.close(fd)


def _is_gone(path: str, as_file: bool) -> bool:
    return not any(not as_file or stat.S_ISREG(status.st_mode) for _, status in _entry_at(path))


def _entry_at(path: str) -> list[_Entry]:
    try:
        return [(path, os.lstat(path))]
    except OSError:
        return []


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode & stat.S_IXUSR


def _send_entry(channel: Channel, path: str, status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        channel.send({"type": "file", "path": path, "kind": "folder"})
    elif stat.S_ISLNK(status.st_mode):
        channel.send({"type": "file", "path": path, "kind": "link", "target": os.readlink(path)})
    elif stat.S_ISREG(status.st_mode):
        fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            channel.send({"type": "file", "path": path, "executable": bool(status.st_mode & stat.S_IXUSR)})
            remaining = status.st_size
            while chunk := os.read(fd, min(remaining, 4 * CHUNK_BYTES)):
                remaining -= len(chunk)
                channel.send({"type": "content"}, chunk)
        finally:
            os.close(fd)
