"""A container's Python: one process that runs block after block in the same `__main__`."""

import os
import signal
import sys
from typing import NoReturn

from .handover import PRIVATE_FDS, Ending, take_order
from .script import new_main, run_in
from .wire import Message


def serve_blocks(order: Message) -> NoReturn:
    # A block may replace anything in `os`, or change the folder.
    get_pid, leave, folder = os.getpid, os._exit, os.getcwd()
    own_pid = get_pid()
    for fd in PRIVATE_FDS:
        os.set_inheritable(fd, False)
    main = new_main()
    on_interrupt = signal.getsignal(signal.SIGINT)
    cpu_ms_before = 0.0
    while True:
        sys.path[:0] = [path for path in order["search_path"] if path not in sys.path]
        # Modules may have been written or installed since the folders were listed.
        # importlib.invalidate_caches would import importlib.metadata, which takes longer than making the container.
        sys.path_importer_cache.clear()
        sys.stdin = open(0, closefd=False)  # noqa: SIM115
        signal.signal(signal.SIGINT, on_interrupt)
        status = run_in(main, os.path.join(folder, order["script"]))
        # An interrupt that comes a moment late must not end the kernel.
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        ending = Ending.own(status if status >= 0 else 128 - status)
        if get_pid() != own_pid:
            leave(ending.status)
        ending._replace(cpu_ms=max(ending.cpu_ms - cpu_ms_before, 0)).report()
        cpu_ms_before = ending.cpu_ms
        order = take_order()
