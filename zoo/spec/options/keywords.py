"""Turns a function of one Options object into a public function with those keywords.

Editors read the keywords from the class through ParamSpec. `help()` reads `__signature__` and
the docstring, which both are built from the declarations.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, Protocol, TypeVar, overload

from zoo.errors import explain, is_out_of_space
from zoo.spec.options.declaration import Options, Ref, declared
from zoo.spec.workspace import Workspace

Keywords = ParamSpec("Keywords")
Given = TypeVar("Given", bound=Options)
Result = TypeVar("Result", covariant=True)
Verb = Callable[[Given, Workspace], Result]


class TakesRefs(Protocol[Keywords, Result]):
    """`f(*refs, **keywords)`, which ParamSpec cannot say in one signature."""

    @overload
    def __call__(self, *args: Keywords.args, **kwargs: Keywords.kwargs) -> Result: ...
    @overload
    def __call__(self, ref: Ref, /, *args: Keywords.args, **kwargs: Keywords.kwargs) -> Result: ...
    @overload
    def __call__(self, ref: Ref, other: Ref, /, *refs: Ref, **keywords: Any) -> Result: ...


def takes(
    kind: Callable[Keywords, Given],
) -> Callable[[Verb[Given, Result]], Callable[Keywords, Result]]:
    return lambda verb: _public(verb, kind, None)


def takes_many(
    name: str, kind: Callable[Keywords, Given]
) -> Callable[[Verb[Given, Result]], TakesRefs[Keywords, Result]]:
    """As `takes`, with the option `name` as `*name`."""
    return lambda verb: _public(verb, kind, name)


def _public(verb: Any, kind: Any, variadic: str | None) -> Any:
    @functools.wraps(verb)
    def function(*args: Any, **keywords: Any) -> Any:
        if variadic and args:
            args, keywords = (), keywords | {variadic: args}
        with _full_disk_explained():
            return verb(kind(*args, **keywords), Workspace.find())

    parameters = [
        each.replace(kind=each.VAR_POSITIONAL, default=each.empty, annotation="Ref")
        if each.name == variadic
        else each
        for each in list(inspect.signature(kind.__init__).parameters.values())[1:]
    ]
    parameters.sort(key=lambda parameter: parameter.kind)
    returned = verb.__annotations__["return"]
    function.__signature__ = inspect.Signature(parameters, return_annotation=returned)  # type: ignore[attr-defined]
    function.__annotations__ = {p.name: p.annotation for p in parameters} | {"return": returned}
    summary, mark, example = inspect.cleandoc(verb.__doc__ or "").partition("Example:")
    arguments = "".join(f"    {p.name}: {declared(kind)[p.name].description}\n" for p in parameters)
    function.__doc__ = f"{summary}Args:\n{arguments}\n{mark}{example}"
    return function


@contextmanager
def _full_disk_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_out_of_space(error):
            raise explain(error) from error
        raise
