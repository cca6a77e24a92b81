"""Writes programs that call a tool with sensible arguments. They are guesses, to be tried before they are shown."""

import ast
import json
import re
from collections.abc import Callable
from functools import partial

from .effects import written_by
from .modules import Function
from .plausible import number_for, singular, text_for
from .signature import Parameter, parameters_of
from .usage import Usage, called_name

_MOST_DEPTH = 4
_SEQUENCES = {"list", "List", "Sequence", "Iterable", "Collection"}
_MAPPINGS = {"dict", "Dict", "Mapping"}
_LIBRARY_TYPES = {
    "date": ("import datetime as dt", "dt.date(2025, 3, 3)"),
    "datetime": ("import datetime as dt", "dt.datetime(2025, 3, 3, 9, 30)"),
    "timedelta": ("import datetime as dt", "dt.timedelta(days=3)"),
    "Decimal": ("from decimal import Decimal", 'Decimal("120.50")'),
    "UUID": ("import uuid", "uuid.uuid4()"),
    "ndarray": ("import numpy as np", "np.array([12.0, 15.5, 11.0, 18.5])"),
    "Series": ("import pandas as pd", "pd.Series([12.0, 15.5, 11.0, 18.5])"),
    "DataFrame": ("import pandas as pd", 'pd.DataFrame({"name": ["north", "south"], "amount": [120, 80]})'),
}
_FILE_NAME = re.compile(r"(?:^|_)(?:path|file|filename|output|out|dest)(?:_|$)")
_OUTPUT_NAME = re.compile(r"out|dest|target|save")
_EXTENSION = re.compile(r"\b(csv|json|xlsx|png|jpg|pdf|docx|pptx|txt|md|html|zip)\b")


