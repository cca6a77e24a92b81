"""A kernel: one process that runs script after script in the same `__main__`."""

from __future__ import annotations

import os
import signal
import sys
from typing import TYPE_CHECKING, NoReturn

from .handover import ORDERS_FD, report_end, take_order
from .script import new_main, run_in

if TYPE_CHECKING:
    from .generated import Script


def serve_scripts(script: Script) -> NoReturn:
    # A script may replace anything in `os`, or change the folder.
    get_pid, leave, folder = os.getpid, os._exit, os.getcwd()
    own_pid = get_pid()
    os.set_inheritable(ORDERS_FD, False)
    main = new_main()
    on_interrupt = signal.getsignal(signal.SIGINT)
    while True:
        sys.path[:0] = [path for path in script["search_path"] if path not in sys.path]
        # Modules may have been written or installed since the folders were listed.
        # importlib.invalidate_caches would import importlib.metadata, which takes longer than making the sandbox.
        sys.path_importer_cache.clear()
        sys.stdin = open(0, closefd=False)  # noqa: SIM115
        signal.signal(signal.SIGINT, on_interrupt)
        status = run_in(main, os.path.join(folder, script["path"]))
        # An interrupt that comes a moment late must not end the kernel.
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        status = status if status >= 0 else 128 - status
        if get_pid() != own_pid:
            leave(status & 0xFF)
        report_end(status)
        script = take_order()["script"] or script
