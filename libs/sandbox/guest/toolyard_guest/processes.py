"""Starts a sandbox's processes, signals them, and reports their ends."""

from __future__ import annotations

import fcntl
import os
import signal
import struct
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from . import linux
from .cold_start import minds_its_parentage
from .console import Console
from .handover import FINISHED_SIGNAL, reported_end, send_with_fds
from .runners import Runner, Runners
from .streams import Streams
from .usage import Usage, other_pids

if TYPE_CHECKING:
    from .generated import Policy, SpawnOrder, TerminalSize
    from .wire import HostChannel

EVERYONE = -1
_SET_WINDOW_SIZE = 0x5414


class _Process:
    def __init__(self, order: SpawnOrder, pid: int, cpu_ms_before: float) -> None:
        self.order, self.pid, self.cpu_ms_before = order, pid, cpu_ms_before


class Processes:
    def __init__(
        self, channel: HostChannel, policy: Policy, runners: Runners, usage: Usage, console: Console, streams: Streams
    ) -> None:
        self._usage = usage
        self.on_end: Callable[[int], None] = lambda _: None
        self._channel = channel
        self._policy = policy
        self._runners = runners
        runners.on_exit = self._note_exit
        self._console = console
        self._streams = streams
        self._running: dict[int, _Process] = {}
        self._kernels: dict[int, Runner] = {}
        self._finished_pids: set[int] = set()
        self._has_spawned = False

    def is_running(self, order_id: int | None) -> bool:
        return order_id in self._running

    def spawn(self, order: SpawnOrder, stdin: bytes) -> None:
        """Raises OSError if there is no room for the process or its streams."""
        # The ports and locks of scripts that have finished must be free before the next one starts.
        while self._finished_pids:
            self._runners.kill(self._finished_pids.pop())
        kernel = order["kernel"]
        # The descriptors that only the runner goes on using.
        lent: list[int] = []
        try:
            runner = self._kernels.get(kernel or 0) or self._runners.take(self._wants_libraries(order))
            if not kernel:
                lent.append(runner.orders_fd)
            elif kernel not in self._kernels:
                self._kernels[kernel] = runner
                self._channel.send({"type": "kernel", "id": kernel, "is_alive": True})
            fds = self._open_stdio(order, stdin, lent)
            self._running[order["id"]] = _Process(order, runner.pid, self._usage.cpu_ms() if self._has_spawned else 0)
            self._has_spawned = True
            send_with_fds(runner.orders_fd, order, fds)
        except ConnectionError:
            # The runner has been killed since, and its end is reported as any other's.
            pass
        finally:
            for fd in lent:
                os.close(fd)

    def halt(self) -> None:
        # A lone script that has finished only waits to be killed, and a signal would wake it.
        if not (self._finished_pids and self._usage.has_had_one_process()):
            send_signal(EVERYONE, signal.SIGSTOP)

    def _wants_libraries(self, order: SpawnOrder) -> bool:
        script = order["script"]
        is_warm = script is not None and order["stdio"]["kind"] == "console"
        return bool(script and is_warm and self._runners.has_template and not minds_its_parentage(script["path"]))

    def _open_stdio(self, order: SpawnOrder, stdin: bytes, lent: list[int]) -> tuple[int, ...]:
        stdio = order["stdio"]
        if stdio["kind"] == "terminal":
            master_fd, terminal_fd = os.openpty()
            lent.append(terminal_fd)
            _set_size(master_fd, stdio["size"])
            self._streams.add(stdio["stream"], "terminal", master_fd, master_fd)
            return (terminal_fd,) * 3
        if stdio["kind"] == "pipes":
            (stdin_fd, feed_fd), (output_fd, stdout_fd), (errors_fd, stderr_fd) = os.pipe(), os.pipe(), os.pipe()
            lent += stdin_fd, stdout_fd, stderr_fd
            self._streams.add(stdio["stream"], "pipes", output_fd, feed_fd)
            self._streams.add(stdio["stderr_stream"], "pipes", errors_fd, -1)
            return stdin_fd, stdout_fd, stderr_fd
        # A file needs no one to feed it, and unlike a pipe it cannot block on a script that never reads.
        stdin_fd = os.open("/tmp", os.O_TMPFILE | os.O_RDWR, 0o600)
        lent.append(stdin_fd)
        if stdin and os.pwrite(stdin_fd, stdin, 0) < len(stdin):
            os.pwrite(stdin_fd, b"\0", len(stdin))  # This raises the reason.
        return stdin_fd, *self._console.attach(order["id"], stdio["is_split"])

    def resize(self, order_id: int, size: TerminalSize) -> None:
        stdio = process.order["stdio"] if (process := self._running.get(order_id)) else None
        if stdio and stdio["kind"] == "terminal" and (fd := self._streams.fd_of(stdio["stream"])) is not None:
            _set_size(fd, size)

    def signal(self, order_id: int, number: int) -> None:
        """A process that has no group of its own shares its fate with all the others."""
        if process := self._running.get(order_id):
            group = -process.pid if process.order["has_own_group"] else EVERYONE
            # One that has only just started may not lead its group yet.
            if not send_signal(group, number):
                send_signal(process.pid, number)

    def end_kernel(self, kernel: int) -> None:
        if runner := self._kernels.get(kernel):
            send_signal(runner.pid, signal.SIGKILL)

    def read_signal(self, signals_fd: int) -> None:
        number, sender, value = linux.read_signal(signals_fd)
        if number == FINISHED_SIGNAL:
            if (process := self._with_pid(sender)) and process.order["script"] and (end := reported_end(value)):
                if not process.order["kernel"]:
                    self._finished_pids.add(sender)
                self._end(process, end[0], max(end[1], self._usage.peak_memory_bytes(sender)))
            return
        self._runners.reap()

    def _note_exit(self, pid: int, status: int, peak_bytes: int) -> None:
        self._finished_pids.discard(pid)
        for kernel, runner in list(self._kernels.items()):
            if runner.pid == pid:
                os.close(self._kernels.pop(kernel).orders_fd)
                self._channel.send({"type": "kernel", "id": kernel, "is_alive": False})
        if process := self._with_pid(pid):
            self._end(process, status, peak_bytes)

    def _with_pid(self, pid: int) -> _Process | None:
        for process in self._running.values():
            if process.pid == pid:
                return process
        return None

    def _end(self, process: _Process, status: int, peak_bytes: int) -> None:
        """Background processes may hold the console for ever, so a process's end does not wait for its output's."""
        number = process.order["id"]
        del self._running[number]
        if process.order["stdio"]["kind"] == "console":
            self._console.forward()
            self._console.forward_shown()
        cpu_ms = round(self._usage.cpu_ms() - process.cpu_ms_before, 1)
        limit = self._limit_reached() if status else None
        self._channel.send(
            {
                "type": "ended",
                "id": number,
                "status": status,
                "cpu_ms": cpu_ms,
                "peak_memory_bytes": peak_bytes,
                "limit": limit,
            }
        )
        self.on_end(number)

    def _limit_reached(self) -> Literal["disk", "processes"] | None:
        """A process gets an ordinary error at these limits, so they are looked for only after a failure."""
        folders = [mount["target"] for mount in self._policy["private_mounts"] if mount["kind"] == "tmpfs"]
        if any(space.f_bavail == 0 or space.f_favail == 0 for space in map(os.statvfs, folders)):
            return "disk"
        # The supervisor has one place, and the process has just given its own back.
        return "processes" if len(other_pids()) >= self._policy["processes"] - 2 else None


def _set_size(terminal_fd: int, size: TerminalSize) -> None:
    fcntl.ioctl(terminal_fd, _SET_WINDOW_SIZE, struct.pack("4H", size["rows"], size["columns"], 0, 0))


def send_signal(target: int, number: int) -> bool:
    try:
        os.kill(target, number)
    except ProcessLookupError:
        return False
    return True
