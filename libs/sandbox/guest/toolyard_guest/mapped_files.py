"""Finds changes to files that are mapped into memory, which leave no trace in their times."""

import importlib
import os
from contextlib import suppress


class MappedFiles:
    def __init__(self, folder: str) -> None:
        self._folder = f"{folder}/".encode()
        self._checksums: dict[str, int] = {}

    def changed(self) -> set[str]:
        """Since the last call. One that was mapped then may have been changed and let go since."""
        mapped = self._mapped_for_writing()
        checksums = {path: _checksum(path) for path in mapped | self._checksums.keys()}
        changed = {path for path, checksum in checksums.items() if checksum != self._checksums.get(path)}
        self._checksums = {path: checksums[path] for path in mapped}
        return changed

    def _mapped_for_writing(self) -> set[str]:
        paths: set[str] = set()
        for pid in os.listdir("/proc"):
            if pid.isdigit() and pid != "1":
                with suppress(OSError), open(f"/proc/{pid}/maps", "rb") as maps:
                    if self._folder in (listing := maps.read()):
                        rows = (row.partition(self._folder) for row in listing.splitlines())
                        paths.update(os.fsdecode(path) for head, _, path in rows if path and b" rw-s " in head)
        return paths


def _checksum(path: str) -> int:
    # Late, since each library that a template maps makes its forks dearer.
    crc32 = importlib.import_module("binascii").crc32
    checksum = 0
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        while chunk := file.read(1 << 20):
            checksum = crc32(chunk, checksum)
    return checksum
