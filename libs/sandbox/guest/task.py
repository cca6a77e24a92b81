"""Does a task in a new interpreter, for a tool that must not start warm."""

import sys

from toolyard_guest.tasks import run_task

del sys.path[0]
sys.exit(run_task(*sys.argv[1:]))
