"""Chooses the device, and configures torch and the BLAS so that results repeat."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from threadpoolctl import threadpool_limits

from zoo.engine.compat.sb3 import networks_and_optimisers
from zoo.engine.portable import exact_square_roots
from zoo.errors import BadInput
from zoo.spec.run_spec import Numerics, RunSpec


def resolve_device(device: str) -> str:
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    if device.startswith("cuda") and (problem := _cuda_problem(int(device[5:] or 0))):
        raise BadInput(f"--device {device} cannot be used: {problem}. Or pass --device cpu.")
    if device == "mps" and not torch.backends.mps.is_available():
        raise BadInput("--device mps needs a Mac with Apple silicon. Pass --device cpu.")
    return device


def _cuda_problem(index: int) -> str | None:
    """Why torch cannot use the GPU with this index, and what to do about it."""
    if not (torch.version.cuda or torch.version.hip):
        return "this torch has no CUDA. Use --runtime docker-gpu, or run `make setup GPU=1`"
    if not torch.cuda.is_available():
        try:
            torch.cuda.init()
        except RuntimeError as error:  # it names the cause: no driver, an old one, or no GPU
            cause = re.split(r"\.\s|\n", str(error))[0]
            return f"torch finds no GPU ({cause}). Check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
    if index >= (count := torch.cuda.device_count()):
        return f"torch sees {count} GPUs, numbered from 0. Check CUDA_VISIBLE_DEVICES"
    major, minor = torch.cuda.get_device_capability(index)
    built_for = re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))
    if 10 * major + minor < (oldest := min(map(int, built_for), default=0)):
        return (
            f"the {torch.cuda.get_device_name(index)} has compute capability {major}.{minor}, and "
            f"this torch needs {oldest / 10} or newer. Install an older CUDA build (docs/gpu.md)"
        )
    return None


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
        with full_precision("cuda"):
            yield
    finally:
        torch.set_deterministic_debug_mode(mode_before)


def full_precision(device: str) -> AbstractContextManager[None]:
    """cuDNN defaults to TF32, whose rounding error is as large as the probe's tolerance."""
    if not device.startswith("cuda"):
        return nullcontext()
    return torch.backends.cudnn.flags(
        enabled=True, benchmark=False, deterministic=True, allow_tf32=False
    )


def fuse_optimisers(model: BaseAlgorithm, spec: RunSpec) -> None:
    """Use fused Adam, except in native CPU runs, which match RL Zoo's results bit for bit."""
    if spec.engine != "sb3" or (spec.numerics == "native" and not spec.device.startswith("cuda")):
        return
    for optimiser in networks_and_optimisers(model).values():
        if type(optimiser) in (torch.optim.Adam, torch.optim.AdamW):
            for group in optimiser.param_groups:
                if group["foreach"] is None and group["fused"] is None:
                    group["fused"] = True


@contextmanager
def generators_kept() -> Iterator[None]:
    """Restore the global random number generators after the block."""
    python, numpy = random.getstate(), np.random.get_state()
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    try:
        with torch.random.fork_rng(devices=gpus, device_type="cuda"):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
