"""Gives a new interpreter the search path that its block was ordered to have, then removes every trace of itself."""

import os
import sys

sys.path.remove(os.path.dirname(__file__))
sys.path[:0] = os.environ.pop("TOOLYARD_SEARCH_PATH").split(os.pathsep)
del os.environ["PYTHONSAFEPATH"]
if inherited := os.environ.pop("PYTHONPATH").partition(os.pathsep)[2]:
    os.environ["PYTHONPATH"] = inherited
