"""The settings that make arithmetic the same on every x86-64 CPU with AVX2 and FMA.

Each library reads its variable once, as it loads, so they are set before NumPy is imported.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from zoo.errors import BadInput
from zoo.runtime.cpu import has_avx2_fma
from zoo.spec.run_spec import Numerics

NUMERICS_VERSION = 1
"""Raise it whenever a code change alters any digest. `make repro-check` notices when one does."""

_MARK = "ZOO_NUMERICS"
_PORTABLE = {
    _MARK: "portable",
    "MKL_CBWR": "COMPATIBLE",  # MKL ignores its AVX2 setting on AMD
    "OPENBLAS_CORETYPE": "HASWELL",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    # torch's threads and OpenBLAS's take turns, so neither may spin for long while it waits.
    "GOMP_SPINCOUNT": "3000",
    "OPENBLAS_THREAD_TIMEOUT": "16",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}
# These would override the settings above, or let the machine choose the thread count.
_CONFLICTING = (
    *("NPY_ENABLE_CPU_FEATURES", "MKL_ENABLE_INSTRUCTIONS", "OPENBLAS_L2_SIZE"),
    *("OMP_DYNAMIC", "OMP_THREAD_LIMIT", "MKL_DYNAMIC"),
)
_ALWAYS = {
    "PYTHONHASHSEED": "0",  # or an env that iterates over a set of strings would not repeat
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
    "TORCH_DISABLE_NATIVE_JIT": "1",  # on CUDA, torch would otherwise need a C compiler
    "OPENBLAS_NUM_THREADS": "1",  # until the spec's own count is set
}

_may_change_process = ContextVar("may_change_process", default=False)


def choose_numerics(requested: Numerics | None, device: str = "cpu") -> Numerics:
    """Portable wherever it can hold, unless the user says otherwise."""
    obstacle = None
    if device.startswith(("cuda", "mps")):
        obstacle = f"it is for CPUs, and the device is {device}"
    elif not has_avx2_fma():
        obstacle = "this processor is not an x86-64 with AVX2 and FMA"
    if requested == "portable" and obstacle:
        raise BadInput(f"--numerics portable cannot hold here: {obstacle}. Use --numerics native.")
    return requested or ("native" if obstacle else "portable")


def environment(numerics: Numerics, inherited: Mapping[str, str]) -> dict[str, str]:
    """The variables of a process that is to run under `numerics`."""
    if numerics == "portable":
        kept = {name: value for name, value in inherited.items() if name not in _CONFLICTING}
        return kept | _ALWAYS | _PORTABLE
    ours = _PORTABLE if _MARK in inherited else {}
    return {name: value for name, value in inherited.items() if name not in ours} | _ALWAYS


@contextmanager
def process_is_ours() -> Iterator[None]:
    """Lets `activate` change this process. A program that imports sb3-zoo keeps its settings."""
    token = _may_change_process.set(True)
    try:
        yield
    finally:
        _may_change_process.reset(token)


def activate(numerics: Numerics) -> bool:
    """Whether this process now runs under `numerics`. If not, a job needs a new one."""
    wanted = environment(numerics, os.environ)
    if _may_change_process.get() and "numpy" not in sys.modules and "torch" not in sys.modules:
        for name in os.environ.keys() - wanted.keys():
            del os.environ[name]
        os.environ.update(wanted)
    return wanted == dict(os.environ) and has_fixed_hash_order()


def has_fixed_hash_order() -> bool:
    return not sys.flags.hash_randomization


def restart_with_fixed_hash_order() -> None:
    """Python reads PYTHONHASHSEED only as it starts. Without this, each job needs a new process."""
    if os.environ.get("PYTHONHASHSEED") != "0":
        arguments = [sys.executable, *sys.orig_argv[1:]]
        os.execve(sys.executable, arguments, os.environ | {"PYTHONHASHSEED": "0"})
