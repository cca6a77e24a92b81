"""Scripts of the launcher's own, which warm the supervisor's code and show the pages that a typical script touches."""

from __future__ import annotations

import _socket
import json
import os
import select
import signal
from typing import TYPE_CHECKING

from . import linux
from .hot_pages import PageRanges
from .runners import RunnerSource
from .supervisor import Supervisor
from .wire import Channel

if TYPE_CHECKING:
    from .generated import Answer, Order, Policy, Script, Selection

_FOLDER = "/tmp/.warm-up"
_PATH = "/tmp/.rehearsal.py"
_SCRIPT = b"""
import os
class Shape:
    def area(self, side: float = 2.0) -> str:
        return f"{side * side:.1f}"
with open("result.txt", "w") as result:
    print({name: Shape().area() for name in sorted(["b", "a"])}, 6 * 7, file=result)
print(end="")
"""
_WARM_UPS = 4
_UPLOAD, _PROCESS, _FREEZE, _COLLECTION, _PAGES = range(1, 6)


def warm_up_supervisor(policy: Policy, source: RunnerSource, signals_fd: int) -> None:
    """Has this process supervise a few scripts. Call it while it is alone in its namespace.

    The interpreter rewrites code as it first runs it. Each supervisor would otherwise copy the pages of its own code.
    """
    os.mkdir(_FOLDER)
    os.chdir(_FOLDER)
    for _ in range(_WARM_UPS):
        ours, theirs = (end.detach() for end in _socket.socketpair())
        host: Channel[Answer, Order] = Channel(ours)
        supervisor = Supervisor(Channel(theirs), {**policy, "working_folder": _FOLDER}, source, signals_fd, None)
        _order_script(host, b"print(1)", is_rehearsal=False)
        host.flush()
        while not any(answer["id"] == _COLLECTION for answer, _ in host.received):
            supervisor.take_turn()
            if select.select([ours], [], [], 0)[0]:
                host.read_available()
        os.kill(-1, signal.SIGKILL)
        os.wait()
        linux.close_range(ours)
    os.chdir(policy["working_folder"])


def _order_script(supervisor: Channel[Answer, Order], code: bytes, is_rehearsal: bool) -> None:
    script: Script = {"path": _PATH, "task": None, "search_path": [], "last_path": [], "is_rehearsal": is_rehearsal}
    script["search_path"].append(os.getcwd())
    selection: Selection = {
        "what": "changed_files", "names_removals": False, "secrets": [],
        "max_files": 1, "max_file_bytes": 1000, "max_total_bytes": 1000,
    }  # fmt: skip
    supervisor.send({
        "type": "write", "id": _UPLOAD, "path": _PATH, "kind": "file", "target": "", "executable": True,
        "is_change": False,
    }, code)  # fmt: skip
    supervisor.send({
        "type": "spawn", "id": _PROCESS, "command": [], "script": script, "kernel": None, "variables": {},
        "folder": None, "stdio": {"kind": "console", "is_split": False}, "has_own_group": False, "upload": _UPLOAD,
    })  # fmt: skip
    supervisor.send({"type": "freeze", "id": _FREEZE, "after": _PROCESS})
    supervisor.send({"type": "collect", "id": _COLLECTION, "selection": selection, "after": _PROCESS})


def dress_rehearsal(supervisor: Channel[Answer, Order]) -> tuple[PageRanges, PageRanges]:
    """Returns the supervisor's pages and the runner's."""
    _order_script(supervisor, _SCRIPT, is_rehearsal=True)
    printed = b""
    while (frame := supervisor.receive())[0]["id"] != _PAGES:
        if frame[0]["type"] == "output":
            printed += frame[1]
        elif frame[0]["type"] == "collected":
            supervisor.send({"type": "list_pages", "id": _PAGES})
    return _ranges(frame[1]), _ranges(printed)


def _ranges(listed: bytes) -> PageRanges:
    return [(address, length, advice) for address, length, advice in json.loads(listed)]
