"""The page of the public names, from their signatures and docstrings."""

from __future__ import annotations

import importlib
import inspect
import textwrap
from collections.abc import Iterator
from typing import Any, get_args, get_type_hints

from manual.markup import codes, escaped, fenced, table

MODULES = ("zoo", "zoo.wrappers", "zoo.callbacks")


def page() -> str:
    parts = ["# Python API", "These names are public, and stay stable. All others are private."]
    for module in map(importlib.import_module, MODULES):
        parts.append(f"## {module.__name__}")
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            value, dotted = getattr(module, name), f"{module.__name__}.{name}"
            parts += [f"### {dotted}", *(_class if inspect.isclass(value) else _function)(value)]
    return "\n\n".join(parts)


def _class(kind: Any) -> Iterator[str]:
    if not issubclass(kind, BaseException):
        yield fenced("python", f"{kind.__name__}({_arguments(kind.__init__)})")
    yield escaped(inspect.cleandoc(kind.__doc__ or ""))


def _function(function: Any) -> Iterator[str]:
    text, _, example = inspect.cleandoc(function.__doc__ or "").partition("Example:")
    summary, _, arguments = text.partition("Args:\n")
    helps = dict(line.strip().partition(": ")[::2] for line in arguments.splitlines())
    parameters = inspect.signature(function).parameters.values()
    in_order = [_name(each) for each in parameters if each.kind is not each.KEYWORD_ONLY]
    keywords = ["**keywords"] if len(in_order) < len(parameters) else []
    returned = inspect.signature(function).return_annotation
    yield fenced("python", f"{function.__name__}({', '.join(in_order + keywords)}) -> {returned}")
    yield escaped(summary)
    if example:
        yield fenced("pycon", textwrap.dedent(example).strip())
    if parameters:
        rows = [
            (f"`{_name(each)}`", f"`{each.annotation}`", escaped(helps.get(each.name, "")))
            for each in parameters
        ]
        yield table(("Argument", "Type", "Meaning"), rows)
    yield from _result(inspect.unwrap(function))


def _result(function: Any) -> Iterator[str]:
    try:
        returned = get_type_hints(function)["return"]
    except NameError:  # a class of the engine's, which the API imports only for type checkers
        return
    for kind in (returned, *get_args(returned)):
        if fields := getattr(kind, "__struct_fields__", ()):
            yield f"A `{kind.__name__}` has {codes(fields)}."


def _arguments(constructor: Any) -> str:
    return ", ".join(map(_name, list(inspect.signature(constructor).parameters.values())[1:]))


def _name(parameter: inspect.Parameter) -> str:
    """As `seed=None` or `*refs`."""
    return str(parameter.replace(annotation=parameter.empty))
