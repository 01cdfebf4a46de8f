"""Reads a pickle into a description of what unpickling would do, without doing any of it.

No `Unpickler` is involved, not even a restricted one: `pickletools` only splits the stream into
opcodes, and those that would import or call something give a `Name` or a `Call` here.
"""

from __future__ import annotations

import io
import itertools
import pickletools
from dataclasses import dataclass, field
from typing import IO, Any

MAX_OPCODES = 2_000_000

_LITERALS = frozenset(
    (
        *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"),
        *("STRING", "BINSTRING", "SHORT_BINSTRING", "BYTEARRAY8", "NONE"),
        *("BINBYTES", "SHORT_BINBYTES", "BINBYTES8"),
        *("UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8"),
    )
)
_TUPLE_SIZES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_PLAIN_KEYS = (str, int, float, bytes, type(None))


@dataclass(frozen=True)
class Name:
    """A class or function that would have been imported."""

    module: str
    name: str

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"


@dataclass(eq=False, repr=False)
class Call:
    """An object that would have been made by calling `target`, then given `state`."""

    target: Any
    args: tuple[Any, ...] = ()
    state: Any = None
    items: list[Any] = field(default_factory=list)

    @property
    def name(self) -> str:
        """Without its module, since the libraries have moved theirs between releases."""
        return self.target.name if isinstance(self.target, Name) else ""

    @property
    def fields(self) -> dict[Any, Any]:
        return self.state if isinstance(self.state, dict) else {}

    def __repr__(self) -> str:
        return f"<{self.name or 'object'}>"


PERSISTENT = Name("pickle", "persistent_id")
"""The target of a reference to data that is kept beside the pickle, as torch keeps its tensors."""


def describe_pickle(source: bytes | IO[bytes]) -> Any:
    """Plain values, with a `Name` or a `Call` for every other. Raises ValueError if damaged."""
    machine = _Machine()
    opcodes = pickletools.genops(io.BytesIO(source) if isinstance(source, bytes) else source)
    try:
        for opcode, argument, _ in itertools.islice(opcodes, MAX_OPCODES):
            if opcode.name == "STOP":
                return machine.stack.pop()
            machine.step(opcode.name, argument)
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise ValueError(f"a pickle in it is damaged ({str(error)[:80]})") from None
    raise ValueError(f"a pickle in it is over the limit of {MAX_OPCODES:,} opcodes")


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: dict[int, Any] = {}

    def step(self, opcode: str, argument: Any) -> None:
        stack = self.stack
        match opcode:
            case "PROTO" | "FRAME" | "READONLY_BUFFER":
                pass
            case "MARK":
                self.marks.append(len(stack))
            case "POP":
                stack.pop()
            case "POP_MARK":
                self._since_mark()
            case "MEMOIZE" | "PUT" | "BINPUT" | "LONG_BINPUT":
                self.memo[len(self.memo) if argument is None else argument] = stack[-1]
            case "APPEND" | "APPENDS" | "ADDITEMS":
                items = self._last(1) if opcode == "APPEND" else self._since_mark()
                (stack[-1].items if isinstance(stack[-1], Call) else stack[-1]).extend(items)
            case "SETITEM" | "SETITEMS":
                pairs = _pairs(self._last(2) if opcode == "SETITEM" else self._since_mark())
                if isinstance(stack[-1], Call):
                    stack[-1].items.extend(pairs)
                else:
                    stack[-1].update(pairs)
            case "BUILD":
                state = stack.pop()
                if isinstance(stack[-1], Call):
                    stack[-1].state = state
            case _:
                stack.append(self._value(opcode, argument))

    def _value(self, opcode: str, argument: Any) -> Any:
        match opcode:
            case _ if opcode in _LITERALS:
                return bytes(argument) if isinstance(argument, bytearray) else argument
            case _ if opcode in _TUPLE_SIZES:
                return tuple(self._last(_TUPLE_SIZES[opcode]))
            case "NEWTRUE" | "NEWFALSE":
                return opcode == "NEWTRUE"
            case "EMPTY_LIST" | "EMPTY_SET":
                return []
            case "LIST" | "FROZENSET":
                return self._since_mark()
            case "TUPLE":
                return tuple(self._since_mark())
            case "EMPTY_DICT" | "DICT":
                return dict(_pairs(self._since_mark())) if opcode == "DICT" else {}
            case "GET" | "BINGET" | "LONG_BINGET":
                return self.memo[argument]
            case "GLOBAL" | "STACK_GLOBAL":
                module, name = argument.split(" ", 1) if argument else self._last(2)
                if not isinstance(module, str) or not isinstance(name, str):
                    raise TypeError("a name is not text")
                return Name(module, name)
            case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX":
                target, args, *_ = self._last(3 if opcode == "NEWOBJ_EX" else 2)
                return _call(target, args)
            case "BINPERSID":
                return _call(PERSISTENT, self.stack.pop())
        raise ValueError(f"it uses the opcode {opcode}")

    def _last(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def _since_mark(self) -> list[Any]:
        return self._last(len(self.stack) - self.marks.pop())


def _call(target: Any, args: Any) -> Any:
    if not isinstance(args, tuple):
        raise TypeError("arguments are not a tuple")
    call = Call(target, args)
    if call.name == "OrderedDict" and not args:
        return {}
    if call.name == "_function_setstate":  # cloudpickle's equivalent of BUILD
        args[0].state = args[1][1]
    return call


def _pairs(flat: list[Any]) -> list[tuple[Any, Any]]:
    """Keys that are not scalars are boxed, since hashing a deep tuple can overflow the stack."""
    keys = (key if isinstance(key, _PLAIN_KEYS) else Call(None, (key,)) for key in flat[::2])
    return list(zip(keys, flat[1::2], strict=True))
