"""What libraries take from chance and the clock as they load. Every fork would otherwise get the same."""

import datetime
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

# What these draw is renewed in each fork, or is spent at once: on a docstring, a temporary name, a search order or a
# default argument that is never used.
_KNOWN_TO_DRAW = (
    "numpy.random",
    "multiprocessing.process",
    "joblib._multiprocessing_helpers",
    "scipy.stats._new_distributions",
    "sklearn.ensemble._hist_gradient_boosting",
    "sympy",
)
_CLOCKS: tuple[Callable[[], Any], ...]
_CLOCKS = (time.time, time.monotonic, time.time_ns, time.monotonic_ns, datetime.date.today, datetime.datetime.now)


class StaleState(Exception):
    """A library has state that a fork cannot make fresh, so no template may hold it."""


class FreshState:
    def __init__(self) -> None:
        self._generators: list[random.Random] = []

    @contextmanager
    def watching_imports(self) -> Iterator[None]:
        """Raises StaleState at the end if the imports have kept something of chance or of this moment."""
        known_modules, began = set(sys.modules), [clock() for clock in _CLOCKS]
        drawers: set[str] = set()
        seeded = {random.random.__self__: ("a library", random.getstate())}  # type: ignore[attr-defined]

        def note_seeding(generator: random.Random, *seed: object) -> None:
            if not isinstance(generator, random.SystemRandom) and (not seed or seed[0] is None):
                seeded[generator] = (_loading_module(), generator.getstate())

        with ExitStack() as watchers:
            watchers.enter_context(watching(random.Random, "seed", note_seeding))
            for owner, name in ((os, "urandom"), (random, "_urandom")):
                watchers.enter_context(watching(owner, name, lambda *_: drawers.add(_loading_module())))
            yield

        drawers |= {module for generator, (module, state) in seeded.items() if generator.getstate() != state}
        if _is_numpy_used():
            drawers.add("a library")
        for module in sorted(drawers):
            if not f"{module}.".startswith(tuple(f"{known}." for known in _KNOWN_TO_DRAW)):
                raise StaleState(f"{module} draws random numbers as it loads")
        for module in sys.modules.keys() - known_modules - {"logging", "__mp_main__"}:
            if _holds_a_moment(module, began):
                raise StaleState(f"{module} keeps the time at which it was loaded")
        self._generators = list(seeded)[1:]

    def renew(self) -> None:
        """Runs in each fork. os.fork itself seeds the generator of `random`."""
        for generator in self._generators:
            generator.seed()
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed()
        if processes := sys.modules.get("multiprocessing.process"):
            processes.current_process().authkey = os.urandom(32)
        if logging := sys.modules.get("logging"):
            vars(logging)["_startTime"] = time.time_ns()


@contextmanager
def watching(owner: object, name: str, on_call: Callable[..., object]) -> Iterator[None]:
    """Tells of each call of a function or a method, once it has returned or raised."""
    original = getattr(owner, name)

    def watched(*arguments: Any, **keywords: Any) -> Any:
        try:
            return original(*arguments, **keywords)
        finally:
            # A library may have kept this function for later.
            if getattr(owner, name) is watched:
                on_call(*arguments, *keywords.values())

    setattr(owner, name, watched)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _loading_module() -> str:
    frame = sys._getframe()
    while frame.f_back and (frame.f_code.co_name != "<module>" or "__spec__" not in frame.f_globals):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__"))


def _is_numpy_used() -> bool:
    """A generator that chance has just seeded always has the same first word and position."""
    if not (numpy_random := sys.modules.get("numpy.random")):
        return False
    own, new = numpy_random.get_state(), numpy_random.RandomState().get_state()
    return bool((own[1][0], own[2]) != (new[1][0], new[2]))


def _holds_a_moment(module: str, began: list[Any]) -> bool:
    spans = [(start, clock()) for start, clock in zip(began, _CLOCKS, strict=True)]
    for value in list(getattr(sys.modules[module], "__dict__", {}).values()):
        moment = value.replace(tzinfo=None) if type(value) is datetime.datetime else value
        if any(type(moment) is type(start) and start <= moment <= end for start, end in spans):
            return True
    return False
