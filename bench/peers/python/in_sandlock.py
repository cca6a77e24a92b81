"""A new process under Landlock and seccomp for each request. A `Sandbox` holds one process at a time."""

from answers import HOME
from sandlock import Sandbox
from worker import PYTHON_COMMAND, READABLE, serve_scripts


def run(folder: str) -> str:
    result = Sandbox(fs_readable=[*READABLE, "/proc", "/dev"], fs_writable=[HOME], cwd=folder).run(PYTHON_COMMAND)
    if not result.success:
        raise RuntimeError(f"exit code {result.exit_code}: {result.error or result.stderr.decode()}")
    return str(result.stdout.decode())


serve_scripts(run)
