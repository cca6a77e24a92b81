"""Looks for a tool's secrets in the files that it made. This stops accidents, not a tool that means to leak."""

import importlib
from typing import BinaryIO

_CHUNK_BYTES = 1 << 20
_MOST_UNPACKED_BYTES = 1 << 28


def holds_secret(path: str, spellings: list[str]) -> bool:
    """Also inside gzip and ZIP files, which Office documents are."""
    needles = [spelling.encode(encoding) for spelling in spellings for encoding in ("utf-8", "utf-16-le")]
    with open(path, "rb") as file:
        start = file.read(2)
        file.seek(0)
        if _search(file, needles, 1 << 62)[0]:
            return True
    try:
        if start == b"\x1f\x8b":
            with importlib.import_module("gzip").open(path) as packed:
                return _search(packed, needles, _MOST_UNPACKED_BYTES)[0]
        return start == b"PK" and _search_archive(path, needles)
    except Exception:
        # It only looks like an archive.
        return False


def _search_archive(path: str, needles: list[bytes]) -> bool:
    budget = _MOST_UNPACKED_BYTES
    with importlib.import_module("zipfile").ZipFile(path) as archive:
        for entry in archive.infolist():
            with archive.open(entry) as packed:
                is_found, budget = _search(packed, needles, budget)
            if is_found:
                return True
    return False


def _search(file: BinaryIO, needles: list[bytes], budget: int) -> tuple[bool, int]:
    overlap = max(map(len, needles))
    window = b""
    while budget > 0 and (chunk := file.read(_CHUNK_BYTES)):
        budget -= len(chunk)
        window = window[-overlap:] + chunk
        if any(needle in window for needle in needles):
            return True, budget
    return False, budget
