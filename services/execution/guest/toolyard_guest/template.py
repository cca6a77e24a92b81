"""A template imports libraries and forks spares. No job's data ever reaches it."""

import _socket
import os
import select
import signal
import sys
from typing import NoReturn

from . import linux
from .confinement import Confinement, limit_template
from .dress_rehearsal import dress_rehearsal
from .handover import SUPERVISOR_SIGNALS
from .own_packages import add_own_programs
from .preload import Preloaded, preload
from .settled_heap import settle_heap
from .supervisor import Supervisor
from .tunnels import Tunnels
from .wire import Channel, Message


def serve(control_fd: int) -> NoReturn:
    control = Channel(control_fd)
    os.set_inheritable(control_fd, False)
    control.send({"type": "started"})
    start, _ = control.receive()
    confinement = Confinement(start["policy"])
    limit_template(start["policy"])
    del sys.path[0]
    preloaded = preload(start["imports"], start["has_own_packages"])
    control.send({"type": "preloaded", "modules": list(sys.modules), "missed": list(preloaded.missed_imports)})
    _Template(control, start["policy"], confinement, preloaded).serve()


class _Template:
    def __init__(self, control: Channel, policy: Message, confinement: Confinement, preloaded: Preloaded) -> None:
        self._control = control
        self._policy = policy
        self._confinement = confinement
        self._preloaded = preloaded
        self._sandbox_ids: dict[int, int] = {}
        # Process 1 gets no signal from inside its namespace unless it has a handler. Supervisors inherit this.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_BLOCK, SUPERVISOR_SIGNALS)
        # In a fork, the same descriptor reads the fork's own signals.
        self._signals = linux.open_signal_queue(SUPERVISOR_SIGNALS)

    def serve(self) -> NoReturn:
        settle_heap()
        self._learn_hot_pages()
        while True:
            self._control.flush()
            readable, _, _ = select.select([self._control.fd, self._signals], [], [])
            if self._signals in readable:
                linux.read_signal(self._signals)
                self._reap()
            if self._control.fd in readable:
                self._control.read_available()
            while self._control.received:
                order, _ = self._control.received.popleft()
                if order["type"] == "fork":
                    self._fork(order)
                else:
                    self._kill(order["id"])

    def _fork(self, order: Message) -> None:
        try:
            pid = self._confinement.fork()
        except OSError as error:
            self._control.send({"type": "gone", "id": order["id"], "error": str(error)})
            return
        if pid == 0:
            self._become_supervisor(order, None)
        self._sandbox_ids[pid] = order["id"]

    def _learn_hot_pages(self) -> None:
        """Runs a job of its own in a real sandbox, standing in for the executor."""
        ours, theirs = _socket.socketpair()
        if (pid := self._confinement.fork()) == 0:
            self._become_supervisor({"id": 0, "cgroup_file": None, "has_time": False}, theirs)
        theirs.close()
        pages = dress_rehearsal(Channel(ours.fileno()))
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        ours.close()
        self._preloaded.supervisor_pages, self._preloaded.runner_pages = pages

    def _become_supervisor(self, order: Message, connection: _socket.socket | None) -> NoReturn:
        try:
            os.close(self._control.fd)
            if not connection:
                connection = _socket.socket(_socket.AF_UNIX)
                connection.connect(self._policy["executor_socket"])
            connections_fd = self._confinement.enter(order["id"], order["cgroup_file"], order.get("own_packages"))
            if order.get("own_packages"):
                add_own_programs()
                self._preloaded.has_packages_to_load = True
            if not order["has_time"]:
                # A job is waiting already, and will take only the faults that it needs.
                self._preloaded.faults_ahead = False
            channel = Channel(connection.detach())
            tunnels = Tunnels(channel, connections_fd)
            supervisor = Supervisor(channel, tunnels, self._signals, self._policy, self._preloaded)
        except BaseException as error:
            os.write(2, f"{error}\n".encode())
            os._exit(1)
        try:
            supervisor.serve(order["id"])
        finally:
            # Nothing is printed: from here on an error could quote the job, and this output goes to the log.
            os._exit(1)

    def _kill(self, sandbox_id: int) -> None:
        for pid, candidate in self._sandbox_ids.items():
            if candidate == sandbox_id:
                os.kill(pid, signal.SIGKILL)

    def _reap(self) -> None:
        while self._sandbox_ids and (pid := os.waitpid(-1, os.WNOHANG)[0]):
            if pid in self._sandbox_ids:
                self._control.send({"type": "gone", "id": self._sandbox_ids.pop(pid)})
