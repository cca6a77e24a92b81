"""The Python that runs inside the sandbox: template, then supervisor, then runner."""
