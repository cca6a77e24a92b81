"""The process that becomes one block. It is forked ahead of time and waits for its order."""

import _signal  # type: ignore[import-not-found]
import fcntl
import gc
import json
import os
import signal
import site
import sys
from typing import NoReturn

from . import GUEST_FOLDER, linux
from .cold_start import needs_cold_start
from .handover import PRIVATE_FDS, Ending, send_order, take_order
from .hot_pages import fault_in, touched_pages
from .kernel import serve_blocks
from .own_packages import load_own_packages
from .preload import Preloaded
from .rehearsals import rehearse
from .script import run_as_main
from .shutdown import shut_down
from .tasks import run_task
from .wire import Message

_CANNOT_START = 127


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
        """Only a kernel can be started more than once."""
        if order.get("keeps_state"):
            os.ftruncate(self._stdin_fd, 0)
            os.lseek(self._stdin_fd, 0, os.SEEK_SET)
        if stdin:
            os.pwrite(self._stdin_fd, stdin, 0)
        send_order(self._orders_fd, order)

    def close(self) -> None:
        os.close(self._orders_fd)
        os.close(self._stdin_fd)


def _await_order(orders_fd: int, stdin_fd: int, output_fds: tuple[int, int], preloaded: Preloaded) -> Message:
    # Lets /dev/stdout and /proc/self work again.
    linux.prctl(linux.PR_SET_DUMPABLE, 1, None, 0, 0)
    linux.prctl(linux.PR_SET_NAME, b"python", None, 0, 0)
    # When memory runs out, the kernel must pick the job and not its supervisor or a service.
    linux.write_setting("/proc/self/oom_score_adj", b"1000")
    # Twice, since a source may have the number of another's target.
    copies = [fcntl.fcntl(fd, fcntl.F_DUPFD, PRIVATE_FDS.stop) for fd in (orders_fd, *output_fds, stdin_fd)]
    for source, target in zip(copies, PRIVATE_FDS, strict=True):
        os.dup2(source, target)
    linux.close_range(3, PRIVATE_FDS.start)
    linux.close_range(PRIVATE_FDS.stop)
    # The wrappers in `signal` make enums of their results, which copies 26 pages.
    _signal.signal(signal.SIGINT, signal.default_int_handler)
    _signal.pthread_sigmask(signal.SIG_SETMASK, ())
    if preloaded.faults_ahead:
        fault_in(preloaded.runner_pages)
    preloaded.state.renew()
    order = take_order()
    if not order.get("keeps_state"):
        linux.close_range(3)
    if order.get("is_in_container"):
        # So that stopping this block spares what earlier ones have left running.
        os.setpgid(0, 0)
    return order


def _run(order: Message, preloaded: Preloaded) -> NoReturn:
    program, script = order["program"], order["script"]
    if order["variables"]:
        os.environ.update(order["variables"])
    if "PIP_USER" in order["variables"]:
        _add_user_packages()
    if program == "python" and not _is_unfit_for_warmth(script, order, preloaded):
        if preloaded.has_packages_to_load:
            load_own_packages()
        (serve_blocks if order.get("keeps_state") else _run_warm)(order)
    arguments = [*order.get("options", ()), script]
    if order.get("task"):
        arguments = [f"{GUEST_FOLDER}/task.py", order["task"], script]
    elif order.get("keeps_state"):
        os.environ["TOOLYARD_FIRST_ORDER"] = json.dumps(order)
        arguments = [f"{GUEST_FOLDER}/kernel.py"]
    elif program == "python":
        _pass_on_search_path(script, order["search_path"], order["last_path"])
    # Python ignores these, and that would be inherited.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    try:
        os.execvp(sys.executable if program == "python" else program, [program, *arguments])
    except OSError as error:
        print(f"{program}: {error.strerror}", file=sys.stderr)
        os._exit(_CANNOT_START)


def _add_user_packages() -> None:
    """Python looks for the folder that pip installs into only as it starts, so it must be there before pip has run."""
    folder = site.getusersitepackages()
    os.makedirs(folder, exist_ok=True)
    sys.path.insert(-1, folder)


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
        if "PIP_USER" in order["variables"] and os.listdir(site.getusersitepackages()):
            return True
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
        Ending.own(status).report()
        linux.pause()
    leave(status & 0xFF)
