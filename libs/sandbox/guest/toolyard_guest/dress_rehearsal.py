"""A template's one script of its own, which shows the pages that a typical one touches."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING

from .hot_pages import PageRanges

if TYPE_CHECKING:
    from .generated import Answer, Order, Script, Selection
    from .wire import Channel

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
_UPLOAD, _PROCESS, _FREEZE, _COLLECTION, _PAGES = range(1, 6)


def dress_rehearsal(supervisor: Channel[Answer, Order]) -> tuple[PageRanges, PageRanges]:
    """Returns the supervisor's pages and the runner's."""
    script: Script = {"path": _PATH, "task": None, "search_path": [os.getcwd()], "last_path": [], "is_rehearsal": True}
    selection: Selection = {
        "what": "changed_files", "names_removals": False, "secrets": [],
        "max_files": 1, "max_file_bytes": 1000, "max_total_bytes": 1000,
    }  # fmt: skip
    supervisor.send({
        "type": "write", "id": _UPLOAD, "path": _PATH, "kind": "file", "target": "", "executable": True,
        "is_change": False,
    }, _SCRIPT)  # fmt: skip
    supervisor.send({
        "type": "spawn", "id": _PROCESS, "command": [], "script": script, "kernel": None, "variables": {},
        "folder": None, "stdio": {"kind": "console", "is_split": False}, "has_own_group": False, "upload": _UPLOAD,
    })  # fmt: skip
    supervisor.send({"type": "freeze", "id": _FREEZE, "after": _PROCESS})
    supervisor.send({"type": "collect", "id": _COLLECTION, "selection": selection, "after": _PROCESS})
    printed = b""
    while (frame := supervisor.receive())[0]["id"] != _PAGES:
        if frame[0]["type"] == "output":
            printed += frame[1]
        elif frame[0]["type"] == "collected":
            supervisor.send({"type": "list_pages", "id": _PAGES})
    return _ranges(frame[1]), _ranges(printed)


def _ranges(listed: bytes) -> PageRanges:
    return [(address, length, advice) for address, length, advice in json.loads(listed)]
