"""Reads a source for steps whose effect would differ because libraries have been imported ahead of them."""

import _ast
import io
import re
import sys
from collections.abc import Iterator

from .preload import Preloaded

# These look at, or change, how the interpreter imports, or count its objects.
_INSPECTS_THE_INTERPRETER = re.compile(
    rb"sys\.(?:modules|meta_path|path_hooks|getrefcount)|from sys import .*modules|builtins\.__import__"
    rb"|gc\.(?:get_objects|get_referrers|get_freeze_count)|__subclasses__\(\)\[|RLIMIT_(?:AS|DATA)"
    rb"|pip[\"', ]+install"
)
_NAMED_MODULE_FILE = re.compile(rb"(?<!\w)(\w+)(?:/__init__)?\.py[\"']")

_SETS_VARIABLES = re.compile(rb"putenv|setenv|load_dotenv")
_ENVIRONMENT = re.compile(rb"\benvironb?\b")
_ENVIRONMENT_NAMES = ("environ", "environb")
_READING_METHODS = ("get", "keys", "values", "items", "copy")

# A library reads these as it loads, or sets them over what the script has set.
_SETS_UP_THE_PROCESS = re.compile(
    rb"filterwarnings|simplefilter|resetwarnings|catch_warnings|setrecursionlimit|setlocale|sched_setaffinity"
    rb"|basicConfig|dictConfig|sys\.std(?:out|err)\s*=[^=]|redirect_std"
)
_LISTS_WARNING_FILTERS = re.compile(rb"\.filters\b|from warnings import.*\bfilters\b")
_IMPORT = re.compile(rb"\b(?:from|import)[ \t]+([\w., \t]+)")


def depend_on_imports(sources: list[bytes], preloaded: Preloaded) -> bool:
    """Takes a script and the modules beside it."""
    if preloaded.packages and _set_up_before_imports(sources, preloaded.packages):
        return True
    return any(_depends_on_imports(source, preloaded) for source in sources)


def _depends_on_imports(source: bytes, preloaded: Preloaded) -> bool:
    if _INSPECTS_THE_INTERPRETER.search(source):
        return True
    if preloaded.has_libraries and b"env" in source and _changes_the_environment(source):
        return True
    # It may write such a file and then import it.
    return b".py" in source and any(n.decode() in preloaded.top_level_names for n in _NAMED_MODULE_FILE.findall(source))


def _changes_the_environment(source: bytes) -> bool:
    """Libraries read the environment as they load. Anything but a plain read may change it, under another name too."""
    if _SETS_VARIABLES.search(source):
        return True
    if not (mentions := len(_ENVIRONMENT.findall(source))):
        return False
    # The compiler's warnings are for the real run to show.
    stderr, sys.stderr = sys.stderr, io.StringIO()
    try:
        tree = compile(source, "", "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return True
    finally:
        sys.stderr = stderr
    return sum(map(_plain_reads, _nodes(tree))) < mentions


def _plain_reads(node: _ast.AST) -> int:
    read: list[_ast.expr] = []
    match node:
        case _ast.alias(name=name, asname=None):
            return name in _ENVIRONMENT_NAMES
        case _ast.Subscript(ctx=_ast.Load()):
            read = [node.value]
        case _ast.Attribute() if node.attr in _READING_METHODS:
            read = [node.value]
        case _ast.Compare():
            read = node.comparators
        case _ast.For() | _ast.comprehension():
            read = [node.iter]
        case _ast.Dict():
            read = [value for key, value in zip(node.keys, node.values, strict=True) if key is None]
        case _ast.Call(func=_ast.Name(id="dict" | "list" | "sorted" | "len" | "print")):
            read = node.args
    return sum(
        getattr(it, "attr", None) in _ENVIRONMENT_NAMES or getattr(it, "id", None) in _ENVIRONMENT_NAMES for it in read
    )


def _nodes(tree: _ast.AST) -> Iterator[_ast.AST]:
    """As ast.walk, whose module would make every template larger."""
    pending: list[object] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, _ast.AST):
            yield node
            pending += vars(node).values()


def _set_up_before_imports(sources: list[bytes], packages: frozenset[bytes]) -> bool:
    """The order is certain only if every import of these packages stands unindented above the step, in its file."""
    if any(b"warnings" in source and _LISTS_WARNING_FILTERS.search(source) for source in sources):
        return True
    steps = [(source, step.start()) for source in sources if (step := _SETS_UP_THE_PROCESS.search(source))]
    for source in sources if steps else ():
        for found in _IMPORT.finditer(source):
            if not packages.isdisjoint(re.split(rb"[., \t]+", found[1])):
                is_indented = source[found.start() - 1 : found.start()] not in (b"", b"\n")
                if is_indented or any(other is not source or at < found.start() for other, at in steps):
                    return True
    return False
