"""Builds the objects that a spec names, and turns the libraries' errors into clear ones."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium as gym

from zoo.errors import BadInput, is_in_users_code
from zoo.spec.plain import from_plain
from zoo.spec.run_spec import Component
from zoo.spec.user_code import find_object

_LIBRARY_ERRORS = (
    *(TypeError, ValueError, AssertionError, LookupError, AttributeError, NotImplementedError),
    *(ArithmeticError, RuntimeError, OSError, gym.error.Error),
)


def resolve_values(plain: Any) -> Any:
    return from_plain(plain, _find_and_copy)


def build(component: Component, key: str, *arguments: Any) -> Any:
    """Call the class or function of `component`. A Python config may also give an instance."""
    try:
        found = _find_and_copy(component.name)
    except BadInput as error:
        raise BadInput(f"{key}: {error}") from None
    if not arguments and not callable(found):
        return found
    with as_bad_input(f"{key}: cannot build {component.name}", "Check its name and arguments."):
        return found(*arguments, **resolve_values(component.kwargs))


@contextmanager
def as_bad_input(what: str, fix: str) -> Iterator[None]:
    try:
        yield
    except _LIBRARY_ERRORS as error:
        if is_in_users_code(error):
            raise
        # Gymnasium appends every keyword argument, and those may hold credentials.
        reason = str(error).partition(" was raised from the environment creator")[0].strip(" .\n")
        raise BadInput(f"{what}: {reason or type(error).__name__}. {fix}") from error


def _find_and_copy(name: str) -> Any:
    """Instances in a Python config are copied, so that no run starts with another's state."""
    found = find_object(name)
    try:
        return copy.deepcopy(found)
    except TypeError:  # it holds a file or a lock
        return found
