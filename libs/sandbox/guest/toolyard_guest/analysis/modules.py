"""The Python files of an upload, and how they import each other."""

import ast
import os
import pkgutil
import site
import sys
import warnings
from collections.abc import Iterator
from functools import cache

type Function = ast.FunctionDef | ast.AsyncFunctionDef


class Unusable(Exception):
    """Its message tells the author why the file cannot be a tool."""


def importable_names() -> set[str]:
    """What the environment offers, which a tool of the same name would hide."""
    folders = [folder for folder in (*site.getsitepackages(), site.getusersitepackages()) if os.path.isdir(folder)]
    names = {module.name for module in pkgutil.iter_modules(folders)} | set(sys.stdlib_module_names)
    names |= {name for folder in folders for name in os.listdir(folder) if name.isidentifier()}
    return {name for name in names if not name.startswith("_")} - {"bin", "share"} | {"__future__"}


def top_level(tree: ast.Module) -> Iterator[ast.stmt]:
    """The statements that run on import, also inside `if`, `try` and `with`."""
    pending = list(reversed(tree.body))
    while pending:
        yield (node := pending.pop())
        if isinstance(node, ast.If | ast.Try | ast.With) and "__main__" not in ast.unparse(
            getattr(node, "test", _NONE)
        ):
            pending += reversed([*node.body, *getattr(node, "orelse", [])])


_NONE = ast.Constant(None)


def definitions(tree: ast.Module) -> dict[str, ast.stmt]:
    """The statement that last binds each top-level name."""
    found: dict[str, ast.stmt] = {}
    for node in top_level(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            found[node.name] = node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            found.update({target.id: node for target in targets if isinstance(target, ast.Name)})
        elif isinstance(node, ast.Import | ast.ImportFrom):
            found.update({(alias.asname or alias.name).partition(".")[0]: node for alias in node.names})
    return found


class Modules:
    def __init__(self, roots: list[str]) -> None:
        """Takes the folders on the tool's path, in order. The last holds them all."""
        self._base = roots[-1]
        self.paths: dict[str, str] = {}
        for root in roots:
            for folder, subfolders, names in os.walk(root):
                subfolders.sort()
                for path in (os.path.join(folder, name) for name in sorted(names) if name.endswith(".py")):
                    parts = os.path.relpath(path, root).removesuffix(".py").removesuffix("/__init__").split("/")
                    if all("." not in part for part in parts):
                        self.paths.setdefault(".".join(parts), path)
        self.tree = cache(self._parse)

    def top_level_names(self) -> set[str]:
        return {name.partition(".")[0] for name in self.paths}

    def named_by(self, relative_path: str) -> str:
        for name, path in self.paths.items():
            if path == os.path.join(self._base, relative_path):
                return name
        raise Unusable(f"{relative_path} cannot be imported under its name")

    def shown(self, name: str) -> str:
        return os.path.relpath(self.paths[name], self._base)

    def content(self, name: str) -> bytes:
        with open(self.paths[name], "rb") as file:
            return file.read()

    def _parse(self, name: str) -> ast.Module:
        content = self.content(name)
        if content.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise Unusable(f"{self.shown(name)} is saved as UTF-16, which Python cannot read. Save it as UTF-8")
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(content)
                # Some errors, such as `return` outside a function, show only now.
                compile(tree, name, "exec", dont_inherit=True)
        except SyntaxError as error:
            raise Unusable(f"{self.shown(name)}, line {error.lineno or 1}: SyntaxError: {error.msg}") from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise Unusable(f"{self.shown(name)} cannot be read as Python: {error}") from None
        return tree

    def origin(self, name: str, node: ast.ImportFrom) -> str:
        """The absolute name of the module that a `from` statement in module `name` imports from."""
        if not node.level:
            return node.module or ""
        package = name.split(".") if self.paths[name].endswith("/__init__.py") else name.split(".")[:-1]
        return ".".join([*package[: len(package) - node.level + 1], *filter(None, [node.module])])

    def imports(self, name: str, nodes: Iterator[ast.AST]) -> Iterator[str]:
        for node in nodes:
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield (origin := self.origin(name, node))
                yield from (f"{origin}.{alias.name}".lstrip(".") for alias in node.names)

    def reached_from(self, entry: str) -> list[str]:
        """The upload's own modules that importing or calling the entry may load, the entry first."""
        reached = [entry]
        for name in reached:
            for imported in (name, *self.imports(name, ast.walk(self.tree(name)))):
                parts = imported.split(".")
                parents = (".".join(parts[: count + 1]) for count in range(len(parts)))
                reached += [parent for parent in parents if parent in self.paths and parent not in reached]
        return reached

    def find(self, name: str, attribute: str, hops: int = 5) -> tuple[str, ast.stmt] | None:
        """The module and statement that define a module's attribute, through the upload's own imports."""
        tree = self.tree(name)
        node = definitions(tree).get(attribute)
        imports = [node] if node else [it for it in top_level(tree) if isinstance(it, ast.ImportFrom)]
        for statement in imports:
            if (
                isinstance(statement, ast.ImportFrom)
                and hops
                and (origin := self.origin(name, statement)) in self.paths
            ):
                for alias in statement.names:
                    wanted = attribute if alias.name == "*" else alias.name
                    if (alias.asname or wanted) == attribute and (found := self.find(origin, wanted, hops - 1)):
                        return found
        return (name, node) if node and not isinstance(node, ast.Import | ast.ImportFrom) else None
