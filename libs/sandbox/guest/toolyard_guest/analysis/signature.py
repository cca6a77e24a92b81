"""A function's parameters, as its source gives them."""

import ast
import inspect
from typing import NamedTuple

from .modules import Function

_Kind = inspect.Parameter


class Parameter(NamedTuple):
    name: str
    annotation: ast.expr | None
    default: ast.expr | None
    is_positional_only: bool = False


def function_of(node: ast.stmt) -> Function | None:
    """A class is called through its __init__, whose first parameter the caller does not give."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return node
    methods = node.body if isinstance(node, ast.ClassDef) else []
    return next((it for it in methods if isinstance(it, ast.FunctionDef) and it.name == "__init__"), None)


def parameters_of(function: Function) -> list[Parameter]:
    given = function.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults + given.kw_defaults
    parameters = [
        Parameter(it.arg, it.annotation, default, it in given.posonlyargs)
        for it, default in zip([*positional, *given.kwonlyargs], defaults, strict=True)
    ]
    return parameters[1:] if function.name == "__init__" else parameters


def shown_signature(name: str, node: ast.stmt) -> str:
    if not (function := function_of(node)):
        return f"{name}(...)"
    parameters = ast.unparse(function.args)
    if function is not node:
        return f"{name}({parameters.partition(', ')[2]})"
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    return f"{'async ' * isinstance(function, ast.AsyncFunctionDef)}{name}({parameters}){returns}"


def call_fault(example: str, names: set[str], node: ast.stmt) -> str | None:
    """Running an example proves little if it swallows the error, or never makes the call."""
    try:
        nodes = list(ast.walk(ast.parse(example)))
    except SyntaxError as error:
        return f"it has a syntax error on line {error.lineno}"
    calls = [it for it in nodes if isinstance(it, ast.Call) and ast.unparse(it.func).rpartition(".")[2] in names]
    if not calls:
        return "it never calls the function"
    if any(isinstance(it, ast.Try) and not set(calls).isdisjoint(ast.walk(it)) for it in nodes):
        return "it catches the function's errors, so running it proves nothing"
    if not (function := function_of(node)):
        return None
    for call in calls:
        if not any(isinstance(it, ast.Starred) for it in call.args) and all(it.arg for it in call.keywords):
            try:
                _signature(function).bind(*call.args, **{str(it.arg): it for it in call.keywords})
            except TypeError as error:
                return f"its call does not fit the signature: {error}"
    return None


def _signature(function: Function) -> inspect.Signature:
    keyword_only = {it.arg for it in function.args.kwonlyargs}
    parameters = []
    for it in parameters_of(function):
        by_keyword = _Kind.KEYWORD_ONLY if it.name in keyword_only else _Kind.POSITIONAL_OR_KEYWORD
        kind = _Kind.POSITIONAL_ONLY if it.is_positional_only else by_keyword
        parameters.append(_Kind(it.name, kind, default=it.default or _Kind.empty))
    rests = ((function.args.vararg, _Kind.VAR_POSITIONAL), (function.args.kwarg, _Kind.VAR_KEYWORD))
    parameters += [_Kind(rest.arg, rest_kind) for rest, rest_kind in rests if rest]
    return inspect.Signature(sorted(parameters, key=lambda it: it.kind))
