"""A template's one job of its own, which shows the pages that a typical job touches."""

import json
import os

from .hot_pages import PageRanges
from .wire import Channel

_SCRIPT = b"""
import os
class Shape:
    def area(self, side: float = 2.0) -> str:
        return f"{side * side:.1f}"
with open("result.txt", "w") as result:
    print({name: Shape().area() for name in sorted(["b", "a"])}, 6 * 7, file=result)
print(end="")
"""


def dress_rehearsal(supervisor: Channel) -> tuple[PageRanges, PageRanges]:
    """Returns the supervisor's pages and the runner's."""
    script = "/tmp/.rehearsal.py"
    supervisor.send({"type": "write", "path": script, "append": False, "returned": False, "executable": True}, _SCRIPT)
    run = {"program": "python", "script": script, "search_path": [os.getcwd()], "variables": {}, "is_rehearsal": True}
    supervisor.send({"type": "run", "last_path": [], **run})
    supervisor.send({"type": "collect", "limits": {"files": 1, "file_bytes": 1000, "total_bytes": 1000}})
    supervisor.send({"type": "list_pages"})
    printed = b""
    while (frame := supervisor.receive())[0]["type"] != "pages":
        if frame[0]["type"] == "output":
            printed += frame[1]
    return _ranges(frame[0]["ranges"]), _ranges(json.loads(printed))


def _ranges(listed: list[list[int]]) -> PageRanges:
    return [(address, length, advice) for address, length, advice in listed]
