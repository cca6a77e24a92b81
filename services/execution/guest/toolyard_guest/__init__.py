"""The Python that runs inside the sandbox: template, then supervisor, then runner."""

import os

GUEST_FOLDER = os.path.dirname(os.path.dirname(__file__))
