"""Imports libraries into a template, and notes what a fork must know to behave as a new interpreter would."""

import importlib
import os
import sys
import time

from .fresh_state import FreshState, watching
from .hot_pages import PageRanges
from .own_packages import load_own_packages
from .rehearsals import rehearse

# Cheap to hold, imported by most short programs, and with no state that depends on the environment.
_EVERYDAY_MODULES = """
    bisect collections copy dataclasses datetime functools heapq itertools json math operator random re string
    traceback typing
"""
_START_UP_MODULES = {"__main__", "__mp_main__"}
_MOST_REHEARSALS = 20
_REHEARSAL_SECONDS = 0.05
_THREAD_EXIT_SECONDS = 1.0


class Preloaded:
    def __init__(self, imports: list[str], state: FreshState, variables: set[str], missed_imports: set[str]) -> None:
        self.has_libraries = bool(imports)
        self.top_level_names = frozenset(name.partition(".")[0] for name in sys.modules)
        # The libraries that it holds from outside the standard library.
        self.packages = frozenset(map(str.encode, self.top_level_names - sys.stdlib_module_names - _START_UP_MODULES))
        self.state = state
        self.variables_read = frozenset(variables)
        self.missed_imports = missed_imports
        self.has_packages_to_load = False
        self.runner_pages: PageRanges = []
        self.faults_ahead = True


def preload(imports: list[str], has_own_packages: bool) -> Preloaded:
    """Raises, or writes output, if the libraries cannot be held in a template; the executor then does without it."""
    for name in _EVERYDAY_MODULES.split():
        importlib.import_module(name)
    if has_own_packages:
        load_own_packages()
    sys.meta_path.append(missed := _MissedImports())
    state = FreshState()
    variables: set[str] = set()
    with watching(type(os.environ), "__getitem__", lambda _, name: variables.add(name)):
        with state.watching_imports():
            for name in imports:
                importlib.import_module(name)
            rehearse()
        # The interpreter specializes the code that it has run a few times.
        deadline = time.monotonic() + _REHEARSAL_SECONDS
        for _ in range(_MOST_REHEARSALS):
            if time.monotonic() < deadline:
                rehearse()
    sys.meta_path.remove(missed)

    _stop_library_threads()
    for name in [name for name in sys.modules if name.startswith(__package__)]:
        del sys.modules[name]
    return Preloaded(imports, state, variables, missed.names)


class _MissedImports:
    """As the last finder, it is asked only for what no other has."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def find_spec(self, name: str, _path: object = None, _target: object = None, /) -> None:
        self.names.add(name)


def _stop_library_threads() -> None:
    """Spares come from a raw clone, which skips at-fork handlers. One real fork makes OpenBLAS stop its threads."""
    deadline = time.monotonic() + _THREAD_EXIT_SECONDS
    while True:
        if (pid := os.fork()) == 0:
            os._exit(0)
        os.waitpid(pid, 0)
        if len(os.listdir("/proc/self/task")) == 1:
            return
        if time.monotonic() > deadline:
            raise RuntimeError("a library keeps a thread running, which forks would lose")
        time.sleep(0.01)
