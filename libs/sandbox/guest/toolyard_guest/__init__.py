"""The Python that runs inside the sandbox: launcher, template, supervisor and runner."""

import os

GUEST_FOLDER = os.path.dirname(os.path.dirname(__file__))
