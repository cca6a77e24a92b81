"""Puts files into the working folder, and finds the ones that the job made or changed."""

from __future__ import annotations

import importlib
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from .mapped_files import MappedFiles
from .secret_search import holds_secret
from .wire import CHUNK_BYTES

if TYPE_CHECKING:
    from .generated import Answer, EntryAnswer, LeftOut, Selection, WriteOrder

# File times can be as coarse as a clock tick. Dating a placed file back makes any later write show.
_BACKDATE_NS = 20_000_000

type _Entry = tuple[str, os.stat_result]
type _Limit = Literal["files", "file_bytes", "total_bytes", "path_length", "secret"]
type _LeftOut = dict[_Limit, list[str]]


class WorkingFolder:
    """The process's current directory."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._mapped = MappedFiles(path)
        # The mark that changes are measured from: each entry as it was written, or last collected.
        self._placed: dict[str, tuple[int, ...]] = {}

    def write(self, order: WriteOrder, content: bytes) -> None:
        """An entry that is not itself a change is left out of the changes until a process changes it."""
        path, kind = order["path"], order["kind"]
        if kind != "more":
            if kind != "removed" and (folder := os.path.dirname(path)) and not os.access(folder, os.F_OK):
                os.makedirs(folder)
            _make_way(path, kind, order["executable"])
        if kind == "removed":
            if not order["is_change"]:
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
        if order["is_change"]:
            self._placed[path] = ()
        elif not path.startswith("/"):
            moment = time.time_ns() - _BACKDATE_NS
            os.utime(path, ns=(moment, moment), follow_symlinks=False)
            self._placed[path] = _version(os.lstat(path))

    def collect(self, number: int, wanted: Selection) -> Iterator[tuple[Answer, bytes]]:
        """Files past a limit are named but not sent. The host checks the limits again."""
        sent_files = sent_bytes = 0
        left_out: _LeftOut = {}
        what, secrets = wanted["what"], wanted["secrets"]
        wants_only_files = what in ("file", "changed_files")
        mapped = self._mapped.changed() if what == "changes" and self._placed else set()
        for path in list(self._placed) if wanted["names_removals"] else ():
            if not path.startswith("/") and _is_gone(path, as_file=wants_only_files):
                del self._placed[path]
                yield describe_entry(number, path, None), b""
        for path, status in _entry_at(wanted["path"]) if what == "file" else self._entries(left_out):
            is_file = stat.S_ISREG(status.st_mode)
            is_unchanged = self._placed.get(path) == _version(status) and path not in mapped
            if (wants_only_files and not is_file) or (is_unchanged and what in ("changed_files", "changes")):
                continue
            if is_file and not status.st_mode & stat.S_IRUSR:
                os.chmod(path, 0o600)
            if status.st_size > wanted["max_file_bytes"]:
                left_out.setdefault("file_bytes", []).append(path)
            elif sent_files == wanted["max_files"]:
                left_out.setdefault("files", []).append(path)
            elif sent_bytes + status.st_size > wanted["max_total_bytes"]:
                left_out.setdefault("total_bytes", []).append(path)
            elif secrets and (any(it in path for it in secrets) or (is_file and holds_secret(path, secrets))):
                left_out.setdefault("secret", []).append(path)
            else:
                # A process that is still running may have removed it.
                with suppress(FileNotFoundError):
                    yield from _frames_of(number, path, status)
                if what == "changes":
                    self._placed[path] = _version(status)
                sent_files += 1
                sent_bytes += status.st_size if is_file else 0
        summary: list[LeftOut] = [
            {"limit": it, "count": len(paths), "first": paths[0]} for it, paths in left_out.items()
        ]
        yield {"type": "collected", "id": number, "left_out": summary}, b""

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
                    # A process may have made it unreadable.
                    if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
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


def describe_entry(number: int, path: str, status: os.stat_result | None, target: str = "") -> EntryAnswer:
    mode, size = (status.st_mode, status.st_size) if status else (0, 0)
    kind: Literal["file", "folder", "link", "removed"]
    kind = "removed" if not status else "folder" if stat.S_ISDIR(mode) else "link" if stat.S_ISLNK(mode) else "file"
    executable = kind == "file" and bool(mode & stat.S_IXUSR)
    return {
        "type": "entry",
        "id": number,
        "path": path,
        "kind": kind,
        "target": target,
        "executable": executable,
        "bytes": size,
    }


def _frames_of(number: int, path: str, status: os.stat_result) -> Iterator[tuple[Answer, bytes]]:
    if stat.S_ISDIR(status.st_mode):
        yield describe_entry(number, path, status), b""
    elif stat.S_ISLNK(status.st_mode):
        yield describe_entry(number, path, status, os.readlink(path)), b""
    elif stat.S_ISREG(status.st_mode):
        fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            yield describe_entry(number, path, status), b""
            remaining = status.st_size
            while chunk := os.read(fd, min(remaining, 4 * CHUNK_BYTES)):
                remaining -= len(chunk)
                yield {"type": "content", "id": number}, chunk
        finally:
            os.close(fd)
