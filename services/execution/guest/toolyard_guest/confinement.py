"""Turns a fork of the template into a sandbox of its own."""

import _socket
import os
import resource
import signal
import struct

from . import linux, seccomp
from .own_packages import OWN_PACKAGES
from .wire import Message

_NAMESPACES = os.CLONE_NEWUSER | os.CLONE_NEWPID | os.CLONE_NEWNS | os.CLONE_NEWIPC | os.CLONE_NEWNET
_NO_SETUID, _NO_DEVICES, _NO_PROGRAMS, _BIND = 2, 4, 8, 4096
_SET_INTERFACE_FLAGS = 0x8914
_LOOPBACK_UP = struct.pack("16sH22x", b"lo", 1)
_CAPABILITY_HEADER = struct.pack("Ii", 0x20080522, 0)
_NO_CAPABILITIES = bytes(24)


class Confinement:
    """Everything that can be is worked out once in the template, since each spare would pay for it again."""

    def __init__(self, policy: Message) -> None:
        self._clone = seccomp.call_number("clone")
        self._filter = seccomp.job_filter(reports_connections=False)
        self._reporting_filter = seccomp.job_filter(reports_connections=True)
        self._identity = [
            ("/proc/self/setgroups", b"deny"),
            ("/proc/self/uid_map", b"%d %d 1" % (os.getuid(), os.getuid())),
            ("/proc/self/gid_map", b"%d %d 1" % (os.getgid(), os.getgid())),
        ]
        folder = f"size={policy['folder_bytes']},nr_inodes={policy['folder_entries']}".encode()
        self._working_folder: bytes = policy["working_folder"].encode()
        self._mounts = [
            (b"tmpfs", self._working_folder, _NO_SETUID | _NO_DEVICES, folder + b",mode=755"),
            # This one also hides what is under the template's /tmp: the executor's socket, cgroups and environments.
            (b"tmpfs", b"/tmp", _NO_SETUID | _NO_DEVICES, folder),
            (b"tmpfs", b"/dev/shm", _NO_SETUID | _NO_DEVICES, folder),
            (b"devpts", b"/dev/pts", _NO_SETUID | _NO_PROGRAMS, b"ptmxmode=666,max=16"),
            (b"proc", b"/proc", _NO_SETUID | _NO_DEVICES | _NO_PROGRAMS, b""),
        ]
        self._process_limit: int = policy["processes"]

    def fork(self) -> int:
        """Like os.fork, but the child is process 1 of new namespaces. It skips at-fork handlers."""
        return linux.syscall(self._clone, _NAMESPACES | signal.SIGCHLD, 0, 0, 0, 0)

    def enter(self, sandbox_id: int, cgroup_file: str | None, own_packages: str | None) -> int | None:
        """Runs in the child of `fork`. Returns the descriptor that reports calls of `connect`, if there can be one."""
        if cgroup_file:
            linux.write_setting(cgroup_file, b"0")
        # A signal to a process group crosses namespaces, so no two jobs may share one.
        os.setsid()
        # The executor's memory watchdog finds the sandbox by this name.
        linux.prctl(linux.PR_SET_NAME, b"sandbox-%d" % sandbox_id, None, 0, 0)
        for path, value in self._identity:
            linux.write_setting(path, value)
        if own_packages:
            # It is read-only, as the mount that it comes from is.
            linux.mount(own_packages.encode(), OWN_PACKAGES.encode(), None, _BIND, None)
        for kind, target, flags, options in self._mounts:
            linux.mount(kind, target, kind, flags, options)
        os.chdir(self._working_folder)

        probe = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM)
        linux.ioctl(probe.fileno(), _SET_INTERFACE_FLAGS, _LOOPBACK_UP)
        probe.close()

        # Set before the user namespace existed, this limit would be shared by all jobs.
        resource.setrlimit(resource.RLIMIT_NPROC, (self._process_limit, self._process_limit))
        # bubblewrap has set no_new_privs, so no program can bring a capability back.
        linux.capset(_CAPABILITY_HEADER, _NO_CAPABILITIES)
        try:
            connections_fd = self._reporting_filter.install(seccomp.WITH_LISTENER)
        except OSError:
            # A process can have one listener, and some hosts have taken it. Jobs then have no network at all.
            connections_fd = None
            self._filter.install()
        # Keeps the job out of this process's memory and descriptors.
        linux.prctl(linux.PR_SET_DUMPABLE, 0, None, 0, 0)
        return connections_fd


def limit_template(policy: Message) -> None:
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
    seccomp.template_filter(policy["has_cgroup"]).install()
