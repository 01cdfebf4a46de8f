"""How an option is declared, and how its value is checked."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Self, TypeVar, Union, get_args, get_origin, get_type_hints

from zoo.errors import BadInput, did_you_mean
from zoo.spec.hyperparams import mapping, parsed, switch
from zoo.spec.plain import to_plain
from zoo.spec.resolve import within

MAX_VALUES = 100_000

Ref = str | os.PathLike[str]
Value = TypeVar("Value")
Subset = TypeVar("Subset", bound="Options")


class UnknownOption(BadInput, TypeError):
    pass


@dataclasses.dataclass(frozen=True)
class Option:
    help: str
    spellings: tuple[str, ...] = ()
    """Its flags. Without a long one, the option's name gives that."""
    metavar: str | None = None
    between: tuple[int, int] | None = None
    opposite: str | None = None
    """A flag that sets a bool to False."""
    words: Literal["after flag", "one a flag", "positional", "none", "many"] = "after flag"
    """Where the command line takes its values."""
    name: str = ""
    default: Any = None
    hint: Any = None

    @property
    def flags(self) -> tuple[str, ...]:
        if self.default is True:
            return ()
        has_long = any(flag.startswith("--") for flag in self.spellings)
        return self.spellings if has_long else (*self.spellings, f"--{self.name.replace('_', '-')}")

    @property
    def label(self) -> str:
        return next((flag for flag in self.flags if flag.startswith("--")), self.name)

    @property
    def kind(self) -> Any:
        """The type without None, such as int, Literal or Sequence. Any for a mixed union."""
        return Ref if self._types == get_args(Ref) else get_origin(self._type) or self._type

    @property
    def item(self) -> Any:
        """The type of a Sequence's items."""
        return get_args(self._type)[0]

    @property
    def choices(self) -> tuple[str, ...] | None:
        return get_args(self._type) if self.kind is Literal else None

    @property
    def description(self) -> str:
        has_value = type(self.default) in (int, float, str) and "(default" not in self.help
        return f"{self.help} (default: {self.default})" if has_value else self.help

    def check(self, value: Any) -> Any:
        """`value` in the option's type, however Python, a flag or a YAML file spelt it."""
        kind, label = self.kind, self.label
        if kind is bool:
            return switch(to_plain(value, (label,)), label)
        if kind in (int, float):
            number = parsed(to_plain(value, (label,)), label)
            if type(number) not in (int, float) or (kind is int and number % 1):
                expected = "a whole number" if kind is int else "a number"
                raise BadInput(f"{label} takes {expected}, and not {value!r}.")
            number = int(number) if kind is int else number
            return within(number, label, *self.between) if self.between else number
        if kind is Sequence:  # one name is a list of one, and not of its letters
            is_many = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
            values = tuple(itertools.islice(value, MAX_VALUES + 1)) if is_many else (value,)
            if len(values) > MAX_VALUES:
                raise BadInput(f"{label} is over the limit of {MAX_VALUES:,} values. Give fewer.")
            return values if self.item in (int, float) else tuple(map(self._text, values))
        if kind is Mapping and not isinstance(value, Mapping):
            return mapping(to_plain(value, (label,)), label)
        if self.choices and value not in self.choices:
            hint = did_you_mean(str(value), self.choices)
            raise BadInput(f"{label} takes {', '.join(self.choices)}, and not {value!r}.{hint}")
        return self._text(value) if kind in (str, Ref) else value

    def _text(self, value: Any) -> Any:
        if not isinstance(value, str | os.PathLike):
            raise BadInput(f"{self.label} takes text, and not {value!r}.")
        return value

    @property
    def _types(self) -> tuple[Any, ...]:
        parts = get_args(self.hint) if get_origin(self.hint) in (Union, UnionType) else [self.hint]
        return tuple(part for part in parts if part is not NoneType)

    @property
    def _type(self) -> Any:
        return Any if self._types[1:] else self._types[0]


def option(default: Value, help: str, *spellings: str, **details: Any) -> Value:
    """Declare a field of an Options class. `details` are further fields of Option."""
    declaration = Option(help, spellings, **details)
    return dataclasses.field(default=default, metadata={"option": declaration})


def required(help: str, *spellings: str, **details: Any) -> Any:
    return option(dataclasses.MISSING, help, *spellings, **details)


@dataclasses.dataclass(frozen=True)
class Options:
    """Base of the frozen dataclasses that declare options. None stands for the default."""

    @property
    def given(self) -> dict[str, Any]:
        """The options that the caller set, which win over those of a file."""
        return vars(self)["_given"]

    def __new__(cls, *positional: Any, **keywords: Any) -> Self:
        refuse_unknown(keywords, list(declared(cls)), "This function")
        self = super().__new__(cls)
        in_order = (field.name for field in dataclasses.fields(cls) if not field.kw_only)
        values = dict(zip(in_order, positional, strict=False)) | keywords
        given = {k: declared(cls)[k].check(v) for k, v in values.items() if v is not None}
        vars(self)["_given"] = given
        return self

    def __post_init__(self) -> None:
        if "_given" not in vars(self):  # msgspec decoded it, and has set every field
            return
        for name, declaration in declared(type(self)).items():
            if (value := self.given.get(name, declaration.default)) is dataclasses.MISSING:
                raise BadInput(f"{name} is required: {declaration.help}.")
            object.__setattr__(self, name, value)

    def only(self, kind: type[Subset], **changes: Any) -> Subset:
        """The options that `kind` declares too, with `changes` on top."""
        return kind(**{k: v for k, v in self.given.items() if k in declared(kind)} | changes)


def _declared(kind: Any) -> dict[str, Option]:
    hints = get_type_hints(kind)
    return {
        field.name: dataclasses.replace(
            field.metadata["option"], name=field.name, default=field.default, hint=hints[field.name]
        )
        for field in dataclasses.fields(kind)
    }


declared: Callable[[Any], dict[str, Option]] = functools.cache(_declared)


def refuse_unknown(names: Iterable[Any], known: Sequence[str], where: str) -> None:
    for name in map(str, names):
        if name not in known:
            hint = did_you_mean(name, known) or f" It takes {', '.join(known)}."
            raise UnknownOption(f"{where} has no option {name!r}.{hint}")


def absolute(path: Ref) -> Path:
    return Path(path).expanduser().absolute()
