"""A policy together with its preprocessing: raw observations in, actions out."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from zoo.agent.manifest import POLICY, STATISTICS, tensor_digest
from zoo.engine.envs import factory
from zoo.engine.envs.fitted_actions import fitted
from zoo.engine.envs.registry import family_of_env
from zoo.engine.inference import own_files
from zoo.engine.inference.preprocessing import Batch, Preprocessing, needs_transposing
from zoo.engine.masks import MASKS, checked_masks, takes_masks
from zoo.engine.own_parts import learned_parts
from zoo.engine.resume import own_state
from zoo.engine.spaces import Space, layout
from zoo.engine.wrappers import Env
from zoo.errors import BadInput
from zoo.spec.algorithms import is_own
from zoo.spec.evaluation import for_evaluation
from zoo.spec.families import samples_actions
from zoo.spec.plain import to_plain
from zoo.spec.run_spec import RunSpec


class Memory(NamedTuple):
    """What an agent with stacked frames or an LSTM carries from one step to the next."""

    stacks: tuple[Batch, ...]
    hidden: Any


class Agent:
    """`predict`, `make_env`, `digest`, `spec`, `model` and the two spaces are public."""

    def __init__(self, spec: RunSpec, model: BaseAlgorithm, raw: VecEnv) -> None:
        assert model.env is not None
        self.spec = spec
        self.stochastic = samples_actions(family_of_env(spec.env))
        self.model = model
        self.observation_space: Space = raw.observation_space
        self.action_space: Space = raw.action_space
        self.preprocessing = Preprocessing(model.env, raw)
        self.takes_masks, self.is_own = takes_masks(type(model)), is_own(spec.algo)
        # Loading can fill only the networks that the constructor makes.
        self._own_networks = set(learned_parts(model)) if self.is_own else set()

    @property
    def digest(self) -> str:
        return tensor_digest(self.tensors())

    def predict(
        self,
        observation: Any,
        state: Memory | None = None,
        episode_start: Any = None,
        deterministic: bool | None = None,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Memory | None]:
        """The action for one raw observation, or the actions for a batch, as SB3's `predict`.

        Pass the returned state back in: it holds the stacked frames and the LSTM's state, and is
        None for an agent that has neither. Actions are greedy, except on Atari and MiniGrid.
        An agent that was trained with masks needs `action_masks`: true for each allowed action.
        """
        batch, size = as_batch(observation, self.observation_space)
        if self.takes_masks:
            action_masks = checked_masks(action_masks, self.action_space, size)
        elif action_masks is not None:
            raise BadInput(f"A {self.spec.algo} agent cannot use {MASKS}. Leave them out.")
        starts = np.broadcast_to(np.asarray(episode_start, bool), size or 1)
        if deterministic is None:
            deterministic = not self.stochastic
        if not deterministic and starts.any():
            self.resample_noise(len(starts))
        actions, state = self.act(batch, state, starts, deterministic, action_masks)
        return (actions[0] if size is None else actions), state

    def make_env(self, **env_kwargs: Any) -> Env:
        """One env with the wrappers that the agent was trained with."""
        return factory.make_env(for_evaluation(self.spec, env_kwargs=to_plain(env_kwargs)))

    def act(
        self,
        batch: Batch,
        state: Memory | None,
        starts: np.ndarray,
        deterministic: bool,
        masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Memory | None]:
        stacks, hidden = state or ((), None)
        inputs, stacks = self.preprocessing(batch, stacks, starts)
        actions, hidden = self.model_predict(inputs, hidden, starts, deterministic, masks)
        if self.spec.fit_actions:
            actions = fitted(actions, self.action_space)
        return actions, Memory(stacks, hidden) if stacks or hidden is not None else None

    def model_predict(
        self, inputs: Batch, hidden: Any, starts: np.ndarray, greedy: bool, masks: np.ndarray | None
    ) -> tuple[np.ndarray, Any]:
        if not self.takes_masks:
            return self.model.predict(inputs, hidden, starts, greedy)
        assert masks is not None
        return self.model.predict(inputs, hidden, starts, greedy, **{MASKS: masks})

    def own_state_kept(self) -> AbstractContextManager[None]:
        """Acting inside this block does not change how a user's algorithm goes on training."""
        return own_state.kept_while_acting(self.model) if self.is_own else nullcontext()

    def resample_noise(self, n_envs: int = 1) -> None:
        """With gSDE, draw new noise matrices from the policy's learned standard deviation."""
        if self.model.use_sde:
            self.model.policy.reset_noise(n_envs)  # type: ignore[operator]

    def tensors(self) -> dict[str, dict[str, np.ndarray]]:
        """The contents of the agent's files."""
        weights = self.model.policy.state_dict()
        if self._own_networks:
            weights |= own_files.weights(self.model, self._own_networks)
        files = {POLICY: {key: np.array(t.cpu().numpy(), order="C") for key, t in weights.items()}}
        statistics = self.preprocessing.statistics()
        return files | ({STATISTICS: statistics} if statistics else {})


def as_batch(observation: Any, space: Space) -> tuple[Batch, int | None]:
    """The observation with a batch axis, and the batch's size if it came with one."""
    if isinstance(space, spaces.Dict):
        if not isinstance(observation, Mapping) or observation.keys() != space.keys():
            raise BadInput(f"The agent takes a dict of observations: {layout(space)}.")
        parts = {key: as_batch(observation[key], part) for key, part in space.items()}
        sizes = {size for _, size in parts.values()}
        if len(sizes) > 1:
            raise BadInput("The entries of a batch of observations must have one length.")
        return {key: batch for key, (batch, _) in parts.items()}, sizes.pop()
    try:
        array = np.asarray(observation, space.dtype)
    except (TypeError, ValueError, OverflowError):
        raise BadInput(f"The agent takes numbers in the form {layout(space)}.") from None
    if not np.isfinite(array).all():
        raise BadInput("The observation holds NaN or infinity. The agent takes finite numbers.")
    has_other_shape = array.ndim >= 3 and array.shape[-3:] != space.shape
    if has_other_shape and needs_transposing(space):  # as in SB3, the channels may come first
        channels_last = np.moveaxis(array, -3, -1)
        array = channels_last if channels_last.shape[-3:] == space.shape else array
    if array.shape == space.shape:
        return array[None], None
    if array.shape[1:] != space.shape or not array.size:
        raise BadInput(
            f"The observation has shape {array.shape}, and the agent takes {space.shape} or a "
            "batch of those. Pass what the env of `agent.make_env()` returns."
        )
    return array, len(array)
