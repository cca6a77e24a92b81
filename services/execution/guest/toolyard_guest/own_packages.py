"""Puts a tool's packages after the standard library and ahead of the default ones."""

import os
import site
import sys


def announce_own_packages(base: str) -> None:
    """For the programs that start from now on."""
    os.environ["PYTHONUSERBASE"] = base
    site.USER_BASE = site.USER_SITE = None
    os.environ["PATH"] += f":{site.getusersitepackages()}/bin"


def load_own_packages() -> None:
    """For this interpreter. It runs the code in their .pth files, so the process must be confined by now."""
    default_packages = sys.path.pop()
    site.addsitedir(site.getusersitepackages())
    sys.path.append(default_packages)
