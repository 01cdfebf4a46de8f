"""An agent as one ONNX graph: raw observations in, greedy actions out.

Frame stacks and LSTM states are explicit. Each is an input `NAME` and an output `next_NAME`, and
is all zeros at the start of an episode. An agent that takes masks has the input `action_masks`.
"""

from __future__ import annotations

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize, VecTransposeImage
from torch import Tensor

from zoo.engine.compat.sb3 import greedy_action
from zoo.engine.inference.agent import Agent
from zoo.engine.inference.probe import TOLERANCE, all_allowed, example_observations
from zoo.engine.masks import MASKS
from zoo.engine.spaces import Space
from zoo.errors import BadInput

OPSET = 17
_WHOLE = "observation"
_COMPARED_OBSERVATIONS = 256
_LSTM_STATE = ("lstm_hidden", "lstm_cell")


def save_onnx(agent: Agent, path: Path) -> None:
    try:
        import onnx
    except ImportError:
        raise BadInput("ONNX needs the extra sb3-zoo[onnx]. Install it.") from None
    graph, content = _Graph(agent).eval(), io.BytesIO()
    if agent.is_own:
        _check_acts_alike(agent, graph)
    inputs = graph.observations | graph.memories | graph.masks
    outputs = ["action", *(f"next_{name}" for name in graph.memories)]
    try:
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")  # the tracer warns about each of SB3's assertions
            torch.onnx.export(
                graph,
                tuple(inputs.values()),
                content,  # type: ignore[arg-type]
                input_names=list(inputs),
                output_names=outputs,
                dynamic_axes={name: {0: "batch"} for name in (*inputs, *outputs)},
                opset_version=OPSET,
                dynamo=False,  # torch.export refuses the branches on values in SB3's policies
            )
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0]
        raise BadInput(
            f"This policy cannot be written as ONNX: {cause}. Use --format sb3."
        ) from error
    model = onnx.load_model_from_string(content.getvalue())
    facts = {"algo": agent.spec.algo, "env": agent.spec.env, "digest": agent.digest}
    onnx.helper.set_model_props(model, facts)
    onnx.checker.check_model(model)
    path.write_bytes(model.SerializeToString())


def _check_acts_alike(agent: Agent, graph: _Graph) -> None:
    """The graph holds the policy alone, and a user's `predict` may do more."""
    count = _COMPARED_OBSERVATIONS
    batch, masks = example_observations(agent, count), all_allowed(agent, count)
    parts = batch if graph.is_dict else {_WHOLE: batch}
    inputs = [torch.tensor(parts[key]).to(like.dtype) for key, like in graph.observations.items()]
    inputs += [it.repeat_interleave(count, 0) for it in (graph.memories | graph.masks).values()]
    with agent.own_state_kept(), torch.no_grad():
        expected = agent.act(batch, None, np.ones(count, bool), True, masks)[0]
        try:
            is_alike = np.allclose(graph(*inputs)[0], expected, TOLERANCE, TOLERANCE)
        except TypeError:  # its policy takes no masks
            is_alike = False
    if not is_alike:
        raise BadInput(
            f"{agent.spec.algo} chooses other actions than its policy's _predict, and ONNX would "
            "hold only that. Move the choice into the policy, or use --format sb3."
        )


class _Graph(torch.nn.Module):
    """`Agent.act`, in torch's operations."""

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.policy: Any = agent.model.policy
        self.wrappers = agent.preprocessing.wrappers
        self.is_dict = isinstance(agent.observation_space, spaces.Dict)
        self.observations = {k: _zeros(s) for k, s in _parts(agent.observation_space).items()}
        self.memories: dict[str, Tensor] = {}
        allowed = all_allowed(agent, 1)
        self.masks = {} if allowed is None else {MASKS: torch.tensor(allowed)}
        for wrapper in self.wrappers:
            if isinstance(wrapper, VecFrameStack):
                stacked = _parts(wrapper.observation_space)
                self.memories |= {f"{key}_stack": _zeros(part) for key, part in stacked.items()}
        if hasattr(self.policy, "lstm_hidden_state_shape"):
            layers, _, width = vars(self.policy)["lstm_hidden_state_shape"]
            self.memories |= {name: torch.zeros(1, layers, width) for name in _LSTM_STATE}

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        remaining = iter(inputs)
        parts, memories, masks = (
            {name: next(remaining) for name in names}
            for names in (self.observations, self.memories, self.masks)
        )
        for wrapper in self.wrappers:
            parts = {key: _apply(wrapper, key, part, memories) for key, part in parts.items()}
        observation = parts if self.is_dict else parts[_WHOLE]
        if _LSTM_STATE[0] in memories:
            state = tuple(memories[name].transpose(0, 1) for name in _LSTM_STATE)
            never = torch.zeros_like(state[0][0, :, 0])
            action, state = greedy_action(self.policy, observation, state, never, **masks)
            memories |= {n: s.transpose(0, 1) for n, s in zip(_LSTM_STATE, state, strict=True)}
        else:
            action = greedy_action(self.policy, observation, **masks)
        return self._within_bounds(action), *memories.values()

    def _within_bounds(self, action: Tensor) -> Tensor:
        space = self.policy.action_space
        action = action.reshape(-1, *space.shape)
        if not isinstance(space, spaces.Box):
            return action
        low, high = (torch.tensor(side, dtype=torch.float32) for side in (space.low, space.high))
        if self.policy.squash_output:
            return low + 0.5 * (action + 1) * (high - low)
        return torch.minimum(torch.maximum(action, low), high)


def _apply(wrapper: Any, key: str, part: Tensor, memories: dict[str, Tensor]) -> Tensor:
    if isinstance(wrapper, VecNormalize) and wrapper.norm_obs:
        by_key = wrapper.obs_rms if isinstance(wrapper.obs_rms, dict) else {key: wrapper.obs_rms}
        if key in by_key:
            mean, deviation = by_key[key].mean, np.sqrt(by_key[key].var + wrapper.epsilon)
            scaled = (part.double() - torch.tensor(mean)) / torch.tensor(deviation)
            return scaled.float().clamp(-wrapper.clip_obs, wrapper.clip_obs)
    elif isinstance(wrapper, VecFrameStack):
        stacking: Any = wrapper.stacked_obs
        axis = getattr(stacking, "sub_stacked_observations", {key: stacking})[key].stack_dimension
        earlier = memories[f"{key}_stack"]
        frame = int(part.shape[axis])
        kept = earlier.narrow(axis, frame, int(earlier.shape[axis]) - frame)
        memories[f"{key}_stack"] = torch.cat([kept, part.to(earlier.dtype)], axis)
        return memories[f"{key}_stack"]
    elif isinstance(wrapper, VecTransposeImage) and not wrapper.skip:
        is_image = is_image_space(_parts(wrapper.venv.observation_space)[key])
        return part.permute(0, 3, 1, 2) if is_image else part
    return part


def _parts(space: Space) -> dict[str, Space]:
    return dict(space.items()) if isinstance(space, spaces.Dict) else {_WHOLE: space}


def _zeros(space: Space) -> Tensor:
    """A batch of one: bytes for images, whole numbers for choices, and otherwise float32."""
    is_choice = isinstance(space, spaces.Discrete | spaces.MultiDiscrete)
    dtype = torch.uint8 if space.dtype == np.uint8 else torch.int64 if is_choice else torch.float32
    return torch.zeros(1, *(space.shape or ()), dtype=dtype)
