"""Start-up and allocator optimisations."""

from __future__ import annotations

import atexit
import ctypes
import gc
import importlib
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def import_libraries() -> None:
    """Load torch and SB3 into a process that sb3-zoo started, once its numerics are set.

    Their objects last as long as the process, but the garbage collector would scan them
    repeatedly while they load, and at exit.
    """
    if "torch" in sys.modules or not gc.isenabled():
        return
    _keep_freed_memory()
    gc.disable()
    try:
        importlib.import_module("stable_baselines3")
        gc.collect()  # frozen garbage would keep the callers' frames and their objects alive
        gc.freeze()
        atexit.register(gc.freeze)
        atexit.register(gc.collect)  # runs first: a simulator warns if it is never freed
    finally:
        gc.enable()


def _keep_freed_memory() -> None:
    """Let a batch of images reuse the memory of the last one.

    glibc would give it back to the kernel after each update, and fault every page in again.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)  # the most that every glibc accepts
        mallopt(_M_TRIM_THRESHOLD, 512 * 2**20)
