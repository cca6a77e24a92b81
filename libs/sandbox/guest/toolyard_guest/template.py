"""A process that holds large libraries, and forks runners into sandboxes that the launcher has made.

A fork takes time for each page that it inherits. This way only the runner pays for the libraries, not its supervisor.
No script's data ever reaches a template.
"""

from __future__ import annotations

import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn, TypedDict

from . import linux
from .confinement import Confinement
from .event_loop import READABLE, EventLoop
from .handover import receive_with_fds, send_with_fds
from .own_packages import add_own_programs
from .preload import Preloaded, preload
from .runner import become_runner
from .settled_heap import settle_heap

RETIRE_SIGNAL = signal.SIGTERM


class RunnerRequest(TypedDict):
    """It comes with a socket for the runner's orders, one for its end, and the sandbox's namespaces."""

    cgroup_file: str | None
    has_packages_to_load: bool
    faults_ahead: bool


def serve_runners(requests_fd: int, confinement: Confinement, imports: list[str], has_own_packages: bool) -> NoReturn:
    """The launcher and all of its supervisors share the other end of the socket."""
    linux.divide_open_files(2)
    preloaded = preload(imports, has_own_packages)
    send_with_fds(requests_fd, (list(sys.modules), list(preloaded.missed_imports)))
    _Template(requests_fd, confinement, preloaded).serve()


class _Template:
    def __init__(self, requests_fd: int, confinement: Confinement, preloaded: Preloaded) -> None:
        self._requests_fd = requests_fd
        self._confinement = confinement
        self._preloaded = preloaded
        self._loop = EventLoop()
        self._is_retired = False
        # By the runner's process id. Its supervisor is not its parent, and learns of its end from here.
        self._end_fds: dict[int, int] = {}

    def serve(self) -> NoReturn:
        # A new runner can be seen from its sandbox before it is confined. This keeps that sandbox out of it.
        linux.prctl(linux.PR_SET_DUMPABLE, 0, None, 0, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGCHLD, RETIRE_SIGNAL))
        signals_fd = linux.open_signal_queue((signal.SIGCHLD, RETIRE_SIGNAL))
        self._loop.watch(signals_fd, READABLE, lambda _: self._take_signal(signals_fd))
        self._loop.watch(self._requests_fd, READABLE, lambda _: self._take_request())
        settle_heap()
        while self._end_fds or not self._is_retired:
            self._loop.run_once()
        os._exit(0)

    def _take_request(self) -> None:
        request, fds = receive_with_fds(self._requests_fd)
        if isinstance(request, list):
            # This comes once, from the launcher's dress rehearsal.
            self._preloaded.runner_pages = request
            return
        orders_fd, end_fd, *namespace_fds = fds
        try:
            if (pid := self._confinement.fork_into(namespace_fds)) == 0:
                self._become_runner(request, orders_fd, namespace_fds)
            self._end_fds[pid] = end_fd
        except OSError:
            # The sandbox has gone, or the machine is full. A supervisor that is still there forks a runner of its own.
            os.close(end_fd)
        for fd in (orders_fd, *namespace_fds):
            os.close(fd)

    def _become_runner(self, request: RunnerRequest, orders_fd: int, namespace_fds: list[int]) -> NoReturn:
        try:
            listener_fd = self._confinement.join(namespace_fds, request["cgroup_file"])
            send_with_fds(orders_fd, os.getpid(), () if listener_fd is None else (listener_fd,))
            if request["has_packages_to_load"]:
                add_own_programs()
                self._preloaded.has_packages_to_load = True
            self._preloaded.faults_ahead = request["faults_ahead"]
            become_runner(orders_fd, self._preloaded)
        finally:
            os._exit(1)

    def _take_signal(self, signals_fd: int) -> None:
        self._is_retired |= linux.read_signal(signals_fd)[0] == RETIRE_SIGNAL
        with suppress(ChildProcessError):
            while (ended := os.wait4(-1, os.WNOHANG))[0]:
                pid, status, usage = ended
                if (end_fd := self._end_fds.pop(pid, None)) is not None:
                    end = os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024
                    with suppress(OSError):
                        send_with_fds(end_fd, end)
                    os.close(end_fd)
