"""The launcher's program. The host speaks to it on descriptor 3."""

import importlib
import sys
from types import ModuleType

# ctypes imports sysconfig for Android's sake, and so threading, whose at-fork handler copies 70 pages in each runner.
sys.modules["sysconfig"] = ModuleType("sysconfig")
importlib.import_module("ctypes")
del sys.modules["sysconfig"]

importlib.import_module("toolyard_guest.launcher").serve(control_fd=3)
