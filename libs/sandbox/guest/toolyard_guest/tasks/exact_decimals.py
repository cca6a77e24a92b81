"""Pydantic reads a JSON number into a Decimal by way of a float. Written as a string, the number keeps its digits."""

import itertools
import json
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

_ROUNDED_NUMBER = re.compile(rb"[\d.]{17}|\.\d*0(?!\d)")
_STRING_OR_NUMBER = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"|-?\d++([.eE][\d.eE+-]*+)?')


class _Fraction:
    """A JSON number that is not an integer, and its place among those of the text."""

    def __init__(self, text: str, place: int) -> None:
        self.text, self.place = text, place


def read_exactly(arguments: bytes, validate: Callable[[bytes], Any]) -> Any:
    """Only the numbers that become Decimals are quoted, so that no other field gets a string."""
    given = validate(arguments)
    if not _ROUNDED_NUMBER.search(arguments) or "decimal" not in sys.modules or next(_decimals_in(given), None) is None:
        return given
    places = itertools.count()
    sent = json.loads(arguments, parse_float=lambda text: _Fraction(text, next(places)))
    quoted = {it.place for it in _read_as_decimals(sent, given) if repr(float(it.text)) != it.text}
    while quoted:
        exact = validate(_with_quotes(arguments, quoted))
        # A field that also takes strings has now taken one, and must be given its number again.
        confirmed = quoted & {it.place for it in _read_as_decimals(sent, exact)}
        if confirmed == quoted:
            return exact
        quoted = confirmed
    return given


def _with_quotes(arguments: bytes, quoted: set[int]) -> bytes:
    places = itertools.count()
    return _STRING_OR_NUMBER.sub(lambda it: b'"%s"' % it[0] if it[1] and next(places) in quoted else it[0], arguments)


def _read_as_decimals(sent: Any, value: Any) -> Iterator[_Fraction]:
    """Goes through the JSON and what Pydantic has made of it, side by side."""
    if getattr(value, "__pydantic_root_model__", False):
        value = value.root
    if isinstance(sent, _Fraction) and isinstance(value, sys.modules["decimal"].Decimal):
        yield sent
    elif isinstance(sent, list) and isinstance(value, list | tuple | deque) and len(sent) == len(value):
        for sent_item, item in zip(sent, value, strict=True):
            yield from _read_as_decimals(sent_item, item)
    elif isinstance(sent, dict) and (members := _members(value)) is not None:
        for key in sent.keys() & members.keys():
            yield from _read_as_decimals(sent[key], members[key])
        unmatched = [sent[key] for key in sent if key not in members]
        renamed = [members[key] for key in members if key not in sent]
        # The keys of a `dict[int, ...]` are converted, but keep their order.
        yield from (
            _read_as_decimals(unmatched, renamed) if isinstance(value, Mapping) else _by_value(unmatched, renamed)
        )
    else:
        yield from _by_value(sent, value)


def _by_value(sent: Any, value: Any) -> Iterator[_Fraction]:
    """For a set, or for what a validator or an alias has rearranged."""
    decimals = {float(it) for it in _decimals_in(value) if it.is_finite()}
    pending = [sent] if decimals else []
    for item in pending:
        if isinstance(item, _Fraction) and float(item.text) in decimals:
            yield item
        elif isinstance(item, list | dict):
            pending += item.values() if isinstance(item, dict) else item


def _decimals_in(value: Any) -> Iterator[Any]:
    if isinstance(value, sys.modules["decimal"].Decimal):
        yield value
    elif isinstance(value, list | tuple | deque | set | frozenset):
        for item in value:
            yield from _decimals_in(item)
    elif members := _members(value):
        yield from _decimals_in(list(members.values()))


def _members(value: Any) -> Mapping[Any, Any] | None:
    """A mapping's items, or a model's or a dataclass's fields under the names that they have in JSON."""
    if isinstance(value, Mapping):
        return value
    kind = type(value)
    fields = getattr(kind, "__pydantic_fields__", None) or getattr(kind, "__dataclass_fields__", None)
    if not fields:
        return None
    aliases = {name: getattr(field, "validation_alias", None) for name, field in fields.items()}
    declared = {
        alias if isinstance(alias, str) else name: getattr(value, name, None) for name, alias in aliases.items()
    }
    return {**(getattr(value, "__pydantic_extra__", None) or {}), **declared}
