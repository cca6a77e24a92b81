/** Pieces of Python whose effects a warm interpreter could get wrong. The differential test combines them. */

export const statements = {
  streams: 'import sys\nprint("out", end=" "); print("err", file=sys.stderr); sys.stdout.buffer.write(b"raw\\n")',
  identity: "import sys, os\nprint(__name__, sys.argv, __file__, sys.path[0], __spec__, __package__, os.getcwd())",
  globals: 'print(sorted(n for n in globals() if n.startswith("__")), type(__loader__).__name__, type(__builtins__))',
  flags: "import sys\nprint(sys.flags, sys.getrecursionlimit(), sys.stdout.encoding, sys.stdin.errors, sys.exc_info())",
  stack: "import traceback, sys\ntraceback.print_stack(); print(sys._getframe().f_back)",
  warning:
    'import warnings\nwarnings.warn("near"); warnings.warn("far", stacklevel=2); warnings.warn("old", DeprecationWarning)',
  depth: "def down(n):\n    try: return down(n + 1)\n    except RecursionError: return n\nprint(down(0))",
  stdin: "import sys\nprint(repr(sys.stdin.readline()), sys.stdin.isatty())",
  signals:
    "import signal\nprint([signal.getsignal(n) for n in (2, 13, 15, 17)], signal.pthread_sigmask(signal.SIG_BLOCK, []))",
  descriptors: 'import os\nfd = os.open("/dev/null", 0); print(fd); os.close(fd)',
  devStdout: 'with open("/dev/stdout", "w") as out: out.write("through the device\\n")',
  unclosedText: 'text = open("text.txt", "w"); text.write("kept")',
  unclosedInModule: 'import json\njson.held = open("held.bin", "wb"); json.held.write(b"held")',
  unclosedGzip:
    'import gzip, io\npacked = io.TextIOWrapper(gzip.GzipFile("a.gz", "wb", mtime=0)); packed.write("packed")',
  unclosedZip:
    'import zipfile\narchive = zipfile.ZipFile("a.zip", "w"); archive.writestr(zipfile.ZipInfo("in.txt"), "x")',
  unclosedCsv: 'import csv\nrows = csv.writer(open("rows.csv", "w")); rows.writerow([1, "a b"])',
  temporaryFile:
    'import os, tempfile\nscratch = tempfile.NamedTemporaryFile(dir="."); os.rename(scratch.name, "scratch"); scratch._closer.name = "scratch"',
  sqlite: 'import sqlite3\ndb = sqlite3.connect("a.db"); db.execute("create table if not exists t(a)"); db.commit()',
  atexit: 'import atexit\natexit.register(print, "second"); atexit.register(print, "first")',
  failingAtexit: 'import atexit\natexit.register(int, "x")',
  // Not `print`: Python itself may have dropped sys.stdout by then.
  finalizer: 'import os\nclass Loud:\n    def __del__(self, write=os.write): write(1, b"finalized\\n")\nloud = Loud()',
  thread:
    'import threading\nthreading.Thread(target=lambda: (threading.main_thread().join(), print("late thread"))).start()',
  daemon: "import threading, time\nthreading.Thread(target=time.sleep, args=(60,), daemon=True).start()",
  futures: "from concurrent.futures import ThreadPoolExecutor\nprint(list(ThreadPoolExecutor().map(abs, [-1, -2])))",
  asyncio: 'import asyncio\nprint(asyncio.run(asyncio.sleep(0, "awaited")))',
  fork: 'import os, warnings\nwarnings.filterwarnings("ignore", ".*multi-threaded")\nif os.fork() == 0:\n    print("child"); os._exit(3)\nprint(os.wait()[1] >> 8)',
  subprocess: 'import subprocess\nsubprocess.run("yes | head -1; echo $?", shell=True)',
  cOutput: 'import ctypes\nctypes.CDLL(None).puts(b"from C")',
  logging: 'import logging\nlogging.basicConfig(filename="log.txt"); logging.warning("logged")',
  seeded: "import random\nrandom.seed(7); print(random.random())",
  helper: "import helper\nprint(helper.__file__, helper.twice(2))",
  pickle: "import pickle\nclass Point: pass\nprint(type(pickle.loads(pickle.dumps(Point()))))",
  source: "import inspect\ndef shown(): return 1\nprint(inspect.getsource(shown))",
  redirected: 'import sys\nsys.stdout = open("stdout.txt", "a"); print("redirected")',
  numpy: "import numpy as np\nnp.random.seed(1); print(np.random.rand(2), np.array([1.0]) / 0)",
  pandas: 'import pandas as pd\nprint(pd.DataFrame({"k": ["a", "a"], "v": [1, 2]}).groupby("k").sum())',
  pydantic: 'from pydantic import BaseModel\nclass Item(BaseModel):\n    n: int\nprint(repr(Item(n="2")))',
};

export const endings = {
  none: "",
  code: "raise SystemExit(7)",
  wrappedCode: "import sys; sys.exit(256 + 9)",
  negativeCode: "exit(-1)",
  message: 'import sys; sys.exit(("a", "tuple"))',
  immediate: "import os; os._exit(5)",
  error: "def fail(): return {}['key']\nfail()",
  chained: 'try: 1 / 0\nexcept Exception as cause: raise ValueError("outer") from cause',
  group: 'raise ExceptionGroup("both", [ValueError(1), TypeError(2)])',
  suggestion: "import collections\ncollections.Countr",
  recursion: "def forever(): forever()\nforever()",
  interrupt: "raise KeyboardInterrupt",
  terminated: "import os, signal; os.kill(os.getpid(), signal.SIGTERM)",
  hook: 'import sys\nsys.excepthook = lambda kind, *_: print("hooked", kind.__name__)\nraise OSError',
  brokenHook: "import sys\nsys.excepthook = lambda *_: 1 / 0\nraise OSError",
  closedStdout: "import sys; sys.stdout.close()",
  syntax: "def broken(:",
  indentation: "if True:\npass",
};

export const HELPER = 'log = open("helper.txt", "w"); log.write("from the helper")\ndef twice(n): return 2 * n\n';
