"""Process 1 of a sandbox. It owns the job's pipes and carries out the executor's orders, in the order given."""

import os
import select
import signal
from typing import NoReturn

from . import linux
from .hot_pages import fault_in, touched_pages
from .preload import Preloaded
from .runner import FINISHED_SIGNAL, Ending, Runner
from .wire import CHUNK_BYTES, Channel, Message
from .working_folder import WorkingFolder

# Waiting this long before reading turns many small writes into one frame.
_GATHER_OUTPUT_SECONDS = 0.002


class Supervisor:
    def __init__(self, channel: Channel, signals_fd: int, policy: Message, preloaded: Preloaded) -> None:
        self._channel = channel
        self._signals_fd = signals_fd
        self._policy = policy
        self._preloaded = preloaded
        self._folder = WorkingFolder(policy["working_folder"])
        self._has_failed_write = False
        self._exiting_pid: int | None = None
        (self._stdout_fd, stdout_fd), (self._stderr_fd, stderr_fd) = os.pipe(), os.pipe()
        self._runner_output_fds = stdout_fd, stderr_fd
        self._read_fds = [self._stdout_fd]
        for fd in (self._stdout_fd, self._stderr_fd):
            os.set_blocking(fd, False)
        self._next_runner: Runner | None = Runner(self._runner_output_fds, preloaded)

    def serve(self, sandbox_id: int) -> NoReturn:
        self._channel.send({"type": "ready", "id": sandbox_id})
        self._channel.flush()
        fault_in(self._preloaded.supervisor_pages)
        while True:
            order, body = self._channel.receive()
            match order["type"]:
                case "write":
                    self._write(order, body)
                case "run" if not self._has_failed_write:
                    self._run(order, body)
                case "collect":
                    # They die with the sandbox, after the answer has gone.
                    _signal_job(signal.SIGSTOP)
                    self._folder.send(self._channel, order["limits"])
                    if order["limits"].get("transfer") == "all":
                        _signal_job(signal.SIGCONT)
                case "list_pages":
                    self._channel.send({"type": "pages", "ranges": touched_pages()})

    def _write(self, order: Message, content: bytes) -> None:
        if self._has_failed_write:
            return
        try:
            self._folder.write(order, content)
        except OSError as error:
            self._has_failed_write = True
            self._channel.send({"type": "unwritable", "path": order["path"], "reason": error.strerror})

    def _run(self, order: Message, stdin: bytes) -> None:
        if self._exiting_pid:
            # The last block's ports and locks must be free before the next one starts.
            os.kill(self._exiting_pid, signal.SIGKILL)
            os.waitpid(self._exiting_pid, 0)
            self._exiting_pid = None
        if order.get("separates_streams"):
            self._read_fds = [self._stdout_fd, self._stderr_fd]
        try:
            runner = self._next_runner or Runner(self._runner_output_fds, self._preloaded)
            self._next_runner = None
            runner.start(order, stdin)
        except OSError as error:
            self._channel.send({"type": "output"}, f"The block could not start: {error.strerror}\n".encode())
            ending = Ending(1, 0, 0)
        else:
            ending = self._await_ending(runner.pid)
        self._forward_output()
        limit = self._limit_reached() if ending.status else None
        self._channel.send({"type": "ended", **ending._asdict(), "limit": limit})

    def _await_ending(self, pid: int) -> Ending:
        """Background processes may hold the pipe for ever, so only the block's own process counts."""
        events = [self._signals_fd, self._channel.fd]
        is_flooding = False
        while True:
            if any(order["type"] == "stop" for order, _ in self._channel.received):
                _signal_job(signal.SIGKILL)
            self._channel.flush()
            readable, _, _ = select.select(events + self._read_fds, [], [])
            if readable[0] in self._read_fds and not is_flooding:
                readable, _, _ = select.select(events, [], [], _GATHER_OUTPUT_SECONDS)
            if self._signals_fd in readable and (ending := self._read_signal(pid)):
                return ending
            if self._channel.fd in readable:
                self._channel.read_available()
            is_flooding = self._forward_output() >= CHUNK_BYTES // 2

    def _read_signal(self, pid: int) -> Ending | None:
        number, sender, value = linux.read_signal(self._signals_fd)
        if number == FINISHED_SIGNAL and sender == pid and value:
            self._exiting_pid = pid
            return Ending.unpacked(value)
        while True:
            ended_pid, status, usage = os.wait4(-1, os.WNOHANG)
            if ended_pid == 0:
                return None
            if ended_pid == pid:
                return Ending.measured(os.waitstatus_to_exitcode(status), usage)

    def _forward_output(self) -> int:
        return sum(map(self._forward_pipe, self._read_fds))

    def _forward_pipe(self, fd: int) -> int:
        """Takes all that the pipe holds: a job can make it larger than a chunk, up to 1 MiB."""
        total = 0
        while total < 16 * CHUNK_BYTES:
            try:
                chunk = os.read(fd, CHUNK_BYTES)
            except BlockingIOError:
                break
            self._channel.send({"type": "output", "is_stderr": fd == self._stderr_fd}, chunk)
            total += len(chunk)
            if len(chunk) < CHUNK_BYTES:
                break
        return total

    def _limit_reached(self) -> str | None:
        """The job gets an ordinary error at these limits, so they are looked for only after a failure."""
        folders = (self._policy["working_folder"], "/tmp", "/dev/shm")
        if any(space.f_bavail == 0 or space.f_favail == 0 for space in map(os.statvfs, folders)):
            return "disk"
        # The block's own process has just given its place back.
        if sum(name.isdigit() for name in os.listdir("/proc")) >= self._policy["processes"] - 1:
            return "processes"
        return None


def _signal_job(number: int) -> None:
    try:
        os.kill(-1, number)
    except ProcessLookupError:
        return
