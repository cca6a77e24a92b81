"""The supervisor's side of runners: processes that are forked first and told afterwards what to become."""

from __future__ import annotations

import _socket
import os
import select
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from . import linux
from .confinement import drop_capabilities
from .event_loop import READABLE, EventLoop
from .handover import receive_with_fds, send_with_fds
from .preload import Preloaded
from .runner import become_runner
from .usage import Usage

if TYPE_CHECKING:
    from .template import RunnerRequest


class Runner(NamedTuple):
    pid: int
    orders_fd: int


class RunnerSource(NamedTuple):
    """What the supervisor itself holds, and how it reaches a template that holds more, if there is one."""

    preloaded: Preloaded
    template_fd: int | None
    request: RunnerRequest
    namespace_fds: list[int]


class Runners:
    def __init__(self, source: RunnerSource, loop: EventLoop, usage: Usage, on_listener: Callable[[int], None]) -> None:
        self.on_exit: Callable[[int, int, int], None] = lambda _pid, _status, _peak_bytes: None
        self._source = source
        self._loop = loop
        self._usage = usage
        self._on_listener = on_listener
        # By process id, for the runners that are the template's children.
        self._end_fds: dict[int, int] = {}
        self._waiting: Runner | None = self._from_template() or self._fork()

    @property
    def has_template(self) -> bool:
        return self._source.template_fd is not None

    def take(self, wants_libraries: bool) -> Runner:
        if self.has_template and not wants_libraries:
            return self._fork()
        waiting, self._waiting = self._waiting, None
        return waiting or self._from_template() or self._fork()

    def reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.wait4(-1, os.WNOHANG))[0]:
                pid, status, usage = ended
                self._note_exit(pid, os.waitstatus_to_exitcode(status), usage.ru_maxrss * 1024)

    def kill(self, pid: int) -> None:
        """Returns when the process is gone."""
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        if pid not in self._end_fds:
            os.waitpid(pid, 0)
        while pid in self._end_fds:
            select.select([self._end_fds[pid]], [], [])
            self._take_end(pid)

    def _fork(self) -> Runner:
        ours, theirs = _socket_pair()
        try:
            if (pid := os.fork()) == 0:
                drop_capabilities()
                # As a template has, whose runners halve it again.
                linux.divide_open_files(2)
                become_runner(theirs, self._source.preloaded)
        except OSError:
            os.close(ours)
            raise
        finally:
            os.close(theirs)
        return Runner(pid, ours)

    def _from_template(self) -> Runner | None:
        """Gives nothing if the template has gone. Scripts then import their libraries themselves."""
        if self._source.template_fd is None:
            return None
        (orders_fd, runner_fd), (end_fd, reporting_fd) = _socket_pair(), _socket_pair()
        with suppress(OSError):
            fds = (runner_fd, reporting_fd, *self._source.namespace_fds)
            send_with_fds(self._source.template_fd, self._source.request, fds)
        os.close(runner_fd)
        os.close(reporting_fd)
        try:
            pid, listener_fds = receive_with_fds(orders_fd)
        except (OSError, EOFError):
            os.close(orders_fd)
            os.close(end_fd)
            return None
        for fd in listener_fds:
            self._on_listener(fd)
        self._await_end(pid, end_fd)
        return Runner(pid, orders_fd)

    def _await_end(self, pid: int, fd: int) -> None:
        self._end_fds[pid] = fd
        self._loop.watch(fd, READABLE, lambda _: self._take_end(pid))

    def _take_end(self, pid: int) -> None:
        fd = self._end_fds.pop(pid)
        self._loop.forget(fd)
        status, cpu_seconds, peak_bytes = -signal.SIGKILL, 0.0, 0
        try:
            (status, cpu_seconds, peak_bytes), _ = receive_with_fds(fd)
        except EOFError:
            # The template has died. The runner lives on, and its end can still be seen, though not its status.
            with suppress(OSError):
                return self._await_end(pid, linux.pidfd_open(pid))
        except OSError:
            # This was the runner's own descriptor, which is no socket.
            pass
        finally:
            os.close(fd)
        self._usage.add_reaped_elsewhere(cpu_seconds)
        return self._note_exit(pid, status, peak_bytes)

    def _note_exit(self, pid: int, status: int, peak_bytes: int) -> None:
        # A host that is short of memory kills runners first, the waiting ones too.
        if self._waiting and self._waiting.pid == pid:
            os.close(self._waiting.orders_fd)
            self._waiting = None
        self.on_exit(pid, status, peak_bytes)


def _socket_pair() -> tuple[int, int]:
    first, second = _socket.socketpair()
    return first.detach(), second.detach()
