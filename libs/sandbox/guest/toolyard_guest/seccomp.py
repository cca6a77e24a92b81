"""Compiles the policy's lists of system calls into filters."""

from __future__ import annotations

import ctypes
import errno
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from . import linux

if TYPE_CHECKING:
    from .generated import Policy

_CLONE_FLAGS = (
    os.CLONE_NEWUSER,
    os.CLONE_NEWNS,
    os.CLONE_NEWPID,
    os.CLONE_NEWNET,
    os.CLONE_NEWIPC,
    os.CLONE_NEWUTS,
    0x02000000,  # CLONE_NEWCGROUP, which this build of Python does not name
    0x00008000,  # CLONE_PARENT, by which a runner could give a child to the template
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


def template_filter(policy: Policy) -> Filter:
    allowed = policy["socket_families"]
    families = [_Comparison(0, _MASKED_EQUAL, 0xFFFFFFFF, n) for n in range(max(allowed)) if n not in allowed]
    families.append(_Comparison(0, _GREATER, max(allowed), 0))
    return Filter(
        [
            *((name, _FAIL_WITH | errno.EPERM, None) for name in policy["refused_calls"]),
            *((name, _FAIL_WITH | errno.ENOSYS, None) for name in policy["absent_calls"]),
            *(
                (name, _FAIL_WITH | errno.EAFNOSUPPORT, family)
                for name in ("socket", "socketpair")
                for family in families
            ),
        ]
    )


def sandbox_filter(policy: Policy, reports_connections: bool) -> Filter:
    """Takes away what the template needs to make sandboxes."""
    refuse = _FAIL_WITH | errno.EPERM
    namespaces = (("clone", refuse, _Comparison(0, _MASKED_EQUAL, flag, flag)) for flag in _CLONE_FLAGS)
    reports = [("connect", _REPORT, _Comparison(3, _NOT_EQUAL, UNREPORTED, 0))] if reports_connections else []
    return Filter([*((name, refuse, None) for name in policy["template_calls"]), *namespaces, *reports])
