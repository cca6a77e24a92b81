"""Serves requests, several at once, for the peers that are called from Python."""

import asyncio
import json
import os
import sys
import tempfile
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from answers import HOME, Request, answer

# The second entry, if any, holds the peer's own packages, which its jobs do not need.
PACKAGES = os.environ["PYTHONPATH"].split(":")[0]
SYSTEM_FOLDERS = [path for path in ("/usr", "/bin", "/lib", "/lib64", "/etc") if os.path.exists(path)]
READABLE = [*SYSTEM_FOLDERS, sys.prefix, PACKAGES]
PYTHON_COMMAND = [sys.executable, "main.py"]
# Enough that no job of a burst waits for a thread.
THREADS = 128


def serve_scripts(run: Callable[[str], str]) -> None:
    """For a blocking API. `run` is given a new folder that holds the code as main.py."""
    os.environ["PYTHONPATH"] = PACKAGES

    def handle(request: Request) -> None:
        try:
            with tempfile.TemporaryDirectory(dir=HOME) as folder:
                Path(folder, "main.py").write_text(request["code"])
                answer(request, output=run(folder))
        except Exception:
            answer(request, error=traceback.format_exc())

    with ThreadPoolExecutor(THREADS) as threads:
        for line in sys.stdin:
            threads.submit(handle, json.loads(line))


async def serve_async(run: Callable[[Request], Awaitable[str]]) -> None:
    async def handle(request: Request) -> None:
        try:
            answer(request, output=await run(request))
        except Exception:
            answer(request, error=traceback.format_exc())

    lines = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    async with asyncio.TaskGroup() as tasks:
        async for line in lines:
            tasks.create_task(handle(json.loads(line)))
