"""A new process for each request. Python starts one with vfork; from Node it would cost a whole fork more."""

import subprocess

from worker import PYTHON_COMMAND, serve_scripts


def output_of(command: list[str], folder: str) -> str:
    ended = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if ended.returncode:
        raise RuntimeError(f"exit code {ended.returncode}: {ended.stderr}")
    return ended.stdout


if __name__ == "__main__":
    serve_scripts(lambda folder: output_of(PYTHON_COMMAND, folder))
