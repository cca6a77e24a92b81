"""Process 1 of a sandbox. It takes the host's orders in the order given, and passes each to the part that it is for."""

from __future__ import annotations

import json
import signal
from typing import TYPE_CHECKING, NoReturn

from .console import Console
from .event_loop import READABLE, EventLoop
from .file_orders import FileOrders
from .hot_pages import PageRanges, fault_in, touched_pages
from .network import Network
from .processes import EVERYONE, Processes, send_signal
from .runners import Runners, RunnerSource
from .streams import Streams
from .usage import Usage

if TYPE_CHECKING:
    from .generated import Order, Policy, SpawnOrder
    from .wire import HostChannel


class Supervisor:
    def __init__(
        self, channel: HostChannel, policy: Policy, source: RunnerSource, signals_fd: int, listener_fd: int | None
    ) -> None:
        self._channel = channel
        self._loop = loop = EventLoop()
        self._streams = Streams(channel, loop)
        self._network = Network(channel, loop, self._streams, policy["streams"])
        self._usage = Usage()
        runners = Runners(source, loop, self._usage, self._network.listen)
        # These come after the fork of the first runner, after which each page that is written is copied again.
        self._usage.prepare_for_first_child()
        self._console = Console(channel, loop)
        self._files = FileOrders(channel, loop, policy["working_folder"])
        self._processes = Processes(channel, policy, runners, self._usage, self._console, self._streams)
        self._processes.on_end = self._release_orders
        # By the id of the process whose end they wait for.
        self._held_orders: dict[int | None, list[Order]] = {}
        self._freeze_ids: list[int] = []
        self._is_frozen = False
        self._network.listen(listener_fd)
        loop.watch(signals_fd, READABLE, lambda _: self._processes.read_signal(signals_fd))
        loop.watch(channel.fd, READABLE, lambda _: channel.read_available())

    def serve(self, sandbox_id: int, hot_pages: PageRanges) -> NoReturn:
        self._channel.send({"type": "ready", "id": sandbox_id})
        self._channel.flush()
        fault_in(hot_pages)
        while True:
            self.take_turn()

    def take_turn(self) -> None:
        self._loop.run_once()
        while self._channel.received:
            self._obey(*self._channel.received.popleft())
        if self._freeze_ids and self._streams.has_delivered_dialled():
            self._confirm_freezing()
        self._channel.flush()

    def _obey(self, order: Order, body: bytes) -> None:
        number = order["id"]
        if (order["type"] == "collect" or order["type"] == "freeze") and self._processes.is_running(order["after"]):
            self._held_orders.setdefault(order["after"], []).append(order)
            return
        match order["type"]:
            case "write":
                self._files.write(order, body)
            case "spawn":
                self._spawn(order, body)
            case "freeze":
                self._freeze(number)
            case "collect":
                self._files.collect(order)
            case "stream":
                self._network.obey(order, body)
            case "end_upload":
                self._files.end_upload(number)
            case "list":
                self._files.list(order)
            case "watch":
                self._files.watch(order)
            case "resume":
                self._files.resume(number)
            case "cancel":
                self._files.cancel(number)
            case "signal":
                self._processes.signal(number, order["signal"])
            case "resize":
                self._processes.resize(number, order["size"])
            case "end_kernel":
                self._processes.end_kernel(number)
            case "kill_all":
                send_signal(EVERYONE, signal.SIGKILL)
            case "thaw":
                self._thaw()
            case "usage":
                self._channel.send({"type": "usage", "id": number, "cpu_ms": self._usage.cpu_ms()})
            case "set_network":
                self._network.configure(order)
            case "connect":
                self._network.connect(order)
            case "list_pages":
                self._channel.send({"type": "done", "id": number}, json.dumps(touched_pages()).encode())

    def _release_orders(self, process_id: int) -> None:
        for order in self._held_orders.pop(process_id, ()):
            self._obey(order, b"")

    def _spawn(self, order: SpawnOrder, stdin: bytes) -> None:
        if order["upload"] in self._files.failed_uploads:
            self._channel.send({"type": "failed", "id": order["id"], "reason": "Its files could not be written"})
            return
        self._thaw()
        try:
            self._processes.spawn(order, stdin)
        except OSError as error:
            self._channel.send({"type": "failed", "id": order["id"], "reason": error.strerror or str(error)})

    def _freeze(self, order_id: int) -> None:
        self._processes.halt()
        self._is_frozen = True
        self._console.forward()
        self._freeze_ids.append(order_id)

    def _thaw(self) -> None:
        if self._is_frozen:
            send_signal(EVERYONE, signal.SIGCONT)
            self._is_frozen = False
            self._confirm_freezing()

    def _confirm_freezing(self) -> None:
        while self._freeze_ids:
            self._channel.send({"type": "done", "id": self._freeze_ids.pop()})
