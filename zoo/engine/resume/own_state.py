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
from zoo.engine.resume.attributes import capture_attributes, restore_attributes
from zoo.engine.resume.trees import Tree, same

Keep = Callable[[str, Any], bool]


def holders(model: BaseAlgorithm) -> dict[str, Any]:
    """The objects that may have attributes of the user's, by their path. The model's is empty."""
    return {"": model} | own_parts.buffers(model) | own_parts.modules(model)


def capture(model: BaseAlgorithm) -> Tree:
    """All but the replay buffer, which `training_state` captures."""
    everything = holders(model)
    wanted = dict(everything)
    if isinstance(wanted.get("replay_buffer"), ReplayBuffer):
        del wanted["replay_buffer"]
    return {
        "attributes": _capture_attributes(wanted, lambda name, value: True),
        "layers": {path: _capture_layer(layer) for path, layer in own_parts.modules(model).items()},
        "gradients": {path: tensor.grad for path, tensor in _loose_tensors(model).items()},
        "shared": _shared_values(everything),
    }


def restore(model: BaseAlgorithm, tree: Tree) -> None:
    found = holders(model)
    restore_for_acting(model, tree["attributes"])
    for path in tree["layers"].keys() & found.keys():
        _restore_layer(found[path], tree["layers"][path])
    for path, tensor in _loose_tensors(model).items():
        tensor.grad = tree["gradients"].get(path)
    for places in tree["shared"]:
        existing = [(vars(found[path]), name) for path, name in places if path in found]
        for fields, name in existing[1:]:
            fields[name] = existing[0][0].get(existing[0][1])


def capture_for_acting(model: BaseAlgorithm, keep: Keep = lambda name, value: True) -> Tree:
    """Without optimisers and buffers, which only training uses."""

    def is_wanted(name: str, value: Any) -> bool:
        trains = isinstance(value, Optimizer | lr_scheduler.LRScheduler | BaseBuffer)
        return not trains and not type(value).__name__.endswith("Buffer") and keep(name, value)

    return _capture_attributes({"": model} | own_parts.modules(model), is_wanted)


def restore_for_acting(model: BaseAlgorithm, tree: Tree) -> None:
    found = holders(model)
    for path, attributes in tree.items():
        if path in found:
            restore_attributes(found[path], attributes)


@contextmanager
def kept_while_acting(model: BaseAlgorithm) -> Iterator[None]:
    """Undo what the block changes, such as a generator that the user's `predict` draws from."""
    before = capture_for_acting(model)
    try:
        yield
    finally:
        after = capture_for_acting(model)
        # Only what changed: a method that is running may hold the rest in local variables.
        changed = {
            path: {k: v for k, v in attributes.items() if not same(v, after.get(path, {}).get(k))}
            for path, attributes in before.items()
        }
        restore_for_acting(model, changed)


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


def _loose_tensors(model: BaseAlgorithm) -> dict[str, torch.Tensor]:
    """The trainable tensors that belong to no network."""
    parts = own_parts.learned_parts(model).items()
    return {path: part for path, part in parts if isinstance(part, torch.Tensor)}


def _capture_layer(layer: nn.Module) -> Tree:
    """What a state dict leaves out: the mode, frozen weights, gradients and transient buffers."""
    return {
        "training": layer.training,
        "buffers": dict(layer.named_buffers(recurse=False)),
        "parameters": {
            name: (weight.requires_grad, weight.grad)
            for name, weight in layer.named_parameters(recurse=False)
        },
    }


def _restore_layer(layer: nn.Module, tree: Tree) -> None:
    layer.training = tree["training"]
    for name, saved in tree["buffers"].items():
        if (current := getattr(layer, name, None)) is not None and current.shape == saved.shape:
            current.copy_(saved)
        else:
            setattr(layer, name, saved)
    for name, (requires_grad, gradient) in tree["parameters"].items():
        layer.get_parameter(name).requires_grad_(requires_grad).grad = gradient
