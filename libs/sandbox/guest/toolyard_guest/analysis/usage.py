"""Guesses a value from what a function does with it."""

import ast
import json
from collections.abc import Iterator

from .modules import Function
from .plausible import number_for, singular, text_for, value_for
from .signature import parameters_of

_MOST_DEPTH = 5
_PASS_THROUGH = {"sorted", "list", "reversed", "tuple", "set", "enumerate", "zip"}
_TAKE_NUMBERS = {"sum", "mean", "fmean", "median", "stdev", "pstdev", "array", "asarray", "std", "Series", "plot"}
_TAKE_A_NUMBER = {"round", "float", "abs", "sqrt", "radians", "Decimal", "floor", "ceil"}
_TEXT_METHODS = {*"split splitlines strip lower upper replace startswith endswith encode title casefold".split()}  # noqa: SIM905


def called_name(node: ast.AST | None) -> str:
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


class Usage:
    def __init__(self, known: dict[str, ast.stmt]) -> None:
        """Takes the tool's top-level definitions."""
        self._known = known
        self._parents = {
            child: node for it in known.values() for node in ast.walk(it) for child in ast.iter_child_nodes(node)
        }

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self._parents.get(node)

    def uses(self, name: str, scope: ast.AST | None, depth: int = _MOST_DEPTH) -> list[ast.AST]:
        """Where a variable's value is read: also under other names, and in the tool's other functions."""
        names = (it for it in ast.walk(scope) if isinstance(it, ast.Name)) if scope else ()
        return self.followed([it for it in names if it.id == name and isinstance(it.ctx, ast.Load)], depth)

    def followed(self, nodes: list[ast.AST], depth: int = _MOST_DEPTH) -> list[ast.AST]:
        return [*nodes, *(use for node in nodes for use in self._onward(node, depth - 1))][:200] if depth else nodes

    def _onward(self, node: ast.AST, depth: int) -> Iterator[ast.AST]:
        parent = self.parent(node)
        if isinstance(parent, ast.Assign) and isinstance(target := parent.targets[0], ast.Name):
            yield from self.uses(target.id, self._scope(node), depth)
        elif isinstance(parent, ast.Attribute) and parent.attr in ("lower", "upper", "strip"):
            yield from self.followed([self.parent(parent) or parent], depth)
        elif isinstance(parent, ast.Call) and node in parent.args:
            callee = self._known.get(called_name(parent))
            if called_name(parent) in ("sorted", "list", "reversed", "tuple", "set", "Path"):
                yield from self.followed([parent], depth)
            elif isinstance(callee, ast.FunctionDef):
                for parameter in parameters_of(callee)[parent.args.index(node) :][:1]:
                    yield from self.uses(parameter.name, callee, depth)

    def _scope(self, node: ast.AST | None) -> Function | None:
        if node is None or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            return node
        return self._scope(self.parent(node))

    def guess(self, name: str, uses: list[ast.AST], depth: int = _MOST_DEPTH) -> object:
        if depth:
            for rule in (self._json, self._choice, self._record, self._collection, self._scalar):
                if (value := rule(name, uses, depth - 1)) is not None:
                    return value
        return value_for(name)

    def _calls(self, uses: list[ast.AST], names: set[str]) -> list[ast.AST]:
        return [parent for use in uses if (parent := self.parent(use)) and called_name(parent) in names]

    def _methods(self, uses: list[ast.AST], names: set[str]) -> list[ast.Call]:
        attributes = [it for use in uses if isinstance(it := self.parent(use), ast.Attribute) and it.attr in names]
        return [call for it in attributes if isinstance(call := self.parent(it), ast.Call)]

    def _json(self, name: str, uses: list[ast.AST], depth: int) -> object:
        loads = self._calls(uses, {"loads", "safe_load"})
        return json.dumps(self.guess(name.removesuffix("_json"), self.followed(loads), depth)) if loads else None

    def _choice(self, _name: str, uses: list[ast.AST], _depth: int) -> object:
        """A value that is compared with constants, or looked up in a table of them."""
        for use in uses:
            parent, options = self.parent(use), None
            if isinstance(parent, ast.Compare) and parent.left is use:
                options = parent.comparators[0] if isinstance(parent.ops[0], ast.Eq | ast.In | ast.NotIn) else None
            elif isinstance(parent, ast.Subscript) and parent.slice is use:
                options = parent.value
            elif isinstance(parent, ast.Call) and isinstance(parent.func, ast.Attribute) and parent.args[:1] == [use]:
                options = parent.func.value if parent.func.attr == "get" else None
            if isinstance(options, ast.Name):
                options = getattr(self._known.get(options.id), "value", None)
            listed = options.keys if isinstance(options, ast.Dict) else getattr(options, "elts", [options])
            if listed and isinstance(first := listed[0], ast.Constant) and first.value and isinstance(first.value, str):
                return first.value
        return None

    def _record(self, _name: str, uses: list[ast.AST], depth: int) -> object:
        lookups: list[tuple[ast.expr, ast.AST]] = [(it.args[0], it) for it in self._methods(uses, {"get"}) if it.args]
        lookups += [
            (it.slice, it) for use in uses if isinstance(it := self.parent(use), ast.Subscript) and it.value is use
        ]
        fields: dict[str, list[ast.AST]] = {}
        for key, lookup in sorted(lookups, key=lambda it: (it[0].lineno, it[0].col_offset)):
            scope = self._scope(lookup)
            if isinstance(key, ast.Constant) and isinstance(key.value, str):
                fields.setdefault(key.value, []).append(lookup)
            elif isinstance(key, ast.Name) and scope and key.id in (it.name for it in parameters_of(scope)):
                fields.setdefault(text_for(key.id), []).append(lookup)
        return {key: self.guess(key, self.followed(found), depth) for key, found in fields.items()} or None

    def _collection(self, name: str, uses: list[ast.AST], depth: int) -> object:
        item = singular(name)
        if views := self._methods(uses, {"items", "values", "keys"}):
            value = self._element(item, self.followed([*views]), depth)
            value = value[-1] if isinstance(value, tuple) else value
            return dict.fromkeys(("north", "south"), value if value not in (None, "example") else 120)
        if self._calls(uses, _TAKE_NUMBERS):
            return [12.0, 15.5, 11.0, 18.5, 14.0]
        if self._calls(uses, {"DataFrame"}):
            return [{"name": "north", "amount": 120}, {"name": "south", "amount": 80}]
        if (element := self._element(item, uses, depth)) is not None and not self._methods(uses, _TEXT_METHODS):
            return [element, element]
        return ["north", "south"] if self._calls(uses, {"join"}) and item != name else None

    def _element(self, name: str, uses: list[ast.AST], depth: int) -> object:
        """What a loop over the value does with each item."""
        for use in uses:
            loop, place = self.parent(use), None
            if isinstance(loop, ast.Call) and called_name(loop) in _PASS_THROUGH and use in loop.args:
                place = {"enumerate": 1, "zip": loop.args.index(use)}.get(called_name(loop))
                use, loop = loop, self.parent(loop)
            if isinstance(loop, ast.For | ast.comprehension) and loop.iter is use:
                target = loop.target
                if place is not None and isinstance(target, ast.Tuple):
                    target = target.elts[min(place, len(target.elts) - 1)]
                scope = loop if isinstance(loop, ast.For) else self.parent(loop)
                names = [it.id for it in getattr(target, "elts", [target]) if isinstance(it, ast.Name)]
                values = tuple(self.guess(it if len(it) > 1 else name, self.uses(it, scope), depth) for it in names)
                return values if isinstance(target, ast.Tuple) else next(iter(values), None)
        return None

    def _scalar(self, name: str, uses: list[ast.AST], _depth: int) -> object:
        parents = [self.parent(use) for use in uses]
        if self._calls(uses, {"fromisoformat", "strptime"}):
            return text_for(name) if text_for(name)[0].isdigit() else text_for("date")
        if self._methods(uses, _TEXT_METHODS):
            return text_for(name)
        if self._calls(uses, {"range", "int"}) or any(isinstance(it, ast.Slice) for it in parents):
            return max(int(number_for(name)), 1)
        is_computed = any(
            isinstance(it, ast.BinOp | ast.AugAssign) and not isinstance(it.op, ast.Add) for it in parents
        )
        is_ordered = any(
            isinstance(it, ast.Compare) and isinstance(it.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE) for it in parents
        )
        is_summed = any(
            isinstance(it, ast.GeneratorExp | ast.ListComp) and self._calls([it], _TAKE_NUMBERS) for it in parents
        )
        is_formatted = any(
            isinstance(it, ast.FormattedValue) and "f'" in ast.unparse(it.format_spec or ast.Constant(0))[2:]
            for it in parents
        )
        is_number = is_computed or is_ordered or is_summed or is_formatted or self._calls(uses, _TAKE_A_NUMBER)
        return number_for(name) if is_number else None
