"""Converts the weights of older SB3 releases to the current layout. The outputs stay the same."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo.agent.foreign.objects import box
from zoo.spec.algorithms import algorithm

_GOAL_KEYS = ("achieved_goal", "desired_goal", "observation")
_FIRST_LAYER = re.compile(r".*\.(latent_pi|mu|qf\d+|q_net|quantile_net)\.0\.weight")
# The algorithm supplies these itself, or no longer has them.
_NOT_ARGUMENTS = ("use_sde", "device", "create_eval_env")


@dataclass
class Networks:
    policy: str
    kwargs: dict[str, Any]
    weights: dict[str, np.ndarray]
    observation_space: dict[str, Any]
    """As the policy sees it: stacked, and with the channels first."""


def modernise(algo: str, networks: Networks, notes: list[str]) -> None:
    kwargs, weights = networks.kwargs, networks.weights
    for key in _NOT_ARGUMENTS:
        kwargs.pop(key, None)
    if kwargs.pop("sde_net_arch", None) is not None:
        raise ValueError("it has a separate network for gSDE, which SB3 dropped in 1.7")
    if algorithm(algo).gradient_free:
        _rename_ars_layer(weights, notes)
    elif algorithm(algo).off_policy:
        _restore_old_cnn_net_arch(networks, notes)
    else:
        _unshare_layers(networks, notes)
        _copy_extractor_keys(weights, notes)
    widest = max((length for tensor in weights.values() for length in tensor.shape), default=0)
    if any(width > widest for width in _widths(kwargs.get("net_arch"))):
        raise ValueError("its net_arch is wider than any of its weights")


def split_goal_inputs(networks: Networks, goal_size: int, notes: list[str]) -> None:
    """Until SB3 1.1, a HER policy took the observation and the desired goal as one vector."""
    (size,) = networks.observation_space["shape"]
    observed = size - goal_size
    for key, weight in networks.weights.items():
        is_hidden_output = ".mu." in key and key.replace(".mu.", ".latent_pi.") in networks.weights
        if _FIRST_LAYER.fullmatch(key) and not is_hidden_output:
            observation, goal, action = np.split(weight, [observed, size], axis=1)
            networks.weights[key] = np.hstack([np.zeros_like(goal), goal, observation, action])
    unbounded = (np.full(n, np.inf, np.float32) for n in (goal_size, goal_size, observed))
    parts = {key: box(-high, high) for key, high in zip(_GOAL_KEYS, unbounded, strict=True)}
    networks.observation_space = {"type": "Dict", "spaces": parts}
    networks.policy = "MultiInputPolicy"
    notes.append(
        "HER is now a replay buffer. The first layers take a dict of observations, with weights "
        "of zero for the achieved goal, which they never saw."
    )


def _rename_ars_layer(weights: dict[str, np.ndarray], notes: list[str]) -> None:
    if "action_net.weight" in weights:
        for key in weights.keys() & {"action_net.weight", "action_net.bias"}:
            weights[key.replace(".", ".0.")] = weights.pop(key)
        notes.append("ARS's action_net is now action_net.0.")


def _restore_old_cnn_net_arch(networks: Networks, notes: list[str]) -> None:
    has_no_hidden_layer = {"critic.qf0.0.weight"} == {
        key for key in networks.weights if re.fullmatch(r"critic\.qf0\.\d+\.weight", key)
    }
    if has_no_hidden_layer and networks.kwargs.get("net_arch") is None:
        networks.kwargs["net_arch"] = []
        notes.append("net_arch is [], which was the default for images before SB3 1.6.")


def _unshare_layers(networks: Networks, notes: list[str]) -> None:
    """Before SB3 1.8, the numbers in a net_arch list were layers that actor and critic shared."""
    weights, listed = networks.weights, networks.kwargs.get("net_arch")
    own: dict[str, Any] = {}
    if isinstance(listed, list) and listed and isinstance(listed[-1], dict):
        *listed, own = listed
        networks.kwargs["net_arch"] = own
        notes.append("net_arch is now a dict, and no longer a list that holds one.")
    if not any(key.startswith("mlp_extractor.shared_net.") for key in weights):
        return
    shared = list(listed)  # type: ignore[arg-type]
    networks.kwargs["net_arch"] = {side: [*shared, *own.get(side, [])] for side in ("pi", "vf")}
    moved = {}
    for key in [key for key in weights if key.startswith("mlp_extractor.")]:
        _, net, index, leaf = key.split(".", 3)
        is_shared = net == "shared_net"
        place = int(index) + (0 if is_shared else 2 * len(shared))
        for target in ("policy_net", "value_net") if is_shared else (net,):
            moved[f"mlp_extractor.{target}.{place}.{leaf}"] = weights[key]
        del weights[key]
    weights |= moved
    notes.append("Actor and critic each have a copy of the layers that they shared.")


def _copy_extractor_keys(weights: dict[str, np.ndarray], notes: list[str]) -> None:
    shared = {key: w for key, w in weights.items() if key.startswith("features_extractor.")}
    if shared and not any(key.startswith("pi_features_extractor.") for key in weights):
        weights |= {f"{side}_{key}": w for side in ("pi", "vf") for key, w in shared.items()}
        notes.append("The features extractor is also stored under the names that SB3 1.7 added.")


def _widths(net_arch: Any) -> list[int]:
    if isinstance(net_arch, dict | list):
        parts = net_arch.values() if isinstance(net_arch, dict) else net_arch
        return [width for part in parts for width in _widths(part)]
    return [net_arch] if isinstance(net_arch, int) else []
