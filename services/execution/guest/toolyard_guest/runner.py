"""The process that becomes one block. It is forked ahead of time and waits for its order."""

import gc
import json
import marshal
import os
import resource
import signal
import sys
from typing import NamedTuple, NoReturn

from . import GUEST_FOLDER, linux
from .cold_start import needs_cold_start
from .hot_pages import fault_in, touched_pages
from .preload import Preloaded
from .rehearsals import rehearse
from .script import run_as_main
from .shutdown import shut_down
from .tasks import run_task
from .wire import CHUNK_BYTES, Message

FINISHED_SIGNAL = signal.SIGRTMIN
SUPERVISOR_SIGNALS = (signal.SIGCHLD, FINISHED_SIGNAL)
_SUPERVISOR_PID = 1
_CANNOT_START = 127


class Ending(NamedTuple):
    """How a block ended. The status is minus the signal, if one killed it."""

    status: int
    cpu_ms: float
    peak_memory_bytes: int

    @classmethod
    def measured(cls, status: int, *usages: resource.struct_rusage) -> "Ending":
        cpu_seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
        return cls(status, round(cpu_seconds * 1000, 1), max(usage.ru_maxrss for usage in usages) * 1024)

    def packed(self) -> int:
        """Fits a signal's 64-bit value: the status, tenths of a millisecond, and units of 64 KiB."""
        return self.status | min(round(self.cpu_ms * 10), 0xFFFFFFFF) << 8 | self.peak_memory_bytes >> 16 << 40

    @classmethod
    def unpacked(cls, value: int) -> "Ending":
        return cls(value & 0xFF, (value >> 8 & 0xFFFFFFFF) / 10, value >> 40 << 16)


class Runner:
    """The supervisor's hold on a runner."""

    def __init__(self, output_fds: tuple[int, int], preloaded: Preloaded) -> None:
        # A file needs no one to feed it, and unlike a pipe it cannot block on a script that never reads.
        self._stdin_fd = os.open("/tmp", os.O_TMPFILE | os.O_RDWR, 0o600)
        orders_fd, self._orders_fd = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                _run(_await_order(orders_fd, self._stdin_fd, output_fds, preloaded), preloaded)
            finally:
                os._exit(_CANNOT_START)
        os.close(orders_fd)

    def start(self, order: Message, stdin: bytes) -> None:
        if stdin:
            os.pwrite(self._stdin_fd, stdin, 0)
        unwritten = marshal.dumps(order)
        while unwritten:
            unwritten = unwritten[os.write(self._orders_fd, unwritten) :]
        os.close(self._orders_fd)
        os.close(self._stdin_fd)


def _await_order(orders_fd: int, stdin_fd: int, output_fds: tuple[int, int], preloaded: Preloaded) -> Message:
    # Lets /dev/stdout and /proc/self work again.
    linux.prctl(linux.PR_SET_DUMPABLE, 1, None, 0, 0)
    linux.prctl(linux.PR_SET_NAME, b"python", None, 0, 0)
    # When memory runs out, the kernel must pick the job and not its supervisor or a service.
    linux.write_setting("/proc/self/oom_score_adj", b"1000")
    for target, source in enumerate((stdin_fd, *output_fds, orders_fd)):
        os.dup2(source, target)
    linux.close_from(4)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    fault_in(preloaded.runner_pages)
    preloaded.reseed()
    received = b""
    while chunk := os.read(3, CHUNK_BYTES):
        received += chunk
    os.close(3)
    order: Message = marshal.loads(received)
    # One pipe for both streams keeps them in the order written.
    if not order.get("separates_streams"):
        os.dup2(1, 2)
    return order


def _run(order: Message, preloaded: Preloaded) -> NoReturn:
    program, script = order["program"], order["script"]
    if order["variables"]:
        os.environ.update(order["variables"])
    if program == "python" and not _is_unfit_for_warmth(script, order, preloaded):
        _run_warm(order)
    arguments = [f"{GUEST_FOLDER}/task.py", order["task"], script] if order.get("task") else [script]
    if program == "python" and not order.get("task"):
        _pass_on_search_path(script, order["search_path"], order["last_path"])
    # Python ignores these, and that would be inherited.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    try:
        os.execvp(sys.executable if program == "python" else program, [program, *arguments])
    except OSError as error:
        print(f"{program}: {error.strerror}", file=sys.stderr)
        os._exit(_CANNOT_START)


def _pass_on_search_path(script: str, search_path: list[str], last_path: list[str]) -> None:
    """Python has no option for this, and PYTHONPATH alone would reach the script's children too."""
    if last_path or search_path != [os.path.dirname(os.path.abspath(script))]:
        os.environ.update(
            PYTHONSAFEPATH="1",
            PYTHONPATH=os.pathsep.join(filter(None, (f"{GUEST_FOLDER}/cold", os.environ.get("PYTHONPATH")))),
            TOOLYARD_SEARCH_PATH=repr((search_path, last_path)),
        )


def _is_unfit_for_warmth(script: str, order: Message, preloaded: Preloaded) -> bool:
    try:
        return needs_cold_start(script, order["search_path"], order["variables"], preloaded)
    except OSError:
        return True


def _run_warm(order: Message) -> NoReturn:
    script, task, is_rehearsal = order["script"], order.get("task"), order.get("is_rehearsal")
    # The script may replace anything in `os`.
    get_pid, leave = os.getpid, os._exit
    own_pid = get_pid()
    gc.freeze()
    if is_rehearsal:
        rehearse()
    status = run_task(task, script) if task else run_as_main(script, order["search_path"], order["last_path"])
    # A task's files are not kept, so nothing depends on its objects being finalized.
    status = shut_down(status, finalizes=not task)
    if is_rehearsal:
        print(json.dumps(touched_pages()))
    if status < 0:
        signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    # Freeing a large address space takes milliseconds of the CPU that the result needs, so it is put off.
    # A child that the script forked ends here too, and has nothing to report.
    if get_pid() == own_pid:
        usages = resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)
        linux.sigqueue(_SUPERVISOR_PID, FINISHED_SIGNAL, Ending.measured(status & 0xFF, *usages).packed())
        linux.pause()
    leave(status & 0xFF)
