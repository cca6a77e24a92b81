"""Gives a new interpreter the search path that its block was ordered to have, then removes every trace of itself."""

import os
import sys

sys.path.remove(os.path.dirname(__file__))
first, last = eval(os.environ.pop("TOOLYARD_SEARCH_PATH"))  # json would be one more module loaded
sys.path[:] = [*first, *sys.path, *last]
del os.environ["PYTHONSAFEPATH"]
if inherited := os.environ.pop("PYTHONPATH").partition(os.pathsep)[2]:
    os.environ["PYTHONPATH"] = inherited
