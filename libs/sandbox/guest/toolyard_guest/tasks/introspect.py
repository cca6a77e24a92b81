"""Checks that a typed tool has its two models and its handler, and reads their schemas."""

import ast
import importlib
import inspect
import json
from types import ModuleType
from typing import Any

from .problem import Problem, run_tool_code
from .tool_module import load_tool, read_source

_MOST_SCHEMA_BYTES = 1 << 18


def introspect(script: str, probes: bytes) -> bytes:
    for name in json.loads(probes):
        run_tool_code("environment", script, importlib.import_module, name)
    pydantic = run_tool_code("environment", script, importlib.import_module, "pydantic")
    if not pydantic.VERSION.startswith("2."):
        raise Problem("environment", f"A typed tool needs Pydantic 2, and the pins give {pydantic.VERSION}.")
    tool = load_tool(script, "environment")
    lines = _definition_lines(read_source(script))
    for name in ("Input", "Output"):
        model = _require(tool, name, lines, f"class {name}(BaseModel)")
        if not (isinstance(model, type) and issubclass(model, pydantic.BaseModel)):
            raise Problem("models", f"{_at(name, lines)}`{name}` must be a subclass of pydantic.BaseModel.")
    _check_handler(_require(tool, "handler", lines, "def handler(input: Input) -> Output"), _at("handler", lines))

    argument_schema = _schema(tool.Input, "validation", _at("Input", lines))
    if argument_schema.get("type") != "object":
        raise Problem("schema", f"{_at('Input', lines)}`Input` must be an object, since arguments have names.")
    output_schema = _schema(tool.Output, "serialization", _at("Output", lines))
    return json.dumps({"argument_schema": argument_schema, "output_schema": output_schema}).encode()


def _definition_lines(source: str) -> dict[str, int]:
    """Where each top-level name is last defined. The empty name has the last line."""
    lines = {"": len(source.splitlines())}
    for node in ast.parse(source).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            lines[node.name] = node.lineno
        elif isinstance(node, ast.Assign):
            lines.update({target.id: node.lineno for target in node.targets if isinstance(target, ast.Name)})
    return lines


def _at(name: str, lines: dict[str, int]) -> str:
    return f"Line {lines[name]}: " if name in lines else ""


def _require(tool: ModuleType, name: str, lines: dict[str, int], example: str) -> Any:
    if hasattr(tool, name):
        return getattr(tool, name)
    difflib = importlib.import_module("difflib")
    others = [other for other in lines if other not in ("Input", "Output", "handler")]
    for near in difflib.get_close_matches(name, others, n=1, cutoff=0.55):
        raise Problem("models", f"{_at(near, lines)}`{name}` is missing. Should `{near}` be `{example}`?")
    raise Problem("models", f"{_at('', lines)}the source ends without `{name}`. Add `{example}` at the top level.")


def _check_handler(handler: Any, at: str) -> None:
    if not callable(handler):
        raise Problem("models", f"{at}`handler` must be a function.")
    if inspect.iscoroutinefunction(handler) or inspect.isasyncgenfunction(handler):
        raise Problem("models", f"{at}`handler` must not be `async`. It can call `asyncio.run` itself.")
    if inspect.isgeneratorfunction(handler):
        raise Problem("models", f"{at}`handler` must return its Output, not yield it.")
    try:
        inspect.signature(handler).bind(None)
    except TypeError:
        raise Problem("models", f"{at}`handler` must take one argument, the Input.") from None


def _without_ellipses(part: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in part.items() if value is not ...}


def _schema(model: Any, mode: str, at: str) -> dict[str, Any]:
    try:
        text = json.dumps(model.model_json_schema(mode=mode))
        # JSON cannot say that a default or a bound is infinite, so the schema does without it.
        schema: dict[str, Any] = json.loads(text, parse_constant=lambda _: ..., object_hook=_without_ellipses)
    except Exception as error:
        raise Problem("schema", f"{at}`{model.__name__}` has no JSON schema: {error}") from None
    if len(text) > _MOST_SCHEMA_BYTES:
        raise Problem("schema", f"{at}the schema of `{model.__name__}` is past the limit of 256 KiB.")
    # A recursive model is only a reference at its top, and a function's parameters must be an object there.
    if reference := schema.pop("$ref", None):
        schema.update(schema["$defs"][reference.rpartition("/")[2]])
    return schema
