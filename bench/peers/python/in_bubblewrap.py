"""A new process in new namespaces for each request."""

import sys

from answers import HOME
from new_process import output_of
from worker import PYTHON_COMMAND, READABLE, serve_scripts

BUBBLEWRAP = [
    f"{sys.prefix}/bin/bwrap",
    *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
    *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
    *(argument for path in READABLE for argument in ("--ro-bind", path, path)),
    *("--bind", HOME, HOME),
]

serve_scripts(lambda folder: output_of([*BUBBLEWRAP, *PYTHON_COMMAND], folder))
