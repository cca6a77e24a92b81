"""Decides when a script must get a new interpreter, because preloaded modules would change what it does."""

import os
from collections.abc import Iterable, Iterator

from .preload import Preloaded
from .source_checks import depend_on_imports

_READ_ON_IMPORT = frozenset({"matplotlibrc"})
_MOST_ENTRIES_SEARCHED = 2000
_MOST_SOURCE_BYTES = 1 << 22


def needs_cold_start(script: str, search_path: list[str], variables: Iterable[str], preloaded: Preloaded) -> bool:
    """Errs towards a cold start, which costs only time."""
    if not preloaded.variables_read.isdisjoint(variables):
        return True
    script = os.path.abspath(script)
    source = _read(script)
    # A script that edits its path may import from any folder.
    searches_everywhere = b"sys.path" in source
    sources = [source]
    for count, entry in enumerate(_entries(search_path, searches_everywhere)):
        if count > _MOST_ENTRIES_SEARCHED or entry.name in _READ_ON_IMPORT:
            return True
        name, _, extension = entry.name.partition(".")
        is_module = extension in ("py", "pyc") or extension.endswith("so")
        if name in preloaded.top_level_names and (is_module or os.path.exists(f"{entry.path}/__init__.py")):
            return True
        if extension == "py" and entry.path != script and entry.is_file():
            sources.append(_read(entry.path))
    return depend_on_imports(sources, preloaded)


def minds_its_parentage(script: str) -> bool:
    """A template's runner leads its own session, and its parent is outside the sandbox. A supervisor's is ordinary."""
    try:
        source = _read(script)
    except (OSError, ValueError):
        return True
    return b"setsid()" in source or b"setpgrp()" in source or b"setpgid(0" in source or b"getppid" in source


def _entries(search_path: list[str], everywhere: bool) -> Iterator[os.DirEntry[str]]:
    """What is on the search path and in the working folder, and in the folders below that could be packages."""
    roots = {*search_path, os.getcwd()} if search_path else set()
    pending = list(roots)
    while pending:
        folder = pending.pop()
        with os.scandir(folder) as entries:
            for entry in entries:
                is_searched = (everywhere or entry.name.isidentifier()) and entry.path not in roots
                if is_searched and entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                yield entry


def _read(path: str) -> bytes:
    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return os.read(fd, min(os.fstat(fd).st_size, _MOST_SOURCE_BYTES))
    finally:
        os.close(fd)