class Examples:
    def __init__(self, known: dict[str, ast.stmt], function: Function | None, module_of: Callable[[str], str]) -> None:
        self._known = known
        self._function = function
        self._module_of = module_of
        self._usage = Usage(known)
        self._parameters = parameters_of(function) if function else []
        self._imports: list[str] = []
        self._set_up: list[str] = []

    def described_types(self) -> list[str]:
        """The tool's own classes that its signature mentions, and those that they mention, without their methods."""
        pending: list[ast.AST | None] = [it.annotation for it in self._parameters]
        pending.append(self._function.returns if self._function else None)
        described: dict[str, str] = {}
        for node in pending:
            for name in re.findall(r"\w+", ast.unparse(node)) if node else []:
                if name not in described and isinstance(definition := self._known.get(name), ast.ClassDef):
                    fields = [it for it in definition.body if isinstance(it, ast.Assign | ast.AnnAssign)]
                    lines = "".join(f"\n    {ast.unparse(it)}" for it in fields)
                    described[name] = f"class {name}({', '.join(map(ast.unparse, definition.bases))}):{lines}"
                    pending += fields
        return list(described.values())

    def programs(self, module: str, name: str, docstring: str) -> list[str]:
        """The likeliest first: the author's own example, then guesses."""
        own = re.findall(rf"^\s*(?:>>> )?(?:\w+ = )?({re.escape(name)}\(.*\))\s*$", docstring, re.MULTILINE)
        calls: list[Callable[[], str]] = [partial(str, it) for it in list(filter(_has_only_literals, own))[:1]]
        calls += [lambda: self._call(name, docstring, False), lambda: self._call(name, "", True)]
        programs = []
        for make_call in calls:
            self._imports, self._set_up = [f"from {module} import {name}"], []
            call = make_call()
            if self._function and any(isinstance(it, ast.Yield | ast.YieldFrom) for it in ast.walk(self._function)):
                # A generator runs only as it is read.
                call = f"list({call})"
            elif isinstance(self._function, ast.AsyncFunctionDef):
                call = self._needing("import asyncio", f"asyncio.run({call})")
            imports = sorted(dict.fromkeys(self._imports), key=lambda it: not it.startswith("import"))
            programs.append("\n".join([*imports, "", *self._set_up, f"result = {call}", "print(result)"]))
        return list(dict.fromkeys(programs))

    def _call(self, name: str, docstring: str, fills_optional: bool) -> str:
        arguments = []
        for it in self._parameters:
            if it.default is None or (fills_optional and ast.unparse(it.default) == "None"):
                value = self._argument(it, docstring)
                arguments.append(f"\n    {value}," if it.is_positional_only else f"\n    {it.name}={value},")
        return f"{name}({''.join(arguments)}{'\n' * bool(arguments)})"

    def _argument(self, parameter: Parameter, docstring: str) -> str:
        name, uses = parameter.name, self._usage.uses(parameter.name, self._function)
        annotation = ast.unparse(parameter.annotation) if parameter.annotation else "str"
        if re.search(r"\bstr\b|Path", annotation) and "[" not in annotation and _FILE_NAME.search(name):
            path = repr(self._file(name, uses))
            return self._needing("from pathlib import Path", f"Path({path})") if "str" not in annotation else path
        guessed = self._usage.guess(name, uses)
        if isinstance(guessed, str) and guessed[:1] in "[{" and (documented := _documented_json(name, docstring)):
            guessed = documented
        return self._typed(name, parameter.annotation, guessed, _MOST_DEPTH)

    def _file(self, name: str, uses: list[ast.AST]) -> str:
        """A file that the tool reads is made by the example first."""
        calls = [it for use in uses if isinstance(it := self._usage.parent(use), ast.Call)]
        body = ast.unparse(self._function) if self._function else ""
        clues = " ".join([name, *map(called_name, calls), body]).replace("_", " ").replace("excel", "xlsx")
        extension = next(iter(_EXTENSION.findall(clues.replace("Image.open", " png ").lower())), "txt")
        if _OUTPUT_NAME.search(name) or any(written_by(call) in uses for call in calls):
            return f"result.{extension}"
        path = f"sample.{extension}"
        keys = re.findall(r"""(?:\[|get\(|groupby\()'([\w ]+)'""", body)
        row = {key: self._usage.guess(key, []) for key in dict.fromkeys([*keys, "name", "amount"])}
        if extension in ("csv", "xlsx"):
            save = "to_csv" if extension == "csv" else "to_excel"
            line = self._needing("import pandas as pd", f"pd.DataFrame([{row}] * 3).{save}({path!r}, index=False)")
        elif extension in ("png", "jpg"):
            line = self._needing("from PIL import Image", f"Image.new('RGB', (640, 480), 'navy').save({path!r})")
        else:
            content = json.dumps(row) if extension == "json" else text_for("text")
            line = self._needing("from pathlib import Path", f"Path({path!r}).write_text({content!r})")
        self._set_up.append(f"{line}  # stands for the user's file")
        return path

    def _needing(self, statement: str, expression: str) -> str:
        self._imports.append(statement)
        return expression

    def _typed(self, name: str, annotation: ast.expr | None, guessed: object, depth: int) -> str:
        """Source for a value of a type. The guess from its use is taken wherever the type allows."""
        if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
            annotation = next(iter(_expressions(annotation.value)), None)
        if annotation is None or not depth:
            return repr(guessed)
        if isinstance(annotation, ast.BinOp):
            is_none = ast.unparse(annotation.left) == "None"
            return self._typed(name, annotation.right if is_none else annotation.left, guessed, depth)
        base, inner = (
            (annotation.value, annotation.slice) if isinstance(annotation, ast.Subscript) else (annotation, None)
        )
        kind = ast.unparse(base).rpartition(".")[2]
        parts = list(getattr(inner, "elts", [inner])) if inner else []
        if kind == "Literal":
            return ast.unparse(parts[0])
        if kind in ("Optional", "Union", "Annotated"):
            return self._typed(name, parts[0], guessed, depth)
        if kind in _SEQUENCES | _MAPPINGS | {"tuple", "Tuple", "set", "Set"}:
            return self._container(name, kind, parts, guessed, depth - 1)
        if definition := self._known.get(kind):
            return self._own_type(name, definition, guessed, depth - 1)
        if kind in _LIBRARY_TYPES:
            return self._needing(*_LIBRARY_TYPES[kind])
        text = guessed if isinstance(guessed, str) and guessed != "example" else text_for(name)
        scalars = {"int": max(int(number_for(name)), 1), "float": float(number_for(name)), "bool": True}
        return repr({**scalars, "str": text, "bytes": text.encode()}.get(kind, guessed))

    def _container(self, name: str, kind: str, parts: list[ast.expr], guessed: object, depth: int) -> str:
        item = singular(name)
        if kind in _MAPPINGS:
            entries = guessed if isinstance(guessed, dict) else {"north": 120, "south": 80}
            values = (
                f"{key!r}: {self._typed(key, parts[-1] if parts else None, it, depth)}" for key, it in entries.items()
            )
            return f"{{{', '.join(values)}}}"
        first = guessed[0] if isinstance(guessed, list | tuple) and guessed else self._usage.guess(item, [])
        if kind in ("tuple", "Tuple") and parts:
            return f"({', '.join(self._typed(item, it, first, depth) for it in parts if ast.unparse(it) != '...')},)"
        if parts and ast.unparse(parts[0]) in ("float", "int"):
            return "[12, 15, 11, 18, 14]"
        if not parts and isinstance(guessed, list):
            return repr(guessed)
        element = self._typed(item, parts[0] if parts else None, first, depth)
        return f"{{{element}}}" if kind in ("set", "Set") else f"[{element}]"

    def _own_type(self, name: str, definition: ast.stmt, guessed: object, depth: int) -> str:
        if not isinstance(definition, ast.ClassDef):
            return self._typed(name, getattr(definition, "value", None), guessed, depth)
        self._imports.append(f"from {self._module_of(definition.name)} import {definition.name}")
        if "Enum" in " ".join(map(ast.unparse, definition.bases)):
            members = [ast.unparse(it.targets[0]) for it in definition.body if isinstance(it, ast.Assign)]
            return f"{definition.name}.{next(iter(members), '')}"
        fields = [
            Parameter(ast.unparse(it.target), it.annotation, it.value)
            for it in definition.body
            if isinstance(it, ast.AnnAssign)
        ]
        for method in definition.body:
            if isinstance(method, ast.FunctionDef) and method.name == "__init__":
                fields = parameters_of(method)
        required = [it for it in fields if it.default is None or _is_required_field(it.default)]
        values = (
            f"{it.name}={self._typed(it.name, it.annotation, self._usage.guess(it.name, []), depth)}" for it in required
        )
        return f"{definition.name}({', '.join(values)})"


def _is_required_field(default: ast.expr) -> bool:
    if not (isinstance(default, ast.Call) and called_name(default) in ("Field", "field")):
        return False
    has_default = any(it.arg in ("default", "default_factory") for it in default.keywords)
    return not has_default and [ast.unparse(it) for it in default.args] in ([], ["..."])


def _expressions(source: str) -> list[ast.expr]:
    try:
        return [ast.parse(source, mode="eval").body]
    except SyntaxError:
        return []


def _has_only_literals(call: str) -> bool:
    """A docstring may also repeat the signature, whose arguments are names."""
    return any(sum(isinstance(node, ast.Name) for node in ast.walk(it)) == 1 for it in _expressions(call))


def _documented_json(name: str, docstring: str) -> str | None:
    """The first JSON after the parameter's name, without the `...` that stands for more of the same."""
    rest = re.sub(r",\s*\.\.\.", "", docstring.partition(name)[2])
    try:
        return json.dumps(json.JSONDecoder().raw_decode(rest[re.search(r"[\[{]|$", rest).start() :])[0])  # type: ignore[union-attr]
    except ValueError:
        return None
