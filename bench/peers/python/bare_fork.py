"""A template that forks for each request, with no isolation and no interpreter shutdown."""

import gc
import io
import json
import os
import shutil
import signal
import sys
import traceback
from contextlib import redirect_stdout

from answers import HOME, Request, answer


def run(request: Request) -> None:
    folder = f"{HOME}/job-{os.getpid()}"
    os.mkdir(folder)
    os.chdir(folder)
    try:
        with redirect_stdout(io.StringIO()) as printed:
            exec(request["code"], {"__name__": "__main__"})
        answer(request, output=printed.getvalue())
    except Exception:
        answer(request, error=traceback.format_exc())
    os.chdir(HOME)
    shutil.rmtree(folder)


# The first program runs in the template itself, which leaves its libraries imported and exercised.
run(json.loads(sys.stdin.readline()))
gc.freeze()
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for line in sys.stdin:
    if os.fork() == 0:
        try:
            run(json.loads(line))
        finally:
            os._exit(0)
