"""What a tool reads from its environment and writes to its folder."""

import ast
from collections.abc import Iterator
from typing import Any

_SAVING_METHODS = {"save", "savefig", "to_csv", "to_excel", "to_json", "to_html", "to_parquet", "savetxt"}
_SAVING_CLASSES = {"Canvas", "SimpleDocTemplate", "ExcelWriter"}


def _nodes(trees: list[ast.Module]) -> Iterator[ast.AST]:
    for tree in trees:
        yield from ast.walk(tree)


def variables_read(trees: list[ast.Module]) -> list[dict[str, Any]]:
    """One is optional if the code gives it a default."""
    constants = _assigned(trees)
    required: dict[str, bool] = {}
    for node in _nodes(trees):
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            reader, key, is_required = f"{ast.unparse(node.value)}.get", node.slice, True
        elif isinstance(node, ast.Call) and node.args:
            reader, key, is_required = ast.unparse(node.func), node.args[0], len(node.args) + len(node.keywords) == 1
        else:
            continue
        name = constants.get(key.id, key) if isinstance(key, ast.Name) else key
        if (
            reader.endswith(("environ.get", "getenv"))
            and isinstance(name, ast.Constant)
            and isinstance(name.value, str)
        ):
            required[name.value] = required.get(name.value, False) or is_required
    return [{"name": name, "is_required": is_required} for name, is_required in required.items()]


def files_written(trees: list[ast.Module]) -> list[str]:
    """The expressions that name them, with a plain variable replaced by what it was given."""
    assigned = _assigned(trees)
    targets = [target for node in _nodes(trees) if isinstance(node, ast.Call) and (target := written_by(node))]
    shown = (ast.unparse(assigned.get(it.id, it) if isinstance(it, ast.Name) else it) for it in targets)
    return [it for it in dict.fromkeys(shown) if "IO(" not in it]


def written_by(call: ast.Call) -> ast.expr | None:
    """The expression that names the file that a call writes, if it writes one."""
    name = ast.unparse(call.func).rpartition(".")[2]
    if name in ("write_text", "write_bytes") and isinstance(call.func, ast.Attribute):
        return call.func.value
    modes = [*call.args[1:2], *(it.value for it in call.keywords if it.arg == "mode")]
    is_opened = name in ("open", "ZipFile") and any(set("wax") & set(ast.unparse(it)[:3]) for it in modes)
    return call.args[0] if call.args and (is_opened or name in _SAVING_METHODS | _SAVING_CLASSES) else None


def _assigned(trees: list[ast.Module]) -> dict[str, ast.expr]:
    assignments = (node for node in _nodes(trees) if isinstance(node, ast.Assign))
    return {it.id: node.value for node in assignments for it in node.targets if isinstance(it, ast.Name)}
