"""Puts a tool's packages after the standard library and ahead of the default ones. site/hooks.py uses it too."""

import os
import site
import sys

OWN_PACKAGES = "/opt/packages"


def add_own_programs() -> None:
    os.environ["PATH"] += f":{OWN_PACKAGES}/bin"


def load_own_packages() -> None:
    """It runs the code in their .pth files, so the process must be confined by now."""
    default_packages = sys.path.pop()
    site.addsitedir(OWN_PACKAGES)
    sys.path.append(default_packages)
