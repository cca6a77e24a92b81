"""Which system calls are refused. A deny list, because a tight allow list breaks numpy and pandas."""

import ctypes
import errno
import os
import sys
from collections.abc import Iterable

from . import linux

# Refused for the template, where libraries are imported, and so for every job too.
_NEVER_NEEDED = """
    unshare setns umount umount2 pivot_root chroot open_tree move_mount fsopen fsconfig fsmount fspick mount_setattr
    ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp
    bpf perf_event_open userfaultfd add_key request_key keyctl fanotify_init
    open_by_handle_at name_to_handle_at quotactl quotactl_fd syslog acct swapon swapoff reboot
    kexec_load kexec_file_load init_module finit_module delete_module iopl ioperm modify_ldt uselib
"""
# Programs fall back to older calls when these seem absent. A filter cannot read clone3's flags.
_REPORTED_ABSENT = "clone3 io_uring_setup io_uring_enter io_uring_register"
# They hold memory that belongs to no process or folder, which only a cgroup can count.
_HIDE_MEMORY = "memfd_create memfd_secret shmget msgget semget mq_open"
# AF_UNIX, AF_INET, AF_INET6 and AF_NETLINK. Others, such as AF_VSOCK, ignore the network namespace.
_SOCKET_FAMILIES = (1, 2, 10, 16)
_NAMESPACE_FLAGS = (
    os.CLONE_NEWUSER,
    os.CLONE_NEWNS,
    os.CLONE_NEWPID,
    os.CLONE_NEWNET,
    os.CLONE_NEWIPC,
    os.CLONE_NEWUTS,
    0x02000000,  # CLONE_NEWCGROUP, which this build of Python does not name
)

_ALLOW = 0x7FFF0000
_FAIL_WITH = 0x00050000
_REPORT = 0x7FC00000
_NOT_EQUAL, _GREATER, _MASKED_EQUAL = 1, 6, 7
_FILTER_MODE = 1
WITH_LISTENER = 8
# As a fourth argument, lets `connect` pass unreported. It is no secret: a sandbox has no route.
UNREPORTED = 0x746F6F6C79617264
_INSTRUCTION_BYTES = 8

_library = ctypes.CDLL(f"{sys.prefix}/lib/libseccomp.so.2")
_library.seccomp_init.restype = ctypes.c_void_p


class _Comparison(ctypes.Structure):
    _fields_ = (("argument", ctypes.c_uint), ("how", ctypes.c_int), ("a", ctypes.c_uint64), ("b", ctypes.c_uint64))


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


type _Rule = tuple[str, int, _Comparison | None]


def call_number(name: str) -> int:
    number: int = _library.seccomp_syscall_resolve_name(name.encode())
    return number


_SECCOMP = call_number("seccomp")


class Filter:
    """Compiled once; installing it is then one system call. Calls made for another architecture kill the caller."""

    def __init__(self, rules: Iterable[_Rule]) -> None:
        context = ctypes.c_void_p(_library.seccomp_init(_ALLOW))
        for name, action, comparison in rules:
            comparisons = (1, ctypes.byref(comparison)) if comparison else (0, None)
            if _library.seccomp_rule_add_array(context, action, call_number(name), *comparisons) != 0:
                raise OSError(f"libseccomp cannot refuse {name}")
        with open(os.open("/tmp", os.O_TMPFILE | os.O_RDWR), "rb") as exported:
            _library.seccomp_export_bpf(context, exported.fileno())
            exported.seek(0)
            instructions = exported.read()
        _library.seccomp_release(context)
        self._program = _Program(len(instructions) // _INSTRUCTION_BYTES, instructions)

    def install(self, flags: int = 0) -> int:
        return linux.syscall(_SECCOMP, _FILTER_MODE, flags, ctypes.addressof(self._program), 0, 0)


def template_filter(has_cgroup: bool) -> Filter:
    absent = _REPORTED_ABSENT if has_cgroup else f"{_REPORTED_ABSENT} {_HIDE_MEMORY}"
    last_family = max(_SOCKET_FAMILIES)
    families = [_Comparison(0, _MASKED_EQUAL, 0xFFFFFFFF, n) for n in range(last_family) if n not in _SOCKET_FAMILIES]
    families.append(_Comparison(0, _GREATER, last_family, 0))
    return Filter(
        [
            *((name, _FAIL_WITH | errno.EPERM, None) for name in _NEVER_NEEDED.split()),
            *((name, _FAIL_WITH | errno.ENOSYS, None) for name in absent.split()),
            *(
                (name, _FAIL_WITH | errno.EAFNOSUPPORT, family)
                for name in ("socket", "socketpair")
                for family in families
            ),
        ]
    )


def job_filter(reports_connections: bool) -> Filter:
    """Takes away what the template needs to make sandboxes."""
    refuse = _FAIL_WITH | errno.EPERM
    namespaces = (("clone", refuse, _Comparison(0, _MASKED_EQUAL, flag, flag)) for flag in _NAMESPACE_FLAGS)
    reports = [("connect", _REPORT, _Comparison(3, _NOT_EQUAL, UNREPORTED, 0))] if reports_connections else []
    return Filter([("mount", refuse, None), *namespaces, *reports])
