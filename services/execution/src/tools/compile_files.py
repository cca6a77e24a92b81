"""Compiles the files that the standard input lists, each to a file named by its place there. None of them runs."""

import json
import py_compile
import sys

for place, path in enumerate(json.load(sys.stdin)):
    py_compile.compile(path, str(place), quiet=2, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH)
