"""Makes a sandbox around a fork of the launcher, and moves a template's forks into it."""

from __future__ import annotations

import _socket
import os
import resource
import signal
import struct
from typing import TYPE_CHECKING

from . import linux, seccomp
from .own_packages import OWN_PACKAGES

if TYPE_CHECKING:
    from .generated import Policy

_NAMESPACES = os.CLONE_NEWUSER | os.CLONE_NEWPID | os.CLONE_NEWNS | os.CLONE_NEWIPC | os.CLONE_NEWNET
_BIND = 4096
_SET_INTERFACE_FLAGS = 0x8914
_LOOPBACK_UP = struct.pack("16sH22x", b"lo", 1)
_CAPABILITY_HEADER = struct.pack("Ii", 0x20080522, 0)
_CAP_SYS_PTRACE, _CAP_SYS_ADMIN = 1 << 19, 1 << 21


class Confinement:
    """Everything that can be is worked out once in the launcher, since each spare would pay for it again."""

    def __init__(self, policy: Policy) -> None:
        self._clone = seccomp.call_number("clone")
        self._filter = seccomp.sandbox_filter(policy, reports_connections=False)
        self._reporting_filter = seccomp.sandbox_filter(policy, reports_connections=True)
        self._identity = [
            ("/proc/self/setgroups", b"deny"),
            ("/proc/self/uid_map", b"%d %d 1" % (os.getuid(), os.getuid())),
            ("/proc/self/gid_map", b"%d %d 1" % (os.getgid(), os.getgid())),
        ]
        self._working_folder = policy["working_folder"].encode()
        self._mounts = [
            (it["kind"].encode(), it["target"].encode(), it["flags"], it["options"].encode())
            for it in policy["private_mounts"]
        ]
        self._process_limit = policy["processes"]

    def allow_joining(self) -> None:
        """Gives this process the one capability that `fork_into` takes, in a user namespace that owns nothing yet."""
        os.unshare(os.CLONE_NEWUSER)
        self._map_identity()
        _keep_capabilities(_CAP_SYS_ADMIN)

    def fork(self) -> int:
        """Like os.fork, but the child is process 1 of new namespaces. It skips at-fork handlers."""
        return linux.syscall(self._clone, _NAMESPACES | signal.SIGCHLD, 0, 0, 0, 0)

    def enter(self, sandbox_id: int, cgroup_file: str | None, own_packages: str | None) -> int | None:
        """Runs in the child of `fork`. Returns the descriptor that reports calls of `connect`, if there can be one."""
        self._leave_parent(cgroup_file)
        # The host's memory watchdog finds the sandbox by this name.
        linux.prctl(linux.PR_SET_NAME, b"sandbox-%d" % sandbox_id, None, 0, 0)
        self._map_identity()
        if own_packages:
            # It is read-only, as the mount that it comes from is.
            linux.mount(own_packages.encode(), OWN_PACKAGES.encode(), None, _BIND, None)
        for kind, target, flags, options in self._mounts:
            linux.mount(kind, target, kind, flags, options)
        probe = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM)
        linux.ioctl(probe.fileno(), _SET_INTERFACE_FLAGS, _LOOPBACK_UP)
        probe.close()
        # Keeps the sandbox's other processes out of this one's memory and descriptors.
        linux.prctl(linux.PR_SET_DUMPABLE, 0, None, 0, 0)
        # A supervisor reads the addresses that they connect to. Under Yama it could otherwise do so only for its own.
        return self._restrict(_CAP_SYS_PTRACE)

    def fork_into(self, namespace_fds: list[int]) -> int:
        """Like os.fork, but the child is born in the process namespace of a sandbox, which it must then `join`."""
        os.setns(namespace_fds[0], os.CLONE_NEWPID)
        return os.fork()

    def join(self, namespace_fds: list[int], cgroup_file: str | None) -> int | None:
        """Runs in the child of `fork_into`, and returns what `enter` does."""
        self._leave_parent(cgroup_file)
        for fd in namespace_fds[1:]:
            os.setns(fd)
        return self._restrict(0)

    def _leave_parent(self, cgroup_file: str | None) -> None:
        if cgroup_file:
            linux.write_setting(cgroup_file, b"0")
        # A signal to a process group crosses namespaces, so no two sandboxes may share one.
        os.setsid()

    def _map_identity(self) -> None:
        for path, value in self._identity:
            linux.write_setting(path, value)

    def _restrict(self, capabilities: int) -> int | None:
        os.chdir(self._working_folder)
        # Set outside the sandbox's user namespace, this limit would be shared by all sandboxes.
        resource.setrlimit(resource.RLIMIT_NPROC, (self._process_limit, self._process_limit))
        # bubblewrap has set no_new_privs, so no program can bring a capability back.
        _keep_capabilities(capabilities)
        try:
            return self._reporting_filter.install(seccomp.WITH_LISTENER)
        except OSError:
            # A process can have one listener, and some hosts have taken it. Sandboxes then have no network at all.
            self._filter.install()
            return None


def open_namespaces() -> list[int]:
    """This process's own, in the order that `fork_into` and `join` take them."""
    return [os.open(f"/proc/self/ns/{name}", os.O_RDONLY) for name in ("pid", "user", "mnt", "ipc", "net")]


def drop_capabilities() -> None:
    _keep_capabilities(0)


def _keep_capabilities(mask: int) -> None:
    linux.capset(_CAPABILITY_HEADER, struct.pack("II16x", mask, mask))


def limit_template(policy: Policy) -> None:
    """Applies the limits that the template and all of its forks share. Called before any library is imported."""
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NOFILE: policy["open_files"],
        resource.RLIMIT_DATA: policy["data_bytes"],
    }
    for which, value in limits.items():
        if value is not None:
            ceiling = resource.getrlimit(which)[1]
            allowed = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
            resource.setrlimit(which, (allowed, allowed))
    seccomp.template_filter(policy).install()
