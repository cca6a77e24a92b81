"""The process that becomes one script or program. It is forked ahead of time and waits for its order."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import fcntl
import gc
import json
import os
import signal
import site
import sys
from typing import TYPE_CHECKING, NoReturn

from . import GUEST_FOLDER, linux
from .cold_start import needs_cold_start
from .handover import ORDERS_FD, report_end, take_order
from .hot_pages import fault_in, touched_pages
from .kernel import serve_scripts
from .own_packages import load_own_packages
from .preload import Preloaded
from .rehearsals import rehearse
from .script import run_as_main
from .shutdown import shut_down
from .tasks import run_task

if TYPE_CHECKING:
    from .generated import Script, SpawnOrder

_CANNOT_START = 127
_SET_CONTROLLING_TERMINAL = 0x540E


def become_runner(orders_fd: int, preloaded: Preloaded) -> NoReturn:
    try:
        linux.divide_open_files(2)
        _run(_await_order(orders_fd, preloaded), preloaded)
    finally:
        os._exit(_CANNOT_START)


def _await_order(orders_fd: int, preloaded: Preloaded) -> SpawnOrder:
    os.dup2(orders_fd, ORDERS_FD)
    linux.close_range(3, ORDERS_FD)
    linux.close_range(ORDERS_FD + 1)
    # Lets /dev/stdout and /proc/self work again. Other processes can now look in, so the descriptors had to go first.
    linux.prctl(linux.PR_SET_DUMPABLE, 1, None, 0, 0)
    linux.prctl(linux.PR_SET_NAME, b"python", None, 0, 0)
    # When memory runs out, the kernel must pick this process and not its supervisor or a service.
    linux.write_setting("/proc/self/oom_score_adj", b"1000")
    # The wrappers in `signal` make enums of their results, which copies 26 pages.
    _signal.signal(signal.SIGINT, signal.default_int_handler)
    _signal.pthread_sigmask(signal.SIG_SETMASK, ())
    if preloaded.faults_ahead:
        fault_in(preloaded.runner_pages)
    preloaded.state.renew()
    order = take_order()
    if not order["kernel"]:
        os.close(ORDERS_FD)
    if order["stdio"]["kind"] == "terminal":
        os.setsid()
        fcntl.ioctl(0, _SET_CONTROLLING_TERMINAL, 0)
    elif order["has_own_group"] and os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    return order


def _run(order: SpawnOrder, preloaded: Preloaded) -> NoReturn:
    command, script = order["command"], order["script"]
    if order["variables"]:
        os.environ.update(order["variables"])
    try:
        if order["folder"]:
            os.chdir(order["folder"])
        if script:
            command = _run_or_command(order, script, preloaded)
        # Python ignores these, and that would be inherited.
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        os.execvp(sys.executable if script else command[0], command)
    except OSError as error:
        print(
            f"{order['folder'] if error.filename == order['folder'] else command[0]}: {error.strerror}", file=sys.stderr
        )
        os._exit(_CANNOT_START)


def _run_or_command(order: SpawnOrder, script: Script, preloaded: Preloaded) -> list[str]:
    """Runs the script here and does not return, or gives the command that runs it in a new interpreter."""
    if "PIP_USER" in order["variables"]:
        _add_user_packages()
    # This interpreter's standard streams were made for files, and would not know a pipe or a terminal.
    if order["stdio"]["kind"] == "console" and not _is_unfit_for_warmth(script, order["variables"], preloaded):
        if preloaded.has_packages_to_load:
            load_own_packages()
        (serve_scripts if order["kernel"] else _run_warm)(script)
    if script["task"]:
        return ["python", f"{GUEST_FOLDER}/task.py", script["task"], script["path"]]
    if order["kernel"]:
        os.environ["TOOLYARD_FIRST_SCRIPT"] = json.dumps(script)
        return ["python", f"{GUEST_FOLDER}/kernel.py"]
    _pass_on_search_path(script["path"], script["search_path"], script["last_path"])
    return ["python", script["path"]]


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


def _is_unfit_for_warmth(script: Script, variables: dict[str, str], preloaded: Preloaded) -> bool:
    try:
        if "PIP_USER" in variables and os.listdir(site.getusersitepackages()):
            return True
        return needs_cold_start(script["path"], script["search_path"], variables, preloaded)
    except OSError:
        return True


def _run_warm(script: Script) -> NoReturn:
    path, task, is_rehearsal = script["path"], script["task"], script.get("is_rehearsal")
    # The script may replace anything in `os`.
    get_pid, leave = os.getpid, os._exit
    own_pid = get_pid()
    gc.freeze()
    if is_rehearsal:
        rehearse()
    status = run_task(task, path) if task else run_as_main(path, script["search_path"], script["last_path"])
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
        report_end(status)
        linux.pause()
    leave(status & 0xFF)
