"""The state that a user's algorithm adds to its parent's, captured without any code of theirs.

It is restored into a model that the same constructor built, so no class is made from a stored name.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.buffers import BaseBuffer, ReplayBuffer
from torch import nn
from torch.optim import Optimizer, lr_scheduler

from zoo.engine import own_parts
from zoo.engine.portable import is_portable_layer, use_stock_layer
from zoo.engine.resume.attributes import capture_attributes, restore_attributes
from zoo.engine.resume.trees import Tree, same

Keep = Callable[[str, Any], bool]


def holders(model: BaseAlgorithm) -> dict[str, Any]:
    """The objects that may have attributes of the user's, by their path. The model's is empty."""
    return {"": model} | own_parts.buffers(model) | own_parts.modules(model)


def capture(model: BaseAlgorithm) -> Tree:
    """All but the replay buffer, which `training_state` captures."""
    everything, layers = holders(model), own_parts.modules(model)
    wanted = dict(everything)
    if isinstance(wanted.get("replay_buffer"), ReplayBuffer):
        del wanted["replay_buffer"]
    return {
        "attributes": _capture_attributes(wanted, lambda name, value: True),
        "layers": {path: _capture_layer(layer) for path, layer in layers.items()},
        "stock_layers": [path for path, layer in layers.items() if not is_portable_layer(layer)],
        "gradients": {path: (it.requires_grad, it.grad) for path, it in _weights(model).items()},
        "shared": _shared_values(everything),
    }


def restore(model: BaseAlgorithm, tree: Tree) -> None:
    found = holders(model)
    restore_for_acting(model, tree)
    # A layer that was made anew in training, as by a reset, computes as torch's own does.
    for path in found.keys() & tree["stock_layers"]:
        use_stock_layer(found[path])
    for path, weight in _weights(model).items():
        if path in tree["gradients"]:
            weight.requires_grad, weight.grad = tree["gradients"][path]
    for places in tree["shared"]:
        existing = [(vars(found[path]), name) for path, name in places if path in found]
        for fields, name in existing[1:]:
            fields[name] = existing[0][0].get(existing[0][1])


def capture_for_acting(model: BaseAlgorithm, keep: Keep = lambda name, value: True) -> Tree:
    """Without gradients, optimisers and replay buffers, which only training uses."""

    def is_wanted(name: str, value: Any) -> bool:
        trains = isinstance(value, Optimizer | lr_scheduler.LRScheduler | BaseBuffer)
        return not trains and not type(value).__name__.endswith("Buffer") and keep(name, value)

    layers = own_parts.modules(model)
    return {
        "attributes": _capture_attributes({"": model} | layers, is_wanted),
        "layers": {path: _capture_layer(layer) for path, layer in layers.items()},
    }


def restore_for_acting(model: BaseAlgorithm, tree: Tree) -> None:
    for path, holder in holders(model).items():
        restore_attributes(holder, tree["attributes"].get(path, {}))
        for name, value in tree["layers"].get(path, {}).items():
            _restore_in_layer(holder, name, value)


@contextmanager
def kept_while_acting(model: BaseAlgorithm) -> Iterator[None]:
    """Undo what the block changes, such as a generator that the user's `predict` draws from."""
    before = capture_for_acting(model)
    try:
        yield
    finally:
        after = capture_for_acting(model)
        # Only what changed: a method that is running may hold the rest in local variables.
        restore_for_acting(model, {part: _changed(before[part], after[part]) for part in before})


def _changed(before: Tree, after: Tree) -> Tree:
    return {
        path: {
            name: it for name, it in values.items() if not same(it, after.get(path, {}).get(name))
        }
        for path, values in before.items()
    }


def _capture_attributes(objects: dict[str, Any], keep: Keep) -> Tree:
    layers = [holder for holder in objects.values() if isinstance(holder, nn.Module)]
    weights = {
        tensor.data_ptr()
        for layer in layers
        for tensor in (*layer.parameters(recurse=False), *layer.buffers(recurse=False))
    }
    buffers = {id(buffer) for buffer in own_parts.buffers(objects[""]).values()}
    trees = {}
    for path, holder in objects.items():
        kept = {
            name
            for name, value in own_parts.own_attributes(holder).items()
            if keep(name, value) and id(value) not in buffers and not _only_views(value, weights)
        }
        if kept:
            trees[path] = capture_attributes(holder, skip=vars(holder).keys() - kept)
    return trees


def _only_views(value: Any, weights: set[int]) -> bool:
    """Whether it lists tensors of the networks, as SAC's batch_norm_stats does. They stay views."""
    items = list(value.values()) if isinstance(value, dict) else value
    return (
        isinstance(items, list | tuple)
        and bool(items)
        and all(isinstance(item, torch.Tensor) and item.data_ptr() in weights for item in items)
    )


def _shared_values(objects: dict[str, Any]) -> list[list[tuple[str, str]]]:
    """The places that hold one array or list, which restoring would turn into copies."""
    places = defaultdict(list)
    for path, holder in objects.items():
        is_buffer = isinstance(holder, BaseBuffer)
        for name, value in (vars if is_buffer else own_parts.own_attributes)(holder).items():
            if isinstance(value, np.ndarray | list | dict | deque | set):
                places[id(value)].append((path, name))
    groups = (group for group in places.values() if len(group) > 1)
    # The buffer's comes first, since it was filled in place.
    return [sorted(group, key=lambda place: place[0] != "replay_buffer") for group in groups]


def _weights(model: BaseAlgorithm) -> dict[str, torch.Tensor]:
    weights: dict[str, torch.Tensor] = {}
    for path, part in ({"policy": model.policy} | own_parts.learned_parts(model)).items():
        weights |= part.named_parameters(path) if isinstance(part, nn.Module) else {path: part}
    return weights


def _capture_layer(layer: nn.Module) -> Tree:
    """What a state dict leaves out: the mode, and the buffers that are not persistent."""
    buffers = dict(layer.named_buffers(recurse=False))
    transient = buffers.keys() - layer.state_dict().keys() if buffers else set()
    return {"training": layer.training} | {
        k: buffers[k].detach().clone() for k in sorted(transient)
    }


def _restore_in_layer(layer: nn.Module, name: str, saved: Any) -> None:
    current = getattr(layer, name, None)
    if isinstance(current, torch.Tensor) and current.shape == saved.shape:
        current.detach().copy_(saved)
    else:
        setattr(layer, name, saved)
