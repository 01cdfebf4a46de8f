"""A vector of 64 floats as a Numba type, which LLVM keeps in registers (eight with AVX2).

Addresses are plain integers, counted in bytes, and nothing here checks them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from zoo.engine.compat.numba import TRUE, allocate_on_stack, declare_function
from zoo.engine.fast.kernels.compiler import intrinsic

LANES = 64
FLOAT = 4  # bytes

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_EIGHT = ir.VectorType(ir.FloatType(), 8)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Lanes) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes, _int = _Lanes(), types.int64
_Typed = tuple[Any, Callable[..., Any]]


def _emits(signature: Any, emit: Callable[..., Any]) -> _Typed:
    """What `intrinsic` expects, from a function of the IR builder and the arguments."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        result = emit(builder, *arguments)
        return context.get_dummy_value() if signature.return_type is types.void else result

    return signature, generate


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(declare_function(builder.module, kind, name), arguments)


def _shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(picks))(list(picks)))


def _repeat(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _I32(0))
    return _shuffle(builder, vector, vector, [0] * LANES)


def _first(builder: Any, count: Any) -> Any:
    positions = ir.VectorType(_I32, LANES)(list(range(LANES)))
    return builder.icmp_signed("<", positions, _repeat(builder, builder.trunc(count, _I32)))


def _pointer(builder: Any, address: Any, to: Any = _VECTOR) -> Any:
    return builder.inttoptr(address, to.as_pointer())


@intrinsic
def floats(_: Any, address: Any) -> _Typed:
    """The memory at `address`, to be indexed like an array."""
    signature = types.CPointer(types.float32)(_int)
    return _emits(signature, lambda b, address: _pointer(b, address, ir.FloatType()))


@intrinsic
def integers(_: Any, address: Any) -> _Typed:
    return _emits(types.CPointer(_int)(_int), lambda b, address: _pointer(b, address, _I64))


@intrinsic
def stack_space(_: Any, size: Any) -> _Typed:
    """The address of `size` bytes, a constant, that last until the calling function returns."""

    def emit(builder: Any, _: Any) -> Any:
        space = allocate_on_stack(builder, ir.IntType(8), size=_I64(size.literal_value))
        space.align = 64
        return builder.ptrtoint(space, _I64)

    return _emits(_int(size), emit)


@intrinsic
def load(_: Any, address: Any) -> _Typed:
    return _emits(_lanes(_int), lambda b, address: b.load(_pointer(b, address), align=FLOAT))


@intrinsic
def store(_: Any, address: Any, values: Any) -> _Typed:
    def emit(builder: Any, address: Any, values: Any) -> None:
        builder.store(values, _pointer(builder, address), align=FLOAT)

    return _emits(types.void(_int, _lanes), emit)


@intrinsic
def load_first(_: Any, address: Any, count: Any) -> _Typed:
    """`count` floats followed by zeros. The memory beyond them is not touched."""

    def emit(builder: Any, address: Any, count: Any) -> Any:
        arguments = _pointer(builder, address), _I32(FLOAT), _first(builder, count), _VECTOR(None)
        return _call(builder, f"llvm.masked.load.v{LANES}f32.p0", _VECTOR, *arguments)

    return _emits(_lanes(_int, _int), emit)


@intrinsic
def store_first(_: Any, address: Any, count: Any, values: Any) -> _Typed:
    def emit(builder: Any, address: Any, count: Any, values: Any) -> None:
        arguments = values, _pointer(builder, address), _I32(FLOAT), _first(builder, count)
        _call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), *arguments)

    return _emits(types.void(_int, _int, _lanes), emit)


@intrinsic
def prefetch(_: Any, address: Any) -> _Typed:
    """Prefetch the 64 floats at `address`. Any address is harmless."""

    def emit(builder: Any, address: Any) -> None:
        for offset in range(0, LANES * FLOAT, 64):
            line = _pointer(builder, builder.add(address, _I64(offset)))
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _I32(0), _I32(3), _I32(1))

    return _emits(types.void(_int), emit)


@intrinsic
def splat(_: Any, value: Any) -> _Typed:
    return _emits(_lanes(types.float32), _repeat)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> _Typed:
    """a * b + c, for lanes or single floats, rounded once on any CPU that has FMA."""
    kind, suffix = (_lanes, f"v{LANES}f32") if a == _lanes else (types.float32, "f32")

    def emit(builder: Any, *arguments: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.{suffix}", arguments[0].type, *arguments)

    return _emits(kind(kind, kind, kind), emit)


@intrinsic
def total(_: Any, values: Any) -> _Typed:
    """The sum of the lanes, by folding them in half."""

    def emit(builder: Any, values: Any) -> Any:
        while (half := values.type.count // 2) > 0:
            low, high = (_shuffle(builder, values, values, range(i, i + half)) for i in (0, half))
            values = builder.fadd(low, high)
        return builder.extract_element(values, _I32(0))

    return _emits(types.float32(_lanes), emit)


@intrinsic
def nonzero_bits(_: Any, values: Any) -> _Typed:
    """An integer whose bit i is set unless lane i is zero."""

    def emit(builder: Any, values: Any) -> Any:
        return builder.bitcast(builder.fcmp_unordered("!=", values, _VECTOR(None)), _I64)

    return _emits(_int(_lanes), emit)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> _Typed:
    """The position of the lowest set bit. There must be one."""
    return _emits(_int(_int), lambda b, bits: b.cttz(bits, TRUE))


@intrinsic
def without_lowest_bit(_: Any, bits: Any) -> _Typed:
    # Numba's own subtraction promises LLVM not to overflow, and bit 63 alone would.
    return _emits(_int(_int), lambda b, bits: b.and_(bits, b.sub(bits, _I64(1))))


@intrinsic
def power_of_two(_: Any, exponent: Any) -> _Typed:
    """2 ** exponent, for a float that holds a whole number from -126 to 127."""

    def emit(builder: Any, exponent: Any) -> Any:
        # Beside 2 ** 23, a float's lowest bits hold its whole part.
        biased = builder.bitcast(builder.fadd(exponent, ir.FloatType()(2.0**23 + 127)), _I32)
        return builder.bitcast(builder.shl(biased, _I32(23)), ir.FloatType())

    return _emits(types.float32(types.float32), emit)


@intrinsic
def transpose_8x8(_: Any, target: Any, target_step: Any, source: Any, source_step: Any) -> _Typed:
    def emit(builder: Any, target: Any, target_step: Any, source: Any, source_step: Any) -> None:
        def row(start: Any, step: Any, index: int) -> Any:
            return _pointer(builder, builder.add(start, builder.mul(step, _I64(index))), _EIGHT)

        rows = [builder.load(row(source, source_step, i), align=FLOAT) for i in range(8)]
        # Swap the off-diagonal blocks of side 4, then of side 2, then of side 1.
        for side in (4, 2, 1):
            upper = [8 + j - side if j & side else j for j in range(8)]
            lower = [8 + j if j & side else j + side for j in range(8)]
            rows = [
                _shuffle(builder, rows[i & ~side], rows[i | side], lower if i & side else upper)
                for i in range(8)
            ]
        for i, values in enumerate(rows):
            builder.store(values, row(target, target_step, i), align=FLOAT)

    return _emits(types.void(_int, _int, _int, _int), emit)
