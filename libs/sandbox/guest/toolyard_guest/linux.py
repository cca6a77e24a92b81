"""System calls that Python's library lacks."""

import ctypes
import os
import resource
import struct
from collections.abc import Callable, Iterable

# PyDLL keeps the interpreter's lock during a call, which a raw clone needs.
_libc = ctypes.PyDLL(None, use_errno=True)

PR_SET_DUMPABLE = 4
PR_SET_NAME = 15

_PIDFD_OPEN, _CLOSE_RANGE = 434, 436
_SIGNAL_RECORD = struct.Struct("I8xI32xQ72x")


def _bind(name: str, *argument_types: type) -> Callable[..., int]:
    function = _libc[name]
    function.argtypes = argument_types

    def checked(*arguments: object) -> int:
        result: int = function(*arguments)
        if result == -1:
            number = ctypes.get_errno()
            raise OSError(number, f"{name}{arguments}: {os.strerror(number)}")
        return result

    return checked


_text, _int, _word, _pointer = ctypes.c_char_p, ctypes.c_int, ctypes.c_ulong, ctypes.c_void_p

syscall = _bind("syscall", _word, _word, _word, _word, _word, _word)
mount = _bind("mount", _text, _text, _text, _word, _text)
prctl = _bind("prctl", _int, _pointer, _pointer, _word, _word)
capset = _bind("capset", _text, _text)
ioctl = _bind("ioctl", _int, _word, _text)
sigqueue = _bind("sigqueue", _int, _int, _word)
inotify_init = _bind("inotify_init1", _int)
inotify_add_watch = _bind("inotify_add_watch", _int, _text, _int)
_signalfd = _bind("signalfd", _int, _text, _int)
malloc_trim = _libc["malloc_trim"]
pause = _libc["pause"]
flush_c_streams = _libc["fflush"]
madvise_unchecked = _libc["madvise"]
madvise_unchecked.argtypes = (_word, _word, _int)


def divide_open_files(divisor: int) -> None:
    """Lowers the limit on open files for good."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1] // divisor
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))


def close_range(first_fd: int, end_fd: int = 1 << 32) -> None:
    """In this build of Python, os.closerange makes one call for each number."""
    syscall(_CLOSE_RANGE, first_fd, end_fd - 1, 0, 0, 0)


def pidfd_open(pid: int) -> int:
    """A descriptor that becomes readable when the process ends."""
    return syscall(_PIDFD_OPEN, pid, 0, 0, 0, 0)


def open_signal_queue(signals: Iterable[int]) -> int:
    """A descriptor that reads these signals, which the caller has blocked."""
    mask = sum(1 << (number - 1) for number in signals)
    return _signalfd(-1, mask.to_bytes(128, "little"), os.O_CLOEXEC)


def read_signal(fd: int) -> tuple[int, int, int]:
    """The next signal's number, its sender, and the value sent with it."""
    return _SIGNAL_RECORD.unpack(os.read(fd, _SIGNAL_RECORD.size))


def write_setting(path: str, value: bytes) -> None:
    fd = os.open(path, os.O_WRONLY)
    try:
        os.write(fd, value)
    finally:
        os.close(fd)
