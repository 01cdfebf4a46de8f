"""An agent with an MLP policy as a list of steps from a raw observation to a greedy action."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from sb3_contrib.common.torch_layers import BatchRenorm
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import VecFrameStack
from torch import nn

from zoo.engine.inference.agent import Agent
from zoo.engine.spaces import Space
from zoo.errors import BadInput

_LIBRARIES = ("stable_baselines3.", "sb3_contrib.")
_FUNCTIONS = {
    nn.ReLU: "relu",
    nn.Tanh: "tanh",
    nn.Sigmoid: "sigmoid",
    nn.SiLU: "silu",
    nn.ELU: "elu",
    nn.LeakyReLU: "leaky_relu",
}


@dataclass(frozen=True)
class Input:
    """One entry of the observation."""

    name: str
    size: int
    choices: tuple[int, ...] = ()
    """For a discrete entry, the length of the one-hot code of each number."""
    mean: np.ndarray | None = None
    deviation: np.ndarray | None = None
    clip: float = 0


@dataclass(frozen=True)
class Dense:
    weights: np.ndarray
    """A row for each input."""
    bias: np.ndarray


@dataclass(frozen=True)
class Scale:
    factor: np.ndarray
    offset: np.ndarray


@dataclass(frozen=True)
class Clip:
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Function:
    name: str
    parameter: float | None = None


Step = Dense | Scale | Clip | Function


@dataclass(frozen=True)
class Mlp:
    inputs: list[Input]
    steps: list[Step]
    output: Literal["numbers", "choices", "switches"]
    choices: tuple[int, ...]
    """How many options each choice has."""
    action_size: int


def not_exportable(reason: str) -> BadInput:
    return BadInput(f"--format c writes MLP policies, and this one {reason}. Use --format onnx.")


def read_mlp(agent: Agent) -> Mlp:
    policy: Any = agent.model.policy
    if not type(agent.model).predict.__module__.startswith(_LIBRARIES):
        raise not_exportable("has a `predict` of its own")
    space, inputs = agent.action_space, list(_inputs(agent))
    steps = [step for module in _modules(policy) for step in _steps(module)]
    size = int(np.prod(space.shape or ()))
    if isinstance(space, spaces.Box):
        low, high = (side.ravel().astype(np.float64) for side in (space.low, space.high))
        steps += [Scale((high - low) / 2, (high + low) / 2)] * policy.squash_output
        return Mlp(inputs, [*steps, Clip(low, high)], "numbers", (), size)
    if isinstance(space, spaces.MultiBinary):
        return Mlp(inputs, steps, "switches", (), size)
    if quantiles := getattr(policy, "n_quantiles", None):  # the mean over them is linear too
        last: Any = steps.pop()
        weights = last.weights.reshape(len(last.weights), quantiles, -1).mean(1)
        steps.append(Dense(weights, last.bias.reshape(quantiles, -1).mean(0)))
    return Mlp(inputs, steps, "choices", _choices(space), size)


def _inputs(agent: Agent) -> Iterator[Input]:
    if any(isinstance(wrapper, VecFrameStack) for wrapper in agent.preprocessing.wrappers):
        raise not_exportable("remembers earlier frames")
    space, normalizer = agent.observation_space, agent.preprocessing.normalizer
    is_dict = isinstance(space, spaces.Dict)
    for key, part in space.items() if isinstance(space, spaces.Dict) else [("", space)]:
        if is_image_space(part):
            raise not_exportable("takes images")
        size = int(np.prod(part.shape or ()))
        moments = agent.preprocessing.moments().get(f"obs_rms.{key}" if is_dict else "obs_rms")
        if normalizer and moments:
            deviation = np.sqrt(moments.var + normalizer.epsilon).ravel()
            yield Input(key, size, (), moments.mean.ravel(), deviation, normalizer.clip_obs)
        else:
            yield Input(key, size, _choices(part))


def _choices(space: Space) -> tuple[int, ...]:
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(map(int, space.nvec.ravel()))
    return (int(space.n),) if isinstance(space, spaces.Discrete) else ()


def _modules(policy: Any) -> list[nn.Module]:
    """The networks that choose the greedy action, for each shape that SB3's policies have."""
    if hasattr(policy, "lstm_actor"):
        raise not_exportable("has an LSTM")
    actors = (getattr(policy, name, None) for name in ("actor", "q_net", "quantile_net"))
    actor = next((each for each in actors if each is not None), policy)
    used = [actor, getattr(actor, "pi_features_extractor", actor.features_extractor)]
    for part in (policy, *used):  # a subclass may compute anything
        if not type(part).__module__.startswith(_LIBRARIES):
            raise not_exportable(f"has a class of its own, {type(part).__name__}")
    if "action_masks" in inspect.signature(policy.predict).parameters:
        raise not_exportable("takes action masks")
    if any(True for _ in used[1].parameters()):
        raise not_exportable(f"has a {type(used[1]).__name__}")
    if hasattr(actor, "mlp_extractor"):
        return [
            actor.mlp_extractor.policy_net,
            actor.action_net,
            *[nn.Tanh()] * actor.squash_output,
        ]
    if hasattr(actor, "latent_pi"):
        return [actor.latent_pi, actor.mu, nn.Tanh()]
    names = ("mu", "q_net", "quantile_net", "action_net")
    return [getattr(actor, name) for name in names if hasattr(actor, name)]


def _steps(module: Any) -> Iterator[Step]:
    kind = type(module)
    if kind is nn.Sequential:
        yield from (step for inner in module for step in _steps(inner))
    elif issubclass(kind, nn.Linear) and kind.__module__.startswith(("torch.", "zoo.engine.")):
        weights = _array(module.weight).T
        yield Dense(
            weights, np.zeros(len(weights.T)) if module.bias is None else _array(module.bias)
        )
    elif isinstance(module, BatchRenorm):
        factor = _array(module.scale) / np.sqrt(_array(module.ra_var) + module.eps)
        yield Scale(factor, _array(module.bias) - factor * _array(module.ra_mean))
    elif kind is nn.Hardtanh and module.min_val == -module.max_val:
        yield Function("hardtanh", module.max_val)
    elif kind is nn.GELU and module.approximate == "none":
        yield Function("gelu")
    elif kind in _FUNCTIONS:
        parameter = getattr(module, "alpha", getattr(module, "negative_slope", None))
        yield Function(_FUNCTIONS[kind], parameter)
    elif kind not in (nn.Identity, nn.Dropout, nn.Flatten):
        raise not_exportable(f"has a {kind.__name__} layer")


def _array(tensor: Any) -> np.ndarray:
    return tensor.detach().cpu().numpy().astype(np.float64)
