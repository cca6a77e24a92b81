"""Calls a typed tool: JSON in, JSON out, each checked against its model."""

import math
import sys
from collections.abc import Iterator
from typing import Any

from .exact_decimals import read_exactly
from .problem import Problem, run_tool_code
from .tool_module import load_tool

_MOST_ERRORS = 20
# Other errors can come from reading back what a custom serializer or an alias wrote, which is no fault.
_CONSTRAINT_ERRORS = frozenset(
    """greater_than greater_than_equal less_than less_than_equal multiple_of too_short too_long
    string_too_short string_too_long string_pattern_mismatch literal_error""".split()  # noqa: SIM905
)


def call(script: str, arguments: bytes) -> bytes:
    tool = load_tool(script, "raised")
    # As JSON rather than from a dict: in strict mode only JSON may give a date or a UUID as a string.
    given = read_exactly(
        arguments,
        lambda text: run_tool_code("raised", script, _validate, "input", tool.Input.model_validate_json, text),
    )
    returned = run_tool_code("raised", script, tool.handler, given)
    if isinstance(returned, dict):
        returned = run_tool_code("output", script, _validate, "output", tool.Output.model_validate, returned)
    if not isinstance(returned, tool.Output):
        raise Problem("output", f"The handler returned {type(returned).__name__}, not an Output.")
    return run_tool_code("output", script, _to_json, tool.Output, returned)


def _validate(side: str, validate: Any, value: object) -> Any:
    try:
        return validate(value)
    except sys.modules["pydantic_core"].ValidationError as error:
        raise _invalid(side, error.errors(include_url=False, include_input=False)) from None


def _invalid(side: str, errors: list[Any]) -> Problem:
    described = [f"{'.'.join(map(str, error['loc']))[:100] or side}: {error['msg']}" for error in errors[:_MOST_ERRORS]]
    more = f"; and {len(errors) - _MOST_ERRORS} more" if len(errors) > _MOST_ERRORS else ""
    return Problem(side, f"The {side} is not valid: {'; '.join(described)}{more}")


def _to_json(model: Any, returned: Any) -> bytes:
    """Pydantic checks a model when it is made, but not after an assignment or `model_construct`."""
    if unset := [name for name in model.model_fields if name not in vars(returned)]:
        raise _invalid("output", [{"loc": [name], "msg": "Field required"} for name in unset])
    core = sys.modules["pydantic_core"]
    try:
        text: bytes = model.__pydantic_serializer__.to_json(returned, by_alias=True, warnings="error")
    except core.PydanticSerializationError as error:
        raise Problem("output", f"The output is not valid: {error}") from None
    # Pydantic writes these as null, or as words that are not JSON.
    might_be_unwritable = b"null" in text or b"NaN" in text or b"Infinity" in text
    if might_be_unwritable and model.model_config.get("ser_json_inf_nan") != "strings":
        for place in (it for it, value in _leaves(returned.model_dump(), float, []) if not math.isfinite(value)):
            raise _invalid("output", [{"loc": place, "msg": "JSON cannot hold NaN or infinity; return None instead"}])
    try:
        model.model_validate_json(text)
    except core.ValidationError as error:
        if broken := [it for it in error.errors(include_url=False) if it["type"] in _CONSTRAINT_ERRORS]:
            raise _invalid("output", broken) from None
    except Exception:
        # A validator that expects what the handler gives it, not its own result.
        pass
    return text


def _leaves(value: object, kind: type, place: list[object]) -> Iterator[tuple[list[object], Any]]:
    """The values of one type, at any depth, each with its place."""
    if isinstance(value, kind):
        yield place, value
    elif isinstance(value, dict | list | tuple | set):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, (kind, dict, list, tuple, set)):
                yield from _leaves(item, kind, [*place, key])
