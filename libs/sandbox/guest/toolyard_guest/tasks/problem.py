"""How a task says what went wrong."""

import os
import traceback
from collections.abc import Callable
from typing import Any

from .. import GUEST_FOLDER

_MOST_MESSAGE_LENGTH = 4000


class Problem(Exception):
    """`kind` is one of the job contract's kinds of problem."""

    def __init__(self, kind: str, message: str) -> None:
        # Cutting a long message could leave part of a secret, which the executor would not recognize.
        super().__init__(message if len(message) <= _MOST_MESSAGE_LENGTH else "The error is in the logs.")
        self.kind = kind


def run_tool_code[Result](kind: str, script: str, function: Callable[..., Result], *arguments: Any) -> Result:
    """An exception goes to the logs with the tool's own traceback, and becomes a problem that names the line."""
    try:
        return function(*arguments)
    except (SystemExit, Problem):
        raise
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename.startswith(GUEST_FOLDER):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        path = os.path.abspath(script)
        lines = [line for frame, line in traceback.walk_tb(frames) if frame.f_code.co_filename == path]
        if isinstance(error, SyntaxError) and error.filename == path:
            raise Problem("parse", f"Line {error.lineno}: {type(error).__name__}: {error.msg}") from None
        summary = "".join(traceback.format_exception_only(error)).strip()
        raise Problem(kind, f"Line {lines[-1]}: {summary}" if lines else summary) from None
