"""What a constructor's annotations and defaults say about the values that it takes."""

from __future__ import annotations

import collections.abc
import inspect
import types
import typing
from dataclasses import dataclass
from typing import Any, Literal

from zoo.errors import BadInput
from zoo.spec.plain import to_plain

Kind = Literal["switch", "integer", "float", "number", "text", "schedule", "object", "any"]

_KINDS: dict[Any, Kind] = {
    bool: "switch",
    int: "integer",
    float: "float",
    str: "text",
    type: "object",
    collections.abc.Callable: "object",
}


@dataclass(frozen=True, kw_only=True)
class Argument:
    """A constructor argument of a user's algorithm that its parent's rules do not cover."""

    kind: Kind = "any"
    """A `number` stays whole or not, as it is given."""
    may_be_none: bool = True
    choices: tuple[Any, ...] = ()


def parameters(constructor: Any) -> list[inspect.Parameter]:
    """Without `self`, and with each annotation evaluated where that is possible."""

    def evaluated(parameter: inspect.Parameter) -> inspect.Parameter:
        holder = types.SimpleNamespace(__annotations__={"it": parameter.annotation})
        try:
            hints = typing.get_type_hints(holder, inspect.unwrap(constructor).__globals__)
        except (NameError, TypeError, AttributeError, SyntaxError):  # imported only for typing
            return parameter.replace(annotation=parameter.empty)
        return parameter.replace(annotation=hints["it"])

    return [evaluated(each) for each in inspect.signature(constructor).parameters.values()][1:]


def describe_argument(parameter: inspect.Parameter) -> Argument:
    annotation, default = parameter.annotation, parameter.default
    if annotation is parameter.empty:
        return Argument(kind=_kind_of_default(default))
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    members = typing.get_args(annotation) if is_union else (annotation,)
    given = [member for member in members if member is not types.NoneType]
    may_be_none = default is None or len(given) < len(members)
    if len(given) == 1 and typing.get_origin(given[0]) is Literal:
        return Argument(may_be_none=may_be_none, choices=typing.get_args(given[0]))
    kinds = {_KINDS.get(typing.get_origin(member) or member, "any") for member in given}
    kind: Kind = kinds.copy().pop() if len(kinds) == 1 else "any"
    if kinds == {"integer", "float"} or (kind == "integer" and type(default) is float):
        kind = "number"
    elif kinds == {"float", "object"}:
        kind = "schedule"
    return Argument(kind=kind, may_be_none=may_be_none or kind == "any")


def has_plain_default(parameter: inspect.Parameter) -> bool:
    def refuse(*_: Any) -> str:
        raise BadInput

    try:
        to_plain(parameter.default, (parameter.name,), refuse)
    except BadInput:
        return False
    return True


def _kind_of_default(default: Any) -> Kind:
    if default is not inspect.Parameter.empty and callable(default):
        return "object"
    return "number" if type(default) is int else _KINDS.get(type(default), "any")
