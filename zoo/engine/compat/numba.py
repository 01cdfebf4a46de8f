"""Numba's private APIs: compiler options, the machine code cache, and helpers for LLVM's IR."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable
from typing import Any, Protocol

import llvmlite
import numba
import numpy as np
from numba.core import caching, cgutils, compiler, serialize

declare_function = cgutils.get_or_insert_function
allocate_on_stack = cgutils.alloca_once
TRUE = cgutils.true_bit


def njit(function: Callable[..., Any], *, for_python: bool, inline: bool = False) -> Any:
    """Compile a function that allocates nothing. It gets a Python entry point only `for_python`.

    Without fastmath, LLVM may vectorise, but may not reorder or approximate.
    """
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "_nrt": False,  # no reference counting
        "no_cfunc_wrapper": True,
        "no_cpython_wrapper": not for_python,
        "forceinline": inline,
    }
    return numba.njit(**options)(function)


class CodeStore(Protocol):
    """Keeps one function's machine code. A key names the compiler, target and argument types."""

    def load(self, key: str) -> bytes | None: ...
    def save(self, key: str, code: bytes) -> None: ...


def cache_in(store: CodeStore, compiled: Any) -> None:
    """Use `store` in place of Numba's own cache for a function from `njit`."""
    compiled._cache = _Cache(store)


class _Cache(caching.NullCache):
    def __init__(self, store: CodeStore) -> None:
        self._store = store

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        code = self._store.load(_key(sig, target_context))
        return code and compiler.CompileResult._rebuild(target_context, *pickle.loads(code))

    def save_overload(self, sig: Any, cres: Any) -> None:
        self._store.save(_key(sig, cres.target_context), serialize.dumps(cres._reduce()))


def _key(signature: Any, target_context: Any) -> str:
    versions = (sys.version_info[:2], numba.__version__, llvmlite.__version__, np.__version__)
    return repr((versions, target_context.codegen().magic_tuple(), signature))
