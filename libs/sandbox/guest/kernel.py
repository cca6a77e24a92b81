"""A kernel in a new interpreter, for a first script that must not start warm."""

import json
import os
import sys

from toolyard_guest.kernel import serve_scripts

del sys.path[0]
for name in [name for name in sys.modules if name.startswith("toolyard_guest")]:
    del sys.modules[name]
serve_scripts(json.loads(os.environ.pop("TOOLYARD_FIRST_SCRIPT")))
