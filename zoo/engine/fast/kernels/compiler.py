"""How kernels are compiled, and where their machine code is kept between runs."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import extending

from zoo.agent import atomic
from zoo.engine.compat import numba as numba_compat


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A compiled function that Python calls."""
    compiled = numba_compat.njit(function, for_python=True)
    numba_compat.cache_in(_ContentCache(f"{function.__module__}.{function.__name__}"), compiled)
    return compiled


def routine(function: Callable[..., Any]) -> Callable[..., Any]:
    """A compiled function that only kernels call."""
    return numba_compat.njit(function, for_python=False)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """A routine that is inlined into its callers."""
    return numba_compat.njit(function, for_python=False, inline=True)


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """An operation written in LLVM's IR. Its callers leave out the first parameter."""
    return extending.intrinsic(prefer_literal=True)(function)


def cache_folder() -> Path:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sb3-zoo" / "kernels"


class _ContentCache:
    """Machine code, in files named by a hash of all kernel sources, the compiler and the target.

    Numba's own cache uses one file's path and modification time. It misses edits to routines in
    other files, starts empty for each checkout and image, and parallel runs race on its index.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def load(self, key: str) -> bytes | None:
        try:
            content = self._path(key).read_bytes()
        except (OSError, RuntimeError):  # RuntimeError: this user has no home folder.
            return None
        checksum, code = content[:32], content[32:]
        return code if hashlib.sha256(code).digest() == checksum else None

    def save(self, key: str, code: bytes) -> None:
        # If this fails, the next run compiles again.
        with contextlib.suppress(OSError, RuntimeError):
            path = self._path(key)
            path.parent.mkdir(parents=True, exist_ok=True)
            atomic.write_bytes(path, hashlib.sha256(code).digest() + code)

    def _path(self, key: str) -> Path:
        digest = hashlib.sha256((_sources_digest() + key).encode()).hexdigest()
        return cache_folder() / f"{self._name}-{digest[:24]}"


@functools.cache
def _sources_digest() -> str:
    sources = [*sorted(Path(__file__).parent.glob("*.py")), Path(numba_compat.__file__)]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
