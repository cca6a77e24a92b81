"""What blocks write and show, on its way to the executor."""

import os

from .wire import CHUNK_BYTES, Channel

# site/rich_results.py writes this.
_SHOWN = "/tmp/.shown"
_MOST_SHOWN_BYTES = 1 << 22


class BlockOutput:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        (self._stdout_fd, stdout_fd), (self._stderr_fd, stderr_fd) = os.pipe(), os.pipe()
        self.runner_fds = stdout_fd, stderr_fd
        self.read_fds = [self._stdout_fd]
        for fd in (self._stdout_fd, self._stderr_fd):
            os.set_blocking(fd, False)

    def separate_streams(self) -> None:
        self.read_fds = [self._stdout_fd, self._stderr_fd]

    def note(self, text: str) -> None:
        self._channel.send({"type": "output"}, f"{text}\n".encode())

    def forward(self) -> int:
        return sum(map(self._forward_pipe, self.read_fds))

    def forward_shown(self) -> None:
        if not os.access(_SHOWN, os.R_OK):
            return
        try:
            with open(os.open(_SHOWN, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                os.unlink(_SHOWN)
                # A little past the limit, so that the executor sees it passed.
                for _ in range(_MOST_SHOWN_BYTES // CHUNK_BYTES + 1):
                    if chunk := file.read(CHUNK_BYTES):
                        self._channel.send({"type": "shown"}, chunk)
        except OSError:
            return

    def _forward_pipe(self, fd: int) -> int:
        """Takes all that the pipe holds: a job can make it larger than a chunk, up to 1 MiB."""
        total = 0
        while total < 16 * CHUNK_BYTES:
            try:
                chunk = os.read(fd, CHUNK_BYTES)
            except BlockingIOError:
                break
            self._channel.send({"type": "output", "is_stderr": fd == self._stderr_fd}, chunk)
            total += len(chunk)
            if len(chunk) < CHUNK_BYTES:
                break
        return total
