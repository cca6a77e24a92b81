"""Finds a tool's function, and says what a caller must know about it."""

import ast
from typing import Any

from .effects import files_written, variables_read
from .examples import Examples
from .modules import Function, Modules, Unusable, definitions
from .signature import call_fault, function_of, shown_signature

_MOST_LISTED = 12
_MOST_DOC_LENGTH = 6000


def describe(
    modules: Modules, target: dict[str, Any], upload_name: str, importable: set[str], example: str | None
) -> dict[str, Any]:
    name: str = target["name"]
    own_module = modules.named_by(target["path"]) if target.get("path") else None
    for hiding, what in ((name, "tool"), (own_module, "file")):
        if hiding in importable:
            raise Unusable(f'"{hiding}" would hide the module of that name that Python already has. Rename the {what}')
    module, attribute, home, node = _find_entry(modules, name, own_module, upload_name)
    reached = modules.reached_from(module)
    trees = [modules.tree(it) for it in reached]
    local = modules.top_level_names()
    imports = {it for each in reached for it in modules.imports(each, ast.walk(modules.tree(each)))}
    at_load = {it for each in reached for it in modules.imports(each, iter(modules.tree(each).body))}

    # Under its own name, unless a package of that name is in the way.
    is_aliased = name not in local
    import_from, import_name = (name, name) if is_aliased else (module, attribute)
    function = function_of(node)
    tree = modules.tree(home)
    known = {key: value for each in reversed([tree, *trees]) for key, value in definitions(each).items()
             if not isinstance(value, ast.Import | ast.ImportFrom)}  # fmt: skip
    exported = definitions(modules.tree(module))
    examples = Examples(known, function, lambda it: import_from if it in exported else home)
    documented = node if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) else tree
    return {
        "entry": {"module": module, "function": attribute, "is_aliased": is_aliased},
        "import_from": import_from,
        "import_name": import_name,
        "exports": [] if "*" in exported else sorted({*exported, import_name}),
        "signature": shown_signature(import_name, node),
        "docstring": (ast.get_docstring(documented) or ast.get_docstring(tree) or "")[:_MOST_DOC_LENGTH],
        "types": examples.described_types()[:_MOST_LISTED],
        "other_functions": _other_functions(exported, node),
        "variables": variables_read(trees),
        "writes": files_written(trees)[:_MOST_LISTED],
        "imports": sorted(it for it in imports if it.partition(".")[0] not in local),
        "warnings": _warnings(
            name, import_from, import_name, local, {it.partition(".")[0] for it in at_load}, importable
        ),
        "examples": examples.programs(import_from, import_name, ast.get_docstring(documented) or ""),
        "example_fault": call_fault(example, {import_name, attribute}, node) if example else None,
    }


def _warnings(
    name: str, module: str, function: str, local: set[str], at_load: set[str], importable: set[str]
) -> list[str]:
    missing, hidden = sorted(at_load - local - importable - {""}), sorted(local & importable)
    return [
        *(f"The code imports {it}, which is not installed. Pin it in `dependencies`." for it in missing),
        *(f"The upload's {it} hides the module of that name, also from libraries that need it." for it in hidden),
        *(
            [f"A package has the tool's name, so it is imported with `from {module} import {function}`."]
            * (module != name)
        ),
    ]


def _find_entry(
    modules: Modules, name: str, own_module: str | None, upload_name: str
) -> tuple[str, str, str, ast.stmt]:
    """The function is named after the tool, or else after the file or the archive."""
    if own_module:
        candidates = [(own_module, name), (own_module, own_module.rpartition(".")[2])]
    else:
        candidates = [(it, wanted) for wanted in (name, upload_name) for it in _mentioning(modules, wanted)]
        # Downloads get names such as "fee (1).zip" and "fee-main.zip". One file that could be a tool by itself will do.
        own_names = [(it, it.rpartition(".")[2]) for it in modules.paths]
        namesakes = [(it, last) for it, last in own_names if f"def {last}(".encode() in modules.content(it)]
        is_sole = len({modules.paths[it] for it, _ in namesakes}) == 1
        candidates += namesakes if is_sole and upload_name != name else []
    for module, attribute in candidates:
        if found := modules.find(module, attribute):
            return (module, attribute, *found) if own_module or module == attribute else (found[0], attribute, *found)
    searched = [own_module] if own_module else [it for it in modules.paths if "." not in it][:_MOST_LISTED]
    defined = [
        key for it in searched for key, node in definitions(modules.tree(it)).items() if _is_public_function(key, node)
    ]
    where = modules.shown(own_module) if own_module else "The archive"
    others = f"It has: {', '.join(defined[:_MOST_LISTED])}" if defined else "It has no functions"
    raise Unusable(f'{where} has no function named "{name}". A tool is named after its function. {others}')


def _mentioning(modules: Modules, name: str) -> list[str]:
    """The modules that may define a name: the one of that name first, then the nearest to the top."""
    found = [it for it in modules.paths if it == name or name.encode() in modules.content(it)]
    return sorted(found, key=lambda it: (it != name, it.count(".")))


def _is_public_function(name: str, node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and not name.startswith("_")


def _other_functions(exported: dict[str, ast.stmt], main: ast.stmt | Function) -> list[str]:
    others = {name: node for name, node in exported.items() if _is_public_function(name, node) and node is not main}
    return [shown_signature(name, node) for name, node in others.items() if name != "main"][:_MOST_LISTED]
