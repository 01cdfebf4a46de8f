import numpy as np
import pytest
from numba.core.errors import NumbaError

from zoo.engine.compat.numba import cache_in, njit
from zoo.engine.fast.kernels import lanes


class InMemory(dict):
    load, save = dict.get, dict.__setitem__


def divide(a, b):
    return a / b


def test_machine_code_is_stored_for_each_signature_and_is_not_compiled_again():
    store, first, second = InMemory(), *(njit(divide, for_python=True) for _ in range(2))
    for compiled in (first, second):
        cache_in(store, compiled)
        assert (compiled(1, 2), compiled(1.0, 0.0)) == (0.5, np.inf)
    assert len(store) == 2
    assert (len(first.stats.cache_hits), len(second.stats.cache_hits)) == (0, 2)


def test_a_kernel_releases_the_gil_and_has_no_fast_math():
    compiled = njit(divide, for_python=True)
    compiled(1.0, 2.0)
    code = compiled.inspect_llvm(compiled.signatures[0])
    assert "PyEval_SaveThread" in code and "fdiv double" in code and "@cfunc." not in code


def test_a_kernel_cannot_allocate():
    with pytest.raises(NumbaError, match="NRT required but not enabled"):
        njit(lambda: np.zeros(3), for_python=True)()


def test_an_inline_routine_has_no_entry_point_for_python():
    routine = njit(divide, for_python=False, inline=True)
    routine.compile("float64(float64, float64)")
    code = routine.inspect_llvm(routine.signatures[0])
    assert "alwaysinline" in code and "cpython" not in code


def test_intrinsics_can_use_the_stack_and_declare_llvm_s_functions():
    def first_three(address):
        copy = lanes.stack_space(256)
        lanes.store(copy, lanes.load_first(address, 3))
        return lanes.total(lanes.load(copy)), lanes.lowest_bit(40)

    values = np.arange(1, 65, dtype=np.float32)
    assert njit(first_three, for_python=True)(values.ctypes.data) == (1 + 2 + 3, 3)
