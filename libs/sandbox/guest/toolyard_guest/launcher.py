"""The first process in bubblewrap. It makes sandboxes, each around a fork of itself, which becomes the supervisor.

It holds no more than the standard library, so those forks are small. A template beside it holds any other libraries.
"""

from __future__ import annotations

import _socket
import os
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from . import linux, memory_layout
from .confinement import Confinement, limit_template, open_namespaces
from .dress_rehearsal import dress_rehearsal, warm_up_supervisor
from .event_loop import READABLE, EventLoop
from .handover import SUPERVISOR_SIGNALS, receive_with_fds, send_with_fds
from .hot_pages import PageRanges
from .own_packages import add_own_programs
from .preload import Preloaded, preload
from .runners import RunnerSource
from .settled_heap import settle_heap
from .supervisor import Supervisor
from .template import RETIRE_SIGNAL, serve_runners
from .usage import private_memory_bytes
from .wire import Channel

if TYPE_CHECKING:
    from .generated import ForkTemplateOrder, Policy, StartTemplateOrder, TemplateOrder, TemplateReport
    from .template import RunnerRequest
    from .wire import HostChannel

    type _Control = Channel[TemplateOrder, TemplateReport]


class _Template(NamedTuple):
    pid: int
    requests_fd: int


def serve(control_fd: int) -> NoReturn:
    control: _Control = Channel(control_fd)
    os.set_inheritable(control_fd, False)
    control.send({"type": "started", "id": 0, "knows_layout": memory_layout.IS_KNOWN})
    start, _ = control.receive()
    assert start["type"] == "start"
    imports, has_own_packages = start["imports"], start["has_own_packages"]
    needs_template = has_own_packages or any(it.partition(".")[0] not in sys.stdlib_module_names for it in imports)
    confinement = Confinement(start["policy"])
    if needs_template:
        confinement.allow_joining()
    limit_template(start["policy"])
    del sys.path[0]
    if has_own_packages:
        add_own_programs()
    preloaded = preload([] if needs_template else imports, False)
    signals_fd = _take_over_signals()
    request: RunnerRequest = {"cgroup_file": None, "has_packages_to_load": False, "faults_ahead": False}
    warm_up_supervisor(start["policy"], RunnerSource(preloaded, None, request, []), signals_fd)
    template = _start_template(control, confinement, start) if needs_template else None
    preloaded.has_packages_to_load = has_own_packages
    try:
        modules, missed = (
            receive_with_fds(template.requests_fd)[0] if template else (sys.modules, preloaded.missed_imports)
        )
    except EOFError:
        # The template has printed why it failed.
        os._exit(1)
    held_bytes = private_memory_bytes(1) + (private_memory_bytes(template.pid) if template else 0)
    control.send({"type": "preloaded", "id": 0, "modules": list(modules), "missed": list(missed), "bytes": held_bytes})
    _Launcher(control, start["policy"], confinement, preloaded, template, signals_fd).serve()


def _take_over_signals() -> int:
    """Gives a descriptor that reads them. In a fork, the same descriptor reads the fork's own."""
    # Process 1 gets no signal from inside its namespace unless it has a handler. Supervisors inherit this.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, SUPERVISOR_SIGNALS)
    return linux.open_signal_queue(SUPERVISOR_SIGNALS)


def _start_template(control: _Control, confinement: Confinement, start: StartTemplateOrder) -> _Template:
    # Settling writes to every object. Done first, it leaves pages that the two processes can go on sharing.
    settle_heap()
    ours, theirs = (end.detach() for end in _socket.socketpair())
    if (pid := os.fork()) == 0:
        os.close(control.fd)
        os.close(ours)
        # Libraries look at both as they load.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        serve_runners(theirs, confinement, start["imports"], start["has_own_packages"])
    os.close(theirs)
    return _Template(pid, ours)


