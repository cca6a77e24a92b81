"""The lines that python-worker.ts sends and expects. Apart from worker.py, whose imports would slow a fork."""

import json
import os
from typing import NotRequired, TypedDict

HOME = os.environ["HOME"]


class Request(TypedDict):
    id: int
    code: str
    kernel: NotRequired[str]


def answer(request: Request, **fields: str) -> None:
    # One write, so that the lines of threads and forks do not mix.
    os.write(1, json.dumps({"id": request["id"], **fields}).encode() + b"\n")
