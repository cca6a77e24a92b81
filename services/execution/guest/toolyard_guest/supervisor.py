"""Process 1 of a sandbox. It owns the job's pipes and carries out the executor's orders, in the order given."""

import os
import select
import signal
from contextlib import suppress
from typing import NoReturn

from . import linux
from .block_output import BlockOutput
from .handover import FINISHED_SIGNAL, Ending
from .hot_pages import fault_in, touched_pages
from .preload import Preloaded
from .runner import Runner
from .tunnels import Tunnels
from .wire import CHUNK_BYTES, Channel, Message
from .working_folder import WorkingFolder

# Waiting this long before reading turns many small writes into one frame.
_GATHER_OUTPUT_SECONDS = 0.002
_EVERYONE = -1


class Supervisor:
    def __init__(
        self, channel: Channel, tunnels: Tunnels, signals_fd: int, policy: Message, preloaded: Preloaded
    ) -> None:
        self._channel = channel
        self._tunnels = tunnels
        self._signals_fd = signals_fd
        self._policy = policy
        self._preloaded = preloaded
        self._folder = WorkingFolder(policy["working_folder"])
        self._output = BlockOutput(channel)
        self._has_failed_write = False
        self._is_halted = self._was_stopped = False
        self._exiting_pid: int | None = None
        self._kernel: Runner | None = None
        self._next_runner: Runner | None = Runner(self._output.runner_fds, preloaded)

    def serve(self, sandbox_id: int) -> NoReturn:
        self._channel.send({"type": "ready", "id": sandbox_id})
        self._channel.flush()
        if self._preloaded.faults_ahead:
            fault_in(self._preloaded.supervisor_pages)
        while True:
            order, body = self._channel.receive()
            match order["type"]:
                case "write":
                    self._write(order, body)
                case "run" if not self._has_failed_write:
                    self._run(order, body)
                case "collect":
                    self._halt()
                    self._has_failed_write = False
                    self._folder.send(self._channel, order["limits"])
                case "tunnel":
                    self._tunnels.obey(order, body)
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
        if self._is_halted:
            _signal(_EVERYONE, signal.SIGCONT)
            self._is_halted = False
        self._was_stopped = False
        if order.get("separates_streams"):
            self._output.separate_streams()
        self._tunnels.has_loopback_rules = order.get("network") == "loopback"
        if order.get("network") and not self._tunnels.is_available:
            self._output.note("There is no network: this host does not allow a seccomp listener.")
        try:
            pid = self._start(order, stdin)
        except OSError as error:
            self._output.note(f"The block could not start: {error.strerror}")
            ending = Ending(1, 0, 0)
        else:
            ending = self._await_ending(pid, -pid if order.get("is_in_container") else _EVERYONE)
        if order.get("network") and not self._was_stopped:
            self._linger()
        self._output.forward()
        self._output.forward_shown()
        limit = self._limit_reached() if ending.status else None
        self._channel.send({"type": "ended", **ending._asdict(), "limit": limit, "has_kernel": bool(self._kernel)})

    def _start(self, order: Message, stdin: bytes) -> int:
        runner = self._kernel if order.get("keeps_state") else None
        if not runner:
            runner = self._take_runner()
        if order.get("keeps_state"):
            self._kernel = runner
        try:
            runner.start(order, stdin)
        except BrokenPipeError:
            # It has been killed since, which waiting for it will report.
            pass
        finally:
            if runner is not self._kernel:
                runner.close()
        return runner.pid

    def _take_runner(self) -> Runner:
        waiting, self._next_runner = self._next_runner, None
        # A host that is short of memory kills runners first, the waiting ones too.
        if waiting and os.waitpid(waiting.pid, os.WNOHANG)[0]:
            waiting.close()
            waiting = None
        return waiting or Runner(self._output.runner_fds, self._preloaded)

    def _await_ending(self, pid: int, block_processes: int) -> Ending:
        """Background processes may hold the pipe for ever, so only the block's own process counts."""
        is_flooding = False
        while True:
            self._was_stopped |= self._obey_at_once(pid, block_processes)
            events = [self._signals_fd, self._channel.fd, *self._tunnels.read_fds()]
            sinks = self._tunnels.write_fds()
            readable, writable, _ = select.select(events + self._output.read_fds, sinks, [])
            if not (writable or is_flooding or readable[0] in events):
                readable, writable, _ = select.select(events, sinks, [], _GATHER_OUTPUT_SECONDS)
            if self._signals_fd in readable and (ending := self._read_signal(pid)):
                return ending
            if self._channel.fd in readable:
                self._channel.read_available()
            is_flooding = self._output.forward() >= CHUNK_BYTES // 2
            self._tunnels.pump(readable, writable)

    def _linger(self) -> None:
        """Delivers what the block has sent just before its end. That counts towards its time."""
        self._halt()
        while not self._obey_at_once(0, 0):
            events = [self._channel.fd, *self._tunnels.read_fds()]
            readable, _, _ = select.select(events, [], [], None if self._tunnels.is_sending() else 0)
            if not readable:
                return
            if self._channel.fd in readable:
                self._channel.read_available()
            self._tunnels.pump(readable, [])

    def _halt(self) -> None:
        """The job's processes stay halted until the next block, if there is one, and die with the sandbox."""
        _signal(_EVERYONE, signal.SIGSTOP)
        self._is_halted = True

    def _obey_at_once(self, pid: int, block_processes: int) -> bool:
        """Takes the orders that cannot wait, and says if one was to stop. A pid of 0 is no block."""
        has_stopped = False
        received = self._channel.received
        for _ in range(len(received)):
            order, body = frame = received.popleft()
            has_stopped |= order["type"] == "stop"
            if order["type"] == "tunnel":
                self._tunnels.obey(order, body)
            elif order["type"] != "stop":
                received.append(frame)
            elif order["how"] == "everything":
                _signal(_EVERYONE, signal.SIGKILL)
            elif pid:
                is_gentle = order["how"] == "interrupt" and self._kernel and self._kernel.pid == pid
                # A runner that has only just started may not lead its group yet.
                number = signal.SIGINT if is_gentle else signal.SIGKILL
                if not _signal(block_processes, number):
                    _signal(pid, number)
        self._channel.flush()
        return has_stopped

    def _read_signal(self, pid: int) -> Ending | None:
        number, sender, value = linux.read_signal(self._signals_fd)
        if number == FINISHED_SIGNAL and sender == pid and value:
            if not (self._kernel and self._kernel.pid == pid):
                self._exiting_pid = pid
            return Ending.reported(value)
        ending = None
        with suppress(ChildProcessError):
            while (ended := os.wait4(-1, os.WNOHANG))[0]:
                ended_pid, status, usage = ended
                if self._kernel and self._kernel.pid == ended_pid:
                    self._kernel.close()
                    self._kernel = None
                if ended_pid == pid:
                    ending = Ending.measured(os.waitstatus_to_exitcode(status), usage)
        return ending

    def _limit_reached(self) -> str | None:
        """The job gets an ordinary error at these limits, so they are looked for only after a failure."""
        folders = (self._policy["working_folder"], "/tmp", "/dev/shm")
        if any(space.f_bavail == 0 or space.f_favail == 0 for space in map(os.statvfs, folders)):
            return "disk"
        # The block's own process has just given its place back.
        if sum(name.isdigit() for name in os.listdir("/proc")) >= self._policy["processes"] - 1:
            return "processes"
        return None


def _signal(target: int, number: int) -> bool:
    try:
        os.kill(target, number)
    except ProcessLookupError:
        return False
    return True