class _Launcher:
    def __init__(
        self,
        control: _Control,
        policy: Policy,
        confinement: Confinement,
        preloaded: Preloaded,
        template: _Template | None,
        signals_fd: int,
    ) -> None:
        self._control = control
        self._policy = policy
        self._confinement = confinement
        self._preloaded = preloaded
        self._template = template
        self._supervisor_pages: PageRanges = []
        self._sandbox_ids: dict[int, int] = {}
        self._signals = signals_fd

    def serve(self) -> NoReturn:
        loop = EventLoop()
        loop.watch(self._signals, READABLE, lambda _: self._reap())
        loop.watch(self._control.fd, READABLE, lambda _: self._control.read_available())
        settle_heap()
        self._learn_hot_pages()
        while True:
            self._control.flush()
            loop.run_once()
            while self._control.received:
                order, _ = self._control.received.popleft()
                if order["type"] == "fork":
                    self._fork(order)
                elif order["type"] == "kill":
                    self._kill(order["id"])
                elif order["type"] == "retire" and self._template:
                    os.kill(self._template.pid, RETIRE_SIGNAL)

    def _fork(self, order: ForkTemplateOrder) -> None:
        try:
            pid = self._confinement.fork()
        except OSError as error:
            self._control.send({"type": "gone", "id": order["id"], "error": str(error)})
            return
        if pid == 0:
            self._become_supervisor(order, None)
        self._sandbox_ids[pid] = order["id"]

    def _learn_hot_pages(self) -> None:
        """Runs a script of its own in a real sandbox, standing in for the host."""
        ours, theirs = _socket.socketpair()
        if (pid := self._confinement.fork()) == 0:
            order: ForkTemplateOrder = {
                "type": "fork",
                "id": 0,
                "cgroup_file": None,
                "own_packages": None,
                "has_time": False,
            }
            self._become_supervisor(order, theirs)
        theirs.close()
        self._supervisor_pages, runner_pages = dress_rehearsal(Channel(ours.fileno()))
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        ours.close()
        if self._template:
            send_with_fds(self._template.requests_fd, runner_pages)
        else:
            self._preloaded.runner_pages = runner_pages

    def _become_supervisor(self, order: ForkTemplateOrder, connection: _socket.socket | None) -> NoReturn:
        try:
            os.close(self._control.fd)
            if not connection:
                connection = _socket.socket(_socket.AF_UNIX)
                connection.connect(self._policy["executor_socket"])
            listener_fd = self._confinement.enter(order["id"], order["cgroup_file"], order["own_packages"])
            channel: HostChannel = Channel(connection.detach())
            supervisor = Supervisor(channel, self._policy, self._runner_source(order), self._signals, listener_fd)
        except BaseException as error:
            os.write(2, f"{error}\n".encode())
            os._exit(1)
        try:
            supervisor.serve(order["id"], self._supervisor_pages if order["has_time"] else [])
        finally:
            # Nothing is printed: from here on an error could quote a script, and this output goes to the log.
            os._exit(1)

    def _runner_source(self, order: ForkTemplateOrder) -> RunnerSource:
        if order["own_packages"]:
            add_own_programs()
            self._preloaded.has_packages_to_load = True
        # Without time, a script is waiting already, and will take only the faults that it needs.
        self._preloaded.faults_ahead = order["has_time"]
        request: RunnerRequest = {
            "cgroup_file": order["cgroup_file"],
            "has_packages_to_load": bool(order["own_packages"]),
            "faults_ahead": order["has_time"],
        }
        if not self._template:
            return RunnerSource(self._preloaded, None, request, [])
        return RunnerSource(self._preloaded, self._template.requests_fd, request, open_namespaces())

    def _kill(self, sandbox_id: int) -> None:
        for pid, candidate in self._sandbox_ids.items():
            if candidate == sandbox_id:
                os.kill(pid, signal.SIGKILL)

    def _reap(self) -> None:
        linux.read_signal(self._signals)
        with suppress(ChildProcessError):
            while pid := os.waitpid(-1, os.WNOHANG)[0]:
                if pid in self._sandbox_ids:
                    self._control.send({"type": "gone", "id": self._sandbox_ids.pop(pid)})
                elif self._template and pid == self._template.pid:
                    os.close(self._template.requests_fd)
                    self._template = None
                    self._control.send({"type": "retired", "id": 0})
