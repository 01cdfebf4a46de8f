"""Lets Triton, which comes with torch's CUDA wheels, load beside OSMesa.

PyOpenGL loads OSMesa with RTLD_GLOBAL, which makes Mesa's LLVM visible to every later library.
Triton contains another LLVM version. If it loads afterwards, it binds to Mesa's and the process
segfaults. torch imports Triton from many places, such as the first use of an optimiser.
"""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder

_EXTENSION = "triton._C.libtriton"


class _OwnSymbolsFirst:
    """An import hook that preloads Triton's extension and leaves the import itself to Python."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name == _EXTENSION and hasattr(ctypes.CDLL(None), "LLVMContextCreate"):
            spec = PathFinder.find_spec(name, path)
            if spec is not None:
                ctypes.CDLL(spec.origin, os.RTLD_DEEPBIND)


def isolate_triton() -> None:
    """Make Triton use its own LLVM whenever it is imported. This imports and loads nothing."""
    if hasattr(os, "RTLD_DEEPBIND") and _OwnSymbolsFirst not in sys.meta_path:
        sys.meta_path.insert(0, _OwnSymbolsFirst)
