"""Settles the device, and sets torch and the BLAS up so that results repeat."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import recursive_getattr
from threadpoolctl import threadpool_limits

from zoo.engine.portable import exact_square_roots
from zoo.errors import BadInput
from zoo.spec.run_spec import Numerics, RunSpec


def settle_device(device: str) -> str:
    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if device.startswith("cuda"):
        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        if int(device.partition(":")[2] or 0) >= count:
            cause = f"torch sees {count} GPUs" if torch.version.cuda else "this torch has no CUDA"
            raise BadInput(
                f"--device {device} cannot be used: {cause}. Pass --device cpu or, on a machine "
                "with an NVIDIA GPU, --runtime docker-gpu."
            )
    if device == "mps" and not torch.backends.mps.is_available():
        raise BadInput("--device mps needs a Mac with Apple silicon. Pass --device cpu.")
    return device


def gpu_name(device: str) -> str | None:
    return torch.cuda.get_device_name(device) if device.startswith("cuda") else None


@contextmanager
def repeatable_arithmetic(
    numerics: Numerics, threads: int, device: str, *, strict: bool = False
) -> Iterator[None]:
    """With `strict`, an operation that has no deterministic CUDA kernel fails, or else warns."""
    threads_before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with (
            threadpool_limits(threads, "blas"),
            exact_square_roots() if numerics == "portable" else nullcontext(),
            _deterministic_kernels(strict) if device.startswith("cuda") else nullcontext(),
        ):
            yield
    finally:
        torch.set_num_threads(threads_before)


@contextmanager
def _deterministic_kernels(strict: bool) -> Iterator[None]:
    mode_before = torch.get_deterministic_debug_mode()
    # torch.use_deterministic_algorithms sets the same flag, but imports the compiler and Triton.
    torch.set_deterministic_debug_mode("error" if strict else "warn")
    try:
        # With TF32, a probe would not replay on a CPU.
        with torch.backends.cudnn.flags(
            enabled=True, benchmark=False, deterministic=True, allow_tf32=False
        ):
            yield
    finally:
        torch.set_deterministic_debug_mode(mode_before)


def fuse_optimisers(model: BaseAlgorithm, spec: RunSpec) -> None:
    """One kernel for all of Adam. Native CPU runs keep SB3's own, and so RL Zoo's very bits."""
    if spec.engine != "sb3" or (spec.numerics == "native" and not spec.device.startswith("cuda")):
        return
    for name in model._get_torch_save_params()[0]:
        optimiser = recursive_getattr(model, name)
        if type(optimiser) in (torch.optim.Adam, torch.optim.AdamW):
            for group in optimiser.param_groups:
                if group["foreach"] is None and group["fused"] is None:
                    group["fused"] = True


@contextmanager
def generators_kept() -> Iterator[None]:
    """Whatever the block draws or seeds, the global generators go on as if it had not run."""
    python, numpy = random.getstate(), np.random.get_state()
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    try:
        with torch.random.fork_rng(devices=gpus):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
