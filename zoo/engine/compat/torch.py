"""torch's private APIs, and the error messages that sb3-zoo recognises."""

from __future__ import annotations

import functools
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.optim import Adam, Optimizer, RMSprop


@contextmanager
def cpu_kernels_replaced(kernels: dict[str, Callable[..., Any]]) -> Iterator[None]:
    """Replace ATen operators by name. Each kernel gets the original as its first argument.

    This goes through the dispatcher, so it also reaches calls from optimisers and autograd.
    """

    def replacement(name: str) -> Callable[..., Any]:
        kernel, original = kernels[name], torch.library.get_kernel(f"aten::{name}", "CPU")
        return lambda keys, *args: kernel(functools.partial(original.call_boxed, keys), *args)

    with torch.library._scoped_library("aten", "IMPL") as library:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # torch warns that a kernel is being replaced
            for name in kernels:
                library.impl(name, replacement(name), "CPU", with_keyset=True)
        yield


@contextmanager
def onednn_disabled() -> Iterator[None]:
    """Unlike `torch.backends.mkldnn.flags`, this leaves oneDNN's other settings unchanged."""
    was_enabled = torch._C._get_mkldnn_enabled()
    torch._C._set_mkldnn_enabled(False)
    try:
        yield
    finally:
        torch._C._set_mkldnn_enabled(was_enabled)


def nondeterministic_operation(error: BaseException) -> str | None:
    """The operation's name, if `error` says that it has no deterministic kernel."""
    name, found, _ = str(error).partition(" does not have a deterministic implementation")
    return name if found and isinstance(error, RuntimeError) else None


def is_invalid_distribution(error: BaseException) -> bool:
    """Whether a distribution rejected its parameters, as it does when they are NaN."""
    return isinstance(error, ValueError) and "to satisfy the constraint" in str(error)


@functools.cache
def avoid_dynamo_import() -> None:
    """Let Adam and RMSprop work without importing `torch._dynamo`.

    That import takes as long as torch's own, and optimisers use it only to turn tracing off.
    Nothing can be tracing until other code has imported it.
    """
    for name in ("add_param_group", "state_dict", "load_state_dict", "zero_grad"):
        guarded = getattr(Optimizer, name)
        if hasattr(guarded, "__wrapped__"):
            setattr(Optimizer, name, _guarded_once_dynamo_loads(guarded, guarded.__wrapped__))
    for kind in (Adam, RMSprop):
        guarded = kind.step
        # Creating the first instance wraps `step` again, in hooks that must be kept.
        if hasattr(guarded, "__wrapped__") and not hasattr(guarded, "hooked"):
            unguarded = _with_grad_mode(guarded.__wrapped__)
            kind.step = _guarded_once_dynamo_loads(guarded, unguarded)  # type: ignore[method-assign]


def _with_grad_mode(step: Callable[..., Any]) -> Callable[..., Any]:
    def method(optimiser: Optimizer, *args: Any, **kwargs: Any) -> Any:
        with torch.set_grad_enabled(optimiser.defaults["differentiable"]):
            return step(optimiser, *args, **kwargs)

    return method


def _guarded_once_dynamo_loads(guarded: Any, unguarded: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(guarded)
    def method(*args: Any, **kwargs: Any) -> Any:
        return (guarded if "torch._dynamo" in sys.modules else unguarded)(*args, **kwargs)

    return method


_HOOKS = (
    *("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"),
    *("_post_accumulate_grad_hooks", "_optimizer_step_pre_hooks", "_optimizer_step_post_hooks"),
)


def hook_count(*holders: torch.nn.Module | torch.Tensor | Optimizer | None) -> int:
    return sum(len(getattr(holder, name, None) or ()) for holder in holders for name in _HOOKS)


def global_hook_count() -> int:
    """Of the hooks on every module or every optimiser."""
    homes = (sys.modules[name] for name in ("torch.nn.modules.module", "torch.optim.optimizer"))
    is_hooks = re.compile(r"_global_(forward|backward|optimizer)(_pre|_post)?_hooks").fullmatch
    return sum(len(hooks) for home in homes for name, hooks in vars(home).items() if is_hooks(name))


def is_scheduler_wrapper(step: Callable[..., Any]) -> bool:
    """Whether an LR scheduler has put this in place of an optimiser's `step`, to count calls."""
    return hasattr(step, "_wrapped_by_lr_sched")
